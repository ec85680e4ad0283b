/* Host work that is a list of tasks and has no operands, such as a phase of a sort. */
#ifndef RL_EXEC_TASKS_H
#define RL_EXEC_TASKS_H

#include "exec/job.h"

typedef struct rl_tasks {
    void (*run)(void *argument, int64_t index, const rl_tile *tile);
    void *argument;
    int64_t count;
    double flops;          /* As many as take as long as all the tasks. */
    int64_t scratch_bytes; /* For each thread. */
} rl_tasks;

/* Runs them as a minor job of a call, on as many threads as pay. The callback is polled between
 * tasks, and a long one asks rl_tile_is_cancelled. */
ridge_status rl_run_tasks(ridge_context *context, const rl_tasks *tasks);

/* Replaces each task's count with the sum of those before it, and returns the sum of all. */
static inline int64_t rl_exclusive_scan(int64_t *counts, int64_t length) {
    int64_t sum = 0;
    for (int64_t i = 0; i < length; i++) {
        const int64_t count = counts[i];
        counts[i] = sum;
        sum += count;
    }
    return sum;
}

/* The thread that runs a tile on the CPU. It is below rl_thread_limit. */
int rl_thread_of(const rl_tile *tile);

#endif
