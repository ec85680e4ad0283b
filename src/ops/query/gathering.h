/* What a query that groups or sorts holds between its batches. gather.c takes the batches, and
 * finish.c makes the result. */
#ifndef RL_OPS_QUERY_GATHERING_H
#define RL_OPS_QUERY_GATHERING_H

#include "ops/query/aggregation.h"
#include "ops/query/query.h"

typedef enum rl_gathering_way {
    RL_FOLDS, /* Reductions without keys, in the pass itself and on either device. */
    RL_AGGREGATES,
    RL_RANKS, /* ORDER BY with LIMIT. */
    RL_COLLECTS,
} rl_gathering_way;

typedef struct rl_gathering {
    rl_arena arena;
    rl_gathering_way way;
    /* The first pass's outputs, and then any indices. Without data. */
    ridge_column *columns;
    int64_t output_count;
    bool has_indices;

    rl_grouping grouping;
    rl_total *totals;
    rl_aggregation aggregation;

    /* An input that is passed on twice, as an output and as a key, is stored once. */
    rl_top top;  /* RL_COLLECTS uses only its rows, which then have no sequence. */
    int *places; /* For each of `columns`, the stored one. */

    bool
        is_witnessed; /* `verify` has been set for every batch, and `witness` has all their rows. */
    rl_rows witness;

    /* The steps of the result. */
    rl_rows groups, distinct, sorted;
    rl_aggregation deduplication;
    rl_results computed;
    /* The GPU has made `groups`, or `sorted`, from the whole input. */
    bool has_groups, is_in_order;
    rl_pass copying; /* A result from there may point at its names and types. */
} rl_gathering;

/* ---- gather.c: these need a typed query ---- */

ridge_status rl_start_gathering(ridge_query *query, bool with_indices);
void rl_stop_gathering(ridge_query *query);

/* Refuses a batch whose outputs are not of the first one's types. */
ridge_status rl_check_same_outputs(const ridge_query *query);

/* Of a whole table, this may give the result at once, which is then complete. */
ridge_status rl_gather(ridge_query *query, const ridge_table *table,
                       const ridge_query_options *options, ridge_query_result *result);

/* ---- gpu_gather.c ---- */

/* Why the GPU cannot group or sort the batch, or NULL. */
const char *rl_gpu_obstacle(const ridge_query *query, const ridge_table *table);

/* Chooses the call's device for one that it can. */
ridge_status rl_place_gathering(ridge_query *query, const ridge_table *table,
                                const ridge_query_options *options);

/* Takes rows from *done on, until the end or the GPU gives out, and advances that. */
ridge_status rl_gather_on_gpu(ridge_query *query, const ridge_table *table,
                              const ridge_query_options *options, ridge_query_result *result,
                              int64_t *done);

/* ---- finish.c ---- */

/* Whether the caller's table, which may be NULL, has a sort's visible columns in their order and
 * memory, with no conversion. If so it is bound as the result. */
ridge_status rl_can_sort_into(ridge_query *query, const ridge_table *rows, const ridge_table *into,
                              bool *can);

/* The status of the second pass, whose rows are no rows of the input. */
ridge_status rl_blame_groups(ridge_context *context, ridge_status status);

ridge_status rl_finish_gathering(ridge_query *query, const ridge_query_options *options,
                                 ridge_query_result *result);

#endif
