/* Deciding whether an FFT pays, its error bound, and its twiddles. fft.h describes the method. */
#include "base/double_double.h"
#include "cpu/detect.h"
#include "ops/conv/conv.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_LINES = 1 << 16, LINE_BYTES = RL_FFT_ROWS * sizeof(double) };

/* For each value: six rounds of 4 forward, and of 2.5 back. */
enum { FLOPS_OF_THE_TRANSFORMS = 39 };

/* What a device spends on one row of a transform, in the time of a direct kernel's FMA. An FFT must
 * also leave a margin: how much darker than its column a window can be and still pass. The less it
 * gains, the more margin it needs to repay the cells that fail. A GPU needs much in any case,
 * because its cells are large, and one that fails holds up the launch. */
typedef struct costs {
    double per_block, per_tap;
    double least_margin, least_margin_times_gain;
} costs;
static const costs on_cpu = {80, 1.7, 1.8, 6}, on_gpu = {150, 2.6, 5.5, 0};

/* The rows that are transformed for each row of outputs. */
static double rows_per_row(const rl_fft_params *params, int64_t rows, int64_t out_rows) {
    const int64_t transforms =
        rl_ceil_div(out_rows, rl_fft_step(params)) * rl_ceil_div(rows, params->block_rows);
    return (double)transforms * RL_FFT_ROWS / (double)out_rows;
}

/* What an output costs, or 0 if direct sums are better. Values of both signs need the second pass,
 * and must not lose by it. */
static double cost_if_it_pays(const costs *device, const rl_fft_params *params, int64_t rows,
                              int64_t columns, int64_t out_rows, double margin) {
    const double cost = rows_per_row(params, rows, out_rows) *
                        (device->per_block + device->per_tap * (double)columns);
    const double gain = (double)(rows * columns) / cost;
    const bool pays = gain > 2 && margin >= device->least_margin &&
                      margin * gain >= device->least_margin_times_gain;
    return pays ? cost : 0;
}

int64_t rl_conv_size_fft(rl_conv_plan *plan, int64_t rows, int64_t columns, int64_t out_rows) {
    rl_fft_params *params = &plan->fft;
    params->block_rows = (int32_t)rl_even_piece(rows, RL_FFT_BLOCK_ROWS);
    params->taps = (int32_t)rl_round_up(columns, RL_FFT_TAP_GROUP);
    const int64_t lines = rl_ceil_div(rows, params->block_rows) * params->taps;
    if (lines > MOST_LINES || !cost_if_it_pays(&on_cpu, params, rows, columns, out_rows, INFINITY))
        return 0;
    params->lines = 1 + (int32_t)lines;
    return (1 + 2 * lines) * LINE_BYTES;
}

/* In units of the rounding error u, relative to the product of a column's norm and its weights'.
 * A twiddle is off by 0.71. So a forward round, with its two FMAs, adds 2.71 to the norm's error,
 * and an inverse round, with its sum and its complex product, adds 3.71 to each path. A tap's
 * product is then in the sum during two roundings for itself and for each later tap. */
static double error_per_norm(const rl_weights *kernel, int64_t block_rows, bool is_f64) {
    const double u = (is_f64 ? DBL_EPSILON : FLT_EPSILON) / 2, forward = 6 * 2.71;
    const double transforms = forward + (is_f64 ? forward : 1) + 6 * 3.71;
    const double all_sums = 2 * (double)(rl_ceil_div(kernel->rows, block_rows) * kernel->columns);
    double totals[2] = {0}; /* In the GPU's order of taps, and in the CPU's. */
    double sums = all_sums;
    for (int64_t top = 0; top < kernel->rows; top += block_rows)
        for (int64_t left = 0; left < kernel->columns; left += RL_FFT_CPU_TAPS) {
            const int64_t count = rl_min(RL_FFT_CPU_TAPS, kernel->columns - left);
            double squares[RL_FFT_CPU_TAPS] = {0};
            for (int64_t i = top; i < rl_min(top + block_rows, kernel->rows); i++) {
                const double *weights = kernel->matrix + i * kernel->columns + left;
                for (int64_t j = 0; j < count; j++)
                    squares[j] += weights[j] * weights[j];
            }
            const double first_sums = sums;
            for (int64_t first = 0; first < RL_FFT_TAP_STRIDE; first++)
                for (int64_t j = first; j < count; j += RL_FFT_TAP_STRIDE) {
                    totals[0] += (transforms + first_sums - 2 * (double)j) * sqrt(squares[j]);
                    totals[1] += (transforms + sums) * sqrt(squares[j]);
                    sums -= 2;
                }
        }
    /* These cover errors of errors, and the rounding of the tests themselves. */
    return 1.01 * u * fmax(totals[0], totals[1]) / (1 - all_sums * u);
}

void rl_conv_plan_fft(rl_conv_plan *plan, int isa, int64_t out_rows, bool is_f64) {
    const rl_weights *kernel = &plan->kernel;
    rl_fft_params *params = &plan->fft;
    if (!params->lines || kernel->separable)
        return;
    double magnitude = 0;
    bool has_negative = false;
    for (int64_t i = 0; i < kernel->count; i++) {
        magnitude += fabs(kernel->matrix[i]);
        has_negative |= kernel->matrix[i] < 0;
    }
    /* Within this range nothing overflows before a squared norm does, or underflows visibly. */
    if (!(magnitude > 0x1p-30 && magnitude < 0x1p30))
        return;
    params->least_square = is_f64 ? 0x1p-900 : 0x1p-100;
    /* Without FMAs each product is rounded too. */
    params->error_per_norm =
        error_per_norm(kernel, params->block_rows, is_f64) * (isa == RL_ISA_GENERIC ? 1.6 : 1);
    const double allowed = (double)kernel->count * (is_f64 ? DBL_EPSILON : FLT_EPSILON);
    params->least_per_error = 1 + 1 / allowed;

    const double margin = allowed * magnitude / (params->error_per_norm * sqrt(RL_FFT_ROWS));
    plan->cpu_fft_fmas =
        cost_if_it_pays(&on_cpu, params, kernel->rows, kernel->columns, out_rows, margin);
    if (!plan->cpu_fft_fmas)
        return;
    plan->fft_margin = margin;
    plan->gpu_uses_fft =
        cost_if_it_pays(&on_gpu, params, kernel->rows, kernel->columns, out_rows, margin) > 0;
    plan->fft_flops = rows_per_row(params, kernel->rows, out_rows) *
                      (FLOPS_OF_THE_TRANSFORMS + 4 * (double)kernel->columns);
    plan->unit_rows = rl_fft_step(params);
    plan->unit_columns = RL_FFT_COLUMNS;
    params->absolute_line = has_negative ? params->lines : 1;
    params->lines += params->absolute_line - 1;
}

/* Each angle is half its parent's, with a quarter turn more for an odd node. The half-angle
 * formulas in double-double give the nearest doubles, which the error bound counts on. */
void rl_fft_twiddles(int64_t count, double *twiddles, void *work) {
    const rl_dd half = {0.5};
    rl_dd *cosines = work;
    cosines[0] = (rl_dd){0};
    for (int64_t node = 0; node < count; node += 2) {
        const rl_dd parent = rl_dd_multiply(cosines[node / 2], half);
        const rl_dd cosine = rl_dd_sqrt(rl_dd_add(half, parent));
        const rl_dd sine = rl_dd_sqrt(rl_dd_add(half, rl_dd_negate(parent)));
        const double re = rl_dd_value(cosine), im = rl_dd_value(sine);
        cosines[node] = cosine;
        cosines[node + 1] = node ? rl_dd_negate(sine) : cosine;
        memcpy(twiddles + 2 * node, (double[]){re, im, node ? -im : re, node ? re : im},
               4 * sizeof *twiddles);
    }
}
