#include "exec/ring.h"

static ridge_status create_handles(ridge_context *context, rl_ring *ring) {
    for (int i = 0; i < RL_MOST_SLOTS; i++) {
        rl_slot *slot = &ring->slots[i];
        RL_TRY(RL_CUDA(context, cuStreamCreate, &slot->stream, CU_STREAM_NON_BLOCKING));
        for (int mark = 0; mark < RL_MARKS; mark++)
            RL_TRY(RL_CUDA(context, cuEventCreate, &slot->marks[mark], 0));
    }
    return RL_CUDA(context, cuEventCreate, &ring->fence, CU_EVENT_DISABLE_TIMING);
}

ridge_status rl_ring_create(ridge_context *context) {
    if (context->ring)
        return RIDGE_OK;
    void *block;
    RL_TRY(rl_host_alloc(context, sizeof(rl_ring), &block));
    context->ring = block;
    *context->ring = (rl_ring){0};
    const double started = rl_phase_start(context);
    const ridge_status status = create_handles(context, context->ring);
    rl_phase_end(context, started, &context->report.startup_seconds);
    if (status)
        rl_ring_destroy(context);
    return status;
}

ridge_status rl_ring_reserve(ridge_context *context, int64_t bytes) {
    RL_TRY(rl_ring_create(context));
    rl_ring *ring = context->ring;
    if (bytes && ring->in_use) {
        RL_TRY(RL_CUDA(context, cuEventSynchronize, ring->fence));
        ring->in_use = false;
    }
    const int64_t budget = context->settings.gpu_memory;
    if (context->gpu->ring_bytes < bytes || (budget && context->gpu->held_bytes > budget))
        rl_ring_trim(context);
    if (context->gpu->ring_bytes >= bytes)
        return RIDGE_OK;
    RL_TRY(rl_gpu_alloc(context, RIDGE_MEMORY_GPU, bytes, &ring->device));
    context->gpu->ring_bytes = bytes;
    const ridge_status status = rl_gpu_alloc(context, RIDGE_MEMORY_PINNED, bytes, &ring->pinned);
    if (status)
        rl_ring_trim(context);
    return status;
}

int64_t rl_ring_budget(const ridge_context *context) {
    const int64_t budget = context->settings.gpu_memory;
    const int64_t others = context->gpu->held_bytes - context->gpu->ring_bytes;
    return budget ? rl_max(budget - others, 0) : INT64_MAX;
}

void rl_ring_trim(ridge_context *context) {
    rl_ring *ring = context->ring;
    if (!ring)
        return;
    if (ring->in_use)
        rl_cuda.cuEventSynchronize(ring->fence);
    rl_gpu_free(context, RIDGE_MEMORY_GPU, context->gpu->ring_bytes, ring->device);
    rl_gpu_free(context, RIDGE_MEMORY_PINNED, context->gpu->ring_bytes, ring->pinned);
    ring->device = ring->pinned = NULL;
    context->gpu->ring_bytes = 0;
    ring->in_use = false;
}

void rl_ring_destroy(ridge_context *context) {
    rl_ring *ring = context->ring;
    if (!ring)
        return;
    rl_ring_trim(context);
    for (int i = 0; i < RL_MOST_SLOTS; i++) {
        const rl_slot *slot = &ring->slots[i];
        if (slot->stream)
            rl_cuda.cuStreamDestroy(slot->stream);
        for (int mark = 0; mark < RL_MARKS; mark++)
            if (slot->marks[mark])
                rl_cuda.cuEventDestroy(slot->marks[mark]);
    }
    if (ring->fence)
        rl_cuda.cuEventDestroy(ring->fence);
    rl_host_free(context, ring);
    context->ring = NULL;
}

ridge_status rl_mark(ridge_context *context, int slot, int which, void *stream) {
    if (!context->settings.timing)
        return RIDGE_OK;
    return RL_CUDA(context, cuEventRecord, context->ring->slots[slot].marks[which], stream);
}

ridge_status rl_add_elapsed(ridge_context *context, int slot, int which, double *seconds) {
    if (!context->settings.timing)
        return RIDGE_OK;
    void *const *marks = context->ring->slots[slot].marks;
    float milliseconds = 0;
    RL_TRY(RL_CUDA(context, cuEventElapsedTime, &milliseconds, marks[which - 1], marks[which]));
    *seconds += 1e-3 * milliseconds;
    return RIDGE_OK;
}

ridge_status rl_await_slot(ridge_context *context, int slot, void *stream) {
    ridge_report *report = &context->report;
    RL_TRY(RL_CUDA(context, cuStreamSynchronize, stream));
    RL_TRY(rl_add_elapsed(context, slot, RL_MARK_UPLOADED, &report->upload_seconds));
    RL_TRY(rl_add_elapsed(context, slot, RL_MARK_COMPUTED, &report->kernel_seconds));
    return rl_add_elapsed(context, slot, RL_MARK_DOWNLOADED, &report->download_seconds);
}
