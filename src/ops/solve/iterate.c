/* The device runs rounds of iterations by itself. Between rounds the true residual is measured, and
 * the method starts again from it if the updated one has drifted away. */
#include "ops/solve/solve.h"
#include "ops/sparse/resident.h"
#include "tuning/place.h"

#include <float.h>
#include <inttypes.h>

/* The host looks at the state after this many bytes of traffic, within these counts. */
static const double bytes_between_looks = 5e10;
enum { SHORTEST_BATCH = 4, FIRST_BATCH = 24 };

/* A step, and whether a product precedes it. RL_NO_STEP ends an iteration. */
typedef struct stage {
    bool multiplies;
    rl_solver_step step;
} stage;

typedef struct method {
    int vectors, products;
    rl_solver_step start;
    stage iteration[6];
} method;

static const method methods[] = {
    [RIDGE_METHOD_CG] = {RL_CG_VECTORS,
                         1,
                         RL_CG_START,
                         {{true, RL_CG_MEASURE}, {false, RL_CG_ADVANCE}, {false, RL_CG_TURN}}},
    [RIDGE_METHOD_BICGSTAB] = {RL_BICG_VECTORS,
                               2,
                               RL_BICG_START,
                               {{true, RL_BICG_PROJECT},
                                {false, RL_BICG_ADVANCE},
                                {true, RL_BICG_WEIGH},
                                {false, RL_BICG_SMOOTH},
                                {false, RL_BICG_TURN}}},
};

typedef struct solver {
    ridge_context *context;
    rl_system *system;
    rl_operator *a;
    const method *method;
    double product_flops, product_bytes;
    int64_t other_products; /* Outside the iterations. */
    int64_t next_review;    /* The iteration at which the GPU is considered again. */
    rl_vectors v;
} solver;

/* ---- Placement ---- */

static double vector_bytes(const rl_system *system) {
    int vectors = 0;
    for (const stage *at = methods[system->options.method].iteration; at->step; at++)
        vectors += rl_step_traffic(at->step);
    return (double)(vectors * system->order) * sizeof(double);
}

/* The count is not known beforehand. Well-conditioned systems take tens and others thousands. */
static double likely_iterations(const rl_system *system) {
    return fmin((double)system->options.max_iter, 3 * sqrt((double)system->order));
}

/* The steps count as so many more products as would move their bytes. */
static ridge_status place(rl_operator *a, double iterations) {
    rl_job *job = a->outline(a);
    job->is_f64 = true;
    job->gpu.other_launches = 60; /* Validating the matrix, and the first batch of steps. */
    double bytes = 0;
    for (int i = 0; i < job->operand_count; i++)
        bytes += (double)rl_dense_bytes(&job->operands[i].array);
    const double passes =
        methods[a->system->options.method].products + vector_bytes(a->system) / bytes;
    a->context->report.flops = a->context->report.bytes = 0;
    return rl_start(a->context, job, iterations * passes + 2);
}

ridge_status rl_place_solver(rl_operator *a) {
    return place(a, likely_iterations(a->system));
}

static ridge_status set_up(solver *s) {
    ridge_context *context = s->context;
    rl_plan_vectors(context, s->system->order, s->method->vectors, &s->v);
    ridge_array temporaries[2 + RL_OPERATOR_TEMPORARIES] = {s->v.state, s->v.all};
    s->a->plan(s->a, temporaries + 2);
    RL_TRY(rl_temporaries(context, temporaries, RL_COUNT(temporaries)));
    s->v.state = temporaries[0];
    s->v.all = temporaries[1];
    if (context->call.device == RIDGE_DEVICE_GPU && s->v.all.memory != RIDGE_MEMORY_GPU) {
        RL_TRY(rl_gpu_enter(context));
        rl_gpu_leave();
        int64_t bytes = 0;
        for (int i = 0; i < RL_COUNT(temporaries); i++)
            bytes += rl_dense_bytes(&temporaries[i]);
        return RL_FAIL(context, RIDGE_ERROR_GPU_MEMORY,
                       "out of GPU memory: the solver's vectors need %" PRId64
                       " bytes, and may take a quarter of the budget",
                       bytes);
    }
    RL_TRY(rl_clear_vectors(&s->v));
    return s->a->bind(s->a, &s->v, temporaries + 2);
}

/* A solve that has outrun its estimate is expected to take as long again. If the GPU would repay
 * its start and the upload in that time, the iterations go on there from where they are. */
static ridge_status consider_moving(solver *s) {
    ridge_context *context = s->context;
    rl_call *call = &context->call;
    const rl_solver_scalars scalars = *rl_scalars_of(&s->v);
    const char *reason = context->report.reason;
    s->next_review = 2 * scalars.iterations;
    call->bound_device = RIDGE_DEVICE_AUTO;
    RL_TRY(place(s->a,
                 (double)rl_min(scalars.iterations, scalars.most_iterations - scalars.iterations)));
    context->placement->watched.times = NULL; /* The rest is no whole call. */
    if (call->device == RIDGE_DEVICE_GPU) {
        s->next_review = INT64_MAX;
        if (rl_gpu_enter(context))
            call->device = RIDGE_DEVICE_CPU;
        else
            rl_gpu_leave();
    }
    call->bound_device = call->device;
    context->report.reason = reason;
    if (call->device == RIDGE_DEVICE_CPU)
        return RIDGE_OK;
    context->report.reason = "the solve outran its estimate on the CPU, and moved";
    context->report.threads = 0;
    const ridge_array carried = s->v.all;
    RL_TRY(set_up(s));
    RL_TRY(rl_look(&s->v));
    RL_TRY(rl_transfer(context, "the solver's state", &carried, &s->v.all));
    *rl_scalars_of(&s->v) = scalars;
    return rl_resume(&s->v);
}

/* ---- The vectors that come and go ---- */

static ridge_status load_vector(solver *s, const char *name, const ridge_array *source,
                                rl_solver_vector which) {
    const ridge_array target = rl_vector_of(&s->v, which);
    return rl_convert_vector(s->context, name, source, &target);
}

static ridge_status refuse_not_finite(const solver *s, const char *name,
                                      const ridge_array *vector) {
    ridge_array host;
    RL_TRY(rl_mirror(s->context, name, vector, &host));
    int64_t i = -1;
    double value = 0;
    while (isfinite(value) && ++i < host.shape[0])
        value = rl_read_element((const char *)host.data + i * host.strides[0], host.type);
    rl_release_mirror(s->context, vector, &host);
    s->context->report.failed_row = i;
    return RL_UNSOLVABLE(s->context, s->system, RIDGE_SOLVE_NOT_FINITE,
                         "%s is not finite: %s[%" PRId64 "] is %g, counting from 0", name, name, i,
                         value);
}

static ridge_status read_vectors(solver *s) {
    const rl_system *system = s->system;
    RL_TRY(load_vector(s, "b", &system->b, RL_B));
    RL_TRY(rl_take_step(&s->v, RL_SURVEY, NULL));
    RL_TRY(rl_look(&s->v));
    rl_solver_scalars *scalars = rl_scalars_of(&s->v);
    if (isnan(scalars->found[1]))
        return refuse_not_finite(s, "b", &system->b);
    const double b_size = scalars->found[0];
    scalars->scale = scalbn(1, ilogb(fmin(fmax(b_size, DBL_MIN), 1 / DBL_MIN)));
    scalars->most_iterations = system->options.max_iter;
    RL_TRY(rl_resume(&s->v));
    if (system->options.has_guess && b_size > 0)
        RL_TRY(load_vector(s, "x", &system->x, RL_SOLUTION));
    RL_TRY(rl_take_step(&s->v, RL_SCALE, NULL));
    RL_TRY(rl_take_step(&s->v, RL_SUBTRACT, NULL));
    RL_TRY(rl_look(&s->v));
    return isnan(rl_scalars_of(&s->v)->found[1]) ? refuse_not_finite(s, "x", &system->x) : RIDGE_OK;
}

static ridge_status store_solution(solver *s) {
    const ridge_array *x = &s->system->x;
    RL_TRY(rl_take_step(&s->v, RL_UNSCALE, NULL));
    const ridge_array wide = rl_vector_of(&s->v, RL_B);
    if (x->type == RIDGE_F64)
        return rl_transfer(s->context, "x", &wide, x);
    ridge_array narrow = rl_vector_of(&s->v, RL_RESIDUAL);
    narrow.type = RIDGE_F32;
    rl_make_dense(&narrow);
    RL_TRY(rl_convert_vector(s->context, "x", &wide, &narrow));
    return rl_transfer(s->context, "x", &narrow, x);
}

/* ---- Iterating ---- */

static double relative_residual(const rl_solver_scalars *scalars, double squared) {
    return squared == 0 ? 0 : sqrt(squared) / sqrt(scalars->b_squared);
}

/* Rounds the solution to `type`, and computes its true residual. */
static ridge_status measure_residual(solver *s, ridge_type type) {
    rl_scalars_of(&s->v)->rounds_to_f32 = type == RIDGE_F32;
    RL_TRY(rl_resume(&s->v));
    RL_TRY(rl_take_step(&s->v, RL_ROUND, NULL));
    s->other_products++;
    RL_TRY(s->a->multiply(s->a, false));
    RL_TRY(rl_take_step(&s->v, RL_SUBTRACT, NULL));
    return rl_look(&s->v);
}

static void note_progress(const solver *s, int64_t first_iteration, double goal) {
    const rl_solver_scalars *now = rl_scalars_of(&s->v);
    const ridge_solve_options *options = &s->system->options;
    s->system->result.iterations = now->iterations;
    for (int64_t i = first_iteration; i < now->iterations && options->monitor; i++)
        options->monitor(options->monitor_user, i + 1,
                         relative_residual(now, s->v.seen->history[i % RL_LONGEST_BATCH]));
    const double by_count = (double)now->iterations / (double)now->most_iterations;
    const double by_residual = log(now->residual_squared / now->b_squared) / log(goal * goal);
    rl_call *call = &s->context->call;
    call->progress_from = call->progress_to =
        fmax(call->progress_to, fmin(fmax(by_count, by_residual), 0.99));
}

/* How many iterations to queue. Those past the end are wasted, so it stops short of where the rate
 * since `before` would reach the target. */
static int64_t next_batch(const solver *s, const rl_solver_scalars *before,
                          const rl_solver_scalars *now) {
    if (!s->a->is_resident)
        return 1;
    const double done = (double)(now->iterations - before->iterations);
    const double gained = log(before->residual_squared / now->residual_squared);
    double batch = fmin(FIRST_BATCH + (double)now->iterations, RL_LONGEST_BATCH);
    if (gained > 0)
        batch = fmin(batch, SHORTEST_BATCH +
                                0.8 * done * log(now->residual_squared / now->target) / gained);
    batch = fmin(batch, bytes_between_looks /
                            (s->method->products * s->product_bytes + vector_bytes(s->system)));
    return rl_clamp((int64_t)batch, 1, now->most_iterations - now->iterations);
}

static ridge_status run_iteration(solver *s) {
    for (const stage *at = s->method->iteration; at->step; at++) {
        if (at->multiplies)
            RL_TRY(s->a->multiply(s->a, true));
        RL_TRY(rl_take_step(&s->v, at->step, at->multiplies ? s->a->partials : NULL));
    }
    return RIDGE_OK;
}

/* Iterates from the true residual until the updated one is `goal`. */
static ridge_status run_round(solver *s, double goal) {
    rl_solver_scalars *scalars = rl_scalars_of(&s->v);
    scalars->target = goal * goal * scalars->b_squared;
    scalars->hopeless = scalars->residual_squared / (DBL_EPSILON * DBL_EPSILON);
    rl_solver_scalars before = *scalars, now = before;
    RL_TRY(rl_resume(&s->v));
    RL_TRY(rl_take_step(&s->v, s->method->start, NULL));
    for (; !now.halt; now = *rl_scalars_of(&s->v)) {
        if (now.iterations >= s->next_review)
            RL_TRY(consider_moving(s));
        for (int64_t left = next_batch(s, &before, &now); left; left--)
            RL_TRY(run_iteration(s));
        RL_TRY(rl_look(&s->v));
        note_progress(s, now.iterations, goal);
        before = now;
    }
    if (now.halt == RL_HALT_INDEFINITE)
        return RL_UNSOLVABLE(s->context, s->system, RIDGE_SOLVE_NOT_POSITIVE_DEFINITE,
                             "the matrix is not positive definite, or is singular to working "
                             "precision: iteration %" PRId64 " found a direction p with p.Ap <= 0",
                             now.iterations + 1);
    return RIDGE_OK;
}

static ridge_status refuse_overflow(const solver *s) {
    return RL_UNSOLVABLE(s->context, s->system, RIDGE_SOLVE_NOT_FINITE,
                         "the solution is not finite: overflow in %s; rescale the system",
                         ridge_type_name(s->system->x.type));
}

/* A sparse matrix may have no entry that meets an infinity in x, so x's own sum is asked too. */
static ridge_status take_residual(const solver *s) {
    const rl_solver_scalars *scalars = rl_scalars_of(&s->v);
    s->system->result.residual = relative_residual(scalars, scalars->residual_squared);
    const bool is_finite = isfinite(s->system->result.residual) && isfinite(scalars->found[1]);
    return is_finite ? RIDGE_OK : refuse_overflow(s);
}

/* Seeks a solution that meets the tolerance when it is rounded to `type`. */
static ridge_status iterate(solver *s, ridge_type type) {
    const ridge_solve_options *options = &s->system->options;
    ridge_solve_result *result = &s->system->result;
    /* The updated residual falls for ever, but past this it says nothing about the true one. */
    double goal = fmax(options->rtol, DBL_EPSILON / 4), previous = INFINITY;
    ridge_solve_outcome stuck = RIDGE_SOLVE_STALLED;
    if (options->has_guess)
        RL_TRY(measure_residual(s, type));
    for (int round = 0;; round++) {
        RL_TRY(take_residual(s));
        result->outcome = result->residual <= options->rtol         ? RIDGE_SOLVE_CONVERGED
                          : result->iterations >= options->max_iter ? RIDGE_SOLVE_ITERATION_LIMIT
                          : result->residual > 0.9 * previous       ? stuck
                                                                    : RIDGE_SOLVE_UNFINISHED;
        if (result->outcome)
            return s->other_products ? RIDGE_OK : measure_residual(s, type);
        previous = round ? result->residual : INFINITY;
        RL_TRY(run_round(s, goal));
        const int64_t halt = rl_scalars_of(&s->v)->halt;
        if (halt == RL_HALT_NOT_FINITE)
            return refuse_overflow(s);
        stuck = halt == RL_HALT_BREAKDOWN ? RIDGE_SOLVE_BREAKDOWN : RIDGE_SOLVE_STALLED;
        goal /= halt == RL_HALT_BREAKDOWN ? 1 : 2;
        RL_TRY(measure_residual(s, type));
    }
}

/* Rounds a finished solution to f32, and gives it the residual that it then has. */
static ridge_status round_solution(solver *s) {
    ridge_solve_result *result = &s->system->result;
    RL_TRY(measure_residual(s, RIDGE_F32));
    /* Below the normal numbers, rounding takes more than the last of f32's digits. */
    const double *found = rl_scalars_of(&s->v)->found;
    if (result->outcome == RIDGE_SOLVE_CONVERGED && found[1] > FLT_EPSILON * found[0])
        result->outcome = RIDGE_SOLVE_STALLED;
    return take_residual(s);
}

static ridge_status run_steps(void *argument) {
    solver *s = argument;
    s->other_products = 0;
    s->system->result = (ridge_solve_result){.residual = NAN};
    s->context->call.progress_to = s->context->call.progress_from;
    RL_TRY(set_up(s));
    RL_TRY(read_vectors(s));
    const bool rounds_last = s->system->is_rtol_before_rounding;
    RL_TRY(iterate(s, rounds_last ? RIDGE_F64 : s->system->x.type));
    if (rounds_last)
        RL_TRY(round_solution(s));
    RL_TRY(store_solution(s));
    return rl_wait(s->context);
}

static void complete_report(const solver *s) {
    ridge_report *report = &s->context->report;
    const double iterations = (double)s->system->result.iterations;
    const double within = iterations * s->method->products, others = (double)s->other_products;
    report->flops = s->product_flops * (within + others);
    report->bytes = s->product_bytes * ((s->a->half_path ? within / 2 : within) + others + 1) +
                    vector_bytes(s->system) * iterations;
    if (s->a->half_path)
        report->path = s->a->half_path;
}

ridge_status rl_solve_placed(rl_operator *a, ridge_status status) {
    ridge_context *context = a->context;
    rl_system *system = a->system;
    const bool may_move =
        context->settings.device == RIDGE_DEVICE_AUTO && context->call.device == RIDGE_DEVICE_CPU;
    solver s; /* Clearing it would take as long as a small iteration. */
    s.context = context;
    s.system = system;
    s.a = a;
    s.method = &methods[system->options.method];
    s.product_flops = context->report.flops;
    s.product_bytes = context->report.bytes;
    s.next_review = may_move ? (int64_t)ceil(likely_iterations(system)) : INT64_MAX;
    const rl_job *last = NULL;
    if (!status)
        status = rl_run_stateful(context, run_steps, &s);
    if (!status) {
        complete_report(&s);
        status = a->recall(a, &last);
    }
    status = rl_finish(context, status, last);
    if (status && status != RIDGE_ERROR_DATA)
        system->result.outcome = RIDGE_SOLVE_UNFINISHED;
    return status;
}
