/* What conv_bytes.cu and the host code that launches it agree on. */
#ifndef RL_OPS_CONV_BYTES_H
#define RL_OPS_CONV_BYTES_H

#include "window/image.h"

enum {
    RL_BYTE_THREADS = 128,
    RL_BYTE_RUN = 8, /* A thread's outputs in a row, with interleaved channels counted singly. */
    RL_FRINGE_ROWS = 4,
    RL_MOST_DENSE_BYTE_SIDE = 5,
    RL_MOST_BYTE_SIDE = 9,
};

/* A byte becomes a float without arithmetic: as the subnormal 2^-149 times its value. The first
 * weights that it meets are scaled up, and RL_BYTE_RESCALE does the rest. All that is exact. */
#define RL_BYTE_SCALE 0x1p100F
#define RL_BYTE_RESCALE 0x1p49F

/* The words that hold a run's inputs, if those begin at one. */
#define RL_BYTE_WORDS(side, channels) ((RL_BYTE_RUN + ((side)-1) * (channels) + 3) / 4)

/* Zeros after the weights fill a square of 3, 5, 7 or 9. */
typedef struct rl_byte_kernel {
    int32_t side, together; /* The second is the number of interleaved channels. */
    bool is_separable;
    /* The rows of the square, or its column and then its row. */
    float weights[RL_MOST_DENSE_BYTE_SIDE * RL_MOST_DENSE_BYTE_SIDE];
} rl_byte_kernel;

/* The runs from `first_run` to before `end_run` have all their inputs side by side. The other
 * outputs of a row are its fringe. The grid's x has blocks for the fringes, and then for strips of
 * 32 runs. Its y counts groups of channels, and its z the batch. */
typedef struct rl_byte_parameters {
    rl_image image, out;
    int64_t first_row, first_column, above, left;
    int64_t source; /* The offset in a row of the inputs of run 0. */
    int32_t rows, together, kernel_rows, kernel_columns;
    int32_t first_run, end_run, fringe, fringe_blocks;
    int32_t strip_rows, strips_across;
    int32_t rounds_away;
    rl_byte_kernel kernel;
} rl_byte_parameters;

#endif
