/* Launches of a volume job with a thread for a few rows of each column. */
#ifndef RL_WINDOW_PIXELWISE_H
#define RL_WINDOW_PIXELWISE_H

#include "window/image.h"

enum { RL_PIXELWISE_RUN = 4 };                              /* A thread's rows. */
enum { RL_PIXELWISE_ROWS = 16, RL_PIXELWISE_COLUMNS = 64 }; /* A block's. */
enum { RL_PIXELWISE_THREADS = RL_PIXELWISE_ROWS / RL_PIXELWISE_RUN * RL_PIXELWISE_COLUMNS };

/* Blocks are numbered by channel, column and slice in x, row in y, and batch in z. */
typedef struct rl_pixelwise {
    int64_t first_slice, first_row, first_column;
    uint32_t channels, rows, columns, column_blocks;
} rl_pixelwise;

#ifndef __cplusplus
#include "exec/job.h"

/* Sets the limits and the grains of job->gpu. */
static inline void rl_limit_pixelwise(rl_job *job) {
    static const int64_t most[] = {[RL_BATCH] = 65535,
                                   [RL_CHANNEL] = 1 << 10,
                                   [RL_ROW] = 1 << 17,
                                   [RL_COLUMN] = 1 << 16,
                                   [RL_SLICE] = 1 << 10};
    for (int axis = 0; axis < RL_VOLUME_AXES; axis++) {
        job->gpu.most[axis] = most[axis];
        job->gpu.grain[axis] = 1;
    }
}

static inline rl_pixelwise rl_launch_pixelwise(const rl_box *box, rl_launch *launch) {
    const int64_t *count = box->count;
    const int64_t column_blocks = rl_ceil_div(count[RL_COLUMN], RL_PIXELWISE_COLUMNS);
    launch->grid[0] = count[RL_CHANNEL] * column_blocks * count[RL_SLICE];
    launch->grid[1] = rl_ceil_div(count[RL_ROW], RL_PIXELWISE_ROWS);
    launch->grid[2] = count[RL_BATCH];
    launch->threads = RL_PIXELWISE_THREADS;
    return (rl_pixelwise){box->first[RL_SLICE],    box->first[RL_ROW],
                          box->first[RL_COLUMN],   (uint32_t)count[RL_CHANNEL],
                          (uint32_t)count[RL_ROW], (uint32_t)count[RL_COLUMN],
                          (uint32_t)column_blocks};
}
#endif

#endif
