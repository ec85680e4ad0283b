/* The calls of ridgeline.torch. DLPack would take longer than their kernels, so a tensor comes as
 * (address, type, shape, strides in elements), or None, and its device as (GPU or -1, stream or
 * threads). Images have their channels second. The caller keeps them alive. */
#include "core.h"

typedef struct tensor {
    ridge_array view;
    const ridge_array *given; /* The view, or NULL. */
} tensor;

static bool read_place(py_call *call, PyObject *place) {
    long long gpu, second;
    if (!PyArg_ParseTuple(place, "LL", &gpu, &second))
        return false;
    call->gpu_index = gpu;
    call->settings.device = gpu < 0 ? RIDGE_DEVICE_CPU : RIDGE_DEVICE_GPU;
    if (gpu < 0)
        call->settings.threads = (int32_t)rl_min(second, 1024);
    else
        call->settings.stream = second ? (void *)(uintptr_t)second : RIDGE_STREAM_LEGACY;
    return true;
}

static bool read_tensor(const py_call *call, PyObject *object, tensor *t) {
    t->given = NULL;
    if (object == Py_None)
        return true;
    unsigned long long address;
    int type;
    PyObject *shape, *strides;
    if (!PyArg_ParseTuple(object, "KiO!O!", &address, &type, &PyTuple_Type, &shape, &PyTuple_Type,
                          &strides))
        return false;
    ridge_array *view = &t->view;
    *view = (ridge_array){(void *)(uintptr_t)address, type,
                          call->gpu_index < 0 ? RIDGE_MEMORY_HOST : RIDGE_MEMORY_GPU,
                          PyTuple_Size(shape)};
    if (view->ndim > RIDGE_MAX_DIMS || PyTuple_Size(strides) != view->ndim)
        return PY_FAIL(PyExc_ValueError, "a tensor has more than %d axes", RIDGE_MAX_DIMS);
    for (int axis = 0; axis < view->ndim; axis++) {
        view->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        view->strides[axis] =
            PyLong_AsLongLong(PyTuple_GetItem(strides, axis)) * ridge_type_size(type);
    }
    if (view->ndim >= 4)
        py_to_library_order((py_axes){(int)view->ndim, 1}, view);
    t->given = view;
    return !PyErr_Occurred();
}

/* The arguments begin with the place, and then so many tensors. */
static bool read_tensors(py_call *call, PyObject *const *arguments, int count, tensor *tensors) {
    if (!read_place(call, arguments[0]))
        return false;
    for (int i = 0; i < count; i++)
        if (!read_tensor(call, arguments[1 + i], &tensors[i]))
            return false;
    return py_begin(call);
}

static bool unpack(PyObject *tuple, int count, PyObject **items) {
    for (int i = 0; i < count; i++)
        if (!(items[i] = PyTuple_GetItem(tuple, i)))
            return false;
    return true;
}

static bool read_ssim_options(py_call *call, PyObject *tuple, py_ssim_options *read) {
    PyObject *items[PY_SSIM_OPTIONS];
    if (!unpack(tuple, PY_SSIM_OPTIONS, items) || !py_read_ssim_options(items, read))
        return false;
    PyObject *window = items[PY_SSIM_OPTIONS - 1];
    if (window == Py_None)
        return true;
    read->options.window = &read->window;
    return py_weights(call, window, "window", (py_axes){4, 3}, &read->window);
}

/* place, image, options, the count of gradients. Gives the workspace's bytes, and the lengths of
 * the map's axes after the channels. */
PyObject *py_tensor_ssim_plan(py_call *call, PyObject *const *arguments) {
    tensor image;
    py_ssim_options read;
    ridge_array workspace, map;
    const long long gradients = PyLong_AsLongLong(arguments[3]);
    call->keeps_report = true;
    if (PyErr_Occurred() || !read_tensors(call, arguments, 1, &image) ||
        !read_ssim_options(call, arguments[2], &read) ||
        !py_check(call->context, ridge_ssim_workspace(call->context, image.given, gradients,
                                                      &workspace, &read.options)) ||
        !py_check(call->context, ridge_ssim_shape(call->context, image.given, &map, &read.options)))
        return NULL;
    const long long lengths[] = {map.shape[1], map.shape[2], map.shape[3]};
    return Py_BuildValue(read.options.volume ? "L(LLL)" : "L(LL)", (long long)workspace.shape[0],
                         lengths[0], lengths[1], lengths[2]);
}

/* place, the tensors below, options */
PyObject *py_tensor_ssim(py_call *call, PyObject *const *arguments) {
    enum { A, B, WEIGHTS, SCORE, MAP, GRADIENT_A, GRADIENT_B, WORKSPACE, COUNT };
    tensor t[COUNT];
    py_ssim_options read;
    if (!read_tensors(call, arguments, COUNT, t) ||
        !read_ssim_options(call, arguments[1 + COUNT], &read))
        return NULL;
    const ridge_ssim_outputs outputs = {sizeof outputs,      t[SCORE].given,
                                        t[MAP].given,        t[GRADIENT_A].given,
                                        t[GRADIENT_B].given, t[WORKSPACE].given};
    return PY_RUN(call, ridge_ssim_loss(call->context, t[A].given, t[B].given, t[WEIGHTS].given,
                                        &outputs, &read.options))
               ? Py_NewRef(Py_None)
               : NULL;
}

/* place, the tensors below, (shape, anchor, border, fill, whether the kernel is on the host). With
 * a gradient to find, `out` is the output's. */
PyObject *py_tensor_conv(py_call *call, PyObject *const *arguments) {
    enum { IMAGE, KERNEL, OUT, IMAGE_GRADIENT, KERNEL_GRADIENT, COUNT };
    tensor t[COUNT];
    PyObject *items[5];
    ridge_conv_options options = {.size = sizeof options, .kernel_in_place = true};
    if (!read_tensors(call, arguments, COUNT, t) ||
        !unpack(arguments[1 + COUNT], RL_COUNT(items), items) ||
        !py_read_conv_options(items, &t[KERNEL].view, &options))
        return NULL;
    if (items[4] == Py_True)
        t[KERNEL].view.memory = t[KERNEL_GRADIENT].view.memory = RIDGE_MEMORY_HOST;
    ridge_context *context = call->context;
    const bool is_forward = !t[IMAGE_GRADIENT].given && !t[KERNEL_GRADIENT].given;
    return PY_RUN(call, is_forward ? ridge_conv(context, t[IMAGE].given, t[KERNEL].given,
                                                t[OUT].given, &options)
                                   : ridge_conv_gradient(context, t[IMAGE].given, t[KERNEL].given,
                                                         t[OUT].given, t[IMAGE_GRADIENT].given,
                                                         t[KERNEL_GRADIENT].given, &options))
               ? Py_NewRef(Py_None)
               : NULL;
}
