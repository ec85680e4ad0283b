#include "gpu/driver.h"

#include "os/library.h"
#include "os/nvidia.h"
#include "os/threads.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

enum { MAX_GPUS = 64 };

rl_driver rl_cuda;

static rl_once load_once = RL_ONCE_INIT;
static char load_failure[RL_MESSAGE_BYTES]; /* Empty if the driver works. */
static bool forked;
static void *_Atomic primaries[MAX_GPUS];

static const char *result_text(int result) {
    const char *text = NULL;
    rl_cuda.cuGetErrorString(result, &text);
    return text ? text : "unknown error";
}

static void note_fork(void) {
    forked = true;
}

int rl_least_driver(void) {
    return RL_TOOLKIT_MAJOR >= 13 ? 580 : 525;
}

static void load(void) {
    static const struct {
        const char *symbol;
        size_t offset;
    } functions[] = {
#define ENTRY(name, suffix, parameters) {#name #suffix, offsetof(rl_driver, name)},
        RL_DRIVER_FUNCTIONS(ENTRY)
#undef ENTRY
    };
    void *library = rl_load_library(RL_DRIVER_NAME);
    if (!library) {
        snprintf(load_failure, sizeof load_failure, "the NVIDIA driver is not installed (%s)",
                 rl_library_error());
        return;
    }
    for (int i = 0; i < RL_COUNT(functions); i++) {
        void *address = rl_find_symbol(library, functions[i].symbol);
        if (!address) {
            snprintf(load_failure, sizeof load_failure,
                     "the NVIDIA driver is too old (it has no %s); install version %d or later",
                     functions[i].symbol, rl_least_driver());
            return;
        }
        *(void **)((char *)&rl_cuda + functions[i].offset) = address;
    }
    rl_on_fork(note_fork);
    const int result = rl_cuda.cuInit(0);
    if (result)
        snprintf(load_failure, sizeof load_failure,
                 "the NVIDIA driver did not start: %s (CUDA error %d)%s", result_text(result),
                 result,
                 result == CU_NOT_INITIALIZED
                     ? "; perhaps this process was forked after CUDA had started"
                     : "");
}

bool rl_driver_forked(void) {
    return forked;
}

bool rl_driver_started(const ridge_context *context) {
    return context->fixed.gpu_index < MAX_GPUS && primaries[context->fixed.gpu_index];
}

/* After these the primary context never works again: faults of the hardware (214, 220, 226) or of
 * an external device (911), an MPS server that has ended its client (810), and the ways in which a
 * kernel, anyone's, can crash. */
static bool is_fatal(int result) {
    static const int fatal[] = {214, 220, 226, 700, 702, 710, 714, 715,
                                716, 717, 718, 719, 721, 810, 911};
    for (int i = 0; i < RL_COUNT(fatal); i++)
        if (result == fatal[i])
            return true;
    return false;
}

bool rl_is_unloadable(int result) {
    return result == CU_INVALID_IMAGE || result == CU_NO_BINARY_FOR_GPU ||
           result == CU_INVALID_PTX ||
           (result >= CU_JIT_COMPILER_NOT_FOUND && result <= CU_JIT_COMPILATION_DISABLED);
}

ridge_status rl_driver_status(ridge_context *context, const char *call, int result) {
    if (!result)
        return RIDGE_OK;
    if (is_fatal(result))
        context->fatal_gpu_error = result;
    if (result == CU_DEVICE_UNAVAILABLE)
        return RL_FAIL(context, RIDGE_ERROR_GPU,
                       "the GPU is unavailable (CUDA error %d): its compute mode is prohibited, or "
                       "is exclusive and another process has it",
                       result);
    if (result >= CU_CAPTURE_UNSUPPORTED && result <= CU_CAPTURE_WRONG_THREAD)
        return RL_REFUSE(context,
                         "a CUDA graph cannot capture this call: %s failed: %s (CUDA error %d)",
                         call, result_text(result), result);
    return RL_FAIL(context, result == CU_OUT_OF_MEMORY ? RIDGE_ERROR_GPU_MEMORY : RIDGE_ERROR_GPU,
                   "%s failed: %s (CUDA error %d)", call, result_text(result), result);
}

ridge_status rl_driver_start(ridge_context *context, int *device, void **primary) {
    rl_call_once(&load_once, load);
    if (load_failure[0])
        return RL_FAIL(context, RIDGE_ERROR_NO_GPU, "no usable GPU: %s", load_failure);
    const int64_t index = context->fixed.gpu_index;
    int gpus = 0;
    RL_TRY(RL_CUDA(context, cuDeviceGetCount, &gpus));
    if (index >= rl_min(gpus, MAX_GPUS))
        return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                       "no usable GPU: gpu_index is %" PRId64 ", but the driver shows %d card(s)",
                       index, gpus);
    RL_TRY(RL_CUDA(context, cuDeviceGet, device, (int)index));
    *primary = primaries[index];
    if (!*primary) {
        RL_TRY(RL_CUDA(context, cuDevicePrimaryCtxRetain, primary, *device));
        primaries[index] = *primary;
    }
    return RIDGE_OK;
}
