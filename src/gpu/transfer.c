/* Copies by the GPU's copy engines alone, which need no kernel and no pinned memory. */
#include "core/array.h"
#include "gpu/gpu.h"

/* Every GPU allows this pitch. */
static const int64_t most_pitch = INT32_MAX;

/* Copies what lies from `axis` inwards. */
static ridge_status copy_from_axis(ridge_context *context, const ridge_array *source,
                                   const ridge_array *target, int axis, int64_t width,
                                   void *stream) {
    if (axis == target->ndim)
        return RL_CUDA(context, cuMemcpyAsync, target->data, source->data, (size_t)width, stream);
    const int64_t from = source->strides[axis], to = target->strides[axis];
    if (axis == target->ndim - 1 && rl_min(from, to) >= width && rl_max(from, to) <= most_pitch) {
        const cu_copy_2d rows = {
            {.type = CU_MEMORY_UNIFIED, .address = source->data, .pitch = (size_t)from},
            {.type = CU_MEMORY_UNIFIED, .address = target->data, .pitch = (size_t)to},
            (size_t)width,
            (size_t)target->shape[axis]};
        return RL_CUDA(context, cuMemcpy2DAsync, &rows, stream);
    }
    ridge_array source_part = *source, target_part = *target;
    for (int64_t i = 0; i < target->shape[axis]; i++) {
        source_part.data = (char *)source->data + i * from;
        target_part.data = (char *)target->data + i * to;
        RL_TRY(copy_from_axis(context, &source_part, &target_part, axis + 1, width, stream));
    }
    return RIDGE_OK;
}

ridge_status rl_gpu_copy_now(ridge_context *context, const ridge_array *source,
                             const ridge_array *target, void *stream) {
    ridge_array from = *source, to = *target;
    rl_simplify_pair(&from, &to);
    int64_t width = ridge_type_size(to.type);
    if (from.strides[to.ndim - 1] == width && to.strides[to.ndim - 1] == width)
        width *= to.shape[--to.ndim];
    const ridge_status status = copy_from_axis(context, &from, &to, 0, width, stream);
    const int waited = rl_cuda.cuStreamSynchronize(stream);
    return status ? status : rl_driver_status(context, "cuStreamSynchronize", waited);
}
