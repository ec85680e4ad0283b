/* Grouping and sorting. A run under `verify` is compared with the reference, and then runs that are
 * fused, on other threads and in batches, must give its very bits.
 * Runs on: every_isa gpu fake_gpu. */
#include "ops/query/aggregation.h"
#include "support/answers.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_on_cpu(void) {
    return test_device() == RIDGE_DEVICE_CPU;
}

/* A batch has NULL flags only where it has a NULL. */
static void feed_in_batches(ridge_context *context, ridge_query *query, const ridge_table *table,
                            ridge_query_result *result) {
    ridge_column columns[MOST_TEST_COLUMNS];
    for (int64_t first = 0, rows; first == 0 || first < table->rows; first += rl_max(rows, 1)) {
        rows = rl_min(random_between(1, one_in(3) ? 9 : 1 + table->rows / 3), table->rows - first);
        const ridge_table batch = rl_slice_table(table, first, rows, columns);
        for (int64_t i = 0; i < table->column_count && is_on_cpu(); i++) {
            bool has_null = false;
            for (int64_t row = 0; row < rows && columns[i].nulls; row++)
                has_null |= columns[i].nulls[row];
            columns[i].nulls = has_null ? columns[i].nulls : NULL;
        }
        assert_ok(context, ridge_query_feed(query, &batch, result, NULL));
    }
    assert_ok(context, ridge_query_finish(query, result, NULL));
}

/* Returns the rows, or -1 for an overflow. */
static int64_t check_every_way(ridge_context *context, const ridge_table *table, const char *text) {
    ridge_query *checked = parsed(context, text), *query = parsed(context, text);
    ridge_query_result expected = {.size = sizeof expected}, got = expected;
    SET(context, verify, true);
    SET(context, threads, 2);
    const ridge_status status = ridge_query_run(checked, table, &expected, NULL);
    if (status && !strstr(ridge_message(context), "overflow"))
        fail_msg("%s: %s", text, ridge_message(context));
    SET(context, verify, false);
    for (int way = 0; way < 3 && (!status || !way); way++) {
        SET(context, threads, way == 1 ? 1 : (int32_t)random_between(2, 5));
        if (way == 2)
            feed_in_batches(context, query, table, &got);
        else
            assert_int_equal(ridge_query_run(query, table, &got, NULL), status);
        if (!status)
            assert_same_rows(text, got.table, expected.table);
    }
    ridge_query_free(query);
    ridge_query_free(checked);
    return status ? -1 : expected.rows;
}

/* ---- Random queries over every form of column ---- */

static void write_key(query_text *q) {
    static const char *const names[] = {"a", "c", "d", "e",    "f", "g", "h",        "i",
                                        "x", "y", "s", "flag", "t", "u", "upper(t)", "length(u)"};
    if (one_in(5))
        write_any(q, 1);
    else
        write_text(q, "%s", names[random_between(0, RL_COUNT(names) - (q->has_pointers ? 1 : 5))]);
}

static void write_reduction(query_text *q) {
    static const char *const of_numbers[] = {"sum(",    "mean(",         "variance(",     "stddev(",
                                             "median(", "sum(DISTINCT ", "mean(DISTINCT "};
    static const char *const of_any[] = {"count(", "min(", "max(", "count(DISTINCT "};
    const bool takes_any = one_in(3);
    write_text(q, "%s(",
               takes_any ? of_any[random_between(0, 3)] : of_numbers[random_between(0, 6)]);
    if (takes_any)
        write_key(q);
    else
        write_number(q, (int)random_between(0, 1));
    write_text(q, "))");
}

static void write_ending(query_text *q, int columns, bool must_sort) {
    for (int i = 0, count = (int)random_between(must_sort, 3); i < count; i++)
        write_text(q, "%s %d%s%s", i ? "," : " ORDER BY", (int)random_between(1, columns),
                   one_in(2) ? " DESC" : "", one_in(3) ? " NULLS FIRST" : "");
    if (one_in(2))
        write_text(q, " LIMIT %d", (int)random_between(0, one_in(2) ? 5 : 700));
    if (one_in(4))
        write_text(q, " OFFSET %d", (int)random_between(0, 40));
}

static void write_query(query_text *q) {
    const bool groups = !one_in(3);
    const int keys = (int)random_between(!groups, 3),
              reductions = groups * (int)random_between(1, 3);
    write_text(q, one_in(6) ? "GET DISTINCT " : "GET ");
    for (int i = 0; i < keys + reductions; i++) {
        write_text(q, "%s", i ? ", " : "");
        (i < keys ? write_key : write_reduction)(q);
        write_text(q, " AS o%d", i);
    }
    /* Without it, a float sum without keys would be folded, whose bits depend on the batches. */
    write_text(q, "%s FROM input", groups && !keys ? ", variance(d)" : "");
    if (one_in(3)) {
        write_text(q, " WHEN ");
        write_condition(q, 1);
    }
    for (int i = 0; i < keys && groups; i++)
        write_text(q, "%s o%d", i ? "," : " GROUP BY", i);
    if (groups && one_in(4))
        write_text(q, " HAVING count(*) > 1");
    write_ending(q, keys + reductions, !groups);
}

TEST(random_queries_match_the_reference) {
    const int count = trial_count(is_on_cpu() ? 400 : fake_driver() ? 4 : 40);
    int results = 0;
    for (int i = 0; i < count; i++) {
        const ridge_memory memory = random_memory();
        query_text q = {.has_pointers = memory != RIDGE_MEMORY_GPU && !one_in(3), .is_exact = true};
        test_table input;
        make_random_table(&input, random_between(0, one_in(40) ? 20000 : 700), q.has_pointers);
        place_table(context, &input, memory);
        write_query(&q);
        results += check_every_way(context, &input.table, q.text) >= 0;
        free_array(context, &input.bytes);
    }
    assert_true(results >= count / 2);
}

/* ---- Inputs that spill, and sorts that take several levels ---- */

enum { LONG_TEXT = 40 };

typedef enum shape { FEW, MANY, DISTINCT, SKEWED, RISING, FALLING, MULTIPLES, SHAPES } shape;

static int64_t key_of(shape how, int64_t row, int64_t rows) {
    const int64_t any = random_between(0, rows);
    const int64_t keys[SHAPES] = {[FEW] = any % 3,
                                  [MANY] = any / 4,
                                  [DISTINCT] = row * 7919 % 1000003,
                                  [SKEWED] = any >> random_between(0, 40),
                                  [RISING] = row / 5,
                                  [FALLING] = -row,
                                  [MULTIPLES] = any / 2 * ((int64_t)1 << 40)};
    return keys[how];
}

typedef struct long_row {
    int64_t k;
    double v;
    __int128 price;
    ridge_text t;
    char bytes[LONG_TEXT];
} long_row;

/* NULLs begin halfway. */
static void check_long_table(ridge_context *context, shape how, int64_t rows, const char *text) {
    long_row *at = malloc(rows * sizeof *at);
    uint8_t *nulls = malloc(rows + 1);
    for (int64_t row = 0; row < rows; row++) {
        long_row *r = &at[row];
        r->k = key_of(how, row, rows);
        r->v = ldexp((double)random_between(-999999, 999999), (int)random_between(-90, 40));
        r->price = (__int128)r->k * 1000003 * random_between(-1, 1);
        r->t.bytes = r->bytes;
        r->t.length = snprintf(r->bytes, LONG_TEXT, "%s%lld", r->k % 2 ? "" : "a common prefix ",
                               (long long)r->k);
        nulls[row] = row > rows / 2 && one_in(20);
    }
    nulls[rows] = 0;
    const ridge_logical_type cents = {sizeof cents, RIDGE_LOGICAL_DECIMAL, .precision = 30, 2};
    const ridge_column columns[] = {
        {"k", .type = RIDGE_I64, &at->k, sizeof *at, .nulls = nulls},
        {"v", .type = RIDGE_F64, &at->v, sizeof *at, .nulls = nulls + 1},
        {"price", RIDGE_FORM_INT128, .data = &at->price, sizeof *at, .logical = &cents},
        {"t", RIDGE_FORM_TEXT, .data = &at->t, sizeof *at}};
    assert_true(check_every_way(context, &TABLE_OF(columns, rows), text) > 0);
    free(nulls);
    free(at);
}

TEST(every_shape_of_keys_is_grouped) {
    static const char *const texts[] = {
        "GET k, sum(v), count(*), min(price) FROM input GROUP BY k",
        "GET t, variance(v), sum(price), max(t) FROM input GROUP BY t",
        "GET price, k % 7, count(DISTINCT t), median(v) FROM input GROUP BY 1, 2"};
    for (int how = 0; how < (is_on_cpu() ? SHAPES : 2); how++)
        check_long_table(context, how, how == DISTINCT ? 150000 : 50000,
                         texts[how % RL_COUNT(texts)]);
}

TEST(every_shape_of_keys_is_sorted) {
    static const char *const texts[] = {"GET k, v FROM input ORDER BY k DESC NULLS FIRST",
                                        "GET t FROM input ORDER BY price, v",
                                        "GET k, t FROM input ORDER BY t DESC",
                                        "GET v FROM input ORDER BY k DESC LIMIT 90 OFFSET 3"};
    for (int how = 0; how < (is_on_cpu() ? SHAPES : 0); how++)
        check_long_table(context, how, 140000, texts[(how + 3) % RL_COUNT(texts)]);
    if (!is_on_cpu())
        check_long_table(context, FEW, 30000, texts[0]);
}

/* One key fills a bucket past what a thread sorts, and then so does one value of the next. */
TEST(large_buckets_are_distributed_again) {
    enum { ROWS = 900000 };
    static int32_t a[ROWS], b[ROWS];
    if (!is_on_cpu())
        skip();
    const ridge_column columns[] = {{"a", .type = RIDGE_I32, a}, {"b", .type = RIDGE_I32, b}};
    ridge_query *query = parsed(context, "GET a FROM input ORDER BY a, b DESC");
    const ridge_query_options options = {sizeof options, RIDGE_WANT_COLUMNS | RIDGE_WANT_INDICES};
    for (int share = 4; share <= 9; share += 5) {
        for (int row = 0; row < ROWS; row++) {
            a[row] = random_between(0, 9) < share ? 77 : (int32_t)random_between(-1000000, 1000000);
            b[row] = one_in(6) ? (int32_t)random_between(0, 99999) : 5;
        }
        ridge_query_result result = {.size = sizeof result};
        assert_ok(context, ridge_query_run(query, &TABLE_OF(columns, ROWS), &result, &options));
        assert_int_equal(result.rows, ROWS);
        for (int i = 1; i < ROWS; i++) {
            const int64_t x = result.indices[i - 1], y = result.indices[i];
            assert_int_equal(((const int32_t *)result.table->columns->data)[i], a[y]);
            assert_true(a[x] != a[y] ? a[x] < a[y] : b[x] != b[y] ? b[x] > b[y] : x < y);
        }
    }
    ridge_query_free(query);
}

/* ---- Binned sums ---- */

TEST(sums_and_variances_are_exact_where_doubles_cancel) {
    static double v[] = {0x1p90,   1,        -0x1p90,   0.1,   0.1,      0.1,
                         1e15 + 1, 1e15 + 2, 1e15 + 3,  1e308, -1e308,   5e-324,
                         5e-324,   INFINITY, -INFINITY, -1,    -0x1p-53, -0x1p-95};
    static uint8_t k[] = {0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 6};
    const ridge_column columns[] = {{"v", .type = RIDGE_F64, v}, {"k", .type = RIDGE_U8, k}};
    const ridge_table table = TABLE_OF(columns, RL_COUNT(v));
    assert_answer(context, &table, "GET sum(v) FROM input GROUP BY k",
                  "1;0.30000000000000004;3000000000000006;0;9.8813129168249309e-324;nan;"
                  "-1.0000000000000002;");
    assert_answer(context, &table,
                  "GET variance(v), stddev(v) FROM input WHEN k BETWEEN 1 AND 5 GROUP BY k",
                  "0,0;1,1;inf,1.4142135623730951e+308;0,0;nan,nan;");
}

TEST(carrying_keeps_a_binned_sum) {
    for (int sign = -1; sign <= 1; sign += 2) {
        /* 2^28 terms of 53 ones at the top of their bins, which then double again and again. */
        const unsigned __int128 term = (((unsigned __int128)1 << 53) - 1) << RL_MOST_SHIFT;
        uint64_t words[1 + RL_SUM_LIMBS] = {0}, copy[RL_COUNT(words)];
        rl_binned *sum = (rl_binned *)words;
        sum->base = 1024;
        for (int i = 0; i < RL_SUM_LIMBS; i++)
            sum->limbs[i] = (uint64_t)(sign * ((int64_t)(uint32_t)(term >> RL_BIN_BITS * i) << 28));
        for (int doublings = 0; doublings < 80; doublings++) {
            const double expected = sign * ldexp(0x1p53 - 1, RL_MOST_SHIFT + 28 - 50 + doublings);
            assert_true(rl_binned_quotient(sum, 1) == expected);
            rl_carry_binned(sum, false);
            assert_true(rl_binned_quotient(sum, 2) == expected / 2);
            rl_merge_binned(sum, memcpy(copy, words, sizeof copy), false);
        }
    }
}

/* Rows that are dropped bring a stream to its first carry in little time. */
TEST(a_stream_goes_on_past_a_carry) {
    enum { ROWS = (1 << 22) + 9, KEPT = 30000 };
    static uint8_t keeps[ROWS];
    static uint16_t k[ROWS];
    if (!is_on_cpu())
        skip();
    for (int row = 0; row < KEPT; row++) {
        keeps[row] = 1;
        k[row] = (uint16_t)row;
    }
    const ridge_column columns[] = {{"keeps", RIDGE_FORM_BOOL, .data = keeps},
                                    {"k", .type = RIDGE_U16, k}};
    ridge_query *query =
        parsed(context, "GET sum(k * -0.25), variance(k * 0.1) FROM input WHEN keeps GROUP BY k");
    ridge_query_result result = {.size = sizeof result};
    const int batches = RL_TERMS_PER_CARRY / ROWS + 3;
    for (int i = 0; i < batches; i++) {
        const ridge_table batch = TABLE_OF(columns, ROWS);
        assert_ok(context, ridge_query_feed(query, &batch, &result, NULL));
    }
    assert_ok(context, ridge_query_finish(query, &result, NULL));
    assert_int_equal(result.rows, KEPT);
    for (int group = 0; group < KEPT; group++) {
        assert_true(rl_read_cell(&result.table->columns[0], group).real == -0.25 * group * batches);
        assert_true(rl_read_cell(&result.table->columns[1], group).real == 0);
    }
    ridge_query_free(query);
}

/* ---- The checks themselves, and refusals ---- */

TEST(verify_finds_a_wrong_group_and_a_wrong_order) {
    static int64_t k[] = {2, 1, 2}, wrong[] = {1, 2, 2};
    const ridge_column given[] = {{"k", .type = RIDGE_I64, k}, {"k", .type = RIDGE_I64, k}};
    const ridge_column sorted[] = {{"k", .type = RIDGE_I64, wrong}};
    const ridge_table rows = TABLE_OF(given, 3);
    const rl_grouping by_k = {given, 1};
    assert_fails(context, rl_check_groups(context, &by_k, &rows, &rows), RIDGE_ERROR_VERIFY,
                 "the number of groups");
    assert_fails(context, rl_check_groups(context, &by_k, &rows, &TABLE_OF(sorted, 2)),
                 RIDGE_ERROR_VERIFY, "at group 0");
    const rl_items falling = {&(rl_item){.descends = true}, 1};
    assert_fails(context, rl_check_order(context, &rows, 1, &falling, 0, 3, &TABLE_OF(sorted, 3)),
                 RIDGE_ERROR_VERIFY, "at sorted row 0");
}

TEST(a_sort_that_cannot_fit_is_refused_before_it_reads_a_row) {
    const ridge_column columns[] = {{"k", .type = RIDGE_I64, &(int64_t){0}}};
    ridge_query *query = parsed(context, "GET k FROM input ORDER BY k");
    ridge_query_result result = {.size = sizeof result};
    assert_fails(context, ridge_query_run(query, &TABLE_OF(columns, 1LL << 45), &result, NULL),
                 RIDGE_ERROR_MEMORY, "keep fewer rows");
    ridge_query_free(query);
}

TEST(top_k_reports_the_lowest_row_that_overflows) {
    enum { ROWS = 50000 };
    static int64_t k[ROWS];
    k[700] = k[ROWS - 1] = INT64_MAX;
    const ridge_column columns[] = {{"k", .type = RIDGE_I64, k}};
    ridge_query *query = parsed(context, "GET k + 1 FROM input ORDER BY k LIMIT 3");
    ridge_query_result result = {.size = sizeof result};
    assert_fails(context, ridge_query_run(query, &TABLE_OF(columns, ROWS), &result, NULL),
                 RIDGE_ERROR_DATA, "row 700");
    ridge_query_free(query);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(random_queries_match_the_reference),
        CASE(every_shape_of_keys_is_grouped),
        CASE(every_shape_of_keys_is_sorted),
        CASE(large_buckets_are_distributed_again),
        CASE(sums_and_variances_are_exact_where_doubles_cancel),
        CASE(carrying_keeps_a_binned_sum),
        CASE(a_stream_goes_on_past_a_carry),
        CASE(verify_finds_a_wrong_group_and_a_wrong_order),
        CASE(a_sort_that_cannot_fit_is_refused_before_it_reads_a_row),
        CASE(top_k_reports_the_lowest_row_that_overflows),
    };
    return RUN_TESTS(tests);
}
