/* ridge_solve: checks the arguments and chooses the device. */
#include "cpu/detect.h"
#include "ops/solve/solve.h"

#include <inttypes.h>

static ridge_status read_options(ridge_context *context, const ridge_solve_options *given,
                                 rl_system *system) {
    ridge_solve_options *options = &system->options;
    RL_TRY(rl_read_sized(context, "options", options, sizeof *options, given));
    if (!(options->rtol >= 0 && isfinite(options->rtol)))
        return RL_REFUSE(context, "options->rtol is %g; it must be finite and not negative",
                         options->rtol);
    if (options->max_iter < 0)
        return RL_REFUSE(context, "options->max_iter is %" PRId64 "; it cannot be negative",
                         options->max_iter);
    /* Rounding x to f32 can raise the residual by f32's epsilon times the condition number, so no
     * fixed default could be asked of the rounded x. */
    system->is_rtol_before_rounding = options->rtol == 0 && system->x.type == RIDGE_F32;
    if (options->rtol == 0)
        options->rtol = 1e-8;
    if (!options->max_iter)
        options->max_iter = 10 * system->order;
    return RIDGE_OK;
}

static ridge_status read_vector(ridge_context *context, const char *name, const ridge_array *given,
                                const ridge_array *a, ridge_array *vector) {
    RL_TRY(rl_as_vector(context, name, given, vector));
    if (vector->shape[0] != a->shape[0])
        return RL_REFUSE(context, "%s has length %" PRId64 ", but the %s matrix needs %" PRId64,
                         name, vector->shape[0], rl_format_shape(a).text, a->shape[0]);
    return rl_check_input(context, name, given);
}

static ridge_status read_arrays(ridge_context *context, const ridge_array *a, const ridge_array *b,
                                const ridge_array *x, rl_system *system) {
    RL_TRY(rl_check_input(context, "a", a));
    if (a->ndim != 2 || a->shape[0] != a->shape[1])
        return RL_REFUSE(context, "the matrix is %s, but must be square", rl_format_shape(a).text);
    system->a = *a;
    system->order = a->shape[0];
    RL_TRY(read_vector(context, "b", b, a, &system->b));
    RL_TRY(read_vector(context, "x", x, a, &system->x));
    if (rl_is_integer(x->type))
        return RL_REFUSE(context, "x is %s, but a solution is f32 or f64",
                         ridge_type_name(x->type));
    RL_TRY(rl_check_output(context, "x", x));
    RL_TRY(rl_check_apart(context, "x", x, "a", a));
    return rl_check_apart(context, "x", x, "b", b);
}

/* The count is not known beforehand. Well-conditioned systems take tens and others thousands. */
static double likely_iterations(const rl_system *system) {
    return fmin((double)system->options.max_iter, 3 * sqrt((double)system->order));
}

static ridge_status place(ridge_context *context, const rl_system *system) {
    rl_product product = {.matrix = system->a, .x = system->b, .y = system->x, .alpha = 1};
    rl_plan_product(&product);
    rl_product_job outline;
    rl_outline_product(&product, &outline);
    outline.job.is_f64 = true;
    outline.job.gpu.other_launches =
        60; /* Validating the matrix, and the first batch of updates. */
    return rl_start(context, &outline.job, likely_iterations(system) + 2);
}

static ridge_status solve(ridge_context *context, rl_system *system) {
    RL_TRY(rl_detect_isa(context));
    RL_TRY(place(context, system));
    return rl_solve_placed(context, system);
}

ridge_status ridge_solve(ridge_context *context, const ridge_array *a, const ridge_array *b,
                         const ridge_array *x, ridge_solve_result *result,
                         const ridge_solve_options *options) {
    RL_TRY(rl_begin(context, "solve"));
    rl_system system = {.result.residual = NAN};
    RL_TRY(read_arrays(context, a, b, x, &system));
    RL_TRY(read_options(context, options, &system));
    RL_TRY(rl_write_sized(context, "result", &system.result, sizeof system.result, result));
    ridge_status status = RIDGE_OK;
    if (system.order)
        status = solve(context, &system);
    else
        system.result = (ridge_solve_result){.outcome = RIDGE_SOLVE_CONVERGED};
    RL_TRY(rl_write_sized(context, "result", &system.result, sizeof system.result, result));
    return status;
}
