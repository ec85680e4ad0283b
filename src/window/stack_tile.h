/* Launches of a job over a stack, with a block for each tile of outputs. */
#ifndef RL_WINDOW_STACK_TILE_H
#define RL_WINDOW_STACK_TILE_H

#include "window/stack.h"

/* For a kernel that takes the window in blocks, through stack_tile.cuh. */
enum {
    RL_STACK_RUN = 8, /* A thread's rows, in one column. */
    RL_STACK_ROWS = 32,
    RL_STACK_COLUMNS = 64,
    RL_STACK_THREADS = RL_STACK_ROWS / RL_STACK_RUN * RL_STACK_COLUMNS,
    /* The inputs under a tile and one such block fit in 48 KiB. */
    RL_STACK_BLOCK_ROWS = 24,
    RL_STACK_BLOCK_COLUMNS = 33,
    RL_STACK_PITCH = RL_STACK_COLUMNS + RL_STACK_BLOCK_COLUMNS - 1,
};

typedef struct rl_tile_shape {
    int32_t rows, columns;
    int32_t planes; /* Along the first outer axis. */
    /* Tiles begin at multiples of their rows and columns, wherever the box does. That is for sums
     * whose order depends on the place in the tile. */
    bool is_aligned;
} rl_tile_shape;

/* Blocks are numbered by channel, tile column and first outer axis in x, by tile row in y, and by
 * batch in z. A launch has one index of each other axis. */
typedef struct rl_stack_tiles {
    rl_stack image, out;
    rl_extent window;
    rl_tile_shape shape;
    /* The box, with what aligned tiles have before it. */
    int64_t first[RIDGE_MAX_DIMS];
    int32_t channels, rows, columns, planes, column_tiles;
    int32_t skipped_rows, skipped_columns;
    int32_t window_planes, block_rows, block_columns;
    int32_t rounds_away;
} rl_stack_tiles;

#ifndef __cplusplus
#include "window/axes.h"

/* Sets the limits and the grains of job->gpu. */
void rl_limit_stack_tiles(rl_job *job, rl_tile_shape shape);

/* Also sets the launch's grid. */
rl_stack_tiles rl_place_stack_tiles(const rl_job *job, const rl_tile *tile, const rl_extent *window,
                                    double fill, ridge_rounding rounding, rl_tile_shape shape,
                                    rl_launch *launch);

/* Cuts the window into blocks, and completes the launch for values of that size. */
void rl_block_stack_window(rl_stack_tiles *tiles, int most_rows, int value_bytes,
                           rl_launch *launch);
#endif

#endif
