/* An analysed sparse matrix as the solver's operator. */
#include "ops/solve/solve.h"
#include "ops/sparse/resident.h"

enum { TASK_ROWS = 4096 };

typedef struct sparse {
    rl_operator base;
    ridge_sparse a;
    rl_slices slices; /* On the call's device. */
    ridge_array direction, product, slots, halt;
    rl_sparse_outline other;
} sparse;

typedef struct validation {
    const ridge_sparse *sorted;
    double *diagonal, *roots;
    double tolerance;
    bool takes_upper; /* Which side of the diagonal a pass starts from. */
    /* The entries below the diagonal, less those that have been met as mirror images. */
    _Atomic int64_t unmet;
    rl_fault unsound; /* Its row is row * order + column, above the diagonal. */
} validation;

static void read_diagonal(void *argument, int64_t task, rl_worker *worker) {
    (void)worker;
    const validation *v = argument;
    const int64_t end = rl_min((task + 1) * TASK_ROWS, v->sorted->shape[0]);
    for (int64_t row = task * TASK_ROWS; row < end; row++) {
        v->diagonal[row] = rl_sorted_element(v->sorted, row, row);
        v->roots[row] = sqrt(fabs(v->diagonal[row]));
    }
}

static void compare_pairs(void *argument, int64_t task, rl_worker *worker) {
    (void)worker;
    validation *v = argument;
    const ridge_sparse *sorted = v->sorted;
    const int64_t order = sorted->shape[0], *pointers = sorted->rows.data;
    const int32_t *columns = sorted->columns.data;
    const bool needs_mirror = v->tolerance != RL_ANY_MATRIX;
    int64_t unmet = 0;
    for (int64_t row = task * TASK_ROWS; row < rl_min((task + 1) * TASK_ROWS, order); row++)
        for (int64_t entry = pointers[row], end = pointers[row + 1]; entry < end; entry++) {
            const int64_t column = columns[entry];
            double element = rl_sorted_value(sorted, entry);
            while (entry + 1 < end && columns[entry + 1] == column)
                element += rl_sorted_value(sorted, ++entry);
            unmet += column < row;
            if (column == row || (column > row) != v->takes_upper)
                continue;
            const double mirrored = needs_mirror ? rl_sorted_element(sorted, column, row) : 0;
            unmet -= mirrored != 0;
            if (!rl_is_sound_pair(element, mirrored, v->roots[row] * v->roots[column],
                                  v->tolerance))
                rl_raise(&v->unsound, RL_FAULT_INDEX,
                         rl_min(row, column) * order + rl_max(row, column));
        }
    v->unmet += unmet;
}

static ridge_status run_validation(const sparse *s, validation *v) {
    ridge_context *context = s->base.context;
    rl_system *system = s->base.system;
    const int64_t order = system->order, tasks = rl_ceil_div(order, TASK_ROWS);
    const double bytes = 32 * (double)(order + v->sorted->values.shape[0]);
    RL_TRY(rl_share_out(context, read_diagonal, v, tasks, bytes));
    RL_TRY(rl_check_finite_diagonal(context, system, v->diagonal));
    RL_TRY(rl_share_out(context, compare_pairs, v, tasks, bytes));
    v->takes_upper = false;
    if (v->unmet)
        RL_TRY(rl_share_out(context, compare_pairs, v, tasks, bytes));
    if (v->unsound.lowest != RL_NO_FAULT) {
        const int64_t place = (int64_t)(v->unsound.lowest / RL_FAULT_KINDS);
        const int64_t row = place / order, column = place % order;
        const double pair[] = {rl_sorted_element(v->sorted, row, column),
                               rl_sorted_element(v->sorted, column, row)};
        RL_TRY(
            rl_explain_pair(context, system, s->a.analysis->type, v->diagonal, row, column, pair));
    }
    return rl_check_positive_diagonal(context, system, v->diagonal);
}

/* On the host, and only once for an analysis that passes. */
static ridge_status validate(const sparse *s) {
    ridge_analysis *analysis = s->a.analysis;
    const rl_system *system = s->base.system;
    if (analysis->is_sound[system->options.method])
        return RIDGE_OK;
    ridge_array room = rl_vector_like(RIDGE_F64, 2 * system->order);
    RL_TRY(ridge_alloc(s->base.context, &room));
    validation v = {&analysis->sides[0].sorted,
                    room.data,
                    (double *)room.data + system->order,
                    rl_pair_tolerance(system, analysis->type),
                    true,
                    0,
                    {RL_NO_FAULT}};
    const ridge_status status = run_validation(s, &v);
    ridge_free(s->base.context, &room);
    if (!status)
        analysis->is_sound[system->options.method] = true;
    return status;
}

static rl_job *outline(rl_operator *self) {
    sparse *s = (sparse *)self;
    rl_outline_sparse(&s->a, s->a.analysis ? &s->a.analysis->sides[0].slices : NULL,
                      &self->system->b, &self->system->x, &s->other);
    return &s->other.job;
}

static void plan(rl_operator *self, ridge_array *temporaries) {
    sparse *s = (sparse *)self;
    s->slices = s->a.analysis->sides[0].slices;
    temporaries[0] = rl_vector_like(RIDGE_F64, s->slices.slot_count);
    temporaries[1] = rl_vector_like(RIDGE_F64, 0);
}

static ridge_status bind(rl_operator *self, const rl_vectors *v, const ridge_array *temporaries) {
    sparse *s = (sparse *)self;
    RL_TRY(rl_bring(self->context, "a", &s->slices.words));
    s->direction = rl_vector_of(v, RL_DIRECTION);
    s->product = rl_vector_of(v, RL_AP);
    s->slots = temporaries[0];
    s->halt = rl_halt_of(v);
    self->is_resident = s->halt.memory == RIDGE_MEMORY_GPU;
    const ridge_array weights = rl_vector_of(v, RL_INVERSE_DIAGONAL);
    return rl_transfer(self->context, "the diagonal", &s->a.analysis->inverse_diagonal, &weights);
}

static ridge_status multiply(rl_operator *self, bool is_iterating) {
    (void)is_iterating;
    const sparse *s = (const sparse *)self;
    const rl_sink sink = {s->product.data, .stride = sizeof(double), .alpha = 1, .type = RIDGE_F64};
    return rl_multiply_slices(self->context, &s->slices, &s->direction, &s->product, sink,
                              &s->slots, s->halt.data);
}

static ridge_status recall(rl_operator *self, const rl_job **checked) {
    sparse *s = (sparse *)self;
    rl_outline_sparse(&s->a, NULL, &s->direction, &s->product, &s->other);
    *checked = &s->other.job;
    return rl_prepare_reference(self->context, 1, 0, &s->other);
}

ridge_status rl_solve_sparse(ridge_context *context, const ridge_sparse *a, rl_system *system) {
    sparse s = {{context, system, outline, plan, bind, multiply, recall}, *a};
    ridge_status status = rl_place_solver(&s.base);
    if (!status && !a->analysis)
        status = rl_analyse(context, &s.a, RIDGE_DEVICE_CPU);
    if (!status)
        status = validate(&s);
    if (!status) {
        const rl_slices *slices = &s.a.analysis->sides[0].slices;
        context->report.bytes = (double)(rl_dense_bytes(&slices->words) + 16 * system->order);
    }
    status = rl_solve_placed(&s.base, status);
    if (!a->analysis)
        ridge_sparse_free(context, &s.a);
    return status;
}
