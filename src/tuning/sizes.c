#include "tuning/sizes.h"

#include "cpu/detect.h"
#include "tuning/knobs.h"

#include <math.h>

/* A thread is worth waking for about 20 microseconds of work. */
static const double flops_per_thread = 6e5, bytes_per_thread = 1.5e5;

int rl_threads_worth(ridge_context *context, double flops, double bytes) {
    const double worth = flops / flops_per_thread + bytes / bytes_per_thread;
    if (worth < 2)
        return 1;
    const int limit = rl_thread_limit(context);
    return worth < limit ? (int)worth : limit;
}

/* The first chunk's upload and the last one's download overlap nothing, which favours small chunks.
 * Each adds about a quarter of the least chunk's time, which favours large ones. The sum of the two
 * is least at the geometric mean. */
int64_t rl_wanted_slot_bytes(ridge_context *context, int64_t staged_bytes) {
    const int64_t least = rl_knobs(context)[RL_KNOB_LEAST_CHUNK_KIB] * 1024;
    return rl_clamp((int64_t)sqrt((double)staged_bytes * (double)least / 4), least,
                    rl_knobs(context)[RL_KNOB_CHUNK_MIB] * RL_MIB);
}

/* Spare slots even out short rounds, but a ring that outgrows the shared cache is slower. */
int rl_wanted_slots(int64_t slot_bytes) {
    return (int)rl_clamp(64 * RL_MIB / slot_bytes, RL_RING_SLOTS, RL_MOST_SLOTS);
}
