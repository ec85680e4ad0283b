/* Convolution. With Ellipsis for `out`, it returns the output's outline instead. */
#include "core.h"

#include <math.h>

enum { IMAGE, KERNEL, FLIP, SHAPE, ANCHOR, BORDER, FILL, TYPE, ROUND, OUT, CHANNEL_AXIS, AXES };

/* `arguments` begin with the shape. */
static bool read_edges(PyObject *const *arguments, ridge_conv_options *options) {
    int shape = 0;
    const bool are_read = py_choice(arguments[0], "shape", "same|full|valid", 0, &shape) &&
                          py_read_border(arguments[BORDER - SHAPE], arguments[FILL - SHAPE],
                                         &options->border, &options->fill);
    options->shape = shape;
    return are_read;
}

/* A kernel of one row needs only the column. */
static bool read_anchor(PyObject *object, const ridge_array *kernel, ridge_conv_options *options) {
    if (object == Py_None)
        return true;
    options->has_anchor = true;
    if (options->axes.count)
        return py_wholes_per_axis(object, "anchor", &options->axes, options->anchors);
    double anchor[2] = {0};
    const Py_ssize_t count = PySequence_Size(object);
    PyErr_Clear();
    const bool is_row = kernel->ndim == 2 && kernel->shape[0] == 1;
    if (is_row && count < 0    ? !py_real(object, "anchor", &anchor[1])
        : is_row && count == 1 ? !py_reals(object, "anchor", 1, &anchor[1])
                               : !py_reals(object, "anchor", 2, anchor))
        return false;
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
    if (!named->data || named->ndim != 2 || named->shape[0] != 3)
        return false;
    double total = 0;
    for (int i = 0; i < 3 * 3; i++)
        total += ((const double *)named->data)[i];
    return total == 0;
}

typedef struct filter {
    py_axes axes;
    py_operand image;
    ridge_array kernel[RIDGE_MAX_WINDOW_AXES]; /* One, or a factor for each axis. */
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
                      ridge_conv_shape(call->context, &image, f->kernel, out, &f->options)))
            return false;
        py_to_callers_order(f->axes, out);
    }
    if ((out->type == RIDGE_U8 || out->type == RIDGE_U16) && is_derivative(&call->named_kernel))
        out->type = out->type == RIDGE_U8 ? RIDGE_I16 : RIDGE_I32;
    return true;
}

/* Leaves the image and `out` in the library's order. */
static bool run(py_call *call, void *argument, ridge_array *out) {
    filter *f = argument;
    arrange(f, &f->image.view);
    arrange(f, out);
    return PY_RUN(call, ridge_conv(call->context, &f->image.view, f->kernel, out, &f->options));
}

/* With `axes`, the array keeps its order. */
static bool read_axes(PyObject *const *arguments, filter *f) {
    const ridge_array *image = &f->image.view;
    f->axes = (py_axes){0};
    return py_read_window_axes(arguments[AXES], arguments[CHANNEL_AXIS], image, &f->options.axes) &&
           (f->options.axes.count ||
            py_read_axes(arguments[CHANNEL_AXIS], "image", image, false, &f->axes));
}

static bool read_kernel(py_call *call, PyObject *object, filter *f) {
    if (PyUnicode_Check(object) && f->axes.ndim != 1) {
        const char *name = py_text(object, "kernel");
        if (!name ||
            !py_check(call->context, ridge_named_factor(call->context, name, &call->named_kernel)))
            return false;
        for (int i = 0; i < RIDGE_MAX_WINDOW_AXES; i++)
            f->kernel[i] = call->named_kernel;
        if ((f->options.separable = call->named_kernel.data != NULL))
            return true;
    }
    return py_weights(call, object, "kernel", f->axes, f->kernel);
}

PyObject *py_conv(py_call *call, PyObject *const *arguments) {
    filter f;
    f.options = (ridge_conv_options){.size = sizeof f.options, .flip = arguments[FLIP] == Py_True};
    if (!read_edges(arguments + SHAPE, &f.options) ||
        !py_read_rounding(arguments[ROUND], &f.options.round) ||
        !py_image(call, arguments[IMAGE], "image", &f.image) || !read_axes(arguments, &f) ||
        !py_begin(call) || !read_kernel(call, arguments[KERNEL], &f) ||
        !read_anchor(arguments[ANCHOR], f.kernel, &f.options))
        return NULL;
    f.is_empty = f.axes.ndim && f.options.shape == RIDGE_SHAPE_SAME && py_is_empty(&f.image.view);

    /* In the library's own order of axes, it checks the shape of the caller's `out` itself. */
    const bool is_new = arguments[OUT] == Py_None || arguments[OUT] == Py_Ellipsis;
    const bool is_rearranged = f.is_empty || f.axes.ndim == 1 || f.axes.channel < f.axes.ndim - 1;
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
    return py_fill_image(call, run, &f, f.options.round, &out) ? py_deliver(call, &out) : NULL;
}
