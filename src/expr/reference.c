#include "expr/reference.h"

#include "base/half.h"
#include "expr/letters.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Beyond this relative error in an argument, its extremes no longer bound a function's. */
static const double most_relative_error = 1e-3;

static const rl_wide too_large = (rl_wide)1 << 64;

static rl_truth of_literal(const rl_literal *literal) {
    rl_truth truth = {.cell.kind = literal->kind, .is_literal = true};
    if (literal->kind == RL_TEXT)
        truth.cell.text = literal->value.text;
    else if (literal->kind == RL_DOUBLE)
        truth.cell.real = literal->value.real;
    else
        truth.cell.integer = literal->value.integer;
    return truth;
}

const rl_truth *rl_passed_column(const rl_ast *ast, const rl_row *row) {
    for (int64_t i = 0; i < row->count && ast->opcode == RL_AST_NAME; i++)
        if (!strcmp(row->columns[i].name, ast->name))
            return &row->columns[i].truth;
    return NULL;
}

static rl_truth of_name(const rl_ast *ast, const rl_row *row) {
    const rl_truth *column = rl_passed_column(ast, row);
    if (column) {
        rl_truth truth = *column;
        truth.overflows = !truth.cell.is_null && !truth.type.kind && truth.cell.integer > INT64_MAX;
        return truth;
    }
    return of_literal(rl_find_parameter(row->parameters, row->parameter_count, ast->name));
}

static rl_truth from(rl_kind kind, const rl_truth *a, const rl_truth *b) {
    return (rl_truth){.cell = {kind, a->cell.is_null || b->cell.is_null},
                      .is_doubtful = a->is_doubtful || b->is_doubtful,
                      .overflows = a->overflows || b->overflows,
                      .is_literal = a->is_literal && b->is_literal};
}

static bool are_integers(const rl_truth *a, const rl_truth *b) {
    return a->cell.kind <= RL_INTEGER && b->cell.kind <= RL_INTEGER;
}

static rl_kind real_kind(const rl_truth *a, const rl_truth *b) {
    if (a->cell.kind == RL_FLOAT && (b->cell.kind == RL_FLOAT || b->is_literal || b->is_untyped))
        return RL_FLOAT;
    return b->cell.kind == RL_FLOAT && (a->is_literal || a->is_untyped) ? RL_FLOAT : RL_DOUBLE;
}

static double rounded(double value, rl_kind kind) {
    return kind == RL_FLOAT ? (float)value : value;
}

static double ulp(double value, rl_kind kind) {
    return kind == RL_FLOAT ? fabs(value) * FLT_EPSILON + FLT_TRUE_MIN
                            : fabs(value) * DBL_EPSILON + DBL_TRUE_MIN;
}

static rl_truth as_real(const rl_truth *a, rl_kind kind) {
    rl_truth result = from(kind, a, a);
    result.cell.real =
        rounded(rl_is_real(a->cell.kind) ? a->cell.real : (double)a->cell.integer, kind);
    result.error = a->error > 0 ? a->error + ulp(result.cell.real, kind) : 0;
    result.is_doubtful |= !isfinite(result.error);
    return result;
}

static rl_truth with_integer(rl_truth result, rl_wide value) {
    const bool fits = value >= INT64_MIN && value <= INT64_MAX;
    result.overflows |= !fits && !result.cell.is_null;
    result.cell.integer = fits ? value : 0;
    return result;
}

static rl_truth of_integers(const rl_ast *ast, const rl_truth *a, const rl_truth *b) {
    rl_truth result = from(RL_INTEGER, a, b);
    const rl_wide x = (int64_t)a->cell.integer, y = (int64_t)b->cell.integer;
    switch (ast->opcode) {
    case RL_AST_ADD:
        return with_integer(result, x + y);
    case RL_AST_SUBTRACT:
        return with_integer(result, x - y);
    case RL_AST_MULTIPLY:
        return with_integer(result, x * y);
    case RL_AST_REMAINDER:
        result.cell.is_null |= !y;
        return with_integer(result, y ? x % y : 0);
    case RL_AST_FLOOR_DIVIDE:
        result.cell.is_null |= !y;
        return with_integer(result, y ? x / y - (x % y && (x < 0) != (y < 0)) : 0);
    case RL_AST_AND:
        return with_integer(result, x & y);
    case RL_AST_OR:
        return with_integer(result, x | y);
    case RL_AST_XOR:
        return with_integer(result, x ^ y);
    case RL_AST_NOT:
        return with_integer(result, ~x);
    case RL_AST_SHIFT_LEFT:
        return with_integer(result, y < 0    ? too_large
                                    : y > 63 ? !!x * too_large
                                             : x * ((rl_wide)1 << y));
    case RL_AST_SHIFT_RIGHT:
        return with_integer(result, y < 0 ? too_large : x >> (y < 64 ? y : 64));
    case RL_AST_NEGATE:
        return with_integer(result, -x);
    case RL_AST_ABS:
        return with_integer(result, x < 0 ? -x : x);
    case RL_AST_MIN:
        return with_integer(result, x < y ? x : y);
    case RL_AST_MAX:
        return with_integer(result, x > y ? x : y);
    case RL_AST_POWER:
        result.cell.integer = 1;
        for (int i = 0; i < y; i++)
            result = with_integer(result, result.cell.integer * x);
        return result;
    default:
        return with_integer(result, x);
    }
}

static double function_of(rl_function function, double x, double y) {
    switch (function) {
#define UNARY(name)                                                                                \
    case RL_FN_##name:                                                                             \
        return name(x);
#define BINARY(name)                                                                               \
    case RL_FN_##name:                                                                             \
        return name(x, y);
        RL_EXACT_FUNCTIONS(UNARY)
        RL_UNARY_FUNCTIONS(UNARY)
        RL_WIDE_FUNCTIONS(UNARY)
        UNARY(erfc)
        RL_BINARY_FUNCTIONS(BINARY)
    default:
        return NAN;
    }
}

/* The definition in NumPy's manual, to within a few units in the last place of a large quotient. */
static double floor_quotient(double x, double y) {
    if (y == 0)
        return x / y;
    const double rest = fmod(x, y);
    const double quotient = round((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
    return quotient == 0 ? copysign(0, x / y) : quotient;
}

static double of_two_reals(const rl_ast *ast, double x, double y) {
    switch (ast->opcode) {
    case RL_AST_ADD:
        return x + y;
    case RL_AST_SUBTRACT:
        return x - y;
    case RL_AST_MULTIPLY:
        return x * y;
    case RL_AST_DIVIDE:
        return x / y;
    case RL_AST_REMAINDER:
        return fmod(x, y);
    case RL_AST_FLOOR_DIVIDE:
        return floor_quotient(x, y);
    case RL_AST_NEGATE:
        return -x;
    case RL_AST_ABS:
        return fabs(x);
    case RL_AST_MIN:
        return x < y || isnan(x) ? x : y;
    case RL_AST_MAX:
        return x > y || isnan(x) ? x : y;
    case RL_AST_POWER:
        return pow(x, y);
    case RL_AST_EQUAL:
        return x == y;
    case RL_AST_UNEQUAL:
        return x != y;
    case RL_AST_LESS:
        return x < y;
    case RL_AST_AT_MOST:
        return x <= y;
    default:
        return function_of(ast->detail, x, y);
    }
}

/* Rounding twice, to f64 and then to f32, is harmless for the exact operations but nextafter. */
static double in_precision(const rl_ast *ast, double x, double y, rl_kind kind) {
    if (kind == RL_FLOAT && ast->opcode == RL_AST_FUNCTION && ast->detail == RL_FN_nextafter)
        return nextafterf((float)x, (float)y);
    return rounded(of_two_reals(ast, x, y), kind);
}

static bool is_too_vague(const rl_ast *ast, const rl_truth *a) {
    const bool is_periodic =
        ast->opcode == RL_AST_FUNCTION && ast->detail >= RL_FN_sin && ast->detail <= RL_FN_tan;
    const double scale = is_periodic ? fmin(fabs(a->cell.real), 1) : fabs(a->cell.real);
    return a->error > most_relative_error * scale;
}

static rl_truth of_reals(const rl_ast *ast, const rl_truth *given_a, const rl_truth *given_b) {
    const rl_kind kind = real_kind(given_a, given_b);
    const rl_truth a = as_real(given_a, kind), b = as_real(given_b, kind);
    rl_truth result = from(kind, &a, &b);
    const double value = in_precision(ast, a.cell.real, b.cell.real, kind);
    result.cell.real = value;
    if (ast->opcode == RL_AST_POWER ||
        (ast->opcode == RL_AST_FUNCTION && ast->detail > RL_FN_sqrt) ||
        (ast->opcode == RL_AST_FLOOR_DIVIDE && ulp(value, kind) > 0.25))
        result.error = isfinite(value) ? (RL_FUNCTION_ULPS + 1) * ulp(value, kind) : 0;
    /* Devices differ in the sign of a NaN. */
    result.is_doubtful |=
        ast->opcode == RL_AST_FUNCTION && ast->detail == RL_FN_copysign && isnan(b.cell.real);
    if (a.error == 0 && b.error == 0)
        return result;
    result.is_doubtful |= is_too_vague(ast, &a) || is_too_vague(ast, &b);
    if (ast->opcode == RL_AST_REMAINDER)
        result.is_doubtful |= a.error + b.error * fabs(a.cell.real / b.cell.real) >
                              most_relative_error * fabs(b.cell.real);
    double spread = 0;
    for (int corner = 0; corner < 4; corner++) {
        const double other = in_precision(ast, a.cell.real + (corner & 1 ? a.error : -a.error),
                                          b.cell.real + (corner & 2 ? b.error : -b.error), kind);
        if (isfinite(other) && isfinite(value))
            spread = fmax(spread, fabs(other - value));
        else
            result.is_doubtful |= other != value && !(isnan(other) && isnan(value));
    }
    result.error += isfinite(value) ? 2 * spread + ulp(value, kind) : 0;
    return result;
}

static int64_t character_bytes(ridge_text text) {
    int64_t bytes = 1;
    while (bytes < text.length && (text.bytes[bytes] & 0xc0) == 0x80)
        bytes++;
    return bytes;
}

static ridge_text after(ridge_text text, int64_t bytes) {
    return (ridge_text){text.bytes + bytes, text.length - bytes};
}

static bool is_like(ridge_text text, ridge_text pattern) {
    for (; pattern.length && pattern.bytes[0] != '%'; pattern = after(pattern, 1)) {
        if (!text.length || (pattern.bytes[0] != '_' && pattern.bytes[0] != text.bytes[0]))
            return false;
        text = after(text, pattern.bytes[0] == '_' ? character_bytes(text) : 1);
    }
    if (!pattern.length)
        return !text.length;
    for (; !is_like(text, after(pattern, 1)); text = after(text, character_bytes(text)))
        if (!text.length)
            return false;
    return true;
}

static rl_truth compared(const rl_ast *ast, const rl_truth *a, const rl_truth *b) {
    rl_truth result = from(RL_BOOL, a, b);
    const rl_cell *x = &a->cell, *y = &b->cell;
    if (result.cell.is_null)
        return result;
    if (ast->opcode == RL_AST_LIKE) {
        result.cell.integer = is_like(x->text, y->text);
    } else if (x->kind == RL_TEXT) {
        const int64_t shared = rl_min(x->text.length, y->text.length);
        const int order = shared ? memcmp(x->text.bytes, y->text.bytes, (size_t)shared) : 0;
        result.cell.integer =
            of_two_reals(ast, order ? order : (double)(x->text.length - y->text.length), 0) != 0;
    } else if (are_integers(a, b)) {
        result.cell.integer = of_two_reals(ast, (double)(x->integer - y->integer), 0) != 0;
    } else {
        const rl_truth p = as_real(a, real_kind(a, b)), q = as_real(b, real_kind(a, b));
        const double error = p.error + q.error;
        result.cell.integer = of_two_reals(ast, p.cell.real, q.cell.real) != 0;
        result.is_doubtful = p.is_doubtful || q.is_doubtful ||
                             (error > 0 && fabs(p.cell.real - q.cell.real) <= error);
    }
    return result;
}

static rl_truth of_logic(bool decider, const rl_truth *a, const rl_truth *b) {
    rl_truth result = from(RL_BOOL, a, b);
    const bool a_decides = !a->cell.is_null && a->cell.integer == decider;
    const bool is_decided = a_decides || (!b->cell.is_null && b->cell.integer == decider);
    result.cell.integer = is_decided == decider;
    result.cell.is_null &= !is_decided;
    result.overflows = a->overflows || (b->overflows && !a_decides);
    return result;
}

static rl_truth chosen(const rl_truth *test, const rl_truth *yes, const rl_truth *no) {
    rl_truth result = test->cell.integer && !test->cell.is_null ? *yes : *no;
    if (rl_is_real(yes->cell.kind) || rl_is_real(no->cell.kind))
        result = as_real(&result, real_kind(yes, no));
    else if (yes->is_untyped || no->is_untyped)
        result.cell.kind = yes->is_untyped ? no->cell.kind : yes->cell.kind;
    else if (yes->cell.kind != no->cell.kind)
        result.cell.kind = RL_INTEGER;
    result.is_literal = test->is_literal && yes->is_literal && no->is_literal;
    result.is_untyped = false;
    result.is_doubtful |= test->is_doubtful;
    result.overflows |= test->overflows;
    return result;
}

static double rounded_to_half(double value, ridge_type type) {
    return type == RIDGE_F16 ? rl_from_f16(rl_to_f16((float)value))
                             : rl_from_bf16(rl_to_bf16((float)value));
}

static rl_truth as_half(rl_truth value, ridge_type type) {
    const double exact = value.cell.real, error = value.error;
    value.cell.real = rounded_to_half(exact, type);
    if (error > 0)
        value.error = rounded_to_half(exact + error, type) - rounded_to_half(exact - error, type);
    value.is_doubtful |= !isfinite(value.error);
    return value;
}

rl_truth rl_reference_cast(rl_truth value, ridge_type type) {
    value.is_literal = false;
    value.overflows |= !value.cell.is_null && value.cell.integer > INT64_MAX;
    if (rl_is_half(type))
        return as_half(as_real(&value, RL_FLOAT), type);
    if (rl_is_real(rl_kind_of_type(type)))
        return as_real(&value, rl_kind_of_type(type));
    rl_truth result = from(RL_INTEGER, &value, &value);
    const double real = value.cell.real;
    rl_wide integer = value.cell.integer;
    if (rl_is_real(value.cell.kind)) {
        integer = fabs(real) < 0x1p64 ? (rl_wide)real : too_large;
        result.is_doubtful |=
            value.error > 0 && trunc(real - value.error) != trunc(real + value.error);
    }
    int64_t low, high;
    rl_type_range(type, &low, &high);
    return with_integer(result, integer < low || integer > high ? too_large : integer);
}

static bool stays_integer(const rl_ast *ast, const rl_truth *a, const rl_truth *b) {
    if (ast->opcode == RL_AST_POWER &&
        !(b->is_literal && b->cell.integer >= 0 && b->cell.integer <= RL_MOST_INTEGER_POWER))
        return false;
    return are_integers(a, b) && ast->opcode != RL_AST_DIVIDE &&
           (ast->opcode != RL_AST_FUNCTION || ast->detail < RL_FN_sqrt);
}

static rl_truth applied(const rl_ast *ast, const rl_truth *given) {
    const rl_truth *a = given, *b = &given[ast->count - 1];
    rl_truth result = from(RL_BOOL, a, a);
    const bool has_integer = (a->cell.kind == RL_INTEGER && !a->is_untyped) ||
                             (b->cell.kind == RL_INTEGER && !b->is_untyped);
    if (has_integer && (ast->opcode <= RL_AST_NOT || ast->opcode == RL_AST_XOR))
        return of_integers(ast, a, b);
    switch (ast->opcode) {
    case RL_AST_XOR:
        return compared(&(rl_ast){RL_AST_UNEQUAL}, a, b);
    case RL_AST_OR:
    case RL_AST_AND:
        return of_logic(ast->opcode == RL_AST_OR, a, b);
    case RL_AST_NOT:
        result.cell.integer = !a->cell.integer;
        return result;
    case RL_AST_IS_NULL:
        result.cell = (rl_cell){RL_BOOL, .integer = a->cell.is_null};
        result.is_literal = false;
        return result;
    case RL_AST_WHERE:
        return chosen(a, &given[1], b);
    case RL_AST_CAST:
        return rl_reference_cast(*a, ast->detail);
    case RL_AST_SUMMAND:
        return are_integers(a, a) ? of_integers(ast, a, a) : *a;
    default:
        if (ast->opcode <= RL_AST_LIKE)
            return compared(ast, a, b);
        return stays_integer(ast, a, b) ? of_integers(ast, a, b) : of_reals(ast, a, b);
    }
}

rl_truth rl_reference_apply(const rl_ast *ast, rl_truth *given) {
    bool is_logical = ast->opcode == RL_AST_TIME;
    for (int i = 0; i < ast->count && ast->opcode != RL_AST_IS_NULL; i++)
        is_logical |= given[i].type.kind != 0;
    return is_logical ? rl_reference_of_logical(ast, given) : applied(ast, given);
}

static rl_truth of_text(rl_text_function function, rl_truth given, rl_arena *arena) {
    if (rl_is_category(&given.type))
        given = rl_reference_category(given);
    const ridge_text text = given.cell.is_null ? (ridge_text){"", 0} : given.cell.text;
    rl_truth result = from(function == RL_TEXT_LENGTH ? RL_INTEGER : RL_TEXT, &given, &given);
    if (function == RL_TEXT_LENGTH)
        return with_integer(result, rl_count_characters(text));
    char *bytes = rl_take(arena, rl_recased_bytes(text.length));
    result.cell.text = (ridge_text){bytes, rl_change_case(text, function == RL_TEXT_UPPER, bytes)};
    return result;
}

rl_truth rl_reference(const rl_ast *ast, const rl_row *row) {
    if (ast->opcode == RL_AST_LITERAL)
        return of_literal(&ast->literal);
    if (ast->opcode == RL_AST_NAME)
        return of_name(ast, row);
    if (ast->opcode == RL_AST_NULL_LITERAL)
        return (rl_truth){.cell = {RL_INTEGER, true}, .is_untyped = true};
    rl_truth arguments[RL_COUNT(ast->arguments)] = {0};
    for (int i = 0; i < ast->count; i++)
        arguments[i] = rl_reference(ast->arguments[i], row);
    rl_truth result = ast->opcode == RL_AST_TEXT ? of_text(ast->detail, arguments[0], row->arena)
                                                 : rl_reference_apply(ast, arguments);
    result.is_literal &= !result.cell.is_null && !result.overflows;
    return result;
}
