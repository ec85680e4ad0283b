/* All the reductions of a grouped query. Most are accumulators in one table of groups. One with
 * DISTINCT groups the rows by its argument too, and reduces those groups at the end. A quantile
 * keeps its values, and sorts them at the end. */
#ifndef RL_OPS_QUERY_AGGREGATION_H
#define RL_OPS_QUERY_AGGREGATION_H

#include "ops/query/groups.h"

/* The keys are the first columns, and each reduction's argument follows. */
typedef struct rl_grouping {
    const ridge_column *columns;
    int key_count, reduction_count;
    const rl_ast *const *calls;
    const double *fractions; /* For each that is a quantile. */
} rl_grouping;

/* The keys with one argument. */
typedef struct rl_side {
    int *picks;
    bool keeps_values;
    rl_groups distinct;
    rl_rows values; /* Without those that are NULL. */
    int64_t settled;
} rl_side;

/* All zero is ready for rl_clear_aggregation. */
typedef struct rl_aggregation {
    rl_arena arena;
    rl_grouping grouping;
    ridge_column *views; /* The columns, with all text as RIDGE_FORM_TEXT. */
    rl_groups groups;
    rl_side *sides;
    int side_count;
    int *side_of; /* For each reduction, or -1. */
} rl_aggregation;

/* ---- aggregation.c ---- */

/* What the grouping points at must outlast it. */
ridge_status rl_start_aggregation(ridge_context *context, rl_aggregation *aggregation,
                                  const rl_grouping *grouping);
void rl_clear_aggregation(rl_aggregation *aggregation);
rl_consumer rl_aggregation_consumer(rl_aggregation *aggregation);

/* Describes the keys and the results, which may point at as many `types`. */
void rl_describe_groups(const rl_grouping *grouping, ridge_column *columns,
                        ridge_logical_type *types);

/* Starts `rows` as those columns, with room for `count` groups. */
ridge_status rl_start_group_rows(rl_arena *arena, const rl_grouping *grouping, int64_t count,
                                 rl_rows *rows);

/* Fills `groups`, which is clear. Its text points into the aggregation. */
ridge_status rl_finish_aggregation(rl_aggregation *aggregation, rl_rows *groups);

/* ---- quantiles.c ---- */

/* Replaces the count of values in each of the side's quantiles with its result. */
ridge_status rl_find_quantiles(const rl_aggregation *aggregation, int side, const rl_rows *groups);

/* Writes the value that lies `fraction` of the way between two of an argument's. */
void rl_write_between(const ridge_column *argument, const rl_cell *low, const rl_cell *high,
                      double fraction, const ridge_column *column, int64_t row);

/* ---- reference.c: for `verify`, by plain comparison sorts of all the rows ---- */

ridge_status rl_check_groups(ridge_context *context, const rl_grouping *grouping,
                             const ridge_table *rows, const ridge_table *groups);

/* The last columns of `rows`, before any indices, are `order`'s keys from `first_key` on. */
ridge_status rl_check_order(ridge_context *context, const ridge_table *rows, int64_t first_key,
                            const rl_items *order, int64_t offset, int64_t limit,
                            const ridge_table *sorted);

#endif
