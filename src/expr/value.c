#include "expr/value.h"

#include "base/calendar.h"

#include <math.h>

static rl_dtype dtype_of_range(rl_wide low, rl_wide high) {
    return low >= INT32_MIN && high <= INT32_MAX ? RL_DTYPE_I32 : RL_DTYPE_I64;
}

static rl_dtype dtype_of(const rl_value *value) {
    static const rl_dtype dtypes[] = {[RL_BOOL] = RL_DTYPE_BOOL,
                                      [RL_FLOAT] = RL_DTYPE_F32,
                                      [RL_DOUBLE] = RL_DTYPE_F64,
                                      [RL_TEXT] = RL_DTYPE_TEXT};
    return value->kind == RL_INTEGER ? dtype_of_range(value->low, value->high)
                                     : dtypes[value->kind];
}

static int binary(rl_program *program, rl_op op, int a, int b) {
    return rl_emit(program, op, a, b, RL_NEVER);
}

static int unary(rl_program *program, rl_op op, int a) {
    return binary(program, op, a, RL_NEVER);
}

rl_value rl_literal_value(rl_program *program, const rl_literal *literal) {
    rl_value value = {.kind = literal->kind, .is_literal = true};
    if (value.kind == RL_INTEGER) {
        value.low = value.high = literal->value.integer;
        value.node = rl_integer_node(program, dtype_of(&value), value.low);
    } else {
        value.node = rl_add_node(
            program, (rl_node){RL_OP_CONSTANT, dtype_of(&value), .constant = literal->value});
    }
    return value;
}

rl_value rl_integer_value(rl_program *program, int64_t number) {
    return rl_literal_value(program, &(rl_literal){RL_INTEGER, {.integer = number}});
}

rl_value rl_column_value(rl_program *program, const ridge_column *column, int index, int is_alive) {
    rl_value value = {.kind = rl_kind_of(column), .source = index + 1, .logical = column->logical};
    if (value.kind == RL_INTEGER && column->form == RIDGE_FORM_NUMBER)
        rl_type_range(column->type, &value.low, &value.high);
    if (column->nulls)
        value.null = rl_add_node(program, (rl_node){RL_OP_LOAD, .detail = rl_input(index, true)});
    const int guard = value.kind == RL_TEXT ? rl_unless(program, is_alive, value.null) : RL_NEVER;
    const rl_dtype dtype = column->form == RIDGE_FORM_INT128 ? RL_DTYPE_I128 : dtype_of(&value);
    value.node =
        rl_add_node(program, (rl_node){RL_OP_LOAD, dtype, {guard}, rl_input(index, false)});
    if (rl_is_decimal(value.logical)) {
        value.node = rl_convert(program, value.node, RL_DTYPE_I128);
    } else if (value.kind == RL_INTEGER && column->type == RIDGE_U64) {
        const int zero = rl_integer_node(program, RL_DTYPE_I64, 0);
        value.overflow =
            rl_unless(program, binary(program, RL_OP_LESS, value.node, zero), value.null);
    }
    return value;
}

rl_value rl_derived(rl_program *program, rl_kind kind, const rl_value *a, const rl_value *b) {
    return (rl_value){.kind = kind,
                      .null = rl_or(program, a->null, b->null),
                      .overflow = rl_or(program, a->overflow, b->overflow),
                      .is_literal = a->is_literal && b->is_literal};
}

void rl_overflows_where(rl_program *program, rl_value *value, int node) {
    value->overflow = rl_or(program, value->overflow, rl_unless(program, node, value->null));
}

static bool is_constant(const rl_program *program, const rl_value *value) {
    return program->nodes[value->node].op == RL_OP_CONSTANT;
}

/* Gives an integer its node, in the dtype that its range calls for. */
static rl_value settled(rl_program *program, rl_value value, int node, rl_wide low, rl_wide high) {
    value.node = node;
    value.low = low < INT64_MIN || low > INT64_MAX ? INT64_MIN : (int64_t)low;
    value.high = high < INT64_MIN || high > INT64_MAX ? INT64_MAX : (int64_t)high;
    if (is_constant(program, &value)) {
        const int wide = rl_convert(program, node, RL_DTYPE_I64);
        value.low = value.high = program->nodes[wide].constant.integer;
    }
    value.node = rl_convert(program, node, dtype_of(&value));
    return value;
}

rl_value rl_within(rl_program *program, rl_value value, int64_t low, int64_t high) {
    return settled(program, value, value.node, low, high);
}

const char *rl_describe(const rl_value *value) {
    return value->kind == RL_TEXT   ? "text"
           : value->kind == RL_BOOL ? "a truth value"
                                    : rl_logical_name(value->logical);
}

static rl_value as_number(rl_program *program, const rl_ast *ast, rl_value value) {
    if (value.kind == RL_TEXT)
        rl_reject(program->arena, ast->span, "%.*s is text, where a number is needed",
                  RL_QUOTE(ast->span));
    if (value.kind != RL_BOOL)
        return value;
    return settled(program, rl_derived(program, RL_INTEGER, &value, &value), value.node, 0, 1);
}

static rl_value null_of_kind(rl_program *program, rl_kind kind) {
    rl_value value = rl_literal_value(program, &(rl_literal){kind, {.text = {NULL, 0}}});
    value.null = RL_ALWAYS;
    return value;
}

rl_value rl_as_condition(rl_program *program, const rl_ast *ast, rl_value value) {
    if (value.is_untyped)
        return null_of_kind(program, RL_BOOL);
    if (value.kind != RL_BOOL)
        rl_reject(program->arena, ast->span,
                  "%.*s is %s, where a condition is needed; compare it with something",
                  RL_QUOTE(ast->span), rl_describe(&value));
    return value;
}

static rl_kind real_kind(const rl_value *a, const rl_value *b) {
    const bool a_suits = a->kind == RL_FLOAT || a->is_literal || a->is_untyped;
    const bool b_suits = b->kind == RL_FLOAT || b->is_literal || b->is_untyped;
    return a_suits && b_suits && (a->kind == RL_FLOAT || b->kind == RL_FLOAT) ? RL_FLOAT
                                                                              : RL_DOUBLE;
}

static rl_kind common_kind(const rl_value *a, const rl_value *b) {
    return a->kind == b->kind ? a->kind : real_kind(a, b);
}

/* The nodes of two values of one kind, or of two numbers, in a dtype of `kind` that holds both. */
static void align(rl_program *program, rl_kind kind, const rl_value *a, const rl_value *b,
                  int nodes[2]) {
    const rl_dtype dtype = dtype_of(
        &(rl_value){.kind = kind, .low = rl_min(a->low, b->low), .high = rl_max(a->high, b->high)});
    nodes[0] = rl_convert(program, a->node, dtype);
    nodes[1] = rl_convert(program, b->node, dtype);
}

static rl_value in_kind(rl_program *program, rl_op op, rl_kind kind, const rl_value *a,
                        const rl_value *b) {
    int nodes[2];
    align(program, kind, a, b, nodes);
    rl_value result = rl_derived(program, kind, a, b);
    result.node = binary(program, op, nodes[0], nodes[1]);
    return result;
}

rl_value rl_arithmetic(rl_program *program, rl_op op, rl_value a, rl_value b) {
    if (common_kind(&a, &b) != RL_INTEGER)
        return in_kind(program, op, common_kind(&a, &b), &a, &b);
    rl_wide low = 0, high = 0;
    for (int corner = 0; corner < 4; corner++) {
        const rl_wide x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low;
        const rl_wide z = op == RL_OP_ADD ? x + y : op == RL_OP_SUBTRACT ? x - y : x * y;
        low = !corner || z < low ? z : low;
        high = !corner || z > high ? z : high;
    }
    const rl_dtype dtype = rl_max(dtype_of_range(low, high), rl_max(dtype_of(&a), dtype_of(&b)));
    const int x = rl_convert(program, a.node, dtype), y = rl_convert(program, b.node, dtype);
    rl_value result = rl_derived(program, RL_INTEGER, &a, &b);
    if (low < INT64_MIN || high > INT64_MAX)
        rl_overflows_where(program, &result,
                           binary(program, RL_OP_ADD_OVERFLOWS + (op - RL_OP_ADD), x, y));
    return settled(program, result, binary(program, op, x, y), low, high);
}

/* Towards zero, by a divisor from 2 up that fits the dividend's dtype: Granlund and Montgomery's
 * multiplication. The multiplier is too large by less than 1, which no magnitude of that dtype can
 * turn into a wrong quotient. */
static int quotient_by(rl_program *program, int dividend, int64_t divisor) {
    const rl_dtype dtype = program->nodes[dividend].dtype;
    const int shift = 63 - __builtin_clzll((uint64_t)divisor - 1);
    const rl_wide power = (rl_wide)1 << (8 * rl_dtype_bytes(dtype) + shift);
    const int multiplier = rl_integer_node(program, dtype, (int64_t)((power - 1) / divisor + 1));
    return rl_emit(program, RL_OP_QUOTIENT, dividend, multiplier,
                   rl_integer_node(program, dtype, shift));
}

/* By a divisor from 1 up that fits the dividend's dtype, without a division. */
static int remainder_by(rl_program *program, int dividend, int64_t divisor) {
    const rl_dtype dtype = program->nodes[dividend].dtype;
    if (!(divisor & (divisor - 1)))
        return binary(program, RL_OP_LOW_BITS, dividend,
                      rl_integer_node(program, dtype, divisor - 1));
    const int whole = binary(program, RL_OP_MULTIPLY, quotient_by(program, dividend, divisor),
                             rl_integer_node(program, dtype, divisor));
    return binary(program, RL_OP_SUBTRACT, dividend, whole);
}

/* For a negative value, floor(a / d) is (a + 1) / d - 1 towards zero. */
rl_value rl_floor_quotient(rl_program *program, rl_value value, int64_t divisor) {
    if (divisor == 1)
        return value;
    const rl_dtype dtype = rl_max(dtype_of(&value), dtype_of_range(0, divisor));
    const int a = rl_convert(program, value.node, dtype), zero = rl_integer_node(program, dtype, 0);
    int node;
    if (!(divisor & (divisor - 1))) {
        node = binary(program, RL_OP_SHIFT_RIGHT, a,
                      rl_integer_node(program, dtype, __builtin_ctzll((uint64_t)divisor)));
    } else if (value.low < 0) {
        const int sign = binary(program, RL_OP_MAX, binary(program, RL_OP_MIN, a, zero),
                                rl_integer_node(program, dtype, -1));
        node = binary(program, RL_OP_ADD, sign,
                      quotient_by(program, binary(program, RL_OP_SUBTRACT, a, sign), divisor));
    } else {
        node = quotient_by(program, a, divisor);
    }
    return settled(program, rl_derived(program, RL_INTEGER, &value, &value), node,
                   rl_floor_div(value.low, divisor), rl_floor_div(value.high, divisor));
}

/* The product may wrap, but the difference is then right again. */
rl_value rl_floor_remainder(rl_program *program, rl_value value, int64_t divisor) {
    const rl_dtype dtype = rl_max(dtype_of(&value), dtype_of_range(0, divisor));
    const int quotient =
        rl_convert(program, rl_floor_quotient(program, value, divisor).node, dtype);
    const int whole =
        binary(program, RL_OP_MULTIPLY, quotient, rl_integer_node(program, dtype, divisor));
    return settled(program, rl_derived(program, RL_INTEGER, &value, &value),
                   binary(program, RL_OP_SUBTRACT, rl_convert(program, value.node, dtype), whole),
                   0, divisor - 1);
}

static rl_value remainder_of(rl_program *program, rl_value a, rl_value b) {
    if (common_kind(&a, &b) != RL_INTEGER)
        return in_kind(program, RL_OP_REMAINDER, common_kind(&a, &b), &a, &b);
    int nodes[2];
    align(program, RL_INTEGER, &a, &b, nodes);
    rl_value result = rl_derived(program, RL_INTEGER, &a, &b);
    if (b.low <= 0 && b.high >= 0) {
        const int zero = rl_integer_node(program, program->nodes[nodes[1]].dtype, 0);
        result.null = rl_or(program, result.null, binary(program, RL_OP_EQUAL, nodes[1], zero));
    }
    const bool is_known = is_constant(program, &b) && b.low && b.low != INT64_MIN;
    const int node = is_known ? remainder_by(program, nodes[0], rl_abs(b.low))
                              : binary(program, RL_OP_REMAINDER, nodes[0], nodes[1]);
    const int64_t most = rl_max(b.low < 0 ? -(b.low + 1) : 0, b.high > 0 ? b.high - 1 : 0);
    return settled(program, result, node, rl_clamp(a.low, -most, 0), rl_clamp(a.high, 0, most));
}

static rl_value extreme(rl_program *program, rl_op op, rl_value a, rl_value b) {
    const rl_value result = in_kind(program, op, common_kind(&a, &b), &a, &b);
    if (result.kind != RL_INTEGER)
        return result;
    int64_t (*pick)(int64_t, int64_t) = op == RL_OP_MIN ? rl_min : rl_max;
    return settled(program, result, result.node, pick(a.low, b.low), pick(a.high, b.high));
}

/* Negation or the magnitude. */
static rl_value signed_as(rl_program *program, rl_op op, rl_value a) {
    rl_value result = rl_derived(program, a.kind, &a, &a);
    if (a.kind != RL_INTEGER) {
        result.node = unary(program, op, a.node);
        return result;
    }
    result = rl_arithmetic(program, RL_OP_SUBTRACT, rl_integer_value(program, 0), a);
    if (op == RL_OP_NEGATE)
        return result;
    const int wide = rl_convert(program, a.node, rl_max(dtype_of(&a), dtype_of(&result)));
    return settled(program, result, unary(program, op, wide), 0, rl_max(a.high, result.high));
}

static rl_value as_real(rl_program *program, const rl_value *a, rl_kind kind) {
    rl_value result = rl_derived(program, kind, a, a);
    result.node = rl_convert(program, a->node, dtype_of(&result));
    return result;
}

static rl_value product_of(rl_program *program, rl_value base, int64_t count) {
    if (count == 1)
        return base;
    const rl_value root = product_of(program, base, count / 2);
    const rl_value square = rl_arithmetic(program, RL_OP_MULTIPLY, root, root);
    return count % 2 ? rl_arithmetic(program, RL_OP_MULTIPLY, square, base) : square;
}

static rl_value power(rl_program *program, rl_value a, rl_value b) {
    const int wide = b.is_literal ? rl_convert(program, b.node, RL_DTYPE_F64) : RL_NEVER;
    const double exponent = b.is_literal ? program->nodes[wide].constant.real : -1;
    const bool is_exact =
        common_kind(&a, &b) == RL_INTEGER && exponent >= 0 && exponent <= RL_MOST_INTEGER_POWER;
    const bool is_small = exponent >= 1 && exponent <= RL_MOST_FLOAT_POWER;
    if (!is_exact && (!is_small || exponent != floor(exponent)))
        return in_kind(program, RL_OP_FUNCTION + RL_FN_pow, real_kind(&a, &b), &a, &b);
    if (exponent == 0)
        return settled(program, rl_derived(program, RL_INTEGER, &a, &a),
                       rl_integer_value(program, 1).node, 1, 1);
    rl_value result = product_of(program, is_exact ? a : as_real(program, &a, real_kind(&a, &b)),
                                 (int64_t)exponent);
    result.source = result.cast = 0;
    return result;
}

static rl_value function(rl_program *program, const rl_ast *ast, rl_value a, rl_value b) {
    const rl_op op = RL_OP_FUNCTION + ast->detail;
    if (ast->count == 2)
        return in_kind(program, op, real_kind(&a, &b), &a, &b);
    if (a.kind == RL_INTEGER && ast->detail < RL_FN_sqrt)
        return settled(program, rl_derived(program, a.kind, &a, &a), a.node, a.low, a.high);
    rl_value result = as_real(program, &a, real_kind(&a, &a));
    result.node = unary(program, op, result.node);
    return result;
}

rl_value rl_cast(rl_program *program, rl_value value, ridge_type type) {
    value = as_number(program, &(rl_ast){.span = {""}}, value);
    rl_value result = rl_derived(program, rl_kind_of_type(type), &value, &value);
    result.is_literal = false;
    result.cast = type;
    if (result.kind != RL_INTEGER) {
        if (rl_is_half(type))
            value.node = rl_convert(program, value.node, rl_dtype_of_type(type));
        result.node = rl_convert(program, value.node, dtype_of(&result));
        return result;
    }
    if (value.kind != RL_INTEGER) {
        const int real = rl_convert(program, value.node, RL_DTYPE_F64);
        const int lowest = rl_real_node(program, RL_DTYPE_F64, -0x1p63);
        const int beyond = rl_real_node(program, RL_DTYPE_F64, 0x1p63);
        const int is_above = binary(program, RL_OP_AT_MOST, lowest, real);
        const int fits = rl_and(program, is_above, binary(program, RL_OP_LESS, real, beyond));
        rl_overflows_where(program, &result, rl_not(program, fits));
        value.node = rl_convert(program, real, RL_DTYPE_I64);
        rl_type_range(RIDGE_I64, &value.low, &value.high);
    }
    int64_t low, high;
    rl_type_range(type, &low, &high);
    const rl_dtype dtype = program->nodes[value.node].dtype;
    if (value.low < low)
        rl_overflows_where(
            program, &result,
            binary(program, RL_OP_LESS, value.node, rl_integer_node(program, dtype, low)));
    if (value.high > high)
        rl_overflows_where(
            program, &result,
            binary(program, RL_OP_LESS, rl_integer_node(program, dtype, high), value.node));
    return settled(program, result, value.node, rl_clamp(value.low, low, high),
                   rl_clamp(value.high, low, high));
}

/* Makes two values either both text, both truth values, or both numbers. */
static void make_alike(rl_program *program, const rl_ast *const *asts, rl_value *pair) {
    for (int i = 0; i < 2; i++)
        if (pair[i].is_untyped && (pair[!i].kind == RL_TEXT || pair[!i].kind == RL_BOOL))
            pair[i] = null_of_kind(program, pair[!i].kind);
    if (pair[0].kind == pair[1].kind)
        return;
    for (int i = 0; i < 2; i++)
        if (pair[i].kind == RL_TEXT)
            rl_reject(program->arena, asts[i]->span,
                      "%.*s is text and %.*s is not; text goes in 'single quotes', numbers in none",
                      RL_QUOTE(asts[i]->span), RL_QUOTE(asts[!i]->span));
    for (int i = 0; i < 2; i++)
        pair[i] = as_number(program, asts[i], pair[i]);
}

static rl_value comparison(rl_program *program, const rl_ast *ast, rl_value *pair) {
    make_alike(program, ast->arguments, pair);
    if (ast->opcode == RL_AST_LIKE && pair[0].kind != RL_TEXT)
        rl_reject(program->arena, ast->span, "LIKE needs text, which %.*s is not",
                  RL_QUOTE(ast->arguments[0]->span));
    for (int i = 0; i < 2; i++)
        if (pair[i].kind == RL_BOOL)
            pair[i] = as_number(program, ast, pair[i]);
    rl_value result = in_kind(program, RL_OP_EQUAL + (ast->opcode - RL_AST_EQUAL),
                              common_kind(&pair[0], &pair[1]), &pair[0], &pair[1]);
    result.kind = RL_BOOL;
    return result;
}

/* AND or OR. One side that is known to be false, or true, decides; if it is the left one, the right
 * cannot overflow. */
static rl_value logic(rl_program *program, rl_op op, const rl_value *pair) {
    int decides[2];
    for (int i = 0; i < 2; i++)
        decides[i] = rl_unless(
            program, op == RL_OP_OR ? pair[i].node : rl_not(program, pair[i].node), pair[i].null);
    rl_value result = rl_derived(program, RL_BOOL, &pair[0], &pair[1]);
    result.node = binary(program, op, pair[0].node, pair[1].node);
    result.null = rl_unless(program, result.null, rl_or(program, decides[0], decides[1]));
    result.overflow =
        rl_or(program, pair[0].overflow, rl_unless(program, pair[1].overflow, decides[0]));
    return result;
}

rl_value rl_select(rl_program *program, const rl_ast *ast, const rl_value *arguments) {
    const rl_value test = rl_as_condition(program, ast->arguments[0], arguments[0]);
    const rl_value *yes = &arguments[1], *no = &arguments[2];
    const int holds = rl_unless(program, test.node, test.null);
    rl_value result = {.kind = common_kind(yes, no),
                       .is_literal = test.is_literal && yes->is_literal && no->is_literal};
    result.null = rl_emit(program, RL_OP_SELECT, holds, yes->null, no->null);
    result.overflow = rl_or(program, test.overflow,
                            rl_emit(program, RL_OP_SELECT, holds, yes->overflow, no->overflow));
    result.node = rl_emit(program, RL_OP_SELECT, holds, yes->node, no->node);
    return result;
}

static rl_value choice(rl_program *program, const rl_ast *ast, rl_value *arguments) {
    rl_value *yes = &arguments[1], *no = &arguments[2];
    make_alike(program, ast->arguments + 1, arguments + 1);
    int nodes[2];
    align(program, common_kind(yes, no), yes, no, nodes);
    yes->node = nodes[0];
    no->node = nodes[1];
    const rl_value result = rl_select(program, ast, arguments);
    if (result.kind != RL_INTEGER)
        return result;
    return rl_within(program, result, rl_min(yes->low, no->low), rl_max(yes->high, no->high));
}

static rl_value apply_to_numbers(rl_program *program, const rl_ast *ast, rl_value a, rl_value b) {
    switch (ast->opcode) {
    case RL_AST_DIVIDE:
        return in_kind(program, RL_OP_DIVIDE, real_kind(&a, &b), &a, &b);
    case RL_AST_REMAINDER:
        return remainder_of(program, a, b);
    case RL_AST_POWER:
        return power(program, a, b);
    case RL_AST_NEGATE:
    case RL_AST_ABS:
        return signed_as(program, ast->opcode == RL_AST_ABS ? RL_OP_ABS : RL_OP_NEGATE, a);
    case RL_AST_MIN:
    case RL_AST_MAX:
        return extreme(program, ast->opcode == RL_AST_MIN ? RL_OP_MIN : RL_OP_MAX, a, b);
    case RL_AST_FUNCTION:
        return function(program, ast, a, b);
    case RL_AST_FLOOR_DIVIDE:
        return rl_floor_divide(program, a, b);
    case RL_AST_CAST:
        return rl_cast(program, a, ast->detail);
    case RL_AST_SUMMAND:
        /* A column that is only passed on is not checked. */
        if (a.overflow != RL_NEVER)
            a.source = 0;
        return a;
    default:
        return rl_arithmetic(program, RL_OP_ADD + (ast->opcode - RL_AST_ADD), a, b);
    }
}

rl_value rl_apply_to_plain(rl_program *program, const rl_ast *ast, rl_value *arguments) {
    rl_value *a = arguments;
    if (rl_works_on_bits(ast, arguments))
        return rl_apply_to_bits(program, ast, arguments);
    switch (ast->opcode) {
    case RL_AST_XOR:
        for (int i = 0; i < ast->count; i++)
            a[i] = rl_as_condition(program, ast->arguments[i], a[i]);
        return rl_operate(program, RL_AST_UNEQUAL, a[0], a[1]);
    case RL_AST_OR:
    case RL_AST_AND:
    case RL_AST_NOT:
        for (int i = 0; i < ast->count; i++)
            a[i] = rl_as_condition(program, ast->arguments[i], a[i]);
        if (ast->opcode != RL_AST_NOT)
            return logic(program, ast->opcode == RL_AST_OR ? RL_OP_OR : RL_OP_AND, a);
        return (rl_value){RL_BOOL, rl_not(program, a->node), a->null, a->overflow,
                          .is_literal = a->is_literal};
    case RL_AST_EQUAL:
    case RL_AST_UNEQUAL:
    case RL_AST_LESS:
    case RL_AST_AT_MOST:
    case RL_AST_LIKE:
        return comparison(program, ast, a);
    case RL_AST_IS_NULL:
        return (rl_value){RL_BOOL, a->null, .overflow = a->overflow};
    case RL_AST_WHERE:
        return choice(program, ast, a);
    default:
        for (int i = 0; i < ast->count; i++)
            a[i] = as_number(program, ast->arguments[i], a[i]);
        return apply_to_numbers(program, ast, a[0], a[ast->count - 1]);
    }
}

rl_value rl_operate(rl_program *program, rl_ast_opcode opcode, rl_value a, rl_value b) {
    static const rl_ast number = {.span = {""}};
    const rl_ast ast = {
        opcode, RL_BITWISE, .count = 2, {&number, &number, &number}, .span = number.span};
    return rl_apply_to_plain(program, &ast, (rl_value[]){a, b});
}

static rl_value apply(rl_program *program, const rl_ast *ast, rl_value *arguments) {
    if (ast->opcode <= RL_AST_NOT || ast->opcode == RL_AST_IS_NULL)
        return rl_apply_to_plain(program, ast, arguments);
    if (ast->opcode == RL_AST_WHERE)
        rl_as_condition(program, ast->arguments[0], arguments[0]);
    bool has_categories = false, has_times = ast->opcode == RL_AST_TIME, has_decimals = false;
    for (int i = 0; i < ast->count; i++) {
        const ridge_logical_type *type = arguments[i].logical;
        const rl_span span = ast->arguments[i]->span;
        if (rl_is_opaque(type))
            rl_reject(program->arena, span,
                      "%.*s is %s, which can only be passed on, counted or tested for NULL",
                      RL_QUOTE(span), rl_logical_name(type));
        if (type && ast->opcode >= RL_AST_XOR)
            rl_reject(program->arena, span, "%.*s is %s, where a plain number is needed",
                      RL_QUOTE(span), rl_logical_name(type));
        has_categories |= rl_is_category(type);
        has_times |= rl_is_time(type);
        has_decimals |= rl_is_decimal(type);
    }
    return (has_categories ? rl_apply_to_categories
            : has_times    ? rl_apply_to_times
            : has_decimals ? rl_apply_to_decimals
                           : rl_apply_to_plain)(program, ast, arguments);
}

rl_value rl_apply(rl_program *program, const rl_ast *ast, rl_value *arguments) {
    rl_value result = apply(program, ast, arguments);
    result.is_literal &= result.null == RL_NEVER && result.overflow == RL_NEVER;
    return result;
}
