/* An image filtered with random weights, which are not separable. */
#include "commands/bench/workload.h"

static void describe(bench_workload *work) {
    bench_host(work)->in[0] = bench_host(work)->out[0] = bench_shaped(work);
    work->extra = ridge_matrix(NULL, RIDGE_F64, work->kernel, work->kernel);
    work->steps = work->written = bench_elements(&work->shape);
    /* The library's bound, and as much again for the plain loop. */
    work->relative_error =
        2 * (double)(work->kernel * work->kernel + 2) * bench_epsilon(work->type);
    work->absolute_error = work->type == RIDGE_U8;
}

static ridge_status prepare(bench_workload *work) {
    bench_fill(&work->extra, 0xc0, 1 / (double)(work->kernel * work->kernel));
    return RIDGE_OK;
}

static ridge_status call(bench_workload *work, const bench_arrays *arrays) {
    return ridge_conv(work->context, &arrays->in[0], &work->extra, &arrays->out[0], NULL);
}

BENCH_INLINE void loop(bench_workload *work, ridge_type type, int64_t first, int64_t count) {
    const int64_t rows = work->shape.length[0], columns = work->shape.length[1];
    const int64_t channels = bench_channels(work), side = work->kernel;
    const void *image = bench_host(work)->in[0].data;
    const double *weights = work->extra.data;
    for (int64_t at = first; at < first + count; at++) {
        const int64_t channel = at % channels, pixel = at / channels;
        const int64_t top = pixel / columns - side / 2, left = pixel % columns - side / 2;
        double sum = 0;
        for (int64_t y = top; y < top + side; y++)
            for (int64_t x = left; x < left + side; x++)
                if (y >= 0 && y < rows && x >= 0 && x < columns)
                    sum += weights[(y - top) * side + x - left] *
                           bench_load(image, type, (y * columns + x) * channels + channel);
        bench_store(bench_host(work)->out[0].data, type, at, type == RIDGE_U8 ? sum + 0.5 : sum);
    }
}

static void plain(bench_workload *work, int64_t first, int64_t count) {
    BENCH_TYPED(loop, work, first, count);
}

const bench_operation bench_conv = {
    .name = "conv",
    .summary = "not separable",
    .types = "f32|f64|u8",
    .shapes = "ROWSxCOLUMNS or ROWSxCOLUMNSxCHANNELS",
    .least_axes = 2,
    .most_axes = 3,
    .is_representative = true,
    .kernel = 15,
    .describe = describe,
    .prepare = prepare,
    .call = call,
    .plain = plain,
};
