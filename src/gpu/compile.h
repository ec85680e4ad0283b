/* Kernels that are compiled at run time, by NVRTC, and kept in the context and on disk. */
#ifndef RL_GPU_COMPILE_H
#define RL_GPU_COMPILE_H

#include "gpu/gpu.h"

/* CUDA C++ that defines a kernel named `generated`. It may include the headers that
 * src/CMakeLists.txt embeds. */
typedef struct rl_source {
    const char *text;
    uint64_t key[2];
} rl_source;

rl_source rl_source_of(const char *text);

/* Needs rl_gpu_enter. The function is valid until the next call. Without NVRTC, the status is
 * RIDGE_ERROR_NO_GPU. */
ridge_status rl_gpu_compile(ridge_context *context, const rl_source *source, void **function);

/* Gives machine code for a compute capability, for rl_host_free. It needs no GPU. */
ridge_status rl_build_image(ridge_context *context, const rl_source *source, int capability,
                            void **image);

/* ---- cache.c: a failure to read or write is only a miss ---- */

/* The bytes that were kept under `key`, for rl_host_free; or NULL. */
void *rl_cache_read(ridge_context *context, const uint64_t key[2]);
void rl_cache_write(const uint64_t key[2], const void *bytes, int64_t count);

/* The embedded headers, which end with a NULL name. */
typedef struct rl_header {
    const char *name, *text;
} rl_header;

extern const rl_header rl_headers[];

#endif
