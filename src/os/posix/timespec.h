#ifndef RL_OS_POSIX_TIMESPEC_H
#define RL_OS_POSIX_TIMESPEC_H

#include <time.h>

static inline struct timespec rl_timespec_of(double seconds) {
    const time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

#endif
