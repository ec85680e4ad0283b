/* The spectrum of a kernel, as fft.h lays it out. It is computed in f64 for either precision. */
#include "ops/conv/butterflies.h"
#include "ops/conv/conv.h"
#include "os/threads.h"

#include <math.h>

#if SIMD_BITS == 64

static double twiddles[2 * RL_FFT_POINTS];

static void compute_twiddles(void) {
    rl_fft_twiddles(RL_FFT_POINTS, twiddles, (double[2 * RL_FFT_POINTS]){0});
}

static void put(void *spectrum, bool is_f64, int64_t index, double re, double im) {
    if (is_f64)
        memcpy((double *)spectrum + 2 * index, (double[]){re, im}, 2 * sizeof(double));
    else
        memcpy((float *)spectrum + 2 * index, (float[]){(float)re, (float)im}, 2 * sizeof(float));
}

/* A product of polynomials convolves, so the rows are reversed. The weights also take the inverse
 * transform's scale. */
static void transform_block(const rl_conv_plan *plan, bool is_f64, int64_t top, int64_t line,
                            bool absolute) {
    const rl_weights *kernel = &plan->kernel;
    const int64_t rows = rl_min(plan->fft.block_rows, kernel->rows - top);
    for (int64_t left = 0; left < plan->fft.taps; left += VEC_LANES) {
        _Alignas(VEC_BYTES) double values[RL_FFT_ROWS][VEC_LANES] = {0};
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < rl_min(VEC_LANES, kernel->columns - left); j++) {
                const double weight = kernel->matrix[(top + i) * kernel->columns + left + j];
                values[plan->fft.block_rows - 1 - i][j] =
                    (absolute ? fabs(weight) : weight) / RL_FFT_POINTS;
            }
        transform_columns((double *)values, VEC_LANES, twiddles, false);
        for (int64_t j = 0; j < VEC_LANES; j++)
            for (int point = 0; point < RL_FFT_POINTS; point++)
                put(kernel->spare, is_f64, (line + left + j) * RL_FFT_POINTS + point,
                    values[point][j], values[point + RL_FFT_POINTS][j]);
    }
}

static void compute(const rl_conv_plan *plan, bool is_f64) {
    _Static_assert(RL_FFT_TAP_GROUP % VEC_LANES == 0, "taps are whole vectors");
    static rl_once once = RL_ONCE_INIT;
    rl_call_once(&once, compute_twiddles);
    for (int node = 0; node < RL_FFT_POINTS; node++)
        put(plan->kernel.spare, is_f64, node, twiddles[2 * node], twiddles[2 * node + 1]);
    int64_t line = 1;
    for (int absolute = 0; line < plan->fft.lines; absolute++)
        for (int64_t top = 0; top < plan->kernel.rows; top += plan->fft.block_rows) {
            transform_block(plan, is_f64, top, line, absolute);
            line += plan->fft.taps;
        }
}

const rl_conv_spectrum_cpu SIMD_NAME(rl_conv_spectrum_kernels) = {compute};

#endif
