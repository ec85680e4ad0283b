/* What a test can set and see in the fake driver, which exports it as `fake_gpu`. */
#ifndef FAKE_GPU_CONTROL_H
#define FAKE_GPU_CONTROL_H

#include <stdint.h>

typedef struct fake_control {
    /* When this counts down to zero, that call returns `failure`. Only calls that acquire
     * something or queue work count; with `failing_call` set, only calls of that name. */
    int64_t calls_until_failure;
    const char *failing_call;
    int failure;

    int64_t memory_limit; /* 0 for none. */
    int64_t memory_in_use, memory_peak;
    int64_t live_handles; /* Allocations, streams, events and modules. */
    int64_t queued;       /* Copies and launches that have not run yet. */
} fake_control;

#endif
