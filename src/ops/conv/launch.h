/* What the GPU kernels and the host code that launches them agree on. */
#ifndef RL_OPS_CONV_LAUNCH_H
#define RL_OPS_CONV_LAUNCH_H

#include "ops/conv/fft.h"
#include "window/image.h"

enum {
    /* A direct tile has a thread for each run of each row. The tensor cores finish a tile so soon
     * that smaller ones, which share out more evenly, gain more than their edges cost. */
    RL_CONV_TILE_RUNS = 4,
    RL_CONV_RUN_BYTES = 128,
    RL_CONV_BANDED_RUN_BYTES = 64,
    RL_CONV_MOST_THREADS = 256,
    /* Weights are taken in blocks, so that a tile of any kernel fits in 48 KiB. */
    RL_CONV_BLOCK_ROWS = 25,
    RL_CONV_BLOCK_COLUMNS = 25,

    /* A cell that fails its tests is summed directly, in narrow blocks of weights. */
    RL_FFT_THREADS = 256,
    RL_FFT_DIRECT_BYTES = 64,

    /* A separable tile has a thread for each column under it. Then half a warp takes one run of
     * every row, and an odd run keeps the two halves in different banks. */
    RL_SEPARABLE_THREADS = 288,
    RL_SEPARABLE_ROWS = 16,
    RL_SEPARABLE_RUN = 15,
    RL_SEPARABLE_TAPS = RL_SEPARABLE_THREADS / 2, /* Of the kernel's row, in one round. */

    /* Weights that fit travel with the launch, and need no upload. */
    RL_CONV_INLINE_BYTES = 2560,
};

/* Blocks are numbered by channel and then tile column in x, tile row in y, and batch in z. */
typedef struct rl_conv_parameters {
    rl_image image, out;
    int64_t first_row, first_column; /* The box of outputs. */
    int64_t above, left;
    int32_t rows, columns, channels;
    int32_t kernel_rows, kernel_columns;
    int32_t block_rows, block_columns;
    int32_t weight_pitch; /* Even if they are inline. */
    int32_t weight_step;  /* Along a row: 1, unless they are read in place. */
    int32_t pitch;        /* Of a direct tile. */
    int32_t tile_columns; /* Of a separable one. */
    int32_t rounds_away;
    rl_fft_params fft;
    const void *spectrum;
    const void *weights; /* NULL if they are inline. */
    union {
        float f32[RL_CONV_INLINE_BYTES / sizeof(float)];
        double f64[RL_CONV_INLINE_BYTES / sizeof(double)];
    } inline_weights;
} rl_conv_parameters;

/* Products on the tensor cores for each row of a block of weights. */
#define RL_CONV_BAND_STEPS(columns) (((columns) + 6) / 4)

#define RL_SEPARABLE_PITCH(size) (RL_SEPARABLE_THREADS + 8 / (size))

#endif
