/* What conv_volume.cu and the host code that launches it agree on. */
#ifndef RL_OPS_CONV_VOLUME_H
#define RL_OPS_CONV_VOLUME_H

#include "window/stack_tile.h"

enum { RL_VOLUME_BLOCK_ROWS = 8, RL_VOLUME_TILE_PLANES = 4 };

#define RL_VOLUME_BUFFERS(size) ((size) == 4 ? 2 : 1)

typedef struct rl_volume_parameters {
    rl_stack_tiles tiles;
    /* By plane, by band of a block's rows, and by column, with RL_VOLUME_BLOCK_ROWS places in each.
     */
    const void *weights;
    int32_t bands;
} rl_volume_parameters;

#endif
