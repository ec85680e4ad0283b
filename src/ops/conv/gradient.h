/* The gradient of a kernel: each weight's is the sum of the output's gradient times the image,
 * shifted by that weight's place. Blocks of outputs give partial sums, which are then merged. */
#ifndef RL_OPS_CONV_GRADIENT_H
#define RL_OPS_CONV_GRADIENT_H

#include "window/image.h"

/* A block is so many columns, and a multiple of so many rows. */
enum { RL_GRADIENT_COLUMNS = 128, RL_GRADIENT_ROWS = 32 };

enum { RL_GRADIENT_MERGE_THREADS = 256 };

typedef struct rl_kernel_gradient {
    rl_image image, out_gradient;
    rl_image sums; /* A pixel is a block's dense matrix, in f64. */
    int64_t above, left, block_rows;
    int32_t kernel_rows, kernel_columns;
    /* On the GPU, blocks are numbered by channel and then column in x, row in y, and batch in z. */
    int64_t first_block_row, first_block_column;
    int32_t channels;
} rl_kernel_gradient;

/* A block of threads for each weight of a box, with its row in y. */
typedef struct rl_gradient_merge {
    const double *sums; /* The first block's, for the box's first weight. */
    int64_t blocks, kernel_rows, kernel_columns;
    char *gradient;
    int64_t strides[2];
    ridge_type type;
} rl_gradient_merge;

#ifndef __cplusplus
#include "ops/conv/conv.h"

/* One step of a started call, whose `out` is the output's gradient. */
ridge_status rl_conv_step_kernel_gradient(ridge_context *context, const rl_conv_call *call,
                                          const ridge_array *gradient);

rl_kernel_gradient rl_kernel_gradient_in(const rl_job *job, const rl_box *box,
                                         const rl_view *views);

/* Completes job->cpu. One for each instruction set and precision. */
typedef struct rl_kernel_gradient_cpu {
    void (*prepare)(rl_job *job);
} rl_kernel_gradient_cpu;
#endif

#endif
