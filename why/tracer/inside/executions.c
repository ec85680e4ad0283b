/* How often each instruction of a launch runs, from CUPTI's SASS metrics. They came with CUDA 12.2,
 * and need the right to use the GPU's counters. */
#include "inside.h"

#if __has_include(<cupti_sass_metrics.h>)

#include <cupti_sass_metrics.h>
#include <cupti_target.h>
#include <stdlib.h>
#include <string.h>

#define METRICS_FUNCTIONS(X)                                                                       \
    X(cuptiProfilerInitialize)                                                                     \
    X(cuptiDeviceGetChipName)                                                                      \
    X(cuptiSassMetricsGetProperties)                                                               \
    X(cuptiSassMetricsSetConfig)                                                                   \
    X(cuptiSassMetricsUnsetConfig)                                                                 \
    X(cuptiSassMetricsEnable)                                                                      \
    X(cuptiSassMetricsGetDataProperties)                                                           \
    X(cuptiSassMetricsFlushData)                                                                   \
    X(cuptiSassMetricsDisable)

/* Each function takes a struct that begins with its size. */
#define PARAMETERS(type, ...) ((type){type##_STRUCT_SIZE, __VA_ARGS__})

enum { WARPS, LANES, METRICS };

static struct {
#define FIELD(name) __typeof__(name) *name;
    METRICS_FUNCTIONS(FIELD)
#undef FIELD
} api;

static CUpti_SassMetrics_Config metrics[METRICS];

static CUptiResult configure(int device) {
    static const char *const names[METRICS] = {"smsp__sass_inst_executed",
                                               "smsp__sass_thread_inst_executed"};
#define FIND(name)                                                                                 \
    if (!(*(void **)&api.name = find_in_cupti(#name)))                                             \
        return CUPTI_ERROR_API_NOT_IMPLEMENTED;
    METRICS_FUNCTIONS(FIND)
#undef FIND
    CUPTI_TRY(api.cuptiProfilerInitialize(&PARAMETERS(CUpti_Profiler_Initialize_Params, NULL)));
    CUpti_Device_GetChipName_Params chip =
        PARAMETERS(CUpti_Device_GetChipName_Params, .deviceIndex = (size_t)device);
    CUPTI_TRY(api.cuptiDeviceGetChipName(&chip));
    for (int i = 0; i < METRICS; i++) {
        CUpti_SassMetrics_GetProperties_Params found =
            PARAMETERS(CUpti_SassMetrics_GetProperties_Params, .pChipName = chip.pChipName,
                       .pMetricName = names[i]);
        CUPTI_TRY(api.cuptiSassMetricsGetProperties(&found));
        metrics[i] = (CUpti_SassMetrics_Config){found.metric.metricId,
                                                CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    return api.cuptiSassMetricsSetConfig(
        &PARAMETERS(CUpti_SassMetricsSetConfig_Params, .numOfMetricConfig = METRICS,
                    .pConfigs = metrics, .deviceIndex = (uint32_t)device));
}

CUptiResult begin_counting(CUcontext context) {
    const int device = current_device();
    if (device < 0)
        return CUPTI_ERROR_INVALID_DEVICE;
    CUPTI_TRY(configure(device));
    return api.cuptiSassMetricsEnable(
        &PARAMETERS(CUpti_SassMetricsEnable_Params, .ctx = context, .enableLazyPatching = true));
}

/* A row holds one metric of one instruction. */
static void log_row(const CUpti_SassMetrics_Data *row, size_t instances, uint32_t kernel) {
    uint64_t sums[METRICS] = {0};
    for (size_t i = 0; i < instances; i++)
        for (int metric = 0; metric < METRICS; metric++)
            if (row->pInstanceValues[i].metricId == metrics[metric].metricId)
                sums[metric] += row->pInstanceValues[i].value;
    const why_executions_record record = {
        .kernel = kernel, .offset = row->pcOffset, .warps = sums[WARPS], .lanes = sums[LANES]};
    if (record.warps || record.lanes)
        log_add(WHY_RECORD_EXECUTIONS, &record, sizeof record);
}

static CUptiResult log_counts(CUcontext context) {
    CUpti_SassMetricsGetDataProperties_Params size =
        PARAMETERS(CUpti_SassMetricsGetDataProperties_Params, .ctx = context);
    CUPTI_TRY(api.cuptiSassMetricsGetDataProperties(&size));
    const size_t count = size.numOfPatchedInstructionRecords, instances = size.numOfInstances;
    if (!count || !instances)
        return CUPTI_ERROR_UNKNOWN;
    CUpti_SassMetrics_Data *rows = calloc(count, sizeof *rows);
    CUpti_SassMetrics_InstanceValue *values = calloc(count * instances, sizeof *values);
    CUptiResult result = CUPTI_ERROR_OUT_OF_MEMORY;
    if (rows && values) {
        for (size_t i = 0; i < count; i++)
            rows[i].pInstanceValues = values + i * instances;
        result = api.cuptiSassMetricsFlushData(
            &PARAMETERS(CUpti_SassMetricsFlushData_Params, .ctx = context,
                        .numOfPatchedInstructionRecords = count, .numOfInstances = instances,
                        .pMetricsData = rows));
    }
    for (size_t i = 0; !result && i < count; i++)
        log_row(&rows[i], instances, log_name(rows[i].functionName));
    free(rows);
    free(values);
    return result;
}

CUptiResult end_counting(CUcontext context) {
    const CUptiResult result = log_counts(context);
    api.cuptiSassMetricsDisable(&PARAMETERS(CUpti_SassMetricsDisable_Params, .ctx = context));
    api.cuptiSassMetricsUnsetConfig(&PARAMETERS(CUpti_SassMetricsUnsetConfig_Params,
                                                .deviceIndex = (uint32_t)current_device()));
    return result;
}

#else

CUptiResult begin_counting(CUcontext context) {
    (void)context;
    return CUPTI_ERROR_API_NOT_IMPLEMENTED;
}

CUptiResult end_counting(CUcontext context) {
    (void)context;
    return CUPTI_ERROR_API_NOT_IMPLEMENTED;
}

#endif
