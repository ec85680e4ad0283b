/* What only the driver knows. */
#include "os/library.h"
#include "os/nvidia.h"
#include "os/threads.h"
#include "tracer.h"

#include <stdatomic.h>

#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuDriverGetVersion)                                                                          \
    X(cuDeviceGetCount)                                                                            \
    X(cuCtxSynchronize)                                                                            \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetAttribute) X(cuCtxGetDevice) X(cuFuncGetAttribute) X(cuKernelGetAttribute)

static struct {
#define FIELD(name) __typeof__(name) *name;
    DRIVER_FUNCTIONS(FIELD)
#undef FIELD
    bool is_loaded;
} driver;

static void find_functions(void) {
    void *library = rl_find_library(RL_DRIVER_NAME);
#define FIND(name)                                                                                 \
    if (!library || !(*(void **)&driver.name = rl_find_symbol(library, #name)))                    \
        return;
    DRIVER_FUNCTIONS(FIND)
#undef FIND
    driver.is_loaded = true;
}

static bool has_driver(void) {
    static rl_once once = RL_ONCE_INIT;
    rl_call_once(&once, find_functions);
    return driver.is_loaded;
}

int driver_major(void) {
    int version = 0;
    return has_driver() && !driver.cuDriverGetVersion(&version) ? version / 1000 : 0;
}

bool synchronize(void) {
    return has_driver() && !driver.cuCtxSynchronize();
}

int current_device(void) {
    CUdevice device;
    return has_driver() && !driver.cuCtxGetDevice(&device) ? device : -1;
}

#define ATTRIBUTE(field, name)                                                                     \
    { offsetof(why_gpu_record, field), CU_DEVICE_ATTRIBUTE_##name }

static const struct {
    size_t offset;
    CUdevice_attribute attribute;
} attributes[] = {
    ATTRIBUTE(major, COMPUTE_CAPABILITY_MAJOR),
    ATTRIBUTE(minor, COMPUTE_CAPABILITY_MINOR),
    ATTRIBUTE(multiprocessors, MULTIPROCESSOR_COUNT),
    ATTRIBUTE(threads_per_block, MAX_THREADS_PER_BLOCK),
    ATTRIBUTE(shared_bytes_per_block, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    ATTRIBUTE(threads_per_multiprocessor, MAX_THREADS_PER_MULTIPROCESSOR),
    ATTRIBUTE(blocks_per_multiprocessor, MAX_BLOCKS_PER_MULTIPROCESSOR),
    ATTRIBUTE(registers_per_multiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR),
    ATTRIBUTE(shared_bytes_per_multiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    ATTRIBUTE(reserved_shared_bytes, RESERVED_SHARED_MEMORY_PER_BLOCK),
    ATTRIBUTE(kilohertz, CLOCK_RATE),
    ATTRIBUTE(memory_kilohertz, MEMORY_CLOCK_RATE),
    ATTRIBUTE(bus_bits, GLOBAL_MEMORY_BUS_WIDTH),
    ATTRIBUTE(f32_per_f64, SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
    ATTRIBUTE(cache_bytes, L2_CACHE_SIZE),
};

bool describe_gpus(void) {
    int count;
    if (!has_driver() || driver.cuDeviceGetCount(&count))
        return false;
    for (CUdevice device = 0; device < count; device++) {
        why_gpu_record gpu = {.device = (uint32_t)device};
        driver.cuDeviceGetName(gpu.name, sizeof gpu.name - 1, device);
        for (size_t i = 0; i < COUNT(attributes); i++)
            driver.cuDeviceGetAttribute((int *)((char *)&gpu + attributes[i].offset),
                                        attributes[i].attribute, device);
        log_add(WHY_RECORD_GPU, &gpu, sizeof gpu);
    }
    return true;
}

enum { REMEMBERED_HANDLES = 4093, MOST_NAMES = 1 << 16 };

static _Atomic CUfunction described[REMEMBERED_HANDLES];
static _Atomic uint32_t local_bytes[MOST_NAMES];

void describe_kernel(CUfunction handle, const char *name) {
    _Atomic CUfunction *slot = &described[(uintptr_t)handle % REMEMBERED_HANDLES];
    if (*slot == handle || !has_driver())
        return;
    *slot = handle;
    /* A launch takes either kind of handle. */
    const CUfunction_attribute wanted = CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
    int bytes = 0;
    CUdevice device;
    if (driver.cuFuncGetAttribute(&bytes, wanted, handle) && !driver.cuCtxGetDevice(&device))
        driver.cuKernelGetAttribute(&bytes, wanted, (CUkernel)handle, device);
    const uint32_t number = bytes ? log_name(name) : 0;
    if (number && number < MOST_NAMES)
        local_bytes[number] = (uint32_t)bytes;
}

uint32_t local_bytes_of(uint32_t name) {
    return name < MOST_NAMES ? local_bytes[name] : 0;
}
