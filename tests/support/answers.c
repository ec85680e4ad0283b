#include "support/answers.h"

#include "expr/column.h"

void write_rows(query_text *q, const ridge_table *table) {
    for (int64_t row = 0; row < table->rows; row++)
        for (int64_t i = 0; i < table->column_count; i++) {
            const rl_cell cell = rl_read_cell(&table->columns[i], row);
            if (cell.is_null)
                write_text(q, "NULL");
            else if (cell.kind == RL_TEXT)
                write_text(q, "%.*s", (int)cell.text.length, cell.text.bytes);
            else if (rl_is_real(cell.kind))
                write_text(q, "%.17g", isnan(cell.real) ? NAN : cell.real);
            else
                write_text(q, "%lld", (long long)cell.integer);
            write_text(q, "%c", i + 1 < table->column_count ? ',' : ';');
        }
}

void check_answer(ridge_context *context, const ridge_table *table, const char *text,
                  const char *answer, const char *file, int line) {
    ridge_query *query;
    ridge_query_result result = {.size = sizeof result};
    query_text got = {0};
    SET(context, verify, true);
    if (ridge_query_parse(context, text, &query) || ridge_query_run(query, table, &result, NULL))
        write_text(&got, "!%s", ridge_message(context));
    else
        write_rows(&got, result.table);
    ridge_query_free(query);
    if (answer[0] == '!' ? got.text[0] == '!' && strstr(got.text, answer + 1)
                         : !strcmp(got.text, answer))
        return;
    print_error("%s\n  expected %s\n  got      %s\n", text, answer, got.text);
    _fail(file, line);
}

ridge_query *parsed(ridge_context *context, const char *text) {
    ridge_query *query;
    assert_ok(context, ridge_query_parse(context, text, &query));
    return query;
}

void assert_same_rows(const char *text, const ridge_table *got, const ridge_table *expected) {
    assert_int_equal(got->rows, expected->rows);
    for (int64_t i = 0; i < expected->column_count; i++)
        for (int64_t row = 0; row < expected->rows; row++) {
            const rl_cell a = rl_read_cell(&got->columns[i], row);
            const rl_cell b = rl_read_cell(&expected->columns[i], row);
            if (a.is_null != b.is_null || (!a.is_null && rl_order_cells(&a, &b)))
                fail_msg("%s: column %d differs in row %d", text, (int)i, (int)row);
        }
}
