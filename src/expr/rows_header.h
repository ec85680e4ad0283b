/* How the argument of every row kernel begins. */
#ifndef RL_EXPR_ROWS_HEADER_H
#define RL_EXPR_ROWS_HEADER_H

#include "exec/fault.h"

enum {
    RL_ROW_THREADS = 256,
    RL_ROW_SHARED_BYTES = 128, /* The start of shared memory, which expr/rows.cuh keeps. */
};

/* A cache line to itself, since its neighbours are written and polled at the same time. */
typedef struct rl_tile_state {
    unsigned long long value;
    char apart[120];
} rl_tile_state;

typedef struct rl_rows_header {
    int64_t rows;
    int64_t first; /* The number of the launch's first row within the job. */
    int64_t room;
    rl_tile_state *tile_states; /* Zero at the start. */
    int64_t *kept;
    char *partials;
    rl_fault *fault;
} rl_rows_header;

#endif
