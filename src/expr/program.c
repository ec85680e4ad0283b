/* Building a program, with constants folded and common subexpressions shared. */
#include "expr/program.h"

#include "base/hash.h"
#include "cpu/detect.h"

RL_VARIANTS_F64(rl_loops, rl_expr_loops);

const rl_loops *rl_loops_of(const ridge_context *context) {
    return rl_expr_loops[context->isa];
}

rl_loop *rl_loop_for(const rl_program *program, const rl_node *node) {
    const rl_loops *loops = rl_loops_of(program->arena->context);
    const rl_dtype dtype = program->nodes[node->arguments[node->op == RL_OP_SELECT]].dtype;
    return node->op == RL_OP_CONVERT ? loops->convert[dtype][node->dtype]
                                     : loops->apply[node->op][dtype];
}

double rl_flops_of(const rl_node *node) {
    enum { DIVISION_FLOPS = 8, FUNCTION_FLOPS = 40 };
    if (node->op <= RL_OP_ROW)
        return node->dtype == RL_DTYPE_TEXT ? FUNCTION_FLOPS : 0;
    const bool is_real = node->dtype == RL_DTYPE_F32 || node->dtype == RL_DTYPE_F64;
    if (node->op > RL_OP_FUNCTION + RL_FN_sqrt || node->op == RL_OP_LIKE ||
        (node->op == RL_OP_REMAINDER && is_real))
        return FUNCTION_FLOPS;
    const bool divides = node->op == RL_OP_DIVIDE || node->op == RL_OP_REMAINDER ||
                         node->op == RL_OP_FUNCTION + RL_FN_sqrt;
    return divides ? DIVISION_FLOPS : 1;
}

void rl_range_of_bits(rl_op op, int64_t a_low, int64_t a_high, int64_t b_low, int64_t b_high,
                      int64_t *low, int64_t *high) {
    const int64_t least = rl_min(a_low, b_low), most = rl_max(rl_max(a_high, b_high), ~least);
    *high = INT64_MAX >> (__builtin_clzll((uint64_t)most | 1) - 1);
    *low = least < 0 ? ~*high : 0;
    if (op == RL_OP_AND && (a_low >= 0 || b_low >= 0)) {
        *low = 0;
        *high = rl_min(a_low < 0 ? INT64_MAX : a_high, b_low < 0 ? INT64_MAX : b_high);
    }
}

typedef struct node_key {
    const rl_node *nodes, *wanted;
} node_key;

static bool is_node(const void *key, uint32_t entry) {
    const node_key *k = key;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): constants are equal by bits. */
    return !memcmp(&k->nodes[entry], k->wanted, sizeof *k->wanted);
}

/* By hash consing. */
int rl_add_node(rl_program *program, rl_node node) {
    const rl_hash_table old = program->known;
    if (2 * (uint64_t)program->count >= old.mask) {
        const int64_t slots = rl_max(4 * (int64_t)(old.mask + 1), 64);
        program->known = (rl_hash_table){RL_TAKE(program->arena, uint64_t, slots), slots - 1};
        rl_rehash(&program->known, old.slots, old.slots ? (int64_t)old.mask + 1 : 0);
    }
    const int64_t used = node.op == RL_OP_CONSTANT ? rl_dtype_bytes(node.dtype) : 0;
    memset((char *)&node.constant + used, 0, sizeof node.constant - (size_t)used);
    const uint64_t hash = rl_hash_bytes(0, &node, sizeof node);
    uint64_t *slot =
        rl_find_slot(&program->known, hash, is_node, &(node_key){program->nodes, &node});
    if (!*slot) {
        RL_APPEND(program->arena, program->nodes, program->count, node);
        rl_fill_slot(slot, hash, (uint32_t)program->count - 1);
    }
    return (int)rl_entry_in(slot);
}

void rl_start_program(rl_program *program, rl_arena *arena) {
    *program = (rl_program){.arena = arena};
    rl_add_node(program, (rl_node){.constant.truth = false});
    rl_add_node(program, (rl_node){.constant.truth = true});
}

/* Constants go through the very loop that would have computed them. */
static int fold_or_add(rl_program *program, rl_node node) {
    const rl_node *nodes = program->nodes;
    const int *given = node.arguments;
    for (int i = 0; i < RL_COUNT(node.arguments); i++)
        if (nodes[given[i]].op != RL_OP_CONSTANT)
            return rl_add_node(program, node);
    rl_node folded = {.op = RL_OP_CONSTANT, .dtype = node.dtype};
    rl_loop_for(program, &node)(&folded.constant, &nodes[given[0]].constant,
                                &nodes[given[1]].constant, &nodes[given[2]].constant, NULL, 1);
    return rl_add_node(program, folded);
}

int rl_emit(rl_program *program, rl_op op, int a, int b, int c) {
    const bool commutes = op == RL_OP_ADD || op == RL_OP_MULTIPLY || op == RL_OP_AND ||
                          op == RL_OP_OR || op == RL_OP_EQUAL || op == RL_OP_UNEQUAL;
    if (commutes && a > b)
        return rl_emit(program, op, b, a, c);
    if ((op == RL_OP_AND || op == RL_OP_OR) && (a <= RL_ALWAYS || a == b))
        return (a == RL_ALWAYS) == (op == RL_OP_AND) ? b : a;
    if (op == RL_OP_NOT && program->nodes[a].op == RL_OP_NOT)
        return program->nodes[a].arguments[0];
    if (op == RL_OP_SELECT && (a <= RL_ALWAYS || b == c))
        return a == RL_ALWAYS ? b : c;
    const bool tests = op >= RL_OP_EQUAL && op < RL_OP_FUNCTION;
    const rl_dtype dtype = tests ? RL_DTYPE_BOOL : program->nodes[op == RL_OP_SELECT ? b : a].dtype;
    return fold_or_add(program, (rl_node){op, dtype, {a, b, c}});
}

int rl_convert(rl_program *program, int node, rl_dtype dtype) {
    const rl_dtype from = program->nodes[node].dtype;
    if (from == dtype)
        return node;
    if (from == RL_DTYPE_BOOL && dtype != RL_DTYPE_I32)
        return rl_convert(program, rl_convert(program, node, RL_DTYPE_I32), dtype);
    const bool has_half = from >= RL_DTYPE_F16 || dtype >= RL_DTYPE_F16;
    const bool has_f32 = from == RL_DTYPE_F32 || dtype == RL_DTYPE_F32;
    if (has_half && !has_f32)
        return rl_convert(program, rl_convert(program, node, RL_DTYPE_F32), dtype);
    if (has_f32 && !has_half && from != RL_DTYPE_I32 && from != RL_DTYPE_F64 &&
        dtype != RL_DTYPE_F64)
        return rl_convert(program, rl_convert(program, node, RL_DTYPE_F64), dtype);
    if ((from == RL_DTYPE_F64 && dtype == RL_DTYPE_I32) ||
        (from == RL_DTYPE_I32 && dtype == RL_DTYPE_I128))
        return rl_convert(program, rl_convert(program, node, RL_DTYPE_I64), dtype);
    return fold_or_add(program, (rl_node){RL_OP_CONVERT, dtype, {node}});
}

int rl_integer_node(rl_program *program, rl_dtype dtype, int64_t value) {
    const rl_node node = {RL_OP_CONSTANT, RL_DTYPE_I64, .constant.integer = value};
    return rl_convert(program, rl_add_node(program, node), dtype);
}

int rl_wide_node(rl_program *program, __int128 value) {
    const rl_scalar constant = {.halves = {(uint64_t)value, (uint64_t)(value >> 64)}};
    return rl_add_node(program, (rl_node){RL_OP_CONSTANT, RL_DTYPE_I128, .constant = constant});
}

int rl_real_node(rl_program *program, rl_dtype dtype, double value) {
    const rl_node node = {RL_OP_CONSTANT, RL_DTYPE_F64, .constant.real = value};
    return rl_convert(program, rl_add_node(program, node), dtype);
}
