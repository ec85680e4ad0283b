/* Trying one knob's choices against its default. */
#ifndef RIDGE_CLI_TUNE_TRIAL_H
#define RIDGE_CLI_TUNE_TRIAL_H

#include "commands/bench/results.h"

enum { TUNE_MAX_CHOICES = 16 };

/* Times are ratios to the default's. */
typedef struct tune_choice {
    int64_t value;
    double best, worst, log_sum; /* Over the workloads. */
    double noise;                /* The largest of any workload. */
    bool wins, loses;            /* By more than the noise, on some workload. */
    char failure[512];           /* Empty unless a call failed or was wrong. */
} tune_choice;

typedef struct tune_trial {
    ridge_knob knob;
    int workloads, count;
    tune_choice choices[TUNE_MAX_CHOICES]; /* All but the default. */
} tune_trial;

/* Runs trial->knob on the selected workloads that it affects, which may be none. Leaves the knob at
 * any of its values. */
cli_status tune_try(const cli_session *session, const bench_sizes *sizes, tune_trial *trial);

/* The fastest choice that wins somewhere and loses nowhere, or NULL. */
const tune_choice *tune_winner(const tune_trial *trial);

#endif
