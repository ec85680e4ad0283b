#include "expr/calls.h"

#include "os/compat.h"

#include <math.h>

typedef struct call {
    rl_arena *arena;
    rl_span span;
    const char *name;
    const rl_item *arguments;
    int count;
} call;

const rl_term *rl_literal_term(rl_arena *arena, rl_span span, rl_literal literal) {
    rl_term *term = rl_new_term(arena, span, RL_IS_LITERAL, NULL, NULL, NULL);
    term->literal = literal;
    return term;
}

const rl_term *rl_join_terms(rl_arena *arena, rl_span span, rl_verb verb, const rl_item *items,
                             int count) {
    if (count == 1)
        return items->term;
    const rl_term *left = rl_join_terms(arena, span, verb, items, count / 2);
    const rl_term *right = rl_join_terms(arena, span, verb, items + count / 2, count - count / 2);
    return rl_new_term(arena, span, verb, left, right, NULL);
}

static void need(const call *c, int count) {
    if (c->count != count)
        rl_reject(c->arena, c->span, "%s takes %d argument%s, not %d", c->name, count,
                  count == 1 ? "" : "s", c->count);
}

static rl_term *term(const call *c, rl_verb verb, const rl_term *a, const rl_term *b) {
    return rl_new_term(c->arena, c->span, verb, a, b, NULL);
}

static const rl_term *integer(const call *c, int64_t value) {
    return rl_literal_term(c->arena, c->span, (rl_literal){RL_INTEGER, {.integer = value}});
}

static rl_term *plain(const call *c, rl_verb verb, int detail, int count) {
    need(c, count);
    const rl_term *given[3] = {NULL};
    for (int i = 0; i < count; i++)
        given[i] = c->arguments[i].term;
    rl_term *made = rl_new_term(c->arena, c->span, verb, given[0], given[1], given[2]);
    made->detail = detail;
    return made;
}

static const rl_term *cast(const call *c, int type) {
    return plain(c, RL_DO_CAST, type, 1);
}

static const rl_term *function(const call *c, int which) {
    if (which == RL_FN_pow)
        return plain(c, RL_DO_POWER, 0, 2);
    if (which != RL_FN_round || c->count != 2)
        return plain(c, RL_DO_FUNCTION, which, which > RL_FN_pow ? 2 : 1);
    const rl_term *ten = rl_literal_term(c->arena, c->span, (rl_literal){RL_DOUBLE, {.real = 10}});
    const rl_term *scale = term(c, RL_DO_POWER, ten, c->arguments[1].term);
    rl_term *rounded =
        term(c, RL_DO_FUNCTION, term(c, RL_DO_MULTIPLY, c->arguments[0].term, scale), NULL);
    rounded->detail = RL_FN_round;
    return term(c, RL_DO_DIVIDE, rounded, scale);
}

static const rl_term *operation(const call *c, int verb) {
    return plain(c, verb, 0, verb == RL_DO_WHERE ? 3 : verb == RL_DO_ABS ? 1 : 2);
}

static const rl_term *reduction(const call *c, int which) {
    rl_term *made = plain(c, RL_DO_REDUCE, which, 1);
    if (made->reduces)
        rl_reject(c->arena, c->span, "a reduction cannot hold another");
    made->reduces = true;
    return made;
}

static const rl_term *extreme(const call *c, int verb) {
    if (c->count < 2)
        return reduction(c, verb == RL_DO_MIN ? RL_REDUCE_MIN : RL_REDUCE_MAX);
    return rl_join_terms(c->arena, c->span, verb, c->arguments, c->count);
}

/* Compares the magnitude with infinity. */
static const rl_term *finiteness(const call *c, int verb) {
    const rl_term *infinity =
        rl_literal_term(c->arena, c->span, (rl_literal){RL_DOUBLE, {.real = INFINITY}});
    return term(c, verb, plain(c, RL_DO_ABS, 0, 1), infinity);
}

static const rl_term *differs(const call *c, int from_zero) {
    need(c, 1);
    const rl_term *value = c->arguments[0].term;
    return term(c, RL_DO_UNEQUAL, value, from_zero ? integer(c, 0) : value);
}

static const rl_term *coalesce(const call *c, int unused) {
    (void)unused;
    if (!c->count)
        need(c, 2);
    const rl_term *result = c->arguments[c->count - 1].term;
    for (int i = c->count - 2; i >= 0; i--) {
        const rl_term *value = c->arguments[i].term;
        result = rl_new_term(c->arena, c->span, RL_DO_WHERE, term(c, RL_DO_IS_NULL, value, NULL),
                             result, value);
    }
    return result;
}

static const rl_term *clip(const call *c, int unused) {
    (void)unused;
    need(c, 3);
    const rl_item *given = c->arguments;
    return term(c, RL_DO_MIN, term(c, RL_DO_MAX, given[0].term, given[1].term), given[2].term);
}

static const rl_term *time_function(const call *c, int which) {
    return plain(c, RL_DO_TIME, which, which >= RL_TIME_TRUNCATE ? 2 : 1);
}

static const struct {
    const char *name;
    const rl_term *(*make)(const call *c, int detail);
    int detail;
} functions[] = {
#define FUNCTION(name) {#name, function, RL_FN_##name},
    RL_FUNCTIONS(FUNCTION)
#undef FUNCTION
        {"ln", function, RL_FN_log},
    {"power", function, RL_FN_pow},
    {"abs", operation, RL_DO_ABS},
    {"mod", operation, RL_DO_REMAINDER},
    {"where", operation, RL_DO_WHERE},
    {"min", extreme, RL_DO_MIN},
    {"max", extreme, RL_DO_MAX},
    {"count", reduction, RL_REDUCE_COUNT},
    {"sum", reduction, RL_REDUCE_SUM},
    {"mean", reduction, RL_REDUCE_MEAN},
    {"avg", reduction, RL_REDUCE_MEAN},
    {"isinf", finiteness, RL_DO_EQUAL},
    {"isfinite", finiteness, RL_DO_LESS},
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
    {"f32", cast, RIDGE_F32},
    {"f64", cast, RIDGE_F64},
    {"int", cast, RIDGE_I64},
    {"float", cast, RIDGE_F64},
    {"double", cast, RIDGE_F64},
};

const rl_term *rl_call_term(rl_arena *arena, rl_span span, const char *name,
                            const rl_items *arguments) {
    const call c = {arena, span, name, arguments->at, arguments->count};
    for (int i = 0; i < RL_COUNT(functions); i++)
        if (!strcasecmp(name, functions[i].name))
            return functions[i].make(&c, functions[i].detail);
    rl_guess guess = {.name = name};
    for (int i = 0; i < RL_COUNT(functions); i++)
        rl_consider(&guess, functions[i].name);
    rl_reject_name(arena, span, "function", &guess);
}
