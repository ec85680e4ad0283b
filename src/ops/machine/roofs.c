/* ridge_measure_roofs: lends the probes their memory and their stream. */
#include "exec/ring.h"
#include "tuning/measure.h"

static ridge_status measure_gpu(ridge_context *context, char *buffers, ridge_roofs *roofs) {
    RL_TRY(rl_gpu_enter(context));
    ridge_status status = rl_ring_reserve(context, 0);
    if (!status) {
        const rl_slot *slot = context->ring->slots;
        status = rl_measure_gpu_roofs(context, buffers, slot->stream, slot->marks, roofs);
    }
    rl_gpu_leave();
    return status;
}

ridge_status ridge_measure_roofs(ridge_context *context, ridge_device device, ridge_roofs *roofs) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    if (device != RIDGE_DEVICE_CPU && device != RIDGE_DEVICE_GPU)
        return RL_REFUSE(context, "device must be RIDGE_DEVICE_CPU or RIDGE_DEVICE_GPU");
    ridge_roofs measured = {0};
    RL_TRY(rl_write_sized(context, "roofs", &measured, sizeof measured, roofs));
    const bool on_gpu = device == RIDGE_DEVICE_GPU;
    ridge_array buffers = ridge_matrix(NULL, RIDGE_U8, 1, RL_ROOF_BUFFER_BYTES);
    buffers.memory = on_gpu ? RIDGE_MEMORY_GPU : RIDGE_MEMORY_HOST;
    RL_TRY(ridge_alloc(context, &buffers));
    const ridge_status status =
        (on_gpu ? measure_gpu : rl_measure_cpu_roofs)(context, buffers.data, &measured);
    ridge_free(context, &buffers);
    RL_TRY(status);
    return rl_write_sized(context, "roofs", &measured, sizeof measured, roofs);
}
