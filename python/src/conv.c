/* Convolution. With Ellipsis for `out`, it returns the output's outline instead. */
#include "core.h"

#include <math.h>

enum { IMAGE, KERNEL, FLIP, SHAPE, ANCHOR, BORDER, FILL, TYPE, ROUND, OUT, CHANNEL_AXIS };

/* `arguments` begin with the shape. */
static bool read_edges(PyObject *const *arguments, ridge_conv_options *options) {
    PyObject *named = arguments[BORDER - SHAPE], *fill = arguments[FILL - SHAPE];
    const bool has_fill = fill != Py_None;
    int shape = 0;
    ridge_border border = has_fill ? RIDGE_BORDER_CONSTANT : RIDGE_BORDER_DEFAULT;
    if (!py_choice(arguments[0], "shape", "same|full|valid", 0, &shape) ||
        !py_border(named, RL_CHOICES(RL_CONV_BORDERS), &border) ||
        !py_real(fill, "fill", &options->fill))
        return false;
    if (has_fill && border != RIDGE_BORDER_CONSTANT)
        return PY_FAIL(PyExc_ValueError, "fill goes with border='constant', not %R", named);
    options->shape = shape;
    options->border = border;
    return true;
}

static bool read_options(PyObject *const *arguments, ridge_conv_options *options) {
    int rounding = 0;
    if (!read_edges(arguments + SHAPE, options) ||
        !py_choice(arguments[ROUND], "round", "even|away", 0, &rounding))
        return false;
    options->flip = arguments[FLIP] == Py_True;
    options->round = rounding;
    return true;
}

/* A kernel of one row needs only the column. */
static bool read_anchor(PyObject *object, const ridge_array *kernel, ridge_conv_options *options) {
    if (object == Py_None)
        return true;
    double anchor[2] = {0};
    const Py_ssize_t count = PySequence_Size(object);
    PyErr_Clear();
    const bool is_row = kernel->ndim == 2 && kernel->shape[0] == 1;
    if (is_row && count < 0    ? !py_real(object, "anchor", &anchor[1])
        : is_row && count == 1 ? !py_reals(object, "anchor", 1, &anchor[1])
                               : !py_reals(object, "anchor", 2, anchor))
        return false;
    options->has_anchor = true;
    for (int i = 0; i < 2; i++) {
        if (!(fabs(anchor[i]) <= INT32_MAX) || anchor[i] != floor(anchor[i]))
            return PY_FAIL(PyExc_ValueError, "anchor takes a row and a column, not %.80R", object);
        options->anchor[i] = (int64_t)anchor[i];
    }
    return true;
}

bool py_read_conv_options(PyObject *const *arguments, const ridge_array *kernel,
                          ridge_conv_options *options) {
    return read_edges(arguments, options) &&
           read_anchor(arguments[ANCHOR - SHAPE], kernel, options);
}

/* Of the named kernels, the derivatives are those whose weights sum to 0. */
static bool is_derivative(const ridge_array *named) {
    if (!named->data || named->shape[0] != 3)
        return false;
    double total = 0;
    for (int i = 0; i < 3 * 3; i++)
        total += ((const double *)named->data)[i];
    return total == 0;
}

typedef struct filter {
    py_axes axes;
    py_operand image;
    ridge_array kernel;
    ridge_conv_options options;
    bool is_empty; /* The image and the output both are. */
} filter;

/* The library takes an image without channels, but none without rows or columns. */
static void arrange(const filter *f, ridge_array *array) {
    if (f->is_empty)
        *array = ridge_dense(array->data, array->type, 3, (const int64_t[]){1, 1, 0});
    else
        py_to_library_order(f->axes, array);
}

static bool describe_output(py_call *call, const filter *f, ridge_array *out) {
    *out = f->image.view;
    out->type = py_image_type(out->type);
    if (!f->is_empty) {
        ridge_array image = *out;
        py_to_library_order(f->axes, &image);
        if (!py_check(call->context,
                      ridge_conv_shape(call->context, &image, &f->kernel, out, &f->options)))
            return false;
        py_to_callers_order(f->axes, out);
    }
    if ((out->type == RIDGE_U8 || out->type == RIDGE_U16) && is_derivative(&call->named_kernel))
        out->type = out->type == RIDGE_U8 ? RIDGE_I16 : RIDGE_I32;
    return true;
}

/* Leaves the image and `out` in the library's order. */
static bool run(py_call *call, filter *f, ridge_array *out) {
    arrange(f, &f->image.view);
    arrange(f, out);
    return PY_RUN(call, ridge_conv(call->context, &f->image.view, &f->kernel, out, &f->options));
}

/* For an output of a type that the library does not store. */
static bool run_through_f64(py_call *call, filter *f, const py_operand *out) {
    ridge_array sums;
    if (!py_temporary(call, out, RIDGE_F64, &sums))
        return false;
    ridge_array arranged = sums;
    return run(call, f, &arranged) && py_keep_report(call) &&
           py_round_and_saturate(call, &sums, f->options.round, &out->view);
}

PyObject *py_conv(py_call *call, PyObject *const *arguments) {
    filter f;
    f.options = (ridge_conv_options){.size = sizeof f.options};
    if (!read_options(arguments, &f.options) ||
        !py_image(call, arguments[IMAGE], "image", &f.image) ||
        !py_read_axes(arguments[CHANNEL_AXIS], "image", &f.image.view, false, &f.axes) ||
        !py_begin(call) || !py_weights(call, arguments[KERNEL], "kernel", f.axes, &f.kernel) ||
        !read_anchor(arguments[ANCHOR], &f.kernel, &f.options))
        return NULL;
    f.is_empty = f.options.shape == RIDGE_SHAPE_SAME && py_is_empty(&f.image.view);

    /* In the library's own order of axes, it checks the shape of the caller's `out` itself. */
    const bool is_new = arguments[OUT] == Py_None || arguments[OUT] == Py_Ellipsis;
    const bool is_rearranged = f.is_empty || f.axes.ndim == 1 || f.axes.channel != f.axes.ndim - 1;
    py_operand out = {.kind = f.image.kind};
    ridge_array expected;
    if ((is_new || is_rearranged) && !describe_output(call, &f, is_new ? &out.view : &expected))
        return NULL;
    if (arguments[OUT] == Py_Ellipsis)
        return py_type(arguments[TYPE], "type", &out.view.type) ? py_outline_of(&out) : NULL;
    if (!py_output(call, arguments[OUT], arguments[TYPE], &out) ||
        (!is_new && is_rearranged && !py_check_shape("out", &out.view, "the result", &expected)) ||
        !py_widen(call, "image", py_image_type(f.image.view.type), &f.image))
        return NULL;
    const bool is_stored = out.view.type == py_image_type(out.view.type);
    if (is_stored ? !run(call, &f, &out.view) : !run_through_f64(call, &f, &out))
        return NULL;
    return py_deliver(call, &out);
}
