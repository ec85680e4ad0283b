/* Enough of CUPTI and the driver for the tracer. As in the real one, the GPU's records reach it
 * only at a flush. */
#include "fake.h"
#include "format.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/library.h"
#include "os/threads.h"

#include <cupti_activity.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAUNCH = 1, DRIVER_LAUNCH, ALLOCATE, COPY, FREE, LAST_ERROR, MOST_PENDING = 1024 };

typedef union activity {
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
} activity;

static struct {
    rl_mutex lock;
    CUptiResult refusal;
    CUpti_CallbackFunc callback;
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    activity pending[MOST_PENDING];
    size_t count;
    uint64_t busy_until;
    _Atomic size_t dropped;
    _Atomic uint32_t correlation;
} fake = {RL_MUTEX_INIT};

static _Thread_local int last_error;

/* ---- The program's side --------------------------------------------------------------------- */

void fake_start(int refusal) {
    fake.refusal = refusal;
    int (*initialize)(void) = rl_find_symbol(rl_load_library(rl_variable("CUDA_INJECTION64_PATH")),
                                             "InitializeInjection");
    initialize();
}

static void tell(CUpti_CallbackId id, CUpti_CallbackData *data, CUpti_ApiCallbackSite site) {
    data->callbackSite = site;
    if (fake.callback)
        fake.callback(
            NULL, id == DRIVER_LAUNCH ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API,
            id, data);
}

static uint32_t call(CUpti_CallbackId id, const char *name, const void *arguments, int result) {
    CUpti_CallbackData data = {.functionName = name,
                               .functionParams = arguments,
                               .functionReturnValue = &result,
                               .correlationId = ++fake.correlation};
    tell(id, &data, CUPTI_API_ENTER);
    tell(id, &data, CUPTI_API_EXIT);
    return data.correlationId;
}

static void queue(const activity *record) {
    rl_lock(&fake.lock);
    if (fake.count < MOST_PENDING)
        fake.pending[fake.count++] = *record;
    rl_unlock(&fake.lock);
}

void fake_launch(const char *name, unsigned blocks, unsigned threads) {
    int result = threads > 1024;
    const struct {
        const void *function;
        unsigned grid[3], block[3];
        size_t rest[4];
    } arguments = {name, {blocks, 1, 1}, {threads, 1, 1}};
    CUpti_CallbackData outer = {.functionName = "cudaLaunchKernel",
                                .functionParams = &arguments,
                                .functionReturnValue = &result,
                                .symbolName = name,
                                .correlationId = ++fake.correlation};
    CUpti_CallbackData inner = outer;
    inner.functionName = "cuLaunchKernel_ptsz";
    tell(LAUNCH, &outer, CUPTI_API_ENTER);
    tell(DRIVER_LAUNCH, &inner, CUPTI_API_ENTER);
    fake_tell_sanitizer(inner.functionName, &arguments, false);
    fake_run_inside(name, (uint64_t)blocks * threads / 32);
    tell(DRIVER_LAUNCH, &inner, CUPTI_API_EXIT);
    fake_tell_sanitizer(inner.functionName, &arguments, true);
    tell(LAUNCH, &outer, CUPTI_API_EXIT);
    last_error |= result;
    if (result)
        return;
    /* It queues behind the last, so a busy machine's late wake-ups leave no gaps between them. */
    const uint64_t now = rl_nanoseconds();
    rl_lock(&fake.lock);
    const uint64_t start = now > fake.busy_until ? now : fake.busy_until;
    const uint64_t end = fake.busy_until =
        start + 1000 * (uint64_t)fake_number("FAKE_KERNEL_MICROSECONDS", 1000);
    rl_unlock(&fake.lock);
    queue(&(activity){.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                 .name = name,
                                 .start = start,
                                 .end = end,
                                 .correlationId = outer.correlationId,
                                 .registersPerThread = 32,
                                 .gridX = (int)blocks,
                                 .gridY = 1,
                                 .gridZ = 1,
                                 .blockX = (int)threads,
                                 .blockY = 1,
                                 .blockZ = 1}});
}

void fake_wait(void) {
    while (rl_nanoseconds() < fake.busy_until)
        rl_sleep(1e-3);
}

void fake_upload(size_t allocated, size_t copied) {
    const size_t address = 0x7000000000;
    call(ALLOCATE, "cudaMalloc", (size_t[]){(size_t)&address, allocated}, 0);
    const uint64_t start = rl_nanoseconds();
    const uint32_t correlation = call(COPY, "cudaMemcpy", (size_t[]){address, 4096, copied}, 0);
    queue(&(activity){.copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                               .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                               .bytes = copied,
                               .start = start,
                               .end = rl_nanoseconds(),
                               .correlationId = correlation}});
    call(FREE, "cudaFree", &address, 0);
}

void fake_get_last_error(void) {
    call(LAST_ERROR, "cudaGetLastError", NULL, last_error);
    last_error = 0;
}

void fake_drop(size_t records) {
    fake.dropped += records;
}

// NOLINTBEGIN(misc-unused-parameters): the signatures are NVIDIA's.

/* ---- CUPTI ---------------------------------------------------------------------------------- */

int fake_number(const char *variable, int usual) {
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : usual;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = (uint32_t)fake_number("FAKE_CUPTI_VERSION", 130001);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *user) {
    if (fake_has_sanitizer())
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    fake.callback = fake.refusal ? NULL : callback;
    return fake.refusal;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    fake.request = request;
    fake.complete = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    uint8_t *buffer;
    size_t size, most;
    fake.request(&buffer, &size, &most);
    rl_lock(&fake.lock);
    const size_t used = fake.count * sizeof(activity);
    memcpy(buffer, fake.pending, used);
    fake.count = 0;
    rl_unlock(&fake.lock);
    fake.complete(NULL, 0, buffer, size, used);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(activity) : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped) {
    *dropped = fake.dropped;
    fake.dropped -= *dropped;
    return CUPTI_SUCCESS;
}

#define RETURNS(result, name, ...)                                                                 \
    CUptiResult name(__VA_ARGS__) {                                                                \
        return result;                                                                             \
    }
RETURNS(0, cuptiUnsubscribe, CUpti_SubscriberHandle subscriber)
RETURNS(0, cuptiEnableDomain, uint32_t on, CUpti_SubscriberHandle subscriber,
        CUpti_CallbackDomain domain)
RETURNS(0, cuptiEnableCallback, uint32_t on, CUpti_SubscriberHandle subscriber,
        CUpti_CallbackDomain domain, CUpti_CallbackId id)
RETURNS(1, cuptiGetCallbackName, CUpti_CallbackDomain domain, uint32_t id, const char **name)
RETURNS(0, cuptiActivityRegisterTimestampCallback, CUpti_TimestampCallbackFunc clock)
RETURNS(0, cuptiActivityEnable, CUpti_ActivityKind kind)

/* ---- The driver ----------------------------------------------------------------------------- */

CUresult cuDriverGetVersion(int *version) {
    *version = fake_number("FAKE_DRIVER_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, (size_t)size, "NVIDIA H200");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1980000,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 233472};
    *value = values[attribute];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    *device = 0;
    return CUDA_SUCCESS;
}

/* The runtime launches with the other kind of handle. */
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    if (attribute != CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH)
        return CUDA_ERROR_INVALID_HANDLE;
    *value = fake_number("FAKE_CLUSTER_WIDTH", 0);
    return CUDA_SUCCESS;
}

/* A handle is its kernel's name. */
CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
    *value = strstr((const char *)kernel, "spill") ? 256 : 0;
    return CUDA_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)
