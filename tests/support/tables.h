/* Random tables and random queries over them. */
#ifndef TESTS_TABLES_H
#define TESTS_TABLES_H

#include "support/arrays.h"

enum { MOST_TEST_COLUMNS = 24, QUERY_BYTES = 16384 };

typedef enum table_layout {
    AS_COLUMNS,
    AS_STRUCTS,
    AS_PACKED_STRUCTS, /* Without alignment. */
} table_layout;

/* All its columns lie in one array of bytes, next to a guard page. */
typedef struct test_table {
    test_array bytes;
    ridge_column host[MOST_TEST_COLUMNS], given[MOST_TEST_COLUMNS];
    ridge_table table; /* Of `given`, so the struct must stay where it is. */
} test_table;

/* Columns like the models, all poison. They get `nulls` where a model's is not NULL. */
void make_table(test_table *t, const ridge_column *models, int64_t count, int64_t rows,
                table_layout how);
void place_table(ridge_context *context, test_table *t, ridge_memory memory);

/* A table with a column of every form and type, edge values and some NULL. With a valid field,
 * its dead rows hold poison, pointers included. */
void make_random_table(test_table *t, int64_t rows, bool has_pointers);

typedef struct query_text {
    char text[QUERY_BYTES];
    int length;
    bool has_pointers;
    bool is_exact; /* Leave out the functions whose bits depend on the device. */
} query_text;

void write_text(query_text *q, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Each adds an expression over the random table's columns. */
void write_number(query_text *q, int depth);
void write_condition(query_text *q, int depth);
void write_any(query_text *q, int depth);

#endif
