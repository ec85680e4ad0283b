/* Grouping and sorting on the GPU. A slice of the table goes through the first pass into dense
 * columns there, unless it can be read where it lies, and kernels then work on those. What they
 * find joins the gathering on the host; or, if the slice is the whole input, it is the result. */
#ifndef RL_OPS_QUERY_RESIDENT_H
#define RL_OPS_QUERY_RESIDENT_H

#include "ops/query/gathering.h"
#include "ops/query/launch.h"

typedef struct rl_resident {
    ridge_context *context;
    ridge_query *query;
    const ridge_table *table;
    int64_t first_row; /* Within the stream. */
    const ridge_query_options *options;
    ridge_query_result *result; /* NULL unless the slice is the whole input. */
    rl_arena arena;             /* Host memory, which lasts until the slice has been taken in. */

    /* The gathering's columns on the GPU, of which only the needed ones have data. */
    ridge_column *columns;
    bool *is_needed;
    int64_t rows;

    char *memory; /* NULL while rl_carve only measures. */
    int64_t used;
} rl_resident;

/* ---- resident.c ---- */

void *rl_carve(rl_resident *r, int64_t bytes);

/* Gives a column dense memory for so many rows, with flags if it has `nulls`. */
void rl_carve_column(rl_resident *r, ridge_column *column, int64_t rows);

/* Carves the needed columns and whatever `carve` wants out of the call's temporaries, and runs the
 * first pass. It fails with RIDGE_ERROR_GPU_MEMORY if they do not fit. */
ridge_status rl_bring_rows(rl_resident *r, void (*carve)(void *argument), void *argument);

/* Appends a column of numbers or truth values as one field, or two with the high half first.
 * Returns how many. */
int rl_fields_of(const ridge_column *column, rl_field *fields);

/* A step of RL_TABLE_THREADS threads in each block. */
ridge_status rl_launch_on_rows(ridge_context *context, const rl_module *module,
                               const char *function, int64_t blocks, int shared_bytes,
                               const void *parameters, size_t bytes);
#define RL_LAUNCH(context, module, function, blocks, shared_bytes, parameters)                     \
    rl_launch_on_rows(context, &rl_module_##module, function, blocks, shared_bytes, parameters,    \
                      sizeof *(parameters))

ridge_status rl_fill_words(ridge_context *context, void *words, int64_t count, uint64_t value);
ridge_status rl_download(ridge_context *context, void *target, const void *source, int64_t bytes);

/* A caller's column must pass both before a kernel is given its address. */
bool rl_is_aligned_column(const ridge_column *column);
ridge_status rl_check_resident_column(ridge_context *context, const ridge_column *column);

/* Between columns on the GPU, the second dense. */
ridge_status rl_take_listed(ridge_context *context, rl_row_list list, const ridge_column *from,
                            const ridge_column *to, bool is_key);

/* Makes `rows`, which has been started and is empty, a copy of dense columns on the GPU. */
ridge_status rl_download_rows(rl_rows *rows, const ridge_column *columns, int64_t count);

/* Whether a result that is complete on the GPU can go straight to where it is wanted. */
bool rl_can_deliver(const rl_resident *r);

/* Waits for the kernels that write it. */
ridge_status rl_complete_result(const rl_resident *r, int64_t rows);

/* Makes the result from the first outputs of a pass that is typed for the table. */
ridge_status rl_deliver(const rl_resident *r, rl_pass *pass, int64_t count,
                        const ridge_table *table);

/* ---- gpu_order.c ---- */

/* Room for sorting a list. */
typedef struct rl_radix_room {
    uint64_t *spare;
    uint32_t *counts;
} rl_radix_room;

rl_radix_room rl_carve_radix_room(rl_resident *r, int64_t count);

/* A stable sort by `bits` bits from the one at `shift` up. The list and the spare may swap. */
ridge_status rl_sort_items(ridge_context *context, rl_row_list *list, rl_radix_room *room,
                           int shift, int bits);

/* The number of bits that the numbers below `end` need. */
static inline int rl_bits_below(uint64_t end) {
    return end > 1 ? 64 - rl_leading_zeros(end - 1) : 0;
}

bool rl_can_order_on_gpu(const rl_gathering *g);

/* Leaves in `found` rows that include the slice's first in the order, and then ties are as they
 * came; or all of them in order, which it says in g->is_in_order. */
ridge_status rl_order_on_gpu(rl_resident *r, rl_rows *found);

/* ---- gpu_groups.c ---- */

bool rl_can_group_on_gpu(const rl_gathering *g);

/* Leaves the groups in `found`, or finishes them and says so in g->has_groups. */
ridge_status rl_group_on_gpu(rl_resident *r, rl_found_groups *found);

#endif
