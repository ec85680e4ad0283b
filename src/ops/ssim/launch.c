/* Choosing a GPU kernel, and sizing its launches. */
#include "ops/ssim/launch.h"

#include "ops/ssim/ssim.h"

#include <string.h>

enum { MOST_GRID_ROWS = 65535, CPU_BAND_ROWS = 16 };

#define TUNED_NAME(size, type, T) [size][sizeof(T) == 8] = "ssim_" #size "_" #type,

/* NULL if the general kernel must do. */
static const char *tuned_function(const rl_ssim_plan *plan, bool is_f64) {
    static const char *const names[RL_SSIM_LARGEST_TUNED + 1][2] = {RL_SSIM_TUNED(TUNED_NAME)};
    const rl_weights *w = &plan->weights;
    if (!w->separable || w->rows != w->columns || w->rows > RL_SSIM_LARGEST_TUNED ||
        plan->params.rows.stride > 1)
        return NULL;
    return names[w->rows][is_f64];
}

void rl_ssim_size_blocks(rl_ssim_plan *plan, bool is_f64) {
    rl_ssim_axis *rows = &plan->params.rows, *columns = &plan->params.columns;
    rows->block = (int32_t)rl_round_up(RL_SSIM_BLOCK_ROWS / rows->stride, CPU_BAND_ROWS);
    columns->block = tuned_function(plan, is_f64) ? RL_SSIM_THREADS - (columns->size - 1)
                                                  : RL_SSIM_GENERAL_COLUMNS / columns->stride;
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_box *box = tile->box;
    const rl_ssim_plan *plan = job->plan;
    const int size = job->is_f64 ? sizeof(double) : sizeof(float);
    rl_ssim_parameters *p = launch->parameters;
    *p = (rl_ssim_parameters){.images = rl_ssim_images_in(job, box, tile->views),
                              .params = plan->params,
                              .first_block_row = box->first[RL_ROW],
                              .first_block_column = box->first[RL_COLUMN],
                              .channels = (int32_t)box->count[RL_CHANNEL],
                              .separable = plan->weights.separable};
    int sums = RL_SSIM_SHARED_SUMS(RL_SSIM_GENERAL_ROWS, RL_SSIM_GENERAL_RUN);
    if (plan->weights_operand) {
        p->weights = tile->views[plan->weights_operand].data;
    } else {
        memcpy(&p->inline_weights, plan->weights.values, (size_t)(plan->weights.count * size));
        sums = RL_SSIM_SHARED_SUMS(plan->params.rows.size, plan->params.rows.size);
    }
    launch->grid[0] = box->count[RL_COLUMN] * p->channels;
    launch->grid[1] = box->count[RL_ROW];
    launch->grid[2] = box->count[RL_BATCH];
    launch->threads = RL_SSIM_THREADS;
    launch->shared_bytes = sums * RL_MOMENTS * size;
}

void rl_ssim_prepare_gpu(rl_job *job, rl_ssim_plan *plan) {
    const char *tuned = tuned_function(plan, job->is_f64);
    job->gpu.kernel = tuned ? "tuned separable" : "general";
    job->gpu.module = &rl_module_ssim;
    job->gpu.function = tuned ? tuned : job->is_f64 ? "ssim_general_f64" : "ssim_general_f32";
    job->gpu.describe = describe_launch;
    for (int axis = 0; axis < RL_IMAGE_AXES; axis++) {
        job->gpu.most[axis] = MOST_GRID_ROWS;
        job->gpu.grain[axis] = 1;
    }
    job->gpu.most[RL_CHANNEL] = 1 << 10; /* This keeps the grid's x below 2^31. */
    if (tuned)
        return;
    plan->weights_operand = job->operand_count++;
    job->operands[plan->weights_operand] =
        rl_weights_operand("window", &plan->weights, job->is_f64);
}
