/* Arrays that pass between the steps of one call. */
#include "exec/ring.h"
#include "tuning/place.h"

void rl_free_gpu_temporaries(ridge_context *context) {
    rl_buffer *buffer = &context->gpu_temporaries;
    rl_gpu_free(context, RIDGE_MEMORY_GPU, buffer->bytes, buffer->data);
    *buffer = (rl_buffer){0};
}

ridge_status rl_trim_gpu_temporaries(ridge_context *context, int64_t most_bytes) {
    if (context->gpu_temporaries.bytes <= most_bytes || context->call.uses_gpu_temporaries ||
        context->gpu->capture)
        return RIDGE_OK;
    RL_TRY(rl_gpu_drain(context));
    rl_free_gpu_temporaries(context);
    return RIDGE_OK;
}

static ridge_status reserve_entered(ridge_context *context, int64_t bytes) {
    rl_buffer *buffer = &context->gpu_temporaries;
    if (context->settings.gpu_memory)
        RL_TRY(rl_trim_gpu_temporaries(context, rl_max(bytes, context->settings.gpu_memory / 4)));
    /* Only calls on one stream are ordered by themselves. */
    if (buffer->bytes < bytes || context->temporaries_stream != rl_gpu_stream(context))
        RL_TRY(rl_gpu_drain(context));
    context->temporaries_stream = rl_gpu_stream(context);
    if (buffer->bytes >= bytes)
        return RIDGE_OK;
    RL_TRY(rl_wait(context));
    rl_free_gpu_temporaries(context);
    RL_TRY(rl_alloc_on_gpu(context, RIDGE_MEMORY_GPU, bytes, &buffer->data));
    buffer->bytes = bytes;
    return RIDGE_OK;
}

static ridge_status reserve_on_gpu(ridge_context *context, int64_t bytes, void **block) {
    RL_TRY(rl_gpu_enter(context));
    ridge_status status = rl_check_stream(context);
    if (!status && context->gpu->capture) {
        status = rl_alloc_for_graph(context, bytes, block);
    } else if (!status) {
        status = reserve_entered(context, bytes);
        *block = context->gpu_temporaries.data;
        context->call.uses_gpu_temporaries = !status;
    }
    rl_gpu_leave();
    return status;
}

/* With `block` NULL, only measures them. */
static int64_t lay_out(ridge_array *arrays, int count, char *block, ridge_memory memory) {
    int64_t used = 0;
    for (int i = 0; i < count; i++) {
        if (block) {
            arrays[i].data = block + used;
            arrays[i].memory = memory;
            rl_make_dense(&arrays[i]);
        }
        used += rl_round_up(rl_dense_bytes(&arrays[i]), RL_STAGING_ALIGNMENT);
    }
    return used + RL_STAGING_ALIGNMENT;
}

ridge_status rl_host_temporaries(ridge_context *context, ridge_array *arrays, int count) {
    RL_TRY(rl_reserve(context, &context->host_temporaries, lay_out(arrays, count, NULL, 0)));
    lay_out(arrays, count, context->host_temporaries.data, RIDGE_MEMORY_HOST);
    return RIDGE_OK;
}

ridge_status rl_temporaries(ridge_context *context, ridge_array *arrays, int count) {
    int64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += rl_dense_bytes(&arrays[i]);
    /* Under a budget, most of it is left to the ring. */
    const int64_t budget = context->settings.gpu_memory;
    const bool needs_gpu = rl_needs_gpu(context);
    if (context->call.device != RIDGE_DEVICE_GPU || (budget && bytes > budget / 4) ||
        (!needs_gpu && rl_bytes_in(&context->placement->work, RIDGE_MEMORY_GPU) == 0))
        return rl_host_temporaries(context, arrays, count);
    void *block;
    const ridge_status status = reserve_on_gpu(context, lay_out(arrays, count, NULL, 0), &block);
    if (status == RIDGE_ERROR_ARGUMENT ||
        (needs_gpu && (status == RIDGE_ERROR_GPU || status == RIDGE_ERROR_MEMORY)))
        return status;
    if (status)
        return rl_host_temporaries(context, arrays, count);
    lay_out(arrays, count, block, RIDGE_MEMORY_GPU);
    return RIDGE_OK;
}

ridge_status rl_gpu_workspace(ridge_context *context, int64_t bytes, void **block) {
    /* A quarter of a budget is left to the ring. */
    const int64_t budget = context->settings.gpu_memory;
    if (budget && bytes > budget / 4 * 3)
        return RL_FAIL(context, RIDGE_ERROR_GPU_MEMORY,
                       "out of GPU memory: the budget is too small for the job");
    return reserve_on_gpu(context, bytes, block);
}
