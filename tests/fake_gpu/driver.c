/* The fake GPU: its properties, modules and memory. */
#include "gpu/driver.h"

#include "fake.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/library.h"
#include "os/nvidia.h"
#include "os/threads.h"
#include "support/pages.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, NOT_FOUND = 500, MOST_POISONED_BYTES = 256 << 20 };

typedef struct allocation {
    struct allocation *next;
    char *map, *data;
    size_t map_bytes, bytes;
    int type;
} allocation;

typedef struct fake_module {
    void *library;
    char path[FAKE_PATH_BYTES]; /* Empty for the kernels that are part of the driver. */
    fake_function *functions;
} fake_module;

fake_control fake_gpu;
static allocation *allocations;
static _Thread_local int context_depth, lock_depth;
static rl_mutex lock = RL_MUTEX_INIT;

void fake_abort(const char *function, const char *condition) {
    fprintf(stderr, "fake GPU: %s requires %s\n", function, condition);
    abort();
}

int fake_lock(void) {
    if (!lock_depth)
        rl_lock(&lock);
    return ++lock_depth;
}

void fake_unlock(const int *held) {
    REQUIRE(*held == lock_depth);
    if (!--lock_depth)
        rl_unlock(&lock);
}

int fake_injected(const char *call) {
    const bool is_outside_context = strstr(call, "cuDevice") || strstr(call, "cuDriver") ||
                                    strstr(call, "nvrtc") || strstr(call, "cuCtxPushCurrent");
    REQUIRE(context_depth > 0 || is_outside_context);
    if ((fake_gpu.is_sticky && is_outside_context) ||
        (fake_gpu.failing_call && !strstr(call, fake_gpu.failing_call)))
        return 0;
    const bool fails = fake_gpu.calls_until_failure && !--fake_gpu.calls_until_failure;
    fake_gpu.calls_until_failure += fails && fake_gpu.keeps_failing;
    if (fails && fake_gpu.is_sticky) {
        fake_gpu.has_crashed = true;
        fake_empty_streams();
    }
    return fails || fake_gpu.has_crashed ? fake_gpu.failure : 0;
}

int cuInit(unsigned flags) {
    return (int)flags;
}

int cuGetErrorString(int result, const char **text) {
    *text = result == CU_OUT_OF_MEMORY ? "out of memory" : "injected failure";
    return 0;
}

static int driver_version(void) {
    return fake_gpu.driver_version ? fake_gpu.driver_version : 13000;
}

int cuDriverGetVersion(int *version) {
    MAY_FAIL();
    *version = driver_version();
    return 0;
}

int cuDeviceGetCount(int *count) {
    MAY_FAIL();
    *count = 1;
    return 0;
}

int cuDeviceGet(int *device, int ordinal) {
    MAY_FAIL();
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int bytes, int device) {
    MAY_FAIL();
    snprintf(name, (size_t)bytes, "Fake GPU %d", device);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    MAY_FAIL();
    REQUIRE(device == 0);
    const int capability = fake_gpu.capability ? fake_gpu.capability : 86;
    *value = attribute == CU_ATTRIBUTE_CAPABILITY_MAJOR   ? capability / 10
             : attribute == CU_ATTRIBUTE_CAPABILITY_MINOR ? capability % 10
                                                          : 2;
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    MAY_FAIL();
    REQUIRE(device == 0);
    *context = &fake_gpu;
    return 0;
}

int cuCtxPushCurrent_v2(void *context) {
    MAY_FAIL();
    REQUIRE(context == &fake_gpu);
    context_depth++;
    return 0;
}

int cuCtxPopCurrent_v2(void **context) {
    REQUIRE(context_depth > 0);
    context_depth--;
    *context = &fake_gpu;
    return 0;
}

/* The loader knows libraries by their paths, so none may come twice. Windows keeps a library's file
 * until it is unloaded. */
static void load_library(fake_module *module, const fake_image *image) {
    fake_write_temporary(image + 1, image->bytes, ".module", module->path);
    module->library = rl_load_library(module->path);
    remove(module->path);
    REQUIRE(module->library);
}

void fake_write_temporary(const void *bytes, size_t size, const char *suffix,
                          char path[FAKE_PATH_BYTES]) {
    snprintf(path, FAKE_PATH_BYTES, "/tmp/ridge-%" PRIu32 "-%" PRIu64 "%s", rl_process_id(),
             rl_nanoseconds(), suffix);
    REQUIRE(rl_replace_file(path, &(rl_file_part){bytes, size}, 1));
}

int cuModuleLoadData(void **module, const void *image) {
    MAY_FAIL();
    REQUIRE(image);
    const bool is_embedded = strcmp(image, FAKE_IMAGE_MARK) != 0;
    if (!is_embedded && ((const fake_image *)image)->major > driver_version() / 1000)
        return CU_INVALID_IMAGE;
    *module = calloc(1, sizeof(fake_module));
    REQUIRE(*module);
    if (is_embedded)
        ((fake_module *)*module)->library = rl_load_library(RL_DRIVER_NAME);
    else
        load_library(*module, image);
    fake_gpu.live_handles++;
    return 0;
}

/* A launch that is still to run then has no kernel. */
int cuModuleUnload(fake_module *module) {
    ALONE();
    REQUIRE(!fake_unsafe_call());
    fake_gpu.live_handles--;
    for (fake_function *next, *function = module->functions; function; function = next) {
        next = function->next;
        function->kernel = NULL;
        fake_drop_function(function);
    }
    rl_release_library(module->library);
    if (*module->path)
        remove(module->path);
    free(module);
    return 0;
}

void fake_drop_function(fake_function *function) {
    if (function && !--function->users)
        free(function);
}

int cuModuleGetFunction(fake_function **function, fake_module *module, const char *name) {
    MAY_FAIL();
    const fake_kernel *kernel = rl_find_symbol(module->library, name);
    if (!kernel)
        return NOT_FOUND;
    *function = malloc(sizeof **function);
    REQUIRE(*function);
    **function = (fake_function){module->functions, module, kernel, 1};
    module->functions = *function;
    return 0;
}

int cuFuncGetModule(void **module, const fake_function *function) {
    MAY_FAIL();
    *module = function->module;
    return 0;
}

int cuFuncSetAttribute(void *function, int attribute, int value) {
    MAY_FAIL();
    REQUIRE(function && attribute == CU_FUNCTION_SHARED_PERCENT && value >= -1 && value <= 100);
    return 0;
}

void fake_open_memory(void) {
    for (const allocation *a = allocations; a; a = a->next)
        if (a->type == CU_MEMORY_DEVICE)
            open_pages(a->map, a->map_bytes);
}

void fake_close_memory(void) {
    for (const allocation *a = allocations; a; a = a->next)
        if (a->type == CU_MEMORY_DEVICE)
            close_pages(a->map, a->map_bytes);
}

/* The data ends as close to an unmapped page as its alignment allows. */
static void *allocate(size_t bytes, int type) {
    REQUIRE(bytes);
    const size_t page = page_bytes();
    const size_t map_bytes = (size_t)rl_round_up((int64_t)bytes, (int64_t)page);
    char *map = reserve_pages(map_bytes + page);
    allocation *a = malloc(sizeof *a);
    REQUIRE(map && a);
    char *data = map + map_bytes - rl_round_up((int64_t)bytes, ALIGNMENT);
    *a = (allocation){allocations, map, data, map_bytes, bytes, type};
    allocations = a;
    open_pages(map, map_bytes);
    if (map_bytes <= MOST_POISONED_BYTES)
        memset(map, 0xff, map_bytes);
    if (type == CU_MEMORY_DEVICE)
        close_pages(map, map_bytes);
    fake_gpu.live_handles++;
    return data;
}

static size_t release(const void *address, int type) {
    allocation **link = &allocations;
    while (*link && (*link)->data != address)
        link = &(*link)->next;
    allocation *a = *link;
    REQUIRE(a && a->type == type && context_depth > 0);
    fake_conflict(); /* Freeing waits for the GPU. */
    *link = a->next;
    release_pages(a->map, a->map_bytes + page_bytes());
    const size_t bytes = a->bytes;
    free(a);
    fake_gpu.live_handles--;
    return bytes;
}

int fake_memory_type(const void *address, size_t bytes) {
    for (const allocation *a = allocations; a; a = a->next)
        if ((uintptr_t)address - (uintptr_t)a->data < a->bytes)
            return (const char *)address + bytes <= a->data + a->bytes ? a->type : 0;
    return 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *all_bytes) {
    MAY_FAIL();
    *all_bytes = (size_t)(fake_gpu.memory_limit ? fake_gpu.memory_limit : 65536 * RL_MIB);
    *free_bytes = *all_bytes - (size_t)fake_gpu.memory_in_use;
    return 0;
}

int cuMemAlloc_v2(void **address, size_t bytes) {
    MAY_FAIL();
    if (fake_unsafe_call())
        return CU_CAPTURE_UNSUPPORTED;
    if (fake_gpu.memory_limit && fake_gpu.memory_in_use + (int64_t)bytes > fake_gpu.memory_limit)
        return CU_OUT_OF_MEMORY;
    *address = allocate(bytes, CU_MEMORY_DEVICE);
    fake_gpu.memory_in_use += (int64_t)bytes;
    fake_gpu.memory_peak = rl_max(fake_gpu.memory_peak, fake_gpu.memory_in_use);
    return 0;
}

int cuMemFree_v2(void *address) {
    ALONE();
    fake_gpu.memory_in_use -= (int64_t)release(address, CU_MEMORY_DEVICE);
    return 0;
}

int cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
    MAY_FAIL();
    REQUIRE(flags == CU_HOST_ALLOC_PORTABLE);
    if (fake_unsafe_call())
        return CU_CAPTURE_UNSUPPORTED;
    *address = allocate(bytes, CU_MEMORY_HOST);
    return 0;
}

int cuMemFreeHost(void *address) {
    ALONE();
    release(address, CU_MEMORY_HOST);
    return 0;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **values, void *address) {
    MAY_FAIL();
    for (unsigned i = 0; i < count; i++)
        *(int *)values[i] =
            attributes[i] == CU_POINTER_MEMORY_TYPE ? fake_memory_type(address, 1) : 0;
    return 0;
}
