/* DLPack capsules in and out. */
#include "core.h"

#include <dlpack/dlpack.h>

/* What version 1 added, since Debian 12 and Ubuntu 22.04 package an older header. */
#ifndef DLPACK_FLAG_BITMASK_IS_COPIED
enum { DLPACK_FLAG_BITMASK_IS_COPIED = 2 };
#endif
#ifndef DLPACK_MAJOR_VERSION
enum { DLPACK_FLAG_BITMASK_READ_ONLY = 1 };

typedef struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;
#endif
enum { BOOL_CODE = 6 }; /* kDLBool */

static const char legacy_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static uint8_t code_of(ridge_type type) {
    if (type == RIDGE_BF16)
        return kDLBfloat;
    return !rl_is_integer(type) ? kDLFloat : rl_is_signed_integer(type) ? kDLInt : kDLUInt;
}

static ridge_type type_of(const DLTensor *t) {
    const uint8_t code = t->dtype.code == BOOL_CODE && t->dtype.bits == 8 ? kDLUInt : t->dtype.code;
    for (ridge_type type = 0; (int)type < RL_TYPE_TAGS && t->dtype.bits && t->dtype.lanes == 1;
         type++)
        if (code_of(type) == code && 8 * ridge_type_size(type) == t->dtype.bits)
            return type;
    return 0;
}

/* The capsule is only borrowed from, so it frees the tensor itself when the call lets it go. */
bool py_view_dlpack(py_call *call, PyObject *capsule, const char *name, bool is_written,
                    py_operand *operand) {
    const DLTensor *t;
    if (PyCapsule_IsValid(capsule, versioned_name)) {
        const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
        if (managed->version.major != 1)
            return PY_FAIL(PyExc_BufferError, "%s uses DLPack %u, not 1", name,
                           managed->version.major);
        if (is_written &&
            managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED))
            return PY_FAIL(PyExc_ValueError, "%s is read-only", name);
        t = &managed->dl_tensor;
    } else if (!(t = PyCapsule_GetPointer(capsule, legacy_name))) {
        return false;
    }
    const bool on_gpu = t->device.device_type == kDLCUDA;
    if (!on_gpu && t->device.device_type != kDLCPU && t->device.device_type != kDLCUDAHost)
        return PY_FAIL(PyExc_ValueError, "%s is neither on the host nor in plain CUDA memory",
                       name);
    if (on_gpu && call->gpu_index >= 0 && call->gpu_index != t->device.device_id)
        return PY_FAIL(PyExc_ValueError, "%s is on GPU %d, but another array is on GPU %d", name,
                       t->device.device_id, (int)call->gpu_index);
    if (t->ndim < 0 || t->ndim > RIDGE_MAX_DIMS)
        return PY_FAIL(PyExc_ValueError, "%s has more than %d axes", name, RIDGE_MAX_DIMS);
    const ridge_type type = type_of(t);
    if (!type || (rl_is_half(type) && !call->takes_halves))
        return py_refuse_type(call, name, NULL);
    ridge_array *view = &operand->view;
    *view = ridge_dense((void *)((uintptr_t)t->data + t->byte_offset), type, t->ndim, t->shape);
    /* Unsigned, for a producer that divided a negative stride by the element's size as unsigned. */
    for (int axis = 0; axis < t->ndim && t->strides; axis++)
        view->strides[axis] = (int64_t)((uint64_t)t->strides[axis] * (t->dtype.bits / 8U));
    operand->is_bool = t->dtype.code == BOOL_CODE;
    if (on_gpu) {
        view->memory = RIDGE_MEMORY_GPU;
        call->gpu_index = t->device.device_id;
    }
    return true;
}

typedef struct loan {
    union {
        DLManagedTensor legacy;
        DLManagedTensorVersioned versioned;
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

static void delete_legacy(DLManagedTensor *self) {
    end_loan(self->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *self) {
    end_loan(self->manager_ctx);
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
    const ridge_type type = py_any_type_of(dtype);
    if (PyTuple_Size(arguments[3]) > RIDGE_MAX_DIMS)
        return PyErr_Format(PyExc_BufferError, "the array has more than %d axes", RIDGE_MAX_DIMS);
    loan *lent = calloc(1, sizeof *lent);
    if (!lent)
        return PyErr_NoMemory();
    const DLTensor t = {.data = PyLong_AsVoidPtr(arguments[1]),
                        .device.device_type = kDLCUDA,
                        .device.device_id = (int32_t)PyLong_AsLong(arguments[5]),
                        .ndim = (int32_t)PyTuple_Size(arguments[3]),
                        .dtype.code = dtype->kind == 'b' ? BOOL_CODE : code_of(type),
                        .dtype.bits = (uint8_t)(8 * ridge_type_size(type)),
                        .dtype.lanes = 1,
                        .shape = lent->shape,
                        .strides = lent->strides};
    for (int axis = 0; axis < t.ndim; axis++) {
        t.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(arguments[3], axis));
        t.strides[axis] =
            PyLong_AsLongLong(PyTuple_GetItem(arguments[4], axis)) / (t.dtype.bits / 8);
    }
    const bool is_versioned = arguments[6] == Py_True;
    if (is_versioned)
        lent->versioned = (DLManagedTensorVersioned){{1, 0}, lent, delete_versioned, 0, t};
    else
        lent->legacy = (DLManagedTensor){t, lent, delete_legacy};
    lent->owner = Py_NewRef(arguments[0]);
    const char *name = is_versioned ? versioned_name : legacy_name;
    PyObject *capsule = PyErr_Occurred() ? NULL : PyCapsule_New(lent, name, free_unused);
    if (!capsule)
        end_loan(lent);
    return capsule;
}
