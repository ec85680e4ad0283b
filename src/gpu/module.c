/* Loading embedded modules, and launching their kernels. */
#include "gpu/gpu.h"

#include <stdio.h>
#include <string.h>

/* With lazy loading, the driver may look at a module's code only when a kernel is asked for. */
static ridge_status loading_status(ridge_context *context, const char *call, int result) {
    rl_gpu *gpu = context->gpu;
    if (!rl_is_unloadable(result))
        return rl_driver_status(context, call, result);
    gpu->lacks_code = true;
    if (gpu->driver_version / 1000 < RL_TOOLKIT_MAJOR)
        return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                       "no usable GPU: the driver, of CUDA %d.%d, cannot load kernels built with "
                       "CUDA %d (CUDA error %d); install driver %d or later, or build with CUDA 12",
                       gpu->driver_version / 1000, gpu->driver_version % 1000 / 10,
                       RL_TOOLKIT_MAJOR, result, rl_least_driver());
    return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                   "no usable GPU: this build has no code that the driver can run on the %s, "
                   "compute capability %d.%d (CUDA error %d); update the driver, or build with "
                   "%sRIDGE_CUDA_ARCHITECTURES=%d",
                   gpu->name, gpu->capability / 10, gpu->capability % 10, result,
                   gpu->capability < 75 ? "CUDA 12 and " : "", gpu->capability);
}

static ridge_status load_module(ridge_context *context, const rl_module *module, void **handle) {
    void **loaded = &context->gpu->modules[module->index];
    *handle = *loaded;
    if (!*handle)
        RL_TRY(loading_status(context, "cuModuleLoadData",
                              rl_cuda.cuModuleLoadData(handle, module->fatbin)));
    *loaded = *handle;
    return RIDGE_OK;
}

ridge_status rl_gpu_function(ridge_context *context, const rl_module *module, const char *name,
                             void **function) {
    rl_gpu *gpu = context->gpu;
    for (int i = 0; i < RL_FUNCTION_CACHE; i++)
        if (!strcmp(gpu->functions[i].name, name)) {
            *function = gpu->functions[i].handle;
            return RIDGE_OK;
        }
    const double started = rl_phase_start(context);
    void *handle = NULL;
    RL_TRY(load_module(context, module, &handle));
    char symbol[sizeof "ridge_" + RL_KERNEL_NAME_BYTES];
    snprintf(symbol, sizeof symbol, "ridge_%s", name);
    RL_TRY(loading_status(context, "cuModuleGetFunction",
                          rl_cuda.cuModuleGetFunction(function, handle, symbol)));
    snprintf(gpu->functions[gpu->next_function].name, RL_KERNEL_NAME_BYTES, "%s", name);
    gpu->functions[gpu->next_function].handle = *function;
    gpu->next_function = (gpu->next_function + 1) % RL_FUNCTION_CACHE;
    rl_phase_end(context, started, &context->report.startup_seconds);
    return RIDGE_OK;
}

void rl_gpu_unload_modules(ridge_context *context) {
    for (int i = 0; i < RL_MODULE_COUNT; i++)
        if (context->gpu->modules[i])
            rl_gpu_release(context, RL_MODULE, context->gpu->modules[i]);
    for (int i = 0; i < RL_COMPILED_KERNELS; i++)
        if (context->gpu->compiled[i].module)
            rl_gpu_release(context, RL_MODULE, context->gpu->compiled[i].module);
}

/* A kernel that was compiled for an older GPU lacks await_earlier_work's instruction, and must
 * not start early. Graphs allow an early start only from CUDA 12.3 on. */
static bool may_start_early(const rl_gpu *gpu) {
    return RL_PTX_ARCHITECTURE >= 90 && gpu->capability >= 90 &&
           (!gpu->capture || gpu->driver_version >= 12030);
}

ridge_status rl_gpu_launch(ridge_context *context, void *function, const rl_launch *launch,
                           void *stream) {
    cu_launch_attribute early = {.id = CU_LAUNCH_PROGRAMMATIC_SERIALIZATION, .value = {1}};
    const cu_launch_config config = {
        .grid = {(unsigned)launch->grid[0], (unsigned)launch->grid[1], (unsigned)launch->grid[2]},
        .block = {(unsigned)launch->threads, 1, 1},
        .shared_bytes = (unsigned)launch->shared_bytes,
        .stream = stream,
        .attributes = &early,
        .attribute_count = may_start_early(context->gpu),
    };
    void *arguments[] = {launch->parameters};
    return RL_CUDA(context, cuLaunchKernelEx, &config, function, arguments, NULL);
}
