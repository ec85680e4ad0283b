/* The progress line. A thread draws it, because decoding and encoding give no callbacks. */
#include "cli.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static const double first_delay = 1, redraw_delay = 0.2;

static struct {
    pthread_mutex_t lock; /* Guards the three fields after it, and the terminal's last line. */
    const char *stage;
    bool is_running, is_drawn;
    _Atomic double fraction; /* Negative if unknown. */
    _Atomic int64_t count;
    pthread_cond_t stopped;
    pthread_t thread;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};

double cli_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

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
    const double started = cli_now();
    double due = started + first_delay;
    pthread_mutex_lock(&progress.lock);
    while (progress.is_running) {
        const time_t seconds = (time_t)due;
        const struct timespec until = {seconds, (long)((due - (double)seconds) * 1e9)};
        if (!pthread_cond_clockwait(&progress.stopped, &progress.lock, CLOCK_MONOTONIC, &until))
            continue;
        if (progress.stage)
            draw(cli_now() - started);
        due = cli_now() + redraw_delay;
    }
    pthread_mutex_unlock(&progress.lock);
    return unused;
}

void cli_start_progress(void) {
    pthread_mutex_lock(&progress.lock);
    progress.is_running =
        isatty(STDERR_FILENO) && !pthread_create(&progress.thread, NULL, keep_drawing, NULL);
    pthread_mutex_unlock(&progress.lock);
}

void cli_stop_progress(void) {
    cli_set_stage(NULL);
    pthread_mutex_lock(&progress.lock);
    const bool was_running = progress.is_running;
    progress.is_running = false;
    pthread_cond_signal(&progress.stopped);
    pthread_mutex_unlock(&progress.lock);
    if (was_running)
        pthread_join(progress.thread, NULL);
}

const char *cli_set_stage(const char *stage) {
    pthread_mutex_lock(&progress.lock);
    const char *previous = progress.stage;
    progress.stage = stage;
    progress.fraction = -1;
    progress.count = 0;
    if (!stage && progress.is_drawn)
        erase();
    pthread_mutex_unlock(&progress.lock);
    return previous;
}

void cli_set_fraction(double fraction) {
    atomic_store_explicit(&progress.fraction, fraction, memory_order_relaxed);
}

void cli_set_count(int64_t count) {
    atomic_store_explicit(&progress.count, count, memory_order_relaxed);
}

void cli_hold_progress(FILE *stream) {
    pthread_mutex_lock(&progress.lock);
    if (progress.is_drawn && isatty(fileno(stream)))
        erase();
}

void cli_release_progress(void) {
    pthread_mutex_unlock(&progress.lock);
}
