/* What conv_volume.cu and the host code that launches it agree on. */
#ifndef RL_OPS_CONV_VOLUME_H
#define RL_OPS_CONV_VOLUME_H

#include "window/stack_tile.h"

enum { RL_VOLUME_BLOCK_ROWS = 8 };

typedef struct rl_volume_parameters {
    rl_stack_tiles tiles;
    const void *weights;
} rl_volume_parameters;

#endif
