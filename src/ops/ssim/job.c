/* Describing a checked call as a job. */
#include "base/double_double.h"
#include "cpu/detect.h"
#include "ops/ssim/ssim.h"

#include <math.h>
#include <string.h>

RL_VARIANTS(rl_ssim_cpu, rl_ssim_kernels);

/* For each window: the moments of a pixel, and the formula. */
enum { FLOPS_BESIDE_THE_SUMS = 40 };

static double total_of(const void *weights, int64_t first, int64_t count, bool is_f64) {
    rl_dd total = {0};
    for (int64_t i = first; i < first + count; i++)
        rl_accumulate(&total, is_f64 ? ((const double *)weights)[i] : ((const float *)weights)[i]);
    return rl_dd_value(total);
}

static ridge_status prepare_weights(ridge_context *context, bool transposed, bool is_f64,
                                    rl_ssim_plan *plan) {
    rl_weights *w = &plan->weights;
    RL_TRY(rl_prepare_weights(context, "window", &plan->convention->window,
                              (rl_weights_use){.transposed = transposed, .is_f64 = is_f64}, w));
    rl_ssim_params *params = &plan->params;
    params->total = total_of(w->matrix, 0, w->rows * w->columns, true);
    params->rounded_excess = (w->separable ? total_of(w->values, 0, w->rows, is_f64) *
                                                 total_of(w->values, w->rows, w->columns, is_f64)
                                           : total_of(w->values, 0, w->count, is_f64)) -
                             1;
    params->least_variance = 0;
    for (int64_t i = 0; i < w->rows * w->columns; i++)
        if (w->matrix[i] < 0)
            params->least_variance = -INFINITY;
    return RIDGE_OK;
}

/* The spread bounds f32's error only for weights of one sign, and constants far from its limits. */
static bool suits_f32(const rl_ssim_params *params) {
    return params->least_variance == 0 && fmin(params->c1, params->c2) > 1e-15 &&
           fmax(params->c1, params->c2) < 1e9;
}

static rl_ssim_axis axis_of(const rl_ssim_convention *convention, int64_t length, int64_t windows,
                            int64_t size) {
    return (rl_ssim_axis){
        .length = length,
        .windows = windows,
        .size = (int32_t)size,
        .before = convention->border == RIDGE_BORDER_VALID ? 0 : (int32_t)size / 2,
        .stride = (int32_t)convention->stride,
    };
}

/* The last block also counts the errors of the pixels that a stride leaves over. */
static rl_halo pixel_halo(const rl_ssim_axis *axis) {
    const int64_t step = (int64_t)axis->block * axis->stride;
    return (rl_halo){step, -axis->before, step + axis->size - 1};
}

static int add_operand(rl_job *job, rl_operand operand) {
    job->operands[job->operand_count] = operand;
    return job->operand_count++;
}

static void add_operands(const rl_ssim_call *call, bool transposed, rl_ssim_plan *plan,
                         rl_job *job) {
    const rl_ssim_axis *rows = &plan->params.rows, *columns = &plan->params.columns;
    const ridge_border border = call->convention.border;
    const rl_halo same = {1, 0, 1};
    for (int i = 0; i < 2; i++) {
        add_operand(job, (rl_operand){i ? "b" : "a",
                                      RL_INPUT,
                                      border == RIDGE_BORDER_VALID ? RIDGE_BORDER_ZERO : border,
                                      rl_job_image(call->images[i], transposed),
                                      {same, same, pixel_halo(rows), pixel_halo(columns)}});
        job->operands[i].array.shape[RL_CHANNEL] = job->extent[RL_CHANNEL];
    }
    const int64_t *n = job->extent, shape[] = {n[0], n[1], n[2], n[3], RL_SSIM_SUM_COUNT};
    add_operand(job, (rl_operand){"sums", RL_REDUCE,
                                  .array = ridge_dense(NULL, RIDGE_F64, RL_COUNT(shape), shape),
                                  .halo = {same, same, same, same}});
    if (call->map)
        plan->map_operand = add_operand(
            job, (rl_operand){"map", RL_OUTPUT, .array = rl_job_image(call->map, transposed),
                              .halo = {same,
                                       same,
                                       {rows->block, 0, rows->block},
                                       {columns->block, 0, columns->block}}});
    for (int i = 0; i < 2 && plan->params.opaque; i++) {
        rl_operand opacity = job->operands[i];
        ridge_array *array = &opacity.array;
        array->data = (char *)array->data + array->shape[RL_CHANNEL] * array->strides[RL_CHANNEL];
        array->shape[RL_CHANNEL] = 1;
        opacity.halo[RL_CHANNEL] = (rl_halo){0, 0, 1};
        plan->opacity_operands[i] = add_operand(job, opacity);
    }
}

ridge_status rl_ssim_describe(ridge_context *context, const rl_ssim_call *call, bool is_f64,
                              rl_ssim_plan *plan, rl_job *job) {
    const rl_ssim_convention *convention = &call->convention;
    const bool transposed = rl_is_column_major(call->images[0]);
    memset(plan, 0, offsetof(rl_ssim_plan, operands));
    plan->convention = convention;
    plan->result = call->result;
    plan->params = (rl_ssim_params){.c1 = 2 * convention->c1,
                                    .c2 = 2 * convention->c2 / convention->covariance_factor,
                                    .background = convention->background,
                                    .opaque = convention->opaque,
                                    .sum_offset = 2 * convention->offset};
    RL_TRY(prepare_weights(context, transposed, is_f64, plan));
    if (!is_f64 && !suits_f32(&plan->params)) {
        is_f64 = true;
        RL_TRY(prepare_weights(context, transposed, is_f64, plan));
    }
    const ridge_array image = rl_job_image(call->images[0], transposed);
    const ridge_array windows = rl_job_image(&call->windows, transposed);
    rl_ssim_axis *rows = &plan->params.rows, *columns = &plan->params.columns;
    *rows = axis_of(convention, image.shape[RL_ROW], windows.shape[RL_ROW], plan->weights.rows);
    *columns = axis_of(convention, image.shape[RL_COLUMN], windows.shape[RL_COLUMN],
                       plan->weights.columns);
    rl_ssim_size_blocks(plan, is_f64);

    *job = (rl_job){
        .plan = plan,
        .axes = RL_IMAGE_AXES,
        .extent = {windows.shape[RL_BATCH], windows.shape[RL_CHANNEL],
                   rl_ceil_div(rows->windows, rows->block),
                   rl_ceil_div(columns->windows, columns->block)},
        .operands = plan->operands,
        .flops = (double)rl_element_count(&windows) *
                 (double)(2 * RL_MOMENTS * plan->weights.count + FLOPS_BESIDE_THE_SUMS),
        .is_f64 = is_f64,
        .knobs = rl_knobs(context),
        .check = rl_ssim_check,
    };
    add_operands(call, transposed, plan, job);
    RL_TRY(rl_detect_isa(context));
    rl_ssim_kernels[context->isa][is_f64]->prepare(job);
    rl_ssim_prepare_gpu(job, plan);
    return RIDGE_OK;
}

rl_ssim_images rl_ssim_images_in(const rl_job *job, const rl_box *box, const rl_view *views) {
    const rl_ssim_plan *plan = job->plan;
    rl_ssim_images images = {
        .sums = rl_image_in(&job->operands[RL_SSIM_SUMS], &views[RL_SSIM_SUMS], box, 0)};
    if (plan->map_operand)
        images.map =
            rl_image_in(&job->operands[plan->map_operand], &views[plan->map_operand], box, 0);
    rl_box first_channel = *box;
    first_channel.first[RL_CHANNEL] = 0;
    for (int i = 0; i < 2; i++) {
        images.pixels[i] = rl_image_in(&job->operands[i], &views[i], box, 0);
        const int opacity = plan->opacity_operands[i];
        if (!opacity)
            continue;
        /* A zero border lies outside the finished picture, so it hides the background. */
        images.opacity[i] = rl_image_in(&job->operands[opacity], &views[opacity], &first_channel,
                                        plan->params.opaque);
        images.opacity[i].channel_stride = 0;
    }
    return images;
}
