/* A kernel's gradient as a job, with the axes of an image job counted in blocks of outputs. */
#include "cpu/detect.h"
#include "ops/conv/gradient.h"

#include <float.h>
#include <math.h>
#include <string.h>

RL_VARIANTS(rl_kernel_gradient_cpu, rl_kernel_gradient_kernels);

enum { IMAGE, OUT_GRADIENT, SUMS };
enum { BLOCKS, GRADIENT }; /* Of the merge. */

/* A larger kernel has taller blocks, so that the sums stay small beside the image. */
enum { WEIGHTS_FOR_EACH_ROW = 8, MOST_GRID_ROWS = 65535 };

typedef struct gradient_plan {
    rl_kernel_gradient sizes; /* Without its arrays. */
    double fill;
} gradient_plan;

rl_kernel_gradient rl_kernel_gradient_in(const rl_job *job, const rl_box *box,
                                         const rl_view *views) {
    const gradient_plan *plan = job->plan;
    rl_kernel_gradient g = plan->sizes;
    g.image = rl_image_in(&job->operands[IMAGE], &views[IMAGE], box, plan->fill);
    g.out_gradient = rl_image_in(&job->operands[OUT_GRADIENT], &views[OUT_GRADIENT], box, 0);
    g.sums = rl_image_in(&job->operands[SUMS], &views[SUMS], box, 0);
    g.first_block_row = box->first[RL_ROW];
    g.first_block_column = box->first[RL_COLUMN];
    g.channels = (int32_t)box->count[RL_CHANNEL];
    return g;
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const int64_t *count = tile->box->count;
    *(rl_kernel_gradient *)launch->parameters = rl_kernel_gradient_in(job, tile->box, tile->views);
    launch->grid[0] = count[RL_CHANNEL] * count[RL_COLUMN];
    launch->grid[1] = count[RL_ROW];
    launch->grid[2] = count[RL_BATCH];
    launch->threads = RL_GRADIENT_COLUMNS;
    launch->shared_bytes = RL_GRADIENT_COLUMNS * sizeof(double);
}

/* A CPU tile is one block. */
static void check(const rl_job *job, const rl_box *box, const rl_view *views,
                  rl_difference *worst) {
    const rl_kernel_gradient g = rl_kernel_gradient_in(job, box, views);
    const int64_t top = box->first[RL_ROW] * g.block_rows,
                  left = box->first[RL_COLUMN] * RL_GRADIENT_COLUMNS;
    const int64_t bottom = rl_min(top + g.block_rows, g.out_gradient.rows.length);
    const int64_t right = rl_min(left + RL_GRADIENT_COLUMNS, g.out_gradient.columns.length);
    const int64_t terms = (bottom - top) * (right - left);
    for (int64_t k = 0;
         k < (int64_t)g.kernel_rows * g.kernel_columns && !rl_check_is_cancelled(worst, terms);
         k++) {
        double sum = 0, magnitude = 0;
        for (int64_t y = top; y < bottom; y++)
            for (int64_t x = left; x < right; x++) {
                const double product =
                    rl_read_pixel(&g.out_gradient, 0, 0, y, x) *
                    rl_read_pixel(&g.image, 0, 0, y + k / g.kernel_columns - g.above,
                                  x + k % g.kernel_columns - g.left);
                sum += product;
                magnitude += fabs(product);
            }
        rl_compare(worst, rl_read_pixel(&g.sums, 0, k, box->first[RL_ROW], box->first[RL_COLUMN]),
                   sum,
                   (double)(terms + 2) * (job->is_f64 ? DBL_EPSILON * magnitude + DBL_MIN
                                                      : FLT_EPSILON * magnitude + FLT_MIN));
    }
}

static rl_gradient_merge merge_in(const rl_job *job, const rl_tile *tile) {
    const int64_t *first = tile->box->first;
    const rl_view *view = &tile->views[GRADIENT];
    return (rl_gradient_merge){
        (const double *)tile->views[BLOCKS].data + first[0] * job->extent[1] + first[1],
        rl_element_count(&job->operands[BLOCKS].array) / (job->extent[0] * job->extent[1]),
        job->extent[0],
        job->extent[1],
        rl_row_of(view, first[0]) + (first[1] - view->first[1]) * view->strides[1],
        {view->strides[0], view->strides[1]},
        job->operands[GRADIENT].array.type};
}

static void merge_tile(const rl_job *job, const rl_tile *tile) {
    const rl_gradient_merge m = merge_in(job, tile);
    for (int64_t i = 0; i < tile->box->count[0]; i++)
        for (int64_t j = 0; j < tile->box->count[1]; j++) {
            double sum = 0;
            for (int64_t block = 0; block < m.blocks; block++)
                sum += m.sums[(block * m.kernel_rows + i) * m.kernel_columns + j];
            const float rounded = (float)sum;
            memcpy(m.gradient + i * m.strides[0] + j * m.strides[1],
                   m.type == RIDGE_F32 ? (const void *)&rounded : &sum, (size_t)rl_size_of(m.type));
        }
}

static void describe_merge(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    *(rl_gradient_merge *)launch->parameters = merge_in(job, tile);
    launch->grid[0] = tile->box->count[1];
    launch->grid[1] = tile->box->count[0];
    launch->grid[2] = 1;
    launch->threads = RL_GRADIENT_MERGE_THREADS;
    launch->shared_bytes = RL_GRADIENT_MERGE_THREADS * sizeof(double);
}

static ridge_status step_merge(ridge_context *context, const ridge_array *sums,
                               const ridge_array *matrix) {
    rl_operand operands[] = {
        {"sums", RL_WHOLE, .array = *sums},
        {"kernel_gradient", RL_OUTPUT, .array = *matrix, .halo = {{1, 0, 1}, {1, 0, 1}}}};
    const rl_job job = {
        .axes = 2,
        .extent = {matrix->shape[0], matrix->shape[1]},
        .operand_count = RL_COUNT(operands),
        .operands = operands,
        .flops = (double)rl_element_count(sums),
        .cpu = {.run = merge_tile, .tile = {1, matrix->shape[1]}, .grain = {1, 1}},
        .gpu = {NULL,
                &rl_module_conv_gradient,
                "conv_gradient_merge",
                describe_merge,
                {MOST_GRID_ROWS, INT32_MAX},
                {1, 1}},
    };
    context->call.progress_from = context->call.progress_to;
    return rl_step(context, &job);
}

ridge_status rl_conv_step_kernel_gradient(ridge_context *context, const rl_conv_call *call,
                                          const ridge_array *gradient) {
    const ridge_array matrix = rl_conv_matrix(call, gradient);
    const int64_t weights = rl_element_count(&matrix), *n = call->out.shape;
    const int64_t rows = rl_round_up(rl_ceil_div(weights, WEIGHTS_FOR_EACH_ROW), RL_GRADIENT_ROWS);
    const int64_t columns = RL_GRADIENT_COLUMNS;
    const int64_t shape[] = {n[RL_BATCH], n[RL_CHANNEL], rl_ceil_div(n[RL_ROW], rows),
                             rl_ceil_div(n[RL_COLUMN], columns), weights};
    const bool is_f64 = call->is_f64 || gradient->type == RIDGE_F64;
    gradient_plan plan = {{.above = call->window.before[RL_ROW],
                           .left = call->window.before[RL_COLUMN],
                           .block_rows = rows,
                           .kernel_rows = (int32_t)matrix.shape[0],
                           .kernel_columns = (int32_t)matrix.shape[1]},
                          call->options.fill};
    const rl_halo same = {1, 0, 1};
    rl_operand operands[] = {
        {"image",
         RL_INPUT,
         call->options.border,
         call->image,
         {same,
          same,
          {rows, -call->window.before[RL_ROW], rows + matrix.shape[0] - 1},
          {columns, -call->window.before[RL_COLUMN], columns + matrix.shape[1] - 1}}},
        {"out_gradient",
         RL_INPUT,
         RIDGE_BORDER_ZERO,
         call->out,
         {same, same, {rows, 0, rows}, {columns, 0, columns}}},
        {"sums", RL_REDUCE, .array = ridge_dense(NULL, RIDGE_F64, RL_COUNT(shape), shape),
         .halo = {same, same, same, same}}};
    rl_job job = {
        .plan = &plan,
        .axes = RL_IMAGE_AXES,
        .extent = {shape[0], shape[1], shape[2], shape[3]},
        .operand_count = RL_COUNT(operands),
        .operands = operands,
        .flops = 2 * (double)weights * (double)rl_element_count(&call->out),
        .is_f64 = is_f64,
        .gpu = {"tuned direct",
                &rl_module_conv_gradient,
                is_f64 ? "conv_gradient_f64" : "conv_gradient_f32",
                describe_launch,
                {MOST_GRID_ROWS, 1 << 10, MOST_GRID_ROWS, 1 << 20},
                {1, 1, 1, 1}},
        .check = check,
    };
    rl_kernel_gradient_kernels[context->isa][is_f64]->prepare(&job);
    RL_TRY(rl_temporaries(context, &operands[SUMS].array, 1));
    RL_TRY(rl_step_and_verify(context, &job));
    return step_merge(context, &operands[SUMS].array, &matrix);
}
