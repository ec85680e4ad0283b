/* What the blocks of a filter on the GPU tell each other. scan.cuh has the method. */
#ifndef RL_EXEC_SCAN_H
#define RL_EXEC_SCAN_H

/* A cache line to itself, since its neighbours are written and polled at the same time. */
typedef struct rl_scan_state {
    unsigned long long value;
    char apart[120];
} rl_scan_state;

#endif
