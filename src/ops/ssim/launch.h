/* What the GPU kernels and the host code that launches them agree on. */
#ifndef RL_OPS_SSIM_LAUNCH_H
#define RL_OPS_SSIM_LAUNCH_H

#include "ops/ssim/blocks.h"

enum {
    RL_SSIM_THREADS = 128, /* One for each column of pixels under a block. */
    /* Rows of windows at stride 1: whole bands on the CPU, and with the usual window of 11 whole
     * turns of the GPU's ring too. */
    RL_SSIM_BLOCK_ROWS = 144,
    RL_SSIM_LARGEST_TUNED = 15,

    /* The general kernel's thread takes 7 neighbouring columns in one of 8 rows. That leaves room
     * beside the 112 columns for 16 columns of weights at a time. */
    RL_SSIM_GENERAL_ROWS = 8,
    RL_SSIM_GENERAL_RUN = 7,
    RL_SSIM_GENERAL_COLUMNS = RL_SSIM_THREADS / RL_SSIM_GENERAL_ROWS * RL_SSIM_GENERAL_RUN,
};

/* Separable squares at stride 1 that have code of their own. In f64 the larger ones would not fit
 * in the registers or in 48 KiB. */
/* clang-format off */
#define RL_SSIM_TUNED(X) \
    X(7, f32, float) X(9, f32, float) X(11, f32, float) X(13, f32, float) X(15, f32, float) \
    X(7, f64, double) X(9, f64, double) X(11, f64, double)
/* clang-format on */

/* From one row of column sums to the next. Each thread reads a run of `run` of them, and with this
 * pitch the runs of neighbouring threads fall into different banks, across the rows too. */
#define RL_SSIM_PITCH(rows, run) (RL_SSIM_THREADS + RL_SSIM_THREADS / (rows) * (run) % 8)

/* The last run may overhang its row. */
#define RL_SSIM_SHARED_SUMS(rows, run) ((rows)*RL_SSIM_PITCH(rows, run) + 8)

/* Blocks are numbered by channel and then column in x, row in y, and batch in z. */
typedef struct rl_ssim_parameters {
    rl_ssim_images images;
    rl_ssim_params params;
    int64_t first_block_row, first_block_column;
    int32_t channels, separable;
    const void *weights; /* For the general kernel. */
    union {
        float f32[2 * RL_SSIM_LARGEST_TUNED];
        double f64[2 * RL_SSIM_LARGEST_TUNED];
    } inline_weights;
} rl_ssim_parameters;

/* A warp for each plane. */
typedef struct rl_ssim_merge_parameters {
    const rl_ssim_sums *blocks;
    rl_ssim_sums *planes;
    int64_t blocks_in_plane;
} rl_ssim_merge_parameters;

#endif
