/* The part of NVIDIA's Compute Sanitizer API that is used, which is the same in CUDA 12 and 13. It
 * is declared here because few installations have its headers, and is loaded at run time. */
#ifndef RIDGE_WHY_SANITIZER_H
#define RIDGE_WHY_SANITIZER_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

enum { SANITIZER_DRIVER_DOMAIN = 1, SANITIZER_RESOURCE_DOMAIN = 3 };

/* Callbacks of the second domain. */
enum { SANITIZER_CONTEXT_ENDS = 4, SANITIZER_MODULE_LOADED = 9, SANITIZER_MODULE_UNLOADS = 10 };

typedef enum sanitizer_instruction {
    SANITIZER_BLOCK_ENTER = 1,
    SANITIZER_GLOBAL_ACCESS = 3,
    SANITIZER_SHARED_ACCESS = 4,
    SANITIZER_BARRIER = 6,
    SANITIZER_SHUFFLE = 8,
    SANITIZER_CALL = 9,
    SANITIZER_ASYNC_COPY = 14,
} sanitizer_instruction;

enum { SANITIZER_OUT_OF_MEMORY = 7, SANITIZER_NOT_SUPPORTED = 14, SANITIZER_UNKNOWN = 999 };

/* What callbacks get, as far as it is read. */

typedef struct sanitizer_call {
    int has_returned;
    const char *function;
    const void *arguments, *result;
    const char *symbol;
    CUcontext context;
} sanitizer_call;

typedef struct sanitizer_module {
    CUcontext context;
    CUmodule module;
    size_t cubin_bytes;
    const char *cubin;
} sanitizer_module;

typedef void sanitizer_callback(void *user, int domain, uint32_t id, const void *data);

/* Each returns 0 or an error. */
#define SANITIZER_FUNCTIONS(X)                                                                     \
    X(sanitizerSubscribe, void **subscriber, sanitizer_callback *callback, void *user)             \
    X(sanitizerEnableDomain, uint32_t is_on, void *subscriber, int domain)                         \
    X(sanitizerAddPatches, const void *image, CUcontext context)                                   \
    X(sanitizerPatchInstructions, sanitizer_instruction kind, CUmodule module, const char *patch)  \
    X(sanitizerPatchModule, CUmodule module)                                                       \
    X(sanitizerUnpatchModule, CUmodule module)                                                     \
    X(sanitizerGetFunctionPcAndSize, CUmodule module, const char *symbol, uint64_t *pc,            \
      uint64_t *size)                                                                              \
    X(sanitizerSetCallbackData, CUfunction function, const void *data)                             \
    X(sanitizerAlloc, CUcontext context, void **memory, size_t size)                               \
    X(sanitizerFree, CUcontext context, void *memory)                                              \
    X(sanitizerMemcpyHostToDeviceAsync, void *target, void *source, size_t size, void *stream)     \
    X(sanitizerMemcpyDeviceToHost, void *target, void *source, size_t size, void *stream)

extern struct sanitizer_functions {
#define FIELD(name, ...) int (*name)(__VA_ARGS__);
    SANITIZER_FUNCTIONS(FIELD)
#undef FIELD
} sanitizer;

bool load_sanitizer(void);

#endif
