/* The steps that the CPU takes for each block of a stage, and where their values lie.
 *
 * A block is a small box over all the loop variables. A step's values are a dense array over those
 * variables that it has, so a vector loop sees neither strides nor axes. A step is skipped for as
 * long as the blocks move only along variables that it lacks. */
#ifndef RL_OPS_MAP_SCHEDULE_H
#define RL_OPS_MAP_SCHEDULE_H

#include "ops/map/folds.h"

typedef enum rl_step_kind {
    RL_STEP_COMPUTE,
    RL_STEP_LOAD,
    RL_STEP_STORE,
    RL_STEP_CONSTANT, /* Fills its slot. */
    RL_STEP_EXPAND,   /* Repeats its argument along the variables that this lacks. */
    RL_STEP_INDEX,
    RL_STEP_INSIDE,
    RL_STEP_CHECK,
    RL_STEP_FOLD, /* Adds to its slot, which its loop has set to `constant`. */
    RL_STEP_LOOP,
} rl_step_kind;

/* An axis of the tensor that a step loads or stores. */
typedef struct rl_step_axis {
    int axis, variable; /* RL_UNIT_VARIABLE for a constant index. */
    int64_t offset, length;
} rl_step_axis;

/* What has changed since the previous block: a bit for each variable that has moved, and above
 * those a bit for each whose count has. */
typedef uint64_t rl_changes;

static inline rl_changes rl_resized(rl_variables variables) {
    return (rl_changes)variables << 32;
}

typedef struct rl_map_step {
    rl_step_kind kind;
    int number; /* Its place among the addresses of values. */
    rl_changes runs_on;
    rl_changes
        slides_on; /* The move along a load's or a store's row, if its block is a piece of one. */
    rl_loop *loop;
    int arguments[4];
    int width; /* Of a value. */
    int ndim;
    int8_t dims[RIDGE_MAX_DIMS]; /* Its variables whose blocks are longer than 1, the outermost
                                    first. */
    int64_t slot;                /* Its offset in the scratch memory. */

    int place; /* Of a load's or a store's tensor among the stage's; or else its node's `detail`. */
    int axis_count;
    const rl_step_axis *axes; /* The outermost first. */
    int prefetches_along;     /* A variable, or none. */
    /* NULL, or the store to whose array a computation may write directly, and the other way round.
     */
    const struct rl_map_step *partner;

    /* Those of a check, those that a fold reduces, or those of what is expanded. */
    rl_variables variables;
    rl_fold_loop *fold;
    int64_t extremes; /* The slot for those, of a fold that gives positions. Or 0. */
    rl_scalar constant;
    struct rl_map_loop *body;
} rl_map_step;

typedef struct rl_map_loop {
    rl_map_step **steps;
    int count;
    int variables[RIDGE_MAX_DIMS],
        variable_count; /* Those that it iterates, the outermost first. */
    bool is_split;
} rl_map_loop;

/* Scratch memory holds the address of each step's values, and then the slots. */
typedef struct rl_map_schedule {
    int64_t block[RL_MAX_VARIABLES];
    rl_variables resident;
    rl_map_loop *root;
    rl_map_step **constants; /* Those that are filled only once for each tile. */
    int constant_count;
    int64_t constant_values; /* How many each of those holds. */
    int64_t lines_per_step;  /* To prefetch. */
    int64_t bytes;
} rl_map_schedule;

void rl_schedule_stage(rl_map_plan *plan, rl_map_stage *stage);

/* ---- lanes.c ---- */

typedef struct rl_lanes {
    int64_t low, high; /* Of an i32 or a truth value. */
    rl_dtype dtype;    /* Of its values: its node's, or a narrower one. */
    rl_dtype work;     /* That in which it takes arguments of i32. */
} rl_lanes;

struct rl_nest;

/* Chooses for each value the narrowest lanes that hold it, by interval arithmetic. */
rl_lanes *rl_choose_lanes(const rl_map_plan *plan, const struct rl_nest *nest);

#endif
