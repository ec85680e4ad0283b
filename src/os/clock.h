/* Monotonic time since an arbitrary moment, which all processes share. */
#ifndef RL_OS_CLOCK_H
#define RL_OS_CLOCK_H

#include <stdint.h>

uint64_t rl_nanoseconds(void);

/* In seconds. */
double rl_now(void);

/* Quicker, and good to a few milliseconds. */
double rl_coarse_now(void);

/* Safe in a signal handler. */
void rl_sleep(double seconds);

#endif
