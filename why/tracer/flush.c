/* CUPTI holds the GPU's records until it is asked for them, and a process can end without warning.
 * A thread asks, because a signal handler may not. */
#include "os/clock.h"
#include "os/guest.h"
#include "tracer.h"

#include <stdatomic.h>

static const double period = 0.05, longest_wait = 2;

static struct {
    why_process_record *process;
    _Atomic uint32_t is_ending;
    atomic_bool is_done;
} flusher;

static void *keep_flushing(void *unused) {
    ignore_this_thread();
    for (bool is_last = false, has_gpus = false; !is_last;) {
        rl_futex_wait(&flusher.is_ending, 0, period);
        is_last = flusher.is_ending;
        has_gpus = has_gpus || describe_gpus();
        if (has_gpus)
            cupti.cuptiActivityFlushAll(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    }
    flusher.process->flushed = rl_nanoseconds();
    flusher.is_done = true;
    return unused;
}

/* Safe in a signal handler. It gives up in the end, as this thread may hold a lock of CUPTI's. */
static void finish(void) {
    if (!log_is_ours())
        return;
    flusher.is_ending = 1;
    rl_futex_wake(&flusher.is_ending, 1);
    for (const double deadline = rl_now() + longest_wait; !flusher.is_done && rl_now() < deadline;)
        rl_sleep(1e-3);
}

void start_flushing(why_process_record *process) {
    flusher.process = process;
    rl_thread thread;
    if (rl_start_thread(&thread, keep_flushing, NULL))
        return;
    rl_detach_thread(thread);
    rl_before_the_end(finish);
}
