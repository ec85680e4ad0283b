/* Large kernels by FFT, with overlap-save: the method and its error bound, for both devices.
 *
 * A block of 128 rows is transformed down its columns only. That leaves each of 64 frequencies with
 * a short complex filter along its row, so an output costs about 2 FMAs for each column of the
 * kernel, and nothing is transposed. A kernel of more than 65 rows is a sum of shorter ones.
 *
 * The transform takes a column as a polynomial modulo z^128 + 1. Its coefficients are real, so the
 * remainder modulo z^64 - i says everything: point m is row m + i * row (m + 64). Six rounds then
 * split each modulus z^2n - r into z^n - w and z^n + w, where w * w = r. Numbered as in a heap, the
 * modulus at node m has the twiddle w[m], and its halves are the nodes 2m and 2m + 1.
 *
 * An FFT's error depends on the whole column, whereas ridge_conv's bound depends on the window
 * alone. So each output is tested. Its error is at most `error_per_norm` times the largest
 * Euclidean norm of the columns that feed it, and it stands if
 *   1. it is so large that the bound must be larger than that error, or
 *   2. it is to be an integer, and no value within the error rounds to another one, or
 *   3. a second pass, over the absolute values of pixels and weights, is that large.
 * Where none holds, the direct kernel does a fixed cell of outputs again. A column with a NaN or an
 * infinity has no finite norm, and so fails every test. */
#ifndef RL_OPS_CONV_FFT_H
#define RL_OPS_CONV_FFT_H

#include "base/common.h"

enum {
    RL_FFT_ROWS = 128,
    RL_FFT_POINTS = RL_FFT_ROWS / 2,
    RL_FFT_RADIX = 8, /* Two passes of three rounds. */
    RL_FFT_BLOCK_ROWS = 65,
    RL_FFT_COLUMNS = 64, /* Of a cell. */
    RL_FFT_TAP_GROUP = 8,
    /* The CPU takes this many taps at a time, and among them every RL_FFT_TAP_STRIDEth in turn. */
    RL_FFT_CPU_TAPS = 64,
    RL_FFT_TAP_STRIDE = 16,
};

/* A spectrum is lines of RL_FFT_POINTS complex values in the arithmetic type. The first holds the
 * twiddles. Then comes one for each column of each block of the kernel's rows. */
typedef struct rl_fft_params {
    int32_t block_rows;
    int32_t taps;          /* The kernel's columns, padded with zeros to whole groups. */
    int32_t absolute_line; /* Where the lines of the weights' absolute values start. */
    int32_t lines;
    double error_per_norm;
    double least_per_error; /* An output passes if it is this many times its error. */
    double least_square;    /* Added to a squared norm, to cover whatever underflows. */
} rl_fft_params;

/* The rows of outputs that one transform yields. */
RL_INLINE int rl_fft_step(const rl_fft_params *params) {
    return RL_FFT_ROWS - (params->block_rows - 1);
}

#endif
