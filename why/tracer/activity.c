/* CUPTI's records are read as the versions of CUDA 12.0, which later ones only extend. */
#include "tracer.h"

#include <stdlib.h>

/* A buffer comes back only when all its work has ended, so a large one would lose more. */
enum { BUFFER_BYTES = 1 << 18 };

/* CUDA 13 delivers newer records. The last field that is read must not have moved. */
#if CUDA_VERSION >= 13000
_Static_assert(offsetof(CUpti_ActivityKernel10, name) == offsetof(CUpti_ActivityKernel9, name), "");
_Static_assert(offsetof(CUpti_ActivityMemcpy6, correlationId) ==
                   offsetof(CUpti_ActivityMemcpy5, correlationId),
               "");
_Static_assert(offsetof(CUpti_ActivityOverhead3, end) == offsetof(CUpti_ActivityOverhead, end), "");
#endif

/* Work that had not ended at the last flush has no times. */
static void add_timed(why_kind kind, const void *record, size_t size, uint64_t start,
                      uint64_t end) {
    if (start && end >= start)
        log_add(kind, record, size);
}

static void add_kernel(const CUpti_ActivityKernel9 *from) {
    const uint32_t name = log_name(from->name);
    const why_kernel_record kernel = {
        .correlation = from->correlationId,
        .start = from->start,
        .end = from->end,
        .name = name,
        .device = from->deviceId,
        .stream = from->streamId,
        .grid = {from->gridX, from->gridY, from->gridZ},
        .block = {from->blockX, from->blockY, from->blockZ},
        .registers = from->registersPerThread,
        .shared_bytes = from->staticSharedMemory + from->dynamicSharedMemory,
        .local_bytes = local_bytes_of(name),
    };
    add_timed(WHY_RECORD_KERNEL, &kernel, sizeof kernel, from->start, from->end);
}

static why_direction direction_of(int kind) {
    if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD || kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA)
        return WHY_UP;
    if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH || kind == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH)
        return WHY_DOWN;
    return WHY_WITHIN;
}

/* CUPTI's three records of copies have these fields in different places. */
#define ADD_COPY(from, ...)                                                                        \
    add_timed(WHY_RECORD_COPY,                                                                     \
              &(why_copy_record){.correlation = (from)->correlationId,                             \
                                 .start = (from)->start,                                           \
                                 .end = (from)->end,                                               \
                                 .bytes = (from)->bytes,                                           \
                                 .device = (from)->deviceId,                                       \
                                 .stream = (from)->streamId,                                       \
                                 __VA_ARGS__},                                                     \
              sizeof(why_copy_record), (from)->start, (from)->end)

static void add_copy(const CUpti_ActivityMemcpy5 *from) {
    ADD_COPY(from, .direction = direction_of(from->copyKind),
             .is_pageable = from->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                            from->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
}

static void add_overhead(const CUpti_ActivityOverhead *from) {
    /* The headers of CUDA 12.0 have no names for these. */
    enum { MODULE_LOADING = 4 << 16, FUNCTION_LOADING = 5 << 16 };
    if (!from->start || from->end < from->start)
        return;
    switch ((int)from->overheadKind) {
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:
        log_span(WHY_ROLE_JIT, from->start, from->end);
        break;
    case MODULE_LOADING:
    case FUNCTION_LOADING:
        log_span(WHY_ROLE_STARTUP, from->start, from->end);
        break;
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION:
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:
        log_span(WHY_ROLE_TRACING, from->start, from->end);
        break;
    default:
        break;
    }
}

static void add_record(const CUpti_Activity *record) {
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        add_kernel((const CUpti_ActivityKernel9 *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        add_copy((const CUpti_ActivityMemcpy5 *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        ADD_COPY((const CUpti_ActivityMemcpyPtoP4 *)record, .direction = WHY_WITHIN);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        ADD_COPY((const CUpti_ActivityMemset4 *)record, .direction = WHY_FILL);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        add_overhead((const CUpti_ActivityOverhead *)record);
        break;
    default:
        break;
    }
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used) {
    (void)size;
    if (log_is_ours()) {
        CUpti_Activity *record = NULL;
        while (cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
            add_record(record);
        size_t dropped = 0;
        cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
        log_dropped(dropped);
    }
    free(buffer);
}

CUptiResult watch_activity(void) {
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD};
    CUPTI_TRY(cupti.cuptiActivityRegisterTimestampCallback(rl_nanoseconds));
    CUPTI_TRY(cupti.cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
    for (size_t i = 0; i < COUNT(kinds); i++)
        CUPTI_TRY(cupti.cuptiActivityEnable(kinds[i]));
    return CUPTI_SUCCESS;
}
