/* Between the caller's order of an image's axes and the library's, in which channels come last. */
#include "core.h"

#include <math.h>

/* Grey or colour, with opacity. */
enum { MOST_IMPLIED_CHANNELS = 4 };

static bool read_channel_axis(PyObject *given, const char *name, int ndim, int *axis) {
    int overflow;
    const long long index = PyLong_AsLongLongAndOverflow(given, &overflow);
    if (PyBool_Check(given) || (index == -1 && PyErr_Occurred()))
        return PY_FAIL(PyExc_TypeError, "channel_axis takes a whole number, not %.80R", given);
    if (ndim < 3)
        return PY_FAIL(PyExc_ValueError, "channel_axis needs 3 or 4 axes, but %s has %d", name,
                       ndim);
    if (overflow || index < -ndim || index >= ndim)
        return PY_FAIL(PyExc_ValueError, "channel_axis is %.80R, but %s has %d axes", given, name,
                       ndim);
    *axis = (int)(index < 0 ? index + ndim : index);
    return true;
}

bool py_read_axes(PyObject *channel_axis, const char *name, const ridge_array *image,
                  bool expects_nchw, py_axes *axes) {
    const int ndim = (int)image->ndim;
    *axes = (py_axes){ndim, ndim - 1};
    if (ndim < 1 || ndim > 4)
        return PY_FAIL(PyExc_ValueError, "%s has %d axes; an image has 1 to 4", name, ndim);
    if (channel_axis != Py_None)
        return read_channel_axis(channel_axis, name, ndim, &axes->channel);
    if (ndim < 3 || image->shape[ndim - 1] <= MOST_IMPLIED_CHANNELS)
        return true;
    axes->channel = 1;
    return (ndim == 4 && expects_nchw) ||
           PY_FAIL(PyExc_ValueError,
                   "the last axis of %s has length %lld, which is long for channels; give %s, or "
                   "channel_axis=-1 if they are channels",
                   name, (long long)image->shape[ndim - 1],
                   ndim == 3 ? "channel_axis=0 for a stack of planes"
                             : "channel_axis=1 for (batch, channels, rows, columns)");
}

bool py_read_volume_axes(PyObject *channel_axis, const char *name, const ridge_array *volume,
                         py_axes *axes) {
    const int ndim = (int)volume->ndim;
    *axes = (py_axes){ndim, ndim - 1};
    if (ndim < 3 || ndim > 5)
        return PY_FAIL(PyExc_ValueError, "%s has %d axes; a volume has 3 to 5", name, ndim);
    if (channel_axis != Py_None && ndim == 3)
        return PY_FAIL(PyExc_ValueError, "%s is a volume of 3 axes, so it has no channel_axis",
                       name);
    if (channel_axis != Py_None)
        return read_channel_axis(channel_axis, name, ndim, &axes->channel);
    return ndim == 3 || volume->shape[ndim - 1] <= MOST_IMPLIED_CHANNELS ||
           PY_FAIL(PyExc_ValueError,
                   "the last axis of %s has length %lld, which is long for channels; give "
                   "channel_axis=%d if they precede the slices, or channel_axis=-1",
                   name, (long long)volume->shape[ndim - 1], ndim - 4);
}

/* Reads a number or a sequence of them, and returns how many there are, or -1. */
static int read_numbers(PyObject *given, const char *name, double *values) {
    const Py_ssize_t length = PyUnicode_Check(given) ? -1 : PySequence_Size(given);
    PyErr_Clear();
    if (!length || length > RIDGE_MAX_WINDOW_AXES || given == Py_None) {
        PyErr_Format(PyExc_ValueError, "%s takes 1 to %d numbers, not %.80R", name,
                     RIDGE_MAX_WINDOW_AXES, given);
        return -1;
    }
    if (length < 0)
        return py_real(given, name, values) ? 1 : -1;
    return py_reals(given, name, (int)length, values) ? (int)length : -1;
}

static bool as_wholes(PyObject *given, const char *name, int64_t count, const double *numbers,
                      int64_t *values) {
    for (int i = 0; i < count; i++) {
        if (!(fabs(numbers[i]) < 0x1p62) || numbers[i] != floor(numbers[i]) || PyBool_Check(given))
            return PY_FAIL(PyExc_ValueError, "%s takes whole numbers, not %.80R", name, given);
        values[i] = (int64_t)numbers[i];
    }
    return true;
}

bool py_read_window_axes(PyObject *given, PyObject *channel_axis, const ridge_array *image,
                         ridge_axes *axes) {
    *axes = (ridge_axes){0};
    if (given == Py_None)
        return true;
    double numbers[RIDGE_MAX_WINDOW_AXES];
    int channel = -1;
    if ((axes->count = read_numbers(given, "axes", numbers)) < 0 ||
        !as_wholes(given, "axes", axes->count, numbers, axes->index) ||
        (channel_axis != Py_None &&
         !read_channel_axis(channel_axis, "image", (int)image->ndim, &channel)))
        return false;
    for (int i = 0; i < axes->count && channel >= 0; i++)
        if (axes->index[i] == channel || axes->index[i] == channel - image->ndim)
            return PY_FAIL(PyExc_ValueError, "channel_axis is among the axes to filter");
    return true;
}

bool py_per_axis(PyObject *given, const char *name, const ridge_axes *axes, double *values) {
    const int count = read_numbers(given, name, values);
    if (count < 0)
        return false;
    if (count != axes->count && (count > 1 || PySequence_Size(given) == 1))
        return PY_FAIL(PyExc_ValueError,
                       "%s has %d numbers, but the window slides along %d axes; see axes=", name,
                       count, (int)axes->count);
    PyErr_Clear();
    for (int i = count; i < axes->count; i++)
        values[i] = values[0];
    return true;
}

bool py_wholes_per_axis(PyObject *given, const char *name, const ridge_axes *axes,
                        int64_t *values) {
    double numbers[RIDGE_MAX_WINDOW_AXES];
    return py_per_axis(given, name, axes, numbers) &&
           as_wholes(given, name, axes->count, numbers, values);
}

static void move_axis(ridge_array *array, int from, int to) {
    const int64_t length = array->shape[from], stride = array->strides[from];
    for (const int step = from < to ? 1 : -1; from != to; from += step) {
        array->shape[from] = array->shape[from + step];
        array->strides[from] = array->strides[from + step];
    }
    array->shape[to] = length;
    array->strides[to] = stride;
}

void py_vector_as_row(ridge_array *array) {
    if (array->ndim != 1)
        return;
    array->ndim = 2;
    array->shape[1] = 1;
    array->strides[1] = 0;
    move_axis(array, 0, 1);
}

void py_to_library_order(py_axes axes, ridge_array *array) {
    if (axes.ndim == 1)
        py_vector_as_row(array);
    else if (axes.ndim)
        move_axis(array, axes.channel, axes.ndim - 1);
}

void py_to_callers_order(py_axes axes, ridge_array *array) {
    if (!axes.ndim)
        return;
    move_axis(array, (int)array->ndim - 1, axes.channel);
    array->ndim = axes.ndim;
}
