/* What the CPU's ways to convolve share. */
#ifndef RL_OPS_CONV_CPU_H
#define RL_OPS_CONV_CPU_H

#include "ops/conv/conv.h"
#include "window/filter.h"

#define rl_conv_directly SIMD_NAME(rl_conv_directly)
#define rl_conv_prepare_small SIMD_NAME(rl_conv_prepare_small)
#define rl_conv_prepare_narrow SIMD_NAME(rl_conv_prepare_narrow)
#define rl_conv_prepare_fft SIMD_NAME(rl_conv_prepare_fft)
#define rl_conv_failing_share SIMD_NAME(rl_conv_failing_share)

/* Computes a box of outputs of any width, but no higher than a direct tile. */
void rl_conv_directly(const rl_job *job, const rl_tile *tile, const rl_box *outputs);

/* Each turns a job->cpu that is ready for the direct kernel into one for its own. The last does so
 * only if the job suits it. */
void rl_conv_prepare_fft(rl_job *job);
void rl_conv_prepare_narrow(rl_job *job);
void rl_conv_prepare_small(rl_job *job, rl_conv_plan *plan);

/* The share of outputs that the FFT of fft.h is likely to leave to direct sums, with this margin.
 * It is a fixed guess for an image that cannot be sampled. */
double rl_conv_failing_share(const ridge_array *array, double margin);

/* ---- For the kernels that go line by line ---- */

typedef struct rl_line_tile {
    rl_image image, out;
    rl_strip input, output;
    int64_t first_row, end_row;
    int64_t width; /* Values in a line of the output. */
} rl_line_tile;

static inline rl_line_tile rl_line_tile_of(const rl_job *job, const rl_tile *tile) {
    const rl_conv_plan *plan = job->plan;
    const rl_box *box = tile->box;
    const rl_strip strip = {box->first[RL_COLUMN], box->count[RL_COLUMN], box->count[RL_CHANNEL]};
    return (rl_line_tile){
        rl_conv_input(job, tile->views, box, 0),
        rl_conv_output(job, tile->views, box),
        {strip.first_column - plan->left, strip.columns + plan->kernel.columns - 1, strip.channels},
        strip,
        box->first[RL_ROW],
        box->first[RL_ROW] + box->count[RL_ROW],
        strip.columns * strip.channels};
}

/* A line has about `values`. */
static inline void rl_conv_size_line_tiles(rl_job *job, int64_t values, int64_t rows) {
    const rl_conv_plan *plan = job->plan;
    job->cpu.tile[RL_ROW] = rows;
    job->cpu.grain[RL_ROW] = 4 * plan->kernel.rows;
    job->cpu.grain[RL_COLUMN] = RL_CACHE_LINE;
    job->cpu.tile[RL_COLUMN] =
        rl_min(rl_max(values / job->cpu.tile[RL_CHANNEL], RL_CACHE_LINE), job->extent[RL_COLUMN]);
}

/* From one line to the next: an odd number of cache lines, with `slack` values to spare. */
static inline int64_t rl_conv_line_bytes(const rl_job *job, int64_t value_bytes, int64_t slack) {
    const rl_conv_plan *plan = job->plan;
    const int64_t values =
        (job->cpu.tile[RL_COLUMN] + plan->kernel.columns - 1) * job->cpu.tile[RL_CHANNEL] + slack;
    return (rl_ceil_div(values * value_bytes, RL_CACHE_LINE) | 1) * RL_CACHE_LINE;
}

static inline bool rl_has_dense_lines(const rl_image *image, int64_t channels) {
    const int size = rl_size_of(image->type);
    return image->columns.stride == channels * size &&
           (channels == 1 || image->channel_stride == size);
}

#endif
