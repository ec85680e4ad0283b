/* The grammar and the semantics, against answers worked out by hand.
 * Runs on: cpu gpu. */
#include "os/compat.h"
#include "support/answers.h"

#include <stdio.h>

static const ridge_table one_row = {sizeof one_row, 1};

static int64_t a[] = {7, -7, 7, INT64_MIN, INT64_MAX};
static int32_t b[] = {3, 3, 0, -1, 2};
static double x[] = {NAN, 1, INFINITY, -0.0, 0};
static uint8_t x_nulls[] = {0, 0, 0, 0, 1};
static float y[] = {0.1F, 1, 2, 3, 4};
static const char *s[] = {"caf\xc3\xa9", "cafe", "Cafe", "O'Hare", "cafe"};
static const ridge_column columns[] = {{"a", .type = RIDGE_I64, a},
                                       {"b", .type = RIDGE_I32, b},
                                       {"x", .type = RIDGE_F64, x, .nulls = x_nulls},
                                       {"y", .type = RIDGE_F32, y},
                                       {"the name", RIDGE_FORM_STRING, .data = s}};
static const ridge_table table = {sizeof table, 5, RL_COUNT(columns), columns};

#define ANSWER(text, answer) assert_answer(context, &table, text, answer)

TEST(operators_bind_as_documented) {
    assert_answer(context, &one_row,
                  "select -2**2, 2**3**2, 2**-1, 1+2*3-4, 7-2-1, 7/2, !1<0 & false | true, 0x10, "
                  "1e2, round(2.5), round(-0.5), round(0.49999999999999994), round(1.256, 1), "
                  "cast(2.9 as int), max(1, 5, 3), 2 between 1 and 2 and true, 3 not in (1, 2) "
                  "from input;",
                  "-4,512,0.5,3,4,3.5,1,16,100,3,-1,0,1.3,2,5,1,1;");
}

TEST(remainders_take_the_sign_of_the_dividend) {
    ANSWER("GET a%b, a%3, a%-4, a%1, b%2==1 FROM input",
           "1,1,3,0,1;-1,-1,-3,0,1;NULL,1,3,0,0;0,-2,0,0,0;1,1,3,0,0;");
}

TEST(clip_keeps_a_value_within_its_bounds) {
    ANSWER("GET clip(b, 0, 2), clip(x, 0.5, 9) FROM input", "2,nan;2,1;0,9;0,0.5;2,NULL;");
}

TEST(spaces_from_a_web_page_are_spaces) {
    ANSWER("\ufeffGET\u00a0b\u00a0FROM input\u202fLIMIT 1\u00a0", "3;");
}

TEST(division_is_true_division) {
    ANSWER("GET a/b, 30/(b+82) FROM input LIMIT 1", "2.3333333333333335,0.35294117647058826;");
    ANSWER("GET a/b FROM input WHEN b<=0", "inf;9.2233720368547758e+18;");
}

TEST(overflow_counts_only_where_the_value_is_needed) {
    ANSWER("GET a+1 FROM input", "!overflow in row 4");
    ANSWER("GET abs(a) FROM input", "!overflow in row 3");
    ANSWER("GET i8(b*100) FROM input", "!overflow in row 0");
    ANSWER("GET int(x) FROM input", "!overflow in row 0");
    ANSWER("GET a*a FROM input WHEN a BETWEEN -9 AND 9", "49;49;49;");
    ANSWER("GET b FROM input WHEN b>2 & a*a>0", "3;3;");
    ANSWER("GET where(b>2, a*a, 0) FROM input", "49;49;0;0;0;");
    ANSWER("GET a*a FROM input WHEN b!=0 LIMIT 2", "49;49;");
    ANSWER("GET a*a FROM input WHEN b!=0 LIMIT 3", "!overflow in row 3");
    ANSWER("GET sum(a), mean(a) FROM input", "6,1.2;");
    ANSWER("GET sum(a) FROM input WHEN a>0", "!overflow: sum(a) does");
}

TEST(a_huge_u64_cannot_be_summed_in_groups_or_without) {
    static uint64_t u[] = {5, UINT64_MAX, 7};
    const ridge_column both[] = {{"u", .type = RIDGE_U64, u}, {"b", .type = RIDGE_I32, b}};
    const ridge_table huge = {sizeof huge, RL_COUNT(u), RL_COUNT(both), both};
    assert_answer(context, &huge, "GET mean(u) FROM input", "!overflow in row 1");
    assert_answer(context, &huge, "GET mean(u) FROM input GROUP BY b", "!overflow in row 1");
    assert_answer(context, &huge, "GET sum(u) FROM input WHEN b=0 GROUP BY b", "7;");
}

TEST(null_logic_has_three_values_and_nan_is_not_null) {
    ANSWER("GET x>=0, x!=x, x IS NULL, x>0 & b>2, x>0 | b=2, coalesce(x, 9) FROM input",
           "0,1,0,0,0,nan;1,0,0,1,1,1;1,0,0,0,1,inf;1,0,0,0,0,-0;NULL,NULL,1,0,1,9;");
    ANSWER("GET b FROM input WHEN b NOT IN (3, NULL)", "");
}

TEST(f32_stays_f32_only_with_f32_or_a_literal) {
    ANSWER("GET y==0.1, y*3, y*b, y+f64(0) == 0.1 FROM input LIMIT 1",
           "1,0.30000001192092896,0.30000000447034836,0;");
}

TEST(text_compares_by_bytes_and_matches_by_characters) {
    ANSWER("GET b FROM input WHEN \"the name\" LIKE 'caf_' | \"the name\"='O''Hare'", "3;3;-1;2;");
    ANSWER("GET where(b>2, \"the name\", 'no') FROM input WHEN \"the name\">'cafe' | b=0",
           "caf\xc3\xa9;no;");
    ANSWER("GET min(\"the name\"), max(\"the name\") FROM input", "Cafe,caf\xc3\xa9;");
}

TEST(reductions_skip_null_and_are_null_over_nothing) {
    ANSWER("GET count(*), count(x), max(x), min(y), sum(b)/count(*), sum(b>0) FROM input",
           "5,4,nan,0.10000000149011612,1.3999999999999999,3;");
    ANSWER("GET count(*), sum(b), min(x), avg(y) FROM input WHEN b>9", "0,NULL,NULL,NULL;");
    ANSWER("GET b, count(*) FROM input WHEN b>9 GROUP BY b", "");
}

TEST(case_takes_the_first_branch_that_holds) {
    ANSWER("GET CASE WHEN b > 2 THEN 'many' WHEN b > 0 THEN \"the name\" WHEN b = 0 THEN NULL END, "
           "case b when 3 then 1 when 0 then 2.5 else -1 end FROM input",
           "many,1;many,1;NULL,2.5;NULL,-1;cafe,-1;");
    ANSWER("GET CASE WHEN b = 3 THEN a + 1 ELSE 0 END FROM input", "8;-6;0;0;0;");
}

TEST(new_words_of_sql_are_still_names) {
    static int32_t values[] = {4, 1, 4};
    const ridge_column words[] = {
        {"case", .type = RIDGE_I32, values},   {"distinct", .type = RIDGE_I32, values},
        {"having", .type = RIDGE_I32, values}, {"offset", .type = RIDGE_I32, values},
        {"end", .type = RIDGE_I32, values},    {"nulls", .type = RIDGE_I32, values},
        {"length", .type = RIDGE_I32, values}, {"join", .type = RIDGE_I32, values}};
    assert_answer(context, &TABLE_OF(words, 3),
                  "GET case, case - 1 AS then, count(distinct), sum(distinct + length), "
                  "count(distinct end), CASE WHEN case > 1 THEN case ELSE max(end) END FROM input "
                  "WHEN join IN (1, 4) AND case NOT IN (0) GROUP BY case, having, offset, nulls "
                  "HAVING having > 0 ORDER BY nulls NULLS FIRST, offset, case DESC OFFSET 1",
                  "4,3,2,16,1,4;");
}

TEST(text_functions_know_unicode_and_keep_other_bytes) {
    ANSWER("GET upper(\"the name\"), length(\"the name\"), lower(where(b = 3, '\u0394', \"the "
           "name\")) "
           "FROM input WHEN lower(upper(\"the name\")) != 'cafe'",
           "CAF\u00c9,4,\u03b4;O'HARE,6,o'hare;");
    assert_answer(context, &one_row,
                  "GET lower('\u023a\xff\x41'), upper('\u0131'), length('\xff\u20ac'), lower(NULL) "
                  "FROM input",
                  "\u2c65\xff\x61,I,2,NULL;");
}

TEST(only_letters_change_their_case) {
    assert_answer(context, &one_row,
                  "GET lower('@AZ[`az{@AZ[`az{\u00c9Z'), upper('@AZ[`az{@AZ[`az{\u00e9z'), "
                  "length('12345678\u00e912345678') FROM input",
                  "@az[`az{@az[`az{\u00e9z,@AZ[`AZ{@AZ[`AZ{\u00c9Z,17;");
}

TEST(distinct_having_and_offset) {
    ANSWER("GET DISTINCT b FROM input", "3;0;-1;2;");
    ANSWER("GET DISTINCT ALL FROM input WHEN a = 7 ORDER BY b",
           "7,0,inf,2,Cafe;"
           "7,3,nan,0.10000000149011612,caf\u00e9;");
    ANSWER("GET DISTINCT count(*) FROM input GROUP BY b ORDER BY 1", "1;2;");
    ANSWER("GET b, count(*) AS n FROM input GROUP BY b HAVING n > 1 | max(y) = 4", "3,2;2,1;");
    ANSWER("GET count(*) FROM input HAVING min(b) > 0", "");
    ANSWER("GET b FROM input OFFSET 3", "-1;2;");
    ANSWER("GET b FROM input WHEN b != 0 LIMIT 1 OFFSET 2", "-1;");
    ANSWER("GET b FROM input WHEN b != 0 OFFSET 9", "");
    ANSWER("GET x FROM input ORDER BY x DESC NULLS FIRST LIMIT 2", "NULL;nan;");
}

TEST(statistics_of_a_sample) {
    ANSWER("GET variance(b), median(b), quantile(b, 0.125), quantile(y, 1), count(DISTINCT b), "
           "sum(DISTINCT b), median(x) FROM input",
           "3.2999999999999998,2,-0.5,4,4,4,inf;");
    ANSWER("GET stddev(y), median(x), count(DISTINCT x) FROM input WHEN b = 2", "NULL,NULL,0;");
    ANSWER("GET median(b), count(DISTINCT b) FROM input WHEN b > 9", "NULL,0;");
}

TEST(float_sums_are_compensated_and_overflow_only_in_their_result) {
    static double v[] = {1e16, 1, -1e16, 1.5e308, 1.5e308, -1.5e308, INFINITY, 1};
    static int32_t k[] = {0, 0, 0, 1, 1, 1, 2, 2};
    const ridge_column both[] = {{"v", .type = RIDGE_F64, v}, {"k", .type = RIDGE_I32, k}};
    const ridge_table sums = {sizeof sums, RL_COUNT(v), RL_COUNT(both), both};
    assert_answer(context, &sums, "GET sum(v) FROM input GROUP BY k", "1;1.5e+308;inf;");
    assert_answer(context, &sums, "GET sum(v), mean(v) FROM input WHEN v > 1e300 GROUP BY k",
                  "inf,1.5e+308;inf,inf;");
    ANSWER("GET mean(a) FROM input WHEN a > 7 | a < -7", "-0.5;");
}

TEST(groups_come_in_order_of_appearance_and_null_sorts_last) {
    ANSWER("GET \"the name\", count(*), max(x), sum(b) FROM input GROUP BY \"the name\"",
           "caf\xc3\xa9,1,nan,3;cafe,2,1,5;Cafe,1,inf,0;O'Hare,1,-0,-1;");
    ANSWER("GET b%2 AS odd, count(*) AS n FROM input GROUP BY odd ORDER BY n DESC, odd LIMIT 2",
           "0,2;1,2;");
    ANSWER("GET x>0 FROM input GROUP BY x>0 ORDER BY sum(y) DESC", "NULL;0;1;");
    ANSWER("GET x FROM input ORDER BY x", "-0;1;inf;nan;NULL;");
    ANSWER("GET x FROM input ORDER BY 1 DESC", "nan;inf;1;-0;NULL;");
    ANSWER("GET y FROM input WHEN y>=1 ORDER BY \"the name\" DESC", "1;4;3;2;");
}

TEST(mistakes_have_a_column_and_a_suggestion) {
    static const char *const cases[][2] = {
        {"GET \"the nmae\" FROM input", "!column 5 of the text: unknown column \"the nmae\"; did "
                                        "you mean \"the name\"?"},
        {"GET '\xc3\xa9', sqr(a) FROM input", "!column 10 of the text: unknown function \"sqr\"; "
                                              "did you mean \"sqrt\"?"},
        {"GET a FROM input WHEN \"the name\">3", "!column 23 of the text: \"the name\" is text"},
        {"GET a FROM input WHEN a", "!where a condition is needed"},
        {"GET a FROM input WHEN 1<a<3", "!do not chain"},
        {"GET a FROM input WHEN sum(a)>1", "!cannot hold a reduction"},
        {"GET a FROM input LIMIT -1", "!a number of rows"},
        {"GET a, sum(b) FROM input", "!\"a\" must be in GROUP BY"},
        {"GET ALL FROM input GROUP BY a", "!name the columns"},
        {"GET sum(\"the name\") FROM input", "!is text"},
        {"GET sum(max(a)) FROM input", "!cannot hold another"},
        {"GET (a FROM input", "!column 8 of the text: expected )"},
        {"GET 'a FROM input", "!never closed"},
        {"GET a^2 FROM input", "!**"},
        {"GET 9223372036854775808 FROM input", "!overflow"},
        {"GET where(a>1, 2) FROM input", "!takes 3 arguments"},
        {"GET a FROM input ORDER BY 2", "!is a constant"},
        {"GET a FROM input WHEN a\u2265\u22121", "!write >= for"},
        {"GET a FROM input WHEN \"the name\" = \u2018cafe\u2019", "!write ' for"},
        {"GET a FROM data.csv", "!write FROM input"},
        {"GET a FROM input JOIN other USING (a)", "!JOIN is not supported"},
        {"GET i.a FROM input i LEFT JOIN other o ON i.a = o.a", "!JOIN is not supported"},
        {"GET a FROM input AS i, other", "!JOIN is not supported"},
        {"GET CASE WHEN a > 1 THEN 2 FROM input", "!expected END"},
        {"GET quantile(a, 1.5) FROM input", "!from 0 to 1"},
        {"GET quantile(a, b) FROM input", "!from 0 to 1"},
        {"GET std(a) FROM input", "!variance and stddev"},
        {"GET abs(DISTINCT a) FROM input", "!takes no DISTINCT"},
        {"GET lower(a) FROM input", "!where text is needed"},
        {"GET DISTINCT a FROM input ORDER BY b", "!after DISTINCT"},
        {"GET DISTINCT a FROM input GROUP BY a, b ORDER BY b", "!takes only outputs"},
        {"GET a FROM input GROUP BY a HAVING b > 0", "!must be in GROUP BY"},
        {"GET 1 FROM input HAVING true", "!HAVING needs"},
        {"GET a FROM input ORDER BY a NULLS", "!FIRST or LAST"},
        {"", "!expected GET"},
    };
    for (int i = 0; i < RL_COUNT(cases); i++)
        ANSWER(cases[i][0], cases[i][1]);
}

static const char *repeated(const char *before, const char *part, int count, const char *after) {
    static char text[2 * RIDGE_MAX_QUERY_BYTES];
    char *end = stpcpy(text, before);
    for (int i = 0; i < count; i++)
        end += snprintf(end, 32, strchr(part, '#') ? "%.0s%d," : "%s", part, i + 100);
    stpcpy(end, after);
    return text;
}

TEST(long_texts_work_up_to_the_limits) {
    ANSWER(repeated("GET ", "(", 5000, "a FROM input"), "!nested");
    ANSWER(repeated("GET ", "-", 5000, "a FROM input"), "!nested");
    ANSWER(repeated("GET ", "b+", 5000, "b FROM input"), "!too large");
    ANSWER(repeated("GET ", " ", RIDGE_MAX_QUERY_BYTES, "a FROM input"), "!longer than");
    ANSWER(repeated("GET ", "b+", 99, "b FROM input"), "300;300;0;-100;200;");
    ANSWER(repeated("GET y FROM input WHEN b IN (", "#", 5000, "2)"),
           test_device() == RIDGE_DEVICE_GPU ? "!has room for" : "4;");
}

TEST(damaged_texts_are_refused_or_agree_with_the_reference) {
    static const char signs[] = "()'\",*-<=!. 0e_|a\xc3";
    test_table t;
    make_random_table(&t, 20, true);
    SET(context, device, RIDGE_DEVICE_CPU);
    SET(context, verify, true);
    for (int i = trial_count(5000); i > 0; i--) {
        query_text q = {.has_pointers = true};
        write_text(&q, "GET ");
        write_any(&q, 2);
        write_text(&q,
                   one_in(2) ? " FROM input ORDER BY s" : " AS k, max(u) FROM input GROUP BY k");
        q.text[random_between(0, q.length - 1)] = signs[random_between(0, sizeof signs - 1)];
        ridge_query *query;
        ridge_query_result result = {.size = sizeof result};
        ridge_status status = ridge_query_parse(context, q.text, &query);
        if (!status)
            status = ridge_query_run(query, &t.table, &result, NULL);
        if (status && status != RIDGE_ERROR_ARGUMENT && status != RIDGE_ERROR_DATA)
            fail_msg("%s: %s", q.text, ridge_message(context));
        ridge_query_free(query);
    }
    free_array(context, &t.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(operators_bind_as_documented),
        CASE(remainders_take_the_sign_of_the_dividend),
        CASE(clip_keeps_a_value_within_its_bounds),
        CASE(spaces_from_a_web_page_are_spaces),
        CASE(division_is_true_division),
        CASE(overflow_counts_only_where_the_value_is_needed),
        CASE(a_huge_u64_cannot_be_summed_in_groups_or_without),
        CASE(null_logic_has_three_values_and_nan_is_not_null),
        CASE(f32_stays_f32_only_with_f32_or_a_literal),
        CASE(text_compares_by_bytes_and_matches_by_characters),
        CASE(reductions_skip_null_and_are_null_over_nothing),
        CASE(case_takes_the_first_branch_that_holds),
        CASE(new_words_of_sql_are_still_names),
        CASE(text_functions_know_unicode_and_keep_other_bytes),
        CASE(only_letters_change_their_case),
        CASE(distinct_having_and_offset),
        CASE(statistics_of_a_sample),
        CASE(float_sums_are_compensated_and_overflow_only_in_their_result),
        CASE(groups_come_in_order_of_appearance_and_null_sorts_last),
        CASE(mistakes_have_a_column_and_a_suggestion),
        CASE(long_texts_work_up_to_the_limits),
        CASE(damaged_texts_are_refused_or_agree_with_the_reference),
    };
    return RUN_TESTS(tests);
}
