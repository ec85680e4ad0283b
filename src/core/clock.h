#ifndef RL_CORE_CLOCK_H
#define RL_CORE_CLOCK_H

#include <time.h>

/* Monotonic seconds since an arbitrary moment. */
static inline double rl_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
