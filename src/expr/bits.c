/* & | ~ xor and the shifts, on integers as if in 64 bits of two's complement. */
#include "expr/value.h"

bool rl_works_on_bits(const rl_ast *ast, const rl_value *arguments) {
    if (ast->opcode == RL_AST_SHIFT_LEFT || ast->opcode == RL_AST_SHIFT_RIGHT)
        return true;
    if (ast->opcode != RL_AST_XOR && (ast->opcode > RL_AST_NOT || !ast->detail))
        return false;
    for (int i = 0; i < ast->count; i++)
        if (arguments[i].kind == RL_INTEGER && !arguments[i].is_untyped && !arguments[i].logical)
            return true;
    return false;
}

static void check_integers(rl_program *program, const rl_ast *ast, const rl_value *arguments) {
    for (int i = 0; i < ast->count; i++) {
        const rl_value *own = &arguments[i];
        const rl_span span = ast->arguments[i]->span,
                      other = ast->arguments[ast->count - 1 - i]->span;
        if (own->kind == RL_BOOL && ast->opcode <= RL_AST_XOR)
            rl_reject(program->arena, other,
                      "%.*s is a number, where a condition is needed beside %.*s; compare it with "
                      "something, or put brackets round the operation on bits",
                      RL_QUOTE(other), RL_QUOTE(span));
        if (own->kind != RL_INTEGER || own->logical)
            rl_reject(program->arena, span, "%.*s is %s, where an integer is needed",
                      RL_QUOTE(span), rl_is_real(own->kind) ? "a float" : rl_describe(own));
    }
    if (ast->opcode == RL_AST_NOT && ast->detail == RL_BITWISE_IN_DOUBT)
        rl_reject(program->arena, ast->span,
                  "write ~(a + b) or (~a) + b, to say what ~ applies to");
}

/* The operation on their nodes, in a dtype that holds both and the result. */
static rl_value combined(rl_program *program, rl_op op, rl_value a, rl_value b, int64_t low,
                         int64_t high) {
    const rl_dtype needed = low < INT32_MIN || high > INT32_MAX ? RL_DTYPE_I64 : RL_DTYPE_I32;
    const rl_dtype dtype =
        rl_max(needed, rl_max(program->nodes[a.node].dtype, program->nodes[b.node].dtype));
    const int x = rl_convert(program, a.node, dtype), y = rl_convert(program, b.node, dtype);
    rl_value result = rl_derived(program, RL_INTEGER, &a, &b);
    result.node = rl_emit(program, op, x, y, RL_NEVER);
    return rl_within(program, result, low, high);
}

static rl_value bitwise(rl_program *program, rl_op op, rl_value a, rl_value b) {
    int64_t low, high;
    rl_range_of_bits(op, a.low, a.high, b.low, b.high, &low, &high);
    return combined(program, op, a, b, low, high);
}

static rl_value clamped(rl_program *program, rl_value count, int64_t most) {
    if (count.low < 0)
        count = rl_operate(program, RL_AST_MAX, count, rl_integer_value(program, 0));
    return count.high > most
               ? rl_operate(program, RL_AST_MIN, count, rl_integer_value(program, most))
               : count;
}

static rl_value times_power_of_two(rl_program *program, rl_value value, rl_value exponent) {
    const rl_value power =
        combined(program, RL_OP_SHIFT_LEFT, rl_integer_value(program, 1), exponent,
                 (int64_t)1 << exponent.low, (int64_t)1 << exponent.high);
    return rl_arithmetic(program, RL_OP_MULTIPLY, value, power);
}

/* 2^62 is the largest power that is an integer, and times 4 it overflows all but 0. */
static rl_value shifted_left(rl_program *program, rl_value value, rl_value count) {
    enum { MOST = 62 };
    value = times_power_of_two(program, value, clamped(program, count, MOST));
    if (count.high <= MOST)
        return value;
    const rl_value rest = rl_arithmetic(program, RL_OP_SUBTRACT, clamped(program, count, MOST + 2),
                                        rl_integer_value(program, MOST));
    return times_power_of_two(program, value, clamped(program, rest, 2));
}

static rl_value shifted_right(rl_program *program, rl_value value, rl_value count) {
    count = clamped(program, count, 8 * rl_dtype_bytes(program->nodes[value.node].dtype) - 1);
    return combined(program, RL_OP_SHIFT_RIGHT, value, count,
                    value.low >> (value.low < 0 ? count.low : count.high),
                    value.high >> (value.high < 0 ? count.high : count.low));
}

rl_value rl_apply_to_bits(rl_program *program, const rl_ast *ast, const rl_value *arguments) {
    check_integers(program, ast, arguments);
    const rl_value a = arguments[0];
    if (ast->opcode == RL_AST_NOT)
        return rl_arithmetic(program, RL_OP_SUBTRACT, rl_integer_value(program, -1), a);
    rl_value b = arguments[1];
    if (ast->opcode <= RL_AST_XOR)
        return bitwise(program,
                       ast->opcode == RL_AST_XOR   ? RL_OP_XOR
                       : ast->opcode == RL_AST_AND ? RL_OP_AND
                                                   : RL_OP_OR,
                       a, b);
    const int is_negative =
        b.low < 0 ? rl_operate(program, RL_AST_LESS, b, rl_integer_value(program, 0)).node
                  : RL_NEVER;
    rl_value result =
        (ast->opcode == RL_AST_SHIFT_LEFT ? shifted_left : shifted_right)(program, a, b);
    rl_overflows_where(program, &result, is_negative);
    return result;
}
