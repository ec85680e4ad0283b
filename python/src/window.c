/* The Gaussian filter and the other aggregates. With Ellipsis for `out`, each returns the output's
 * outline instead. */
#include "core.h"

#include <math.h>

/* Both take these first. */
enum { IMAGE, AXES, CHANNEL_AXIS, BORDER, FILL, TYPE, ROUND, OUT, OWN };

typedef struct sliding_call {
    py_operand image;
    ridge_border border;
    ridge_rounding rounding;
    double fill;
    ridge_aggregate aggregate; /* 0 for a Gaussian. */
    double sigma[RIDGE_MAX_WINDOW_AXES];
    ridge_array footprint;
    ridge_gaussian_options gaussian;
    ridge_window_options window;
} sliding_call;

static bool read_common(py_call *call, PyObject *const *arguments, sliding_call *s) {
    return py_read_border(arguments[BORDER], arguments[FILL], &s->border, &s->fill) &&
           py_read_rounding(arguments[ROUND], &s->rounding) &&
           py_image(call, arguments[IMAGE], "image", &s->image);
}

/* `given` says how many axes the window has, or is 0 if it does not. */
static bool choose_axes(PyObject *const *arguments, const ridge_array *image, Py_ssize_t given,
                        ridge_axes *axes) {
    if (!py_read_window_axes(arguments[AXES], arguments[CHANNEL_AXIS], image, axes))
        return false;
    if (axes->count)
        return true;
    py_axes order = {(int)image->ndim, -1};
    const bool takes_all = given == image->ndim && arguments[CHANNEL_AXIS] == Py_None;
    if (!takes_all && !py_read_axes(arguments[CHANNEL_AXIS], "image", image, false, &order))
        return false;
    if (order.ndim > RIDGE_MAX_WINDOW_AXES)
        return PY_FAIL(PyExc_ValueError, "a window slides along at most %d axes; name them in axes",
                       RIDGE_MAX_WINDOW_AXES);
    bool skips_batch = !takes_all && order.ndim == 4;
    for (int axis = 0; axis < order.ndim; axis++) {
        if (order.ndim > 2 && axis == order.channel)
            continue;
        if (!skips_batch)
            axes->index[axes->count++] = axis;
        skips_batch = false;
    }
    return true;
}

static Py_ssize_t length_of(PyObject *object) {
    const Py_ssize_t length = PySequence_Size(object);
    PyErr_Clear();
    return length < 0 ? 0 : length;
}

static bool run(py_call *call, void *argument, ridge_array *out) {
    const sliding_call *s = argument;
    return PY_RUN(call,
                  s->aggregate
                      ? ridge_window(call->context, &s->image.view, s->aggregate, out, &s->window)
                      : ridge_gaussian(call->context, &s->image.view, s->sigma, out, &s->gaussian));
}

/* `type` is the output's, unless the caller names one. */
static PyObject *filter(py_call *call, PyObject *const *arguments, sliding_call *s,
                        ridge_type type) {
    const bool picks = s->aggregate && !rl_is_statistic(s->aggregate);
    py_operand out = {s->image.view, picks && s->image.is_bool, .kind = s->image.kind};
    out.view.type = type;
    if (arguments[OUT] == Py_Ellipsis)
        return py_type(arguments[TYPE], "type", &out.view.type) ? py_outline_of(&out) : NULL;
    const bool is_done =
        py_begin(call) && py_output(call, arguments[OUT], arguments[TYPE], &out) &&
        py_check_shape("out", &out.view, "the image", &s->image.view) &&
        py_widen(call, "image", picks ? type : py_image_type(s->image.view.type), &s->image) &&
        (picks ? run(call, s, &out.view) : py_fill_image(call, run, s, s->rounding, &out));
    return is_done ? py_deliver(call, &out) : NULL;
}

/* Then sigma and truncate. */
PyObject *py_gaussian(py_call *call, PyObject *const *arguments) {
    sliding_call s = {0};
    ridge_gaussian_options *options = &s.gaussian;
    if (!read_common(call, arguments, &s))
        return NULL;
    *options = (ridge_gaussian_options){sizeof *options, {0}, s.border, s.rounding, s.fill};
    if (!choose_axes(arguments, &s.image.view, length_of(arguments[OWN]), &options->axes) ||
        !py_per_axis(arguments[OWN], "sigma", &options->axes, s.sigma) ||
        !py_positive(arguments[OWN + 1], "truncate", &options->truncate))
        return NULL;
    return filter(call, arguments, &s, py_image_type(s.image.view.type));
}

enum { AGGREGATE = OWN, SIZE, FOOTPRINT, PERCENTILE, NAN_POLICY };

static bool read_aggregate(PyObject *const *arguments, sliding_call *s) {
    int aggregate = 0, omits = 0;
    if (!py_text(arguments[AGGREGATE], "aggregate") ||
        !py_choice(arguments[AGGREGATE], "aggregate", RL_CHOICES(RL_AGGREGATES), RIDGE_WINDOW_MIN,
                   &aggregate) ||
        !py_choice(arguments[NAN_POLICY], "nan", "propagate|omit", 0, &omits) ||
        !py_real(arguments[PERCENTILE], "percentile", &s->window.percentile))
        return false;
    s->aggregate = aggregate;
    s->window.omit_nan = omits;
    if ((aggregate == RIDGE_WINDOW_PERCENTILE) != (arguments[PERCENTILE] != Py_None))
        return PY_FAIL(PyExc_ValueError, "the aggregate 'percentile' goes with percentile=, such "
                                         "as percentile=25, and no other does");
    if (arguments[TYPE] != Py_None && !rl_is_statistic(s->aggregate))
        return PY_FAIL(PyExc_ValueError, "%R gives the image's own values, so it takes no type",
                       arguments[AGGREGATE]);
    return true;
}

static bool read_window(py_call *call, PyObject *const *arguments, sliding_call *s) {
    ridge_window_options *options = &s->window;
    if ((arguments[SIZE] == Py_None) == (arguments[FOOTPRINT] == Py_None))
        return PY_FAIL(PyExc_ValueError, "give either size, such as size=5, or footprint");
    if (arguments[SIZE] != Py_None)
        return choose_axes(arguments, &s->image.view, length_of(arguments[SIZE]), &options->axes) &&
               py_wholes_per_axis(arguments[SIZE], "size", &options->axes, options->lengths);
    py_operand footprint;
    if (!py_image(call, arguments[FOOTPRINT], "footprint", &footprint) ||
        !choose_axes(arguments, &s->image.view, footprint.view.ndim, &options->axes))
        return false;
    s->footprint = footprint.view;
    if (options->axes.count == 2 && arguments[AXES] == Py_None)
        py_vector_as_row(&s->footprint);
    options->footprint = &s->footprint;
    return true;
}

PyObject *py_window(py_call *call, PyObject *const *arguments) {
    sliding_call s = {0};
    if (!read_common(call, arguments, &s))
        return NULL;
    s.window = (ridge_window_options){sizeof s.window, .border = s.border, .round = s.rounding,
                                      .fill = s.fill};
    if (!read_aggregate(arguments, &s) || !read_window(call, arguments, &s))
        return NULL;
    if (s.image.is_bool && !rl_is_statistic(s.aggregate) && s.fill != 0 && s.fill != 1)
        return PyErr_Format(PyExc_ValueError, "fill is %R, which an image of bool cannot hold",
                            arguments[FILL]);
    const ridge_type own = s.image.view.type;
    return filter(call, arguments, &s,
                  rl_is_statistic(s.aggregate) && rl_is_integer(own) ? RIDGE_F64 : own);
}
