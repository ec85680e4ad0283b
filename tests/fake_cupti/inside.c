/* Enough of the sanitizer and of CUPTI's SASS metrics for --inside. Every kernel is in the cubin
 * that FAKE_CUBIN names. A patched launch acts as if each warp ran each load with its lanes 128
 * bytes apart. Misuse of the API aborts. */
#include "fake.h"
#include "tracer/inside/counters.h"
#include "tracer/inside/cubin.h"
#include "tracer/inside/sanitizer.h"

#include <cupti_sass_metrics.h>
#include <cupti_target.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(holds) ((holds) ? (void)0 : abort())

enum { LOAD_GENERIC = 0x180, LOAD_GLOBAL = 0x181, CODE = 0x7000 };

static struct {
    sanitizer_callback *callback;
    char cubin[1 << 20];
    size_t cubin_bytes;
    bool owes_blocks; /* Only the examined ones of the last launch have run. */
    bool sees_shared, is_loaded, has_patches, is_patched, is_counting, is_capturing;
    launch_counters *counters;
    const char *counted;
    uint64_t counted_warps;
} fake;

static void read_file(void) {
    FILE *file = fopen(getenv("FAKE_CUBIN"), "rb");
    REQUIRE(file);
    fake.cubin_bytes = fread(fake.cubin, 1, sizeof fake.cubin, file);
    fclose(file);
}

static cubin_kernel kernel_of(const char *name) {
    read_file();
    cubin_kernel kernel = {0};
    REQUIRE(read_cubin(fake.cubin, fake.cubin_bytes, name, &kernel));
    return kernel;
}

static void load_module(void) {
    read_file();
    const sanitizer_module module = {NULL, (CUmodule)&fake, fake.cubin_bytes, fake.cubin};
    fake.callback(NULL, SANITIZER_RESOURCE_DOMAIN, SANITIZER_MODULE_LOADED, &module);
}

static void run_patched(const char *name, uint64_t warps) {
    cubin_kernel kernel = kernel_of(name);
    REQUIRE(fake.counters->code == CODE && fake.counters->instructions == kernel.count);
    why_accesses *sites = (why_accesses *)(fake.counters + 1);
    for (uint32_t i = 0; i < kernel.count; i++)
        REQUIRE(!fake.sees_shared || (kernel.instructions[i].opcode & 0x1ff) != LOAD_GENERIC);
    for (uint32_t i = 0; i < kernel.count; i++)
        if ((kernel.instructions[i].opcode & 0x1ff) == LOAD_GLOBAL)
            sites[i] = (why_accesses){WHY_GLOBAL_LOAD,
                                      4,
                                      ~0u,
                                      0xff,
                                      128,
                                      .requests = warps,
                                      .lanes = 32 * warps,
                                      .regular_requests = warps,
                                      .addresses = 32 * warps,
                                      .sectors = 32 * warps,
                                      .wavefronts = 32 * warps};
    for (int i = 0; i < SKETCH_SIZE && !strcmp(name, "strided"); i++) {
        fake.counters->sketches[WHY_WORDS_READ][i] = 15;
        fake.counters->sketches[WHY_SECTORS_READ][i] = 15;
    }
    free_cubin_kernel(&kernel);
}

/* As in the real one, the kernel's name may be a wild pointer. */
void fake_tell_sanitizer(const char *function, const void *arguments, bool has_returned) {
    const sanitizer_call call = {has_returned, function, arguments, &(int){0}, (const char *)8};
    if (fake.callback)
        fake.callback(NULL, SANITIZER_DRIVER_DOMAIN, 1, &call);
}

void fake_run_inside(const char *name, uint64_t warps) {
    if (fake.is_capturing)
        return;
    /* The patches must not outlast the one launch. */
    REQUIRE(fake.is_patched == (fake.counters != NULL));
    REQUIRE(!fake.owes_blocks);
    fake.owes_blocks = fake.counters && fake.counters->running == EXAMINED_BLOCKS;
    if (fake.counters)
        run_patched(name, warps);
    if (fake.is_counting) {
        fake.counted = name;
        fake.counted_warps = warps;
    }
}

void fake_capture(bool begins) {
    const char *function = begins ? "cuStreamBeginCapture_v2" : "cuStreamEndCapture";
    fake_tell_sanitizer(function, NULL, false);
    fake.is_capturing = begins;
    fake_tell_sanitizer(function, NULL, true);
}

bool fake_has_sanitizer(void) {
    return fake.callback != NULL;
}

// NOLINTBEGIN(misc-unused-parameters): the signatures are NVIDIA's.

CUresult cuCtxSynchronize(void) {
    REQUIRE(!fake.is_capturing);
    return CUDA_SUCCESS;
}

/* A handle is its kernel's name. The runtime's is a CUkernel until the module is loaded. */
CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    if (fake.callback)
        load_module();
    fake.is_loaded = true;
    *function = (CUfunction)kernel;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function) {
    *module = (CUmodule)&fake;
    return fake.is_loaded ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncLoad(CUfunction function) {
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
    *name = (const char *)function;
    return CUDA_SUCCESS;
}

/* Only the tracer calls this. */
CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned blocks);
CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned blocks) {
    REQUIRE(fake.owes_blocks && fake.is_patched && fake.counters->running == OTHER_BLOCKS &&
            fake.counters->last_block + 1 == blocks);
    fake.owes_blocks = false;
    return CUDA_SUCCESS;
}

/* ---- The sanitizer --------------------------------------------------------------------------- */

#define DECLARE(name, ...) int name(__VA_ARGS__);
SANITIZER_FUNCTIONS(DECLARE)

int sanitizerSubscribe(void **subscriber, sanitizer_callback *callback, void *user) {
    const int refusal = fake_number("FAKE_SANITIZER_REFUSAL", 0);
    fake.callback = refusal ? NULL : callback;
    return refusal;
}

int sanitizerEnableDomain(uint32_t is_on, void *subscriber, int domain) {
    return 0;
}

int sanitizerAddPatches(const void *image, CUcontext context) {
    REQUIRE(!fake.has_patches && !memcmp(image, "\x50\xed\x55\xba", 4));
    fake.has_patches = true;
    return 0;
}

int sanitizerPatchInstructions(sanitizer_instruction kind, CUmodule module, const char *patch) {
    REQUIRE(fake.has_patches);
    fake.sees_shared |= kind == SANITIZER_SHARED_ACCESS;
    return 0;
}

int sanitizerPatchModule(CUmodule module) {
    const int refusal = fake_number("FAKE_PATCH_REFUSAL", 0);
    fake.is_patched = !refusal;
    return refusal;
}

int sanitizerUnpatchModule(CUmodule module) {
    REQUIRE(fake.is_patched);
    fake.is_patched = false;
    return 0;
}

int sanitizerGetFunctionPcAndSize(CUmodule module, const char *symbol, uint64_t *pc,
                                  uint64_t *size) {
    *pc = *size = CODE;
    return 0;
}

int sanitizerSetCallbackData(CUfunction function, const void *data) {
    fake.counters = (launch_counters *)data;
    return 0;
}

int sanitizerAlloc(CUcontext context, void **memory, size_t size) {
    return !(*memory = malloc(size));
}

int sanitizerFree(CUcontext context, void *memory) {
    free(memory);
    return 0;
}

int sanitizerMemcpyHostToDeviceAsync(void *target, void *source, size_t size, void *stream) {
    memcpy(target, source, size);
    return 0;
}

int sanitizerMemcpyDeviceToHost(void *target, void *source, size_t size, void *stream) {
    memcpy(target, source, size);
    return 0;
}

/* ---- SASS metrics: every warp runs every instruction once -------------------------------------
 */

enum { WARPS, LANES, METRICS };

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *p) {
    return fake_number("FAKE_COUNTERS_REFUSAL", 0);
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *p) {
    p->pChipName = "GH100";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params *p) {
    p->metric.metricId = strstr(p->pMetricName, "thread") ? LANES : WARPS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params *p) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsUnsetConfig(CUpti_SassMetricsUnsetConfig_Params *p) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params *p) {
    REQUIRE(!fake.is_counting);
    fake.is_counting = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params *p) {
    cubin_kernel kernel = kernel_of(fake.counted);
    p->numOfPatchedInstructionRecords = kernel.count;
    p->numOfInstances = METRICS;
    free_cubin_kernel(&kernel);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params *p) {
    for (size_t i = 0; i < p->numOfPatchedInstructionRecords; i++) {
        CUpti_SassMetrics_Data *row = &p->pMetricsData[i];
        row->functionName = fake.counted;
        row->pcOffset = (uint32_t)(i * WHY_INSTRUCTION_BYTES);
        for (int metric = 0; metric < METRICS; metric++)
            row->pInstanceValues[metric] = (CUpti_SassMetrics_InstanceValue){
                (uint64_t)metric, fake.counted_warps * (metric == WARPS ? 1 : 32)};
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params *p) {
    fake.is_counting = false;
    return CUPTI_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)
