/* ridge_ssim: checks the arguments, and runs the job in the precision that it needs. */
#include "ops/ssim/ssim.h"

#include <inttypes.h>
#include <math.h>

static ridge_status describe_map(ridge_context *context, const ridge_array *image,
                                 const rl_ssim_convention *convention, ridge_array *map) {
    ridge_array result = *image;
    result.data = NULL;
    result.type = convention->is_f64 ? RIDGE_F64 : RIDGE_F32;
    if (convention->opaque)
        result.shape[image->ndim - 1]--;
    for (int axis = 0; axis < 2; axis++) {
        int64_t *length = &result.shape[rl_row_axis(image) + axis];
        if (convention->border == RIDGE_BORDER_VALID)
            *length -= convention->window.shape[axis] - 1;
        if (*length < 1)
            return RL_REFUSE(context,
                             "the image has %" PRId64 " %s, fewer than the window's %" PRId64
                             "; use a smaller window, or a border other than valid",
                             image->shape[rl_row_axis(image) + axis], axis ? "columns" : "rows",
                             convention->window.shape[axis]);
        *length = rl_ceil_div(*length, convention->stride);
    }
    *map = result;
    return RIDGE_OK;
}

ridge_status ridge_ssim_shape(ridge_context *context, const ridge_array *image, ridge_array *map,
                              const ridge_ssim_options *options) {
    if (!context || !map)
        return RL_REFUSE(context, "map is NULL");
    RL_TRY(rl_check_shape(context, "image", image));
    RL_TRY(rl_check_image(context, "image", image));
    rl_ssim_convention convention;
    ridge_status status = rl_ssim_read_options(context, image, options, &convention);
    if (!status)
        status = describe_map(context, image, &convention, map);
    if (!status)
        rl_make_dense(map);
    rl_ssim_release(context, &convention);
    return status;
}

static ridge_status check_images(ridge_context *context, const ridge_array *a,
                                 const ridge_array *b) {
    RL_TRY(rl_check_input(context, "a", a));
    RL_TRY(rl_check_input(context, "b", b));
    RL_TRY(rl_check_image(context, "a", a));
    RL_TRY(rl_check_same_shape(context, "b", b, "a", a));
    if (a->type != b->type)
        return RL_REFUSE(context, "a is %s, but b is %s; convert one to the other's type and scale",
                         ridge_type_name(a->type), ridge_type_name(b->type));
    if (!rl_element_count(a))
        return RL_REFUSE(context, "a is empty: its shape is %s", rl_format_shape(a).text);
    return RIDGE_OK;
}

static ridge_status check_map(ridge_context *context, const rl_ssim_call *call) {
    const ridge_array *map = call->map;
    RL_TRY(rl_check_output(context, "map", map));
    RL_TRY(rl_check_same_shape(context, "map", map, "the result", &call->windows));
    if (map->type != RIDGE_F32 && map->type != RIDGE_F64)
        return RL_REFUSE(context, "map is %s; it must be f32 or f64", ridge_type_name(map->type));
    RL_TRY(rl_check_apart(context, "map", map, "a", call->images[0]));
    RL_TRY(rl_check_apart(context, "map", map, "b", call->images[1]));
    return rl_check_apart(context, "map", map, "window", &call->convention.window);
}

/* Images that stay within their range always pass: their spread is at most 4 range^2, which is
 * 4,444 times the usual C2, and 2.6 million times ffmpeg's C1. */
static bool f32_sufficed(const rl_ssim_sums *total, const rl_ssim_convention *convention) {
    return total->spread <= fmin(8192 * convention->c2, 4e6 * convention->c1) &&
           isfinite(total->loss + total->squared_error);
}

static void set_scores(const rl_job *job, ridge_ssim_result *result) {
    const rl_ssim_plan *plan = job->plan;
    const rl_ssim_axis *rows = &plan->params.rows, *columns = &plan->params.columns;
    const double planes = (double)(job->extent[RL_BATCH] * job->extent[RL_CHANNEL]);
    result->range = plan->convention->range;
    result->ssim = 1 - plan->total.loss / ((double)(rows->windows * columns->windows) * planes);
    result->squared_error =
        plan->total.squared_error / ((double)(rows->length * columns->length) * planes);
    result->psnr =
        result->range ? 20 * log10(result->range) - 10 * log10(result->squared_error) : NAN;
}

static ridge_status run_passes(ridge_context *context, const rl_ssim_call *call, rl_ssim_plan *plan,
                               rl_job *job) {
    RL_TRY(rl_ssim_describe(context, call, call->convention.is_f64, plan, job));
    RL_TRY(rl_start(context, job, 1));
    RL_TRY(rl_ssim_step(context, job));
    if (!job->is_f64 && !f32_sufficed(&plan->total, &call->convention)) {
        RL_TRY(rl_ssim_describe(context, call, true, plan, job));
        RL_TRY(rl_ssim_step(context, job));
    }
    if (job->is_f64 != call->convention.is_f64)
        context->report.path = "f64, where f32 would lose digits";
    return RIDGE_OK;
}

static ridge_status run_checked(ridge_context *context, rl_ssim_call *call,
                                ridge_ssim_result *given) {
    ridge_ssim_result result;
    if (!given)
        return RL_REFUSE(context, "result is NULL");
    RL_TRY(rl_read_sized(context, "result", &result, sizeof result, given));
    RL_TRY(describe_map(context, call->images[0], &call->convention, &call->windows));
    if (call->map)
        RL_TRY(check_map(context, call));

    rl_ssim_plan plan;
    rl_job job;
    call->result = &result;
    RL_TRY(rl_finish(context, run_passes(context, call, &plan, &job), &job));
    set_scores(&job, &result);
    return rl_write_sized(context, "result", &result, sizeof result, given);
}

ridge_status ridge_ssim(ridge_context *context, const ridge_array *a, const ridge_array *b,
                        const ridge_array *map, ridge_ssim_result *result,
                        const ridge_ssim_options *options) {
    RL_TRY(rl_begin(context, "ssim"));
    RL_TRY(check_images(context, a, b));
    rl_ssim_call call = {.images = {a, b}, .map = map};
    ridge_status status = rl_ssim_read_options(context, a, options, &call.convention);
    if (!status)
        status = run_checked(context, &call, result);
    rl_ssim_release(context, &call.convention);
    return status;
}
