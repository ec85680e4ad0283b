/* SSIM in several steps: scales, gradients, and scores that stay on their device. */
#ifndef RL_OPS_SSIM_LOSS_H
#define RL_OPS_SSIM_LOSS_H

#include "ops/ssim/ssim.h"

/* Checked arguments. Arrays have a volume job's axes, and NULL data if they are absent. */
typedef struct rl_ssim_loss {
    const rl_ssim_call *call;
    rl_ssim_plan *plan; /* Prepared. */
    int gradient_count;
    ridge_array gradients[2], weights;
    ridge_array scores; /* (1 or batch, 1 or channels) */
    ridge_array totals; /* One block's sums for each plane. */
    ridge_array workspace;
} rl_ssim_loss;

/* Enough for either device. Needs only the call, the plan and the count of gradients. */
int64_t rl_ssim_workspace_bytes(const rl_ssim_loss *loss);

/* Starts the call, and runs its steps. The caller finishes it. */
ridge_status rl_ssim_run_loss(ridge_context *context, rl_ssim_loss *loss);

/* ---- The steps beside the two passes ---- */

/* From two images to two of half the size. */
ridge_status rl_ssim_step_halving(ridge_context *context, bool is_volume, const ridge_array *fine,
                                  const ridge_array *coarse);

typedef struct rl_scoring_arrays {
    const ridge_array *sums;                     /* Of each scale, */
    const double *windows;                       /* which has so many in a plane. */
    const ridge_array *scores, *slopes, *totals; /* Any may be NULL. */
} rl_scoring_arrays;

ridge_status rl_ssim_step_scoring(ridge_context *context, const rl_ssim_convention *convention,
                                  const rl_scoring_arrays *arrays);

#endif
