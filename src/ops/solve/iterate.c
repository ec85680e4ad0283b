/* Conjugate gradient, with a Jacobi preconditioner. The device runs rounds of iterations by itself.
 * Between rounds the host measures the true residual, and starts again from it if the updated one
 * has drifted away. */
#include "ops/solve/solve.h"

#include <float.h>
#include <inttypes.h>

/* The host looks at the state after this many bytes of matrix, within these counts. */
static const double bytes_between_looks = 5e10;
enum { SHORTEST_BATCH = 4, FIRST_BATCH = 24, LONGEST_BATCH = 128 };

enum { STATE_WORDS = sizeof(rl_solver_state) / sizeof(double) };

typedef struct solver {
    ridge_context *context;
    rl_system *system;
    int64_t order;
    ridge_array a; /* The system's, or a copy on the device. */

    /* The state and its vectors. On the CPU these are one array. */
    ridge_array on_device, on_host;
    rl_solver_state *state;
    /* The system is solved for b / scale, a power of two that keeps the squares within range. */
    double *b, b_norm, scale;

    ridge_array halt;
    rl_product product;
    rl_product_jobs product_jobs;
    bool takes_symv; /* The iterations use `symv` for their products. */
    ridge_array symv_partials;
    rl_product_job symv;
    rl_job iteration; /* The product within an iteration. */
    rl_update_jobs update;
    int64_t products;
} solver;

static ridge_array words_of(const ridge_array *array, int64_t first, int64_t count) {
    ridge_array part = *array;
    part.data = (double *)array->data + first;
    part.shape[0] = count;
    return part;
}

static int64_t start_of(const solver *s, rl_solver_vector which) {
    return STATE_WORDS + which * s->order;
}

static double *host_vector(const solver *s, rl_solver_vector which) {
    return rl_vector_of(s->state, which, s->order);
}

typedef enum direction { TO_DEVICE, TO_HOST } direction;

static ridge_status move_words(const solver *s, direction way, int64_t first, int64_t count) {
    if (s->on_device.data == s->on_host.data)
        return RIDGE_OK;
    const ridge_array device = words_of(&s->on_device, first, count);
    const ridge_array host = words_of(&s->on_host, first, count);
    return rl_transfer(s->context, "the solver's state", way == TO_HOST ? &device : &host,
                       way == TO_HOST ? &host : &device);
}

static ridge_status move_vector(const solver *s, direction way, rl_solver_vector which) {
    return move_words(s, way, start_of(s, which), s->order);
}

static ridge_status set_up(solver *s) {
    ridge_context *context = s->context;
    const int64_t words = start_of(s, RL_SOLVER_VECTORS);
    const ridge_array vector = ridge_dense(NULL, RIDGE_F64, 1, &s->order);
    s->product = (rl_product){.matrix = s->a, .x = vector, .y = vector, .alpha = 1};
    rl_plan_product(&s->product);
    const bool on_gpu = context->call.device == RIDGE_DEVICE_GPU;
    s->takes_symv = on_gpu && rl_suits_symv(&s->a);
    ridge_array temporaries[] = {ridge_dense(NULL, RIDGE_F64, 1, &words),
                                 rl_cut_product(context, &s->product),
                                 rl_symv_partials(s->takes_symv ? s->order : 0)};
    RL_TRY(rl_temporaries(context, temporaries, RL_COUNT(temporaries)));
    s->on_device = s->on_host = temporaries[0];
    s->symv_partials = temporaries[2];
    if (on_gpu && s->on_device.memory != RIDGE_MEMORY_GPU) {
        RL_TRY(rl_gpu_enter(context));
        rl_gpu_leave();
        return RL_FAIL(context, RIDGE_ERROR_GPU_MEMORY,
                       "out of GPU memory: the solver's vectors need %" PRId64
                       " bytes, and may take a quarter of the budget",
                       rl_dense_bytes(&temporaries[0]) + rl_dense_bytes(&temporaries[1]) +
                           rl_dense_bytes(&temporaries[2]));
    }
    RL_TRY(rl_reserve(context, &context->operation_scratch,
                      (s->order + (on_gpu ? words : 0)) * (int64_t)sizeof(double)));
    s->b = context->operation_scratch.data;
    if (on_gpu)
        s->on_host = ridge_dense(s->b + s->order, RIDGE_F64, 1, &words);
    s->state = memset(s->on_host.data, 0, (size_t)words * sizeof(double));

    RL_TRY(rl_make_resident(context, "a", &s->a));
    /* A copy keeps the order of the axes, so the cut still holds. */
    s->product.matrix = s->a;
    for (int axis = 0; axis < 2; axis++)
        s->product.matrix.strides[axis] = s->a.strides[axis != s->product.output_axis];
    s->product.x = words_of(&s->on_device, start_of(s, RL_DIRECTION), s->order);
    s->product.y = words_of(&s->on_device, start_of(s, RL_AP), s->order);
    s->halt = words_of(&s->on_device, 0, 1);
    s->product.halt = &s->halt;
    rl_make_product_jobs(&s->product, &temporaries[1], &s->product_jobs);
    return RIDGE_OK;
}

/* On the GPU the update merges the partial sums, which saves a launch. */
static void make_iteration_jobs(solver *s) {
    s->iteration = s->product_jobs.blocks.job;
    const ridge_array *partials = &s->iteration.operands[RL_PRODUCT_OUT].array;
    if (s->takes_symv) {
        partials = &s->symv_partials;
        rl_make_symv_job(&s->product.matrix, &s->on_device, partials, &s->symv);
        s->iteration = s->symv.job;
    }
    if (s->on_device.memory == RIDGE_MEMORY_GPU)
        s->iteration.merge.job = NULL;
    rl_make_update_jobs(&s->product, &s->on_device, partials, &s->update);
}

static ridge_status fetch_reals(const solver *s, const char *name, const ridge_array *vector,
                                double *target) {
    ridge_array host;
    RL_TRY(rl_mirror(s->context, name, vector, &host));
    rl_read_reals(host.data, host.strides[0], host.type, s->order, target);
    rl_release_mirror(s->context, vector, &host);
    return RIDGE_OK;
}

static ridge_status fetch_finite(const solver *s, const char *name, const ridge_array *vector,
                                 double *target) {
    RL_TRY(fetch_reals(s, name, vector, target));
    for (int64_t i = 0; i < s->order; i++)
        if (!isfinite(target[i])) {
            s->context->report.failed_row = i;
            return RL_UNSOLVABLE(s->context, s->system, RIDGE_SOLVE_NOT_FINITE,
                                 "%s is not finite: %s[%" PRId64 "] is %g, counting from 0", name,
                                 name, i, target[i]);
        }
    return RIDGE_OK;
}

static ridge_status read_matrix(solver *s) {
    double *inverse = host_vector(s, RL_INVERSE_DIAGONAL),
           *roots = host_vector(s, RL_ROOT_DIAGONAL);
    ridge_array diagonal = s->system->a;
    diagonal.ndim = 1;
    diagonal.strides[0] += diagonal.strides[1];
    RL_TRY(fetch_reals(s, "a", &diagonal, inverse));
    for (int64_t i = 0; i < s->order; i++)
        roots[i] = sqrt(fabs(inverse[i]));
    RL_TRY(move_vector(s, TO_DEVICE, RL_ROOT_DIAGONAL));
    const ridge_array on_device = words_of(&s->on_device, start_of(s, RL_ROOT_DIAGONAL), s->order);
    RL_TRY(rl_validate_matrix(s->context, s->system, &s->a, inverse, &on_device, &s->takes_symv));
    for (int64_t i = 0; i < s->order; i++)
        inverse[i] = 1 / inverse[i];
    return RIDGE_OK;
}

static ridge_status read_vectors(solver *s) {
    RL_TRY(fetch_finite(s, "b", &s->system->b, s->b));
    double largest = 0, squares = 0;
    for (int64_t i = 0; i < s->order; i++)
        largest = fabs(s->b[i]) > largest ? fabs(s->b[i]) : largest;
    s->scale = scalbn(1, ilogb(fmax(largest, DBL_MIN)));
    for (int64_t i = 0; i < s->order; i++) {
        s->b[i] /= s->scale;
        squares += s->b[i] * s->b[i];
    }
    s->b_norm = sqrt(squares);
    if (!s->system->options.has_guess || largest == 0)
        return RIDGE_OK;
    double *solution = host_vector(s, RL_SOLUTION);
    RL_TRY(fetch_finite(s, "x", &s->system->x, solution));
    for (int64_t i = 0; i < s->order; i++)
        solution[i] /= s->scale;
    return RIDGE_OK;
}

static ridge_status multiply(solver *s) {
    s->products++;
    return rl_step(s->context, &s->product_jobs.blocks.job);
}

/* Rounds the solution to `type`, and leaves Ax on the host. */
static ridge_status multiply_solution(solver *s, ridge_type type) {
    double *solution = host_vector(s, RL_SOLUTION), *factors = host_vector(s, RL_DIRECTION);
    for (int64_t i = 0; i < s->order; i++) {
        const double value = solution[i] * s->scale;
        factors[i] = solution[i] = (type == RIDGE_F32 ? (float)value : value) / s->scale;
    }
    s->state->halt = RL_RUNNING;
    RL_TRY(move_words(s, TO_DEVICE, 0, start_of(s, RL_DIRECTION + 1)));
    RL_TRY(multiply(s));
    return move_vector(s, TO_HOST, RL_AP);
}

/* The true residual, from Ax, relative to b. */
static double measure_residual(const solver *s) {
    double *residual = host_vector(s, RL_RESIDUAL), squares = 0;
    const double *ap = host_vector(s, RL_AP);
    for (int64_t i = 0; i < s->order; i++) {
        residual[i] = s->b[i] - ap[i];
        squares += residual[i] * residual[i];
    }
    s->state->residual_squared = squares;
    return squares == 0 ? 0 : sqrt(squares) / s->b_norm;
}

static void note_progress(const solver *s, double goal) {
    const rl_solver_state *state = s->state;
    const double by_count = (double)state->iterations / (double)state->most_iterations;
    const double by_residual = log(sqrt(state->residual_squared) / s->b_norm) / log(goal);
    rl_call *call = &s->context->call;
    call->progress_from = call->progress_to =
        fmax(call->progress_to, fmin(fmax(by_count, by_residual), 0.99));
}

/* How many iterations to queue. Those past the end are wasted, so it stops short of where the rate
 * since `before` would reach the target. */
static int64_t next_batch(const solver *s, const rl_solver_state *before) {
    if (s->a.memory != RIDGE_MEMORY_GPU)
        return 1;
    const rl_solver_state *now = s->state;
    const double done = (double)(now->iterations - before->iterations);
    const double gained = log(before->residual_squared / now->residual_squared);
    double batch = fmin(FIRST_BATCH + (double)now->iterations, LONGEST_BATCH);
    if (gained > 0)
        batch = fmin(batch, SHORTEST_BATCH +
                                0.8 * done * log(now->residual_squared / now->target) / gained);
    batch = fmin(batch, bytes_between_looks / (double)rl_dense_bytes(&s->a));
    return rl_clamp((int64_t)batch, 1, now->most_iterations - now->iterations);
}

/* Iterates from the true residual until the updated one is `goal`, and fetches the solution. */
static ridge_status run_round(solver *s, double goal) {
    rl_solver_state *state = s->state;
    const double *residual = host_vector(s, RL_RESIDUAL);
    const double *inverse = host_vector(s, RL_INVERSE_DIAGONAL);
    double *first_direction = host_vector(s, RL_DIRECTION);
    state->most_iterations = s->system->options.max_iter;
    state->target = goal * s->b_norm * goal * s->b_norm;
    state->weighted = 0;
    for (int64_t i = 0; i < s->order; i++) {
        first_direction[i] = inverse[i] * residual[i];
        state->weighted += residual[i] * first_direction[i];
    }
    RL_TRY(move_words(s, TO_DEVICE, 0, start_of(s, RL_INVERSE_DIAGONAL + 1)));

    for (rl_solver_state before = *state; !state->halt;) {
        const int64_t batch = next_batch(s, &before);
        before = *state;
        for (int64_t i = 0; i < batch; i++) {
            RL_TRY(rl_step(s->context, &s->iteration));
            for (int job = 0; job < s->update.count; job++)
                RL_TRY(rl_step(s->context, &s->update.jobs[job]));
        }
        RL_TRY(move_words(s, TO_HOST, 0, STATE_WORDS));
        s->system->result.iterations = state->iterations;
        note_progress(s, goal);
    }
    if (state->halt == RL_HALT_INDEFINITE)
        return RL_UNSOLVABLE(s->context, s->system, RIDGE_SOLVE_NOT_POSITIVE_DEFINITE,
                             "the matrix is not positive definite, or is singular to working "
                             "precision: iteration %" PRId64 " found a direction p with p.Ap <= 0",
                             state->iterations + 1);
    return move_vector(s, TO_HOST, RL_SOLUTION);
}

static ridge_status refuse_overflow(const solver *s) {
    return RL_UNSOLVABLE(s->context, s->system, RIDGE_SOLVE_NOT_FINITE,
                         "the solution is not finite: overflow in %s; rescale the system",
                         ridge_type_name(s->system->x.type));
}

/* Seeks a solution that meets the tolerance when it is rounded to `type`. */
static ridge_status iterate(solver *s, ridge_type type) {
    const ridge_solve_options *options = &s->system->options;
    ridge_solve_result *result = &s->system->result;
    /* The updated residual falls for ever, but past this it says nothing about the true one. */
    double goal = fmax(options->rtol, DBL_EPSILON / 4), previous = INFINITY;
    if (options->has_guess)
        RL_TRY(multiply_solution(s, type));
    for (int round = 0;; round++) {
        result->residual = measure_residual(s);
        if (!isfinite(result->residual))
            break;
        result->outcome = result->residual <= options->rtol         ? RIDGE_SOLVE_CONVERGED
                          : result->iterations >= options->max_iter ? RIDGE_SOLVE_ITERATION_LIMIT
                          : result->residual > 0.9 * previous       ? RIDGE_SOLVE_STALLED
                                                                    : RIDGE_SOLVE_UNFINISHED;
        if (result->outcome)
            return s->products ? RIDGE_OK : multiply_solution(s, type);
        previous = round ? result->residual : INFINITY;
        RL_TRY(run_round(s, goal));
        if (s->state->halt == RL_HALT_NOT_FINITE)
            break;
        RL_TRY(multiply_solution(s, type));
        goal /= 2;
    }
    return refuse_overflow(s);
}

/* Rounds a finished solution to f32, and gives it the residual that it then has. */
static ridge_status round_solution(solver *s) {
    ridge_solve_result *result = &s->system->result;
    const double *solution = host_vector(s, RL_SOLUTION);
    double largest = 0;
    for (int64_t i = 0; i < s->order; i++)
        largest = fmax(largest, fabs(solution[i]));
    /* Below the normal numbers, rounding takes more than the last of f32's digits. */
    if (result->outcome == RIDGE_SOLVE_CONVERGED && largest > 0 && largest < FLT_MIN / s->scale)
        result->outcome = RIDGE_SOLVE_STALLED;
    RL_TRY(multiply_solution(s, RIDGE_F32));
    result->residual = measure_residual(s);
    return isfinite(result->residual) ? RIDGE_OK : refuse_overflow(s);
}

static ridge_status store_solution(const solver *s) {
    const ridge_array *x = &s->system->x;
    const double *solution = host_vector(s, RL_SOLUTION);
    const ridge_array staged = ridge_dense(s->b, x->type, 1, &s->order);
    const rl_sink sink = {staged.data, .stride = staged.strides[0], .alpha = 1, .type = x->type};
    for (int64_t i = 0; i < s->order; i++)
        rl_put_real(&sink, i, 0, solution[i] * s->scale);
    return rl_transfer(s->context, "x", &staged, x);
}

static ridge_status run_steps(void *argument) {
    solver *s = argument;
    s->a = s->system->a;
    s->products = 0;
    s->system->result = (ridge_solve_result){.residual = NAN};
    s->context->call.progress_to = s->context->call.progress_from;
    RL_TRY(set_up(s));
    RL_TRY(read_matrix(s));
    RL_TRY(read_vectors(s));
    make_iteration_jobs(s);
    const bool rounds_last = s->system->is_rtol_before_rounding;
    RL_TRY(iterate(s, rounds_last ? RIDGE_F64 : s->system->x.type));
    if (rounds_last)
        RL_TRY(round_solution(s));
    RL_TRY(store_solution(s));
    return rl_wait(s->context);
}

ridge_status rl_solve_placed(ridge_context *context, rl_system *system) {
    solver s = {context, system, system->order};
    ridge_status status = rl_run_stateful(context, run_steps, &s);

    /* What is verified is the last product, from which the residual came. */
    rl_product_job last;
    if (!status) {
        const double iterations = (double)system->result.iterations, others = (double)s.products;
        context->report.flops *= iterations + others;
        context->report.bytes *= (s.takes_symv ? iterations / 2 : iterations) + others + 1;
        if (s.takes_symv)
            context->report.path = s.symv.job.gpu.kernel;
        rl_outline_product(&s.product, &last);
    }
    status = rl_finish(context, status, &last.job);
    if (status && status != RIDGE_ERROR_DATA)
        system->result.outcome = RIDGE_SOLVE_UNFINISHED;
    return status;
}
