#include "commands/bench/race.h"

#include "base/median.h"

enum { MOST_SAMPLES = 512 };
static const double turn_seconds = 2e-3;
/* An entry that has had this much time in all needs only the least rounds. */
static const double enough_seconds = 50e-3;
/* A call this long is a turn by itself, and what ran before it hardly matters. */
static const double slow_seconds = 15e-3;
/* Shorter calls are timed in groups, so that reading the clock does not count. */
static const double least_sample_seconds = 10e-6;

cli_status bench_check_common(const cli_session *session) {
    const char *name = session->command->name;
    if (session->common.output)
        return CLI_FAIL(CLI_USAGE, "%s prints its results; redirect them instead of -o", name);
    if (session->common.repeat > BENCH_MAX_ROUNDS)
        return CLI_FAIL(CLI_USAGE, "--repeat counts %s's rounds, and is at most %d", name,
                        BENCH_MAX_ROUNDS);
    return bench_check_operands(session);
}

static double time_calls(bench_workload *work, bench_entry *entry, int calls) {
    const double started = rl_now();
    for (int i = 0; i < calls && !entry->status; i++)
        entry->status = work->operation->call(work, &work->arrays[entry->memory]);
    return rl_now() - started;
}

/* The first call wakes the threads and refills the caches, so it counts only if it is slow. */
static void time_turn(bench_workload *work, bench_entry *entry) {
    const double started = rl_now();
    double samples[MOST_SAMPLES] = {time_calls(work, entry, 1)};
    int count = samples[0] > slow_seconds, group = 1;
    entry->calls += count;
    while (!entry->status &&
           (!count || (count < MOST_SAMPLES && rl_now() - started < turn_seconds))) {
        const double seconds = time_calls(work, entry, group);
        if (seconds < least_sample_seconds) {
            group *= 2;
        } else {
            samples[count++] = seconds / group;
            entry->calls += group;
        }
    }
    entry->spent_seconds += rl_now() - started;
    if (!entry->status)
        entry->round_seconds[entry->rounds++] = rl_median(samples, (size_t)count);
}

static ridge_status get_ready(const cli_session *session, bench_workload *work,
                              const bench_entry *entry, bool is_timed) {
    const ridge_settings settings = {
        .size = sizeof settings,
        .device = entry->device,
        .threads = (int32_t)session->common.threads,
        .gpu_memory = session->common.gpu_memory,
        .verify = session->common.verify && !is_timed,
    };
    ridge_status status = ridge_configure(work->context, &settings);
    if (!status && entry->knob)
        status = ridge_set_knob(work->context, entry->knob, entry->value);
    if (!status)
        status = bench_place(work, entry->memory);
    return status ? status : bench_spoil(work, entry->memory);
}

static void keep_report(ridge_context *context, bench_entry *entry) {
    entry->report.size = sizeof entry->report;
    ridge_get_report(context, &entry->report);
    snprintf(entry->path, sizeof entry->path, "%s", entry->report.path);
    snprintf(entry->reason, sizeof entry->reason, "%s", entry->report.reason);
}

static void take_turn(const cli_session *session, bench_workload *work, bench_entry *entry,
                      bool is_timed) {
    if (entry->status)
        return;
    entry->status = get_ready(session, work, entry, is_timed);
    if (is_timed)
        time_turn(work, entry);
    else
        time_calls(work, entry, 1);
    bool is_wrong = false;
    if (!entry->status) {
        keep_report(work->context, entry);
        entry->status = bench_check(work, entry->memory);
        is_wrong = entry->status == RIDGE_ERROR_VERIFY;
    }
    if (entry->status)
        snprintf(entry->failure, sizeof entry->failure, "%s",
                 is_wrong ? "the output differs from the plain loop's"
                          : ridge_message(work->context));
}

void bench_race(const cli_session *session, bench_workload *work, bench_entry *entries, int count,
                int least_rounds, int rounds) {
    if (session->common.repeat)
        least_rounds = rounds = (int)session->common.repeat;
    for (int i = 0; i < count; i++)
        take_turn(session, work, &entries[i], false);
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < count; i++) {
            /* Every other round runs backwards, so that no entry always follows the same one. */
            bench_entry *entry = &entries[round % 2 ? count - 1 - i : i];
            if (round < least_rounds || entry->spent_seconds < enough_seconds)
                take_turn(session, work, entry, true);
        }
    for (bench_entry *entry = entries; entry < entries + count; entry++)
        if (!entry->status) {
            double *times = entry->round_seconds;
            const int quarter = entry->rounds / 4;
            entry->seconds = rl_median(times, (size_t)entry->rounds);
            entry->spread = (times[entry->rounds - 1 - quarter] - times[quarter]) / entry->seconds;
        }
}

static double time_steps(bench_workload *work, int64_t count) {
    const double started = rl_now();
    work->operation->plain(work, (work->steps - count) / 2, count);
    return rl_now() - started;
}

double bench_time_plain(bench_workload *work, bool *is_extrapolated) {
    static const double plain_seconds = 0.1;
    int64_t count = 1;
    double seconds = time_steps(work, count);
    while (count < work->steps && seconds < plain_seconds) {
        count = 3 * count < work->steps ? 3 * count : work->steps;
        seconds = time_steps(work, count);
    }
    double samples[] = {seconds, time_steps(work, count), time_steps(work, count)};
    *is_extrapolated = count < work->steps;
    return rl_median(samples, CLI_COUNT(samples)) * (double)work->steps / (double)count;
}
