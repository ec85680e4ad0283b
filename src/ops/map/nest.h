/* A stage as a loop nest in static single assignment form, for either device to tile. Each value is
 * computed in the outermost loop that has all its variables (loop-invariant code motion), and
 * reductions that do not need each other share a loop. */
#ifndef RL_OPS_MAP_NEST_H
#define RL_OPS_MAP_NEST_H

#include "ops/map/map.h"

typedef struct rl_nest_value {
    int node;
    int arguments[3]; /* Values, of which the first two are RL_NEVER and RL_ALWAYS. */
    rl_variables variables;
    struct rl_scope *scope;
} rl_nest_value;

/* A value, or else a loop. */
typedef struct rl_statement {
    int value;
    struct rl_scope *loop;
} rl_statement;

typedef struct rl_scope {
    struct rl_scope *parent;
    rl_variables bound;     /* What it runs over. For the root, the stage's parallel variables. */
    rl_variables iterated;  /* Those of them that are not resident. */
    rl_variables variables; /* Those that are bound here or further out. */
    bool is_split;          /* It runs over one block of the stage's split. */
    rl_statement *statements;
    int *reductions; /* Values of the parent, to which each iteration adds after its statements. */
    int statement_count, reduction_count;
} rl_scope;

typedef struct rl_nest {
    rl_nest_value *values;
    int value_count;
    rl_scope *root;
    rl_scope
        *storing; /* The root, or its last loop. Each iteration ends with the stage's stores. */
    int *stored;  /* The value of each. */
} rl_nest;

/* `resident` are looped variables whose values all fit one tile. What depends on them is computed
 * once, outside the loops, which then have a single iteration. */
rl_nest rl_build_nest(rl_arena *arena, const rl_map_plan *plan, const rl_map_stage *stage,
                      rl_variables resident);

static inline const rl_node *rl_node_of(const rl_map_plan *plan, const rl_nest *nest, int value) {
    return &plan->program.nodes[nest->values[value].node];
}

#endif
