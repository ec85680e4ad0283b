/* GPU and pinned memory. Any thread may be the last to use a block, so each has a context of its
 * own, and is freed by destroying that. */
#include "core.h"

static void free_block(PyObject *capsule) {
    ridge_context *context = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    PyThreadState *thread = PyEval_SaveThread();
    ridge_destroy(context);
    PyEval_RestoreThread(thread);
}

/* Returns the block's owner, which lasts for the call. */
static PyObject *allocate(py_call *call, PyObject *bytes, ridge_memory memory, int64_t gpu_index,
                          ridge_array *block) {
    *block = (ridge_array){.type = RIDGE_U8, memory, 1, {PyLong_AsLongLong(bytes)}};
    if (PyErr_Occurred())
        return NULL;
    const ridge_create_options options = {.size = sizeof options, .gpu_index = gpu_index};
    if (gpu_index < 0)
        return PyErr_Format(PyExc_ValueError, "gpu_index is negative");
    if (ridge_create(&call->context, &options))
        return PyErr_NoMemory();
    const char *name = memory == RIDGE_MEMORY_PINNED ? PY_PINNED_CAPSULE : NULL;
    PyObject *owner = PyCapsule_New(call->context, name, free_block);
    if (!owner)
        ridge_destroy(call->context);
    return py_hold(call, owner) && PY_RUN(call, ridge_alloc(call->context, block)) ? owner : NULL;
}

/* bytes, gpu_index */
PyObject *py_allocate_on_gpu(py_call *call, PyObject *const *arguments) {
    ridge_array block;
    PyObject *owner =
        allocate(call, arguments[0], RIDGE_MEMORY_GPU, PyLong_AsLongLong(arguments[1]), &block);
    return owner ? Py_BuildValue("ON", owner, PyLong_FromVoidPtr(block.data)) : NULL;
}

/* bytes */
PyObject *py_allocate_pinned(py_call *call, PyObject *const *arguments) {
    ridge_array block;
    PyObject *owner = allocate(call, arguments[0], RIDGE_MEMORY_PINNED, 0, &block);
    PyObject *array =
        owner ? PyArray_SimpleNewFromData(1, block.shape, NPY_UINT8, block.data) : NULL;
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(owner)))
        Py_CLEAR(array);
    return array;
}

/* source, target, is_chore */
PyObject *py_copy(py_call *call, PyObject *const *arguments) {
    py_operand source, target;
    call->keeps_report = arguments[2] == Py_True;
    call->takes_halves = true;
    if (!py_input(call, arguments[0], "source", &source) ||
        !py_target(call, arguments[1], "target", source.is_bool, &target) || !py_begin(call) ||
        (!target.is_bool && !py_normalise_bools(call, &source)) ||
        !PY_RUN(call, ridge_copy(call->context, &source.view, &target.view)))
        return NULL;
    return Py_NewRef(Py_None);
}

/* source, target. Copies a vector into a narrower type, and fails if a value does not fit. */
PyObject *py_narrow(py_call *call, PyObject *const *arguments) {
    ridge_table tables[2] = {0};
    PyObject *kind;
    call->keeps_report = true;
    for (int i = 0; i < 2; i++) {
        PyObject *columns = py_hold(call, Py_BuildValue("{sO}", "a column", arguments[i]));
        if (!columns || !py_table(call, columns, NULL, i, &tables[i], &kind))
            return NULL;
    }
    return py_begin(call) && PY_RUN(call, ridge_table_copy(call->context, &tables[0], &tables[1]))
               ? Py_NewRef(Py_None)
               : NULL;
}
