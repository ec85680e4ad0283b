/* Launching conv_volume.cu. */
#include "ops/conv/volume.h"

#include "ops/conv/conv.h"

#include <string.h>

static const rl_tile_shape shape = {RL_STACK_ROWS, RL_STACK_COLUMNS, RL_VOLUME_TILE_PLANES};

static int64_t bands_of(const rl_extent *window) {
    return rl_ceil_div(window->size[RL_ROW], RL_VOLUME_BLOCK_ROWS);
}

static int64_t places_of(const rl_extent *window) {
    return rl_plane_count(window) * bands_of(window) * window->size[RL_COLUMN] *
           RL_VOLUME_BLOCK_ROWS;
}

int64_t rl_conv_volume_bytes(const rl_extent *window) {
    return places_of(window) * (int64_t)sizeof(double);
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_conv_plan *plan = job->plan;
    rl_volume_parameters *p = launch->parameters;
    *p = (rl_volume_parameters){
        rl_place_stack_tiles(job, tile, &plan->window, plan->fill, plan->rounding, shape, launch),
        tile->views[RL_CONV_WEIGHTS].data, (int32_t)bands_of(&plan->window)};
    const int size = job->is_f64 ? 8 : 4;
    rl_block_stack_window(&p->tiles, RL_VOLUME_BLOCK_ROWS, RL_VOLUME_BUFFERS(size) * size, launch);
}

static rl_weights lay_out_weights(const rl_conv_plan *plan, int64_t size) {
    const int64_t rows = plan->kernel.rows, columns = plan->kernel.columns;
    const int64_t bands = bands_of(&plan->window),
                  band_rows = rl_even_piece(rows, RL_VOLUME_BLOCK_ROWS);
    const char *next = plan->kernel.values;
    memset(plan->kernel.spare, 0, (size_t)(places_of(&plan->window) * size));
    for (int64_t plane = 0; plane < plan->planes; plane++)
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++, next += size) {
                const int64_t column = (plane * bands + i / band_rows) * columns + j;
                memcpy((char *)plan->kernel.spare +
                           (column * RL_VOLUME_BLOCK_ROWS + i % band_rows) * size,
                       next, (size_t)size);
            }
    return (rl_weights){.values = plan->kernel.spare, .count = places_of(&plan->window)};
}

void rl_conv_prepare_volume(rl_job *job) {
    const rl_weights weights = lay_out_weights(job->plan, job->is_f64 ? 8 : 4);
    job->gpu.kernel = "planes";
    job->gpu.module = &rl_module_conv_volume;
    job->gpu.function = job->is_f64 ? "conv_volume_f64" : "conv_volume_f32";
    job->gpu.describe = describe_launch;
    rl_limit_stack_tiles(job, shape);
    job->operands[job->operand_count++] = rl_weights_operand("kernel", &weights, job->is_f64);
}
