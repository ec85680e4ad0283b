/* The progress line. A thread draws it, because decoding and encoding give no callbacks. */
#include "cli.h"
#include "os/streams.h"
#include "os/threads.h"

#include <inttypes.h>
#include <stdatomic.h>

static const double first_delay = 1, redraw_delay = 0.2;

static struct {
    rl_mutex lock; /* Guards the three fields after it, and the terminal's last line. */
    const char *stage;
    bool is_running, is_drawn;
    _Atomic double fraction; /* Negative if unknown. */
    _Atomic int64_t count;
    rl_condition stopped;
    rl_thread thread;
} progress = {.lock = RL_MUTEX_INIT, .stopped = RL_CONDITION_INIT};

static void draw(double elapsed) {
    const double fraction = progress.fraction;
    const int64_t count = progress.count;
    if (fraction < 0 && count)
        fprintf(stderr, "\r%s: %" PRId64 " done, %.0f s\033[K", progress.stage, count, elapsed);
    else if (fraction < 0)
        fprintf(stderr, "\r%s, %.0f s\033[K", progress.stage, elapsed);
    else
        fprintf(stderr, "\r%s: %d%%, %.0f s\033[K", progress.stage, (int)(100 * fraction), elapsed);
    progress.is_drawn = true;
}

static void erase(void) {
    fputs("\r\033[K", stderr);
    progress.is_drawn = false;
}

static void *keep_drawing(void *unused) {
    const double started = rl_now();
    double due = started + first_delay;
    rl_lock(&progress.lock);
    while (progress.is_running) {
        if (rl_condition_wait_until(&progress.stopped, &progress.lock, due))
            continue;
        if (progress.stage)
            draw(rl_now() - started);
        due = rl_now() + redraw_delay;
    }
    rl_unlock(&progress.lock);
    return unused;
}

void cli_start_progress(void) {
    rl_lock(&progress.lock);
    progress.is_running =
        rl_is_terminal(stderr) && !rl_start_thread(&progress.thread, keep_drawing, NULL);
    rl_unlock(&progress.lock);
}

void cli_stop_progress(void) {
    cli_set_stage(NULL);
    rl_lock(&progress.lock);
    const bool was_running = progress.is_running;
    progress.is_running = false;
    rl_condition_broadcast(&progress.stopped);
    rl_unlock(&progress.lock);
    if (was_running)
        rl_join_thread(progress.thread);
}

const char *cli_set_stage(const char *stage) {
    rl_lock(&progress.lock);
    const char *previous = progress.stage;
    progress.stage = stage;
    progress.fraction = -1;
    progress.count = 0;
    if (!stage && progress.is_drawn)
        erase();
    rl_unlock(&progress.lock);
    return previous;
}

void cli_set_fraction(double fraction) {
    atomic_store_explicit(&progress.fraction, fraction, memory_order_relaxed);
}

void cli_set_count(int64_t count) {
    atomic_store_explicit(&progress.count, count, memory_order_relaxed);
}

void cli_hold_progress(FILE *stream) {
    rl_lock(&progress.lock);
    if (progress.is_drawn && rl_is_terminal(stream))
        erase();
}

void cli_release_progress(void) {
    rl_unlock(&progress.lock);
}
