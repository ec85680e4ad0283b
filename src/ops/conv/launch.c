/* Choosing a GPU kernel, and sizing its launches. */
#include "ops/conv/launch.h"

#include "ops/conv/conv.h"

#include <string.h>

extern const rl_module rl_module_conv;

enum { MOST_SHARED_BYTES = 48 * 1024, MOST_GRID_ROWS = 65535 };

typedef struct geometry {
    bool tuned;
    int64_t size; /* Of one value. */
    int64_t threads, shared_bytes;
    int64_t tile_rows, tile_columns, block_rows;
} geometry;

static geometry geometry_of(const rl_job *job) {
    const rl_conv_plan *plan = job->plan;
    const int64_t size = job->is_f64 ? sizeof(double) : sizeof(float);
    geometry g = {.size = size, .threads = RL_CONV_THREADS};
    g.tile_columns = RL_CONV_TILE_BYTES / size;
    if (plan->kernel.separable) {
        g.block_rows = rl_even_piece(plan->kernel.rows, RL_CONV_SEPARABLE_ROWS);
        g.tile_rows = RL_CONV_TILE_ROWS - (g.block_rows - 1);
        g.shared_bytes =
            RL_CONV_TILE_ROWS * (RL_CONV_TILE_BYTES + RL_CONV_SEPARABLE_COLUMNS * size) +
            (RL_CONV_SEPARABLE_COLUMNS + RL_CONV_SEPARABLE_ROWS + 7) * size;
        return g;
    }
    g.shared_bytes = (RL_CONV_TUNED_TILE_ROWS + plan->kernel.rows - 1) *
                     RL_CONV_TUNED_PITCH(plan->kernel.columns, size);
    g.tuned =
        plan->kernel.columns <= RL_CONV_TUNED_COLUMNS && g.shared_bytes <= MOST_SHARED_BYTES &&
        plan->kernel.rows * rl_round_up(plan->kernel.columns, 2) * size <= RL_CONV_INLINE_BYTES;
    if (g.tuned) {
        g.threads = RL_CONV_TUNED_THREADS;
        g.tile_rows = RL_CONV_TUNED_TILE_ROWS;
        return g;
    }
    g.block_rows = rl_even_piece(plan->kernel.rows, RL_CONV_BLOCK_ROWS);
    g.tile_rows = RL_CONV_TILE_ROWS;
    g.shared_bytes =
        (RL_CONV_TILE_ROWS + g.block_rows - 1) * (RL_CONV_TILE_BYTES + RL_CONV_BLOCK_BYTES) +
        g.block_rows * RL_CONV_BLOCK_BYTES;
    return g;
}

static void describe_launch(const rl_job *job, const rl_box *box, const rl_view *views,
                            rl_launch *launch) {
    const rl_conv_plan *plan = job->plan;
    const geometry g = geometry_of(job);
    rl_conv_parameters *p = launch->parameters;
    *p = (rl_conv_parameters){
        .image = rl_image_in(&job->operands[RL_CONV_IMAGE], &views[RL_CONV_IMAGE], box, plan->fill),
        .out = rl_image_in(&job->operands[RL_CONV_OUT], &views[RL_CONV_OUT], box, 0),
        .first_row = box->first[RL_ROW],
        .first_column = box->first[RL_COLUMN],
        .above = plan->above,
        .left = plan->left,
        .rows = (int32_t)box->count[RL_ROW],
        .columns = (int32_t)box->count[RL_COLUMN],
        .channels = (int32_t)box->count[RL_CHANNEL],
        .kernel_rows = (int32_t)plan->kernel.rows,
        .kernel_columns = (int32_t)plan->kernel.columns,
        .block_rows = (int32_t)g.block_rows,
        .tile_rows = (int32_t)g.tile_rows,
        .rounds_away = plan->rounding == RIDGE_ROUND_AWAY,
    };
    if (job->operand_count > RL_CONV_WEIGHTS)
        p->weights = views[RL_CONV_WEIGHTS].data;
    else if (!g.tuned)
        memcpy(&p->inline_weights, plan->kernel.values, (size_t)(plan->kernel.count * g.size));
    for (int64_t i = 0; i < plan->kernel.rows && g.tuned; i++)
        memcpy((char *)&p->inline_weights + i * rl_round_up(plan->kernel.columns, 2) * g.size,
               (const char *)plan->kernel.values + i * plan->kernel.columns * g.size,
               (size_t)(plan->kernel.columns * g.size));

    launch->grid[0] = rl_ceil_div(p->columns, g.tile_columns) * p->channels;
    launch->grid[1] = rl_ceil_div(p->rows, g.tile_rows);
    launch->grid[2] = box->count[RL_BATCH];
    launch->threads = (int)g.threads;
    launch->shared_bytes = (int)g.shared_bytes;
}

#define BOTH_TYPES(name)                                                                           \
    { "conv_" #name "_f32", "conv_" #name "_f64" }
#define TUNED_NAMES(columns) [columns] = BOTH_TYPES(columns),
#define SQUARE_NAME(size, type, T) [size][sizeof(T) == 8] = "conv_square_" #size "_" #type,

static const char *function_name(const rl_conv_plan *plan, bool is_tuned, bool is_f64) {
    static const char *const tuned[][2] = {RL_CONV_TUNED_WIDTHS(TUNED_NAMES)};
    static const char *const squares[RL_COUNT(tuned)][2] = {RL_CONV_SQUARES(SQUARE_NAME)};
    static const char *const others[][2] = {BOTH_TYPES(general), BOTH_TYPES(separable)};
    _Static_assert(RL_COUNT(tuned) == RL_CONV_TUNED_COLUMNS + 1, "a kernel for each width");
    if (!is_tuned)
        return others[plan->kernel.separable][is_f64];
    const char *square =
        plan->kernel.rows == plan->kernel.columns ? squares[plan->kernel.columns][is_f64] : NULL;
    return square ? square : tuned[plan->kernel.columns][is_f64];
}

void rl_conv_prepare_gpu(rl_job *job) {
    const rl_conv_plan *plan = job->plan;
    const geometry g = geometry_of(job);
    job->gpu.kernel = plan->kernel.separable ? "tuned separable"
                      : g.tuned              ? "tuned direct"
                                             : "general";
    job->gpu.module = &rl_module_conv;
    job->gpu.function = function_name(plan, g.tuned, job->is_f64);
    job->gpu.describe = describe_launch;

    job->gpu.most[RL_BATCH] = MOST_GRID_ROWS;
    job->gpu.most[RL_CHANNEL] = 1 << 10; /* These two keep the grid's x below 2^31. */
    job->gpu.most[RL_COLUMN] = g.tile_columns << 20;
    job->gpu.most[RL_ROW] = MOST_GRID_ROWS * g.tile_rows;
    job->gpu.grain[RL_BATCH] = job->gpu.grain[RL_CHANNEL] = 1;
    job->gpu.grain[RL_ROW] = g.tile_rows;
    job->gpu.grain[RL_COLUMN] = g.tile_columns;

    if (plan->kernel.count * g.size > RL_CONV_INLINE_BYTES)
        job->operands[job->operand_count++] =
            rl_weights_operand("kernel", &plan->kernel, job->is_f64);
}
