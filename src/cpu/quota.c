/* How many threads can really run at once. */
#include "cpu/detect.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first two numbers in folder/name; 0 for one that is missing or is "max". */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[PATH_MAX + 32], line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = 0;
        fclose(file);
    }
    char *rest;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int folder_cpus(const char *folder) {
    long long quota[2], period[2];
    read_numbers(folder, "cpu.max", quota);
    period[0] = quota[1];
    if (quota[0] <= 0) {
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
    }
    if (quota[0] <= 0 || period[0] <= 0)
        return 0;
    return (int)rl_min(rl_ceil_div(quota[0], period[0]), RL_MAX_THREADS);
}

int rl_cgroup_cpus(const char *root, const char *group) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s", root, group) >= (int)sizeof folder)
        return 0;
    int tightest = 0;
    for (;;) {
        const int cpus = folder_cpus(folder);
        if (cpus && (!tightest || cpus < tightest))
            tightest = cpus;
        char *slash = strrchr(folder + strlen(root), '/');
        if (!slash)
            return tightest;
        *slash = 0;
    }
}

static int allowed_threads(void) {
    cpu_set_t affinity[8];
    int threads = 1;
    if (!sched_getaffinity(0, sizeof affinity, affinity))
        threads = (int)rl_clamp(CPU_COUNT_S(sizeof affinity, affinity), 1, RL_MAX_THREADS);

    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return threads;
    /* Each line is id:controllers:path, and v2 lists no controllers. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group || (*controllers && !strstr(controllers, "cpu")))
            continue;
        const int cpus =
            rl_cgroup_cpus(*controllers ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup", group);
        if (cpus && cpus < threads)
            threads = cpus;
    }
    fclose(groups);
    return threads;
}

int rl_allowed_threads(ridge_context *context) {
    if (!context->allowed_threads)
        context->allowed_threads = allowed_threads();
    return context->allowed_threads;
}

int rl_thread_limit(ridge_context *context) {
    return context->settings.threads ? context->settings.threads : rl_allowed_threads(context);
}
