/* Tables as text, so that a test can spell out the answer that it expects. */
#ifndef TESTS_ANSWERS_H
#define TESTS_ANSWERS_H

#include "support/tables.h"

#define TABLE_OF(columns, rows)                                                                    \
    ((ridge_table){sizeof(ridge_table), rows, RL_COUNT(columns), columns})

/* Adds a host table's rows, each as "1,2.5,text,NULL;". */
void write_rows(query_text *q, const ridge_table *table);

/* Runs the query under `verify`. The answer is the rows, or "!" and words of the error. */
#define assert_answer(context, table, text, answer)                                                \
    check_answer(context, table, text, answer, __FILE__, __LINE__)
void check_answer(ridge_context *context, const ridge_table *table, const char *text,
                  const char *answer, const char *file, int line);

ridge_query *parsed(ridge_context *context, const char *text);

/* Of host tables. `text` is for the message. */
void assert_same_rows(const char *text, const ridge_table *got, const ridge_table *expected);

#endif
