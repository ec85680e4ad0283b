/* What a CUDA graph needs to replay a captured call. A graph may outlive the context, so memory and
 * modules that it uses are reference-counted, and it holds its references as CUDA user objects. */
#include "gpu/gpu.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct rl_shared {
    struct rl_shared *next;
    void *primary, *handle;
    rl_resource kind;
    atomic_int owners;
    bool is_unwanted; /* The context let go of it during a capture. */
} rl_shared;

/* Those whose last owner was a graph. A user object's destructor may not call CUDA. */
static rl_shared *_Atomic orphans;

static void destroy(rl_resource kind, void *handle) {
    if (kind == RL_MODULE)
        rl_cuda.cuModuleUnload(handle);
    else if (kind == RL_PINNED_BLOCK)
        rl_cuda.cuMemFreeHost(handle);
    else
        rl_cuda.cuMemFree(handle);
}

static void drop_for_graph(void *argument) {
    rl_shared *shared = argument;
    if (--shared->owners)
        return;
    shared->next = orphans;
    while (!atomic_compare_exchange_weak(&orphans, &shared->next, shared)) {
    }
}

static void drop_for_context(rl_shared **link) {
    rl_shared *shared = *link;
    *link = shared->next;
    if (--shared->owners)
        return;
    destroy(shared->kind, shared->handle);
    free(shared);
}

static rl_shared **find(rl_gpu *gpu, const void *handle) {
    rl_shared **link = &gpu->shared;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

/* Not from the context's allocator, which may be gone before it is freed. NULL without memory. */
static rl_shared *share(rl_gpu *gpu, rl_resource kind, void *handle) {
    rl_shared **link = find(gpu, handle);
    if (!*link && (*link = malloc(sizeof **link)))
        **link = (rl_shared){.primary = gpu->primary, .handle = handle, .kind = kind, .owners = 1};
    return *link;
}

void rl_gpu_release(ridge_context *context, rl_resource kind, void *handle) {
    rl_gpu *gpu = context->gpu;
    rl_shared *deferred = gpu->capture ? share(gpu, kind, handle) : NULL;
    rl_shared **link = find(gpu, handle);
    if (deferred)
        deferred->is_unwanted = gpu->has_unwanted = true;
    else if (*link)
        drop_for_context(link);
    else
        destroy(kind, handle);
}

ridge_status rl_gpu_forget_capture(ridge_context *context) {
    rl_gpu *gpu = context->gpu;
    gpu->capture = NULL;
    for (rl_shared *next, *shared = orphans ? atomic_exchange(&orphans, NULL) : NULL; shared;
         shared = next) {
        next = shared->next;
        if (!rl_cuda.cuCtxPushCurrent(shared->primary)) {
            destroy(shared->kind, shared->handle);
            rl_cuda.cuCtxPopCurrent(&shared->primary);
        }
        free(shared);
    }
    if (!gpu->has_unwanted)
        return RIDGE_OK;
    gpu->has_unwanted = false;
    const ridge_status status = rl_gpu_drain(context);
    for (rl_shared **link = &gpu->shared; *link;)
        if ((*link)->is_unwanted)
            drop_for_context(link);
        else
            link = &(*link)->next;
    return status;
}

ridge_status rl_gpu_check_capture(ridge_context *context) {
    int state = 0;
    void *graph = NULL;
    if (rl_gpu_stream(context) != RIDGE_STREAM_LEGACY)
        RL_TRY(RL_CUDA(context, cuStreamGetCaptureInfo, context->settings.stream, &state, NULL,
                       &graph, NULL, NULL));
    if (!state)
        return rl_gpu_forget_capture(context);
    if (state != CU_CAPTURE_ACTIVE)
        return RL_REFUSE(context, "an earlier error has invalidated the stream's graph capture");
    context->gpu->capture = graph;
    return RIDGE_OK;
}

ridge_status rl_gpu_refuse_capture(ridge_context *context, const char *cause) {
    return context->gpu->capture
               ? RL_REFUSE(context, "a CUDA graph cannot capture this call: %s", cause)
               : RIDGE_OK;
}

ridge_status rl_gpu_keep_for_graph(ridge_context *context, rl_resource kind, void *handle) {
    rl_shared *shared = share(context->gpu, kind, handle);
    if (!shared)
        return RL_FAIL(context, RIDGE_ERROR_MEMORY, "out of memory while capturing a graph");
    void *object;
    RL_TRY(RL_CUDA(context, cuUserObjectCreate, &object, shared, drop_for_graph, 1,
                   CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    shared->owners++;
    const ridge_status status =
        RL_CUDA(context, cuGraphRetainUserObject, context->gpu->capture, object, 1, 0);
    rl_cuda.cuUserObjectRelease(object, 1);
    return status;
}

bool rl_gpu_is_captured(ridge_context *context) {
    if (rl_gpu_stream(context) == RIDGE_STREAM_LEGACY || rl_gpu_enter(context))
        return false;
    const bool is_captured = rl_gpu_check_capture(context) || context->gpu->capture;
    rl_gpu_leave();
    return is_captured;
}
