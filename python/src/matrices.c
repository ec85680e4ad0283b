/* Matrix times vector, and linear systems. */
#include "core.h"

PyObject *py_matvec(py_call *call, PyObject *const *arguments) {
    enum { A, X, TRANSPOSE, ALPHA, BETA, TYPE, OUT };
    ridge_matvec_options options = {.size = sizeof options,
                                    .has_alpha = arguments[ALPHA] != Py_None};
    bool transpose = false;
    py_matrix a;
    py_operand x;
    if (!py_flag(arguments[TRANSPOSE], &transpose) ||
        !py_real(arguments[ALPHA], "alpha", &options.alpha) ||
        !py_real(arguments[BETA], "beta", &options.beta) ||
        !py_input(call, arguments[X], "x", &x) ||
        !py_read_matrix(call, arguments[A], transpose, &a) || !py_begin(call) ||
        !py_ready_matrix(call, &a) || !py_normalise_bools(call, &x))
        return NULL;
    options.transpose = a.transpose;
    py_operand y = {.kind = x.kind};
    ridge_context *context = call->context;
    const ridge_sparse *sparse = a.sparse.format ? &a.sparse : NULL;
    const ridge_array *dense = &a.values.view;
    if (arguments[OUT] == Py_None && options.beta)
        return PyErr_Format(PyExc_ValueError, "beta multiplies what out holds, so it needs out");
    if ((arguments[OUT] == Py_None &&
         !py_check(context,
                   sparse ? ridge_sparse_matvec_shape(context, sparse, &x.view, &y.view, &options)
                          : ridge_matvec_shape(context, dense, &x.view, &y.view, &options))) ||
        !py_output(call, arguments[OUT], arguments[TYPE], &y) ||
        !PY_RUN(call, sparse ? ridge_sparse_matvec(context, sparse, &x.view, &y.view, &options)
                             : ridge_matvec(context, dense, &x.view, &y.view, &options)))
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
    enum { A, B, METHOD, RTOL, MAX_ITER, GUESS, TYPE, OUT };
    ridge_solve_options options = {.size = sizeof options,
                                   .has_guess = arguments[GUESS] != Py_None};
    const bool copies_guess = options.has_guess && arguments[GUESS] != arguments[OUT];
    int method = RIDGE_METHOD_CG;
    py_matrix a;
    py_operand b, guess;
    if (!py_choice(arguments[METHOD], "method", "cg|bicgstab", RIDGE_METHOD_CG, &method) ||
        !py_positive(arguments[RTOL], "rtol", &options.rtol) ||
        !py_count(arguments[MAX_ITER], "max_iter", INT64_MAX, &options.max_iter) ||
        (copies_guess && !py_input(call, arguments[GUESS], "guess", &guess)) ||
        !py_input(call, arguments[B], "b", &b) || !py_read_matrix(call, arguments[A], false, &a) ||
        !py_begin(call) || !py_ready_matrix(call, &a) || !py_normalise_bools(call, &b))
        return NULL;
    options.method = method;
    if (a.sparse.format)
        a.sparse = py_oriented(&a);
    const ridge_sparse *sparse = a.sparse.format ? &a.sparse : NULL;
    const ridge_array *dense = &a.values.view;
    /* The library refuses a matrix that is not square before it looks at x. */
    const int64_t order = sparse ? sparse->shape[0] : dense->ndim == 2 ? dense->shape[0] : 0;
    py_operand x = {{.type = RIDGE_F64, .ndim = 1, .shape = {order}}, .kind = b.kind};
    ridge_solve_result result = {.size = sizeof result};
    ridge_context *context = call->context;
    if (!py_output(call, arguments[OUT], arguments[TYPE], &x) ||
        (copies_guess && !copy_guess(call, &guess, &x.view)) ||
        !PY_RUN(call, sparse
                          ? ridge_sparse_solve(context, sparse, &b.view, &x.view, &result, &options)
                          : ridge_solve(context, dense, &b.view, &x.view, &result, &options)))
        return NULL;
    return Py_BuildValue("NLdi", py_deliver(call, &x), (long long)result.iterations,
                         result.residual, result.outcome);
}
