/* What the GPU kernels and the host code that launches them agree on. */
#ifndef RL_OPS_WINDOW_LAUNCH_H
#define RL_OPS_WINDOW_LAUNCH_H

#include "ops/window/keys.h"
#include "window/stack_tile.h"

typedef struct rl_window_parameters {
    rl_stack_tiles tiles;
    const uint8_t *mask; /* As in rl_window_plan. */
    rl_key_code keys;
    ridge_aggregate aggregate;
    int32_t omits_nan, elements;
    double percentile;
} rl_window_parameters;

#endif
