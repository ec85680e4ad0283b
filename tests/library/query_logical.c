/* Times, decimals and ordered categories: answers worked out from the calendar, and random
 * expressions against the reference.
 * Runs on: every_isa gpu fake_gpu. */
#include "expr/logical.h"
#include "support/answers.h"

#define TYPE(...) (&(const ridge_logical_type){sizeof(ridge_logical_type), __VA_ARGS__})
#define TIME(kind, unit, ...) TYPE(RIDGE_LOGICAL_##kind, RIDGE_UNIT_##unit, __VA_ARGS__)
#define DECIMAL(digits, places)                                                                    \
    TYPE(RIDGE_LOGICAL_DECIMAL, .precision = (digits), .scale = (places))

/* 2024-02-29, 1969-12-31, 9999-12-31 and NULL; and 13:45:30.25 on the first two, and the epoch. */
static int32_t days[] = {19782, -1, 2932896, 0};
static int64_t micros[] = {1709214330250000, -36869750000, 0, 0};
static int64_t nanos[] = {1709214330250000000, -36869750000000, INT64_MAX, 0};
static int64_t months[] = {649, -1, 0, 0}, minutes[] = {90, -30, 1440, 0};
static int32_t cents[] = {10, -250, 99999, 0};
static rl_wide wide[] = {100000000000000000, (rl_wide)-25 * 100000000000000000,
                         (rl_wide)1000000000000000000 * 1000000000000000000 * 99 + 1, 0};
static int8_t codes[] = {2, 0, 1, 9};
static uint8_t nulls[] = {0, 0, 0, 1};
static const char *sizes[] = {"low", "mid", "high"};
static const ridge_column size_list = {"sizes", RIDGE_FORM_STRING, .data = sizes};

#define COLUMN(name, stored, values, meaning)                                                      \
    { name, .type = (stored), values, .nulls = nulls, .logical = (meaning) }
static const ridge_column columns[] = {
    COLUMN("d", RIDGE_I32, days, TIME(DATE, DAY, )),
    COLUMN("us", RIDGE_I64, micros, TIME(TIMESTAMP, MICROSECOND, )),
    COLUMN("ns", RIDGE_I64, nanos, TIME(TIMESTAMP, NANOSECOND, )),
    COLUMN("utc", RIDGE_I64, micros, TIME(TIMESTAMP, MICROSECOND, "UTC")),
    COLUMN("india", RIDGE_I64, micros, TIME(TIMESTAMP, MICROSECOND, "+05:30")),
    COLUMN("paris", RIDGE_I64, micros, TIME(TIMESTAMP, MICROSECOND, "Europe/Paris")),
    COLUMN("mixed", RIDGE_I64, micros, TIME(TIMESTAMP, MICROSECOND, "UTC", true)),
    COLUMN("mo", RIDGE_I64, months, TIME(DATE, MONTH, )),
    COLUMN("wait", RIDGE_I64, minutes, TIME(DURATION, MINUTE, )),
    COLUMN("price", RIDGE_I32, cents, DECIMAL(9, 2)),
    {"coin", RIDGE_FORM_INT128, .data = wide, .nulls = nulls, .logical = DECIMAL(38, 18)},
    COLUMN("size", RIDGE_I8, codes,
           TYPE(RIDGE_LOGICAL_CATEGORY, .category_count = 3, .categories = &size_list)),
    COLUMN("handle", RIDGE_I64, months, TYPE(RIDGE_LOGICAL_OPAQUE)),
    {"n", .type = RIDGE_I32, cents},
};
static const ridge_table table = {sizeof table, 4, RL_COUNT(columns), columns};

#define ANSWER(text, answer) assert_answer(context, &table, text, answer)

/* The fake GPU takes a second to compile each query, so it has only the random ones. */
static void skip_on_the_fake_gpu(void) {
    if (fake_driver())
        skip();
}

TEST(times_compare_by_instant_whatever_their_units) {
    skip_on_the_fake_gpu();
    ANSWER("GET us == ns, d < us, d > ns, mo <= d, ns < '9999-12-31', d > '2024-02-28 23:59:59.5' "
           "FROM input",
           "1,1,0,1,1,1;1,1,0,1,1,0;0,0,1,1,1,1;NULL,NULL,NULL,NULL,NULL,NULL;");
    ANSWER("GET utc == '2024-02-29 13:45:30.25', india == '2024-02-29T19:15:30.250', "
           "paris == '2024-02-29T14:45:30.25+01', mixed > '20240229T1345Z', india > d, "
           "wait == '1 hour 30 minutes', wait == 'PT1.5H', wait > '01:29', d == DATE '2024-2-29' "
           "FROM input LIMIT 1",
           "1,1,1,1,1,1,1,1,1;");
}

TEST(parts_are_those_of_the_local_clock) {
    skip_on_the_fake_gpu();
    ANSWER("GET year(d), month(d), day(d), weekday(d), month(mo) FROM input",
           "2024,2,29,4,2;1969,12,31,3,12;9999,12,31,5,1;NULL,NULL,NULL,NULL,NULL;");
    ANSWER("GET hour(us), minute(us), second(us), hour(india), minute(india), i64(date(us)), "
           "hour(at_zone(paris, '-14:00')), day(at_zone(paris, '-14:00')) FROM input LIMIT 2",
           "13,45,30,19,15,19782,23,28;13,45,30,19,15,-1,23,30;");
    ANSWER("GET date_trunc('month', india) == '2024-02-01', date_trunc('hour', india) == "
           "'2024-02-29 19:00', "
           "date_trunc('week', d) == '2024-02-26', date_trunc('quarter', ns) == '2024-01-01', "
           "date_trunc('second', paris) == '2024-02-29 13:45:30Z' FROM input LIMIT 1",
           "1,1,1,1,1;");
}

TEST(differences_are_durations) {
    skip_on_the_fake_gpu();
    ANSWER("GET seconds(us - d), i64(d - '2024-01-01'), d + wait == '2024-02-29 01:30', "
           "i64(d - INTERVAL 1 DAY), seconds(-2 * wait), wait / '1 hour' FROM input LIMIT 1",
           "49530.25,59,1,19781,-10800,1.5;");
    ANSWER("GET seconds(sum(wait)), seconds(mean(wait)), max(d) == '9999-12-31', i64(min(mo)) FROM "
           "input",
           "90000,30000,1,-1;");
    ANSWER("GET ns - d FROM input", "!overflow in row 2");
}

TEST(what_is_ambiguous_about_times_is_refused) {
    ANSWER("GET n FROM input WHEN d > 2024-01-01", "!quotes: '2024-01-01'");
    ANSWER("GET n FROM input WHEN d > n", "!d is a date and n is a number");
    ANSWER("GET d + 1 FROM input", "!'7 days'");
    ANSWER("GET n FROM input WHEN paris > '2024-01-01'", "!give the time beside it an offset");
    ANSWER("GET n FROM input WHEN mixed > d", "!mixed offsets");
    ANSWER("GET hour(paris) FROM input", "!at_zone");
    ANSWER("GET n FROM input WHEN us > '2024-01-01T00:00Z'", "!us has no time zone");
    ANSWER("GET us - utc FROM input", "!us has no time zone");
    ANSWER("GET n FROM input WHEN d > '2023-02-29'", "!not an ISO 8601 date");
    ANSWER("GET n FROM input WHEN d > '01/02/2024'", "!not an ISO 8601 date");
    ANSWER("GET d + INTERVAL 1 MONTH FROM input", "!fixed length");
    ANSWER("GET n FROM input WHEN d > wait", "!is a duration");
    ANSWER("GET d + d FROM input", "!no meaning");
    ANSWER("GET sum(d) FROM input", "!d is a date");
    ANSWER("GET sqrt(wait) FROM input", "!seconds()");
    ANSWER("GET year(n) FROM input", "!n is a number");
    ANSWER("GET n FROM input WHEN d LIKE '2024%'", "!LIKE needs text");
}

TEST(decimals_are_exact) {
    skip_on_the_fake_gpu();
    ANSWER("GET price == 0.1, price == coin, price * 3 == 0.3, price + 0.2 == 0.3, "
           "coin > 99000000000000000000.0, coin == '99000000000000000000.000000000000000001' FROM "
           "input",
           "1,1,1,1,0,0;0,1,0,0,0,0;0,0,0,0,1,1;NULL,NULL,NULL,NULL,NULL,NULL;");
    ANSWER("GET round(price), floor(price), ceil(price), i32(price), price % 2, price / 4 FROM "
           "input LIMIT 2",
           "0,0,1,0,10,0.025000000000000001;-3,-3,-2,-2,-50,-0.625;");
    ANSWER("GET sum(price), min(price), mean(price), sum(coin) - max(coin) == -2.4 FROM input",
           "99759,-250,332.52999999999997,1;");
    ANSWER("GET coin + coin FROM input", "!overflow in row 2");
    ANSWER("GET sum(where(n == 0, 0, 99000000000000000000.0 + 0 * coin)) FROM input", "!38 digits");
    ANSWER("GET n FROM input ORDER BY -coin", "99999;10;-250;0;");
}

TEST(categories_keep_their_own_order) {
    skip_on_the_fake_gpu();
    ANSWER("GET size > 'low', size == 'huge', size LIKE '%i%', coalesce(size, 'none') FROM input",
           "1,0,1,high;0,0,0,low;1,0,1,mid;NULL,NULL,NULL,none;");
    ANSWER("GET n FROM input ORDER BY size", "-250;99999;10;0;");
    ANSWER("GET max(size) == 'high', min(size) == 'low' FROM input", "1,1;");
    ANSWER("GET n FROM input WHEN size < 'huge'", "!not one of the ordered categories");
}

TEST(handles_are_only_passed_on_and_counted) {
    skip_on_the_fake_gpu();
    ANSWER("GET handle FROM input WHEN handle IS NOT NULL ORDER BY n", "-1;649;0;");
    ANSWER("GET count(handle) FROM input", "3;");
    ANSWER("GET handle + 1 FROM input", "!only be passed on");
    ANSWER("GET n FROM input ORDER BY handle", "!handle is a list");
    ANSWER("GET max(handle) FROM input", "!handle is a list");
}

TEST(results_keep_their_unit_and_zone) {
    ridge_query *query = parsed(
        context, "GET india, max(d), min(paris), mean(wait), sum(price) FROM input GROUP BY india");
    ridge_query_info info = {.size = sizeof info};
    assert_ok(context, ridge_query_describe(query, &table, &info));
    assert_true(rl_same_type(&info.columns[0], &columns[4]));
    assert_true(rl_same_type(&info.columns[1], &columns[0]));
    assert_true(rl_same_type(&info.columns[2], &columns[5]));
    assert_int_equal(info.columns[3].logical->unit, RIDGE_UNIT_MICROSECOND);
    assert_true(info.columns[4].form == RIDGE_FORM_INT128 && info.columns[4].logical->scale == 2);
    ridge_query_free(query);
}

TEST(a_target_of_another_unit_or_scale_is_refused) {
    int64_t values[4];
    uint8_t flags[4];
    ridge_column column = {"us", .type = RIDGE_I64, values, .nulls = flags,
                           .logical = columns[2].logical};
    const ridge_table target = {sizeof target, 4, 1, &column};
    assert_refused(context, ridge_table_copy(context, &table, &target), "unit and scale");
    column = (ridge_column){"price", .type = RIDGE_I64, values, .nulls = flags};
    assert_refused(context, ridge_table_copy(context, &table, &target), "a decimal");
    column.logical = TYPE(RIDGE_LOGICAL_DECIMAL, .precision = 99);
    assert_refused(context, ridge_table_copy(context, &table, &target), "precision");
    column.logical = DECIMAL(18, 2);
    assert_ok(context, ridge_table_copy(context, &table, &target));
    assert_int_equal(values[1], -250);
}

TEST(a_reader_learns_whose_order_matters) {
    static const struct {
        const char *text;
        bool is_ordered;
    } cases[] = {{"GET ALL FROM input WHEN v = 'a' | v LIKE 'b%'"},
                 {"GET v, count(v) FROM input GROUP BY v ORDER BY count(v)"},
                 {"GET v FROM input WHEN where(v = 'a', 1, 0) < 2 ORDER BY w"},
                 {"GET w FROM input WHEN v BETWEEN 'a' AND 'b'", true},
                 {"GET v AS w FROM input ORDER BY w", true},
                 {"GET max(coalesce(v, '')) FROM input", true},
                 {"GET v, count(*) FROM input GROUP BY v ORDER BY 1", true}};
    for (int i = 0; i < RL_COUNT(cases); i++) {
        ridge_query *query = parsed(context, cases[i].text);
        assert_int_equal(!!(ridge_query_use(query, "v") & RIDGE_USE_ORDERED), cases[i].is_ordered);
        ridge_query_free(query);
    }
}

/* ---- Random expressions ---- */

/* In a form, <x> stands for an expression of the sort x: a naive or a zoned instant, a duration
 * (length), a decimal (money), a category, a number (value), a truth value or a period. Each sort's
 * leaves come first. */
static const struct {
    char sort;
    int leaves;
    const char *forms[20];
} grammar[] = {
    {'i',
     6,
     {"d", "us", "ns", "mo", "DATE '1900-03-01'", "TIMESTAMP '2024-02-29 01:02:03.004'",
      "(<i> + <l>)", "(<i> - <l>)", "date(<i>)", "date(<z>)", "date_trunc(<p>, <i>)",
      "min(<i>, <i>)", "where(<b>, <i>, <i>)", "coalesce(<i>, '2000-01-01')",
      "where(<b>, NULL, <i>)"}},
    {'z',
     1,
     {"india", "(<l> + <z>)", "date_trunc(<p>, <z>)", "at_zone(<i>, '+05:30')",
      "at_zone(paris, '+05:30')", "max(<z>, '2001-01-01 12:00')", "coalesce(<z>, d)",
      "date_trunc(<p>, <z> - '36 hours')"}},
    {'l',
     3,
     {"wait", "INTERVAL 3 DAY", "INTERVAL '0.001 seconds'", "(<i> - <i>)", "(<z> - utc)",
      "(<l> + <l>)", "(<l> * 3)", "abs(<l>)", "(-<l>)", "(<z> - '1970-01-02')",
      "max(<l>, '-PT1H')"}},
    {'m',
     2,
     {"price", "coin", "(<m> + <m>)", "(<m> - n)", "(price * <m>)", "(<m> * 1.25)", "(<m> % <m>)",
      "round(<m>)", "floor(<m>)", "ceil(-<m>)", "trunc(<m>)", "abs(<m>)", "min(<m>, -0.001)",
      "where(<b>, <m>, <m>)", "coalesce(<m>, 7)"}},
    {'c', 1, {"size", "max(<c>, 'mid')", "where(<b>, <c>, <c>)", "where(<b>, NULL, <c>)"}},
    {'v',
     1,
     {"n", "year(<i>)", "month(<z>)", "day(<i>)", "day(<z>)", "hour(<z>)", "minute(<z>)",
      "second(<i>)", "weekday(<i>)", "i64(<i>)", "i64(<l>)", "seconds(<l>)", "(<l> / <l>)",
      "f64(<m>)", "(<m> / 3)", "i64(<m>)", "(<m> + f64(n))"}},
    {'b',
     1,
     {"(n > 0)", "(<i> < <i>)", "(<i> == <i>)", "(<z> >= utc)", "(<z> > date(<i>))",
      "(<i> <= '1969-12-31 23:59:59.999999999')", "(<l> < <l>)", "(<m> < <m>)", "(<m> == <m>)",
      "(<m> >= 0.005)", "(<c> <= 'mid')", "(<c> != <c>)", "(<c> LIKE '%o%')", "(<z> IS NULL)"}},
    {'p',
     9,
     {"'year'", "'quarter'", "'month'", "'week'", "'day'", "'hour'", "'minute'", "'second'",
      "'millisecond'"}},
};

static void write_sort(query_text *q, char sort, int depth) {
    int rule = 0, count = 0;
    while (grammar[rule].sort != sort)
        rule++;
    while (grammar[rule].forms[count])
        count++;
    const char *form =
        grammar[rule].forms[random_between(0, (depth ? count : grammar[rule].leaves) - 1)];
    for (; *form; form++)
        if (form[0] == '<' && form[1] && form[2] == '>') {
            write_sort(q, form[1], depth - 1);
            form += 2;
        } else {
            write_text(q, "%c", *form);
        }
}

enum { ROWS = 300 };

/* Of any size up to `bits`, so that both small values and overflows are common. */
static rl_wide random_magnitude(int bits) {
    const rl_wide any =
        (rl_wide)random_between(0, INT64_MAX - 1) << 63 | random_between(0, INT64_MAX - 1);
    return (one_in(2) ? -1 : 1) * (any >> (126 - random_between(0, bits)));
}

static void fill_randomly(ridge_column *column, rl_wide *values, uint8_t *flags, int bits) {
    const int64_t width = rl_element_bytes(column);
    for (int row = 0; row < ROWS; row++) {
        const rl_wide value =
            rl_is_category(column->logical) ? random_between(0, 2) : random_magnitude(bits);
        memcpy((char *)values + row * width, &value, (size_t)width);
        flags[row] = one_in(10);
    }
    column->data = values;
    column->nulls = one_in(2) ? flags : NULL;
}

TEST(random_expressions_match_the_reference) {
    static const char *const reductions[] = {"sum(<m>)", "max(<m>)", "mean(<i>)", "min(<z>)",
                                             "sum(<l>)"};
    static rl_wide values[RL_COUNT(columns)][ROWS];
    static uint8_t flags[RL_COUNT(columns)][ROWS];
    const int count = trial_count(test_device() == RIDGE_DEVICE_CPU ? 1000
                                  : fake_driver()                   ? 6
                                                                    : 80);
    int results = 0;
    SET(context, verify, true);
    for (int trial = 0; trial < count; trial++) {
        const bool is_extreme = one_in(4);
        const int bits[] = {is_extreme ? 31 : 15, 56, is_extreme ? 63 : 60,  56, 56, 56, 56, 10,
                            is_extreme ? 50 : 20, 29, is_extreme ? 126 : 80, 0,  8,  31};
        ridge_column random[RL_COUNT(columns)];
        for (int i = 0; i < RL_COUNT(columns); i++) {
            random[i] = columns[i];
            fill_randomly(&random[i], values[i], flags[i],
                          is_extreme ? bits[i] : bits[i] - (bits[i] == 56) * 5);
        }
        query_text q = {0};
        write_text(&q, "GET ");
        const bool reduces = trial % 3 == 2;
        for (int i = 0; i < 3; i++) {
            const char *reduction = reductions[random_between(0, RL_COUNT(reductions) - 1)];
            const char *sort =
                reduces ? strchr(reduction, '<') + 1 : &"izlmcvvb"[random_between(0, 7)];
            write_text(&q, "%.*s(", reduces ? (int)(sort - 2 - reduction) : 0, reduction);
            write_sort(&q, *sort, (int)random_between(1, 3));
            write_text(&q, i < 2 ? "), " : ") FROM input WHEN ");
        }
        write_sort(&q, 'b', (int)random_between(0, 2));
        ridge_query *query = parsed(context, q.text);
        ridge_query_result result = {.size = sizeof result};
        const ridge_status status = ridge_query_run(
            query, &(ridge_table){sizeof table, ROWS, RL_COUNT(columns), random}, &result, NULL);
        if (status && (status != RIDGE_ERROR_DATA || !strstr(ridge_message(context), "overflow")))
            fail_msg("%s: %s", q.text, ridge_message(context));
        results += !status;
        ridge_query_free(query);
    }
    assert_true(results >= count / 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(times_compare_by_instant_whatever_their_units),
        CASE(parts_are_those_of_the_local_clock),
        CASE(differences_are_durations),
        CASE(what_is_ambiguous_about_times_is_refused),
        CASE(decimals_are_exact),
        CASE(categories_keep_their_own_order),
        CASE(handles_are_only_passed_on_and_counted),
        CASE(results_keep_their_unit_and_zone),
        CASE(a_target_of_another_unit_or_scale_is_refused),
        CASE(a_reader_learns_whose_order_matters),
        CASE(random_expressions_match_the_reference),
    };
    return RUN_TESTS(tests);
}
