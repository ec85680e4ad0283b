/* What the sliding windows share: images, borders and weights. */
#include "core.h"
#include "os/compat.h"

ridge_type py_image_type(ridge_type type) {
    const bool needs_f64 = type == RIDGE_U32 || type == RIDGE_I64 || type == RIDGE_U64;
    return needs_f64 ? RIDGE_F64 : type == RIDGE_I8 ? RIDGE_I16 : type;
}

bool py_image(py_call *call, PyObject *object, const char *name, py_operand *image) {
    if (py_input(call, object, name, image))
        return true;
    if (!PyErr_ExceptionMatches(PyExc_TypeError))
        return false;
    PyErr_Clear();
    /* Anything else comes back as it is, and is refused again. */
    object = py_ask(call, "widen_halves", "(O)", object);
    return object && py_input(call, object, name, image);
}

bool py_border(PyObject *object, const char *choices, ridge_border *value) {
    const char *text = PyUnicode_Check(object) ? PyUnicode_AsUTF8AndSize(object, NULL) : NULL;
    if (py_choice(object, "border", choices, 0, &(int){0})) {
        *value = text ? rl_border_named(text) : *value;
        return true;
    }
    if (text && !strncasecmp(text, "reflect", strlen("reflect")))
        PyErr_Format(
            PyExc_ValueError,
            "border takes %s, not %.80R, on which libraries disagree: SciPy's is "
            "'symmetric' (b a | a b c), and NumPy's and PyTorch's is 'mirror' (c b | a b c)",
            choices, object);
    return false;
}

bool py_read_border(PyObject *named, PyObject *given_fill, ridge_border *border, double *fill) {
    const bool has_fill = given_fill != Py_None;
    *border = has_fill ? RIDGE_BORDER_CONSTANT : RIDGE_BORDER_DEFAULT;
    if (!py_border(named, RL_CHOICES(RL_CONV_BORDERS), border) ||
        !py_real(given_fill, "fill", fill))
        return false;
    return !has_fill || *border == RIDGE_BORDER_CONSTANT ||
           PY_FAIL(PyExc_ValueError, "fill goes with border='constant', not %R", named);
}

bool py_read_rounding(PyObject *given, ridge_rounding *rounding) {
    int choice = RIDGE_ROUND_EVEN;
    const bool is_read = py_choice(given, "round", "even|away", RIDGE_ROUND_EVEN, &choice);
    *rounding = choice;
    return is_read;
}

bool py_fill_image(py_call *call, py_filter *run, void *argument, ridge_rounding rounding,
                   const py_operand *out) {
    ridge_array target = out->view, sums;
    if (target.type == py_image_type(target.type))
        return run(call, argument, &target);
    if (!py_temporary(call, out, RIDGE_F64, &sums))
        return false;
    target = sums;
    return run(call, argument, &target) && py_keep_report(call) &&
           py_round_and_saturate(call, &sums, rounding, &out->view);
}

static bool make_named(py_call *call, PyObject *object, const char *name) {
    const char *text = py_text(object, name);
    return text &&
           py_check(call->context, ridge_named_kernel(call->context, text, &call->named_kernel));
}

/* Adds the rows of a dense f64 matrix into its first. */
static void sum_columns(ridge_array *matrix) {
    double *weights = matrix->data;
    const int64_t columns = matrix->shape[1];
    for (int64_t row = 1; row < matrix->shape[0]; row++)
        for (int64_t column = 0; column < columns; column++)
            weights[column] += weights[row * columns + column];
    matrix->shape[0] = 1;
}

bool py_weights(py_call *call, PyObject *object, const char *name, py_axes axes,
                ridge_array *weights) {
    if (PyUnicode_Check(object)) {
        if (!make_named(call, object, name))
            return false;
        *weights = call->named_kernel;
        if (axes.ndim == 1)
            sum_columns(weights);
        return true;
    }
    py_operand given;
    if (!py_image(call, object, name, &given) || !py_normalise_bools(call, &given))
        return false;
    *weights = given.view;
    if (axes.ndim)
        py_vector_as_row(weights);
    return axes.ndim != 1 || weights->ndim != 2 || weights->shape[0] == 1 ||
           PY_FAIL(PyExc_ValueError, "%s has %lld rows, but an image of one axis needs a vector",
                   name, (long long)weights->shape[0]);
}

/* name */
PyObject *py_named_kernel(py_call *call, PyObject *const *arguments) {
    const ridge_array *kernel = &call->named_kernel;
    call->keeps_report = true;
    if (!py_begin(call) || !make_named(call, arguments[0], "name"))
        return NULL;
    return py_doubles(kernel->data, kernel->shape[0], kernel->shape[1]);
}
