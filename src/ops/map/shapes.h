/* A script with its names resolved, and NumPy's shape for each of its parts. */
#ifndef RL_OPS_MAP_SHAPES_H
#define RL_OPS_MAP_SHAPES_H

#include "ops/query/query.h"

/* An AST with its shape. A temporary is its definition, so these form a directed acyclic graph. */
typedef struct rl_expr {
    const rl_ast *ast;
    int number; /* Arguments have lower ones. */
    struct rl_expr *arguments[3];
    /* Of u8, with no data. The strides give the order of the largest array that goes into it. */
    ridge_array shape;
    int64_t largest; /* That array's elements. */
    int64_t weight;  /* As in rl_ast, with temporaries written out; it saturates. */
    /* How many elements at either end have a neighbour past the edge, or one that has in turn; and
     * how far away an element may be that goes into it, under any border. */
    int64_t before[RIDGE_MAX_DIMS], after[RIDGE_MAX_DIMS], halo[RIDGE_MAX_DIMS];

    int argument;              /* The array that a name stands for, or else -1 and */
    const rl_literal *literal; /* the constant. */
    int64_t *offsets;          /* Of a neighbour. */
    unsigned axes;             /* A bit for each that is reduced, or for that of index(). */
    int result_axis;           /* That which index() runs along, if there is an origin. Or -1. */
    bool has_axis, keeps_axes; /* A reduction's axis= is given, and its keepdims= true. */
    int64_t ddof;
    bool has_neighbours; /* Some offset to it is not 0. */
    bool awaits_shape;   /* It holds an index() whose shape is not known yet. */
} rl_expr;

typedef struct rl_shapes {
    const ridge_query *query;
    const ridge_argument *arguments;
    int argument_count;
    bool *is_used; /* For each argument. */
    rl_expr *results[RIDGE_MAX_RESULTS];
    int result_count;
    rl_expr **all; /* By number. */
    int count;
    int updated[RIDGE_MAX_RESULTS]; /* The argument that each result replaces, or -1. */
} rl_shapes;

/* Gives up on a mistake in the text, or in `options->update`. */
rl_shapes rl_infer_shapes(rl_arena *arena, const ridge_query *query,
                          const ridge_argument *arguments, int count,
                          const ridge_map_options *options);

static inline bool rl_same_shape(const ridge_array *a, const ridge_array *b) {
    for (int64_t axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis])
            return false;
    return a->ndim == b->ndim;
}

/* The axis of `outer` along which an axis of its argument runs, or -1 if it is reduced. */
int rl_outer_axis(const rl_expr *outer, const rl_expr *argument, int axis);

/* How many elements a reduction combines into one. */
int64_t rl_reduced_count(const rl_expr *reduction);

#endif
