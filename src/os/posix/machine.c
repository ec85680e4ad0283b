/* From the files of Linux under /proc and /sys. */
#include "os/machine.h"

#include "os/files.h"

#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first two numbers in folder/name; 0 for one that is missing or is "max". */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[RL_PATH_MAX + 32], line[64] = "";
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

static int at_most_all(long long cpus) {
    return cpus < RL_MAX_THREADS ? (int)cpus : RL_MAX_THREADS;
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
    return at_most_all((quota[0] + period[0] - 1) / period[0]);
}

int rl_cgroup_cpus(const char *root, const char *group) {
    char folder[RL_PATH_MAX];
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

int rl_allowed_cpus(void) {
    cpu_set_t affinity[8];
    int threads = 1;
    if (!sched_getaffinity(0, sizeof affinity, affinity))
        threads = at_most_all(CPU_COUNT_S(sizeof affinity, affinity));

    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return threads;
    /* Each line is id:controllers:path, and v2 lists no controllers. */
    for (char line[RL_PATH_MAX]; fgets(line, sizeof line, groups);) {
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

/* The rest of the first line that begins with `start`, or nothing. */
static void read_line(const char *path, const char *start, char text[RL_HARDWARE_NAME_BYTES]) {
    FILE *file = fopen(path, "re");
    text[0] = 0;
    for (char line[RL_HARDWARE_NAME_BYTES]; file && !text[0] && fgets(line, sizeof line, file);)
        if (!strncmp(line, start, strlen(start)))
            sscanf(line + strlen(start) + strspn(line + strlen(start), "\t :"), "%127[ -~]", text);
    if (file)
        fclose(file);
}

void rl_processor_name(char name[RL_HARDWARE_NAME_BYTES]) {
    read_line("/proc/cpuinfo", "model name", name);
    if (!name[0])
        read_line("/proc/cpuinfo", "CPU part", name);
}

void rl_gpu_driver_version(char version[RL_HARDWARE_NAME_BYTES]) {
    read_line("/sys/module/nvidia/version", "", version);
}

void rl_list_gpu_models(char *list, size_t size) {
    glob_t found;
    list[0] = 0;
    if (glob("/sys/bus/pci/drivers/nvidia/*:*/device", 0, NULL, &found))
        return;
    for (size_t i = 0, used = 0; i < found.gl_pathc && used < size; i++) {
        char model[RL_HARDWARE_NAME_BYTES];
        read_line(found.gl_pathv[i], "0x", model);
        used += (size_t)snprintf(list + used, size - used, " %s", model);
    }
    globfree(&found);
}
