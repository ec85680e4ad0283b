/* Choosing a GPU kernel, and sizing its launches. */
#include "ops/ssim/launch.h"

#include "ops/ssim/backward.h"

#include <math.h>
#include <string.h>

enum { MOST_GRID_ROWS = 65535, CPU_BAND_ROWS = 16, CPU_BACKWARD_ROWS = 128 };

/* What a kernel does. One for volumes may write partials too. */
typedef enum kind { SCORE, PARTIALS, VOLUME, BACKWARD, VOLUME_BACKWARD, KINDS } kind;

typedef const char *const names[RL_SSIM_LARGEST_TUNED + 1][2];

#define NAME(prefix, size, type, T) [size][sizeof(T) == 8] = prefix #size "_" #type,
#define SCORE_NAME(...) NAME("ssim_", __VA_ARGS__)
#define PARTIALS_NAME(...) NAME("ssim_partials_", __VA_ARGS__)
#define VOLUME_NAME(...) NAME("ssim_volume_", __VA_ARGS__)
#define BACKWARD_NAME(...) NAME("ssim_backward_", __VA_ARGS__)
#define VOLUME_BACKWARD_NAME(...) NAME("ssim_volume_backward_", __VA_ARGS__)

/* NULL if the general kernel must do. */
static const char *tuned_function(const rl_ssim_plan *plan, kind which) {
    static names tuned[KINDS] = {{RL_SSIM_TUNED(SCORE_NAME)},
                                 {RL_SSIM_TUNED_LOSSES(PARTIALS_NAME)},
                                 {RL_SSIM_TUNED_VOLUMES(VOLUME_NAME)},
                                 {RL_SSIM_TUNED_LOSSES(BACKWARD_NAME)},
                                 {RL_SSIM_TUNED_VOLUMES(VOLUME_BACKWARD_NAME)}};
    const rl_weights *w = &plan->weights;
    if (!w->separable || w->rows != w->columns || w->rows > RL_SSIM_LARGEST_TUNED ||
        plan->params.rows.stride > 1)
        return NULL;
    /* A turn's partials are within 32 bits of each other. */
    if (which >= BACKWARD && plan->params.columns.windows > 1 << 21)
        return NULL;
    return tuned[which][w->rows][plan->is_f64];
}

static kind forward_kind(const rl_ssim_plan *plan) {
    return plan->convention->is_volume ? VOLUME : plan->has_partials ? PARTIALS : SCORE;
}

static kind backward_kind(const rl_ssim_plan *plan) {
    return plan->convention->is_volume ? VOLUME_BACKWARD : BACKWARD;
}

/* How long so many blocks take, for each of their rows, on a GPU of 132 multiprocessors that hold
 * four each. Fewer than four do not run that much faster. The real GPU is not asked, since the
 * blocks decide the bits. */
static double time_of_blocks(int64_t blocks) {
    static const double last_round[] = {0, 1.8, 2.4, 3.2};
    const int64_t each = rl_ceil_div(blocks, 132);
    return (double)(each - each % 4) + last_round[each % 4];
}

/* The rows of a block at stride 1: a multiple of `unit`, less `spare`. A tall block shares fewer of
 * its pixels with its neighbours, but there must be enough of them to fill the GPU evenly. */
static int64_t block_rows(const rl_ssim_plan *plan, int64_t length, int64_t unit, int64_t spare) {
    static const int64_t choices[] = {RL_SSIM_BLOCK_ROWS, 112, 80, 48, 32, 16};
    const rl_ssim_params *params = &plan->params;
    const int64_t across = plan->gpu_planes * params->slices.windows *
                           rl_ceil_div(params->columns.windows, params->columns.block);
    const int64_t slack = rl_min(params->rows.size, unit) - 1;
    int64_t best = 0;
    double least = INFINITY;
    for (int i = 0; i < RL_COUNT(choices); i++) {
        const int64_t rows = rl_max((choices[i] + slack) / unit, 1) * unit - spare;
        const double time = (double)(rl_min(rows, length) + 2 * params->rows.size) *
                            time_of_blocks(across * rl_ceil_div(length, rows));
        best = time < least ? rows : best;
        least = fmin(least, time);
    }
    return best;
}

/* A tuned kernel takes whole turns of its ring. */
void rl_ssim_size_blocks(rl_ssim_plan *plan) {
    rl_ssim_axis *rows = &plan->params.rows, *columns = &plan->params.columns;
    const bool is_tuned = tuned_function(plan, forward_kind(plan));
    columns->block = is_tuned ? RL_SSIM_THREADS - (columns->size - 1)
                              : RL_SSIM_GENERAL_COLUMNS / columns->stride;
    if (!plan->gpu_planes)
        rows->block = (int32_t)rl_round_up(RL_SSIM_BLOCK_ROWS / rows->stride, CPU_BAND_ROWS);
    else if (is_tuned)
        rows->block = (int32_t)block_rows(plan, rows->windows, rows->size, rows->size - 1);
    else
        rows->block =
            (int32_t)(block_rows(plan, rows->length, RL_SSIM_GENERAL_ROWS * rows->stride, 0) /
                      rows->stride);
}

/* Blocks are even, and whole strides, so that they step evenly through every operand. */
void rl_ssim_size_backward(rl_backward_plan *plan) {
    const rl_ssim_plan *forward = &plan->forward;
    const int64_t size = forward->params.rows.size, stride = forward->params.rows.stride;
    const bool is_tuned = tuned_function(forward, backward_kind(forward));
    const int64_t unit = 2 * (is_tuned ? size : stride);
    plan->adjoint.rows.block =
        (int32_t)(forward->gpu_planes ? block_rows(forward, plan->adjoint.rows.outputs, unit, 0)
                                      : rl_round_up(CPU_BACKWARD_ROWS, 2 * stride));
    plan->adjoint.columns.block = (int32_t)(is_tuned ? RL_SSIM_THREADS - (size - 1)
                                                     : RL_SSIM_GENERAL_COLUMNS / stride * stride);
}

/* `values` are the weights in the arithmetic type. */
static void describe_either(const rl_job *job, const rl_tile *tile, const void *values,
                            rl_ssim_parameters *p, rl_launch *launch) {
    const rl_box *box = tile->box;
    const rl_ssim_plan *plan = job->plan;
    const int size = job->is_f64 ? sizeof(double) : sizeof(float);
    *p = (rl_ssim_parameters){.images = rl_ssim_images_in(job, box, tile->views),
                              .params = plan->params,
                              .first_block_row = box->first[RL_ROW],
                              .first_block_column = box->first[RL_COLUMN],
                              .first_slice = box->first[RL_SLICE],
                              .channels = (int32_t)box->count[RL_CHANNEL],
                              .block_columns = (int32_t)box->count[RL_COLUMN],
                              .separable = plan->weights.separable};
#define SET(field, value)                                                                          \
    (job->is_f64 ? (p->numbers.f64.field = (value)) : (p->numbers.f32.field = (float)(value)))
    for (int i = 0; i < plan->params.slices.size; i++)
        SET(slice_weights[i], plan->convention->slice_weights[i]);
    SET(c1, plan->params.c1);
    SET(least_variance, plan->params.least_variance);
    SET(rounded_excess, plan->params.rounded_excess);
    SET(luminance, plan->params.luminance);
    SET(centring, 2 - plan->params.total);
    SET(sum_offset, plan->params.sum_offset);
#undef SET
    if (plan->weights_operand)
        p->weights = tile->views[plan->weights_operand].data;
    else
        memcpy(job->is_f64 ? (void *)p->numbers.f64.weights : p->numbers.f32.weights, values,
               (size_t)(plan->weights.count * size));
    const int sums = plan->is_tuned
                         ? RL_SSIM_SHARED_SUMS(plan->params.rows.size, plan->params.rows.size)
                         : RL_SSIM_SHARED_SUMS(RL_SSIM_GENERAL_ROWS, RL_SSIM_GENERAL_RUN);
    launch->grid[0] = box->count[RL_SLICE] * box->count[RL_COLUMN] * p->channels;
    launch->grid[1] = box->count[RL_ROW];
    launch->grid[2] = box->count[RL_BATCH];
    launch->threads = RL_SSIM_THREADS;
    launch->shared_bytes = sums * RL_MOMENTS * size;
}

static void describe_forward(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_ssim_plan *plan = job->plan;
    describe_either(job, tile, plan->weights.values, launch->parameters, launch);
}

static void describe_backward(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_ssim_plan *plan = job->plan;
    rl_ssim_backward_parameters *p = launch->parameters;
    describe_either(job, tile, plan->weights.spare, &p->forward, launch);
    p->adjoint = rl_adjoint_in(job, tile->box, tile->views);
}

static void prepare_either(rl_job *job, rl_ssim_plan *plan, kind which) {
    static const char *const general[KINDS][2] = {
        {"ssim_general_f32", "ssim_general_f64"},
        {"ssim_volume_general_f32", "ssim_volume_general_f64"},
        {"ssim_volume_general_f32", "ssim_volume_general_f64"},
        {"ssim_backward_general_f32", "ssim_backward_general_f64"},
        {"ssim_backward_general_f32", "ssim_backward_general_f64"}};
    const char *tuned = tuned_function(plan, which);
    plan->is_tuned = tuned;
    job->gpu.function = tuned ? tuned : general[which][job->is_f64];
    job->gpu.module = which == SCORE               ? &rl_module_ssim
                      : which >= BACKWARD          ? &rl_module_ssim_backward
                      : which == PARTIALS && tuned ? &rl_module_ssim_partials
                                                   : &rl_module_ssim_volume;
    for (int axis = 0; axis < RL_VOLUME_AXES; axis++) {
        /* This keeps the grid's x below 2^31. */
        job->gpu.most[axis] = axis == RL_BATCH || axis == RL_ROW ? MOST_GRID_ROWS : 1 << 10;
        job->gpu.grain[axis] = 1;
    }
    rl_weights weights = plan->weights;
    weights.values = which >= BACKWARD ? weights.spare : weights.values;
    plan->weights_operand =
        weights.count * (job->is_f64 ? 8 : 4) <= RL_SSIM_INLINE_BYTES
            ? 0
            : rl_ssim_add_operand(job, rl_weights_operand("window", &weights, job->is_f64));
}

void rl_ssim_prepare_gpu(rl_job *job, rl_ssim_plan *plan) {
    prepare_either(job, plan, forward_kind(plan));
    job->gpu.kernel = plan->is_tuned ? "tuned separable" : "general";
    job->gpu.describe = describe_forward;
}

void rl_ssim_prepare_backward_gpu(rl_job *job, rl_backward_plan *plan) {
    prepare_either(job, &plan->forward, backward_kind(&plan->forward));
    job->gpu.describe = describe_backward;
}
