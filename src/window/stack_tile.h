/* Launches of a job over a stack, with a block for each tile of one plane of outputs. */
#ifndef RL_WINDOW_STACK_TILE_H
#define RL_WINDOW_STACK_TILE_H

#include "window/stack.h"

enum {
    RL_STACK_RUN = 8, /* A thread's rows, in one column. */
    RL_STACK_ROWS = 32,
    RL_STACK_COLUMNS = 64,
    RL_STACK_THREADS = RL_STACK_ROWS / RL_STACK_RUN * RL_STACK_COLUMNS,
    /* A window is taken in blocks, so that the inputs under a tile fit in 48 KiB. */
    RL_STACK_BLOCK_ROWS = 24,
    RL_STACK_BLOCK_COLUMNS = 33,
    RL_STACK_PITCH = RL_STACK_COLUMNS + RL_STACK_BLOCK_COLUMNS - 1,
};

/* Blocks are numbered by channel, tile column and first outer axis in x, by tile row in y, and by
 * batch in z. A launch has one index of each other axis. */
typedef struct rl_stack_tiles {
    rl_stack image, out;
    rl_extent window;
    int64_t first[RIDGE_MAX_DIMS];
    int32_t channels, rows, columns, column_tiles;
    int32_t planes, block_rows, block_columns; /* Of the window. */
    int32_t rounds_away;
} rl_stack_tiles;

#ifndef __cplusplus
#include "window/axes.h"

/* Sets the limits and the grains of job->gpu. */
void rl_limit_stack_tiles(rl_job *job);

/* Also sizes the launch, with shared memory for a tile of values of that size. */
rl_stack_tiles rl_launch_stack_tiles(const rl_job *job, const rl_tile *tile,
                                     const rl_extent *window, double fill, ridge_rounding rounding,
                                     int most_block_rows, int value_bytes, rl_launch *launch);
#endif

#endif
