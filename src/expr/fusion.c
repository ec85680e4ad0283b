#include "expr/fusion.h"

typedef struct matching {
    const rl_loops *loops;
    const rl_node *nodes;
    int *uses;
    rl_dtype dtype;
} matching;

static bool is_sum(const rl_node *node) {
    return node->op == RL_OP_ADD || node->op == RL_OP_SUBTRACT;
}

static bool is_private(const matching *m, int index, rl_op op) {
    return m->nodes[index].op == op && m->uses[index] == 1;
}

static bool is_private_sum(const matching *m, int index) {
    return is_sum(&m->nodes[index]) && m->uses[index] == 1;
}

/* The arguments of a node that is taken over. */
static const int *take(const matching *m, int index) {
    m->uses[index] = 0;
    return m->nodes[index].arguments;
}

static bool is_squared_difference(const matching *m, int index) {
    const rl_node *node = &m->nodes[index];
    const int base = node->arguments[0];
    return m->loops->squared_difference[m->dtype][0] && node->op == RL_OP_MULTIPLY &&
           node->arguments[1] == base && m->nodes[base].op == RL_OP_SUBTRACT && m->uses[base] == 2;
}

static rl_fusion with_squared_difference(const matching *m, int index) {
    const rl_node *node = &m->nodes[index];
    rl_loop *const *loops = m->loops->squared_difference[m->dtype];
    if (is_squared_difference(m, index)) {
        const int *pair = take(m, node->arguments[0]);
        return (rl_fusion){loops[0], {pair[0], pair[1]}};
    }
    for (int side = 2; side-- > 0 && node->op == RL_OP_ADD;) {
        const int square = node->arguments[side];
        if (m->uses[square] != 1 || !is_squared_difference(m, square))
            continue;
        const int *pair = take(m, take(m, square)[0]);
        return (rl_fusion){loops[1], {pair[0], pair[1], node->arguments[!side]}};
    }
    return (rl_fusion){0};
}

/* `loops` are by the sum's sign and by which sides are products. */
static rl_fusion with_products(const matching *m, const rl_node *sum, rl_loop *const loops[2][3]) {
    rl_fusion fusion = {0};
    int products = 0;
    for (int side = 0; side < 2; side++) {
        const int summand = fusion.arguments[2 * side] = sum->arguments[side];
        if (!is_private(m, summand, RL_OP_MULTIPLY))
            continue;
        products |= 1 << side;
        const int *factors = take(m, summand);
        fusion.arguments[2 * side] = factors[0];
        fusion.arguments[2 * side + 1] = factors[1];
    }
    fusion.loop = products ? loops[sum->op - RL_OP_ADD][products - 1] : NULL;
    return fusion;
}

/* Sums and products commute, so their chain may be on either side. */
static rl_fusion with_chain(const matching *m, const rl_node *node) {
    const int side = node->op != RL_OP_SUBTRACT && !is_private_sum(m, node->arguments[0]);
    const int inner = node->arguments[side], last = node->arguments[!side];
    if (!is_private_sum(m, inner))
        return (rl_fusion){0};
    const rl_op op = m->nodes[inner].op;
    const int *pair = take(m, inner), first = !is_private(m, pair[0], RL_OP_ADD);
    if (node->op == RL_OP_ADD && op == RL_OP_ADD && is_private(m, pair[first], RL_OP_ADD)) {
        const int *start = take(m, pair[first]);
        return (rl_fusion){m->loops->sum_of_four[m->dtype],
                           {start[0], start[1], pair[!first], last}};
    }
    return (rl_fusion){m->loops->chained[m->dtype][op - RL_OP_ADD][node->op - RL_OP_ADD],
                       {pair[0], pair[1], last}};
}

rl_fusion rl_fuse(const rl_loops *loops, const rl_node *nodes, int *uses, int index) {
    const rl_node *node = &nodes[index];
    const matching m = {loops, nodes, uses, node->dtype};
    rl_fusion fusion = {0};
    /* The loads of a sum hide behind the divider. */
    if (node->op == RL_OP_FUNCTION + RL_FN_sqrt && is_private_sum(&m, node->arguments[0])) {
        fusion = with_products(&m, &nodes[node->arguments[0]], loops->roots[m.dtype]);
        if (fusion.loop)
            take(&m, node->arguments[0]);
        return fusion;
    }
    if ((!is_sum(node) && node->op != RL_OP_MULTIPLY) || !loops->sum_of_four[m.dtype])
        return fusion;
    fusion = with_squared_difference(&m, index);
    if (!fusion.loop && is_sum(node))
        fusion = with_products(&m, node, loops->fused[m.dtype]);
    return fusion.loop ? fusion : with_chain(&m, node);
}
