/* What the GPU kernels and the host code that launches them agree on. */
#ifndef RL_OPS_CONV_LAUNCH_H
#define RL_OPS_CONV_LAUNCH_H

#include "ops/image/image.h"

/* A thread sums 2 rows of 3 packets of 16 bytes: 24 f32 or 12 f64 outputs. Eight threads stand
 * side by side, and since 3 is odd their packets fall into different shared-memory banks. */
enum {
    RL_CONV_THREAD_ROWS = 2,
    RL_CONV_THREAD_BYTES = 48,
    RL_CONV_THREADS_ACROSS = 8,
    RL_CONV_TILE_BYTES = RL_CONV_THREADS_ACROSS * RL_CONV_THREAD_BYTES,

    /* Kernels up to this wide have code of their own, with the weights as constant operands. */
    RL_CONV_TUNED_COLUMNS = 17,
    RL_CONV_TUNED_THREADS = 128,
    RL_CONV_TUNED_TILE_ROWS = RL_CONV_TUNED_THREADS / RL_CONV_THREADS_ACROSS * RL_CONV_THREAD_ROWS,

    /* The general and separable kernels take the weights in blocks, so a tile of any kernel fits
     * in 48 KiB. A separable tile gives up one of its rows for each extra row of its block. */
    RL_CONV_THREADS = 256,
    RL_CONV_TILE_ROWS = RL_CONV_THREADS / RL_CONV_THREADS_ACROSS * RL_CONV_THREAD_ROWS,
    RL_CONV_BLOCK_ROWS = 24,
    RL_CONV_BLOCK_BYTES = 128,
    RL_CONV_SEPARABLE_ROWS = 33,
    RL_CONV_SEPARABLE_COLUMNS = 32,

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
    int32_t block_rows, tile_rows;
    int32_t rounds_away;
    /* NULL if they are inline. A tuned kernel's rows are padded to an even length. */
    const void *weights;
    union {
        float f32[RL_CONV_INLINE_BYTES / sizeof(float)];
        double f64[RL_CONV_INLINE_BYTES / sizeof(double)];
    } inline_weights;
} rl_conv_parameters;

/* clang-format off */
#define RL_CONV_TUNED_WIDTHS(X) \
    X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17)

/* Common squares are unrolled in full, so that each weight has a fixed address. A load from a
 * computed one feeds only 6 FMAs of f64, which costs a third of the speed; it feeds 12 of f32,
 * which gains nothing from unrolling once the kernel is wide. */
#define RL_CONV_SQUARES(X) \
    X(3, f32, float) X(5, f32, float) X(7, f32, float) \
    X(3, f64, double) X(5, f64, double) X(7, f64, double) X(9, f64, double) \
    X(11, f64, double) X(13, f64, double) X(15, f64, double) X(17, f64, double)
/* clang-format on */

/* Bytes in a row of a tuned kernel's tile. */
#define RL_CONV_TUNED_PITCH(columns, size)                                                         \
    (RL_CONV_TILE_BYTES + (((columns)-1) * (size) + 15) / 16 * 16)

#endif
