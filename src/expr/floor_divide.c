/* a // b, as Python and NumPy have it. */
#include "expr/value.h"

static int binary(rl_program *program, rl_op op, int a, int b) {
    return rl_emit(program, op, a, b, RL_NEVER);
}

static int constant_like(rl_program *program, int node, double value) {
    return rl_real_node(program, program->nodes[node].dtype, value);
}

/* One less where the division towards zero left a rest whose sign is not the divisor's. */
static int rounded_down(rl_program *program, int quotient, int rest, int divisor) {
    const int zero = constant_like(program, rest, 0);
    const int is_above =
        rl_emit(program, RL_OP_SELECT, binary(program, RL_OP_LESS, divisor, zero),
                binary(program, RL_OP_LESS, zero, rest), binary(program, RL_OP_LESS, rest, zero));
    return binary(program, RL_OP_SUBTRACT, quotient,
                  rl_convert(program, is_above, program->nodes[rest].dtype));
}

static rl_value of_integers(rl_program *program, rl_value a, rl_value b) {
    if (b.is_literal && b.low > 0) {
        rl_value result = rl_floor_quotient(program, a, b.low);
        result.source = result.cast = 0;
        return result;
    }
    const int64_t most = a.low == INT64_MIN ? INT64_MAX : rl_max(a.high, -a.low);
    const rl_dtype dtype = most > INT32_MAX ? RL_DTYPE_I64 : program->nodes[b.node].dtype;
    const int x = rl_convert(program, a.node, dtype), y = rl_convert(program, b.node, dtype);
    rl_value result = rl_derived(program, RL_INTEGER, &a, &b);
    if (b.low <= 0 && b.high >= 0)
        result.null = rl_or(program, result.null,
                            binary(program, RL_OP_EQUAL, y, constant_like(program, y, 0)));
    if (a.low == INT64_MIN && b.low < 0)
        rl_overflows_where(
            program, &result,
            rl_and(program, binary(program, RL_OP_EQUAL, x, constant_like(program, x, -0x1p63)),
                   binary(program, RL_OP_EQUAL, y, constant_like(program, y, -1))));
    const int quotient = binary(program, RL_OP_DIVIDE, x, y);
    const int rest =
        binary(program, RL_OP_SUBTRACT, x, binary(program, RL_OP_MULTIPLY, quotient, y));
    result.node = rounded_down(program, quotient, rest, y);
    return rl_within(program, result, rl_min(a.low, -most), most);
}

/* floor(a / b) would be one too high where the quotient rounds up to a whole number, as in 1 //
 * 0.1. a less its exact remainder is a multiple of b, so that quotient is near the right one. */
static rl_value of_floats(rl_program *program, rl_value a, rl_value b) {
    rl_value result = rl_operate(program, RL_AST_DIVIDE, a, b);
    const rl_dtype dtype = program->nodes[result.node].dtype;
    const int x = rl_convert(program, a.node, dtype), y = rl_convert(program, b.node, dtype);
    const int rest = binary(program, RL_OP_REMAINDER, x, y);
    const int multiple = binary(program, RL_OP_SUBTRACT, x, rest);
    const int near = rounded_down(program, binary(program, RL_OP_DIVIDE, multiple, y), rest, y);
    const int below = binary(program, RL_OP_FUNCTION + RL_FN_floor, near, RL_NEVER);
    const int is_short = binary(program, RL_OP_LESS, constant_like(program, x, 0.5),
                                binary(program, RL_OP_SUBTRACT, near, below));
    const int whole = binary(program, RL_OP_ADD, below, rl_convert(program, is_short, dtype));
    const int with_sign = binary(program, RL_OP_FUNCTION + RL_FN_copysign, whole, result.node);
    result.node = rl_emit(program, RL_OP_SELECT,
                          binary(program, RL_OP_EQUAL, y, constant_like(program, y, 0)),
                          result.node, with_sign);
    return result;
}

rl_value rl_floor_divide(rl_program *program, rl_value a, rl_value b) {
    return (a.kind == RL_INTEGER && b.kind == RL_INTEGER ? of_integers : of_floats)(program, a, b);
}
