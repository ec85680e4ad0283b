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

/* A separable window's column and row are each turned by themselves. */
static void turn_weights(const rl_weights *w, bool is_f64) {
    const int64_t size = is_f64 ? sizeof(double) : sizeof(float), cut = w->separable ? w->rows : 0;
    for (int64_t i = 0; i < w->count; i++)
        memcpy((char *)w->spare + i * size,
               (const char *)w->values + (i < cut ? cut - 1 - i : w->count + cut - 1 - i) * size,
               (size_t)size);
}

static ridge_status prepare_weights(ridge_context *context, bool transposed, bool is_f64,
                                    rl_ssim_plan *plan) {
    const rl_ssim_convention *convention = plan->convention;
    const rl_weights_use use = {.transposed = transposed,
                                .is_f64 = is_f64,
                                .spare_bytes = rl_element_count(&convention->window) * 8};
    rl_weights *w = &plan->weights;
    RL_TRY(rl_prepare_weights(context, "window", &convention->window, use, w));
    turn_weights(w, is_f64);
    plan->is_f64 = is_f64;
    rl_ssim_params *params = &plan->params;
    params->total = total_of(w->matrix, 0, w->rows * w->columns, true);
    params->least_variance = 0;
    for (int64_t i = 0; i < w->rows * w->columns; i++)
        if (w->matrix[i] < 0)
            params->least_variance = -INFINITY;
    rl_dd slices = {0};
    for (int64_t i = 0; i < convention->sizes[0]; i++) {
        const double weight = convention->slice_weights[i];
        rl_accumulate(&slices, is_f64 ? weight : (float)weight);
        if (weight < 0)
            params->least_variance = -INFINITY;
    }
    const double matrix = w->separable ? total_of(w->values, 0, w->rows, is_f64) *
                                             total_of(w->values, w->rows, w->columns, is_f64)
                                       : total_of(w->values, 0, w->count, is_f64);
    params->rounded_excess = matrix * rl_dd_value(slices) - 1;
    return RIDGE_OK;
}

/* The spread bounds f32's error only for weights of one sign, and constants far from its limits. */
static bool suits_f32(const rl_ssim_params *params) {
    return params->least_variance == 0 && fmin(params->c1, params->c2) > 1e-15 &&
           fmax(params->c1, params->c2) < 1e9;
}

ridge_status rl_ssim_prepare(ridge_context *context, const rl_ssim_call *call, bool is_f64,
                             rl_ssim_plan *plan) {
    const rl_ssim_convention *convention = &call->convention;
    memset(plan, 0, offsetof(rl_ssim_plan, operands));
    plan->convention = convention;
    plan->params = (rl_ssim_params){.c1 = 2 * convention->c1,
                                    .c2 = 2 * convention->c2 / convention->covariance_factor,
                                    .background = convention->background,
                                    .opaque = convention->opaque,
                                    .sum_offset = 2 * convention->offset,
                                    .luminance = 1};
    RL_TRY(prepare_weights(context, call->transposed, is_f64, plan));
    if (!is_f64 && !suits_f32(&plan->params))
        RL_TRY(prepare_weights(context, call->transposed, true, plan));
    return rl_detect_isa(context);
}

static rl_ssim_axis axis_of(const rl_ssim_convention *convention, int64_t length, int64_t size) {
    const bool is_valid = convention->border == RIDGE_BORDER_VALID;
    return (rl_ssim_axis){
        .length = length,
        .windows = rl_ceil_div(is_valid ? length - size + 1 : length, convention->stride),
        .size = (int32_t)size,
        .before = is_valid ? 0 : (int32_t)size / 2,
        .stride = (int32_t)convention->stride,
        .block = 1,
    };
}

void rl_ssim_lay_windows(rl_ssim_plan *plan, const int64_t *shape) {
    const rl_ssim_convention *convention = plan->convention;
    plan->params.rows = axis_of(convention, shape[RL_ROW], plan->weights.rows);
    plan->params.columns = axis_of(convention, shape[RL_COLUMN], plan->weights.columns);
    plan->params.slices = axis_of(convention, shape[RL_SLICE], convention->sizes[0]);
    rl_ssim_size_blocks(plan);
}

double rl_ssim_flops_per_window(const rl_ssim_plan *plan) {
    const int64_t slices = plan->convention->is_volume ? plan->convention->sizes[0] : 0;
    return (double)(2 * RL_MOMENTS * (plan->weights.count + slices) + FLOPS_BESIDE_THE_SUMS);
}

ridge_array rl_ssim_sums_of(const rl_ssim_plan *plan, const ridge_array *image) {
    int64_t shape[] = {
        image->shape[RL_BATCH],
        image->shape[RL_CHANNEL] - !!plan->params.opaque, [RL_VOLUME_AXES] = RL_SSIM_SUM_COUNT};
    for (int axis = RL_ROW; axis < RL_VOLUME_AXES; axis++) {
        const rl_ssim_axis *own = rl_ssim_axis_of(&plan->params, axis);
        shape[axis] = rl_ceil_div(own->windows, own->block);
    }
    return ridge_dense(NULL, RIDGE_F64, RL_COUNT(shape), shape);
}

/* The last block also counts the errors of the pixels that a stride leaves over. */
static rl_halo pixel_halo(const rl_ssim_axis *axis) {
    const int64_t step = (int64_t)axis->block * axis->stride;
    return (rl_halo){step, -axis->before, step + axis->size - 1};
}

static const rl_halo same = {1, 0, 1};

static void add_images(const rl_ssim_plan *plan, const ridge_array *images, rl_job *job) {
    const rl_ssim_params *params = &plan->params;
    const ridge_border border = plan->convention->border;
    for (int i = 0; i < 2; i++) {
        rl_ssim_add_operand(
            job, (rl_operand){i ? "b" : "a",
                              RL_INPUT,
                              border == RIDGE_BORDER_VALID ? RIDGE_BORDER_ZERO : border,
                              images[i],
                              {same, same, pixel_halo(&params->rows), pixel_halo(&params->columns),
                               pixel_halo(&params->slices)}});
        job->operands[i].array.shape[RL_CHANNEL] = job->extent[RL_CHANNEL];
    }
}

static int add_opacity(int image, rl_job *job) {
    rl_operand opacity = job->operands[image];
    ridge_array *array = &opacity.array;
    array->data = (char *)array->data + array->shape[RL_CHANNEL] * array->strides[RL_CHANNEL];
    array->shape[RL_CHANNEL] = 1;
    opacity.halo[RL_CHANNEL] = (rl_halo){0, 0, 1};
    return rl_ssim_add_operand(job, opacity);
}

/* An output with an element for each window. */
static int add_windows(const rl_ssim_plan *plan, const char *name, const ridge_array *array,
                       rl_job *job) {
    const int64_t rows = plan->params.rows.block, columns = plan->params.columns.block;
    if (!array)
        return 0;
    return rl_ssim_add_operand(
        job, (rl_operand){name, RL_OUTPUT, .array = *array,
                          .halo = {same, same, {rows, 0, rows}, {columns, 0, columns}, same}});
}

void rl_ssim_describe(ridge_context *context, rl_ssim_plan *plan, const ridge_array *images,
                      const ridge_array *map, const ridge_array *sums, const ridge_array *partials,
                      rl_job *job) {
    const ridge_array blocks = sums ? *sums : rl_ssim_sums_of(plan, images);
    const int64_t *n = blocks.shape;
    *job = (rl_job){
        .plan = plan,
        .axes = RL_VOLUME_AXES,
        .extent = {n[0], n[1], n[2], n[3], n[4]},
        .operands = plan->operands,
        .flops = (double)(n[RL_BATCH] * n[RL_CHANNEL]) * rl_ssim_windows(&plan->params) *
                 rl_ssim_flops_per_window(plan),
        .is_f64 = plan->is_f64,
        .knobs = rl_knobs(context),
        .check = rl_ssim_check,
    };
    add_images(plan, images, job);
    rl_ssim_add_operand(job, (rl_operand){"sums", RL_REDUCE, .array = blocks,
                                          .halo = {same, same, same, same, same}});
    plan->map_operand = add_windows(plan, "map", map, job);
    plan->partials_operand = add_windows(plan, "workspace", partials, job);
    for (int i = 0; i < 2 && plan->params.opaque; i++)
        plan->opacity_operands[i] = add_opacity(i, job);
    rl_ssim_kernels[context->isa][plan->is_f64]->prepare(job);
    rl_ssim_prepare_gpu(job, plan);
}

rl_ssim_images rl_ssim_images_in(const rl_job *job, const rl_box *box, const rl_view *views) {
    const rl_ssim_plan *plan = job->plan;
    rl_ssim_images images = {0};
    if (job->operands[RL_SSIM_SUMS].role == RL_REDUCE)
        images.sums = rl_image_in(&job->operands[RL_SSIM_SUMS], &views[RL_SSIM_SUMS], box, 0);
    if (plan->map_operand)
        images.map =
            rl_image_in(&job->operands[plan->map_operand], &views[plan->map_operand], box, 0);
    if (plan->partials_operand) {
        const rl_operand *partials = &job->operands[plan->partials_operand];
        images.partials = rl_image_in(partials, &views[plan->partials_operand], box, 0);
        images.partial_stride = views[plan->partials_operand].strides[RL_PARTIAL];
        images.partial_count = partials->array.shape[RL_PARTIAL];
    }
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
