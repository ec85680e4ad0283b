/* Ridgeline: queries over tables, and fused element-wise expressions over arrays, both given as
 * text at run time. docs/expressions.md has the grammar and the semantics. */
#ifndef RIDGELINE_QUERY_H
#define RIDGELINE_QUERY_H

#include "ridgeline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Tables --------------------------------------------------------------------------------- */

/* Bytes that need no terminator. */
typedef struct ridge_text {
    const char *bytes;
    int64_t length;
} ridge_text;

/* What one element of a column is. */
typedef enum ridge_form {
    RIDGE_FORM_NUMBER = 0, /* Of the column's `type`. */
    RIDGE_FORM_BOOL = 1,   /* One byte; anything but 0 is true. */
    RIDGE_FORM_TEXT = 2,   /* A ridge_text. */
    RIDGE_FORM_CHARS = 3,  /* char[width]: text up to the first NUL, or all of it. */
    RIDGE_FORM_STRING = 4, /* A char * to terminated text. A null pointer reads as empty text. */
} ridge_form;

/* A view of memory that it does not own. Row i is at (char *)data + i * stride, with any
 * alignment. For a field of an array of structs, `data` is that field of the first struct and
 * `stride` is the struct's size. What a NULL or dead row holds does not matter, and a pointer in
 * such a row is never followed. */
typedef struct ridge_column {
    const char *name;
    ridge_form form;
    ridge_type type; /* For RIDGE_FORM_NUMBER. */
    void *data;
    int64_t stride;      /* In bytes. Default: the size of one element. */
    int64_t width;       /* For RIDGE_FORM_CHARS. */
    uint8_t *nulls;      /* NULL, or a byte for each row: non-zero where the value is NULL. */
    int64_t reserved[2]; /* Zero. */
} ridge_column;

#define RIDGE_MAX_COLUMNS 16384

typedef struct ridge_table {
    size_t size;
    int64_t rows;
    int64_t column_count;
    const ridge_column *columns;
    /* Where every `data` and `nulls` is. Text behind a pointer is always on the host, so in a table
     * on the GPU it can only be passed on. */
    ridge_memory memory;
    /* NULL, or the name of an integer or boolean column. Rows where it is 0 are dead: they are
     * never evaluated, counted or returned. */
    const char *valid;
} ridge_table;

/* Copies each column of `target` from the column of that name in `source`, dead rows too, in one
 * pass: from structs to columns, columns to structs, and between any memories. Both have the same
 * number of rows. Numbers convert as in ridge_query_options.into. */
RIDGE_API ridge_status ridge_table_copy(ridge_context *context, const ridge_table *source,
                                        const ridge_table *target);

/* ---- Queries --------------------------------------------------------------------------------
 * A query belongs to the context that parsed it: it runs under that context's settings, leaves its
 * message and report there, and must be freed before it. For several threads, parse one in each
 * thread's context; that takes microseconds.
 *
 * A query is parsed without a table. It is typed and compiled when it first meets one, and again
 * only when the names or types of the columns, or the parameters, change. A mistake in the text is
 * RIDGE_ERROR_ARGUMENT, with a message that gives its column, from 1, and the nearest name. */

typedef struct ridge_query ridge_query;

#define RIDGE_MAX_QUERY_BYTES 65536

/* Parses "GET ... FROM input ...". On failure *query is NULL. */
RIDGE_API ridge_status ridge_query_parse(ridge_context *context, const char *text,
                                         ridge_query **query);

/* Adds a stage whose input is the query's result so far; all stages run as one pass. Only the last
 * may reduce, group, sort or limit. On failure the query is unchanged. */
RIDGE_API ridge_status ridge_query_then(ridge_query *query, const char *text);

/* NULL is allowed. */
RIDGE_API void ridge_query_free(ridge_query *query);

/* Gives a value to a name that no column has. It behaves as a literal. The bytes are copied. */
RIDGE_API ridge_status ridge_query_set_integer(ridge_query *query, const char *name, int64_t value);
RIDGE_API ridge_status ridge_query_set_real(ridge_query *query, const char *name, double value);
RIDGE_API ridge_status ridge_query_set_text(ridge_query *query, const char *name, ridge_text value);

enum {
    RIDGE_USE_COMPUTED = 1, /* In an expression, a condition, GROUP BY or ORDER BY. */
    RIDGE_USE_PASSED = 2,   /* A column of the result as it stands, perhaps under another name. */
};

/* What the query does with an input column of this name: RIDGE_USE_ bits, or 0 if nothing. It needs
 * no types, so a reader can ask before it converts anything. */
RIDGE_API int ridge_query_use(const ridge_query *query, const char *name);

/* The pointers last until the query is next given other columns, parameters or stages. */
typedef struct ridge_query_info {
    size_t size;
    int64_t column_count;
    /* The result's names, forms, types and widths, with NULL `data`. `nulls` is not NULL, and not
     * to be read, where a value can be NULL. A column that is passed on keeps its form and type.
     * One that is computed is i64, f32, f64, RIDGE_FORM_BOOL or RIDGE_FORM_TEXT, or what a cast
     * names. A column without AS is named by its text. */
    const ridge_column *columns;
    /* For each, the index of the input column that it passes on, or -1. All -1 if `is_grouped`. */
    const int64_t *sources;
    int64_t limit;      /* -1 without LIMIT. */
    int32_t is_grouped; /* It has GROUP BY or a reduction. */
    int32_t is_sorted;
} ridge_query_info;

/* Types the query for tables like `table`, whose rows and data are not looked at; only whether each
 * `nulls` is NULL. Set info->size first. */
RIDGE_API ridge_status ridge_query_describe(ridge_query *query, const ridge_table *table,
                                            ridge_query_info *info);

enum {
    RIDGE_WANT_COLUMNS = 1,  /* The result's columns. */
    RIDGE_WANT_COMPUTED = 2, /* Only those that are not passed on; the others have NULL `data`. */
    RIDGE_WANT_INDICES = 4,  /* For each row of the result, its input row. Not if grouped. */
    RIDGE_WANT_MASK = 8,     /* For each input row, 1 if it is kept. Not with LIMIT, nor if grouped
                                or sorted. */
    RIDGE_WANT_COUNT = 16,   /* The number of rows, which every call gives anyway. */
};

/* How the GPU reads input that is in pinned memory. */
typedef enum ridge_transfer {
    RIDGE_TRANSFER_AUTO = 0,
    RIDGE_TRANSFER_COPIED = 1, /* In pieces, overlapping the kernel. */
    RIDGE_TRANSFER_MAPPED = 2, /* In place, over the link. */
} ridge_transfer;

typedef struct ridge_query_options {
    size_t size;
    /* RIDGE_WANT_ bits, for results in the query's own memory. Default: the columns, unless `into`,
     * `indices` or `mask` is given. */
    int32_t want;
    ridge_transfer transfer;
    /* The caller's memory for the columns. Each of its columns takes the result's column of the
     * same name, and `rows` is its room: a longer result is RIDGE_ERROR_DATA. Any number goes into
     * a float, and an integer into any integer that holds it, or else it is an overflow. Text goes
     * into RIDGE_FORM_TEXT, or is passed on in its own form. A column that can be NULL needs
     * `nulls`. Bytes between the columns, and rows past the result, are left alone. */
    const ridge_table *into;
    const ridge_array *indices; /* The caller's memory for the indices: an i64 vector. */
    const ridge_array *mask;    /* And for the mask: a u8 vector with an element for each row. */
    /* Non-zero: do not compact. Row i goes to row i of `into`, whose `valid` column gets 1 or 0;
     * the other values of a dead row mean nothing. Only then may `into` share memory with the
     * input, row for row. Not with indices or LIMIT, nor if grouped or sorted. */
    int64_t keep_places;
} ridge_query_options;

/* What is in the query's own memory lasts until the query's next call. It is on the GPU if the
 * input is and the query is neither grouped nor sorted, ready to be another query's input; and
 * otherwise on the host, with dense columns. Text points into the input or into the query. */
typedef struct ridge_query_result {
    size_t size;
    int64_t rows;
    const ridge_table *table; /* `rows` rows, of `into` if that was given; NULL if not wanted. */
    const int64_t *indices;   /* Counted from the first row of the whole stream. */
    const uint8_t *mask;
    int64_t is_complete; /* LIMIT has been reached: more input would change nothing. */
} ridge_query_result;

/* Runs the query over one table. Rows keep their order, except under ORDER BY; groups come in the
 * order of their first rows. Integer overflow is RIDGE_ERROR_DATA, with the lowest such input row
 * in the report's failed_row. Set result->size first. The call always waits. */
RIDGE_API ridge_status ridge_query_run(ridge_query *query, const ridge_table *table,
                                       ridge_query_result *result,
                                       const ridge_query_options *options);

/* Runs the query over a stream: ridge_query_feed for each batch in order, at least once even if
 * with no rows, and then ridge_query_finish, all wanting the same. Each call gives the next rows of
 * the result. A grouped or sorted query gives them all at the finish, and copies what it must keep,
 * so no batch is needed after its own result; any other query holds nothing between batches.
 *
 * The batches have the same columns, but `nulls` may come and go. Indices and failed_row count from
 * the stream's first row. A failure, ridge_query_finish or ridge_query_run ends the stream, and the
 * next batch starts a new one. */
RIDGE_API ridge_status ridge_query_feed(ridge_query *query, const ridge_table *batch,
                                        ridge_query_result *result,
                                        const ridge_query_options *options);
RIDGE_API ridge_status ridge_query_finish(ridge_query *query, ridge_query_result *result,
                                          const ridge_query_options *options);

/* Abandons the stream, if there is one. */
RIDGE_API void ridge_query_reset(ridge_query *query);

/* ---- Element-wise expressions --------------------------------------------------------------- */

/* Parses one expression, such as "sqrt(a*a + b*b)" or "sum(a*b)", for ridge_map. It takes
 * parameters, answers ridge_query_use and is freed like any other query. */
RIDGE_API ridge_status ridge_map_parse(ridge_context *context, const char *text,
                                       ridge_query **expression);

typedef struct ridge_argument {
    const char *name;
    ridge_array array;
    int64_t is_bool; /* Non-zero: a u8 array of truth values. */
} ridge_argument;

/* Evaluates the expression for each element. The arguments that it uses broadcast against each
 * other as in NumPy. `out` has the shape that ridge_map_shape gives, and a type that the result
 * converts to as in ridge_query_options.into. It may be one of the arguments, but must not
 * otherwise overlap them.
 *
 * There is no NULL here: an integer remainder by zero, and any reduction but count over no
 * elements, are RIDGE_ERROR_DATA. failed_row counts elements in the order of `out` in memory. */
RIDGE_API ridge_status ridge_map(ridge_query *expression, const ridge_argument *arguments,
                                 int64_t count, const ridge_array *out);

/* Describes the output of ridge_map, ready for ridge_alloc: the result's type, the broadcast shape
 * (no axes for a reduction), the memory and order of axes of the largest argument, and NULL data.
 * Its name is the expression's text. */
RIDGE_API ridge_status ridge_map_shape(ridge_query *expression, const ridge_argument *arguments,
                                       int64_t count, ridge_argument *out);

/* ---- Arrow ----------------------------------------------------------------------------------
 * The structs of the Arrow C data and stream interfaces, in host memory. A table is a struct array.
 * Its children may be integers, floats, booleans, strings, binaries, their views, and dictionaries
 * of these; dates, times and durations count as their integers. */

struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;

/* Describes `array`, which must outlast the table. Numbers and the bytes of text are not copied. */
RIDGE_API ridge_status ridge_table_from_arrow(ridge_context *context,
                                              const struct ArrowSchema *schema,
                                              const struct ArrowArray *array, ridge_table **table);

/* Frees what ridge_table_from_arrow gave. NULL is allowed. */
RIDGE_API void ridge_table_free(ridge_context *context, ridge_table *table);

/* Copies a host table without a `valid` column. The caller releases both structs, which may outlive
 * the context. Text becomes large strings. */
RIDGE_API ridge_status ridge_table_to_arrow(ridge_context *context, const ridge_table *table,
                                            struct ArrowSchema *schema, struct ArrowArray *array);

/* Makes `output` the stream of the query's results over `input`, which is read only as `output` is.
 * On success `input` has been moved into it. Until `output` is released, the query serves it alone
 * and must stay alive; its batches may outlive both. Columns that the query does not use may have
 * any type, and dates and times that are passed on keep theirs. */
RIDGE_API ridge_status ridge_query_arrow(ridge_query *query, struct ArrowArrayStream *input,
                                         struct ArrowArrayStream *output);

#ifdef __cplusplus
}
#endif

#endif
