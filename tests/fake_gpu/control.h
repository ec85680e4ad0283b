/* What a test can set and see in the fake driver, which exports it as `fake_gpu`. */
#ifndef FAKE_GPU_CONTROL_H
#define FAKE_GPU_CONTROL_H

#include <stdbool.h>
#include <stdint.h>

typedef struct fake_control {
    /* When this counts down to zero, that call returns `failure`. Calls that release something do
     * not count, and NVRTC's do; with `failing_call` set, only calls with that in their name. */
    int64_t calls_until_failure;
    const char *failing_call;
    int failure;
    /* The failure is a kernel's crash: queued work is dropped, and every later call to the driver
     * fails too, until the test clears `has_crashed`. */
    bool is_sticky, has_crashed;

    bool keeps_failing; /* Every later call with `failing_call` in its name fails too. */

    /* 0 stands for CUDA 13.0, as 13000, and for 8.6, as 86. An older driver rejects code from a
     * newer NVRTC. */
    int driver_version, capability;
    int compiler_major; /* Of the NVRTC that compiled last. */

    int64_t memory_limit; /* 0 for none. */
    int64_t memory_in_use, memory_peak;
    int64_t live_handles; /* Allocations, streams, events and modules. */
    int64_t queued;       /* Copies and launches that have not run yet. */
} fake_control;

/* The driver also exports these, for a test that plays the program around the library. A capture
 * is global, and ends with NULL if something has invalidated it. */
typedef struct fake_graph fake_graph;
typedef struct fake_graph_calls {
    void *(*begin_capture)(void); /* Gives the stream, which is always the same. */
    fake_graph *(*end_capture)(void);
    void (*replay)(const fake_graph *graph); /* And waits. */
    void (*destroy)(fake_graph *graph);
} fake_graph_calls;

#endif
