/* Grouping and sorting on the GPU must give the CPU's very bits. Runs on: gpu fake_gpu. */
#include "support/answers.h"

typedef enum shape { ONE, FEW, MANY, DISTINCT, SKEWED, RUNS, FALLING, MULTIPLES, SHAPES } shape;

typedef struct record {
    int64_t wide;
    double real, close;
    int32_t key, count;
    float single;
    int8_t small;
    uint8_t flag;
} record;

typedef struct input {
    test_array records, flags;
    ridge_column columns[9];
    ridge_table table;
} input;

static int64_t key_of(shape how, int64_t row, int64_t rows) {
    const int64_t any = random_between(0, rows);
    return (int64_t[SHAPES]){[FEW] = any % 5 - 2,
                             [MANY] = any / 3,
                             [DISTINCT] = row * 7919 % 10000019,
                             [SKEWED] = any >> random_between(0, 20),
                             [RUNS] = row / 700,
                             [FALLING] = -row,
                             [MULTIPLES] = any % 2000 << 20}[how];
}

static double unusual_real(void) {
    const double specials[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0, 0, 5e-324, -1e308};
    return specials[random_between(0, RL_COUNT(specials) - 1)];
}

static void make_input(ridge_context *context, input *in, shape how, int64_t rows,
                       ridge_memory memory) {
    in->records =
        make_array(RIDGE_I64, 1, &(int64_t){rows * (int64_t)sizeof(record) / 8}, ROW_MAJOR);
    in->flags = make_array(RIDGE_U8, 1, &rows, ROW_MAJOR);
    for (int64_t row = 0; row < rows; row++) {
        const int64_t key = key_of(how, row, rows);
        const double real =
            ldexp(random_real(-1, 1), (int)(key % 3 * 50 + random_between(-70, 10)));
        ((record *)in->records.host.data)[row] = (record){
            .wide = one_in(900) ? INT64_MIN : key * 4294967311,
            .real = one_in(3000) ? unusual_real() : real,
            /* All but a few agree in the first bits that differ. */
            .close = row % 1000 == 999 ? -1e300 : 1 + (double)random_between(0, rows) * 0x1p-52,
            .key = (int32_t)key,
            .count = (int32_t)random_between(INT32_MIN, INT32_MAX),
            .single = one_in(20) ? (float)unusual_real() : (float)(key % 50) / 4,
            .small = (int8_t)key,
            .flag = (uint8_t)random_between(0, 2)};
        ((uint8_t *)in->flags.host.data)[row] = one_in(10);
    }
    place_array(context, &in->records, memory);
    place_array(context, &in->flags, memory);
    record *at = in->records.given.data;
    uint8_t *nulls = in->flags.given.data;
    const ridge_column columns[RL_COUNT(in->columns)] = {
        {"wide", .type = RIDGE_I64, &at->wide, sizeof *at},
        {"real", .type = RIDGE_F64, &at->real, sizeof *at},
        {"close", .type = RIDGE_F64, &at->close, sizeof *at},
        {"key", .type = RIDGE_I32, &at->key, sizeof *at},
        {"n", .type = RIDGE_I32, &at->count, sizeof *at, .nulls = nulls},
        {"single", .type = RIDGE_F32, &at->single, sizeof *at},
        {"small", .type = RIDGE_I8, &at->small, sizeof *at},
        {"flag", RIDGE_FORM_BOOL, .data = &at->flag, sizeof *at},
        {"maybe", .type = RIDGE_F64, &at->real, sizeof *at, .nulls = nulls}};
    memcpy(in->columns, columns, sizeof columns);
    in->table = TABLE_OF(in->columns, rows);
    in->table.memory = in->records.given.memory;
}

static void free_input(ridge_context *context, input *in) {
    free_array(context, &in->records);
    free_array(context, &in->flags);
}

static ridge_query_result run_on(ridge_context *context, ridge_device device, ridge_query *query,
                                 const ridge_table *table, int32_t want) {
    ridge_query_result result = {.size = sizeof result};
    SET(context, device, device);
    assert_ok(context, ridge_query_run(query, table, &result,
                                       &(ridge_query_options){sizeof(ridge_query_options), want}));
    return result;
}

/* Returns the GPU's path. */
static const char *compare_devices(ridge_context *context, const input *in, const char *text,
                                   int64_t budget) {
    ridge_query *queries[] = {parsed(context, text), parsed(context, text)};
    const int32_t want =
        RIDGE_WANT_COLUMNS | (!strstr(text, "GROUP") && one_in(3) ? RIDGE_WANT_INDICES : 0);
    const ridge_query_result expected =
        run_on(context, RIDGE_DEVICE_CPU, queries[0], &in->table, want);
    SET(context, gpu_memory, budget);
    const ridge_query_result got = run_on(context, RIDGE_DEVICE_GPU, queries[1], &in->table, want);
    const char *path = report_of(context).path;
    SET(context, gpu_memory, 0);
    assert_same_rows(text, got.table, expected.table);
    if (want & RIDGE_WANT_INDICES)
        assert_memory_equal(got.indices, expected.indices, got.rows * sizeof(int64_t));
    ridge_query_free(queries[0]);
    ridge_query_free(queries[1]);
    return path;
}

/* A card gets rows enough for several tiles in each block. The fake takes a sample of the pairs. */
static void try_shapes(ridge_context *context, const char *const *texts, int count,
                       const char *path) {
    for (int how = 0; how < SHAPES; how++) {
        input in;
        make_input(context, &in, how,
                   fake_driver() ? random_between(2100, 9000) : random_between(20000, 300000),
                   how % 4 == 3 ? RIDGE_MEMORY_HOST : RIDGE_MEMORY_GPU);
        for (int i = fake_driver() ? how % 4 : 0; i < count; i += fake_driver() ? 4 : 1)
            assert_string_equal(compare_devices(context, &in, texts[i], 0), path);
        free_input(context, &in);
    }
}

static const char *const groupings[] = {
    "GET key, sum(real), count(*), mean(maybe), count(n) FROM input GROUP BY key",
    "GET wide, sum(n), mean(n), min(real), max(single), min(small), max(flag) FROM input GROUP BY "
    "wide",
    "GET small, single, flag, variance(maybe), min(n) FROM input WHEN key % 3 <> 1 GROUP BY 1, 2, "
    "3",
    "GET key, sum(maybe) * 2 FROM input GROUP BY key HAVING count(*) > 1 ORDER BY 2 LIMIT 50",
    "GET n % 5, maybe > 0, sum(single), sum(small) FROM input GROUP BY 1, 2"};

TEST(groups_of_every_shape) {
    try_shapes(context, groupings, RL_COUNT(groupings), "hash aggregation");
}

TEST(sorts_of_every_shape) {
    static const char *const texts[] = {
        "GET key, n FROM input ORDER BY key DESC", "GET real, key FROM input ORDER BY real",
        "GET ALL FROM input WHEN flag ORDER BY small, maybe DESC NULLS FIRST, wide",
        "GET n FROM input ORDER BY close OFFSET 7",
        "GET n + 1 FROM input ORDER BY single DESC, wide"};
    try_shapes(context, texts, RL_COUNT(texts), "radix sort");
}

TEST(the_first_rows_of_every_shape) {
    static const char *const texts[] = {
        "GET key, n FROM input ORDER BY key DESC LIMIT 40",
        "GET key FROM input ORDER BY maybe NULLS FIRST, n LIMIT 3",
        "GET ALL FROM input WHEN small > 0 ORDER BY real DESC LIMIT 20 OFFSET 9",
        "GET wide FROM input ORDER BY wide, close LIMIT 17000"};
    try_shapes(context, texts, RL_COUNT(texts), "top-k by a bound");
}

TEST(a_budget_cuts_the_rows_into_slices) {
    input in;
    make_input(context, &in, SKEWED, 9000, RIDGE_MEMORY_HOST);
    for (int i = 0; i < 3; i++)
        assert_string_equal(compare_devices(context, &in, groupings[i], 800000),
                            "hash aggregation");
    assert_string_equal(
        compare_devices(context, &in, "GET n, real FROM input ORDER BY key LIMIT 30", 150000),
        "top-k by a bound");
    compare_devices(context, &in, "GET n, real FROM input ORDER BY key", 150000);
    assert_non_null(strstr(report_of(context).reason, "too small"));
    free_input(context, &in);
}

TEST(millions_of_groups_outgrow_the_first_table) {
    if (fake_driver())
        skip();
    input in;
    make_input(context, &in, DISTINCT, 5000000, RIDGE_MEMORY_GPU);
    compare_devices(context, &in, groupings[0], 0);
    compare_devices(context, &in, "GET key FROM input ORDER BY real", 0);
    free_input(context, &in);
}

TEST(a_result_may_stay_on_the_gpu) {
    input in;
    make_input(context, &in, FEW, 3000, RIDGE_MEMORY_GPU);
    ridge_query *query =
        parsed(context, "GET key, count(*) AS rows, min(n) FROM input GROUP BY key");
    const ridge_table *groups = run_on(context, RIDGE_DEVICE_GPU, query, &in.table,
                                       RIDGE_WANT_COLUMNS | RIDGE_WANT_RESIDENT)
                                    .table;
    assert_int_equal(groups->memory, RIDGE_MEMORY_GPU);
    assert_null(groups->columns[0].nulls);
    assert_non_null(groups->columns[2].nulls);
    assert_answer(context, groups, "GET sum(\"rows\"), min(key), max(key) FROM input",
                  "3000,-2,2;");
    ridge_query_free(query);
    free_input(context, &in);
}

TEST(a_sort_goes_straight_into_the_callers_columns) {
    input in;
    make_input(context, &in, FALLING, 3000, RIDGE_MEMORY_GPU);
    test_array keys = make_array(RIDGE_I32, 1, &(int64_t){2990}, ROW_MAJOR);
    place_array(context, &keys, RIDGE_MEMORY_GPU);
    const ridge_column columns[] = {{"key", .type = RIDGE_I32, keys.given.data}};
    ridge_table into = TABLE_OF(columns, 2990);
    into.memory = RIDGE_MEMORY_GPU;
    const ridge_query_options options = {sizeof options, .into = &into};
    ridge_query *query = parsed(context, "GET key FROM input ORDER BY key OFFSET 10");
    ridge_query_result result = {.size = sizeof result};
    assert_ok(context, ridge_query_run(query, &in.table, &result, &options));
    assert_int_equal(result.rows, 2990);
    fetch_array(context, &keys);
    for (int32_t row = 0; row < 2990; row++)
        assert_int_equal(((const int32_t *)keys.host.data)[row], row - 2989);
    into.rows--;
    assert_fails(context, ridge_query_run(query, &in.table, &result, &options), RIDGE_ERROR_DATA,
                 "room for 2989");
    ridge_query_free(query);
    free_array(context, &keys);
    free_input(context, &in);
}

TEST(a_sum_that_overflows_is_named) {
    static int64_t values[] = {INT64_MAX, 1, INT64_MAX, INT64_MIN, -1, INT64_MIN},
                   keys[] = {0, 1, 0, 0, 0, 1};
    const ridge_column columns[] = {{"k", .type = RIDGE_I64, keys},
                                    {"v", .type = RIDGE_I64, values}};
    const char *text = "GET count(*), sum(v) FROM input GROUP BY k";
    assert_answer(context, &TABLE_OF(columns, 6), text,
                  "4,9223372036854775805;2,-9223372036854775807;");
    ridge_query *query = parsed(context, text);
    ridge_query_result result = {.size = sizeof result};
    assert_fails(context, ridge_query_run(query, &TABLE_OF(columns, 3), &result, NULL),
                 RIDGE_ERROR_DATA, "sum(v) does not fit");
    ridge_query_free(query);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(groups_of_every_shape),
        CASE(sorts_of_every_shape),
        CASE(the_first_rows_of_every_shape),
        CASE(a_budget_cuts_the_rows_into_slices),
        CASE(millions_of_groups_outgrow_the_first_table),
        CASE(a_result_may_stay_on_the_gpu),
        CASE(a_sort_goes_straight_into_the_callers_columns),
        CASE(a_sum_that_overflows_is_named),
    };
    return RUN_TESTS(tests);
}
