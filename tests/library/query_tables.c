/* Structs, stages, streams and the executor's handling of long tables, against plain loops.
 * Runs on: cpu gpu fake_gpu. */
#include "support/answers.h"

#include <stdio.h>

typedef struct record {
    int32_t a, b, c, valid;
} record;

typedef struct records {
    record *at;
    ridge_array placed;
    ridge_column columns[4];
    ridge_table table;
} records;

static const char usual[] = "GET ALL FROM input WHEN a<1000 & b>2 & c%2==0";

static bool is_usual(const record *r) {
    return r->valid && r->a < 1000 && r->b > 2 && r->c % 2 == 0;
}

/* Long enough for several tiles, threads and chunks, and on a real device for streaming stores. */
static int64_t many_rows(void) {
    return fake_driver() ? 30011 : rl_max(trial_count(2500000), 100000) + 11;
}

static void make_records(ridge_context *context, records *r, int64_t rows, ridge_memory memory) {
    static const char *const names[] = {"a", "b", "c", "valid"};
    r->at = calloc((size_t)rows, sizeof(record));
    for (int64_t i = 0; i < rows; i++)
        r->at[i] = (record){(int32_t)random_between(0, 1999), (int32_t)random_between(0, 9),
                            (int32_t)random_between(0, 999), !one_in(10)};
    const ridge_array host = ridge_matrix(r->at, RIDGE_I32, rows, 4);
    r->placed = host;
    r->placed.memory = test_device() == RIDGE_DEVICE_GPU ? memory : RIDGE_MEMORY_HOST;
    assert_ok(context, ridge_alloc(context, &r->placed));
    assert_ok(context, ridge_copy(context, &host, &r->placed));
    for (int i = 0; i < 4; i++)
        r->columns[i] = (ridge_column){names[i], .type = RIDGE_I32, (int32_t *)r->placed.data + i,
                                       sizeof(record)};
    r->table = (ridge_table){sizeof r->table, rows, 4, r->columns, r->placed.memory, "valid"};
}

static void fetch_records(ridge_context *context, const records *r) {
    const ridge_array host = ridge_matrix(r->at, RIDGE_I32, r->table.rows, 4);
    assert_ok(context, ridge_copy(context, &r->placed, &host));
}

static void free_records(ridge_context *context, records *r) {
    free(r->at);
    assert_ok(context, ridge_free(context, &r->placed));
}

static ridge_query_result run(ridge_context *context, ridge_query *query, const ridge_table *table,
                              ridge_query_options options) {
    ridge_query_result result = {.size = sizeof result};
    options.size = sizeof options;
    assert_ok(context, ridge_query_run(query, table, &result, &options));
    return result;
}

static void assert_usual_rows(ridge_context *context, const records *in, const records *out,
                              int64_t count) {
    fetch_records(context, out);
    int64_t kept = 0;
    for (int64_t i = 0; i < in->table.rows; i++)
        if (is_usual(&in->at[i]))
            assert_true(kept < count && !memcmp(&in->at[i], &out->at[kept++], sizeof(record)));
    assert_int_equal(kept, count);
}

TEST(long_tables_keep_their_order_between_any_memories) {
    ridge_query *query = parsed(context, usual);
    for (int way = 0; way < (test_device() == RIDGE_DEVICE_GPU ? 9 : 3); way++) {
        records in, out;
        make_records(context, &in, many_rows(), way / 3);
        make_records(context, &out, many_rows() / 4, way % 3);
        SET(context, threads, 1 + 3 * way);
        /* A few tiles at a time, on top of the tables themselves. */
        const int64_t resident =
            16 * (in.table.rows * (way >= 6) + out.table.rows * (way % 3 == 2));
        SET(context, gpu_memory, way % 2 ? 0 : resident + many_rows() * 12);
        const ridge_query_options options = {.into = &out.table, .transfer = 1 + way % 2};
        assert_usual_rows(context, &in, &out, run(context, query, &in.table, options).rows);
        SET(context, gpu_memory, 0);
        free_records(context, &in);
        free_records(context, &out);
    }
    ridge_query_free(query);
}

TEST(a_target_that_is_too_short_or_overlaps_is_refused) {
    records in, out;
    make_records(context, &in, 5000, RIDGE_MEMORY_GPU);
    make_records(context, &out, 20, RIDGE_MEMORY_GPU);
    const record beyond = out.at[10];
    ridge_query *query = parsed(context, usual);
    ridge_query_result result = {.size = sizeof result};
    ridge_query_options options = {sizeof options, .into = &out.table};
    out.table.rows = 10;
    assert_fails(context, ridge_query_run(query, &in.table, &result, &options), RIDGE_ERROR_DATA,
                 "room for 10");
    out.table.rows = 20;
    fetch_records(context, &out);
    assert_memory_equal(&out.at[10], &beyond, sizeof beyond);
    options.into = &in.table;
    assert_refused(context, ridge_query_run(query, &in.table, &result, &options), "overlaps");
    ridge_query_free(query);
    free_records(context, &in);
    free_records(context, &out);
}

TEST(stages_fuse_or_pass_flags_and_rows_to_the_next_call) {
    static const char *const stages[] = {"GET ALL FROM input WHEN a<most",
                                         "GET ALL FROM input WHEN b>2 & c%2==0"};
    records in, out;
    make_records(context, &in, 9000, RIDGE_MEMORY_GPU);
    make_records(context, &out, 9000, RIDGE_MEMORY_HOST);
    ridge_query *first = parsed(context, stages[0]), *second = parsed(context, stages[1]);
    assert_ok(context, ridge_query_set_integer(first, "most", 5));
    assert_true(run(context, first, &in.table, (ridge_query_options){0}).rows < 100);
    assert_ok(context, ridge_query_set_integer(first, "most", 1000));
    const ridge_query_options to_out = {.into = &out.table};

    const ridge_table *between = run(context, first, &in.table, (ridge_query_options){0}).table;
    assert_int_equal(between->memory, in.table.memory);
    assert_usual_rows(context, &in, &out, run(context, second, between, to_out).rows);

    const ridge_query_options in_place = {.into = &in.table, .keep_places = true};
    run(context, first, &in.table, in_place);
    assert_usual_rows(context, &in, &out, run(context, second, &in.table, to_out).rows);

    assert_ok(context, ridge_query_then(first, stages[1]));
    assert_usual_rows(context, &in, &out, run(context, first, &in.table, to_out).rows);

    assert_ok(context, ridge_query_then(first, "GET b AS a, a AS b, c+1 AS c FROM input"));
    run(context, first, &in.table, in_place);
    assert_ok(context, ridge_free(context, &out.placed));
    out.placed = in.placed;
    fetch_records(context, &out);
    for (int64_t i = 0; i < in.table.rows; i++) {
        const record was = in.at[i], swapped = {was.b, was.a, was.c + 1, 1};
        assert_true(is_usual(&was) ? !memcmp(&out.at[i], &swapped, sizeof was) : !out.at[i].valid);
    }
    ridge_query_free(first);
    ridge_query_free(second);
    free(out.at);
    free_records(context, &in);
}

TEST(structs_become_columns_and_structs_again) {
    records in, out;
    make_records(context, &in, many_rows(), RIDGE_MEMORY_GPU);
    make_records(context, &out, many_rows(), RIDGE_MEMORY_HOST);
    ridge_column models[4];
    for (int i = 0; i < 4; i++) {
        models[i] = in.columns[3 - i];
        models[i].type = i ? RIDGE_I64 : RIDGE_U8;
    }
    test_table columns;
    make_table(&columns, models, 4, many_rows(), AS_COLUMNS);
    assert_ok(context, ridge_table_copy(context, &in.table, &columns.table));
    assert_ok(context, ridge_table_copy(context, &columns.table, &out.table));
    fetch_records(context, &out);
    assert_memory_equal(in.at, out.at, many_rows() * sizeof(record));
    free_array(context, &columns.bytes);
    free_records(context, &in);
    free_records(context, &out);
}

TEST(sums_depend_on_neither_threads_nor_budget) {
    records in;
    make_records(context, &in, rl_min(many_rows(), 200000), RIDGE_MEMORY_HOST);
    ridge_query *query = parsed(context, "GET sum(sqrt(a)/(c+1)) FROM input");
    double sums[2];
    for (int i = 0; i < 2; i++) {
        SET(context, threads, 1 + 6 * i);
        SET(context, gpu_memory, i * 200000);
        SET(context, verify, i);
        sums[i] = *(double *)run(context, query, &in.table, (ridge_query_options){0})
                       .table->columns->data;
    }
    assert_true(sums[0] == sums[1]);
    ridge_query_free(query);
    free_records(context, &in);
}

TEST(groups_and_sorted_indices_match_plain_loops) {
    records in;
    make_records(context, &in, many_rows() / 2, RIDGE_MEMORY_GPU);
    int64_t sums[2000] = {0}, alive = 0;
    for (int64_t i = 0; i < in.table.rows; i++) {
        sums[in.at[i].a] += in.at[i].valid ? in.at[i].c + 1 : 0;
        alive += in.at[i].valid;
    }
    ridge_query *query = parsed(context, "GET a, sum(c+1) FROM input GROUP BY a");
    const ridge_table *groups = run(context, query, &in.table, (ridge_query_options){0}).table;
    if (test_device() == RIDGE_DEVICE_GPU)
        assert_string_equal(report_of(context).path, "hash aggregation");
    for (int64_t i = 0; i < groups->rows; i++)
        sums[((int32_t *)groups->columns[0].data)[i]] -= ((int64_t *)groups->columns[1].data)[i];
    assert_memory_equal(sums, (int64_t[2000]){0}, sizeof sums);
    ridge_query_free(query);

    query = parsed(context, "GET a FROM input ORDER BY b DESC, c");
    const ridge_query_result sorted =
        run(context, query, &in.table, (ridge_query_options){.want = RIDGE_WANT_INDICES});
    assert_int_equal(sorted.rows, alive);
    for (int64_t i = 0, before = INT64_MIN; i < sorted.rows; i++) {
        const record *r = &in.at[sorted.indices[i]];
        const int64_t key = (r->c - 1000LL * r->b) * in.table.rows + sorted.indices[i];
        assert_true(r->valid && key > before);
        before = key;
    }
    ridge_query_free(query);
    free_records(context, &in);
}

TEST(a_stream_gives_what_one_table_does) {
    static const char *const texts[] = {"GET a, b+1 FROM input WHEN c<100 LIMIT 30",
                                        "GET b, max(a), count(*) FROM input GROUP BY b",
                                        "GET min(a), sum(c) FROM input",
                                        "GET ALL FROM input ORDER BY c DESC LIMIT 40"};
    records in;
    make_records(context, &in, 1000, RIDGE_MEMORY_HOST);
    for (int i = 0; i < RL_COUNT(texts); i++) {
        ridge_query *query = parsed(context, texts[i]);
        ridge_query_result result = {.size = sizeof result};
        query_text whole = {0}, pieces = {0};
        write_rows(&whole, run(context, query, &in.table, (ridge_query_options){0}).table);
        assert_refused(context, ridge_query_finish(query, &result, NULL), "no batch");
        records part = in;
        part.table.columns = part.columns;
        int64_t first = 0;
        for (; first < in.table.rows && !result.is_complete; first += part.table.rows) {
            part.table.rows = rl_min(random_between(0, 3) * 50, in.table.rows - first);
            for (int j = 0; j < 4; j++)
                part.columns[j].data = (record *)in.columns[j].data + first;
            assert_ok(context, ridge_query_feed(query, &part.table, &result, NULL));
            write_rows(&pieces, result.table);
        }
        assert_true((first < in.table.rows) == (i == 0));
        assert_ok(context, ridge_query_finish(query, &result, NULL));
        write_rows(&pieces, result.table);
        assert_string_equal(whole.text, pieces.text);
        ridge_query_free(query);
    }
    free_records(context, &in);
}

TEST(a_reader_learns_how_each_column_is_used) {
    ridge_query *query = parsed(context, "GET a, b AS k, c, d, f FROM input WHEN a>0");
    assert_ok(context, ridge_query_then(query, "GET a, k, c+1 FROM input ORDER BY d"));
    static const int uses[] = {RIDGE_USE_COMPUTED | RIDGE_USE_PASSED | RIDGE_USE_ORDERED,
                               RIDGE_USE_PASSED,
                               RIDGE_USE_COMPUTED,
                               RIDGE_USE_COMPUTED | RIDGE_USE_ORDERED,
                               0,
                               0};
    for (int i = 0; i < RL_COUNT(uses); i++)
        assert_int_equal(ridge_query_use(query, (char[]){(char)('a' + i), 0}), uses[i]);
    assert_refused(context, ridge_query_then(query, "GET a FROM input"), "only the last stage");
    ridge_query_free(query);
}

static void note_comparison(void *user, ridge_comparison comparison, const ridge_text *text) {
    char *notes = user;
    sprintf(notes + strlen(notes), "%c%.*s ", " =<~"[comparison], text ? (int)text->length : 1,
            text ? text->bytes : "?");
}

TEST(a_reader_learns_what_each_column_is_compared_with) {
    ridge_query *query = parsed(context, "GET a LIKE 'x%' FROM input WHEN a IN ('p', 'q') & 'r' > "
                                         "a & a = b & a != NULL & b + 1 = 2");
    char notes[2][64] = {0};
    ridge_query_comparisons(query, "a", note_comparison, notes[0]);
    ridge_query_comparisons(query, "b", note_comparison, notes[1]);
    assert_string_equal(notes[0], "=p =q <r =? ~x% ");
    assert_string_equal(notes[1], "=? ");
    ridge_query_free(query);
}

TEST(stages_that_repeat_a_name_do_not_multiply_the_work) {
    ridge_query *query = parsed(context, "GET a, a AS b, c FROM input");
    for (int stage = 1; stage < 64; stage++)
        assert_ok(context, ridge_query_then(query, "GET a, a, b, b, c FROM input"));
    assert_true(ridge_query_use(query, "a") & RIDGE_USE_PASSED);
    assert_int_equal(ridge_query_use(query, "c"), RIDGE_USE_PASSED);
    assert_int_equal(ridge_query_use(query, "d"), 0);
    ridge_query_free(query);
}

static int cancel_midway(void *user, double fraction) {
    (void)user;
    return fraction > 0;
}

typedef struct polling {
    int64_t calls, cancelled_call;
    double fraction;
} polling;

static int count_calls(void *user, double fraction) {
    polling *p = user;
    assert_true(fraction >= p->fraction);
    p->fraction = fraction;
    return ++p->calls == p->cancelled_call;
}

TEST(sorting_grouping_and_verifying_can_be_cancelled_throughout) {
    enum { ROWS = 1 << 18 };
    static int32_t keys[ROWS];
    for (int i = 0; i < ROWS; i++)
        keys[i] = (int32_t)random_between(0, INT32_MAX);
    const ridge_table table = {sizeof table, ROWS, 1,
                               &(ridge_column){"k", .type = RIDGE_I32, keys}};
    const char *const texts[] = {"GET k FROM input ORDER BY k",
                                 "GET count(*) FROM input GROUP BY k",
                                 "GET k FROM input WHEN k < 5"};
    if (test_device() == RIDGE_DEVICE_GPU)
        skip();
    SET(context, threads, 1); /* Only the caller polls, so its share of the tiles must be fixed. */
    for (int i = 0; i < RL_COUNT(texts); i++) {
        polling p = {0};
        ridge_query *query = parsed(context, texts[i]);
        ridge_query_result result = {.size = sizeof result};
        SET(context, progress, count_calls);
        SET(context, progress_user, &p);
        SET(context, verify, i == 2);
        assert_ok(context, ridge_query_run(query, &table, &result, NULL));
        const int64_t calls = p.calls;
        assert_true(calls >= 32);
        for (int64_t call = calls / 2; call < calls - 4; call += calls / 16) {
            p = (polling){.cancelled_call = call};
            assert_fails(context, ridge_query_run(query, &table, &result, NULL),
                         RIDGE_ERROR_CANCELLED, "");
        }
        ridge_query_free(query);
    }
}

TEST(a_cancelled_call_returns) {
    records in;
    make_records(context, &in, many_rows(), RIDGE_MEMORY_HOST);
    ridge_query *query = parsed(context, usual);
    ridge_query_result result = {.size = sizeof result};
    SET(context, threads, 8);
    SET(context, progress, cancel_midway);
    assert_fails(context, ridge_query_run(query, &in.table, &result, NULL), RIDGE_ERROR_CANCELLED,
                 "cancelled");
    ridge_query_free(query);
    free_records(context, &in);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(long_tables_keep_their_order_between_any_memories),
        CASE(a_target_that_is_too_short_or_overlaps_is_refused),
        CASE(stages_fuse_or_pass_flags_and_rows_to_the_next_call),
        CASE(structs_become_columns_and_structs_again),
        CASE(sums_depend_on_neither_threads_nor_budget),
        CASE(groups_and_sorted_indices_match_plain_loops),
        CASE(a_stream_gives_what_one_table_does),
        CASE(a_reader_learns_how_each_column_is_used),
        CASE(a_reader_learns_what_each_column_is_compared_with),
        CASE(stages_that_repeat_a_name_do_not_multiply_the_work),
        CASE(sorting_grouping_and_verifying_can_be_cancelled_throughout),
        CASE(a_cancelled_call_returns),
    };
    return RUN_TESTS(tests);
}
