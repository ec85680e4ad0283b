/* What a stage touches and costs, and the order of its loops that suits memory best. */
#include "base/hash.h"
#include "ops/map/nest.h"

#include <math.h>

/* How often a scope's statements run. */
static double iterations(const rl_map_plan *plan, const rl_map_stage *stage,
                         const rl_scope *scope) {
    if (!scope)
        return 1;
    const double own = rl_points(plan, scope->bound) * iterations(plan, stage, scope->parent);
    return scope->is_split ? own / (double)plan->extent[stage->split.block] : own;
}

static void survey_loops(rl_map_stage *stage, const rl_scope *scope) {
    for (int i = 0; i < scope->statement_count; i++) {
        const rl_scope *loop = scope->statements[i].loop;
        if (!loop)
            continue;
        stage->loop_count++;
        stage->looped |= loop->bound;
        stage->nested |= loop->bound & ~(loop->is_split ? rl_bit(stage->split.variable) : 0);
        survey_loops(stage, loop);
    }
}

static void list_tensor(rl_map_plan *plan, rl_map_stage *stage, bool *is_listed, int tensor) {
    if (!is_listed[tensor])
        RL_APPEND(plan->arena, stage->tensors, stage->tensor_count, tensor);
    is_listed[tensor] = true;
}

static void survey(rl_map_plan *plan, rl_map_stage *stage) {
    const rl_nest nest = rl_build_nest(plan->arena, plan, stage, 0);
    bool *is_listed = RL_TAKE(plan->arena, bool, plan->tensor_count);
    stage->looped = stage->nested = 0;
    stage->loop_count = stage->tensor_count = 0;
    stage->numbering = -1;
    stage->key = (uint64_t)stage->store_count;
    survey_loops(stage, nest.root);
    for (int i = 0; i < stage->store_count; i++)
        list_tensor(plan, stage, is_listed, stage->stores[i].tensor);
    double longest = iterations(plan, stage, nest.storing);
    stage->flops = 0;
    for (int value = RL_ALWAYS + 1; value < nest.value_count; value++) {
        const rl_nest_value *own = &nest.values[value];
        const rl_node *node = rl_node_of(plan, &nest, value);
        double count = iterations(plan, stage, own->scope);
        if (node->op == RL_OP_REDUCE) {
            const rl_reducer *reducer = &plan->reducers[node->detail];
            count *= rl_points(plan, reducer->bound) / rl_points(plan, rl_bit(reducer->block));
        }
        longest = fmax(longest, count);
        stage->flops += count * rl_flops_of(node);
        stage->key = rl_hash_bytes(stage->key, node, offsetof(rl_node, constant));
        stage->is_f64 |= node->dtype == RL_DTYPE_F64 && node->op != RL_OP_REDUCE &&
                         own->variables && (own->scope != nest.root || !stage->looped);
        if (node->op == RL_OP_LOAD)
            list_tensor(plan, stage, is_listed, plan->accesses[node->detail].tensor);
        if (node->op == RL_OP_CHECK && stage->numbering < 0)
            stage->numbering = node->detail;
    }
    stage->flops = fmax(stage->flops, longest);
    stage->widest_flops = stage->flops / longest;
}

bool rl_is_hot(const rl_map_plan *plan, const rl_map_stage *stage, int tensor) {
    return rl_variables_of(&plan->tensors[tensor]) & (stage->looped ? stage->looped : ~0U);
}

static double weight_of(const rl_map_plan *plan, const rl_map_stage *stage, int place) {
    return (rl_is_hot(plan, stage, stage->tensors[place]) ? 1 : 0.05) *
           (place < stage->store_count ? 1.5 : 1);
}

/* Roughly, in passes over the lanes: a broadcast is cheap, and a gather is not. */
static double cost_as_innermost(const rl_map_plan *plan, const rl_map_stage *stage, int variable) {
    double cost = 1 / (double)(1 + plan->extent[variable]);
    for (int i = 0; i < stage->tensor_count; i++) {
        const int tensor = stage->tensors[i];
        const int64_t stride = rl_abs(rl_stride_along(plan, tensor, variable));
        const double own = !stride                                    ? 0.5
                           : rl_is_contiguous(plan, tensor, variable) ? 0
                           : stride < RL_CACHE_LINE ? 2 + (double)stride / RL_CACHE_LINE
                                                    : 8;
        cost += own * weight_of(plan, stage, i);
    }
    return cost;
}

static double mean_log_stride(const rl_map_plan *plan, const rl_map_stage *stage, int variable) {
    double sum = 0, weights = 0;
    for (int i = 0; i < stage->tensor_count; i++) {
        const int64_t stride = rl_abs(rl_stride_along(plan, stage->tensors[i], variable));
        sum += stride ? weight_of(plan, stage, i) * log2((double)stride) : 0;
        weights += stride ? weight_of(plan, stage, i) : 0;
    }
    return weights > 0 && variable != stage->split.block ? sum / weights : INFINITY;
}

void rl_order_loops(rl_map_plan *plan, rl_map_stage *stage) {
    survey(plan, stage);
    const rl_variables all = stage->parallel | stage->looped;
    double rank[RL_MAX_VARIABLES], least = INFINITY;
    int innermost = RL_UNIT_VARIABLE;
    for (int variable = 0; variable < plan->variable_count; variable++) {
        if (!(all & rl_bit(variable)))
            continue;
        rank[variable] = mean_log_stride(plan, stage, variable);
        const double cost = cost_as_innermost(plan, stage, variable);
        if (variable != stage->split.block && variable != RL_UNIT_VARIABLE && cost <= least) {
            least = cost;
            innermost = variable;
        }
    }
    rank[innermost] = -1;
    stage->variable_count = 0;
    for (int variable = 0; variable < plan->variable_count; variable++) {
        if (!(all & rl_bit(variable)))
            continue;
        int place = stage->variable_count++;
        for (; place && rank[stage->order[place - 1]] < rank[variable]; place--)
            stage->order[place] = stage->order[place - 1];
        stage->order[place] = variable;
    }
}
