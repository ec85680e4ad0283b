/* How the argument of every row kernel begins. */
#ifndef RL_EXEC_ROWS_HEADER_H
#define RL_EXEC_ROWS_HEADER_H

#include "exec/fault.h"

enum {
    RL_ROW_THREADS = 256,
    RL_ROW_SHARED_BYTES = 128, /* The start of shared memory, which exec/rows.cuh keeps. */
};

typedef struct rl_rows_header {
    int64_t rows;
    int64_t first; /* The number of the launch's first row within the job. */
    int64_t room;
    unsigned long long *tile_states; /* Zero at the start. */
    int64_t *kept;
    char *partials;
    rl_fault *fault;
} rl_rows_header;

#endif
