/* The score of two images, without a map. They repeat a random tile, so one tile's windows give the
 * score of any size. */
#include "commands/bench/workload.h"

#include <string.h>

enum { SIDE = 11, TILE_ROWS = 37, TILE_COLUMNS = 41 };

static int64_t windows_along(const bench_workload *work, int axis) {
    return work->shape.length[axis] - SIDE + 1;
}

static double range_of(const bench_workload *work) {
    return work->type == RIDGE_U8 ? 255 : 1;
}

static void describe(bench_workload *work) {
    bench_host(work)->in[0] = bench_host(work)->in[1] = bench_shaped(work);
    work->steps = windows_along(work, 0) * windows_along(work, 1) * bench_channels(work);
    work->absolute_error = work->type == RIDGE_F64 ? 1e-10 : 1e-5;
}

/* Sums the windows' values into work->result. */
BENCH_INLINE void loop(bench_workload *work, ridge_type type, int64_t first, int64_t count) {
    const int64_t columns = work->shape.length[1], channels = bench_channels(work);
    const int64_t across = windows_along(work, 1);
    const ridge_array *images = bench_host(work)->in;
    const double *weights = work->extra.data;
    const double c1 = pow(0.01 * range_of(work), 2), c2 = pow(0.03 * range_of(work), 2);
    work->result = 0;
    for (int64_t at = first; at < first + count; at++) {
        const int64_t channel = at % channels, window = at / channels;
        const int64_t corner = window / across * columns + window % across;
        double ma = 0, mb = 0, aa = 0, bb = 0, ab = 0;
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                const int64_t i = (corner + y * columns + x) * channels + channel;
                const double w = weights[y * SIDE + x];
                const double a = bench_load(images[0].data, type, i);
                const double b = bench_load(images[1].data, type, i);
                ma += w * a, mb += w * b, aa += w * a * a, bb += w * b * b, ab += w * a * b;
            }
        work->result += (2 * ma * mb + c1) * (2 * (ab - ma * mb) + c2) /
                        ((ma * ma + mb * mb + c1) * (aa - ma * ma + bb - mb * mb + c2));
    }
}

static void plain(bench_workload *work, int64_t first, int64_t count) {
    BENCH_TYPED(loop, work, first, count);
}

/* The second image is the first with noise. */
static void tile_images(bench_workload *work) {
    const ridge_array *images = bench_host(work)->in;
    const int64_t channels = bench_channels(work), width = work->shape.length[1] * channels;
    for (int64_t y = 0; y < work->shape.length[0]; y++)
        for (int i = 0; i < 2; i++) {
            char *row = (char *)images[i].data + y * images[i].strides[0];
            if (y >= TILE_ROWS) {
                memcpy(row, row - TILE_ROWS * images[i].strides[0], (size_t)images[i].strides[0]);
                continue;
            }
            for (int64_t x = 0; x < width; x++) {
                const uint64_t key = (uint64_t)(x % (TILE_COLUMNS * channels) * TILE_ROWS + y);
                const double value = 0.75 * bench_random(key) + 0.25 * i * bench_random(~key);
                bench_store(row, work->type, x, range_of(work) * value);
            }
        }
}

static ridge_status prepare(bench_workload *work) {
    const ridge_status status = ridge_named_kernel(work->context, "gaussian:11:1.5", &work->extra);
    if (status)
        return status;
    tile_images(work);
    const int64_t down = windows_along(work, 0), across = windows_along(work, 1);
    const int64_t channels = bench_channels(work);
    for (int64_t y = 0; y < down && y < TILE_ROWS; y++)
        for (int64_t x = 0; x < across && x < TILE_COLUMNS; x++) {
            const int64_t copies =
                ((down - y - 1) / TILE_ROWS + 1) * ((across - x - 1) / TILE_COLUMNS + 1);
            plain(work, (y * across + x) * channels, channels);
            work->expected_result += work->result * (double)copies / (double)work->steps;
        }
    return RIDGE_OK;
}

static ridge_status call(bench_workload *work, const bench_arrays *arrays) {
    const ridge_ssim_options options = {.size = sizeof options, .range = range_of(work)};
    ridge_ssim_result result = {.size = sizeof result};
    const ridge_status status =
        ridge_ssim(work->context, &arrays->in[0], &arrays->in[1], NULL, &result, &options);
    work->result = result.ssim;
    return status;
}

const bench_operation bench_ssim = {
    .name = "ssim",
    .summary = "Gaussian 11, no map",
    .types = "f32|f64|u8",
    .shapes = "ROWSxCOLUMNS or ROWSxCOLUMNSxCHANNELS, from 11x11",
    .least_axes = 2,
    .most_axes = 3,
    .least_length = SIDE,
    .describe = describe,
    .prepare = prepare,
    .is_whole = true,
    .call = call,
    .plain = plain,
};
