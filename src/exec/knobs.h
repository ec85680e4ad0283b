/* Sizes that `ridge tune` may change. None of them may change a result's bits. */
#ifndef RL_EXEC_KNOBS_H
#define RL_EXEC_KNOBS_H

#include "core/context.h"

/* X(id, name, operation, device, memory, default, the other choices...). Profiles store the names,
 * so a knob whose meaning changes needs a new one. */
#define RL_KNOBS(X)                                                                                \
    X(TILES_PER_THREAD, "cpu_tiles_per_thread", "", CPU, HOST, 16, 4, 8, 32)                       \
    X(LEAST_CHUNK_KIB, "gpu_least_chunk_kib", "", GPU, HOST, 2560, 640, 1280, 4096)                \
    X(CHUNK_MIB, "gpu_largest_chunk_mib", "", GPU, HOST, 16, 4, 8, 32, 64)

typedef enum rl_knob_id {
#define RL_KNOB_ID(id, ...) RL_KNOB_##id,
    RL_KNOBS(RL_KNOB_ID)
#undef RL_KNOB_ID
        RL_KNOB_COUNT
} rl_knob_id;

int64_t rl_knob(ridge_context *context, rl_knob_id id);

#endif
