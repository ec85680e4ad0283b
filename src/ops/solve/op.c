/* ridge_solve and ridge_sparse_solve: checking the arguments. */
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
    if ((unsigned)options->method > RIDGE_METHOD_BICGSTAB)
        return RL_REFUSE(context, "options->method is %d, not a ridge_solve_method",
                         (int)options->method);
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

/* Of `a`, only the shape is read. */
static ridge_status read_system(ridge_context *context, const ridge_array *a, const ridge_array *b,
                                const ridge_array *x, const ridge_solve_options *options,
                                rl_system *system) {
    *system = (rl_system){.order = a->shape[0], .result.residual = NAN};
    if (a->ndim != 2 || a->shape[0] != a->shape[1])
        return RL_REFUSE(context, "the matrix is %s, but must be square", rl_format_shape(a).text);
    RL_TRY(read_vector(context, "b", b, a, &system->b));
    RL_TRY(read_vector(context, "x", x, a, &system->x));
    if (rl_is_integer(x->type))
        return RL_REFUSE(context, "x is %s, but a solution is f32 or f64",
                         ridge_type_name(x->type));
    RL_TRY(rl_check_output(context, "x", x));
    RL_TRY(rl_check_apart(context, "x", x, "b", b));
    RL_TRY(read_options(context, options, system));
    if (!system->order)
        system->result = (ridge_solve_result){.outcome = RIDGE_SOLVE_CONVERGED};
    return rl_detect_isa(context);
}

static ridge_status tell(ridge_context *context, const rl_system *system,
                         ridge_solve_result *result) {
    return rl_write_sized(context, "result", &system->result, sizeof system->result, result);
}

ridge_status ridge_solve(ridge_context *context, const ridge_array *a, const ridge_array *b,
                         const ridge_array *x, ridge_solve_result *result,
                         const ridge_solve_options *options) {
    RL_TRY(rl_begin(context, "solve"));
    rl_system system;
    RL_TRY(rl_check_input(context, "a", a));
    RL_TRY(read_system(context, a, b, x, options, &system));
    RL_TRY(rl_check_apart(context, "x", x, "a", a));
    RL_TRY(tell(context, &system, result));
    const ridge_status status = system.order ? rl_solve_dense(context, a, &system) : RIDGE_OK;
    RL_TRY(tell(context, &system, result));
    return status;
}

ridge_status ridge_sparse_solve(ridge_context *context, const ridge_sparse *given,
                                const ridge_array *b, const ridge_array *x,
                                ridge_solve_result *result, const ridge_solve_options *options) {
    RL_TRY(rl_begin(context, "solve"));
    ridge_sparse a;
    RL_TRY(rl_read_sparse(context, given, &a));
    const ridge_array outline = rl_dense_outline(&a);
    rl_system system;
    RL_TRY(read_system(context, &outline, b, x, options, &system));
    RL_TRY(rl_check_apart_from_sparse(context, "x", x, &a));
    RL_TRY(tell(context, &system, result));
    const ridge_status status = system.order ? rl_solve_sparse(context, &a, &system) : RIDGE_OK;
    RL_TRY(tell(context, &system, result));
    return status;
}
