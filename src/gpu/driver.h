/* The part of the CUDA driver API that Ridgeline uses, loaded at run time. It is declared here so
 * that host code builds without a toolkit. Each symbol is a fixed version, whose ABI is frozen. */
#ifndef RL_GPU_DRIVER_H
#define RL_GPU_DRIVER_H

#include "core/context.h"

enum {
    CU_OUT_OF_MEMORY = 2,
    CU_NOT_INITIALIZED = 3,
    CU_DEVICE_UNAVAILABLE = 46,
    CU_INVALID_IMAGE = 200,
    CU_NO_BINARY_FOR_GPU = 209,
    CU_INVALID_PTX = 218,
    CU_JIT_COMPILER_NOT_FOUND = 221,
    CU_UNSUPPORTED_PTX_VERSION = 222,
    CU_JIT_COMPILATION_DISABLED = 223,
    CU_CAPTURE_UNSUPPORTED = 900,
    CU_CAPTURE_WRONG_THREAD = 908, /* The last of the errors of stream capture. */

    CU_ATTRIBUTE_MULTIPROCESSORS = 16,
    CU_ATTRIBUTE_CAPABILITY_MAJOR = 75,
    CU_ATTRIBUTE_CAPABILITY_MINOR = 76,

    CU_POINTER_MEMORY_TYPE = 2,
    CU_POINTER_DEVICE_ORDINAL = 9,
    CU_MEMORY_HOST = 1,
    CU_MEMORY_DEVICE = 2,
    CU_MEMORY_UNIFIED = 4,

    CU_CAPTURE_ACTIVE = 1,
    CU_CAPTURE_MODE_RELAXED = 2,
    CU_USER_OBJECT_NO_DESTRUCTOR_SYNC = 1,

    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_HOST_ALLOC_PORTABLE = 1,

    CU_FUNCTION_SHARED_PERCENT = 9,
    CU_LAUNCH_PROGRAMMATIC_SERIALIZATION = 6,
};

typedef struct cu_launch_attribute {
    int id, padding;
    int value[16];
} cu_launch_attribute;

typedef struct cu_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    cu_launch_attribute *attributes;
    unsigned attribute_count;
} cu_launch_config;

typedef struct cu_copy_2d {
    struct {
        size_t x, y;
        int type;
        void *host, *address, *array;
        size_t pitch;
    } source, target;
    size_t width, height;
} cu_copy_2d;

/* X(name, symbol suffix, parameters). Handles and device addresses are all void *. */
#define RL_DRIVER_FUNCTIONS(X)                                                                     \
    X(cuInit, , (unsigned flags))                                                                  \
    X(cuGetErrorString, , (int result, const char **text))                                         \
    X(cuDriverGetVersion, , (int *version))                                                        \
    X(cuDeviceGetCount, , (int *count))                                                            \
    X(cuDeviceGet, , (int *device, int ordinal))                                                   \
    X(cuDeviceGetName, , (char *name, int bytes, int device))                                      \
    X(cuDeviceGetAttribute, , (int *value, int attribute, int device))                             \
    X(cuDevicePrimaryCtxRetain, , (void **context, int device))                                    \
    X(cuCtxPushCurrent, _v2, (void *context))                                                      \
    X(cuCtxPopCurrent, _v2, (void **context))                                                      \
    X(cuModuleLoadData, , (void **module, const void *image))                                      \
    X(cuModuleUnload, , (void *module))                                                            \
    X(cuModuleGetFunction, , (void **function, void *module, const char *name))                    \
    X(cuFuncGetModule, , (void **module, void *function))                                          \
    X(cuFuncSetAttribute, , (void *function, int attribute, int value))                            \
    X(cuLaunchKernelEx, ,                                                                          \
      (const cu_launch_config *config, void *function, void **arguments, void **extra))            \
    X(cuMemGetInfo, _v2, (size_t * free_bytes, size_t * all_bytes))                                \
    X(cuMemAlloc, _v2, (void **address, size_t bytes))                                             \
    X(cuMemFree, _v2, (void *address))                                                             \
    X(cuMemHostAlloc, , (void **address, size_t bytes, unsigned flags))                            \
    X(cuMemFreeHost, , (void *address))                                                            \
    X(cuMemcpyHtoDAsync, _v2, (void *target, const void *source, size_t bytes, void *stream))      \
    X(cuMemcpyDtoHAsync, _v2, (void *target, const void *source, size_t bytes, void *stream))      \
    X(cuMemcpyAsync, , (void *target, const void *source, size_t bytes, void *stream))             \
    X(cuMemcpy2DAsync, _v2, (const cu_copy_2d *copy, void *stream))                                \
    X(cuMemsetD8Async, , (void *target, unsigned char value, size_t bytes, void *stream))          \
    X(cuPointerGetAttributes, , (unsigned count, int *attributes, void **values, void *address))   \
    X(cuStreamCreate, , (void **stream, unsigned flags))                                           \
    X(cuStreamDestroy, _v2, (void *stream))                                                        \
    X(cuStreamSynchronize, , (void *stream))                                                       \
    X(cuStreamWaitEvent, , (void *stream, void *event, unsigned flags))                            \
    X(cuStreamGetCaptureInfo, _v2,                                                                 \
      (void *stream, int *state, uint64_t *id, void **graph, void **nodes, size_t *count))         \
    X(cuThreadExchangeStreamCaptureMode, , (int *mode))                                            \
    X(cuUserObjectCreate, ,                                                                        \
      (void **object, void *argument, void (*destroy)(void *), unsigned count, unsigned flags))    \
    X(cuUserObjectRelease, , (void *object, unsigned count))                                       \
    X(cuGraphRetainUserObject, , (void *graph, void *object, unsigned count, unsigned flags))      \
    X(cuCtxSynchronize, , (void))                                                                  \
    X(cuEventCreate, , (void **event, unsigned flags))                                             \
    X(cuEventDestroy, _v2, (void *event))                                                          \
    X(cuEventRecord, , (void *event, void *stream))                                                \
    X(cuEventSynchronize, , (void *event))                                                         \
    X(cuEventElapsedTime, , (float *milliseconds, void *start, void *end))

typedef struct rl_driver {
#define RL_DRIVER_FIELD(name, suffix, parameters) int(*name) parameters;
    RL_DRIVER_FUNCTIONS(RL_DRIVER_FIELD)
#undef RL_DRIVER_FIELD
} rl_driver;

/* Valid once rl_driver_start has succeeded. */
extern rl_driver rl_cuda;

/* Loads and initialises the driver, once per process, and gives the primary context of the
 * context's GPU. That stays retained for good: the last release would reset the GPU's state,
 * and the next context would pay for the start again. */
ridge_status rl_driver_start(ridge_context *context, int *device, void **primary);

/* Whether the context's GPU has been started in this process. Makes no driver call. */
bool rl_driver_started(const ridge_context *context);

/* Whether this process was forked after CUDA started, which leaves CUDA undefined in it. */
bool rl_driver_forked(void);

/* The oldest driver, as nvidia-smi numbers them, that runs code from the toolkit of this build. */
int rl_least_driver(void);

/* Whether this result of loading a module or a kernel means that the driver cannot use the code. */
bool rl_is_unloadable(int result);

/* Turns a driver result into a status, with a message that names the call. It also sets the
 * context's fatal_gpu_error. */
ridge_status rl_driver_status(ridge_context *context, const char *call, int result);

#define RL_CUDA(context, name, ...) rl_driver_status(context, #name, rl_cuda.name(__VA_ARGS__))

#endif
