/* Queries and expressions: parsed, typed, run, and compared with the reference. Each line is a
 * stage. */
#include "support/fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 6 };

static int32_t a[ROWS] = {0, 1, -7, 1, INT32_MAX, INT32_MIN};
static int64_t b[ROWS] = {3, 0, -1, 3, 1000000007, -5000000000};
static uint8_t c[ROWS] = {0, 1, 2, 3, 128, 255}, nulls[ROWS] = {0, 0, 1, 0, 0, 1};
static uint64_t u[ROWS] = {0, 1, 2, 64, INT64_MAX, UINT64_MAX};
static float f[ROWS] = {0.5f, -0.0f, NAN, 3, -1e30f, INFINITY};
static double x[ROWS] = {2.5, 0, -1, 1e-310, 1e300, NAN};
static const char *s[ROWS] = {"", "ab", NULL, "a%_'", "\xc3\xa9t\xc3\xa9", "ab"};
static char t[ROWS][4] = {"", "ab", {'a', 'b', 'c', 'd'}, "\xff", "b", "ab"};

static __int128 w128[ROWS] = {0, 5, -250, (__int128)INT64_MAX *INT64_MAX, INT64_MIN, 1};
static int8_t codes[ROWS] = {1, 0, 1, 1, 0, 0};
static const ridge_column names = {"names", RIDGE_FORM_STRING, .data = s + 3};

#define LOGICAL(...)                                                                               \
    .logical = &(const ridge_logical_type) {                                                       \
        sizeof(ridge_logical_type), __VA_ARGS__                                                    \
    }

static const ridge_column columns[] = {
    {"a", .type = RIDGE_I32, a},
    {"b", .type = RIDGE_I64, b},
    {"c", .type = RIDGE_U8, c},
    {"u", .type = RIDGE_U64, u},
    {"f", .type = RIDGE_F32, f},
    {"x", .type = RIDGE_F64, x},
    {"n", .type = RIDGE_I32, a, .nulls = nulls},
    {"p", RIDGE_FORM_BOOL, .data = c, .nulls = nulls},
    {"s", RIDGE_FORM_STRING, .data = s, .nulls = nulls},
    {"t", RIDGE_FORM_CHARS, .data = t, .width = sizeof *t},
    {"d", .type = RIDGE_I32, a, LOGICAL(RIDGE_LOGICAL_DATE, RIDGE_UNIT_DAY)},
    {"z", .type = RIDGE_I64, b, .nulls = nulls,
     LOGICAL(RIDGE_LOGICAL_TIMESTAMP, RIDGE_UNIT_MILLISECOND, "-03:30")},
    {"l", .type = RIDGE_I64, b, LOGICAL(RIDGE_LOGICAL_DURATION, RIDGE_UNIT_NANOSECOND)},
    {"m", RIDGE_FORM_INT128, .data = w128,
     LOGICAL(RIDGE_LOGICAL_DECIMAL, .precision = 38, .scale = 2)},
    {"g", .type = RIDGE_I8, codes, .nulls = nulls,
     LOGICAL(RIDGE_LOGICAL_CATEGORY, .category_count = 2, .categories = &names)},
};
enum { NUMBERS = 6, COLUMNS = sizeof columns / sizeof *columns };

/* A mistake in the text or an overflow is a proper outcome. */
static bool succeeds(ridge_status status) {
    const char *message = ridge_message(fuzz_context());
    if (status && status != RIDGE_ERROR_ARGUMENT && status != RIDGE_ERROR_DATA)
        fuzz_fail(message, __FILE__, __LINE__);
    FUZZ_CHECK(!status || message[0]);
    return !status;
}

static void set_parameters(ridge_query *query) {
    FUZZ_CHECK(!ridge_query_set_integer(query, "k", 3) && !ridge_query_set_real(query, "r", 0.25) &&
               !ridge_query_set_text(query, "w", (ridge_text){"a%", 2}));
}

static void run_query(char *stages) {
    ridge_query *query;
    bool is_parsed = succeeds(ridge_query_parse(fuzz_context(), strsep(&stages, "\n"), &query));
    while (is_parsed && stages && *stages)
        is_parsed = succeeds(ridge_query_then(query, strsep(&stages, "\n")));
    if (is_parsed) {
        const ridge_table table = {sizeof table, ROWS, COLUMNS, columns};
        ridge_query_result result = {.size = sizeof result};
        set_parameters(query);
        ridge_query_use(query, "a");
        if (succeeds(ridge_query_run(query, &table, &result, NULL)))
            FUZZ_CHECK(result.rows <= ROWS);
    }
    ridge_query_free(query);
}

static void run_with(ridge_query *expression, const ridge_argument *arguments, int64_t count,
                     const ridge_map_options *options) {
    const int64_t result_count = ridge_map_result_count(expression);
    ridge_argument results[RIDGE_MAX_RESULTS];
    ridge_array outs[RIDGE_MAX_RESULTS];
    if (!succeeds(ridge_map_describe(expression, arguments, count, results, result_count, options)))
        return;
    for (int64_t i = 0; i < result_count; i++) {
        outs[i] = results[i].array;
        FUZZ_CHECK(!ridge_alloc(fuzz_context(), &outs[i]));
    }
    succeeds(ridge_map_run(expression, arguments, count, outs, result_count, options));
    for (int64_t i = 0; i < result_count; i++)
        ridge_free(fuzz_context(), &outs[i]);
}

/* The text's length chooses the border. */
static void run_expression(const char *text) {
    static const ridge_border borders[] = {RIDGE_BORDER_ZERO,   RIDGE_BORDER_REPLICATE,
                                           RIDGE_BORDER_MIRROR, RIDGE_BORDER_SYMMETRIC,
                                           RIDGE_BORDER_WRAP,   RIDGE_BORDER_KEEP};
    static uint16_t halves[ROWS] = {0x3c00, 0x8000, 0x7e00, 0x7bff, 1, 0xc200};
    static float grid[3][11] = {{1, 2, 3}, {[5] = -4, 0.5f}, {[10] = 7}};
    ridge_query *expression;
    if (!succeeds(ridge_map_parse(fuzz_context(), text, &expression)))
        return;
    ridge_argument arguments[NUMBERS + 4] = {
        [NUMBERS] = {"h", ridge_matrix(halves, RIDGE_F16, ROWS, 1)},
        {"g", ridge_matrix(grid, RIDGE_F32, 3, 11)},
        {"m", ridge_dense(a, RIDGE_I32, 3, (int64_t[]){2, 3, 1})},
        {"e", ridge_matrix(x, RIDGE_F64, 0, ROWS)}};
    for (int i = 0; i < NUMBERS; i++)
        arguments[i] = (ridge_argument){
            columns[i].name, ridge_dense(columns[i].data, columns[i].type, 1, &(int64_t){ROWS})};
    set_parameters(expression);
    ridge_map_options options = {sizeof options,
                                 borders[strlen(text) % (sizeof borders / sizeof *borders)]};
    run_with(expression, arguments, NUMBERS + 4, &options);
    options.update = (const char *[]){"g", "x"};
    options.update_count = ridge_map_result_count(expression) > 1 ? 2 : 1;
    options.steps = 3;
    run_with(expression, arguments, NUMBERS + 4, &options);
    ridge_query_free(expression);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = fuzz_text(data, size);
    run_expression(text);
    run_query(text);
    free(text);
    return 0;
}
