/* What a context's own calls have taken. The model cannot know a solver's iterations, the rows that
 * a filter keeps or the machine's load, so a job that repeats is placed by its times instead. */
#ifndef RL_TUNING_HISTORY_H
#define RL_TUNING_HISTORY_H

#include "base/common.h"

enum { RL_REMEMBERED_JOBS = 8 };

typedef struct rl_times {
    double best; /* Noise and one-off costs only ever lengthen a call. */
    int calls;
} rl_times;

/* Jobs with the same key are taken to be the same job. */
typedef struct rl_job_key {
    double predicted_cpu, predicted_gpu;
    uint64_t kernel;
} rl_job_key;

typedef struct rl_known_job {
    rl_job_key key;
    rl_times cpu, gpu;
} rl_known_job;

typedef struct rl_history {
    rl_known_job jobs[RL_REMEMBERED_JOBS];
    int oldest;
} rl_history;

/* The job's record. A new one, without times, replaces the oldest. */
rl_known_job *rl_recall(rl_history *history, rl_job_key key);

void rl_add_time(rl_times *times, double seconds);

/* Replaces *seconds with the measured time, and returns true, if there is one to trust. */
bool rl_use_times(const rl_times *times, double *seconds);

#endif
