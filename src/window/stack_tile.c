#include "window/stack_tile.h"

#include <string.h>

void rl_limit_stack_tiles(rl_job *job) {
    static const int64_t most[] = {[RL_BATCH] = 65535,
                                   [RL_CHANNEL] = 1 << 6,
                                   [RL_ROW] = 1 << 20,
                                   [RL_COLUMN] = 1 << 21,
                                   [RL_OUTER] = 1 << 9};
    memcpy(job->gpu.most, most, sizeof most);
    job->gpu.grain[RL_ROW] = RL_STACK_ROWS;
    job->gpu.grain[RL_COLUMN] = RL_STACK_COLUMNS;
}

rl_stack_tiles rl_launch_stack_tiles(const rl_job *job, const rl_tile *tile,
                                     const rl_extent *window, double fill, ridge_rounding rounding,
                                     int most_block_rows, int value_bytes, rl_launch *launch) {
    const int64_t *count = tile->box->count;
    rl_stack_tiles tiles = {
        rl_stack_in(job, RL_WINDOW_IMAGE, tile->views, tile->box, fill),
        rl_stack_in(job, RL_WINDOW_OUT, tile->views, tile->box, 0),
        *window,
        .channels = (int32_t)count[RL_CHANNEL],
        .rows = (int32_t)count[RL_ROW],
        .columns = (int32_t)count[RL_COLUMN],
        .column_tiles = (int32_t)rl_ceil_div(count[RL_COLUMN], RL_STACK_COLUMNS),
        .planes = (int32_t)rl_plane_count(window),
        .block_rows = (int32_t)rl_even_piece(window->size[RL_ROW], most_block_rows),
        .block_columns = (int32_t)rl_even_piece(window->size[RL_COLUMN], RL_STACK_BLOCK_COLUMNS),
        .rounds_away = rounding == RIDGE_ROUND_AWAY,
    };
    memcpy(tiles.first, tile->box->first, sizeof tiles.first);
    launch->grid[0] =
        count[RL_CHANNEL] * tiles.column_tiles * (job->axes > RL_OUTER ? count[RL_OUTER] : 1);
    launch->grid[1] = rl_ceil_div(count[RL_ROW], RL_STACK_ROWS);
    launch->grid[2] = count[RL_BATCH];
    launch->threads = RL_STACK_THREADS;
    launch->shared_bytes = (RL_STACK_ROWS + tiles.block_rows - 1) * RL_STACK_PITCH * value_bytes;
    return tiles;
}
