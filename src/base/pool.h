/* The process-wide thread pool. It survives fork, and is joined when the library unloads. */
#ifndef RL_BASE_POOL_H
#define RL_BASE_POOL_H

#include "base/common.h"

/* `thread` is below the batch's thread count, and no two running tasks of a batch share one.
 * Thread 0 is the calling thread, which always runs task 0. */
typedef void rl_task(void *argument, int64_t index, int thread);

/* Runs task(argument, 0..count-1) on at most `threads` threads, and returns when all are done.
 * It cannot fail: without workers the caller does everything. Any thread may call it. */
void rl_parallel(rl_task *task, void *argument, int64_t count, int threads);

#endif
