/* Random queries over random tables, against the reference. It is exact but for the inexact
 * functions, so every instruction set and the GPU must give the same bits.
 * Runs on: every_isa gpu fake_gpu. */
#include "expr/column.h"
#include "support/tables.h"

/* A GPU compiles a kernel for each. */
static int trials(int on_cpu) {
    return trial_count(test_device() == RIDGE_DEVICE_CPU ? on_cpu
                       : fake_driver()                   ? on_cpu / 150
                                                         : on_cpu / 10);
}

typedef struct trial {
    test_table input;
    query_text q;
    ridge_query *query;
    ridge_query_options options;
    ridge_query_result result;
} trial;

static void start(ridge_context *context, trial *t) {
    const ridge_memory memory = random_memory();
    const bool is_long = one_in(test_device() == RIDGE_DEVICE_CPU ? 40 : 3);
    t->q = (query_text){.has_pointers = memory != RIDGE_MEMORY_GPU && one_in(2),
                        .is_exact = one_in(2)};
    make_random_table(&t->input, random_between(0, is_long ? 12000 : 600), t->q.has_pointers);
    place_table(context, &t->input, memory);
    t->options = (ridge_query_options){.size = sizeof t->options,
                                       .transfer = random_between(0, RIDGE_TRANSFER_MAPPED)};
    t->result.size = sizeof t->result;
    t->query = NULL;
    SET(context, verify, true);
    SET(context, timing, one_in(4));
    SET(context, threads, (int32_t)random_between(1, 4));
}

static void add_condition(trial *t) {
    if (!one_in(4)) {
        write_text(&t->q, " WHEN ");
        write_condition(&t->q, 2);
    }
}

static void parse(ridge_context *context, trial *t) {
    const ridge_status status = t->query ? ridge_query_then(t->query, t->q.text)
                                         : ridge_query_parse(context, t->q.text, &t->query);
    if (status)
        fail_msg("%s: %s", t->q.text, ridge_message(context));
}

/* Returns whether it had a result. The reference has agreed either way. */
static bool finish(ridge_context *context, trial *t) {
    const ridge_status status = ridge_query_run(t->query, &t->input.table, &t->result, &t->options);
    if (status && (status != RIDGE_ERROR_DATA || !strstr(ridge_message(context), "overflow")))
        fail_msg("%s: %s", t->q.text, ridge_message(context));
    ridge_query_free(t->query);
    free_array(context, &t->input.bytes);
    return !status;
}

static void write_outputs(trial *t) {
    for (int i = (int)random_between(1, 3); i > 0; i--) {
        write_any(&t->q, (int)random_between(0, 3));
        write_text(&t->q, " AS out%d%s", i, i > 1 ? ", " : " FROM input");
    }
}

TEST(filters_and_projections_match_the_reference) {
    int results = 0;
    const int count = trials(1500);
    for (int i = 0; i < count; i++) {
        trial t;
        start(context, &t);
        if (one_in(4)) {
            write_text(&t.q, "GET ALL FROM input");
            add_condition(&t);
            parse(context, &t);
            t.q.length = 0;
        }
        write_text(&t.q, one_in(3) ? "GET ALL, " : "GET ");
        write_outputs(&t);
        add_condition(&t);
        t.options.want = (int32_t)random_between(0, 2 * RIDGE_WANT_COUNT - 1);
        if (!(t.options.want & RIDGE_WANT_MASK) && one_in(3))
            write_text(&t.q, " LIMIT %d", (int)random_between(0, 300));
        parse(context, &t);
        results += finish(context, &t);
    }
    assert_true(results >= count / 2);
}

TEST(reductions_match_the_reference) {
    static const char *const reductions[] = {"count", "sum", "mean", "min", "max"};
    for (int i = trials(600); i > 0; i--) {
        trial t;
        start(context, &t);
        write_text(&t.q, "GET count(*)");
        for (int j = 0; j < 3; j++) {
            write_text(&t.q, ", %s(", reductions[random_between(0, RL_COUNT(reductions) - 1)]);
            write_number(&t.q, (int)random_between(0, 2));
            write_text(&t.q, ")");
        }
        write_text(&t.q, " FROM input");
        add_condition(&t);
        parse(context, &t);
        if (finish(context, &t))
            assert_int_equal(t.result.rows, 1);
    }
}

TEST(results_go_into_any_layout_and_memory) {
    for (int i = trials(600); i > 0; i--) {
        trial t;
        start(context, &t);
        write_text(&t.q, "GET ALL, ");
        write_outputs(&t);
        add_condition(&t);
        parse(context, &t);
        ridge_query_info info = {.size = sizeof info};
        assert_ok(context, ridge_query_describe(t.query, &t.input.table, &info));
        ridge_column models[MOST_TEST_COLUMNS];
        int64_t count = 0;
        for (int64_t j = 0; j < info.column_count; j++) {
            models[count] = info.columns[j];
            if (rl_kind_of(&models[count]) == RL_INTEGER && j && one_in(10))
                models[count].type = (ridge_type)random_between(RIDGE_I32, RIDGE_F64);
            count += !j || !one_in(4);
        }
        test_table into;
        make_table(&into, models, count, t.input.table.rows, random_between(0, AS_PACKED_STRUCTS));
        place_table(context, &into, random_memory());
        t.options.into = &into.table;
        t.options.keep_places = one_in(3);
        into.table.valid = "alive";
        finish(context, &t);
        free_array(context, &into.bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(filters_and_projections_match_the_reference),
        CASE(reductions_match_the_reference),
        CASE(results_go_into_any_layout_and_memory),
    };
    return RUN_TESTS(tests);
}
