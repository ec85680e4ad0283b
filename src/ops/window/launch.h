/* What the GPU kernels and the host code that launches them agree on. */
#ifndef RL_OPS_WINDOW_LAUNCH_H
#define RL_OPS_WINDOW_LAUNCH_H

#include "ops/window/keys.h"
#include "window/stack_tile.h"

enum {
    RL_RECTANGLE_THREADS = 256,
    RL_MEDIAN_THREADS = 128,
    RL_BIT_PLANE_THREADS = 256,
    /* A thread keeps a word for each row of each plane, in a multiple of the step. */
    RL_MOST_MASK_LINES = 32,
    RL_MASK_LINE_STEP = 4,
    RL_HISTOGRAM_BYTES = 32 * 256 * sizeof(uint16_t),
};

/* The rows of a tile of rectangles, and the most outputs in a thread's run, by the size of a
 * partial result. */
#define RL_RECTANGLE_SIDE(bytes) ((bytes) == 4 ? 16 : (bytes) < 32 ? 8 : 4)

typedef struct rl_window_parameters {
    rl_stack_tiles tiles;
    const uint8_t *mask; /* As in rl_window_plan. */
    rl_key_code keys;
    ridge_aggregate aggregate;
    int32_t omits_nan, elements, rank;
    double percentile, share; /* The second is 1 / elements. */
    int32_t slots;            /* In a row of shared memory. */
    uint32_t line_masks[RL_MOST_MASK_LINES];
} rl_window_parameters;

#endif
