#include "os/clock.h"

#include "os/windows/win32.h"

#include <math.h>

uint64_t rl_nanoseconds(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    const int64_t billion = 1000000000, seconds = ticks.QuadPart / rate.QuadPart;
    return (uint64_t)(seconds * billion + ticks.QuadPart % rate.QuadPart * billion / rate.QuadPart);
}

double rl_now(void) {
    return 1e-9 * (double)(int64_t)rl_nanoseconds();
}

/* The system's coarse clock counts from another moment. */
double rl_coarse_now(void) {
    return rl_now();
}

void rl_sleep(double seconds) {
    Sleep((DWORD)ceil(1e3 * seconds));
}
