/* The CPU's loops that add a block of values to the totals of a reduction. */
#ifndef RL_OPS_MAP_FOLDS_H
#define RL_OPS_MAP_FOLDS_H

#include "ops/map/map.h"

/* The values are dense, as [outer][length][inner], and the totals [outer][inner]. */
typedef struct rl_fold_shape {
    int64_t outer, length, inner;
    int64_t first; /* The position of the first of `length`. */
} rl_fold_shape;

/* For RL_ARGMIN and RL_ARGMAX the totals are the extremes, and otherwise `positions` is not used.
 */
typedef void rl_fold_loop(void *totals, int64_t *positions, const void *values,
                          const rl_fold_shape *shape);

/* By the dtype of the values. A horizontal loop needs `inner` to be 1, and the two kinds add in
 * different orders. */
typedef struct rl_fold_loops {
    rl_fold_loop *horizontal[RL_COMBINERS][RL_DTYPES], *vertical[RL_COMBINERS][RL_DTYPES];
} rl_fold_loops;

#endif
