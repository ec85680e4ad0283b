/* Matrix times vector, and conjugate gradient. */
#include "core.h"

PyObject *py_matvec(py_call *call, PyObject *const *arguments) {
    enum { A, X, TRANSPOSE, ALPHA, BETA, TYPE, OUT };
    ridge_matvec_options options = {.size = sizeof options,
                                    .has_alpha = arguments[ALPHA] != Py_None};
    bool transpose = false;
    py_operand a, x;
    if (!py_flag(arguments[TRANSPOSE], &transpose) ||
        !py_real(arguments[ALPHA], "alpha", &options.alpha) ||
        !py_real(arguments[BETA], "beta", &options.beta) ||
        !py_input(call, arguments[X], "x", &x) || !py_input(call, arguments[A], "a", &a) ||
        !py_begin(call) || !py_normalise_bools(call, &a) || !py_normalise_bools(call, &x))
        return NULL;
    options.transpose = transpose;
    py_operand y = {.kind = x.kind};
    ridge_context *context = call->context;
    if (arguments[OUT] == Py_None && options.beta)
        return PyErr_Format(PyExc_ValueError, "beta multiplies what out holds, so it needs out");
    if ((arguments[OUT] == Py_None &&
         !py_check(context, ridge_matvec_shape(context, &a.view, &x.view, &y.view, &options))) ||
        !py_output(call, arguments[OUT], arguments[TYPE], &y) ||
        !PY_RUN(call, ridge_matvec(context, &a.view, &x.view, &y.view, &options)))
        return NULL;
    return py_deliver(call, &y);
}

static bool copy_guess(py_call *call, const py_operand *guess, const ridge_array *x) {
    if (guess->view.ndim != x->ndim ||
        memcmp(guess->view.shape, x->shape, (size_t)x->ndim * sizeof *x->shape) != 0)
        return PY_FAIL(PyExc_ValueError, "guess must have the solution's shape");
    /* The library refuses a solution of integers. */
    return rl_is_integer(x->type) ||
           (guess->view.type == x->type ? PY_RUN(call, ridge_copy(call->context, &guess->view, x))
                                        : py_convert(call, guess, x));
}

PyObject *py_solve(py_call *call, PyObject *const *arguments) {
    enum { A, B, RTOL, MAX_ITER, GUESS, TYPE, OUT };
    ridge_solve_options options = {.size = sizeof options,
                                   .has_guess = arguments[GUESS] != Py_None};
    const bool copies_guess = options.has_guess && arguments[GUESS] != arguments[OUT];
    py_operand a, b, guess;
    if (!py_positive(arguments[RTOL], "rtol", &options.rtol) ||
        !py_count(arguments[MAX_ITER], "max_iter", INT64_MAX, &options.max_iter) ||
        (copies_guess && !py_input(call, arguments[GUESS], "guess", &guess)) ||
        !py_input(call, arguments[B], "b", &b) || !py_input(call, arguments[A], "a", &a) ||
        !py_begin(call) || !py_normalise_bools(call, &a) || !py_normalise_bools(call, &b))
        return NULL;
    /* The library refuses a matrix that is not square before it looks at x. */
    py_operand x = {
        {.type = RIDGE_F64, .ndim = 1, .shape = {a.view.ndim == 2 ? a.view.shape[0] : 0}},
        .kind = b.kind};
    ridge_solve_result result = {.size = sizeof result};
    if (!py_output(call, arguments[OUT], arguments[TYPE], &x) ||
        (copies_guess && !copy_guess(call, &guess, &x.view)) ||
        !PY_RUN(call, ridge_solve(call->context, &a.view, &b.view, &x.view, &result, &options)))
        return NULL;
    return Py_BuildValue("NLdi", py_deliver(call, &x), (long long)result.iterations,
                         result.residual, result.outcome);
}
