#include "ops/map/nest.h"
#include "ops/map/schedule.h"

static const rl_lanes any_i32 = {INT32_MIN, INT32_MAX};

static rl_lanes hull(rl_lanes a, rl_lanes b) {
    return (rl_lanes){rl_min(a.low, b.low), rl_max(a.high, b.high)};
}

static rl_lanes range_of_product(rl_lanes a, rl_lanes b) {
    const int64_t corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    rl_lanes range = {corners[0], corners[0]};
    for (int i = 1; i < RL_COUNT(corners); i++)
        range = hull(range, (rl_lanes){corners[i], corners[i]});
    return range;
}

/* Of a node of i32, but for wrapping. */
static rl_lanes range_of(const rl_map_plan *plan, const rl_node *node, const rl_lanes given[3]) {
    const rl_lanes a = given[0], b = given[1];
    rl_lanes range = any_i32;
    switch (node->op) {
    case RL_OP_CONSTANT:
        return (rl_lanes){node->constant.i32, node->constant.i32};
    case RL_OP_LOAD:
        range.low = rl_buffer_of(plan, plan->accesses[node->detail].tensor)->low;
        range.high = rl_buffer_of(plan, plan->accesses[node->detail].tensor)->high;
        return range;
    case RL_OP_CONVERT:
    case RL_OP_CHECK:
    case RL_OP_REDUCE:
        return a;
    case RL_OP_ADD:
        return (rl_lanes){a.low + b.low, a.high + b.high};
    case RL_OP_SUBTRACT:
        return (rl_lanes){a.low - b.high, a.high - b.low};
    case RL_OP_MULTIPLY:
        return range_of_product(a, b);
    case RL_OP_ABS:
        return (rl_lanes){0, rl_max(-a.low, a.high)};
    case RL_OP_MIN:
        return (rl_lanes){rl_min(a.low, b.low), rl_min(a.high, b.high)};
    case RL_OP_MAX:
        return (rl_lanes){rl_max(a.low, b.low), rl_max(a.high, b.high)};
    case RL_OP_SELECT:
        return hull(b, given[2]);
    case RL_OP_AND:
    case RL_OP_OR:
    case RL_OP_XOR:
        rl_range_of_bits(node->op, a.low, a.high, b.low, b.high, &range.low, &range.high);
        return range;
    default:
        return range;
    }
}

static rl_dtype narrowest(rl_lanes range) {
    return range.low >= 0 && range.high <= UINT8_MAX           ? RL_DTYPE_U8
           : range.low >= INT16_MIN && range.high <= INT16_MAX ? RL_DTYPE_I16
                                                               : RL_DTYPE_I32;
}

static rl_lanes lanes_of(const rl_map_plan *plan, const rl_nest *nest, const rl_lanes *known,
                         int value) {
    const rl_node *node = rl_node_of(plan, nest, value);
    const int *arguments = nest->values[value].arguments;
    const rl_lanes given[] = {known[arguments[0]], known[arguments[1]], known[arguments[2]]};
    rl_lanes own = node->dtype == RL_DTYPE_BOOL ? (rl_lanes){0, 1} : any_i32;
    if (node->dtype == RL_DTYPE_I32)
        own = range_of(plan, node, given);
    if (own.low < INT32_MIN || own.high > INT32_MAX)
        own = any_i32;
    const rl_dtype work = narrowest(hull(hull(own, given[0]), hull(given[1], given[2])));
    const bool has_loop =
        node->op <= RL_OP_CONVERT || rl_loops_of(plan->context)->apply[node->op][work];
    own.work = has_loop ? work : RL_DTYPE_I32;
    own.dtype = node->dtype == RL_DTYPE_I32 ? own.work : node->dtype;
    return own;
}

/* A value's arguments come before it. */
rl_lanes *rl_choose_lanes(const rl_map_plan *plan, const rl_nest *nest) {
    rl_lanes *lanes = RL_TAKE(plan->arena, rl_lanes, nest->value_count);
    for (int value = 0; value < nest->value_count; value++)
        lanes[value] = lanes_of(plan, nest, lanes, value);
    return lanes;
}
