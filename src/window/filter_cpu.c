/* Weights are taken a column at a time. One load then feeds an FMA for each weight in the column,
 * whatever the kernel's width, and interleaved channels only change the step between columns. */
#include "window/filter.h"

/* A lone row has no neighbours to share loads with; this many vectors hide the FMA's latency. */
enum { ROW_VECTORS = 8, SHORT_BAND_ROWS = 4 };

SIMD_INLINE void add_tap_rows(vec *sums, const real *in, const real *weights, const rl_taps *taps,
                              const int tap_rows, const int rows, const int vectors) {
    const int64_t pitch = taps->pitch, spacing = taps->spacing;
    const real *end = weights + taps->columns;
    do {
        vec column[RL_TAP_ROWS];
        SIMD_UNROLL
        for (int i = 0; i < tap_rows; i++)
            column[i] = vec_splat(weights[i * pitch]);
        SIMD_UNROLL
        for (int y = 0; y < rows + tap_rows - 1; y++) {
            SIMD_UNROLL
            for (int v = 0; v < vectors; v++) {
                const vec pixels = vec_load(in + y * RL_PITCH + v * VEC_LANES);
                SIMD_UNROLL
                for (int i = 0; i < tap_rows; i++)
                    if (y - i >= 0 && y - i < rows) {
                        vec *sum = &sums[(y - i) * vectors + v];
                        *sum = vec_fma(column[i], pixels, *sum);
                    }
            }
        }
        in += spacing;
    } while (++weights < end);
}

SIMD_INLINE void filter_block(real *out, const real *in, const rl_taps *taps, bool accumulate,
                              const int last_tap_rows, const int rows, const int vectors) {
    vec sums[RL_BAND_ROWS];
    SIMD_UNROLL
    for (int i = 0; i < rows * vectors; i++)
        sums[i] = accumulate ? vec_load(out + i / vectors * RL_PITCH + i % vectors * VEC_LANES)
                             : (vec){0};
    const real *weights = taps->weights;
    for (int64_t left = taps->rows; left > RL_TAP_ROWS; left -= RL_TAP_ROWS) {
        add_tap_rows(sums, in, weights, taps, RL_TAP_ROWS, rows, vectors);
        in += RL_TAP_ROWS * RL_PITCH;
        weights += RL_TAP_ROWS * taps->pitch;
    }
    add_tap_rows(sums, in, weights, taps, last_tap_rows, rows, vectors);
    SIMD_UNROLL
    for (int i = 0; i < rows * vectors; i++)
        vec_store(out + i / vectors * RL_PITCH + i % vectors * VEC_LANES, sums[i]);
}

SIMD_INLINE void filter_rows(real *out, const real *in, int64_t rows, int64_t width,
                             const rl_taps *given, bool accumulate, rl_lookahead *ahead,
                             const int last_tap_rows) {
    const rl_taps taps = *given;
    int64_t at = 0;
    for (; rows >= RL_BAND_ROWS; rows -= RL_BAND_ROWS, at += RL_BAND_ROWS * RL_PITCH)
        for (int64_t x = at; x < at + width; x += VEC_LANES) {
            rl_lookahead_step(&ahead[0]);
            rl_lookahead_step(&ahead[1]);
            filter_block(out + x, in + x, &taps, accumulate, last_tap_rows, RL_BAND_ROWS, 1);
        }
    for (; rows >= SHORT_BAND_ROWS; rows -= SHORT_BAND_ROWS, at += SHORT_BAND_ROWS * RL_PITCH)
        for (int64_t x = at; x < at + width; x += VEC_LANES)
            filter_block(out + x, in + x, &taps, accumulate, last_tap_rows, SHORT_BAND_ROWS, 1);
    for (; rows > 0; rows--, at += RL_PITCH) {
        int64_t x = at;
        for (; x + ROW_VECTORS * VEC_LANES <= at + width; x += ROW_VECTORS * VEC_LANES)
            filter_block(out + x, in + x, &taps, accumulate, last_tap_rows, 1, ROW_VECTORS);
        for (; x < at + width; x += VEC_LANES)
            filter_block(out + x, in + x, &taps, accumulate, last_tap_rows, 1, 1);
    }
}

void rl_filter(real *out, const real *in, int64_t rows, int64_t width, const rl_taps *taps,
               bool accumulate, rl_lookahead ahead[2]) {
    /* Zero weights would spread a NaN, so the last group of rows is not padded to a full one. */
    switch ((taps->rows - 1) % RL_TAP_ROWS + 1) {
#define ENDING_WITH(count)                                                                         \
    case count:                                                                                    \
        filter_rows(out, in, rows, width, taps, accumulate, ahead, count);                         \
        break
        ENDING_WITH(1);
        ENDING_WITH(2);
        ENDING_WITH(3);
        ENDING_WITH(4);
        ENDING_WITH(5);
#if VEC_REGISTERS >= 32
        ENDING_WITH(6);
        ENDING_WITH(7);
        ENDING_WITH(8);
#endif
#undef ENDING_WITH
    default:
        break;
    }
}
