/* Kernels that do one thing only, to find the most that a device delivers. */
#ifndef RL_TUNING_ROOFS_H
#define RL_TUNING_ROOFS_H

#include "base/common.h"

/* Buffers are aligned to a cache line, and sizes are multiples of 512 bytes. */
typedef struct rl_roof_kernels {
    /* The results keep the compiler from dropping the work. */
    double (*read)(const char *source, int64_t bytes);
    void (*copy)(char *target, const char *source, int64_t bytes);
    double (*multiply_add)(int64_t rounds, double seed);
    int flops_per_round;
} rl_roof_kernels;

enum {
    RL_ROOF_THREADS = 256,
    RL_ROOF_BYTES_PER_BLOCK = 4 * 16 * RL_ROOF_THREADS,
    RL_ROOF_CHAINS = 8,
    RL_ROOF_ROUNDS = 4096,
};

typedef struct rl_roof_parameters {
    const char *source;
    char *target;
    double factor, addend;
} rl_roof_parameters;

#endif
