/* Dividing a program into passes over memory. A reduction stays inside the loops that use it,
 * unless they would repeat it, or it is long and has too few results to keep a device busy. All of
 * this depends on shapes, strides and types alone, and so therefore do the bits. */
#include "ops/map/nest.h"

#include <math.h>

enum {
    /* Rows that one thread or block takes through several loops, while they stay in its cache. */
    SHORT_ROW = 256,
    CACHED_ROW = 1 << 14,
    LONG_ROW = 1 << 18,
    MANY_ROWS = 256,

    ROW_BLOCK_BYTES = 32 << 10,
    ROWS_THAT_FILL_A_GPU = 2048,
    LONGEST_WHOLE_ROW = 1 << 20,
    COLUMNS_THAT_FILL_A_GPU = 1 << 17,
    LEAST_COLUMN_BLOCK = 1 << 14, /* In elements, of at most */
    BLOCK_COLUMNS = 128,
    MOST_QUICK_MERGE = 1 << 20,
    SMALL_INTERMEDIATE = 1 << 18,
};

static rl_variables or_unit(rl_variables variables) {
    return variables ? variables : rl_bit(RL_UNIT_VARIABLE);
}

static const rl_reducer *reducer_of(const rl_map_plan *plan, int node) {
    return &plan->reducers[plan->program.nodes[node].detail];
}

/* Everything that used `node` gets the other's value. */
static void replace(rl_map_plan *plan, int node, int other) {
    plan->program.nodes[node] = plan->program.nodes[other];
}

static double largest_array(const rl_map_plan *plan) {
    int64_t largest = 0;
    for (int i = 0; i < plan->buffer_count && plan->buffers[i].kind <= RL_RESULT; i++)
        if (plan->buffers[i].first_tensor >= 0)
            largest = rl_max(largest, rl_element_count(&plan->buffers[i].array));
    return (double)largest;
}

/* ---- Positions of extremes ---- */

static rl_reducer extreme_for(rl_reducer position) {
    position.combiner = position.combiner == RL_ARGMIN ? RL_MIN : RL_MAX;
    position.numbering = -1;
    return position;
}

/* In two loops: the extreme, and then the least position at which it or a NaN stands. */
static int first_position(rl_map_plan *plan, rl_reducer reducer, int value, int position) {
    rl_program *program = &plan->program;
    reducer = extreme_for(reducer);
    const int extreme = rl_reduce_node(plan, reducer, value);
    const int is_it = rl_or(program, rl_emit(program, RL_OP_EQUAL, value, extreme, RL_NEVER),
                            rl_emit(program, RL_OP_UNEQUAL, value, value, RL_NEVER));
    reducer.combiner = RL_MIN;
    return rl_reduce_node(plan, reducer,
                          rl_emit(program, RL_OP_SELECT, is_it, position,
                                  rl_integer_node(program, RL_DTYPE_I64, INT64_MAX)));
}

/* Loops over several variables do not meet the elements in the order of their numbers. */
static void rewrite_position(rl_map_plan *plan, int node) {
    rl_program *program = &plan->program;
    const rl_reducer reducer = *reducer_of(plan, node);
    int position = rl_integer_node(program, RL_DTYPE_I64, 0);
    for (int variable = 0; variable < plan->variable_count; variable++) {
        if (!(reducer.bound & rl_bit(variable)))
            continue;
        const int index =
            rl_add_node(program, (rl_node){RL_OP_INDEX, RL_DTYPE_I64, .detail = variable});
        const int stride = rl_integer_node(program, RL_DTYPE_I64,
                                           rl_stride_along(plan, reducer.numbering, variable));
        position = rl_emit(program, RL_OP_ADD, position,
                           rl_emit(program, RL_OP_MULTIPLY, index, stride, RL_NEVER), RL_NEVER);
    }
    replace(plan, node, first_position(plan, reducer, program->nodes[node].arguments[0], position));
}

/* ---- Moving a loop to a stage of its own ---- */

/* Makes `made` store the node, laid out in the order of `from`, and returns a load of that. */
static int store_in(rl_map_plan *plan, const rl_map_stage *from, rl_map_stage *made, int node) {
    static const ridge_type types[] = {[RL_DTYPE_I32] = RIDGE_I32, RIDGE_I64, RIDGE_F32, RIDGE_F64};
    ridge_array array = {.type = types[plan->program.nodes[node].dtype]};
    rl_tensor tensor = {0};
    for (int place = -1; place < from->variable_count; place++) {
        const int own = place < 0 ? RL_NO_VARIABLE : from->order[place];
        /* Partial results lie as the elements that they stand for. */
        const int variable = own == made->split.variable ? made->split.block : own;
        if (!(made->domain & rl_bit(variable)))
            continue;
        array.shape[array.ndim++] = plan->extent[variable];
        tensor.axis[tensor.ndim] = (int8_t)tensor.ndim;
        tensor.variable[tensor.ndim++] = (int8_t)variable;
    }
    tensor.buffer = rl_add_buffer(plan, "a reduction", RL_INTERMEDIATE, &array);
    const rl_map_store store = {rl_add_tensor(plan, tensor), node};
    RL_APPEND(plan->arena, made->stores, made->store_count, store);
    return rl_load_node(plan, store.tensor, NULL);
}

/* A node that `replace` will leave alone. */
static int copy_of(rl_map_plan *plan, int node) {
    rl_program *program = &plan->program;
    const rl_node copy = program->nodes[node];
    RL_APPEND(plan->arena, program->nodes, program->count, copy);
    return program->count - 1;
}

static void store_loop(rl_map_plan *plan, const rl_map_stage *stage, const rl_nest *nest,
                       const rl_scope *loop) {
    rl_map_stage *made = rl_add_stage(plan, nest->values[*loop->reductions].variables);
    for (int i = 0; i < loop->reduction_count; i++) {
        const int node = nest->values[loop->reductions[i]].node;
        replace(plan, node, store_in(plan, stage, made, copy_of(plan, node)));
    }
}

/* A loop that loops further out would repeat, unless its results outgrow the arrays themselves. */
static const rl_scope *find_repeated(const rl_map_plan *plan, const rl_nest *nest,
                                     const rl_scope *scope) {
    for (int i = 0; i < scope->statement_count; i++) {
        const rl_scope *loop = scope->statements[i].loop;
        if (!loop)
            continue;
        const rl_variables own =
            loop->reduction_count ? nest->values[*loop->reductions].variables : ~0U;
        if (rl_points(plan, scope->variables & ~own) > 1 &&
            rl_points(plan, own) <= fmax(largest_array(plan), SMALL_INTERMEDIATE))
            return loop;
        const rl_scope *inner = find_repeated(plan, nest, loop);
        if (inner)
            return inner;
    }
    return NULL;
}

/* ---- Splitting a loop into blocks ---- */

static int widest_element(const rl_map_plan *plan, const rl_map_stage *stage) {
    int widest = 1;
    for (int i = stage->store_count; i < stage->tensor_count; i++)
        widest = (int)rl_max(widest, rl_size_of(rl_buffer_of(plan, stage->tensors[i])->array.type));
    return widest;
}

/* How many of a loop's points go into one partial result. */
static double block_points(const rl_map_plan *plan, const rl_map_stage *stage, const rl_scope *loop,
                           double results, bool merges) {
    const double length = rl_points(plan, loop->bound);
    if (merges && length * results <= MOST_QUICK_MERGE)
        return length;
    if (!(loop->bound & rl_bit(stage->order[stage->variable_count - 1])))
        return fmax(length / fmax(floor(COLUMNS_THAT_FILL_A_GPU / results), 1),
                    LEAST_COLUMN_BLOCK / fmin(results, BLOCK_COLUMNS));
    if (results >= ROWS_THAT_FILL_A_GPU && length <= LONGEST_WHOLE_ROW)
        return length;
    const double most_partials = fmax(largest_array(plan) / 512, SMALL_INTERMEDIATE);
    return fmax((double)ROW_BLOCK_BYTES / widest_element(plan, stage),
                length * results / most_partials);
}

static int64_t power_of_two_from(double least) {
    int64_t power = 1;
    while ((double)power < least)
        power *= 2;
    return power;
}

/* A block is all of the loop's inner variables, and a piece of the next. Those further out stay. */
static void split_loop(rl_map_plan *plan, const rl_map_stage *stage, const rl_nest *nest,
                       const rl_scope *loop, double points) {
    rl_variables inner = 0;
    rl_map_split split = {RL_NO_VARIABLE, .length = 1};
    for (int place = stage->variable_count; place-- > 0 && rl_points(plan, inner) < points;)
        if (loop->bound & rl_bit(stage->order[place])) {
            split.variable = stage->order[place];
            split.length = rl_min(power_of_two_from(points / rl_points(plan, inner)),
                                  plan->extent[split.variable]);
            inner |= rl_bit(split.variable);
        }
    const rl_variables free = nest->values[*loop->reductions].variables;
    split.block = rl_variable_for(plan, rl_ceil_div(plan->extent[split.variable], split.length),
                                  stage->parallel | stage->looped);
    const rl_variables blocks = (loop->bound & ~inner) | rl_bit(split.block);
    rl_map_stage *made = rl_add_stage(plan, free | blocks);
    made->split = split;
    for (int i = 0; i < loop->reduction_count; i++) {
        const int node = nest->values[loop->reductions[i]].node;
        const int argument = plan->program.nodes[node].arguments[0];
        rl_reducer partial = *reducer_of(plan, node), merge = partial;
        partial.bound = inner;
        partial.block = split.block;
        merge.bound = blocks;
        merge.merges = true;
        const int parts = store_in(plan, stage, made, rl_reduce_node(plan, partial, argument));
        if (merge.combiner < RL_ARGMIN) {
            replace(plan, node, rl_reduce_node(plan, merge, parts));
            continue;
        }
        const int extremes =
            store_in(plan, stage, made, rl_reduce_node(plan, extreme_for(partial), argument));
        replace(plan, node, first_position(plan, merge, extremes, parts));
    }
}

static bool split_a_loop(rl_map_plan *plan, const rl_map_stage *stage, const rl_nest *nest) {
    for (int i = 0; i < nest->root->statement_count; i++) {
        const rl_scope *loop = nest->root->statements[i].loop;
        if (!loop)
            continue;
        const rl_nest_value *first = &nest->values[*loop->reductions];
        const double points = block_points(plan, stage, loop, rl_points(plan, first->variables),
                                           reducer_of(plan, first->node)->merges);
        if (2 * points <= rl_points(plan, loop->bound)) {
            split_loop(plan, stage, nest, loop, points);
            return true;
        }
    }
    return false;
}

/* ---- A stage's loops ---- */

/* As in a softmax: if a reduction of each row goes back into the row's elements, the rows are the
 * parallel loops. */
static rl_variables find_rows(const rl_map_plan *plan, const rl_map_stage *stage,
                              const rl_nest *nest) {
    for (int i = 0; i < nest->root->statement_count; i++) {
        const rl_scope *loop = nest->root->statements[i].loop;
        const rl_variables rows = loop ? nest->values[*loop->reductions].variables : 0;
        if (!loop || loop->bound != (stage->domain & ~rows))
            continue;
        const double length = rl_points(plan, loop->bound);
        const bool is_along_memory = loop->bound & rl_bit(stage->order[stage->variable_count - 1]);
        const double most = rl_points(plan, rows) >= MANY_ROWS ? LONG_ROW : CACHED_ROW;
        if (length <= (is_along_memory ? most : SHORT_ROW))
            return rows;
    }
    return stage->domain;
}

static void plan_stage(rl_map_plan *plan, rl_map_stage *stage) {
    stage->parallel = or_unit(stage->domain);
    rl_order_loops(plan, stage);
    if (!stage->looped)
        return;
    rl_nest nest = rl_build_nest(plan->arena, plan, stage, 0);
    stage->parallel = or_unit(find_rows(plan, stage, &nest));
    for (;;) {
        rl_order_loops(plan, stage);
        nest = rl_build_nest(plan->arena, plan, stage, 0);
        const rl_scope *repeated = find_repeated(plan, &nest, nest.root);
        if (repeated)
            store_loop(plan, stage, &nest, repeated);
        else if (nest.storing != nest.root || stage->split.block >= 0 ||
                 !split_a_loop(plan, stage, &nest))
            return;
    }
}

/* ---- Their order ---- */

typedef struct sorting {
    rl_map_plan *plan;
    rl_map_stage **producer; /* For each buffer, until it is listed. */
    rl_map_stage **sorted;
    int count;
} sorting;

/* Depth first, so a stage that no result needs is dropped. */
static void list_producer(sorting *s, int buffer) {
    rl_map_plan *plan = s->plan;
    rl_map_stage *stage = s->producer[buffer];
    if (!stage)
        return;
    for (int i = 0; i < stage->store_count; i++)
        s->producer[plan->tensors[stage->stores[i].tensor].buffer] = NULL;
    /* A later stage may have taken over one of its reductions. */
    if (stage->looped)
        rl_order_loops(plan, stage);
    for (int i = stage->store_count; i < stage->tensor_count; i++)
        list_producer(s, plan->tensors[stage->tensors[i]].buffer);
    s->sorted[s->count++] = stage;
}

void rl_plan_stages(rl_map_plan *plan) {
    for (int node = 0, count = plan->program.count; node < count; node++)
        if (plan->program.nodes[node].op == RL_OP_REDUCE &&
            reducer_of(plan, node)->combiner >= RL_ARGMIN &&
            __builtin_popcount(reducer_of(plan, node)->bound) > 1)
            rewrite_position(plan, node);
    for (int i = 0; i < plan->stage_count; i++)
        plan_stage(plan, plan->stages[i]);
    sorting s = {plan, RL_TAKE(plan->arena, rl_map_stage *, plan->buffer_count),
                 RL_TAKE(plan->arena, rl_map_stage *, plan->stage_count)};
    for (int i = 0; i < plan->stage_count; i++)
        for (int j = 0; j < plan->stages[i]->store_count; j++)
            s.producer[plan->tensors[plan->stages[i]->stores[j].tensor].buffer] = plan->stages[i];
    for (int result = 0; result < plan->shapes.result_count; result++)
        list_producer(&s, rl_result_buffer(plan, result));
    plan->stages = s.sorted;
    plan->stage_count = s.count;
}
