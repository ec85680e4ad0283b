/* What a generated kernel and the host code that launches it agree on. */
#ifndef RL_EXPR_LAUNCH_H
#define RL_EXPR_LAUNCH_H

#include "exec/fault.h"
#include "exec/scan.h"

enum {
    RL_ROW_THREADS = 256,
    RL_ROW_SHARED_BYTES = 128, /* The start of shared memory, which expr/rows.cuh keeps. */
    RL_FOLDED_ROWS = 2048,     /* Of each partial result of a reduction, on either device. */
};

/* The kernel's argument begins with this. A pointer for each operand and the constants follow. */
typedef struct rl_rows_header {
    int64_t rows;
    int64_t first; /* The number of the launch's first row within the job. */
    int64_t capacity;
    rl_scan_state *scan_states;
    int64_t *kept;
    rl_fault *fault;
} rl_rows_header;

#endif
