/* A context's use of its GPU: start-up, memory within the budget, and kernels. */
#ifndef RL_GPU_GPU_H
#define RL_GPU_GPU_H

#include "gpu/driver.h"
#include "gpu/modules.h"

/* The fatbin of one .cu file, embedded by ridge_add_gpu_module. NULL in a build without CUDA. */
typedef struct rl_module {
    const void *fatbin;
    int index;
} rl_module;

/* The build lists them, one for each .cu file. */
#define RL_DECLARE_MODULE(name) extern const rl_module rl_module_##name;
#define RL_MODULE_INDEX(name) RL_MODULE_##name,
RL_GPU_MODULES(RL_DECLARE_MODULE)
enum { RL_GPU_MODULES(RL_MODULE_INDEX) RL_MODULE_COUNT };

enum { RL_WARP = 32 };

enum { RL_FUNCTION_CACHE = 16, RL_KERNEL_NAME_BYTES = 40 };

enum { RL_COMPILED_KERNELS = 64 };

/* A kernel from gpu/compile.h. */
typedef struct rl_compiled {
    uint64_t key[2];
    void *module, *function;
} rl_compiled;

typedef struct rl_gpu {
    void *primary;
    int device;
    char name[128];
    int capability;     /* 90 for 9.0. */
    int driver_version; /* 12040 for CUDA 12.4. */
    int multiprocessors;
    int64_t free_at_start;
    int64_t held_bytes; /* What counts against the budget. */
    int64_t ring_bytes; /* The part of that which the executor's staging ring would give back. */
    bool has_queued_work;
    bool has_cache_preference; /* Some kernel has been given one. */
    bool lacks_code;           /* The driver cannot load this build's kernels. */
    /* The graph that the stream was being captured into at the latest rl_gpu_check_capture. */
    void *capture;
    struct rl_shared *shared; /* What graphs own too. */
    bool has_unwanted;
    void *modules[RL_MODULE_COUNT]; /* NULL until it is loaded. */
    struct {
        char name[RL_KERNEL_NAME_BYTES];
        void *handle;
    } functions[RL_FUNCTION_CACHE];
    int next_function;
    rl_compiled compiled[RL_COMPILED_KERNELS];
    int next_compiled;
} rl_gpu;

/* Whether this build has GPU code at all. */
bool rl_gpu_is_built(void);

/* Starts the GPU if need be, and makes it current on this thread until rl_gpu_leave. The other
 * functions here may be called only in between. */
ridge_status rl_gpu_enter(ridge_context *context);
void rl_gpu_leave(void);

/* Enters even after a fatal error. False if the context owns nothing on the GPU: it never started
 * it, this is a forked child, or the driver has shut down. */
bool rl_gpu_enter_to_release(const ridge_context *context);

/* The stream that the context's work is ordered on. */
void *rl_gpu_stream(const ridge_context *context);

/* Waits for the work that earlier calls left queued, on whichever streams. */
ridge_status rl_gpu_drain(ridge_context *context);

/* `memory` is pinned or GPU. GPU memory counts against the budget. */
ridge_status rl_gpu_alloc(ridge_context *context, ridge_memory memory, int64_t bytes, void **block);
void rl_gpu_free(ridge_context *context, ridge_memory memory, int64_t bytes, void *block);

/* Refuses an array that is marked as pinned or GPU memory but is not, or is on another GPU:
 * a kernel that touched it would end CUDA for the whole process. */
ridge_status rl_gpu_check_pointer(ridge_context *context, const char *name,
                                  const ridge_array *array);

/* Copies between a GPU array and a host array of one shape, without a kernel, and waits. It is
 * quick if their strides are positive and in the same order. */
ridge_status rl_gpu_copy_now(ridge_context *context, const ridge_array *source,
                             const ridge_array *target, void *stream);

/* Finds a kernel, loading its module on first use. Kernel names are unique across modules. */
ridge_status rl_gpu_function(ridge_context *context, const rl_module *module, const char *name,
                             void **function);

void rl_gpu_unload_modules(ridge_context *context);

typedef struct rl_launch {
    int64_t grid[3];
    int threads;
    int shared_bytes; /* Dynamic; at most 48 KiB, which every GPU allows. */
    void *parameters; /* The kernel's one argument, a struct that is copied before the return. */
} rl_launch;

/* The kernel must call await_earlier_work (gpu/kernel.cuh) before it touches global memory. */
ridge_status rl_gpu_launch(ridge_context *context, void *function, const rl_launch *launch,
                           void *stream);

/* ---- graph.c: stream capture ---- */

typedef enum rl_resource { RL_GPU_BLOCK, RL_PINNED_BLOCK, RL_MODULE } rl_resource;

/* Whether the caller's stream is being captured into a CUDA graph. It enters by itself. */
bool rl_gpu_is_captured(ridge_context *context);

/* Sets gpu->capture. Only an operation may ask, since between them the stream may be destroyed. */
ridge_status rl_gpu_check_capture(ridge_context *context);

/* Clears gpu->capture, and frees what waited for a capture's end or a graph's. */
ridge_status rl_gpu_forget_capture(ridge_context *context);

/* Fails if gpu->capture is set, and leaves that capture valid. */
ridge_status rl_gpu_refuse_capture(ridge_context *context, const char *cause);

/* Makes gpu->capture a joint owner of something that the context owns. */
ridge_status rl_gpu_keep_for_graph(ridge_context *context, rl_resource kind, void *handle);

/* Gives up the context's ownership. Freeing waits for the GPU, so a capture puts it off. */
void rl_gpu_release(ridge_context *context, rl_resource kind, void *handle);

#endif
