/* Tables from and to the Arrow C data interface. */
#ifndef RL_INTEROP_ARROW_H
#define RL_INTEROP_ARROW_H

#include "expr/logical.h"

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

/* Element `index` of the buffers of a binary array or a binary view. Gives up if it is unsound. */
ridge_text rl_arrow_text(rl_arena *arena, const char *name, const rl_arrow_type *type,
                         const struct ArrowArray *array, int64_t index);

/* Whether two arrays of one type are views of the very same values. */
bool rl_same_arrow_array(const struct ArrowSchema *field, const struct ArrowArray *a,
                         const struct ArrowArray *b);

/* ---- import.c ---- */

ridge_status rl_check_arrow_schema(ridge_context *context, const struct ArrowSchema *schema);

/* Describes, in `arena`, the children whose `uses` are not 0, or all if that is NULL. The schema
 * must have been checked. Without an array there are no rows. A logical type's tag is its child's
 * place from 1, and opaque values are the rows' numbers from `first_row`. */
ridge_status rl_import_arrow(rl_arena *arena, const struct ArrowSchema *schema,
                             const struct ArrowArray *array, const int *uses, int64_t first_row,
                             ridge_table *table);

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
} rl_arrow_origin;

ridge_status rl_export_schema(ridge_context *context, const ridge_table *table,
                              const rl_arrow_origin *origin, struct ArrowSchema *schema);

/* `schema` is what rl_export_schema gave for these columns. */
ridge_status rl_export_array(ridge_context *context, const ridge_table *table,
                             const rl_arrow_origin *origin, const struct ArrowSchema *schema,
                             struct ArrowArray *array);

#endif
