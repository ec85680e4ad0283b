/* Reads a numbered series of images ahead of their use, on other threads, in bounded memory. */
#ifndef RIDGE_CLI_SSIM_PREFETCH_H
#define RIDGE_CLI_SSIM_PREFETCH_H

#include "cli.h"
#include "os/threads.h"

enum { PREFETCH_MAX_THREADS = 8 };

/* Reads image `index`, or sets *ended. `image` is zeroed, or holds one that has been used. */
typedef bool prefetch_reader(void *source, int64_t index, rio_array *image, bool *ended,
                             rio_error *error);

typedef struct prefetch_slot {
    rio_array image;
    rio_error error;
    bool is_ready, failed, ended;
} prefetch_slot;

typedef struct prefetcher {
    prefetch_reader *read;
    void *source;
    int thread_count, slot_count;
    rl_thread threads[PREFETCH_MAX_THREADS];
    prefetch_slot slots[PREFETCH_MAX_THREADS + 2];
    rl_mutex lock; /* Guards what follows, and each slot's is_ready. */
    rl_condition changed;
    int64_t in_use;  /* The image that the caller has, or waits for; -1 at first. */
    int64_t claimed; /* The first image that no thread has begun. */
    size_t largest;  /* In bytes, of the images so far. */
    bool is_stopping;
} prefetcher;

/* With one thread, the images are read in order. Call prefetch_stop even on failure. */
cli_status prefetch_start(prefetcher *ahead, prefetch_reader *read, void *source, int threads);

/* Waits for the next image, which lasts until the next call. NULL is the end of the series. The
 * wait counts as the session's reading time. */
cli_status prefetch_next(cli_session *session, prefetcher *ahead, const rio_array **image);

/* Waits for the reads under way, and frees the images. Does nothing to a zeroed prefetcher. */
void prefetch_stop(prefetcher *ahead);

#endif
