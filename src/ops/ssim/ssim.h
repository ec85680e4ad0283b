/* SSIM as a job: its axes are an image job's, with rows and columns counted in blocks. */
#ifndef RL_OPS_SSIM_SSIM_H
#define RL_OPS_SSIM_SSIM_H

#include "ops/ssim/blocks.h"
#include "window/layout.h"
#include "window/weights.h"

/* The options, checked and with every default filled in. */
typedef struct rl_ssim_convention {
    ridge_array window;
    bool owns_window;
    ridge_border border;
    int64_t stride;
    double covariance_factor;
    double range, c1, c2;
    double background, opaque;
    double offset; /* Added to every pixel, those of the border too. */
    bool is_f64;
} rl_ssim_convention;

/* `image` must have passed rl_check_image. Release the result even after a failure. */
ridge_status rl_ssim_read_options(ridge_context *context, const ridge_array *image,
                                  const ridge_ssim_options *given, rl_ssim_convention *convention);
void rl_ssim_release(ridge_context *context, rl_ssim_convention *convention);

/* The other operands follow these as they are needed. */
enum { RL_SSIM_A, RL_SSIM_B, RL_SSIM_SUMS, RL_SSIM_OPERANDS = 7 };
enum { RL_SSIM_SUM_COUNT = sizeof(rl_ssim_sums) / sizeof(double) };

typedef struct rl_ssim_plan {
    const rl_ssim_convention *convention;
    rl_ssim_params params;
    rl_weights weights;
    int map_operand, opacity_operands[2], weights_operand; /* 0 for one that the job lacks. */
    ridge_ssim_result *result;
    rl_ssim_sums total; /* Of all the planes, once the job has run. */
    rl_operand operands[RL_SSIM_OPERANDS];
} rl_ssim_plan;

/* The checked arguments of ridge_ssim. */
typedef struct rl_ssim_call {
    const ridge_array *images[2], *map;
    ridge_array windows; /* The map's shape, whether or not there is one. */
    rl_ssim_convention convention;
    ridge_ssim_result *result;
} rl_ssim_call;

/* The job is f64 if `is_f64`, or if the weights or the constants need that. */
ridge_status rl_ssim_describe(ridge_context *context, const rl_ssim_call *call, bool is_f64,
                              rl_ssim_plan *plan, rl_job *job);

/* Runs a started job, and merges its blocks into plan->total and the result's channels. */
ridge_status rl_ssim_step(ridge_context *context, rl_job *job);

rl_ssim_images rl_ssim_images_in(const rl_job *job, const rl_box *box, const rl_view *views);

/* Completes job->cpu. One for each instruction set and precision. */
typedef struct rl_ssim_cpu {
    void (*prepare)(rl_job *job);
} rl_ssim_cpu;

/* Sets the size of the blocks, which is the one that suits the GPU's kernels. */
void rl_ssim_size_blocks(rl_ssim_plan *plan, bool is_f64);

/* Completes job->gpu. */
void rl_ssim_prepare_gpu(rl_job *job, rl_ssim_plan *plan);

/* The job's `check`. */
void rl_ssim_check(const rl_job *job, const rl_box *box, const rl_view *views,
                   rl_difference *worst);

#endif
