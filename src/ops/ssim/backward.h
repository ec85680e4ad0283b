/* SSIM's backward pass as a job: its axes are a volume job's, counted in blocks of outputs. */
#ifndef RL_OPS_SSIM_BACKWARD_H
#define RL_OPS_SSIM_BACKWARD_H

#include "ops/ssim/adjoint.h"
#include "ops/ssim/ssim.h"

/* They have a volume job's axes, and those that are not wanted are NULL. */
typedef struct rl_backward_arrays {
    const ridge_array *images, *partials, *weights, *slopes;
    const ridge_array *gradients, *coarse; /* One of each, or two if there are four partials. */
} rl_backward_arrays;

typedef struct rl_backward_plan {
    rl_ssim_plan forward; /* The operands are this job's. */
    rl_adjoint adjoint;   /* Without its arrays. */
    int gradient_operands[2], coarse_operands[2], weights_operand, slopes_operand;
} rl_backward_plan;

/* Whether the gradients that a step writes are padded, and are then to be folded. */
static inline bool rl_ssim_pads(const rl_ssim_convention *convention) {
    return convention->border != RIDGE_BORDER_VALID && convention->border != RIDGE_BORDER_ZERO;
}

/* One step of a started call. The plan's windows have been laid over the images. */
ridge_status rl_ssim_step_backward(ridge_context *context, const rl_ssim_plan *plan,
                                   const rl_backward_arrays *arrays, double scale);

rl_adjoint rl_adjoint_in(const rl_job *job, const rl_box *box, const rl_view *views);

/* The outputs that a box stands for along one axis. */
static inline int64_t rl_adjoint_count(const rl_adjoint_axis *axis, int64_t first, int64_t count) {
    return rl_min(count * axis->block, axis->outputs - first * axis->block);
}

void rl_ssim_size_backward(rl_backward_plan *plan);
void rl_ssim_prepare_backward_gpu(rl_job *job, rl_backward_plan *plan);

void rl_ssim_check_backward(const rl_job *job, const rl_box *box, const rl_view *views,
                            rl_difference *worst);

#endif
