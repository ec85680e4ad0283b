/* Tables from and to the Arrow C data interface. */
#ifndef RL_INTEROP_ARROW_H
#define RL_INTEROP_ARROW_H

#include "ops/query/query.h"

#include <string.h>

/* ---- format.c ---- */

/* The physical layouts of the columnar format. */
typedef enum rl_arrow_layout {
    RL_ARROW_UNKNOWN,
    RL_ARROW_NULL,
    RL_ARROW_BITS,
    RL_ARROW_FIXED,  /* Values of `width` bytes. */
    RL_ARROW_BINARY, /* Offsets of `width` bytes, as in the two lists that follow too. */
    RL_ARROW_LIST,
    RL_ARROW_LIST_VIEW,
    RL_ARROW_BINARY_VIEW,
    RL_ARROW_FIXED_LIST, /* Of `width` items. */
    RL_ARROW_STRUCT,
    RL_ARROW_SPARSE_UNION,
    RL_ARROW_DENSE_UNION,
    RL_ARROW_RUN_END,
} rl_arrow_layout;

typedef struct rl_arrow_type {
    rl_arrow_layout layout;
    int64_t width;
    bool is_binary; /* Its text may be any bytes. */
    /* How it is read. A zone points into the format. */
    ridge_form form;
    ridge_type type;
    ridge_logical_type logical; /* Of no kind for a plain column. */
} rl_arrow_type;

rl_arrow_type rl_parse_arrow_format(const char *format);

/* The format that holds a column's values, which are not opaque; for categories, their places. */
const char *rl_arrow_format_of(rl_arena *arena, const ridge_column *column, bool is_binary);

enum { RL_ARROW_VIEW_BYTES = 16, RL_ARROW_INLINE_BYTES = 12 };

static inline bool rl_arrow_bit(const void *bits, int64_t index) {
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

/* Of 2, 4 or 8 bytes, and not negative if it has 2. */
static inline int64_t rl_arrow_integer(const void *buffer, int64_t index, int64_t width) {
    const char *at = (const char *)buffer + index * width;
    int64_t value = 0;
    int32_t narrow;
    if (width == 4)
        return memcpy(&narrow, at, sizeof narrow), narrow;
    return width == 8 ? memcpy(&value, at, 8) : memcpy(&value, at, 2), value;
}

/* Gives up with a message about the column of that name. */
_Noreturn void rl_refuse_arrow(rl_arena *arena, const char *name, const char *cause);

/* Element `index` of the buffers of a binary array or a binary view. Returns NULL, or its flaw. */
static inline const char *rl_read_arrow_text(const rl_arrow_type *type,
                                             const struct ArrowArray *array, int64_t index,
                                             ridge_text *text) {
    if (type->layout != RL_ARROW_BINARY_VIEW) {
        const bool is_fixed = type->layout == RL_ARROW_FIXED;
        const int64_t width = type->width;
        const int64_t start =
            is_fixed ? index * width : rl_arrow_integer(array->buffers[1], index, width);
        const int64_t end =
            is_fixed ? start + width : rl_arrow_integer(array->buffers[1], index + 1, width);
        if (start < 0 || end < start)
            return "has offsets that run backwards";
        *text = (ridge_text){end > start ? (const char *)array->buffers[2 - is_fixed] + start : "",
                             end - start};
        return NULL;
    }
    const char *view = (const char *)array->buffers[1] + index * RL_ARROW_VIEW_BYTES;
    const int64_t length = rl_arrow_integer(view, 0, 4), buffer = rl_arrow_integer(view, 2, 4);
    const int64_t offset = rl_arrow_integer(view, 3, 4), last = array->n_buffers - 1;
    *text = (ridge_text){view + sizeof(int32_t), length};
    if (length <= RL_ARROW_INLINE_BYTES)
        return length < 0 ? "has a view of negative length" : NULL;
    if (buffer < 0 || buffer + 2 >= last || offset < 0 ||
        offset + length > rl_arrow_integer(array->buffers[last], buffer, 8))
        return "has a view whose index is outside its buffers";
    text->bytes = (const char *)array->buffers[buffer + 2] + offset;
    return NULL;
}

/* The same, but it gives up on a flaw. */
ridge_text rl_arrow_text(rl_arena *arena, const char *name, const rl_arrow_type *type,
                         const struct ArrowArray *array, int64_t index);

/* Whether two arrays of one type are views of the very same values. */
bool rl_same_arrow_array(const struct ArrowSchema *field, const struct ArrowArray *a,
                         const struct ArrowArray *b);

/* ---- unpack.c: within an attempt, for the rows of an array's buffers from `first` on ---- */

/* Adds those that the validity bitmap makes NULL to the column's. */
void rl_unpack_nulls(rl_arena *arena, ridge_column *column, const struct ArrowArray *array,
                     int64_t first, int64_t rows);

/* Gives a column of truth values or text, which has its NULLs, its data. */
void rl_unpack_values(rl_arena *arena, ridge_column *column, const rl_arrow_type *type,
                      const struct ArrowArray *array, int64_t first, int64_t rows);

/* Both give up if an index is outside the dictionary's `count` values. */
void rl_check_indices(rl_arena *arena, const ridge_column *indices, int64_t count, int64_t rows);
ridge_column rl_decode_dictionary(rl_arena *arena, const ridge_column *indices,
                                  const ridge_column *values, int64_t count, int64_t rows);

/* ---- codes.c ---- */

/* rl_decode_dictionary for text, but it gives the book's codes, to which it adds. */
ridge_column rl_code_dictionary(rl_arena *arena, rl_code_book *book, const ridge_column *indices,
                                const ridge_column *values, int64_t count, int64_t rows);

/* ---- import.c ---- */

ridge_status rl_check_arrow_schema(ridge_context *context, const struct ArrowSchema *schema);

/* Describes, in `arena`, the children whose `uses` are not 0, or all if that is NULL. The schema
 * must have been checked. Without an array there are no rows. A logical type's tag is its child's
 * place from 1, and opaque values are the rows' numbers from `first_row`. `books` is NULL, or has
 * for each column that is described NULL, or the book for its dictionary of text. */
ridge_status rl_import_arrow(rl_arena *arena, const struct ArrowSchema *schema,
                             const struct ArrowArray *array, const int *uses,
                             rl_code_book *const *books, int64_t first_row, ridge_table *table);

/* ---- node.c: schemas and arrays that outlive the context ----
 * These work within an attempt on `arena`. If that gives up, release the root if it has a release:
 * a node is sound from its start, and its children are added in place. */

/* Copies the strings and the metadata, and leaves room for the model's children and dictionary. */
void rl_start_arrow_schema(rl_arena *arena, const struct ArrowSchema *model,
                           struct ArrowSchema *schema);

/* The same, with the children and the dictionary copied too. */
void rl_copy_arrow_schema(rl_arena *arena, const struct ArrowSchema *model,
                          struct ArrowSchema *schema);

/* With the field's children and dictionary to come, and uninitialised buffers of these sizes. */
void rl_start_arrow_array(rl_arena *arena, const struct ArrowSchema *field, int64_t length,
                          const int64_t *sizes, int buffer_count, struct ArrowArray *array);

/* Memory for values that are yet to be computed. It lies in *block, which is freed unless an array
 * adopts it. */
void *rl_new_arrow_buffer(rl_arena *arena, int64_t bytes, void **block);
void rl_free_arrow_buffer(ridge_context *context, void *block);
void rl_adopt_arrow_buffer(struct ArrowArray *array, void **block);

/* A copy of the metadata without that key. */
const char *rl_arrow_metadata_without(rl_arena *arena, const char *metadata, const char *key);
bool rl_is_arrow_extension(const struct ArrowSchema *field);

/* ---- take.c ---- */

/* Rows of an array, counted from its own offset. */
typedef struct rl_arrow_run {
    const struct ArrowArray *array;
    int64_t first, count;
} rl_arrow_run;

typedef struct rl_arrow_runs {
    rl_arrow_run *at;
    int64_t count, rows;
} rl_arrow_runs;

void rl_add_arrow_run(rl_arena *arena, rl_arrow_runs *runs, rl_arrow_run run);

/* Gathers rows of arrays of any one type, as a node. `nulls` is NULL, or makes more rows NULL. */
void rl_take_arrow(rl_arena *arena, const char *name, const struct ArrowSchema *field,
                   const rl_arrow_runs *runs, const uint8_t *nulls, struct ArrowArray *array);

/* ---- export.c ---- */

/* What a result's columns came from. */
typedef struct rl_arrow_origin {
    const struct ArrowSchema *schema;
    const int64_t *children; /* For each column, the child whose type it has, or -1. */
    const bool *are_binary;  /* For each, whether its text may be any bytes. */
    /* The batches that opaque values number the rows of, with the first row of each. Ordered
     * categories are those of the first. */
    const struct ArrowArray *batches;
    const int64_t *first_rows;
    int64_t batch_count;
    void **buffers; /* NULL, or for each column the block of its data, which its array may adopt. */
} rl_arrow_origin;

ridge_status rl_export_schema(ridge_context *context, const ridge_table *table,
                              const rl_arrow_origin *origin, struct ArrowSchema *schema);

/* `schema` is what rl_export_schema gave for these columns. */
ridge_status rl_export_array(ridge_context *context, const ridge_table *table,
                             const rl_arrow_origin *origin, const struct ArrowSchema *schema,
                             struct ArrowArray *array);

#endif
