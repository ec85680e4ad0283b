#include "os/machine.h"

#include "os/windows/processors.h"
#include "os/windows/win32.h"

int rl_processors_in_affinity(void) {
    DWORD_PTR own, all;
    /* Both are 0 once the process has threads in several groups. */
    if (!GetProcessAffinityMask(GetCurrentProcess(), &own, &all) || own == all)
        return 0;
    return __builtin_popcountll(own);
}

/* The hard cap of a job object, which is how a container is limited; or all. */
static int processors_in_quota(int all) {
    enum { WHOLE_MACHINE = 10000 };
    const DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
    JOBOBJECT_CPU_RATE_CONTROL_INFORMATION job = {0};
    if (!QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &job, sizeof job,
                                   NULL) ||
        (job.ControlFlags & capped) != capped)
        return all;
    return (int)((job.CpuRate * (DWORD)all + WHOLE_MACHINE - 1) / WHOLE_MACHINE);
}

int rl_allowed_cpus(void) {
    const int all = (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    const int confined = rl_processors_in_affinity(), quota = processors_in_quota(all);
    return max(1, min(min(confined ? confined : all, quota), RL_MAX_THREADS));
}

#define SYSTEM_KEY "SYSTEM\\CurrentControlSet\\"

/* A value under HKEY_LOCAL_MACHINE whose key is `root` and then `rest`, or nothing. */
static void read_registry(const char *root, const char *rest, const char *name,
                          char text[RL_HARDWARE_NAME_BYTES]) {
    char key[2 * RL_HARDWARE_NAME_BYTES], value[2 * RL_HARDWARE_NAME_BYTES];
    snprintf(key, sizeof key, "%s%s", root, rest);
    text[0] = 0;
    if (!RegGetValueA(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_SZ, NULL, value,
                      &(DWORD){sizeof value}))
        sscanf(value, " %127[ -~]", text);
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = 0;
}

void rl_processor_name(char name[RL_HARDWARE_NAME_BYTES]) {
    read_registry("HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\", "0", "ProcessorNameString",
                  name);
}

/* Of a device that NVIDIA's driver serves now, such as PCI\VEN_10DE&DEV_2330&... */
static bool read_gpu_instance(int index, char instance[RL_HARDWARE_NAME_BYTES]) {
    char number[16];
    snprintf(number, sizeof number, "%d", index);
    read_registry(SYSTEM_KEY "Services\\nvlddmkm\\", "Enum", number, instance);
    return instance[0];
}

void rl_gpu_driver_version(char version[RL_HARDWARE_NAME_BYTES]) {
    char instance[RL_HARDWARE_NAME_BYTES], driver[RL_HARDWARE_NAME_BYTES];
    version[0] = 0;
    if (!read_gpu_instance(0, instance))
        return;
    read_registry(SYSTEM_KEY "Enum\\", instance, "Driver", driver);
    read_registry(SYSTEM_KEY "Control\\Class\\", driver, "DriverVersion", version);
    /* NVIDIA's 580.88 is 32.0.15.8088 to Windows. */
    const char *third = strchr(version, '.') ? strchr(strchr(version, '.') + 1, '.') : NULL;
    if (!third)
        return;
    char *end;
    const int high = (int)strtol(third + 1, &end, 10) % 10;
    const int low = *end ? (int)strtol(end + 1, NULL, 10) : 0;
    snprintf(version, RL_HARDWARE_NAME_BYTES, "%d.%02d", 100 * high + low / 100, low % 100);
}

void rl_list_gpu_models(char *list, size_t size) {
    char instance[RL_HARDWARE_NAME_BYTES];
    list[0] = 0;
    size_t used = 0;
    for (int i = 0; used < size && read_gpu_instance(i, instance); i++) {
        const char *device = strstr(instance, "DEV_");
        if (device)
            used += (size_t)snprintf(list + used, size - used, " %04lx",
                                     strtoul(device + strlen("DEV_"), NULL, 16));
    }
}
