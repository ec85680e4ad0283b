/* The argument of the GPU's copy kernel. */
#ifndef RL_EXEC_COPY_H
#define RL_EXEC_COPY_H

#include "base/common.h"

enum { RL_COPY_THREADS = 256, RL_COPY_UNITS_PER_THREAD = 4 };

typedef struct rl_copy_parameters {
    const char *source;
    char *target;
    int64_t units; /* In all. A unit is an element, or 16 bytes where the layouts allow. */
    int32_t unit_bytes, axes;
    int64_t shape[RIDGE_MAX_DIMS];
    int64_t source_strides[RIDGE_MAX_DIMS], target_strides[RIDGE_MAX_DIMS];
} rl_copy_parameters;

#endif
