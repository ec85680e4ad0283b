/* Making a workload's arrays, in each memory. */
#include "commands/bench/workload.h"

#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

enum { ARRAYS = BENCH_MAX_INPUTS + BENCH_MAX_OUTPUTS };

static ridge_array *array_at(bench_arrays *arrays, int i) {
    return i < BENCH_MAX_INPUTS ? &arrays->in[i] : &arrays->out[i - BENCH_MAX_INPUTS];
}

static int64_t bytes_of(const ridge_array *array) {
    int64_t bytes = ridge_type_size(array->type);
    for (int axis = 0; axis < array->ndim; axis++)
        bytes *= array->shape[axis];
    return bytes;
}

double bench_bytes(const bench_workload *work) {
    bench_workload described = *work;
    work->operation->describe(&described);
    int64_t bytes = bytes_of(&described.extra);
    for (int i = 0; i < ARRAYS; i++)
        bytes += bytes_of(array_at(bench_host(&described), i));
    return (double)bytes;
}

void bench_fill(const ridge_array *array, uint64_t seed, double limit) {
    /* Copying is faster than drawing. The period is prime, so rows do not line up with it, and far
     * longer than a branch predictor can learn. */
    static const int64_t period = 1000003;
    const int64_t size = ridge_type_size(array->type), count = bytes_of(array) / size;
    for (int64_t i = 0; i < count && i < period; i++)
        bench_store(array->data, array->type, i, limit * bench_random(seed << 32 | (uint64_t)i));
    for (int64_t at = period; at < count; at += period)
        memcpy((char *)array->data + at * size, array->data,
               (size_t)(size * (count - at < period ? count - at : period)));
}

cli_status bench_create(const cli_session *session, bench_workload *work) {
    const double bytes = bench_bytes(work), capacity = rl_available_memory();
    if (bytes > capacity)
        return CLI_FAIL(CLI_FAILED,
                        "%s at this size needs %.3g GB of memory and %.3g GB is free; choose a "
                        "smaller one",
                        work->operation->name, bytes / 1e9, capacity / 1e9);
    work->operation->describe(work);
    if (work->extra.type)
        CLI_TRY(cli_check(session, ridge_alloc(work->context, &work->extra)));
    for (int i = 0; i < ARRAYS; i++) {
        ridge_array *array = array_at(bench_host(work), i);
        if (!array->type)
            continue;
        CLI_TRY(cli_check(session, ridge_alloc(work->context, array)));
        if (i < BENCH_MAX_INPUTS)
            bench_fill(array, (uint64_t)i + 1, bench_range(array->type));
    }
    if (work->operation->prepare)
        CLI_TRY(cli_check(session, work->operation->prepare(work)));
    bench_expect(work);
    return CLI_DONE;
}

static void release_arrays(bench_workload *work, ridge_memory memory) {
    for (int i = 0; i < ARRAYS; i++)
        ridge_free(work->context, array_at(&work->arrays[memory], i));
}

void bench_release(bench_workload *work) {
    ridge_query_free(work->query);
    ridge_free(work->context, &work->extra);
    for (int memory = 0; memory < BENCH_MEMORIES; memory++)
        release_arrays(work, memory);
}

ridge_status bench_place(bench_workload *work, ridge_memory memory) {
    if (work->arrays[memory].in[0].data)
        return RIDGE_OK;
    ridge_status status = RIDGE_OK;
    for (int i = 0; i < ARRAYS && !status; i++) {
        const ridge_array *host = array_at(bench_host(work), i);
        if (!host->type)
            continue;
        ridge_array placed = *host;
        placed.data = NULL;
        placed.memory = memory;
        status = ridge_alloc(work->context, &placed);
        *array_at(&work->arrays[memory], i) = placed;
        if (!status && i < BENCH_MAX_INPUTS)
            status = ridge_copy(work->context, host, &placed);
    }
    if (status)
        release_arrays(work, memory);
    return status;
}
