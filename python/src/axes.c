/* Between the caller's order of an image's axes and the library's, in which channels come last. */
#include "core.h"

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
    else
        move_axis(array, axes.channel, axes.ndim - 1);
}

void py_to_callers_order(py_axes axes, ridge_array *array) {
    move_axis(array, (int)array->ndim - 1, axes.channel);
    array->ndim = axes.ndim;
}
