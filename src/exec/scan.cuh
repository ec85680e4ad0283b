/* A prefix sum across the blocks of a launch in one pass, by decoupled look-back (Merrill and
 * Garland 2016). A block publishes its own count at once, adds up those before it back to the first
 * running count, and then publishes its own running count. */
#ifndef RL_EXEC_SCAN_CUH
#define RL_EXEC_SCAN_CUH

#include "exec/scan.h"
#include "gpu/kernel.cuh"

DEVICE void pause_for(unsigned nanoseconds) {
#if __CUDA_ARCH__ >= 700
    __nanosleep(nanoseconds);
#endif
}

/* A tile's state is 0, or else a count of kept rows: its own, or with all the earlier tiles'. */
constexpr unsigned long long OWN_COUNT = 1ULL << 62, RUNNING_COUNT = 1ULL << 63;

/* For one warp: how many rows the earlier tiles kept. Those blocks have started, so the waits end.
 * Reading the states too early, or more of them at once, only delays the stores that it waits for.
 */
DEVICE int64_t look_back(const volatile rl_scan_state *states) {
    constexpr unsigned FIRST_PAUSE_NS = 700, LATER_PAUSE_NS = 200;
    const int lane = threadIdx.x % WARP;
    int64_t sum = 0;
    pause_for(FIRST_PAUSE_NS);
    for (int tile = (int)blockIdx.x - 1 - lane;; tile -= WARP) {
        unsigned long long seen = tile < 0 ? RUNNING_COUNT : states[tile].value;
        for (; !seen; seen = states[tile].value)
            pause_for(LATER_PAUSE_NS);
        const unsigned running = __ballot_sync(~0U, seen >= RUNNING_COUNT);
        if (!(running & ((1U << lane) - 1)))
            sum += seen % OWN_COUNT;
        if (running)
            return warp_sum(sum);
    }
}

#endif
