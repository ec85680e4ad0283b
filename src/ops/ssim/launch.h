/* What the GPU kernels and the host code that launches them agree on. */
#ifndef RL_OPS_SSIM_LAUNCH_H
#define RL_OPS_SSIM_LAUNCH_H

#include "ops/ssim/adjoint.h"

enum {
    RL_SSIM_THREADS = 128,    /* One for each column of pixels under a block. */
    RL_SSIM_BLOCK_ROWS = 144, /* The most at stride 1: whole bands on the CPU. */
    RL_SSIM_LARGEST_TUNED = 15,
    RL_SSIM_INLINE_BYTES = 1024, /* Weights that fit travel with the launch, and need no upload. */

    /* The general kernel's thread takes 7 neighbouring columns in one of 8 rows. That leaves room
     * beside the 112 columns for 16 columns of weights at a time. */
    RL_SSIM_GENERAL_ROWS = 8,
    RL_SSIM_GENERAL_RUN = 7,
    RL_SSIM_GENERAL_COLUMNS = RL_SSIM_THREADS / RL_SSIM_GENERAL_ROWS * RL_SSIM_GENERAL_RUN,
};

/* Separable squares at stride 1 that have code of their own: for the score of images, for their
 * gradients, and for anything of volumes. In f64 the larger ones would not fit in the registers or
 * in 48 KiB. */
/* clang-format off */
#define RL_SSIM_TUNED_LOSSES(X) \
    X(7, f32, float) X(9, f32, float) X(11, f32, float) X(13, f32, float) X(15, f32, float) \
    X(11, f64, double)
#define RL_SSIM_TUNED(X) RL_SSIM_TUNED_LOSSES(X) X(7, f64, double) X(9, f64, double)
#define RL_SSIM_TUNED_VOLUMES(X) X(7, f32, float) X(9, f32, float) X(11, f32, float) X(11, f64, double)
/* clang-format on */

/* How many blocks of a tuned kernel fit on a multiprocessor. */
#define RL_SSIM_RESIDENT(size, T) (sizeof(T) == 8 ? 2 : (size) > 11 ? 3 : 4)
#define RL_SSIM_RESIDENT_VOLUME(size, T) (sizeof(T) == 8 ? 2 : (size) > 7 ? 3 : 4)

/* From one row of column sums to the next. Each thread reads a run of `run` of them, and with this
 * pitch the runs of neighbouring threads fall into different banks, across the rows too. */
#define RL_SSIM_PITCH(rows, run) (RL_SSIM_THREADS + RL_SSIM_THREADS / (rows) * (run) % 8)

/* The last run may overhang its row. */
#define RL_SSIM_SHARED_SUMS(rows, run) ((rows)*RL_SSIM_PITCH(rows, run) + 8)

/* In the arithmetic type, so that instructions take them straight from constant memory. */
#define RL_SSIM_NUMBERS(T)                                                                         \
    struct {                                                                                       \
        T weights[RL_SSIM_INLINE_BYTES / sizeof(T)], slice_weights[RIDGE_MAX_SSIM_SLICES];         \
        T c1, least_variance, rounded_excess, luminance, centring, sum_offset;                     \
    }

/* Blocks are numbered by channel, column and slice in x, row in y, and batch in z. */
typedef struct rl_ssim_parameters {
    rl_ssim_images images;
    rl_ssim_params params;
    int64_t first_block_row, first_block_column, first_slice;
    int32_t channels, block_columns, separable;
    const void *weights; /* NULL if they are among the numbers. */
    union {
        RL_SSIM_NUMBERS(float) f32;
        RL_SSIM_NUMBERS(double) f64;
    } numbers;
} rl_ssim_parameters;

/* The blocks are the adjoint's, and the matrix of weights is turned. */
typedef struct rl_ssim_backward_parameters {
    rl_ssim_parameters forward;
    rl_adjoint adjoint;
} rl_ssim_backward_parameters;

/* A warp for each plane. */
typedef struct rl_ssim_merge_parameters {
    const rl_ssim_sums *blocks;
    rl_ssim_sums *planes;
    int64_t blocks_in_plane;
} rl_ssim_merge_parameters;

#endif
