/* Windows divides a machine's processors into groups of at most 64. */
#ifndef RL_OS_WINDOWS_PROCESSORS_H
#define RL_OS_WINDOWS_PROCESSORS_H

enum { RL_MOST_GROUPS = 64 };

/* How many processors this process was confined to, or 0 if it was not. */
int rl_processors_in_affinity(void);

/* The group for a process's thread, where thread 0 is in `first`. A group is filled before the next
 * is begun, so that few threads stay near each other's memory. */
static inline int rl_group_of_thread(const int *sizes, int count, int first, unsigned thread) {
    unsigned total = 0;
    for (int i = 0; i < count; i++)
        total += (unsigned)sizes[i];
    int group = first % count;
    for (int place = total ? (int)(thread % total) : -1; place >= sizes[group];
         group = (group + 1) % count)
        place -= sizes[group];
    return group;
}

#endif
