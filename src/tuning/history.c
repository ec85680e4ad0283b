#include "tuning/history.h"

/* A job's first calls meet cold caches and fresh pages. And since the slower device is not run, its
 * time goes stale: starting afresh now and then costs a few calls in a thousand. */
enum { CALLS_TO_TRUST = 3, CALLS_TO_FORGET = 1000 };

rl_known_job *rl_recall(rl_history *history, rl_job_key key) {
    for (rl_known_job *job = history->jobs; job < history->jobs + RL_REMEMBERED_JOBS; job++) {
        if (job->key.predicted_cpu != key.predicted_cpu ||
            job->key.predicted_gpu != key.predicted_gpu || job->key.kernel != key.kernel)
            continue;
        if (job->cpu.calls + job->gpu.calls >= CALLS_TO_FORGET)
            *job = (rl_known_job){key};
        return job;
    }
    rl_known_job *job = &history->jobs[history->oldest];
    history->oldest = (history->oldest + 1) % RL_REMEMBERED_JOBS;
    *job = (rl_known_job){key};
    return job;
}

void rl_add_time(rl_times *times, double seconds) {
    if (!times->calls++ || seconds < times->best)
        times->best = seconds;
}

bool rl_use_times(const rl_times *times, double *seconds) {
    if (times->calls < CALLS_TO_TRUST)
        return false;
    *seconds = times->best;
    return true;
}
