/* The transform of fft.h on the CPU. Each lane of a vector takes one column. */
#ifndef RL_OPS_CONV_BUTTERFLIES_H
#define RL_OPS_CONV_BUTTERFLIES_H

#include "cpu/simd.h"
#include "ops/conv/fft.h"

typedef struct complex_vec {
    vec re, im;
} complex_vec;

/* sum + (re + i * im) * value */
SIMD_INLINE complex_vec add_complex_product(complex_vec sum, vec re, vec im, complex_vec value) {
    return (complex_vec){vec_fma(-im, value.im, vec_fma(re, value.re, sum.re)),
                         vec_fma(im, value.re, vec_fma(re, value.im, sum.im))};
}

SIMD_INLINE void butterfly(complex_vec *low, complex_vec *high, const real *twiddle,
                           const bool inverse) {
    const vec re = vec_splat(twiddle[0]), im = vec_splat(twiddle[1]);
    const complex_vec a = *low, b = *high;
    if (inverse) {
        const complex_vec d = {a.re - b.re, a.im - b.im};
        *low = (complex_vec){a.re + b.re, a.im + b.im};
        *high = (complex_vec){vec_fma(im, d.im, re * d.re), vec_fma(-im, d.re, re * d.im)};
    } else {
        *low = add_complex_product(a, re, im, b);
        *high = add_complex_product(a, -re, -im, b);
    }
}

/* Up to three rounds from `node` down, or back up to it, on points that are `spacing` apart. Their
 * imaginary parts lie `imaginary` further on. */
SIMD_INLINE void transform_points(real *first, int64_t spacing, int64_t imaginary,
                                  const real *twiddles, int64_t node, const int rounds,
                                  const bool inverse) {
    const int count = 1 << rounds;
    complex_vec points[RL_FFT_RADIX];
    SIMD_UNROLL
    for (int i = 0; i < count; i++)
        points[i] =
            (complex_vec){vec_load(first + i * spacing), vec_load(first + i * spacing + imaginary)};
    SIMD_UNROLL
    for (int round = 0; round < rounds; round++) {
        const int depth = inverse ? rounds - 1 - round : round, half = count / 2 >> depth;
        SIMD_UNROLL
        for (int i = 0; i < count; i++)
            if (!(i & half))
                butterfly(&points[i], &points[i + half],
                          twiddles + 2 * ((node << depth) + i / (2 * half)), inverse);
    }
    SIMD_UNROLL
    for (int i = 0; i < count; i++) {
        vec_store(first + i * spacing, points[i].re);
        vec_store(first + i * spacing + imaginary, points[i].im);
    }
}

/* Transforms one vector of each of RL_FFT_ROWS lines in place. The inverse is not scaled. */
SIMD_INLINE void transform_columns(real *lines, const int64_t pitch, const real *twiddles,
                                   const bool inverse) {
    const int64_t imaginary = RL_FFT_POINTS * pitch, apart = RL_FFT_RADIX * pitch;
    for (int i = 0; i < RL_FFT_RADIX && !inverse; i++)
        transform_points(lines + i * pitch, apart, imaginary, twiddles, 1, 3, false);
    for (int i = 0; i < RL_FFT_RADIX; i++)
        transform_points(lines + i * apart, pitch, imaginary, twiddles, RL_FFT_RADIX + i, 3,
                         inverse);
    for (int i = 0; i < RL_FFT_RADIX && inverse; i++)
        transform_points(lines + i * pitch, apart, imaginary, twiddles, 1, 3, true);
}

#endif
