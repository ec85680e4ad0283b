#include "expr/calls.h"

#include "os/compat.h"

#include <math.h>

typedef struct call {
    rl_arena *arena;
    rl_span span;
    const char *name;
    const rl_item *arguments;
    int count;
    bool is_in_script;
} call;

const rl_ast *rl_literal_ast(rl_arena *arena, rl_span span, rl_literal literal) {
    rl_ast *ast = rl_new_ast(arena, span, RL_AST_LITERAL, NULL, NULL, NULL);
    ast->literal = literal;
    return ast;
}

const rl_ast *rl_join_asts(rl_arena *arena, rl_span span, rl_ast_opcode opcode,
                           const rl_item *items, int count) {
    if (count == 1)
        return items->ast;
    const rl_ast *left = rl_join_asts(arena, span, opcode, items, count / 2);
    const rl_ast *right = rl_join_asts(arena, span, opcode, items + count / 2, count - count / 2);
    return rl_new_ast(arena, span, opcode, left, right, NULL);
}

static void need(const call *c, int count) {
    if (c->count != count)
        rl_reject(c->arena, c->span, "%s takes %d argument%s, not %d", c->name, count,
                  count == 1 ? "" : "s", c->count);
}

static rl_ast *ast(const call *c, rl_ast_opcode opcode, const rl_ast *a, const rl_ast *b) {
    return rl_new_ast(c->arena, c->span, opcode, a, b, NULL);
}

static const rl_ast *integer(const call *c, int64_t value) {
    return rl_literal_ast(c->arena, c->span, (rl_literal){RL_INTEGER, {.integer = value}});
}

static rl_ast *plain(const call *c, rl_ast_opcode opcode, int detail, int count) {
    need(c, count);
    const rl_ast *given[3] = {NULL};
    for (int i = 0; i < count; i++)
        given[i] = c->arguments[i].ast;
    rl_ast *made = rl_new_ast(c->arena, c->span, opcode, given[0], given[1], given[2]);
    made->detail = detail;
    return made;
}

static const rl_ast *cast(const call *c, int type) {
    return plain(c, RL_AST_CAST, type, 1);
}

static const rl_ast *function(const call *c, int which) {
    if (which == RL_FN_pow)
        return plain(c, RL_AST_POWER, 0, 2);
    if (which != RL_FN_round || c->count != 2)
        return plain(c, RL_AST_FUNCTION, which, which > RL_FN_pow ? 2 : 1);
    const rl_ast *ten = rl_literal_ast(c->arena, c->span, (rl_literal){RL_DOUBLE, {.real = 10}});
    const rl_ast *scale = ast(c, RL_AST_POWER, ten, c->arguments[1].ast);
    rl_ast *rounded =
        ast(c, RL_AST_FUNCTION, ast(c, RL_AST_MULTIPLY, c->arguments[0].ast, scale), NULL);
    rounded->detail = RL_FN_round;
    return ast(c, RL_AST_DIVIDE, rounded, scale);
}

static const rl_ast *operation(const call *c, int opcode) {
    return plain(c, opcode, 0, opcode == RL_AST_WHERE ? 3 : opcode == RL_AST_ABS ? 1 : 2);
}

static void need_script(const call *c) {
    if (!c->is_in_script)
        rl_reject(c->arena, c->span, "%s is for expressions over arrays, and not for queries",
                  c->name);
}

/* The axis needs its name, since min(x, 1) is element-wise, and MATLAB counts from 1. */
static rl_item option_of(const call *c, int place, rl_reduction which) {
    const rl_item option = c->arguments[place];
    if (!option.name)
        rl_reject(c->arena, option.ast->span,
                  "%s takes one array, and then axis= and keepdims=", c->name);
    if (strcasecmp(option.name, "axis") != 0 && strcasecmp(option.name, "keepdims") != 0 &&
        (strcasecmp(option.name, "ddof") != 0 || which < RL_REDUCE_VARIANCE))
        rl_reject(c->arena, option.ast->span, "%s takes axis= and keepdims=, but no %s=", c->name,
                  option.name);
    return option;
}

static void need_query(const call *c, const char *advice) {
    if (c->is_in_script)
        rl_reject(c->arena, c->span, "%s is for queries, and not for expressions over arrays%s",
                  c->name, advice);
}

static rl_ast *reduced(const call *c, rl_reduction which, const rl_ast *parameter) {
    rl_ast *made = ast(c, RL_AST_REDUCE, c->arguments->ast, parameter);
    made->detail = which;
    if (made->reduces && !c->is_in_script)
        rl_reject(c->arena, c->span, "a reduction cannot hold another");
    made->reduces = true;
    return made;
}

static const rl_ast *of_sample(const call *c, int which) {
    need_query(c, "; write var(x, ddof=1) or std(x, ddof=1)");
    need(c, 1);
    return reduced(c, which, NULL);
}

static const rl_ast *quantile(const call *c, int is_median) {
    need_query(c, "");
    need(c, is_median ? 1 : 2);
    const rl_ast *half = rl_literal_ast(c->arena, c->span, (rl_literal){RL_DOUBLE, {.real = 0.5}});
    return reduced(c, RL_REDUCE_QUANTILE, is_median ? half : c->arguments[1].ast);
}

static const rl_ast *text_function(const call *c, int which) {
    need_query(c, "");
    return plain(c, RL_AST_TEXT, which, 1);
}

static const rl_ast *reduction(const call *c, int which) {
    if (which >= RL_REDUCE_VARIANCE && !c->is_in_script)
        rl_reject(c->arena, c->span,
                  "%s is for expressions over arrays; a query has variance and stddev, of a sample",
                  c->name);
    if (which > RL_REDUCE_MAX)
        need_script(c);
    if (!c->is_in_script || !c->count)
        need(c, 1);
    if (c->arguments->name)
        rl_reject(c->arena, c->span, "%s takes an array before its options", c->name);
    rl_ast *made = reduced(c, which, NULL);
    for (int i = 1; i < c->count; i++) {
        const rl_item option = option_of(c, i, which);
        for (int j = 0; j < made->list.count; j++)
            if (!strcasecmp(made->list.at[j].name, option.name))
                rl_reject(c->arena, option.ast->span, "%s is given twice", option.name);
        RL_APPEND(c->arena, made->list.at, made->list.count, option);
    }
    return made;
}

static void refuse_options(const call *c) {
    for (int i = 0; i < c->count; i++)
        if (c->arguments[i].name)
            rl_reject(c->arena, c->span, "%s= goes only with a reduction of one array",
                      c->arguments[i].name);
}

static const rl_ast *extreme(const call *c, int opcode) {
    if (c->count < 2 || c->arguments[1].name)
        return reduction(c, opcode == RL_AST_MIN ? RL_REDUCE_MIN : RL_REDUCE_MAX);
    refuse_options(c);
    return rl_join_asts(c->arena, c->span, opcode, c->arguments, c->count);
}

static const rl_ast *index_along(const call *c, int unused) {
    (void)unused;
    need_script(c);
    need(c, 1);
    rl_ast *made = ast(c, RL_AST_INDEX, NULL, NULL);
    RL_APPEND(c->arena, made->list.at, made->list.count, c->arguments[0]);
    return made;
}

static const rl_ast *power(const call *c, int exponent) {
    need(c, 1);
    return ast(c, RL_AST_POWER, c->arguments[0].ast, integer(c, exponent));
}

/* The last branch keeps the type, and NaN. */
static const rl_ast *sign(const call *c, int unused) {
    (void)unused;
    const rl_ast *rest = plain(c, RL_AST_ABS, 0, 1), *value = rest->arguments[0];
    rest = rl_new_ast(c->arena, c->span, RL_AST_WHERE, ast(c, RL_AST_LESS, value, integer(c, 0)),
                      integer(c, -1), rest);
    return rl_new_ast(c->arena, c->span, RL_AST_WHERE, ast(c, RL_AST_LESS, integer(c, 0), value),
                      integer(c, 1), rest);
}

static const rl_ast *sign_bit(const call *c, int unused) {
    (void)unused;
    need(c, 1);
    rl_ast *unit = ast(c, RL_AST_FUNCTION, integer(c, 1), c->arguments[0].ast);
    unit->detail = RL_FN_copysign;
    return ast(c, RL_AST_LESS, unit, integer(c, 0));
}

static const rl_ast *same(const call *c, int unused) {
    (void)unused;
    return plain(c, RL_AST_ABS, 0, 1)->arguments[0];
}

/* Compares the magnitude with infinity. */
static const rl_ast *finiteness(const call *c, int opcode) {
    const rl_ast *infinity =
        rl_literal_ast(c->arena, c->span, (rl_literal){RL_DOUBLE, {.real = INFINITY}});
    return ast(c, opcode, plain(c, RL_AST_ABS, 0, 1), infinity);
}

static const rl_ast *differs(const call *c, int from_zero) {
    need(c, 1);
    const rl_ast *value = c->arguments[0].ast;
    return ast(c, RL_AST_UNEQUAL, value, from_zero ? integer(c, 0) : value);
}

static const rl_ast *coalesce(const call *c, int unused) {
    (void)unused;
    if (!c->count)
        need(c, 2);
    const rl_ast *result = c->arguments[c->count - 1].ast;
    for (int i = c->count - 2; i >= 0; i--) {
        const rl_ast *value = c->arguments[i].ast;
        result = rl_new_ast(c->arena, c->span, RL_AST_WHERE, ast(c, RL_AST_IS_NULL, value, NULL),
                            result, value);
    }
    return result;
}

static const rl_ast *clip(const call *c, int unused) {
    (void)unused;
    need(c, 3);
    const rl_item *given = c->arguments;
    return ast(c, RL_AST_MIN, ast(c, RL_AST_MAX, given[0].ast, given[1].ast), given[2].ast);
}

static const rl_ast *time_function(const call *c, int which) {
    return plain(c, RL_AST_TIME, which, which >= RL_TIME_TRUNCATE ? 2 : 1);
}

static const struct {
    const char *name;
    const rl_ast *(*make)(const call *c, int detail);
    int detail;
} functions[] = {
#define FUNCTION(name) {#name, function, RL_FN_##name},
    RL_FUNCTIONS(FUNCTION)
#undef FUNCTION
        {"ln", function, RL_FN_log},
    {"power", function, RL_FN_pow},
    {"arcsin", function, RL_FN_asin},
    {"arccos", function, RL_FN_acos},
    {"arctan", function, RL_FN_atan},
    {"arctan2", function, RL_FN_atan2},
    {"arcsinh", function, RL_FN_asinh},
    {"arccosh", function, RL_FN_acosh},
    {"arctanh", function, RL_FN_atanh},
    {"square", power, 2},
    {"ones_like", power, 0},
    {"copy", same, 0},
    {"conj", same, 0},
    {"real", same, 0},
    {"sign", sign, 0},
    {"signbit", sign_bit, 0},
    {"abs", operation, RL_AST_ABS},
    {"absolute", operation, RL_AST_ABS},
    {"fabs", operation, RL_AST_ABS},
    {"xor", operation, RL_AST_XOR},
    {"minimum", operation, RL_AST_MIN},
    {"maximum", operation, RL_AST_MAX},
    {"floor_divide", operation, RL_AST_FLOOR_DIVIDE},
    {"fmod", operation, RL_AST_REMAINDER},
    {"mod", operation, RL_AST_REMAINDER},
    {"where", operation, RL_AST_WHERE},
    {"min", extreme, RL_AST_MIN},
    {"max", extreme, RL_AST_MAX},
    {"count", reduction, RL_REDUCE_COUNT},
    {"sum", reduction, RL_REDUCE_SUM},
    {"mean", reduction, RL_REDUCE_MEAN},
    {"avg", reduction, RL_REDUCE_MEAN},
    {"prod", reduction, RL_REDUCE_PRODUCT},
    {"argmin", reduction, RL_REDUCE_ARGMIN},
    {"argmax", reduction, RL_REDUCE_ARGMAX},
    {"any", reduction, RL_REDUCE_ANY},
    {"all", reduction, RL_REDUCE_ALL},
    {"var", reduction, RL_REDUCE_VARIANCE},
    {"std", reduction, RL_REDUCE_DEVIATION},
    {"variance", of_sample, RL_REDUCE_VARIANCE},
    {"var_samp", of_sample, RL_REDUCE_VARIANCE},
    {"stddev", of_sample, RL_REDUCE_DEVIATION},
    {"stddev_samp", of_sample, RL_REDUCE_DEVIATION},
    {"median", quantile, true},
    {"quantile", quantile, false},
    {"quantile_cont", quantile, false},
    {"lower", text_function, RL_TEXT_LOWER},
    {"upper", text_function, RL_TEXT_UPPER},
    {"length", text_function, RL_TEXT_LENGTH},
    {"index", index_along, 0},
    {"isinf", finiteness, RL_AST_EQUAL},
    {"isfinite", finiteness, RL_AST_LESS},
    {"isnan", differs, false},
    {"bool", differs, true},
    {"coalesce", coalesce, 0},
    {"clip", clip, 0},
    {"clamp", clip, 0},
    {"year", time_function, RL_TIME_YEAR},
    {"month", time_function, RL_TIME_MONTH},
    {"day", time_function, RL_TIME_DAY},
    {"hour", time_function, RL_TIME_HOUR},
    {"minute", time_function, RL_TIME_MINUTE},
    {"second", time_function, RL_TIME_SECOND},
    {"weekday", time_function, RL_TIME_WEEKDAY},
    {"date", time_function, RL_TIME_DATE},
    {"timestamp", time_function, RL_TIME_TIMESTAMP},
    {"interval", time_function, RL_TIME_INTERVAL},
    {"seconds", time_function, RL_TIME_SECONDS},
    {"date_trunc", time_function, RL_TIME_TRUNCATE},
    {"at_zone", time_function, RL_TIME_AT_ZONE},
    {"u8", cast, RIDGE_U8},
    {"i8", cast, RIDGE_I8},
    {"u16", cast, RIDGE_U16},
    {"i16", cast, RIDGE_I16},
    {"u32", cast, RIDGE_U32},
    {"i32", cast, RIDGE_I32},
    {"u64", cast, RIDGE_U64},
    {"i64", cast, RIDGE_I64},
    {"f16", cast, RIDGE_F16},
    {"bf16", cast, RIDGE_BF16},
    {"f32", cast, RIDGE_F32},
    {"f64", cast, RIDGE_F64},
    {"int", cast, RIDGE_I64},
    {"float", cast, RIDGE_F64},
    {"double", cast, RIDGE_F64},
};

const rl_ast *rl_call_ast(rl_arena *arena, rl_span span, const char *name,
                          const rl_items *arguments, bool is_in_script) {
    const call c = {arena, span, name, arguments->at, arguments->count, is_in_script};
    for (int i = 0; i < RL_COUNT(functions); i++) {
        if (strcasecmp(name, functions[i].name) != 0)
            continue;
        if (functions[i].make != reduction && functions[i].make != extreme &&
            functions[i].make != index_along)
            refuse_options(&c);
        return functions[i].make(&c, functions[i].detail);
    }
    rl_guess guess = {.name = name};
    for (int i = 0; i < RL_COUNT(functions); i++)
        rl_consider(&guess, functions[i].name);
    rl_reject_name(arena, span, "function", &guess);
}
