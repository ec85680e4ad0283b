/* Decimals: integers of 128 bits with a scale. Sums, products, remainders, comparisons and rounding
 * are exact; anything else, and anything beside a float that is not a constant, is done in f64. */
#include "expr/literal.h"
#include "expr/value.h"

static int emit(rl_program *program, rl_op op, int a, int b) {
    return rl_emit(program, op, a, b, RL_NEVER);
}

static int64_t whole_digits(const rl_value *value) {
    return value->logical->precision - value->logical->scale;
}

static int digits_of(rl_wide value) {
    int count = 1;
    for (; value / 10; value /= 10)
        count++;
    return count;
}

/* Gives `value` its type. Where the precision may pass the limit, the digits are checked. */
static rl_value typed(rl_program *program, rl_value value, int64_t precision, int64_t scale) {
    if (precision > RL_DECIMAL_DIGITS) {
        const rl_wide limit = rl_power_of_ten(RL_DECIMAL_DIGITS);
        const int is_high = emit(program, RL_OP_AT_MOST, rl_wide_node(program, limit), value.node);
        const int is_low = emit(program, RL_OP_AT_MOST, value.node, rl_wide_node(program, -limit));
        rl_overflows_where(program, &value, rl_or(program, is_high, is_low));
    }
    value.kind = RL_INTEGER;
    const ridge_logical_type type = {.kind = RIDGE_LOGICAL_DECIMAL,
                                     .precision =
                                         rl_clamp(rl_max(precision, scale), 1, RL_DECIMAL_DIGITS),
                                     .scale = scale};
    return rl_with_logical(value, rl_new_logical(program->arena, type));
}

/* An addition, a subtraction or a multiplication, of as many digits as `precision` says. */
static rl_value arithmetic(rl_program *program, rl_op op, const rl_value *a, const rl_value *b,
                           int64_t precision, int64_t scale) {
    rl_value result = rl_derived(program, RL_INTEGER, a, b);
    result.node = emit(program, op, a->node, b->node);
    if (precision > RL_DECIMAL_DIGITS)
        rl_overflows_where(program, &result,
                           emit(program, RL_OP_ADD_OVERFLOWS + (op - RL_OP_ADD), a->node, b->node));
    return typed(program, result, precision, scale);
}

static rl_value constant(rl_program *program, rl_wide digits, int64_t scale) {
    return typed(program, (rl_value){.node = rl_wide_node(program, digits), .is_literal = true},
                 digits_of(digits), scale);
}

/* To a scale that is at least its own. */
static rl_value rescaled(rl_program *program, rl_value value, int64_t scale) {
    while (value.logical->scale < scale) {
        const int64_t step = rl_min(scale - value.logical->scale, RL_DECIMAL_DIGITS - 1);
        const rl_value factor = constant(program, rl_power_of_ten(step), 0);
        value = arithmetic(program, RL_OP_MULTIPLY, &value, &factor,
                           value.logical->precision + step, value.logical->scale + step);
    }
    return value;
}

static rl_value as_real(rl_program *program, rl_value value) {
    if (!rl_is_decimal(value.logical))
        return value;
    const int64_t scale = value.logical->scale;
    rl_value result = rl_derived(program, RL_DOUBLE, &value, &value);
    result.node = emit(program, scale < 0 ? RL_OP_MULTIPLY : RL_OP_DIVIDE,
                       rl_convert(program, value.node, RL_DTYPE_F64),
                       rl_real_node(program, RL_DTYPE_F64, rl_real_power_of_ten(rl_abs(scale))));
    return result;
}

/* Makes a decimal of the value, if it is exactly one. */
static bool make_exact(rl_program *program, const rl_ast *ast, rl_value *value) {
    const rl_scalar known = program->nodes[value->node].constant;
    rl_decimal decimal;
    if (rl_is_decimal(value->logical))
        return true;
    if (value->kind <= RL_INTEGER) {
        const int precision = (int)rl_max(digits_of(value->low), digits_of(value->high));
        value->node = rl_convert(program, value->node, RL_DTYPE_I128);
        *value = typed(program, *value, precision, 0);
        return true;
    }
    if (!value->is_literal)
        return false;
    if (value->kind == RL_TEXT && !rl_parse_decimal(known.text, &decimal))
        rl_reject(program->arena, ast->span, "%.*s is not a number of at most 38 digits",
                  RL_QUOTE(ast->span));
    if (value->kind != RL_TEXT && !rl_decimal_of_constant(ast, known.real, &decimal))
        return false;
    *value = constant(program, decimal.digits, decimal.scale);
    return true;
}

/* floor, ceil, trunc or round, to a scale of 0. The magnitude is rounded, and the sign put back. */
static rl_value rounded(rl_program *program, rl_function function, rl_value value) {
    const int64_t scale = value.logical->scale;
    if (scale <= 0)
        return rescaled(program, value, 0);
    /* Past 38 places every value is under a tenth, as the largest divisor makes it too. */
    const rl_wide largest = ~((unsigned __int128)1 << 127);
    const rl_wide one = scale > RL_DECIMAL_DIGITS ? largest : rl_power_of_ten(scale);
    const rl_wide half = scale > RL_DECIMAL_DIGITS ? largest : one / 2;
    const int zero = rl_wide_node(program, 0), divisor = rl_wide_node(program, one);
    const int is_negative = emit(program, RL_OP_LESS, value.node, zero);
    const int size = emit(program, RL_OP_ABS, value.node, RL_NEVER);
    int whole = emit(program, RL_OP_DIVIDE, size, divisor);
    const int rest =
        emit(program, RL_OP_SUBTRACT, size, emit(program, RL_OP_MULTIPLY, whole, divisor));
    const int has_rest = emit(program, RL_OP_UNEQUAL, rest, zero);
    const int goes_up = function == RL_FN_round
                            ? emit(program, RL_OP_AT_MOST, rl_wide_node(program, half), rest)
                        : function == RL_FN_floor ? rl_and(program, has_rest, is_negative)
                        : function == RL_FN_ceil  ? rl_unless(program, has_rest, is_negative)
                                                  : RL_NEVER;
    whole = emit(program, RL_OP_ADD, whole, rl_convert(program, goes_up, RL_DTYPE_I128));
    value.node = rl_emit(program, RL_OP_SELECT, is_negative,
                         emit(program, RL_OP_NEGATE, whole, RL_NEVER), whole);
    return typed(program, value, rl_max(whole_digits(&value), 0) + 1, 0);
}

rl_value rl_narrow_decimal(rl_program *program, rl_value value) {
    rl_value result = rl_derived(program, RL_INTEGER, &value, &value);
    result.node = rl_convert(program, value.node, RL_DTYPE_I64);
    rl_overflows_where(
        program, &result,
        emit(program, RL_OP_UNEQUAL, value.node, rl_convert(program, result.node, RL_DTYPE_I128)));
    return rl_within(program, result, INT64_MIN, INT64_MAX);
}

/* A decimal that overflows at the other's scale lies beyond all of those, so its sign decides. */
static rl_value comparison(rl_program *program, rl_ast_opcode opcode, const rl_value *pair) {
    const rl_op op = RL_OP_EQUAL + (opcode - RL_AST_EQUAL);
    const int coarse = pair[1].logical->scale < pair[0].logical->scale;
    int nodes[] = {pair[0].node, pair[1].node}, signs[2];
    signs[coarse] = nodes[coarse];
    signs[!coarse] = rl_wide_node(program, 0);
    rl_value finer = pair[coarse];
    finer.overflow = RL_NEVER;
    finer = rescaled(program, finer, pair[!coarse].logical->scale);
    nodes[coarse] = finer.node;
    rl_value result = rl_derived(program, RL_BOOL, &pair[0], &pair[1]);
    result.node =
        rl_emit(program, RL_OP_SELECT, finer.overflow, emit(program, op, signs[0], signs[1]),
                emit(program, op, nodes[0], nodes[1]));
    return result;
}

/* For the opcodes that bring two decimals to one scale. */
static rl_value at_one_scale(rl_program *program, const rl_ast *ast, rl_value *given,
                             rl_value *pair) {
    const int64_t scale = rl_max(pair[0].logical->scale, pair[1].logical->scale);
    for (int i = 0; i < 2; i++)
        pair[i] = rescaled(program, pair[i], scale);
    const int64_t precision = rl_max(pair[0].logical->precision, pair[1].logical->precision);
    const int a = pair[0].node, b = pair[1].node;
    rl_value result = rl_derived(program, RL_INTEGER, &pair[0], &pair[1]);
    switch (ast->opcode) {
    case RL_AST_WHERE:
        result = rl_select(program, ast, given);
        break;
    case RL_AST_MIN:
    case RL_AST_MAX:
        result.node = emit(program, ast->opcode == RL_AST_MIN ? RL_OP_MIN : RL_OP_MAX, a, b);
        break;
    case RL_AST_REMAINDER:
        result.null =
            rl_or(program, result.null, emit(program, RL_OP_EQUAL, b, rl_wide_node(program, 0)));
        result.node = emit(program, RL_OP_SUBTRACT, a,
                           emit(program, RL_OP_MULTIPLY, emit(program, RL_OP_DIVIDE, a, b), b));
        break;
    default:
        return arithmetic(program, RL_OP_ADD + (ast->opcode - RL_AST_ADD), &pair[0], &pair[1],
                          precision + 1, scale);
    }
    return typed(program, result, precision, scale);
}

static rl_value in_f64(rl_program *program, const rl_ast *ast, rl_value *given) {
    for (int i = 0; i < ast->count; i++)
        given[i] = as_real(program, given[i]);
    return rl_apply_to_plain(program, ast, given);
}

rl_value rl_apply_to_decimals(rl_program *program, const rl_ast *ast, rl_value *given) {
    const int first = ast->opcode == RL_AST_WHERE;
    rl_value *pair = given + first, value = given[0];
    switch (ast->opcode) {
    case RL_AST_SUMMAND:
        return value;
    case RL_AST_NEGATE:
    case RL_AST_ABS:
        value.node = emit(program, ast->opcode == RL_AST_ABS ? RL_OP_ABS : RL_OP_NEGATE, value.node,
                          RL_NEVER);
        return rl_with_logical(value, value.logical);
    case RL_AST_CAST:
        if (rl_kind_of_type(ast->detail) != RL_INTEGER)
            return in_f64(program, ast, given);
        return rl_cast(program, rl_narrow_decimal(program, rounded(program, RL_FN_trunc, value)),
                       ast->detail);
    case RL_AST_FUNCTION:
        return ast->detail < RL_FN_sqrt ? rounded(program, ast->detail, value)
                                        : in_f64(program, ast, given);
    case RL_AST_LIKE:
    case RL_AST_DIVIDE:
    case RL_AST_POWER:
        return in_f64(program, ast, given);
    default:
        break;
    }
    for (int i = 0; i < 2; i++)
        if (!make_exact(program, ast->arguments[first + i], &pair[i]))
            return in_f64(program, ast, given);
    if (rl_compares(ast->opcode))
        return comparison(program, ast->opcode, pair);
    if (ast->opcode != RL_AST_MULTIPLY)
        return at_one_scale(program, ast, given, pair);
    const int64_t scale = pair[0].logical->scale + pair[1].logical->scale;
    if (rl_abs(scale) > RL_DECIMAL_DIGITS)
        return in_f64(program, ast, given);
    return arithmetic(program, RL_OP_MULTIPLY, &pair[0], &pair[1],
                      pair[0].logical->precision + pair[1].logical->precision, scale);
}
