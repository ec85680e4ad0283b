/* DLPack capsules in and out. The structs are those of its version 1, a frozen ABI. */
#include "core.h"

enum { DEVICE_CPU = 1, DEVICE_CUDA = 2, DEVICE_CUDA_HOST = 3 };
enum { CODE_INT = 0, CODE_UINT = 1, CODE_FLOAT = 2, CODE_BOOL = 6 };
enum { FLAG_READ_ONLY = 1, FLAG_COPIED = 2 };

typedef struct tensor {
    void *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} tensor;

typedef struct legacy_tensor {
    tensor tensor;
    void *manager;
    void (*deleter)(struct legacy_tensor *self);
} legacy_tensor;

typedef struct versioned_tensor {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct versioned_tensor *self);
    uint64_t flags;
    tensor tensor;
} versioned_tensor;

static const char legacy_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static uint8_t code_of(ridge_type type) {
    return type >= RIDGE_F32 ? CODE_FLOAT : type % 2 ? CODE_UINT : CODE_INT;
}

static ridge_type type_of(const tensor *t) {
    const uint8_t code = t->code == CODE_BOOL && t->bits == 8 ? CODE_UINT : t->code;
    for (ridge_type type = RIDGE_U8; type <= RIDGE_F64 && t->lanes == 1; type++)
        if (code_of(type) == code && 8 * ridge_type_size(type) == t->bits)
            return type;
    return 0;
}

/* The capsule is only borrowed from, so it frees the tensor itself when the call lets it go. */
bool py_view_dlpack(py_call *call, PyObject *capsule, const char *name, bool is_written,
                    py_operand *operand) {
    const tensor *t;
    if (PyCapsule_IsValid(capsule, versioned_name)) {
        const versioned_tensor *managed = PyCapsule_GetPointer(capsule, versioned_name);
        if (managed->major != 1)
            return PY_FAIL(PyExc_BufferError, "%s uses DLPack %u, not 1", name, managed->major);
        if (is_written && managed->flags & (FLAG_READ_ONLY | FLAG_COPIED))
            return PY_FAIL(PyExc_ValueError, "%s is read-only", name);
        t = &managed->tensor;
    } else if (!(t = PyCapsule_GetPointer(capsule, legacy_name))) {
        return false;
    }
    const bool on_gpu = t->device_type == DEVICE_CUDA;
    if (!on_gpu && t->device_type != DEVICE_CPU && t->device_type != DEVICE_CUDA_HOST)
        return PY_FAIL(PyExc_ValueError, "%s is neither on the host nor in plain CUDA memory",
                       name);
    if (on_gpu && call->gpu_index >= 0 && call->gpu_index != t->device_id)
        return PY_FAIL(PyExc_ValueError, "%s is on GPU %d, but another array is on GPU %d", name,
                       t->device_id, (int)call->gpu_index);
    if (t->ndim < 0 || t->ndim > RIDGE_MAX_DIMS)
        return PY_FAIL(PyExc_ValueError, "%s has more than %d axes", name, RIDGE_MAX_DIMS);
    const ridge_type type = type_of(t);
    if (!type)
        return PY_FAIL(PyExc_TypeError, "%s must hold integers, float32 or float64", name);
    ridge_array *view = &operand->view;
    *view = ridge_dense((void *)((uintptr_t)t->data + t->byte_offset), type, t->ndim, t->shape);
    /* Unsigned, for a producer that divided a negative stride by the element's size as unsigned. */
    for (int axis = 0; axis < t->ndim && t->strides; axis++)
        view->strides[axis] = (int64_t)((uint64_t)t->strides[axis] * (t->bits / 8U));
    operand->is_bool = t->code == CODE_BOOL;
    if (on_gpu) {
        view->memory = RIDGE_MEMORY_GPU;
        call->gpu_index = t->device_id;
    }
    return true;
}

typedef struct loan {
    union {
        legacy_tensor legacy;
        versioned_tensor versioned;
    };
    PyObject *owner;
    int64_t shape[RIDGE_MAX_DIMS], strides[RIDGE_MAX_DIMS];
} loan;

/* A consumer may call this on any thread, and after Python has finished. */
static void end_loan(loan *lent) {
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(lent->owner);
        PyGILState_Release(state);
    }
    free(lent);
}

static void delete_legacy(legacy_tensor *self) {
    end_loan(self->manager);
}

static void delete_versioned(versioned_tensor *self) {
    end_loan(self->manager);
}

/* A consumer renames the capsule when it takes the tensor over. */
static void free_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, legacy_name) || PyCapsule_IsValid(capsule, versioned_name))
        end_loan(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

/* owner, address, dtype, shape, strides in bytes, gpu_index, is_versioned */
PyObject *py_to_dlpack(py_call *call, PyObject *const *arguments) {
    (void)call;
    const PyArray_Descr *dtype = (const PyArray_Descr *)arguments[2];
    const ridge_type type = py_type_of(dtype);
    if (PyTuple_Size(arguments[3]) > RIDGE_MAX_DIMS)
        return PyErr_Format(PyExc_BufferError, "the array has more than %d axes", RIDGE_MAX_DIMS);
    loan *lent = calloc(1, sizeof *lent);
    if (!lent)
        return PyErr_NoMemory();
    const tensor t = {.data = PyLong_AsVoidPtr(arguments[1]),
                      .device_type = DEVICE_CUDA,
                      .device_id = (int32_t)PyLong_AsLong(arguments[5]),
                      .ndim = (int32_t)PyTuple_Size(arguments[3]),
                      .code = dtype->kind == 'b' ? CODE_BOOL : code_of(type),
                      .bits = (uint8_t)(8 * ridge_type_size(type)),
                      .lanes = 1,
                      .shape = lent->shape,
                      .strides = lent->strides};
    for (int axis = 0; axis < t.ndim; axis++) {
        t.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(arguments[3], axis));
        t.strides[axis] = PyLong_AsLongLong(PyTuple_GetItem(arguments[4], axis)) / (t.bits / 8);
    }
    const bool is_versioned = arguments[6] == Py_True;
    if (is_versioned)
        lent->versioned = (versioned_tensor){1, 0, lent, delete_versioned, 0, t};
    else
        lent->legacy = (legacy_tensor){t, lent, delete_legacy};
    lent->owner = Py_NewRef(arguments[0]);
    const char *name = is_versioned ? versioned_name : legacy_name;
    PyObject *capsule = PyErr_Occurred() ? NULL : PyCapsule_New(lent, name, free_unused);
    if (!capsule)
        end_loan(lent);
    return capsule;
}
