/* What the CPU's ways to convolve share. */
#ifndef RL_OPS_CONV_CPU_H
#define RL_OPS_CONV_CPU_H

#include "ops/conv/conv.h"
#include "window/filter.h"

#define rl_conv_directly SIMD_NAME(rl_conv_directly)
#define rl_conv_prepare_small SIMD_NAME(rl_conv_prepare_small)
#define rl_conv_prepare_fft SIMD_NAME(rl_conv_prepare_fft)

/* Computes a box of outputs of any width, but no higher than a direct tile. */
void rl_conv_directly(const rl_job *job, const rl_tile *tile, const rl_box *outputs);

/* Turns a job->cpu that is ready for the direct kernel into one for the FFT. */
void rl_conv_prepare_fft(rl_job *job);

/* Likewise for a tiny kernel, if the job suits that. */
void rl_conv_prepare_small(rl_job *job);

#endif
