/* What the system tells of the hardware, without loading a driver or waking a GPU. Text is
 * printable ASCII, and empty if it is not known. */
#ifndef RL_OS_MACHINE_H
#define RL_OS_MACHINE_H

#include <stddef.h>

enum { RL_MAX_THREADS = 1024, RL_HARDWARE_NAME_BYTES = 128 };

/* How many threads can run at once, within the affinity and any quota. */
int rl_allowed_cpus(void);

/* Linux alone has this part of that: the whole CPUs that the tightest quota allows the cgroup
 * `group` and its ancestors under the mount point `root`, in cgroup v1 or v2; or 0 if there is no
 * quota. */
int rl_cgroup_cpus(const char *root, const char *group);

void rl_processor_name(char name[RL_HARDWARE_NAME_BYTES]);
void rl_gpu_driver_version(char version[RL_HARDWARE_NAME_BYTES]);

/* The PCI device id of each NVIDIA GPU, with a space before each. */
void rl_list_gpu_models(char *list, size_t size);

#endif
