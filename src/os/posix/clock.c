#include "os/clock.h"

#include "os/posix/timespec.h"

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t rl_nanoseconds(void) {
    return read_clock(CLOCK_MONOTONIC);
}

double rl_now(void) {
    return 1e-9 * (double)(int64_t)read_clock(CLOCK_MONOTONIC);
}

double rl_coarse_now(void) {
    return 1e-9 * (double)(int64_t)read_clock(CLOCK_MONOTONIC_COARSE);
}

void rl_sleep(double seconds) {
    const struct timespec span = rl_timespec_of(seconds);
    nanosleep(&span, NULL);
}
