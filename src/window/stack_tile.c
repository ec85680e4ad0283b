#include "window/stack_tile.h"

#include <string.h>

void rl_limit_stack_tiles(rl_job *job, rl_tile_shape shape) {
    job->gpu.most[RL_BATCH] = 65535;
    job->gpu.most[RL_CHANNEL] = 1 << 6;
    job->gpu.most[RL_ROW] = (int64_t)shape.rows << 15;
    job->gpu.most[RL_COLUMN] = (int64_t)shape.columns << 15;
    job->gpu.most[RL_OUTER] = 1 << 9;
    job->gpu.grain[RL_ROW] = shape.rows;
    job->gpu.grain[RL_COLUMN] = shape.columns;
    job->gpu.grain[RL_OUTER] = shape.planes;
}

rl_stack_tiles rl_place_stack_tiles(const rl_job *job, const rl_tile *tile, const rl_extent *window,
                                    double fill, ridge_rounding rounding, rl_tile_shape shape,
                                    rl_launch *launch) {
    const int64_t *first = tile->box->first, *count = tile->box->count;
    rl_stack_tiles tiles = {
        rl_stack_in(job, RL_WINDOW_IMAGE, tile->views, tile->box, fill),
        rl_stack_in(job, RL_WINDOW_OUT, tile->views, tile->box, 0),
        *window,
        shape,
        .channels = (int32_t)count[RL_CHANNEL],
        .planes = job->axes > RL_OUTER ? (int32_t)count[RL_OUTER] : 1,
        .skipped_rows = shape.is_aligned ? (int32_t)(first[RL_ROW] % shape.rows) : 0,
        .skipped_columns = shape.is_aligned ? (int32_t)(first[RL_COLUMN] % shape.columns) : 0,
        .window_planes = (int32_t)rl_plane_count(window),
        .rounds_away = rounding == RIDGE_ROUND_AWAY,
    };
    memcpy(tiles.first, first, sizeof tiles.first);
    tiles.first[RL_ROW] -= tiles.skipped_rows;
    tiles.first[RL_COLUMN] -= tiles.skipped_columns;
    tiles.rows = (int32_t)count[RL_ROW] + tiles.skipped_rows;
    tiles.columns = (int32_t)count[RL_COLUMN] + tiles.skipped_columns;
    tiles.column_tiles = (int32_t)rl_ceil_div(tiles.columns, shape.columns);
    launch->grid[0] =
        count[RL_CHANNEL] * tiles.column_tiles * rl_ceil_div(tiles.planes, shape.planes);
    launch->grid[1] = rl_ceil_div(tiles.rows, shape.rows);
    launch->grid[2] = count[RL_BATCH];
    return tiles;
}

void rl_block_stack_window(rl_stack_tiles *tiles, int most_rows, int value_bytes,
                           rl_launch *launch) {
    const int64_t *size = tiles->window.size;
    tiles->block_rows = (int32_t)rl_even_piece(size[RL_ROW], most_rows);
    tiles->block_columns = (int32_t)rl_even_piece(size[RL_COLUMN], RL_STACK_BLOCK_COLUMNS);
    launch->threads = RL_STACK_THREADS;
    launch->shared_bytes = (RL_STACK_ROWS + tiles->block_rows - 1) * RL_STACK_PITCH * value_bytes;
}
