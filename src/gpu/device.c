/* Starting the GPU, entering it and waiting for it. */
#include "gpu/gpu.h"

bool rl_gpu_is_built(void) {
    return rl_module_copy.fatbin;
}

static _Thread_local int depth, outer_capture_mode;

/* In the default capture mode, an allocation would invalidate any thread's capture. */
static int push(void *primary) {
    const int result = rl_cuda.cuCtxPushCurrent(primary);
    if (!result && !depth++) {
        outer_capture_mode = CU_CAPTURE_MODE_RELAXED;
        rl_cuda.cuThreadExchangeStreamCaptureMode(&outer_capture_mode);
    }
    return result;
}

static ridge_status start(ridge_context *context) {
    if (!rl_gpu_is_built())
        return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                       "no usable GPU: this build of Ridgeline is CPU-only; install the CUDA "
                       "toolkit (nvcc) and build it again");
    rl_gpu gpu = {0};
    int device = 0, major = 0, minor = 0;
    RL_TRY(rl_driver_start(context, &device, &gpu.primary));
    RL_TRY(RL_CUDA(context, cuDeviceGetName, gpu.name, sizeof gpu.name, device));
    RL_TRY(RL_CUDA(context, cuDeviceGetAttribute, &major, CU_ATTRIBUTE_CAPABILITY_MAJOR, device));
    RL_TRY(RL_CUDA(context, cuDeviceGetAttribute, &minor, CU_ATTRIBUTE_CAPABILITY_MINOR, device));
    RL_TRY(RL_CUDA(context, cuDeviceGetAttribute, &gpu.multiprocessors,
                   CU_ATTRIBUTE_MULTIPROCESSORS, device));
    RL_TRY(RL_CUDA(context, cuDriverGetVersion, &gpu.driver_version));
    gpu.device = device;
    gpu.capability = 10 * major + minor;
    size_t free_bytes = 0, all_bytes = 0;
    RL_TRY(rl_driver_status(context, "cuCtxPushCurrent", push(gpu.primary)));
    const ridge_status status = RL_CUDA(context, cuMemGetInfo, &free_bytes, &all_bytes);
    rl_gpu_leave();
    RL_TRY(status);
    gpu.free_at_start = (int64_t)free_bytes;
    void *block;
    RL_TRY(rl_host_alloc(context, sizeof gpu, &block));
    context->gpu = block;
    *context->gpu = gpu;
    return RIDGE_OK;
}

ridge_status rl_gpu_enter(ridge_context *context) {
    if (rl_driver_forked())
        return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                       "no usable GPU: this process was forked after CUDA had started; fork "
                       "before the first GPU call, or spawn a new process");
    if (!context->gpu && !context->fatal_gpu_error) {
        const double started = rl_phase_start(context);
        const ridge_status status = start(context);
        rl_phase_end(context, started, &context->report.startup_seconds);
        if (!context->fatal_gpu_error)
            RL_TRY(status);
    }
    if (context->fatal_gpu_error)
        return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                       "no usable GPU: CUDA error %d has ended this process's use of the card, "
                       "and what was on it is lost; start a new process",
                       context->fatal_gpu_error);
    return rl_driver_status(context, "cuCtxPushCurrent", push(context->gpu->primary));
}

bool rl_gpu_enter_to_release(const ridge_context *context) {
    return context->gpu && !rl_driver_forked() && !push(context->gpu->primary);
}

void rl_gpu_leave(void) {
    void *popped;
    if (!--depth)
        rl_cuda.cuThreadExchangeStreamCaptureMode(&outer_capture_mode);
    rl_cuda.cuCtxPopCurrent(&popped);
}

void *rl_gpu_stream(const ridge_context *context) {
    return context->settings.stream ? context->settings.stream : RIDGE_STREAM_LEGACY;
}

ridge_status rl_gpu_drain(ridge_context *context) {
    if (!context->gpu->has_queued_work)
        return RIDGE_OK;
    /* The whole GPU, since the streams that hold the work may have been destroyed by now. */
    context->gpu->has_queued_work = false;
    return rl_driver_status(context, "cuCtxSynchronize", rl_cuda.cuCtxSynchronize());
}
