/* Checking tables, and reading single values from those on the host. */
#ifndef RL_EXPR_COLUMN_H
#define RL_EXPR_COLUMN_H

#include "exec/job.h"
#include "expr/syntax.h"

#include <string.h>

/* Holds any stored integer, and any sum of them. */
typedef __int128 rl_wide;

typedef struct rl_cell {
    rl_kind kind;
    bool is_null;
    rl_wide integer; /* A truth value too. */
    double real;
    ridge_text text;
} rl_cell;

static inline bool rl_is_real(rl_kind kind) {
    return kind == RL_FLOAT || kind == RL_DOUBLE;
}

static inline rl_kind rl_kind_of_type(ridge_type type) {
    return rl_is_integer(type) || !type ? RL_INTEGER : type == RIDGE_F64 ? RL_DOUBLE : RL_FLOAT;
}

static inline rl_kind rl_kind_of(const ridge_column *column) {
    if (column->form == RIDGE_FORM_NUMBER)
        return rl_kind_of_type(column->type);
    if (column->form == RIDGE_FORM_INT128)
        return RL_INTEGER;
    return column->form == RIDGE_FORM_BOOL ? RL_BOOL : RL_TEXT;
}

static inline bool rl_holds_pointers(const ridge_column *column) {
    return column->form == RIDGE_FORM_TEXT || column->form == RIDGE_FORM_STRING;
}

int64_t rl_element_bytes(const ridge_column *column);

static inline int64_t rl_stride(const ridge_column *column) {
    return column->stride ? column->stride : rl_element_bytes(column);
}

/* Whether their elements are stored alike, whatever they stand for. */
bool rl_same_element(const ridge_column *a, const ridge_column *b);

/* A column without data for computed values of this kind. */
ridge_column rl_column_of_kind(const char *name, rl_kind kind);

/* The values of an integer type, as far as i64 has them. */
void rl_type_range(ridge_type type, int64_t *low, int64_t *high);

/* A strided buffer: the same few bytes of every row, such as a column or some fields of a struct.
 */
typedef struct rl_strided {
    char *data;
    int64_t stride, width;
    ridge_memory memory;
    const char *name; /* For messages. */
} rl_strided;

/* A column's values, or its NULL flags. */
static inline rl_strided rl_strided_of(const ridge_column *column, bool nulls,
                                       ridge_memory memory) {
    if (nulls)
        return (rl_strided){(char *)column->nulls, 1, 1, memory, column->name};
    return (rl_strided){column->data, rl_stride(column), rl_element_bytes(column), memory,
                        column->name};
}

/* Makes a zeroed operand, or one that has been set before, stand for the buffer's first rows, of
 * which a job's index takes `block`. */
void rl_set_records(rl_operand *operand, const rl_strided *buffer, rl_role role, int64_t rows,
                    int64_t block);

/* Fills *table from the caller's, and checks it. With `has_data` false, all but its rows. */
ridge_status rl_read_table(ridge_context *context, const char *name, const ridge_table *given,
                           bool has_data, ridge_table *table);

/* The first column of that name, or -1. `likely` is where to look first. */
int64_t rl_find_column(const ridge_column *columns, int64_t count, const char *name,
                       int64_t likely);

/* The column from row `first` on. */
ridge_column rl_column_from(const ridge_column *column, int64_t first);

/* For the loops over rows on the calling thread, which follow a step whose progress is all told:
 * lets the callback cancel at every `interval`th index, a power of two. */
enum { RL_ROWS_PER_POLL = 1 << 15 };
static inline ridge_status rl_poll_at(ridge_context *context, int64_t index, int64_t interval) {
    return (index + 1) & (interval - 1) ? RIDGE_OK : rl_poll(context, 1);
}

/* Gives up if the status is a failure. */
static inline void rl_check_in_attempt(rl_arena *arena, ridge_status status) {
    if (status)
        rl_give_up(arena, status);
}

ridge_text rl_read_text(const ridge_column *column, const char *element);

static inline ridge_text rl_text_at(const ridge_column *column, int64_t row) {
    if (column->form != RIDGE_FORM_TEXT)
        return rl_read_text(column, (const char *)column->data + row * rl_stride(column));
    ridge_text text;
    const int64_t stride = column->stride ? column->stride : (int64_t)sizeof text;
    memcpy(&text, (const char *)column->data + row * stride, sizeof text);
    return text.length > 0 ? text : (ridge_text){"", 0};
}

rl_cell rl_read_cell(const ridge_column *column, int64_t row);

/* Of two values that are not NULL. NaN equals NaN, and comes after every number. */
int rl_order_cells(const rl_cell *a, const rl_cell *b);

/* Replaces the bytes with a terminated copy. */
ridge_status rl_keep_text(rl_arena *arena, ridge_text *text);

/* A column without data, of the model's name and type, that points only into the arena. */
ridge_status rl_keep_type(rl_arena *arena, const ridge_column *model, ridge_column *column);

#endif
