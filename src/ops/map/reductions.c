/* The language's reductions, in terms of the few that loops can do. A short one is unrolled, so its
 * neighbours along the other axes fill the vector lanes. */
#include "ops/map/lower.h"

#include <math.h>

enum {
    MOST_UNROLLED = 8,
    MOST_UNROLLED_IN_LOOP = 24,
    MOST_UNROLLED_WEIGHT = 2000,
    MOST_CACHED_ROW = 8192,
};

/* What is combined: each of a few values, or else one for all the values of some variables. */
typedef struct operands {
    rl_value *at;
    int count;
} operands;

typedef struct reduction {
    rl_lowering *l;
    rl_program *program;
    const rl_expr *e, *argument;
    int64_t length;
    rl_site site;       /* Of the argument. */
    rl_variables bound; /* 0 if it is unrolled. */
} reduction;

static rl_value real_value(rl_program *program, double number) {
    return rl_literal_value(program, &(rl_literal){RL_DOUBLE, {.real = number}});
}

static operands map_with(const reduction *r, operands given, rl_ast_opcode opcode, rl_value right) {
    const operands made = {RL_TAKE(r->program->arena, rl_value, given.count), given.count};
    for (int i = 0; i < given.count; i++)
        made.at[i] = rl_operate(r->program, opcode, given.at[i], right);
    return made;
}

static operands cast_all(const reduction *r, operands given, ridge_type type) {
    const operands made = {RL_TAKE(r->program->arena, rl_value, given.count), given.count};
    for (int i = 0; i < given.count; i++)
        made.at[i] = rl_cast(r->program, given.at[i], type);
    return made;
}

static operands squares(const reduction *r, operands given) {
    return map_with(r, given, RL_AST_POWER, rl_integer_value(r->program, 2));
}

static int reduce_node(const reduction *r, rl_combiner combiner, int argument, int numbering) {
    if (++r->l->reduction_count > RL_MAX_REDUCTIONS)
        rl_reject(r->program->arena, r->e->ast->span,
                  "the expression is too large: the limit is %d reductions", RL_MAX_REDUCTIONS);
    return rl_reduce_node(r->l->plan, (rl_reducer){combiner, r->bound, numbering, RL_NO_VARIABLE},
                          argument);
}

/* Of floats, or the extreme of integers. In a loop, the sum of f32 is an f64. */
static rl_value combined(const reduction *r, rl_combiner combiner, operands given) {
    static const rl_ast_opcode opcodes[] = {RL_AST_ADD, RL_AST_MULTIPLY, RL_AST_MIN, RL_AST_MAX};
    rl_value result = given.at[0];
    for (int i = 1; i < given.count; i++)
        result = rl_operate(r->program, opcodes[combiner], result, given.at[i]);
    if (r->bound) {
        result.node = reduce_node(r, combiner, result.node, -1);
        result.kind = combiner == RL_SUM ? RL_DOUBLE : result.kind;
    }
    return result;
}

/* ---- Integers ---- */

static bool sum_fits(const rl_value *value, int64_t length) {
    return (rl_wide)value->low * length >= INT64_MIN && (rl_wide)value->high * length <= INT64_MAX;
}

static rl_value small_sum(const reduction *r, operands given) {
    const rl_value *each = given.at;
    if (!r->bound)
        return combined(r, RL_SUM, given);
    const rl_value sum = {RL_INTEGER, reduce_node(r, RL_SUM, each->node, -1)};
    return rl_within(r->program, sum, each->low * r->length, each->high * r->length);
}

/* A node of 128 bits, from the sums of limbs that are too short to overflow. */
static int wide_sum(const reduction *r, operands given) {
    rl_program *program = r->program;
    const int limb_bits = __builtin_clzll((uint64_t)r->length) - 1;
    const rl_value shift = rl_integer_value(program, limb_bits);
    const rl_value mask = rl_integer_value(program, ((int64_t)1 << limb_bits) - 1);
    int total = rl_wide_node(program, 0);
    for (rl_wide unit = 1;; unit <<= limb_bits) {
        bool is_last = true;
        for (int i = 0; i < given.count; i++)
            is_last &= sum_fits(&given.at[i], r->length);
        const rl_value part = small_sum(r, is_last ? given : map_with(r, given, RL_AST_AND, mask));
        const int scaled =
            rl_emit(program, RL_OP_MULTIPLY, rl_convert(program, part.node, RL_DTYPE_I128),
                    rl_wide_node(program, unit), RL_NEVER);
        total = rl_emit(program, RL_OP_ADD, total, scaled, RL_NEVER);
        if (is_last)
            return total;
        given = map_with(r, given, RL_AST_SHIFT_RIGHT, shift);
    }
}

/* No value yet, but the faults of the operands. */
static rl_value derived(const reduction *r, rl_kind kind, operands given) {
    rl_value result = {kind};
    for (int i = 0; i < given.count; i++)
        result = rl_derived(r->program, kind, &result, &given.at[i]);
    return result;
}

/* Exact, and as an f64 if `is_real`. */
static rl_value integer_sum(const reduction *r, operands given, bool is_real) {
    rl_program *program = r->program;
    bool fits = true;
    for (int i = 0; i < given.count; i++)
        fits &= sum_fits(&given.at[i], r->length);
    if (fits)
        return is_real ? rl_cast(program, small_sum(r, given), RIDGE_F64) : small_sum(r, given);
    const int total = wide_sum(r, given);
    rl_value result = derived(r, is_real ? RL_DOUBLE : RL_INTEGER, given);
    result.node = rl_convert(program, total, is_real ? RL_DTYPE_F64 : RL_DTYPE_I64);
    if (is_real)
        return result;
    rl_overflows_where(program, &result,
                       rl_emit(program, RL_OP_UNEQUAL,
                               rl_convert(program, result.node, RL_DTYPE_I128), total, RL_NEVER));
    return rl_within(program, result, INT64_MIN, INT64_MAX);
}

/* The wrapped product is right if the true one fits, which that in floats tells to within a factor
 * near 1. Just past the limit, the wrapped one has the wrong sign. NaN is infinity times 0. */
static rl_value integer_product(const reduction *r, operands given) {
    rl_program *program = r->program;
    rl_value result = derived(r, RL_INTEGER, given);
    result.node = rl_convert(program, given.at->node, RL_DTYPE_I64);
    for (int i = 1; i < given.count; i++)
        result.node = rl_emit(program, RL_OP_MULTIPLY, result.node,
                              rl_convert(program, given.at[i].node, RL_DTYPE_I64), RL_NEVER);
    if (r->bound)
        result.node = reduce_node(r, RL_PRODUCT, result.node, -1);
    result = rl_within(program, result, INT64_MIN, INT64_MAX);
    const rl_value rough = combined(r, RL_PRODUCT, cast_all(r, given, RIDGE_F64));
    const rl_value size = rl_operate(program, RL_AST_ABS, rough, rough);
    const int is_huge =
        rl_operate(program, RL_AST_AT_MOST, real_value(program, 0x1.8p63), size).node;
    const int has_wrapped =
        rl_operate(program, RL_AST_LESS, rl_operate(program, RL_AST_MULTIPLY, rough, result),
                   real_value(program, 0))
            .node;
    rl_overflows_where(program, &result, rl_or(program, is_huge, has_wrapped));
    return result;
}

/* ---- Means and variances ---- */

static rl_value over(const reduction *r, rl_value sum, int64_t count) {
    return rl_operate(r->program, RL_AST_DIVIDE, sum,
                      real_value(r->program, (double)rl_max(count, 0)));
}

static rl_value mean(const reduction *r, operands given) {
    return over(
        r, given.at->kind == RL_INTEGER ? integer_sum(r, given, true) : combined(r, RL_SUM, given),
        r->length);
}

/* Whether a second pass over the reduced elements would find them in the cache. */
static bool is_cached(const reduction *r) {
    int order[RIDGE_MAX_DIMS];
    rl_memory_order(&r->argument->shape, order);
    return !r->bound ||
           (r->length <= MOST_CACHED_ROW && r->e->axes >> order[r->argument->shape.ndim - 1] & 1);
}

/* In two passes. Values of 32 bits or fewer leave f64 digits to spare, so one pass will do over
 * their differences from the first (Chan, Golub and LeVeque 1983): these cancel at most a factor of
 * the count. */
static rl_value variance(const reduction *r, operands given, const rl_site *first, bool is_short) {
    rl_program *program = r->program;
    const int64_t freedom = r->length - rl_clamp(r->e->ddof, -r->length, r->length);
    if (!is_short || is_cached(r)) {
        rl_value centre = mean(r, given);
        centre = given.at->kind == RL_FLOAT ? rl_cast(program, centre, RIDGE_F32) : centre;
        return over(r, combined(r, RL_SUM, squares(r, map_with(r, given, RL_AST_SUBTRACT, centre))),
                    freedom);
    }
    rl_value origin = rl_cast(program, rl_lower_expr(r->l, r->argument, first), RIDGE_F64);
    origin.overflow = origin.null = RL_NEVER;
    const operands shifted = map_with(r, cast_all(r, given, RIDGE_F64), RL_AST_SUBTRACT, origin);
    const rl_value sum = combined(r, RL_SUM, shifted);
    const rl_value excess = over(r, rl_operate(program, RL_AST_MULTIPLY, sum, sum), r->length);
    const rl_value spread =
        rl_operate(program, RL_AST_SUBTRACT, combined(r, RL_SUM, squares(r, shifted)), excess);
    return over(r, rl_operate(program, RL_AST_MAX, spread, real_value(program, 0)), freedom);
}

/* ---- Positions ---- */

static rl_value position_in_loop(const reduction *r, rl_combiner combiner, rl_value each) {
    ridge_array reduced = {.ndim = r->argument->shape.ndim};
    rl_site site = r->site;
    for (int axis = 0; axis < reduced.ndim; axis++) {
        const bool is_reduced = r->e->axes >> axis & 1;
        reduced.shape[axis] = is_reduced ? r->argument->shape.shape[axis] : 1;
        site.variable[axis] = (int8_t)(is_reduced ? site.variable[axis] : RL_NO_VARIABLE);
    }
    const int node =
        reduce_node(r, combiner, each.node, rl_numbering_of(r->l->plan, &reduced, &site));
    return rl_within(r->program, (rl_value){RL_INTEGER, node}, 0, r->length - 1);
}

static rl_value position(const reduction *r, rl_combiner combiner, operands given) {
    rl_program *program = r->program;
    if (r->bound)
        return position_in_loop(r, combiner, *given.at);
    rl_value result = derived(r, RL_INTEGER, given), best = *given.at;
    result.node = rl_integer_node(program, RL_DTYPE_I32, 0);
    for (int i = 1; i < given.count; i++) {
        const rl_value next = given.at[i];
        const bool seeks_least = combiner == RL_ARGMIN;
        const int holds = rl_operate(program, RL_AST_AT_MOST, seeks_least ? best : next,
                                     seeks_least ? next : best)
                              .node;
        const int is_number =
            rl_is_real(best.kind) ? rl_operate(program, RL_AST_EQUAL, best, best).node : RL_ALWAYS;
        result.node = rl_emit(program, RL_OP_SELECT, rl_unless(program, is_number, holds),
                              rl_integer_node(program, RL_DTYPE_I32, i), result.node);
        best = rl_operate(program, seeks_least ? RL_AST_MIN : RL_AST_MAX, best, next);
    }
    return rl_within(program, result, 0, r->length - 1);
}

/* ---- The reduction as a whole ---- */

static bool unrolls(const reduction *r) {
    const rl_lowering *l = r->l;
    const int64_t weight = rl_min(r->argument->weight, l->plan->shapes.count);
    return r->length <= 1 ||
           (r->e->has_axis &&
            r->length <= (l->reduction_depth ? MOST_UNROLLED_IN_LOOP : MOST_UNROLLED) &&
            l->copies * r->length * weight <= MOST_UNROLLED_WEIGHT);
}

static operands lower_operands(reduction *r) {
    rl_lowering *l = r->l;
    const ridge_array *shape = &r->argument->shape;
    r->bound = unrolls(r) ? 0 : rl_assign_variables(l->plan, shape, r->e->axes, &r->site);
    const int count = r->bound ? 1 : (int)rl_max(r->length, 1);
    const operands given = {RL_TAKE(r->program->arena, rl_value, count), count};
    l->copies *= count;
    l->reduction_depth += r->bound != 0;
    for (int i = 0; i < count; i++) {
        rl_site site = r->site;
        for (int64_t axis = shape->ndim, rest = i; rest && axis-- > 0;)
            if (r->e->axes >> axis & 1) {
                site.index[axis] = rest % shape->shape[axis];
                rest /= shape->shape[axis];
            }
        given.at[i] = rl_lower_expr(l, r->argument, &site);
        rl_need_number(l, &given.at[i], r->e->ast->arguments[0]->span);
        given.at[i].is_literal = false;
    }
    l->reduction_depth -= r->bound != 0;
    l->copies /= count;
    if (r->bound)
        given.at[0] = rl_checked(l, given.at[0], shape, &r->site);
    return given;
}

/* Replaces the operand of a reduction over no elements. */
static void take_identity(reduction *r, rl_value *each) {
    const rl_reduction which = r->e->ast->detail;
    const bool is_one = which == RL_REDUCE_PRODUCT || which == RL_REDUCE_ALL;
    if (!is_one && which != RL_REDUCE_SUM && which != RL_REDUCE_ANY && r->l->is_needed)
        rl_give_up(r->program->arena,
                   RL_FAIL(r->l->plan->context, RIDGE_ERROR_DATA,
                           "%.*s has no value: there are no elements", RL_QUOTE(r->e->ast->span)));
    const rl_dtype dtype = r->program->nodes[each->node].dtype;
    each->node = dtype == RL_DTYPE_BOOL ? is_one : rl_integer_node(r->program, dtype, is_one);
    each->overflow = each->null = RL_NEVER;
    each->low = rl_min(each->low, 0);
    each->high = rl_max(each->high, 1);
    r->length = 1;
}

static rl_value apply(const reduction *r, operands given, const rl_site *first) {
    const rl_reduction which = r->e->ast->detail;
    const rl_kind kind = given.at->kind;
    const bool is_short =
        kind == RL_FLOAT || r->program->nodes[given.at->node].dtype == RL_DTYPE_I32;
    if (kind == RL_FLOAT && !r->e->has_axis &&
        (which < RL_REDUCE_MIN || which >= RL_REDUCE_VARIANCE))
        given = cast_all(r, given, RIDGE_F64);
    switch (which) {
    case RL_REDUCE_SUM:
        return kind == RL_INTEGER ? integer_sum(r, given, false) : combined(r, RL_SUM, given);
    case RL_REDUCE_MEAN:
        return mean(r, given);
    case RL_REDUCE_PRODUCT:
        return kind == RL_INTEGER ? integer_product(r, given)
                                  : combined(r, RL_PRODUCT, cast_all(r, given, RIDGE_F64));
    case RL_REDUCE_MIN:
    case RL_REDUCE_ALL:
        return combined(r, RL_MIN, given);
    case RL_REDUCE_MAX:
    case RL_REDUCE_ANY:
        return combined(r, RL_MAX, given);
    case RL_REDUCE_ARGMIN:
    case RL_REDUCE_ARGMAX:
        return position(r, which == RL_REDUCE_ARGMIN ? RL_ARGMIN : RL_ARGMAX, given);
    default:
        return variance(r, given, first, is_short);
    }
}

rl_value rl_lower_reduction(rl_lowering *l, const rl_expr *e, const rl_site *site) {
    rl_program *program = l->program;
    const rl_reduction which = e->ast->detail;
    const rl_site first = rl_site_of_argument(e, e->arguments[0], site);
    reduction r = {l, program, e, e->arguments[0], rl_reduced_count(e), first};
    if (which == RL_REDUCE_COUNT)
        return rl_cast(program, rl_integer_value(program, r.length), RIDGE_I64);
    operands given = lower_operands(&r);
    if (!r.length)
        take_identity(&r, given.at);
    const rl_value model = *given.at;
    const bool tests = which == RL_REDUCE_ANY || which == RL_REDUCE_ALL;
    const bool picks = which == RL_REDUCE_MIN || which == RL_REDUCE_MAX;
    if (tests && model.kind != RL_BOOL)
        given = map_with(&r, given, RL_AST_UNEQUAL, rl_integer_value(program, 0));
    if (given.at->kind == RL_BOOL)
        given = cast_all(&r, given, RIDGE_U8);

    rl_value result = apply(&r, given, &first);
    if (tests || (picks && model.kind == RL_BOOL))
        return rl_operate(program, RL_AST_UNEQUAL, result, rl_integer_value(program, 0));
    if (which == RL_REDUCE_DEVIATION)
        result.node =
            rl_emit(program, RL_OP_FUNCTION + RL_FN_sqrt, result.node, RL_NEVER, RL_NEVER);
    const bool is_f32 = model.kind == RL_FLOAT && rl_is_real(result.kind) && (e->has_axis || picks);
    if (is_f32)
        result = rl_cast(program, result, RIDGE_F32);
    result.cast = is_f32 || (picks && e->has_axis) ? model.cast : 0;
    result.source = 0;
    return result;
}
