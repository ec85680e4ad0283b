/* The transforms of a tile of overlap_save.h. They exist where SIMD_BITS is 64. */
#ifndef RL_OPS_CONV_TILE_FFT_H
#define RL_OPS_CONV_TILE_FFT_H

#include "cpu/simd.h"
#include "ops/conv/overlap_save.h"

#define rl_convolve_tile SIMD_NAME(rl_convolve_tile)
#define rl_find_tile_spectrum SIMD_NAME(rl_find_tile_spectrum)

/* In place. Along each axis, the first output stands at the index of the last tap. */
void rl_convolve_tile(const rl_overlap_save *tiles, double *values, const double *spectrum,
                      double *transposed);

void rl_find_tile_spectrum(const rl_overlap_save *tiles, bool absolute, double *work,
                           double *spectrum);

#endif
