/* Sparse matrices as arguments, and their analyses. Any thread may use or drop an analysis, so each
 * has a context of its own, and is freed by destroying that. */
#include "ops/sparse/sparse.h"
#include "core.h"

static const char capsule_name[] = "ridgeline.analysis";

typedef struct analysed {
    ridge_context *context;
    ridge_sparse matrix;
    ridge_device device; /* As it was asked for, and so the default of its calls. */
    bool is_on_gpu;
} analysed;

static bool take_analysed(py_call *call, PyObject *parts, py_matrix *matrix) {
    PyObject *capsule;
    int transpose;
    if (!PyArg_ParseTuple(parts, "Op", &capsule, &transpose))
        return false;
    const analysed *a = PyCapsule_GetPointer(capsule, capsule_name);
    if (!a)
        return false;
    matrix->sparse = a->matrix;
    matrix->transpose = transpose;
    if (!call->settings.device)
        call->settings.device = a->device;
    if (call->gpu_index < 0 && a->is_on_gpu)
        call->gpu_index = a->context->fixed.gpu_index;
    return true;
}

/* Asking takes a twentieth of a small call, so the latest kind of dense array is remembered: its
 * class, and the layout by which PyTorch tells dense from sparse. */
static PyObject *ask_for_parts(py_call *call, PyObject *object, bool transpose) {
    static PyObject *name, *dense_class, *dense_layout;
    if (!name && !(name = PyUnicode_InternFromString("layout")))
        return NULL;
    if ((PyObject *)Py_TYPE(object) == dense_class) {
        PyObject *layout = dense_layout ? PyObject_GetAttr(object, name) : NULL;
        const bool is_dense = layout == dense_layout;
        Py_XDECREF(layout);
        if (is_dense || !layout)
            return is_dense ? Py_None : NULL;
    }
    PyObject *parts = py_ask(call, "sparse_parts", "(Oi)", object, (int)transpose);
    if (parts != Py_None)
        return parts;
    const bool is_tensor = PyObject_HasAttrString(object, "_nnz");
    PyObject *layout = is_tensor ? PyObject_GetAttr(object, name) : NULL;
    if (is_tensor && !layout)
        return NULL;
    PyObject *old[] = {dense_class, dense_layout};
    dense_class = Py_NewRef((PyObject *)Py_TYPE(object));
    dense_layout = layout;
    Py_XDECREF(old[0]);
    Py_XDECREF(old[1]);
    return parts;
}

bool py_read_matrix(py_call *call, PyObject *object, bool transpose, py_matrix *matrix) {
    matrix->sparse.format = 0;
    matrix->sparse.analysis = NULL;
    matrix->values.view.ndim = 0;
    matrix->transpose = transpose;
    PyObject *parts = PyArray_CheckExact(object) ? Py_None : ask_for_parts(call, object, transpose);
    if (!parts)
        return false;
    if (parts == Py_None)
        return py_input(call, object, "a", &matrix->values);
    matrix->values.is_bool = false;
    if (PyTuple_Size(parts) == 2)
        return take_analysed(call, parts, matrix);
    int format;
    long long shape[2];
    PyObject *arrays[3];
    py_operand rows, columns;
    if (!PyArg_ParseTuple(parts, "i(LL)OOO", &format, &shape[0], &shape[1], &arrays[0], &arrays[1],
                          &arrays[2]) ||
        !py_input(call, arrays[0], "a", &rows) || !py_input(call, arrays[1], "a", &columns) ||
        !py_input(call, arrays[2], "a", &matrix->values))
        return false;
    matrix->sparse = (ridge_sparse){
        sizeof matrix->sparse, format, {shape[0], shape[1]}, rows.view, columns.view};
    return true;
}

bool py_ready_matrix(py_call *call, py_matrix *matrix) {
    if (!py_normalise_bools(call, &matrix->values))
        return false;
    if (matrix->sparse.format && !matrix->sparse.analysis)
        matrix->sparse.values = matrix->values.view;
    return true;
}

ridge_sparse py_oriented(const py_matrix *matrix) {
    return matrix->transpose ? matrix->sparse.analysis->sides[1].sorted : matrix->sparse;
}

static void free_analysed(PyObject *capsule) {
    analysed *a = PyCapsule_GetPointer(capsule, capsule_name);
    PyThreadState *thread = PyEval_SaveThread();
    ridge_destroy(a->context);
    PyEval_RestoreThread(thread);
    free(a);
}

static bool run_analysis(py_call *call, analysed *a, bool transpose) {
    const ridge_analyse_options options = {sizeof options, transpose};
    call->context = a->context;
    return PY_RUN(call, ridge_sparse_analyse(a->context, &a->matrix, &options));
}

/* a. Gives the capsule, the shape, the dtype and the number of entries. */
PyObject *py_analyse(py_call *call, PyObject *const *arguments) {
    py_matrix matrix;
    if (!py_read_matrix(call, arguments[0], false, &matrix))
        return NULL;
    if (!matrix.sparse.format || matrix.sparse.analysis)
        return PyErr_Format(PyExc_TypeError, "a must be a sparse matrix of SciPy, CuPy or PyTorch");
    if (!py_begin(call) || !py_ready_matrix(call, &matrix))
        return NULL;
    analysed *a = calloc(1, sizeof *a);
    const ridge_create_options options = {sizeof options, .gpu_index = rl_max(call->gpu_index, 0)};
    if (!a || ridge_create(&a->context, &options)) {
        free(a);
        return PyErr_NoMemory();
    }
    PyObject *capsule = PyCapsule_New(a, capsule_name, free_analysed);
    if (!capsule) {
        ridge_destroy(a->context);
        free(a);
        return NULL;
    }
    a->matrix = matrix.sparse;
    if (!py_hold(call, capsule) || !run_analysis(call, a, false) || !py_keep_report(call))
        return NULL;
    a->device = call->settings.device;
    a->is_on_gpu = a->context->report.device == RIDGE_DEVICE_GPU;
    PyObject *outline =
        py_hold(call, py_outline_of(&(py_operand){{.type = matrix.values.view.type}}));
    const ridge_sparse *sorted = &a->matrix.analysis->sides[0].sorted;
    return outline ? Py_BuildValue("O(LL)OL", capsule, (long long)sorted->shape[0],
                                   (long long)sorted->shape[1], PyTuple_GetItem(outline, 1),
                                   (long long)sorted->values.shape[0])
                   : NULL;
}

/* capsule */
PyObject *py_analyse_transpose(py_call *call, PyObject *const *arguments) {
    analysed *a = PyCapsule_GetPointer(arguments[0], capsule_name);
    return a && run_analysis(call, a, true) ? Py_NewRef(Py_None) : NULL;
}
