/* Sizes that `ridge tune` may change. None of them may change a result's bits. */
#ifndef RL_TUNING_KNOBS_H
#define RL_TUNING_KNOBS_H

#include "core/context.h"

/* X(id, name, operation, device, memory, default, the other choices...). Profiles store the names,
 * so a knob whose meaning changes needs a new one. */
/* clang-format off */
#define RL_KNOBS(X) \
    X(TILES_PER_THREAD, "cpu_tiles_per_thread", "", CPU, HOST, 16, 4, 8, 32) \
    X(LEAST_CHUNK_KIB, "gpu_least_chunk_kib", "", GPU, HOST, 2560, 640, 1280, 4096) \
    X(CHUNK_MIB, "gpu_largest_chunk_mib", "", GPU, HOST, 16, 4, 8, 32, 64) \
    /* Of the memory that L1 and shared memory divide; -1 leaves it to the driver. */ \
    X(SHARED_PERCENT, "gpu_shared_memory_percent", "", GPU, GPU, -1, 25, 50, 100) \
    /* Tall tiles reload less of their neighbours, and short ones share out better. */ \
    X(CONV_BANDS, "conv_cpu_tile_bands", "conv", CPU, HOST, 16, 4, 8, 32) \
    X(CONV_ROWS, "conv_gpu_tile_rows", "conv", GPU, GPU, 32, 64) \
    /* Each block of a tile but the first is prefetched during the one before. */ \
    X(SSIM_BLOCKS, "ssim_cpu_tile_blocks", "ssim", CPU, HOST, 12, 2, 4, 32) \
    X(VOLUME_BLOCKS, "volume_cpu_tile_blocks", "volume", CPU, HOST, 16, 4, 64) \
    X(VOLUME_THREADS, "volume_gpu_block_threads", "volume", GPU, GPU, 256, 64, 128) \
    X(MATVEC_PREFETCH, "matvec_cpu_prefetch_bytes", "matvec", CPU, HOST, 1024, 512, 2048) \
    X(MATVEC_GRID, "matvec_gpu_grid_blocks", "matvec", GPU, GPU, 1600, 400, 800, 3200) \
    /* These set how many rows each thread takes. */ \
    X(MAP_TILE_KIB, "map_gpu_tile_kib", "map", GPU, GPU, 8, 4, 16, 32) \
    X(FILTER_TILE_KIB, "query_gpu_tile_kib", "query", GPU, GPU, 36, 12, 24)
/* clang-format on */

typedef enum rl_knob_id {
#define RL_KNOB_ID(id, ...) RL_KNOB_##id,
    RL_KNOBS(RL_KNOB_ID)
#undef RL_KNOB_ID
        RL_KNOB_COUNT
} rl_knob_id;

/* The context's values, by rl_knob_id. */
const int64_t *rl_knobs(ridge_context *context);

#endif
