/* The plain meaning of a script: each element of each result, evaluated as it is written. Beside
 * the shapes, it shares nothing with the compiler. */
#include "expr/reference.h"
#include "ops/map/map.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { TERMS_PER_POLL = 1 << 14, SMALL_ARRAY = 1 << 16 };

/* An rl_truth of a plain number, in less memory. */
typedef struct packed {
    union {
        double real;
        uint64_t integer;
    };
    double error;
    uint8_t kind;
    bool is_known, is_negative, is_doubtful, fails;
} packed;

/* What is remembered of an rl_expr in the present step: every element, or else the latest. */
typedef struct memo {
    packed *all;
    bool has_latest;
    int64_t index[RIDGE_MAX_DIMS];
    rl_truth latest;
} memo;

typedef struct checking {
    rl_arena *arena;
    const rl_map_plan *plan;
    const ridge_argument *given;
    ridge_array *arguments; /* On the host. */
    packed **current;       /* For each argument, its values after the latest step; or NULL. */
    packed *results[RIDGE_MAX_RESULTS];
    memo *memos;
    int64_t steps, terms;
    bool may_fail, must_fail;
    const ridge_array *outs;
    rl_difference worst;
} checking;

static packed pack(rl_truth truth) {
    packed made = {.error = truth.error,
                   (uint8_t)truth.cell.kind,
                   true,
                   truth.cell.integer < 0,
                   truth.is_doubtful,
                   truth.overflows || truth.cell.is_null};
    if (rl_is_real(truth.cell.kind))
        made.real = truth.cell.real;
    else
        made.integer = (uint64_t)truth.cell.integer;
    return made;
}

static rl_truth unpack(const packed *from) {
    rl_truth truth = {{from->kind}, from->error, from->is_doubtful, from->fails};
    if (rl_is_real(from->kind))
        truth.cell.real = from->real;
    else
        truth.cell.integer =
            from->is_negative ? (rl_wide)(int64_t)from->integer : (rl_wide)from->integer;
    return truth;
}

static int64_t number_of(const ridge_array *shape, const int64_t *index) {
    int64_t number = 0;
    for (int axis = 0; axis < shape->ndim; axis++)
        number = number * shape->shape[axis] + index[axis];
    return number;
}

/* Moves on along `axes`, the last one fastest. False after the last element. */
static bool advance(const ridge_array *shape, unsigned axes, int64_t *index) {
    for (int64_t axis = shape->ndim; axis-- > 0;) {
        if (!(axes >> axis & 1))
            continue;
        if (++index[axis] < shape->shape[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

static rl_truth element(const ridge_array *array, bool is_bool, const int64_t *index) {
    const char *address = array->data;
    for (int axis = 0; axis < array->ndim; axis++)
        address += index[axis] * array->strides[axis];
    if (!rl_is_integer(array->type))
        return (rl_truth){
            {rl_kind_of_type(array->type), .real = rl_read_element(address, array->type)}};
    const ridge_column column = {"", is_bool ? RIDGE_FORM_BOOL : RIDGE_FORM_NUMBER, array->type,
                                 (void *)address};
    return (rl_truth){rl_read_cell(&column, 0)};
}

static rl_truth of_argument(const checking *c, int argument, const int64_t *index) {
    const ridge_array *array = &c->arguments[argument];
    rl_truth truth = c->current[argument] ? unpack(&c->current[argument][number_of(array, index)])
                                          : element(array, c->given[argument].is_bool, index);
    truth.overflows = truth.cell.integer > INT64_MAX;
    return truth;
}

static rl_truth evaluate(checking *c, const rl_expr *e, const int64_t *index);

static void index_in(const rl_expr *e, const rl_expr *argument, const int64_t *index,
                     int64_t *inner) {
    for (int axis = 0; axis < argument->shape.ndim; axis++) {
        const int outer = rl_outer_axis(e, argument, axis);
        inner[axis] = outer < 0 || argument->shape.shape[axis] == 1 ? 0 : index[outer];
    }
}

static rl_truth of_neighbour(checking *c, const rl_expr *e, const int64_t *index) {
    int64_t moved[RIDGE_MAX_DIMS] = {0};
    bool is_filled = false;
    for (int axis = 0; axis < e->shape.ndim; axis++) {
        moved[axis] =
            rl_border_index(c->plan->border, index[axis] + e->offsets[axis], e->shape.shape[axis]);
        is_filled |= moved[axis] < 0;
    }
    const rl_expr *array = e->arguments[0];
    const rl_truth truth = evaluate(c, array, is_filled ? index : moved);
    if (!is_filled)
        return truth;
    rl_truth fill = {{RL_DOUBLE, .real = c->plan->options.fill}};
    const ridge_type type = array->argument >= 0 ? c->arguments[array->argument].type
                                                 : rl_column_of_kind(NULL, truth.cell.kind).type;
    fill = rl_reference_cast(fill, rl_is_real(truth.cell.kind) ? type : RIDGE_I64);
    fill.cell.kind = truth.cell.kind;
    return fill;
}

/* ---- Reductions ---- */

typedef struct tally {
    rl_truth best; /* Whose kind and flags are also those of the others. */
    int64_t count, position;
    bool is_position_doubtful;
    rl_wide integer;
    bool has_overflowed, has_zero;
    rl_dd sum;
    double product, magnitude, error, relative_error;
} tally;

static double real_of(const rl_truth *truth) {
    return rl_is_real(truth->cell.kind) ? truth->cell.real : (double)truth->cell.integer;
}

static void add_extreme(tally *t, const rl_truth *next, bool seeks_least) {
    const rl_cell *a = &next->cell, *b = &t->best.cell;
    const bool is_real = rl_is_real(a->kind);
    const bool wins =
        !t->count ||
        (is_real ? !isnan(b->real) &&
                       (isnan(a->real) || (seeks_least ? a->real < b->real : a->real > b->real))
         : seeks_least ? a->integer < b->integer
                       : a->integer > b->integer);
    const double doubt = next->error + t->best.error, gap = fabs(a->real - b->real);
    t->is_position_doubtful =
        (t->count && doubt > 0 && gap <= doubt) || (t->is_position_doubtful && !wins);
    t->best.error = fmax(t->best.error, next->error);
    t->best.cell = wins ? *a : *b;
    t->position = wins ? t->count : t->position;
}

static void add_term(tally *t, const rl_truth *next, rl_reduction which) {
    const double real = real_of(next);
    add_extreme(t, next, which == RL_REDUCE_MIN || which == RL_REDUCE_ARGMIN);
    t->best.is_doubtful |=
        next->is_doubtful ||
        ((which == RL_REDUCE_ANY || which == RL_REDUCE_ALL) && next->error > fabs(real));
    t->best.overflows |= next->overflows || next->cell.is_null;
    t->has_zero |= real == 0;
    if (which != RL_REDUCE_PRODUCT)
        t->integer += which == RL_REDUCE_ANY ? real != 0 : next->cell.integer;
    else if (!t->has_overflowed)
        t->integer = (t->count ? t->integer : 1) * next->cell.integer;
    t->has_overflowed |= t->integer > (rl_wide)1 << 63 || t->integer < INT64_MIN;
    rl_accumulate(&t->sum, real);
    t->product *= real;
    t->magnitude += fabs(real);
    t->error += next->error;
    t->relative_error += next->error > 0 ? next->error / fabs(real) : 0;
    t->count++;
}

/* docs/accuracy.md gives these bounds. */
static double relative_bound(const rl_expr *e, const tally *t) {
    const bool is_f32 = t->best.cell.kind == RL_FLOAT && e->has_axis;
    return (is_f32 ? 48 * FLT_EPSILON : 0) + (double)(t->count + 8) * DBL_EPSILON;
}

static rl_truth as_real_result(const rl_expr *e, const tally *t, double value, double error) {
    const rl_truth truth = {{RL_DOUBLE, .real = value},
                            isfinite(value) ? error + DBL_TRUE_MIN : 0,
                            t->best.is_doubtful || (isfinite(value) && !isfinite(error)),
                            t->best.overflows};
    return t->best.cell.kind == RL_FLOAT && e->has_axis ? rl_reference_cast(truth, RIDGE_F32)
                                                        : truth;
}

static rl_truth as_integer_result(const tally *t, rl_kind kind, rl_wide value) {
    const bool fits = value >= INT64_MIN && value <= INT64_MAX;
    return (rl_truth){
        {kind, .integer = fits ? value : 0}, 0, t->best.is_doubtful, t->best.overflows || !fits};
}

static rl_truth of_variance(checking *c, const rl_expr *e, const tally *t, int64_t *inner) {
    const double count = (double)t->count, centre = rl_dd_value(t->sum) / count;
    const double bound = relative_bound(e, t), drift = (t->error + bound * t->magnitude) / count;
    rl_dd squares = {0};
    double error = count * drift * drift;
    do {
        const rl_truth next = evaluate(c, e->arguments[0], inner);
        const double difference = real_of(&next) - centre;
        rl_accumulate(&squares, difference * difference);
        error += 2 * next.error * (2 * fabs(difference) + next.error);
    } while (advance(&e->arguments[0]->shape, e->axes, inner));
    const double freedom = fmax(count - (double)e->ddof, 0),
                 variance = rl_dd_value(squares) / freedom;
    error = error / freedom + (2 * bound + count * count * DBL_EPSILON) * variance +
            FLT_MIN * (t->best.cell.kind == RL_FLOAT);
    if (e->ast->detail == RL_REDUCE_VARIANCE)
        return as_real_result(e, t, variance, error);
    return as_real_result(e, t, sqrt(variance),
                          sqrt(variance + error) - sqrt(fmax(variance - error, 0)));
}

static rl_truth of_reduction(checking *c, const rl_expr *e, const int64_t *index) {
    const rl_reduction which = e->ast->detail;
    int64_t inner[RIDGE_MAX_DIMS] = {0};
    tally t = {.product = 1, .best.cell.kind = RL_INTEGER};
    if (which == RL_REDUCE_COUNT)
        return as_integer_result(&t, RL_INTEGER, rl_reduced_count(e));
    index_in(e, e->arguments[0], index, inner);
    for (bool more = rl_reduced_count(e); more;
         more = advance(&e->arguments[0]->shape, e->axes, inner)) {
        const rl_truth next = evaluate(c, e->arguments[0], inner);
        add_term(&t, &next, which);
    }
    const bool is_real = rl_is_real(t.best.cell.kind);
    const double bound = relative_bound(e, &t), count = (double)t.count,
                 sum_error = t.error + bound * t.magnitude;
    switch (which) {
    case RL_REDUCE_SUM:
        return is_real ? as_real_result(e, &t, rl_dd_value(t.sum), sum_error)
                       : as_integer_result(&t, RL_INTEGER, t.integer);
    case RL_REDUCE_MEAN:
        return as_real_result(e, &t, rl_dd_value(t.sum) / count, sum_error / count);
    case RL_REDUCE_PRODUCT:
        /* In another order, it may pass the type's range on the way. */
        t.best.is_doubtful |= is_real && !(fabs(t.product) > 1e-30 && fabs(t.product) < 1e30);
        return is_real ? as_real_result(e, &t, t.product,
                                        2 * (bound + t.relative_error) * fabs(t.product))
                       : as_integer_result(&t, RL_INTEGER,
                                           t.has_zero ? 0
                                           : t.count  ? t.integer
                                                      : 1);
    case RL_REDUCE_ANY:
    case RL_REDUCE_ALL:
        return as_integer_result(&t, RL_BOOL, which == RL_REDUCE_ANY ? t.integer > 0 : !t.has_zero);
    case RL_REDUCE_ARGMIN:
    case RL_REDUCE_ARGMAX:
        /* The position among one value does not need it. */
        t.best.is_doubtful |= t.is_position_doubtful || (t.count == 1 && t.best.overflows);
        return as_integer_result(&t, RL_INTEGER, t.position);
    case RL_REDUCE_MIN:
    case RL_REDUCE_MAX:
        /* In another order, it may be the zero of the other sign. */
        t.best.error += is_real && t.best.cell.real == 0 ? FLT_TRUE_MIN : 0;
        return t.best;
    default:
        return of_variance(c, e, &t, inner);
    }
}

/* ---- Elements ---- */

static rl_truth of_index(const checking *c, const rl_expr *e, const int64_t *index) {
    const int axis = __builtin_ctz(e->axes), along = e->result_axis;
    const ridge_map_options *options = &c->plan->options;
    return (rl_truth){
        {RL_INTEGER, .integer = along < 0 ? index[axis]
                                          : rl_floor_mod(index[axis] + options->origin[along],
                                                         options->whole_shape[along])}};
}

static rl_truth compute(checking *c, const rl_expr *e, const int64_t *index) {
    const ridge_query *query = c->plan->shapes.query;
    if (e->literal)
        return rl_reference(e->ast, &(rl_row){NULL, 0, query->parameters, query->parameter_count});
    switch (e->ast->opcode) {
    case RL_AST_NAME:
        return of_argument(c, e->argument, index);
    case RL_AST_NEIGHBOUR:
        return of_neighbour(c, e, index);
    case RL_AST_INDEX:
        return of_index(c, e, index);
    case RL_AST_REDUCE:
        return of_reduction(c, e, index);
    default:
        break;
    }
    rl_truth arguments[RL_COUNT(e->arguments)] = {0};
    for (int i = 0; i < e->ast->count; i++) {
        int64_t inner[RIDGE_MAX_DIMS] = {0};
        index_in(e, e->arguments[i], index, inner);
        arguments[i] = evaluate(c, e->arguments[i], inner);
    }
    rl_truth result = rl_reference_apply(e->ast, arguments);
    result.is_literal &= !result.cell.is_null && !result.overflows;
    return result;
}

static rl_truth evaluate(checking *c, const rl_expr *e, const int64_t *index) {
    memo *own = &c->memos[e->number];
    packed *known = own->all ? &own->all[number_of(&e->shape, index)] : NULL;
    if (known && known->is_known)
        return unpack(known);
    if (own->has_latest && !memcmp(own->index, index, (size_t)e->shape.ndim * sizeof *index))
        return own->latest;
    rl_check_in_attempt(c->arena, rl_poll_at(c->plan->context, c->terms++, TERMS_PER_POLL));
    const rl_truth truth = own->latest = compute(c, e, index);
    own->has_latest = true;
    memcpy(own->index, index, (size_t)e->shape.ndim * sizeof *index);
    c->may_fail |= truth.overflows || truth.cell.is_null || truth.is_doubtful;
    if (known)
        *known = pack(truth);
    return truth;
}

static bool is_kept(const checking *c, const rl_expr *e, const int64_t *index) {
    bool passes_edge = false;
    for (int axis = 0; axis < e->shape.ndim; axis++)
        passes_edge |=
            index[axis] < e->before[axis] || index[axis] + e->after[axis] >= e->shape.shape[axis];
    return passes_edge && c->plan->options.border == RIDGE_BORDER_KEEP;
}

static void compute_result(checking *c, int result) {
    const rl_expr *e = c->plan->shapes.results[result];
    const ridge_type type = c->outs[result].type;
    int64_t index[RIDGE_MAX_DIMS] = {0};
    packed *next = c->results[result];
    for (bool more = rl_element_count(&e->shape); more; more = advance(&e->shape, ~0U, index)) {
        rl_truth truth = evaluate(c, e, index);
        if (is_kept(c, e, index))
            truth = of_argument(c, c->plan->shapes.updated[result], index);
        /* A u64 that is only passed on may be past what arithmetic takes. */
        if (type == RIDGE_U64 && truth.cell.integer > INT64_MAX)
            truth.overflows = false;
        else if (truth.cell.kind != RL_BOOL || !c->plan->options.update_count)
            truth = rl_reference_cast(truth, type);
        *next = pack(truth);
        c->may_fail |= next->fails || next->is_doubtful;
        c->must_fail |= next->fails && !next->is_doubtful;
        next++;
    }
}

/* A temporary with offsets is as if stored, so it may fail at an element that nothing reads. */
static void compute_stored(checking *c, const rl_expr *e) {
    int64_t index[RIDGE_MAX_DIMS] = {0};
    for (bool more = rl_element_count(&e->shape); more; more = advance(&e->shape, ~0U, index))
        evaluate(c, e, index);
}

static void take_arguments(checking *c) {
    const rl_shapes *shapes = &c->plan->shapes;
    c->arguments = RL_TAKE(c->arena, ridge_array, shapes->argument_count);
    c->current = RL_TAKE(c->arena, packed *, shapes->argument_count);
    for (int i = 0; i < shapes->argument_count; i++) {
        ridge_array *own = &c->arguments[i];
        *own = c->given[i].array;
        if (!shapes->is_used[i] || own->memory == RIDGE_MEMORY_HOST || !rl_element_count(own))
            continue;
        own->memory = RIDGE_MEMORY_HOST;
        own->data = rl_take(c->arena, rl_dense_bytes(own));
        rl_make_dense(own);
        rl_check_in_attempt(
            c->arena, rl_transfer(c->plan->context, c->given[i].name, &c->given[i].array, own));
    }
}

/* What is read many times is remembered, unless it is far larger than the arrays. */
static void prepare_memos(checking *c) {
    const rl_shapes *shapes = &c->plan->shapes;
    int64_t most = SMALL_ARRAY;
    for (int i = 0; i < shapes->count; i++)
        most = rl_max(most, shapes->all[i]->largest);
    c->memos = RL_TAKE(c->arena, memo, shapes->count);
    for (int i = 0; i < shapes->count; i++) {
        const rl_expr *e = shapes->all[i];
        if ((e->ast->opcode == RL_AST_REDUCE && rl_element_count(&e->shape) <= most) ||
            (e->has_neighbours && e->argument < 0))
            c->memos[i].all = RL_TAKE(c->arena, packed, rl_element_count(&e->shape));
    }
}

static void compute_all(void *argument) {
    checking *c = argument;
    const rl_shapes *shapes = &c->plan->shapes;
    take_arguments(c);
    prepare_memos(c);
    packed *spare[RIDGE_MAX_RESULTS] = {0};
    for (int64_t step = 0; step < c->steps && !c->must_fail; step++) {
        for (int i = 0; i < shapes->count; i++) {
            c->memos[i].has_latest = false;
            if (c->memos[i].all)
                memset(c->memos[i].all, 0,
                       (size_t)rl_element_count(&shapes->all[i]->shape) * sizeof(packed));
            if (shapes->all[i]->has_neighbours && shapes->all[i]->argument < 0)
                compute_stored(c, shapes->all[i]);
        }
        for (int i = 0; i < shapes->result_count; i++) {
            packed *written =
                spare[i] ? spare[i] : RL_TAKE(c->arena, packed, rl_element_count(&c->outs[i]));
            spare[i] = c->results[i];
            c->results[i] = written;
            compute_result(c, i);
        }
        for (int i = 0; i < c->plan->options.update_count; i++)
            c->current[shapes->updated[i]] = c->results[i];
    }
}

static void compare_result(checking *c, int result) {
    ridge_array out = c->outs[result];
    if (out.memory == RIDGE_MEMORY_GPU) {
        out.memory = RIDGE_MEMORY_HOST;
        out.data = rl_take(c->arena, rl_dense_bytes(&out));
        rl_make_dense(&out);
        rl_check_in_attempt(c->arena, rl_transfer(c->plan->context, "out", &c->outs[result], &out));
    }
    int64_t index[RIDGE_MAX_DIMS] = {0}, number = 0;
    do {
        const rl_truth expected = unpack(&c->results[result][number]),
                       got = element(&out, false, index);
        rl_check_in_attempt(c->arena, rl_poll_at(c->plan->context, number++, TERMS_PER_POLL));
        if (expected.is_doubtful)
            continue;
        const bool hides_difference =
            got.cell.integer != expected.cell.integer && real_of(&got) == real_of(&expected);
        rl_compare(&c->worst, hides_difference ? NAN : real_of(&got), real_of(&expected),
                   expected.error);
    } while (advance(&out, ~0U, index));
}

static void compare_all(void *argument) {
    checking *c = argument;
    for (int i = 0; i < c->plan->shapes.result_count; i++)
        if (rl_element_count(&c->outs[i]))
            compare_result(c, i);
}

static ridge_status judge(checking *c, ridge_status status) {
    ridge_context *context = c->plan->context;
    if (status == RIDGE_ERROR_DATA ? !c->may_fail : !status && c->must_fail)
        return RL_FAIL(
            context, RIDGE_ERROR_VERIFY,
            "verification failed: the reference differs in whether a value has a result");
    RL_TRY(status);
    /* The report describes the work itself, not the copies that checking it needs. */
    const ridge_report measured = context->report;
    RL_TRY(rl_attempt(c->arena, compare_all, c));
    context->report = measured;
    return rl_judge_difference(context, &c->worst);
}

ridge_status rl_run_and_verify(rl_map_plan *plan, const ridge_argument *arguments,
                               const ridge_array *outs, int64_t steps, unsigned aliased) {
    ridge_context *context = plan->context;
    rl_arena arena = {context};
    checking c = {&arena, plan, arguments, .steps = steps, .outs = outs};
    const ridge_report before = context->report;
    const double started = rl_phase_start(context);
    context->call.progress_to = 0;
    ridge_status status = rl_attempt(&arena, compute_all, &c);
    context->call.progress_to = 1;
    context->call_started += rl_phase_start(context) - started;
    if (!status) {
        context->report = before;
        status = rl_run_plan(plan, arguments, outs, steps, aliased);
        status = judge(&c, status ? status : rl_wait(context));
    }
    rl_arena_clear(&arena);
    return status;
}
