/* Along which axes the results can be cut into blocks, and what each block then needs. */
#include "ops/map/map.h"

/* How the results read one axis of an rl_expr. */
typedef struct use {
    unsigned result_axes; /* A bit for each that it runs along somewhere. */
    bool is_reduced;
} use;

typedef use uses[RIDGE_MAX_DIMS];

static void add_use(use *to, const use *from) {
    to->result_axes |= from->result_axes;
    to->is_reduced |= from->is_reduced;
}

/* The result axes of an axis that is reduced too, or is read in two ways. */
static unsigned needed_whole(const use *own) {
    return own->is_reduced || __builtin_popcount(own->result_axes) > 1 ? own->result_axes : 0;
}

static void pass_down(const rl_expr *e, uses *all) {
    for (int i = 0; i < e->ast->count; i++) {
        const rl_expr *argument = e->arguments[i];
        for (int axis = 0; axis < argument->shape.ndim; axis++) {
            const int outer = rl_outer_axis(e, argument, axis);
            use *own = &all[argument->number][axis];
            own->is_reduced |= outer < 0;
            if (outer >= 0 && argument->shape.shape[axis] == e->shape.shape[outer])
                add_use(own, &all[e->number][outer]);
        }
    }
}

/* A temporary that no result needs must still have operands whose shapes go together. */
static void keep_unused_whole(const rl_map_plan *plan, uses *all) {
    const rl_shapes *shapes = &plan->shapes;
    bool *is_needed = RL_TAKE(plan->arena, bool, shapes->count);
    for (int i = 0; i < shapes->result_count; i++)
        is_needed[shapes->results[i]->number] = true;
    for (int number = shapes->count; number-- > 0;) {
        const rl_expr *e = shapes->all[number];
        for (int i = 0; i < e->ast->count; i++)
            is_needed[e->arguments[i]->number] |= is_needed[number];
        for (int axis = 0; axis < e->shape.ndim; axis++)
            all[number][axis].is_reduced = !is_needed[number];
    }
}

/* Returns the result axes that cannot be cut. */
static unsigned find_uses(const rl_map_plan *plan, uses *of_exprs, uses *of_arguments) {
    const rl_shapes *shapes = &plan->shapes;
    for (int i = 0; i < shapes->result_count; i++)
        for (int axis = 0; axis < shapes->results[i]->shape.ndim; axis++) {
            of_exprs[shapes->results[i]->number][axis].result_axes |= 1U << axis;
            if (shapes->updated[i] >= 0)
                of_arguments[shapes->updated[i]][axis].result_axes |= 1U << axis;
        }
    keep_unused_whole(plan, of_exprs);
    unsigned whole = 0;
    for (int number = shapes->count; number-- > 0;) {
        const rl_expr *e = shapes->all[number];
        pass_down(e, of_exprs);
        for (int axis = 0; axis < e->shape.ndim && e->argument >= 0; axis++)
            add_use(&of_arguments[e->argument][axis], &of_exprs[number][axis]);
        if (e->literal && e->shape.ndim) /* In count(*). */
            whole = ~0U;
        if (e->ast->opcode == RL_AST_INDEX)
            whole |= needed_whole(&of_exprs[number][__builtin_ctz(e->axes)]);
    }
    for (int i = 0; i < shapes->argument_count; i++)
        for (int axis = 0; axis < RIDGE_MAX_DIMS; axis++)
            whole |= needed_whole(&of_arguments[i][axis]);
    return whole;
}

void rl_align_indices(rl_map_plan *plan) {
    const rl_shapes *shapes = &plan->shapes;
    uses *of_exprs = RL_TAKE(plan->arena, uses, shapes->count);
    const unsigned whole =
        find_uses(plan, of_exprs, RL_TAKE(plan->arena, uses, shapes->argument_count));
    for (int number = 0; number < shapes->count; number++) {
        rl_expr *e = shapes->all[number];
        const unsigned along = e->ast->opcode == RL_AST_INDEX
                                   ? of_exprs[number][__builtin_ctz(e->axes)].result_axes & ~whole
                                   : 0;
        e->result_axis = along ? __builtin_ctz(along) : -1;
    }
}

void rl_find_dependences(const rl_map_plan *plan, ridge_dependence *axes) {
    const rl_shapes *shapes = &plan->shapes;
    uses *of_arguments = RL_TAKE(plan->arena, uses, shapes->argument_count);
    const unsigned whole = find_uses(plan, RL_TAKE(plan->arena, uses, shapes->count), of_arguments);
    int64_t halos[RIDGE_MAX_DIMS] = {0};
    for (int i = 0; i < shapes->result_count; i++)
        for (int axis = 0; axis < RIDGE_MAX_DIMS; axis++)
            halos[axis] = rl_max(halos[axis], shapes->results[i]->halo[axis]);
    for (int i = 0; i < shapes->argument_count; i++)
        for (int axis = 0; axis < RIDGE_MAX_DIMS; axis++) {
            const unsigned along = of_arguments[i][axis].result_axes & ~whole;
            axes[i * RIDGE_MAX_DIMS + axis] =
                along ? (ridge_dependence){__builtin_ctz(along), halos[__builtin_ctz(along)]}
                      : (ridge_dependence){-1};
        }
}
