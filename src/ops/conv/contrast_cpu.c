/* Estimating from a sample of rows how many of an FFT's outputs will fail the tests of fft.h. */
#include "ops/conv/cpu.h"

#include <math.h>

/* A piece of a row stands in for the column of one transform, and a run of it for a window. */
enum { PIECE = RL_FFT_ROWS, RUN = 32, ROWS_PER_SAMPLE = 64, MOST_SAMPLES = 256 };

SIMD_INLINE real total_of(vec values) {
    real total = 0;
    for (int lane = 0; lane < VEC_LANES; lane++)
        total += values[lane];
    return total;
}

/* How many pieces fail because of this one. What is bright in it is taken to be as high as it is
 * wide, and spoils a whole transform, of which a sampled row meets only that share. */
static double failures_of(real *piece, int64_t runs, double margin) {
    for (int64_t x = 0; x < runs * RUN; x++)
        piece[x] = SIMD_PICK(fabsf, fabs)(piece[x]);
    vec lane_squares = {0};
    double total = 0, darkest = INFINITY;
    for (int64_t run = 0; run < runs; run++) {
        vec sums = {0};
        for (int x = 0; x < RUN; x += VEC_LANES) {
            const vec values = vec_load(piece + run * RUN + x);
            sums += values;
            lane_squares += values * values;
        }
        const double sum = total_of(sums);
        total += sum;
        darkest = sum < darkest ? sum : darkest;
    }
    const double squares = total_of(lane_squares);
    if (margin * darkest > RUN * sqrt(squares / (double)(runs * RUN)))
        return 0;
    /* A black region is wide, and the sample meets its pieces themselves. Otherwise the width is
     * the participation ratio, or one pixel for a NaN. */
    return darkest == 0 ? 1 : PIECE / fmax(total * total / squares, 1);
}

/* The image whose rows include the one of this number, counted through every other axis. */
static rl_image image_at(const ridge_array *array, int64_t number) {
    rl_image image = {.data = array->data,
                      .rows = {array->shape[RL_ROW], 0, array->strides[RL_ROW]},
                      .columns = {array->shape[RL_COLUMN], 0, array->strides[RL_COLUMN]},
                      .type = array->type};
    number /= array->shape[RL_ROW];
    for (int axis = 0; axis < array->ndim; axis++)
        if (axis != RL_ROW && axis != RL_COLUMN) {
            image.data += number % array->shape[axis] * array->strides[axis];
            number /= array->shape[axis];
        }
    return image;
}

double rl_conv_failing_share(const ridge_array *array, double margin) {
    const int64_t columns = array->shape[RL_COLUMN] / RUN * RUN;
    if (array->memory == RIDGE_MEMORY_GPU || !columns || !rl_element_count(array))
        return 0.25;
    const int64_t rows = rl_element_count(array) / array->shape[RL_COLUMN];
    const int64_t samples = rl_clamp(rows / ROWS_PER_SAMPLE, 1, MOST_SAMPLES);
    _Alignas(RL_CACHE_LINE) real piece[PIECE + 2 * VEC_LANES];
    double failures = 0;
    for (int64_t i = 0; i < samples; i++) {
        const int64_t row = (2 * i + 1) * rows / (2 * samples);
        const rl_image image = image_at(array, row);
        for (int64_t x = 0; x < columns; x += PIECE) {
            const rl_strip strip = {x, rl_min(PIECE, columns - x), 1};
            rl_load_line(piece, &image, row % image.rows.length, &strip);
            failures += failures_of(piece, strip.columns / RUN, margin);
        }
    }
    return fmin(failures / (double)(samples * rl_ceil_div(columns, PIECE)), 1);
}
