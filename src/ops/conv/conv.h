/* Convolution as its kernels see it: a correlation over the axes of an image job, with the flip
 * and any transposition already applied to the weights. */
#ifndef RL_OPS_CONV_CONV_H
#define RL_OPS_CONV_CONV_H

#include "ops/image/layout.h"
#include "ops/image/weights.h"

enum { RL_CONV_IMAGE, RL_CONV_OUT, RL_CONV_WEIGHTS };

/* out[y][x] is the sum of matrix[i][j] * image[y + i - above][x + j - left]. */
typedef struct rl_conv_plan {
    rl_weights kernel;
    int64_t above, left;
    double fill;
    ridge_rounding rounding;

    /* A large kernel is applied in blocks of this size, so that tiles stay small. They fix the
     * order of the sums, and so depend only on the kernel's size and the image's layout. */
    int64_t cpu_block_rows, cpu_block_columns;
    bool streams_output;
} rl_conv_plan;

/* Completes job->cpu. One for each instruction set and precision. */
typedef struct rl_conv_cpu {
    void (*prepare)(rl_job *job, rl_conv_plan *plan);
} rl_conv_cpu;

/* Completes job->gpu. */
void rl_conv_prepare_gpu(rl_job *job);

/* The job's `check`. */
void rl_conv_check(const rl_job *job, const rl_box *box, const rl_view *views,
                   rl_difference *worst);

#endif
