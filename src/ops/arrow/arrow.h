/* Tables from and to the Arrow C data interface, whose structs are a frozen ABI. */
#ifndef RL_OPS_ARROW_ARROW_H
#define RL_OPS_ARROW_ARROW_H

#include "ops/expr/column.h"

enum { RL_ARROW_NULLABLE = 2 };

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *schema);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *array);
    void *private_data;
};

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *stream, struct ArrowSchema *schema);
    int (*get_next)(struct ArrowArrayStream *stream, struct ArrowArray *array);
    const char *(*get_last_error)(struct ArrowArrayStream *stream);
    void (*release)(struct ArrowArrayStream *stream);
    void *private_data;
};

/* The format of each ridge_type. */
#define RL_ARROW_NUMBERS " CcSsIiLlfg"

/* ---- import.c ---- */

/* The format of a field's values, behind its dictionary if it has one. */
const char *rl_arrow_format(const struct ArrowSchema *field);
bool rl_arrow_is_readable(const struct ArrowSchema *field);
ridge_status rl_check_arrow_schema(ridge_context *context, const struct ArrowSchema *schema);

/* Describes, in `arena`, the children that are `wanted`, or all if that is NULL. The schema must
 * have been checked. Without an array there are no rows. */
ridge_status rl_import_arrow(rl_arena *arena, const struct ArrowSchema *schema,
                             const struct ArrowArray *array, const bool *wanted,
                             ridge_table *table);

/* ---- export.c ---- */

/* `formats` is NULL, or has for each column NULL or a format with the layout of its own. */
ridge_status rl_export_schema(ridge_context *context, const ridge_column *columns, int64_t count,
                              const char *const *formats, struct ArrowSchema *schema);
ridge_status rl_export_array(ridge_context *context, const ridge_table *table,
                             struct ArrowArray *array);

#endif
