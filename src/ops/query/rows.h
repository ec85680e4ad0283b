/* A host table that owns its rows. */
#ifndef RL_OPS_QUERY_ROWS_H
#define RL_OPS_QUERY_ROWS_H

#include "expr/pass.h"

/* All zero is an empty one, which rl_clear_rows accepts. */
typedef struct rl_rows {
    ridge_context *context;
    rl_arena types, text;
    ridge_column *columns; /* Dense. Each has `nulls` once a row could be NULL. */
    int64_t column_count, count, capacity;
} rl_rows;

static inline ridge_table rl_table_of(const ridge_column *columns, int64_t count, int64_t rows) {
    return (ridge_table){sizeof(ridge_table), rows, count, columns};
}

static inline ridge_table rl_table_of_rows(const rl_rows *rows) {
    return rl_table_of(rows->columns, rows->column_count, rows->count);
}

/* Calls `function` with the width last, as a constant where it is a common one. */
#define RL_BY_WIDTH(width, function, ...)                                                          \
    ((width) == 1    ? function(__VA_ARGS__, 1)                                                    \
     : (width) == 4  ? function(__VA_ARGS__, 4)                                                    \
     : (width) == 8  ? function(__VA_ARGS__, 8)                                                    \
     : (width) == 16 ? function(__VA_ARGS__, 16)                                                   \
                     : function(__VA_ARGS__, width))

/* Stands for `nulls` in a column without data. */
extern uint8_t rl_can_be_null;

/* In these, column i goes by models[picks[i]], or by models[i] if `picks` is NULL. The pick
 * RL_SEQUENCE is an i64 that numbers the rows in their order. */
enum { RL_SEQUENCE = -1 };

ridge_status rl_start_rows(ridge_context *context, rl_rows *rows, const ridge_column *models,
                           const int *picks, int64_t count);
void rl_clear_rows(rl_rows *rows);

/* Makes room for `more` rows, with NULL flags where the models have them. */
ridge_status rl_reserve_rows(rl_rows *rows, int64_t more, const ridge_column *models,
                             const int *picks);

/* Adds the `count` listed rows of a block, for which there is room. Threads may do so at once. */
void rl_put_rows(rl_rows *rows, const rl_block *block, const int *picks, const uint8_t *list,
                 int64_t count);

/* Adds the rows of a dense host table, with copies of their text. */
ridge_status rl_append_rows(rl_rows *rows, const ridge_table *table, const int *picks);

/* Replaces the text of the rows from `first` on with terminated copies. */
ridge_status rl_own_text(rl_rows *rows, int64_t first);

/* memcpy on every thread, or zeroing if `source` is NULL. */
ridge_status rl_copy_bytes(ridge_context *context, void *target, const void *source, int64_t bytes);

/* Of a row, without its text. */
int64_t rl_row_bytes(const rl_rows *rows);

/* Fails if a sort of `count` such rows could not fit in the machine's memory. */
ridge_status rl_check_sort_fits(const rl_rows *rows, int64_t count);

/* The table's rows from `first` on, with its columns described in `columns`. */
ridge_table rl_slice_table(const ridge_table *table, int64_t first, int64_t rows,
                           ridge_column *columns);

#endif
