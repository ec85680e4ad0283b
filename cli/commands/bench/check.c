/* Checking outputs at a cost that does not grow with them: short runs of elements, spread evenly
 * up to the last, are compared with the plain loop's. */
#include "commands/bench/workload.h"

#include <string.h>

enum { RUN = 8, RUNS = BENCH_SAMPLES / RUN };

/* The sampled elements, as a matrix with a row for each run. */
static ridge_array sampled(const bench_workload *work, const ridge_array *output) {
    const int64_t written = work->written, size = ridge_type_size(output->type);
    const bool is_all = written <= BENCH_SAMPLES;
    /* Lengthening the stride would pass the end, so the runs start late by what is left over. */
    const int64_t step = is_all ? written : (written - RUN) / (RUNS - 1);
    const int64_t first = is_all ? 0 : (written - RUN) % (RUNS - 1);
    ridge_array view = ridge_matrix((char *)output->data + first * size, output->type,
                                    is_all ? 1 : RUNS, is_all ? written : RUN);
    view.memory = output->memory;
    view.strides[0] = step * size;
    return view;
}

static ridge_array packed(const ridge_array *view, void *storage) {
    return ridge_matrix(storage, view->type, view->shape[0], view->shape[1]);
}

static bool has_output(bench_workload *work, int i) {
    return i < BENCH_MAX_OUTPUTS && bench_host(work)->out[i].type && work->written;
}

void bench_expect(bench_workload *work) {
    for (int i = 0; has_output(work, i); i++) {
        const ridge_array *output = &bench_host(work)->out[i];
        const ridge_array view = sampled(work, output);
        double *expected = work->expected[i];
        for (int64_t run = 0; run < view.shape[0]; run++) {
            const char *start = (char *)view.data + run * view.strides[0];
            const int64_t first = (start - (char *)output->data) / view.strides[1];
            if (!work->operation->is_whole)
                work->operation->plain(work, first, view.shape[1]);
            for (int64_t j = 0; j < view.shape[1]; j++)
                *expected++ = bench_load(start, view.type, j);
        }
    }
}

ridge_status bench_spoil(bench_workload *work, ridge_memory memory) {
    char ones[BENCH_SAMPLES * sizeof(double)]; /* NaN, as a float. */
    memset(ones, 0xff, sizeof ones);
    work->result = 0;
    ridge_status status = RIDGE_OK;
    for (int i = 0; has_output(work, i) && !status; i++) {
        const ridge_array view = sampled(work, &work->arrays[memory].out[i]);
        const ridge_array source = packed(&view, ones);
        status = ridge_copy(work->context, &source, &view);
    }
    return status;
}

static bool is_close(const bench_workload *work, double value, double expected) {
    return fabs(value - expected) <= work->absolute_error + work->relative_error * fabs(expected);
}

ridge_status bench_check(bench_workload *work, ridge_memory memory) {
    bool is_right = is_close(work, work->result, work->expected_result);
    for (int i = 0; has_output(work, i); i++) {
        double storage[BENCH_SAMPLES] = {0};
        const ridge_array view = sampled(work, &work->arrays[memory].out[i]);
        const ridge_array samples = packed(&view, storage);
        const ridge_status status = ridge_copy(work->context, &view, &samples);
        if (status)
            return status;
        for (int64_t j = 0; j < view.shape[0] * view.shape[1]; j++)
            is_right &= is_close(work, bench_load(storage, view.type, j), work->expected[i][j]);
    }
    return is_right ? RIDGE_OK : RIDGE_ERROR_VERIFY;
}
