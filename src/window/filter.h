/* The CPU's sliding-window sum over a tile's lines. */
#ifndef RL_WINDOW_FILTER_H
#define RL_WINDOW_FILTER_H

#include "window/lines.h"

#define rl_filter SIMD_NAME(rl_filter)

enum {
    /* A band of this many rows, one vector wide, is summed in registers. With RL_TAP_ROWS weights
     * beside it and one register for the pixel, that fills the 16 registers of AVX2, and gives
     * 50 FMAs for 19 loads; with 32 registers, 128 FMAs for 31 loads. */
    RL_BAND_ROWS = VEC_REGISTERS >= 32 ? 16 : 10,
    RL_TAP_ROWS = VEC_REGISTERS >= 32 ? 8 : 5,

    /* From one line to the next. A constant, so that a band's rows are fixed offsets from one
     * pointer; an odd number of cache lines, so that they fall into different cache sets. */
    RL_PITCH = 37 * RL_CACHE_LINE / sizeof(real),
};

/* A block of weights, and how far apart the pixels of one channel are in a line. */
typedef struct rl_taps {
    const real *weights;
    int64_t rows, columns, pitch;
    int64_t spacing;
} rl_taps;

/* out[y][x] = the sum of weights[i][j] * in[y + i][x + j * spacing], added to what `out` holds if
 * `accumulate`, for `rows` lines of `width` values rounded up to whole vectors. Each sum's order
 * depends on the taps alone. Steps both of `ahead` once for each vector of a whole band. */
void rl_filter(real *out, const real *in, int64_t rows, int64_t width, const rl_taps *taps,
               bool accumulate, rl_lookahead ahead[2]);

#endif
