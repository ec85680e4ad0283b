/* Calls on a stream that is being captured into a CUDA graph. A replay runs only what was queued,
 * at any later time. So such a call never waits, and uses no memory that later calls reuse. */
#include "exec/ring.h"

ridge_status rl_check_stream(ridge_context *context) {
    RL_TRY(rl_gpu_check_capture(context));
    if (context->settings.timing || context->settings.verify)
        return rl_gpu_refuse_capture(context, "timing and verify wait for the GPU");
    return RIDGE_OK;
}

ridge_status rl_refuse_captured_wait(ridge_context *context) {
    return rl_gpu_refuse_capture(
        context, "it would wait for the GPU. Its arrays and its result must be on the GPU, and a "
                 "convolution's weights on the host");
}

ridge_status rl_keep_kernel(ridge_context *context, void *function) {
    void *module;
    RL_TRY(RL_CUDA(context, cuFuncGetModule, &module, function));
    return rl_gpu_keep_for_graph(context, RL_MODULE, module);
}

ridge_status rl_alloc_for_graph(ridge_context *context, int64_t bytes, void **block) {
    RL_TRY(rl_gpu_alloc(context, RIDGE_MEMORY_GPU, bytes, block));
    const ridge_status status = rl_gpu_keep_for_graph(context, RL_GPU_BLOCK, *block);
    rl_gpu_free(context, RIDGE_MEMORY_GPU, bytes, *block);
    return status;
}

ridge_status rl_upload_aside(ridge_context *context, const ridge_array *source,
                             const ridge_array *target) {
    RL_TRY(rl_ring_create(context));
    return rl_gpu_copy_now(context, source, target, context->ring->slots[0].stream);
}

ridge_status rl_upload_for_graph(ridge_context *context, const ridge_array *array, rl_view *view) {
    ridge_array dense = *array, resident;
    rl_make_dense(&dense);
    resident = dense;
    RL_TRY(rl_alloc_for_graph(context, rl_max(rl_dense_bytes(array), 1), &resident.data));
    rl_set_view(view, &resident);
    if (!rl_element_count(array))
        return RIDGE_OK;
    RL_TRY(rl_host_alloc(context, rl_dense_bytes(array), &dense.data));
    rl_copy_host(context, array, &dense);
    const ridge_status status = rl_upload_aside(context, &dense, &resident);
    rl_host_free(context, dense.data);
    return status;
}
