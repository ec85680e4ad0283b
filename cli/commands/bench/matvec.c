/* A row-major matrix times a vector. */
#include "commands/bench/workload.h"

static void describe(bench_workload *work) {
    const int64_t rows = work->shape.length[0], columns = work->shape.length[1];
    const bool is_exact = work->type == RIDGE_I32;
    bench_host(work)->in[0] = bench_shaped(work);
    bench_host(work)->in[1] = bench_vector(work->type, columns);
    bench_host(work)->out[0] = bench_vector(is_exact ? RIDGE_I64 : work->type, rows);
    work->steps = work->written = rows;
    /* The library's bound, and as much again for the plain loop. */
    work->relative_error = is_exact ? 0 : 2 * (double)(columns + 4) * bench_epsilon(work->type);
}

static ridge_status call(bench_workload *work, const bench_arrays *arrays) {
    return ridge_matvec(work->context, &arrays->in[0], &arrays->in[1], &arrays->out[0], NULL);
}

BENCH_INLINE void loop(bench_workload *work, ridge_type type, int64_t first, int64_t count) {
    const int64_t columns = work->shape.length[1];
    const void *a = bench_host(work)->in[0].data, *x = bench_host(work)->in[1].data;
    void *y = bench_host(work)->out[0].data;
    for (int64_t i = first; i < first + count; i++)
        if (type == RIDGE_I32) {
            int64_t sum = 0;
            for (int64_t j = 0; j < columns; j++)
                sum += (int64_t)((const int32_t *)a)[i * columns + j] * ((const int32_t *)x)[j];
            ((int64_t *)y)[i] = sum;
        } else {
            double sum = 0;
            for (int64_t j = 0; j < columns; j++)
                sum += bench_load(a, type, i * columns + j) * bench_load(x, type, j);
            bench_store(y, type, i, sum);
        }
}

static void plain(bench_workload *work, int64_t first, int64_t count) {
    BENCH_TYPED(loop, work, first, count);
}

const bench_operation bench_matvec = {
    .name = "matvec",
    .summary = "row-major",
    .types = "f32|f64|i32",
    .shapes = "ROWSxCOLUMNS",
    .least_axes = 2,
    .most_axes = 2,
    .is_representative = true,
    .describe = describe,
    .call = call,
    .plain = plain,
};
