/* Options, with the names and values that the command line gives them. */
#include "core.h"
#include "os/compat.h"

#include <math.h>

enum { MOST_THREADS = 1024 };

static bool refuse(PyObject *type, const char *name, const char *wanted, PyObject *object) {
    PyErr_Clear();
    return PY_FAIL(type, "%s takes %s, not %.80R", name, wanted, object);
}

const char *py_text(PyObject *object, const char *name) {
    if (!PyUnicode_Check(object)) {
        refuse(PyExc_TypeError, name, "text", object);
        return NULL;
    }
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(object, &length);
    if (text && strlen(text) != (size_t)length) {
        refuse(PyExc_ValueError, name, "text without NUL characters", object);
        return NULL;
    }
    return text;
}

bool py_choice(PyObject *object, const char *name, const char *choices, int first, int *value) {
    if (object == Py_None)
        return true;
    Py_ssize_t length;
    const char *text = PyUnicode_Check(object) ? PyUnicode_AsUTF8AndSize(object, &length) : NULL;
    for (const char *choice = choices, *end; text; choice = end + 1, first++) {
        end = strchrnul(choice, '|');
        if (end - choice == length && !memcmp(choice, text, (size_t)length)) {
            *value = first;
            return true;
        }
        if (!*end)
            break;
    }
    return refuse(PyExc_ValueError, name, choices, object);
}

bool py_flag(PyObject *object, bool *value) {
    const int truth = object == Py_None ? *value : PyObject_IsTrue(object);
    *value = truth > 0;
    return truth >= 0;
}

bool py_real(PyObject *object, const char *name, double *value) {
    if (object == Py_None)
        return true;
    *value = PyFloat_AsDouble(object);
    return *value != -1 || !PyErr_Occurred() || refuse(PyExc_TypeError, name, "a number", object);
}

bool py_positive(PyObject *object, const char *name, double *value) {
    return py_real(object, name, value) &&
           (object == Py_None || (*value > 0 && isfinite(*value)) ||
            refuse(PyExc_ValueError, name, "a finite number above 0", object));
}

bool py_count(PyObject *object, const char *name, int64_t most, int64_t *value) {
    if (object == Py_None)
        return true;
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (*value == -1 && PyErr_Occurred())
        return refuse(PyExc_TypeError, name, "a whole number", object);
    return (*value >= 1 && *value <= most) ||
           PY_FAIL(PyExc_ValueError, "%s takes a whole number from 1 to %lld, not %.80R", name,
                   (long long)most, object);
}

bool py_reals(PyObject *object, const char *name, int count, double *values) {
    if (object == Py_None)
        return true;
    bool are_read = PySequence_Size(object) == count;
    for (int i = 0; i < count && are_read; i++) {
        PyObject *item = PySequence_GetItem(object, i);
        are_read = item && item != Py_None && py_real(item, name, &values[i]);
        Py_XDECREF(item);
    }
    static const char *const wanted[] = {"one number", "two numbers", "three numbers",
                                         "four numbers"};
    return are_read || refuse(PyExc_ValueError, name, wanted[count - 1], object);
}

static bool read_type(PyObject *object, const char *name, bool takes_halves, ridge_type *value) {
    const char *names = takes_halves ? RL_CHOICES(RL_STORED_TYPES) : RL_CHOICES(RL_ALL_TYPES);
    if (object == Py_None)
        return true;
    int type = 0;
    PyArray_Descr *dtype = NULL;
    /* NumPy's short codes count bytes where ours count bits, so only its long names are taken. */
    if (PyUnicode_Check(object) &&
        (PyUnicode_GetLength(object) <= 3 || !PyUnicode_CompareWithASCIIString(object, "bf16")))
        type = py_choice(object, name, names, 0, &type)
                   ? rl_type_named(PyUnicode_AsUTF8AndSize(object, NULL))
                   : 0;
    else if (PyArray_DescrConverter(object, &dtype) && dtype->kind != 'b')
        type = (takes_halves ? py_any_type_of : py_type_of)(dtype);
    Py_XDECREF((PyObject *)dtype);
    *value = type;
    return type || refuse(PyExc_ValueError, name, names, object);
}

bool py_type(PyObject *object, const char *name, ridge_type *value) {
    return read_type(object, name, false, value);
}

bool py_any_type(PyObject *object, const char *name, ridge_type *value) {
    return read_type(object, name, true, value);
}

static bool is(PyObject *key, const char *name) {
    return !PyUnicode_CompareWithASCIIString(key, name);
}

bool py_common_options(PyObject *options, ridge_settings *settings) {
    if (options == Py_None)
        return true;
    int device = 0;
    int64_t threads = 0;
    bool verify = false, explain = false, is_read = true;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; is_read && PyDict_Next(options, &at, &key, &value);) {
        if (is(key, "device"))
            is_read = py_choice(value, "device", "auto|cpu|gpu", RIDGE_DEVICE_AUTO, &device);
        else if (is(key, "threads"))
            is_read = py_count(value, "threads", MOST_THREADS, &threads);
        else if (is(key, "verify"))
            is_read = py_flag(value, &verify);
        else if (is(key, "explain"))
            is_read = py_flag(value, &explain);
        else if (is(key, "gpu_memory"))
            is_read = py_count(value, "gpu_memory", INT64_MAX, &settings->gpu_memory);
        else if (is(key, "expected_calls"))
            is_read = py_count(value, "expected_calls", INT64_MAX, &settings->expected_calls);
        else
            is_read = PY_FAIL(PyExc_TypeError, "got an unexpected keyword argument %R", key);
    }
    settings->device = device;
    settings->threads = threads;
    settings->verify = verify;
    settings->timing = explain;
    return is_read;
}
