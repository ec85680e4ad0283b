/* Pinned and GPU memory, within the budget. */
#include "gpu/gpu.h"

#include <inttypes.h>

ridge_status rl_gpu_alloc(ridge_context *context, ridge_memory memory, int64_t bytes,
                          void **block) {
    const bool pinned = memory == RIDGE_MEMORY_PINNED;
    const int64_t budget = context->settings.gpu_memory, held = context->gpu->held_bytes;
    if (!pinned && budget && bytes > budget - held)
        return RL_FAIL(context, RIDGE_ERROR_GPU_MEMORY,
                       "out of GPU memory: %" PRId64 " bytes are needed, and %" PRId64
                       " of the budget of %" PRId64 " are in use",
                       bytes, held, budget);
    const double started = rl_phase_start(context);
    void *address = NULL;
    const int result = pinned
                           ? rl_cuda.cuMemHostAlloc(&address, (size_t)bytes, CU_HOST_ALLOC_PORTABLE)
                           : rl_cuda.cuMemAlloc(&address, (size_t)bytes);
    rl_phase_end(context, started, &context->report.allocation_seconds);
    if (result == CU_OUT_OF_MEMORY)
        return RL_FAIL(context, pinned ? RIDGE_ERROR_MEMORY : RIDGE_ERROR_GPU_MEMORY,
                       "out of %s memory: cannot allocate %" PRId64 " bytes",
                       pinned ? "pinned" : "GPU", bytes);
    RL_TRY(rl_driver_status(context, pinned ? "cuMemHostAlloc" : "cuMemAlloc", result));
    context->gpu->held_bytes += pinned ? 0 : bytes;
    *block = address;
    return RIDGE_OK;
}

void rl_gpu_free(ridge_context *context, ridge_memory memory, int64_t bytes, void *block) {
    if (!block)
        return;
    const bool pinned = memory == RIDGE_MEMORY_PINNED;
    rl_gpu_release(context, pinned ? RL_PINNED_BLOCK : RL_GPU_BLOCK, block);
    context->gpu->held_bytes -= pinned ? 0 : bytes;
}

ridge_status rl_gpu_check_pointer(ridge_context *context, const char *name,
                                  const ridge_array *array) {
    if (array->memory == RIDGE_MEMORY_HOST)
        return RIDGE_OK;
    int type = 0, gpu = 0;
    int attributes[] = {CU_POINTER_MEMORY_TYPE, CU_POINTER_DEVICE_ORDINAL};
    void *values[] = {&type, &gpu};
    RL_TRY(RL_CUDA(context, cuPointerGetAttributes, 2, attributes, values, array->data));
    const bool on_gpu = array->memory == RIDGE_MEMORY_GPU;
    if (type != (on_gpu ? CU_MEMORY_DEVICE : CU_MEMORY_HOST))
        return RL_REFUSE(context, "%s is marked as %s memory, but its data is not", name,
                         on_gpu ? "GPU" : "pinned");
    if (on_gpu && gpu != context->fixed.gpu_index)
        return RL_REFUSE(context, "%s is on GPU %d, but the context's gpu_index is %" PRId64, name,
                         gpu, context->fixed.gpu_index);
    return RIDGE_OK;
}
