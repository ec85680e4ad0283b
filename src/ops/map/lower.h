/* What lower.c and reductions.c share. */
#ifndef RL_OPS_MAP_LOWER_H
#define RL_OPS_MAP_LOWER_H

#include "ops/map/map.h"

/* Which element of an rl_expr is meant: for each axis, a loop variable or else a constant. */
typedef struct rl_site {
    int64_t index[RIDGE_MAX_DIMS];
    int8_t variable[RIDGE_MAX_DIMS];
} rl_site;

typedef struct rl_lowering {
    rl_map_plan *plan;
    rl_program *program;
    struct rl_lowered **lowered; /* For each rl_expr, a list of its values by site. */
    struct rl_stored *stored;    /* And the buffer that holds it, if it needs one. */
    int stored_count, reduction_count;
    int reduction_depth;
    int64_t copies; /* Of the present rl_expr, which unrolling has made. */
    bool is_needed; /* The present result is to be computed, and has elements. */
} rl_lowering;

/* The `cast` of a value is the type that it would have as a result, where that is not its kind's.
 */
rl_value rl_lower_expr(rl_lowering *l, const rl_expr *e, const rl_site *site);
rl_value rl_lower_reduction(rl_lowering *l, const rl_expr *e, const rl_site *site);

/* The site of an argument of `e`. Axes that `e` reduces are at 0. */
rl_site rl_site_of_argument(const rl_expr *e, const rl_expr *argument, const rl_site *site);

/* Gives a variable to each of `axes` that is longer than 1 and has none, and returns those. */
rl_variables rl_assign_variables(rl_map_plan *plan, const ridge_array *shape, unsigned axes,
                                 rl_site *site);

/* A tensor that numbers the elements of `shape`, in the order of its strides. */
int rl_numbering_of(rl_map_plan *plan, const ridge_array *shape, const rl_site *site);

/* The value, which now raises its faults wherever it is computed. */
rl_value rl_checked(rl_lowering *l, rl_value value, const ridge_array *shape, const rl_site *site);

/* Gives up unless an array could hold the value. */
void rl_need_number(rl_lowering *l, const rl_value *value, rl_span span);

#endif
