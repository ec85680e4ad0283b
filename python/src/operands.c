/* From Python's arrays to the library's, and back. NumPy's are dealt with here; ridgeline._kinds
 * turns any other into one of those or into a DLPack capsule. */
#include "core.h"

#include <stdarg.h>

/* A new reference to a function's answer. */
static PyObject *ask_kinds(const char *function, PyObject *arguments) {
    static PyObject *kinds;
    const bool is_ready = kinds || (kinds = PyImport_ImportModule("ridgeline._kinds"));
    PyObject *callable = is_ready ? PyObject_GetAttrString(kinds, function) : NULL;
    PyObject *answer = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    return answer;
}

static PyArray_Descr *dtype_of(const py_operand *operand) {
    static const int numbers[] = {NPY_BOOL,  NPY_UINT8,   NPY_INT8,    NPY_UINT16,
                                  NPY_INT16, NPY_UINT32,  NPY_INT32,   NPY_UINT64,
                                  NPY_INT64, NPY_FLOAT32, NPY_FLOAT64, NPY_FLOAT16};
    if (operand->view.type == RIDGE_BF16)
        return (PyArray_Descr *)ask_kinds("bfloat16", NULL);
    return PyArray_DescrFromType(numbers[operand->is_bool ? 0 : operand->view.type]);
}

ridge_type py_type_of(const PyArray_Descr *dtype) {
    /* Windows' long has 32 bits. */
    static const ridge_type types[] = {[NPY_BOOL] = RIDGE_U8,
                                       [NPY_UBYTE] = RIDGE_U8,
                                       [NPY_BYTE] = RIDGE_I8,
                                       [NPY_USHORT] = RIDGE_U16,
                                       [NPY_SHORT] = RIDGE_I16,
                                       [NPY_UINT] = RIDGE_U32,
                                       [NPY_INT] = RIDGE_I32,
                                       [NPY_ULONG] = NPY_SIZEOF_LONG == 8 ? RIDGE_U64 : RIDGE_U32,
                                       [NPY_LONG] = NPY_SIZEOF_LONG == 8 ? RIDGE_I64 : RIDGE_I32,
                                       [NPY_ULONGLONG] = RIDGE_U64,
                                       [NPY_LONGLONG] = RIDGE_I64,
                                       [NPY_FLOAT] = RIDGE_F32,
                                       [NPY_DOUBLE] = RIDGE_F64};
    const bool is_ours = (unsigned)dtype->type_num < (unsigned)RL_COUNT(types);
    return is_ours && PyArray_ISNBO(dtype->byteorder) ? types[dtype->type_num] : 0;
}

ridge_type py_any_type_of(const PyArray_Descr *dtype) {
    if (dtype->type_num == NPY_HALF)
        return PyArray_ISNBO(dtype->byteorder) ? RIDGE_F16 : 0;
    if (dtype->kind != 'V')
        return py_type_of(dtype);
    PyObject *bfloat16 = ask_kinds("bfloat16", NULL);
    const bool is_it = bfloat16 && PyObject_RichCompareBool(bfloat16, (PyObject *)dtype, Py_EQ) > 0;
    Py_XDECREF(bfloat16);
    PyErr_Clear();
    return is_it ? RIDGE_BF16 : 0;
}

bool py_refuse_type(const py_call *call, const char *name, PyObject *found) {
    const char *floats = call->takes_halves ? " or floats" : ", float32 or float64";
    return PY_FAIL(PyExc_TypeError,
                   found ? "%s must hold integers%s, not %S" : "%s must hold integers%s", name,
                   floats, found);
}

PyObject *py_ask(py_call *call, const char *function, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *answer = arguments ? ask_kinds(function, arguments) : NULL;
    Py_XDECREF(arguments);
    return py_hold(call, answer);
}

static bool is_pinned(PyObject *owner) {
    while (owner && PyArray_Check(owner))
        owner = PyArray_BASE((PyArrayObject *)owner);
    return owner && PyCapsule_IsValid(owner, PY_PINNED_CAPSULE);
}

bool py_view_numpy(PyObject *object, const char *name, bool is_written, py_operand *operand) {
    PyArrayObject *array = (PyArrayObject *)object;
    ridge_array *view = &operand->view;
    if (PyArray_NDIM(array) > RIDGE_MAX_DIMS)
        return PY_FAIL(PyExc_ValueError, "%s has more than %d axes", name, RIDGE_MAX_DIMS);
    if (is_written && !PyArray_ISWRITEABLE(array))
        return PY_FAIL(PyExc_ValueError, "%s is read-only", name);
    *view = (ridge_array){PyArray_DATA(array), py_type_of(PyArray_DESCR(array)),
                          is_pinned(object) ? RIDGE_MEMORY_PINNED : RIDGE_MEMORY_HOST,
                          PyArray_NDIM(array)};
    for (int axis = 0; axis < view->ndim; axis++) {
        view->shape[axis] = PyArray_DIM(array, axis);
        view->strides[axis] = PyArray_STRIDE(array, axis);
    }
    operand->is_bool = PyArray_TYPE(array) == NPY_BOOL;
    operand->object = object;
    operand->kind = NULL;
    return true;
}

static bool take(py_call *call, PyObject *object, const char *name, bool is_written,
                 py_operand *operand) {
    if (PyArray_CheckExact(object) && py_type_of(PyArray_DESCR((PyArrayObject *)object)))
        return py_view_numpy(object, name, is_written, operand);
    PyObject *lent =
        py_ask(call, "lend", "(Osin)", object, name, is_written, (Py_ssize_t)call->settings.stream);
    if (!lent)
        return false;
    if (PyArray_Check(lent)) {
        if (!py_view_numpy(lent, name, is_written, operand))
            return false;
        PyArray_Descr *dtype = PyArray_DESCR((PyArrayObject *)lent);
        operand->object = object;
        operand->view.type = (call->takes_halves ? py_any_type_of : py_type_of)(dtype);
        if (operand->view.type)
            return true;
        PyObject *found =
            operand->view.ndim ? (PyObject *)dtype : py_hold(call, PyType_GetName(Py_TYPE(object)));
        return found && py_refuse_type(call, name, found);
    }
    PyObject *capsule;
    int is_page_locked;
    Py_ssize_t owners_stream;
    if (!PyArg_ParseTuple(lent, "Opn", &capsule, &is_page_locked, &owners_stream) ||
        !py_view_dlpack(call, capsule, name, is_written, operand))
        return false;
    operand->object = operand->kind = object;
    if (is_page_locked)
        operand->view.memory = RIDGE_MEMORY_PINNED;
    if (operand->view.memory == RIDGE_MEMORY_GPU) {
        if (!call->settings.stream)
            call->settings.stream = owners_stream ? (void *)owners_stream : RIDGE_STREAM_LEGACY;
        call->must_wait |= call->settings.stream != (void *)owners_stream;
    }
    return true;
}

bool py_input(py_call *call, PyObject *object, const char *name, py_operand *operand) {
    return take(call, object, name, false, operand);
}

bool py_target(py_call *call, PyObject *object, const char *name, bool is_bool,
               py_operand *operand) {
    return take(call, object, name, true, operand) &&
           (is_bool || !operand->is_bool ||
            PY_FAIL(PyExc_TypeError, "%s holds truth values, but the result is numbers", name));
}

/* Keeps the order of the axes in memory. */
static void make_dense(ridge_array *view) {
    int64_t strides[RIDGE_MAX_DIMS];
    for (int axis = 0; axis < view->ndim; axis++) {
        const int64_t own = rl_abs(view->strides[axis]);
        strides[axis] = ridge_type_size(view->type);
        for (int other = 0; other < view->ndim; other++) {
            const int64_t theirs = rl_abs(view->strides[other]);
            if (theirs < own || (theirs == own && other > axis))
                strides[axis] *= rl_max(view->shape[other], 1);
        }
    }
    memcpy(view->strides, strides, view->ndim * sizeof *strides);
}

static PyObject *tuple_of(const int64_t *values, int64_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int64_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (!item || PyTuple_SetItem(tuple, i, item))
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *py_outline_of(const py_operand *operand) {
    ridge_array view = operand->view;
    make_dense(&view);
    return Py_BuildValue("NNN", tuple_of(view.shape, view.ndim), dtype_of(operand),
                         tuple_of(view.strides, view.ndim));
}

/* array, name */
PyObject *py_outline(py_call *call, PyObject *const *arguments) {
    const char *name = py_text(arguments[1], "name");
    py_operand operand;
    call->takes_halves = true;
    return name && py_input(call, arguments[0], name, &operand) ? py_outline_of(&operand) : NULL;
}

bool py_allocate(py_call *call, py_operand *out) {
    ridge_array *view = &out->view;
    PyObject *kind = out->kind, *made;
    if (kind) {
        made = py_ask(call, "empty", "(ON)", kind, py_outline_of(out));
    } else if (view->type == RIDGE_BF16) {
        made = py_ask(call, "empty_bfloat16", "(N)", py_outline_of(out));
    } else {
        make_dense(view);
        made = py_hold(call, PyArray_NewFromDescr(&PyArray_Type, dtype_of(out), (int)view->ndim,
                                                  view->shape, view->strides, NULL, 0, NULL));
    }
    /* A new array needs none of the care that the caller's own does before it is written. */
    const bool is_made = made && take(call, made, "the result", false, out);
    out->kind = kind;
    return is_made;
}

bool py_temporary(py_call *call, const py_operand *like, ridge_type type, ridge_array *view) {
    py_operand made = {like->view};
    made.view.type = type;
    if (like->view.memory == RIDGE_MEMORY_GPU) {
        PyObject *array = py_ask(call, "temporary", "(ON)", like->object, py_outline_of(&made));
        if (!array || !take(call, array, "a temporary array", false, &made))
            return false;
    } else if (!py_allocate(call, &made)) {
        return false;
    }
    *view = made.view;
    return true;
}

bool py_check_shape(const char *name, const ridge_array *array, const char *model_name,
                    const ridge_array *model) {
    if (array->ndim == model->ndim &&
        !memcmp(array->shape, model->shape, (size_t)model->ndim * sizeof *model->shape))
        return true;
    PyObject *own = tuple_of(array->shape, array->ndim);
    PyObject *wanted = own ? tuple_of(model->shape, model->ndim) : NULL;
    if (wanted)
        PyErr_Format(PyExc_ValueError, "%s has the shape %R, but %s has %R", name, own, model_name,
                     wanted);
    Py_XDECREF(own);
    Py_XDECREF(wanted);
    return false;
}

bool py_output(py_call *call, PyObject *given, PyObject *type, py_operand *out) {
    ridge_type wanted = 0;
    if (!(call->takes_halves ? py_any_type : py_type)(type, "type", &wanted))
        return false;
    if (given == Py_None) {
        out->view.type = wanted ? wanted : out->view.type;
        out->is_bool &= !wanted;
        return py_allocate(call, out);
    }
    if (!py_target(call, given, "out", out->is_bool, out))
        return false;
    out->kind = NULL;
    return !wanted || wanted == out->view.type ||
           PY_FAIL(PyExc_ValueError, "type is %s, but out is %s", ridge_type_name(wanted),
                   ridge_type_name(out->view.type));
}

PyObject *py_deliver(py_call *call, const py_operand *out) {
    return Py_XNewRef(out->kind ? py_ask(call, "deliver", "(OO)", out->kind, out->object)
                                : out->object);
}

PyObject *py_doubles(const double *values, int64_t rows, int64_t columns) {
    const npy_intp shape[] = {rows, columns};
    PyObject *array = PyArray_SimpleNew(rows ? 2 : 1, shape + !rows, NPY_FLOAT64);
    if (array)
        memcpy(PyArray_DATA((PyArrayObject *)array), values,
               rl_max(rows, 1) * columns * sizeof *values);
    return array;
}
