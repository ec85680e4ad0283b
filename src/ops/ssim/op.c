/* ridge_ssim: runs the job in the precision that the pixels need, and gives the host its totals. */
#include "ops/ssim/loss.h"

#include <math.h>

/* Images that stay within their range always pass: their spread is at most 4 range^2, which is
 * 4,444 times the usual C2, and 2.6 million times ffmpeg's C1. */
static bool f32_sufficed(const rl_ssim_sums *total, const rl_ssim_convention *convention) {
    return total->spread <= fmin(8192 * convention->c2, 4e6 * convention->c1) &&
           isfinite(total->loss + total->squared_error);
}

static void set_scores(const rl_ssim_call *call, const rl_ssim_plan *plan,
                       ridge_ssim_result *result) {
    const int64_t *shape = call->images[0].shape;
    const double planes = (double)(shape[RL_BATCH] * (shape[RL_CHANNEL] - !!plan->params.opaque));
    result->range = plan->convention->range;
    result->ssim = 1 - plan->total.loss / (rl_ssim_windows(&plan->params) * planes);
    result->squared_error = plan->total.squared_error / (rl_ssim_pixels(&plan->params) * planes);
    result->psnr =
        result->range ? 20 * log10(result->range) - 10 * log10(result->squared_error) : NAN;
}

static ridge_status run_scales(ridge_context *context, const rl_ssim_call *call,
                               rl_ssim_plan *plan) {
    const int64_t *n = call->images[0].shape;
    const int64_t shape[] = {n[RL_BATCH], n[RL_CHANNEL], 1, 1, 1, RL_SSIM_SUM_COUNT};
    rl_ssim_loss loss = {
        .call = call, .plan = plan, .totals = ridge_dense(NULL, RIDGE_F64, RL_COUNT(shape), shape)};
    RL_TRY(rl_alloc_for_call(context, &loss.totals));
    RL_TRY(rl_ssim_run_loss(context, &loss));
    rl_ssim_lay_windows(plan, n);
    rl_ssim_total(plan, &loss.totals);
    return RIDGE_OK;
}

static void describe(ridge_context *context, const rl_ssim_call *call, bool for_gpu,
                     rl_ssim_plan *plan, rl_job *job) {
    const int64_t *shape = call->images[0].shape;
    plan->gpu_planes = for_gpu * shape[RL_BATCH] * (shape[RL_CHANNEL] - !!plan->params.opaque);
    rl_ssim_lay_windows(plan, shape);
    rl_ssim_describe(context, plan, call->images, call->map.data ? &call->map : NULL, NULL, NULL,
                     job);
}

/* With several scales the job is not run, and has no check. */
static ridge_status run_pass(ridge_context *context, const rl_ssim_call *call, bool is_first,
                             ridge_ssim_result *result, rl_ssim_plan *plan, rl_job *job) {
    RL_TRY(rl_ssim_prepare(context, call, call->convention.is_f64 || !is_first, plan));
    plan->result = result;
    job->check = NULL;
    if (call->convention.scales > 1)
        return run_scales(context, call, plan);
    /* The blocks suit the device, which is usually the one that has the images. */
    const bool is_resident = call->images[0].memory == RIDGE_MEMORY_GPU;
    describe(context, call, is_resident, plan, job);
    if (is_first)
        RL_TRY(rl_start(context, job, 1));
    if (is_resident != (context->call.device == RIDGE_DEVICE_GPU))
        describe(context, call, !is_resident, plan, job);
    return rl_ssim_step(context, job);
}

static ridge_status run_passes(ridge_context *context, const rl_ssim_call *call,
                               ridge_ssim_result *result, rl_ssim_plan *plan, rl_job *job) {
    RL_TRY(run_pass(context, call, true, result, plan, job));
    if (!plan->is_f64 && !f32_sufficed(&plan->total, &call->convention))
        RL_TRY(run_pass(context, call, false, result, plan, job));
    if (plan->is_f64 != call->convention.is_f64)
        context->report.path = "f64, where f32 would lose digits";
    return RIDGE_OK;
}

static ridge_status run_checked(ridge_context *context, rl_ssim_call *call,
                                ridge_ssim_result *given) {
    ridge_ssim_result result;
    if (!given)
        return RL_REFUSE(context, "result is NULL");
    RL_TRY(rl_read_sized(context, "result", &result, sizeof result, given));
    RL_TRY(rl_ssim_factor_window(context, &call->convention));

    rl_ssim_plan plan;
    rl_job job;
    RL_TRY(rl_finish(context, run_passes(context, call, &result, &plan, &job), &job));
    set_scores(call, &plan, &result);
    return rl_write_sized(context, "result", &result, sizeof result, given);
}

ridge_status ridge_ssim(ridge_context *context, const ridge_array *a, const ridge_array *b,
                        const ridge_array *map, ridge_ssim_result *result,
                        const ridge_ssim_options *options) {
    RL_TRY(rl_begin(context, "ssim"));
    rl_ssim_call call;
    ridge_status status = rl_ssim_open(context, a, b, map, options, &call);
    if (!status)
        status = run_checked(context, &call, result);
    rl_ssim_release(context, &call.convention);
    return status;
}
