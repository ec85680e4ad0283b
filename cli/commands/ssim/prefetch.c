#include "prefetch.h"

#include <string.h>

/* Past this, only one image is read ahead of the one in use. */
static const size_t most_bytes_ahead = (size_t)256 << 20;

static prefetch_slot *slot_of(prefetcher *ahead, int64_t index) {
    return &ahead->slots[index % ahead->slot_count];
}

static bool is_too_large(const prefetcher *ahead, int64_t images) {
    return (size_t)images * ahead->largest > most_bytes_ahead;
}

static bool has_space(const prefetcher *ahead) {
    const int64_t lead = ahead->claimed - ahead->in_use;
    return lead <= 1 || (lead < ahead->slot_count && ahead->largest && !is_too_large(ahead, lead));
}

static void *keep_reading(void *argument) {
    prefetcher *ahead = argument;
    rl_lock(&ahead->lock);
    while (!ahead->is_stopping) {
        if (!has_space(ahead)) {
            rl_condition_wait(&ahead->changed, &ahead->lock);
            continue;
        }
        const int64_t index = ahead->claimed++;
        prefetch_slot *slot = slot_of(ahead, index);
        rl_unlock(&ahead->lock);
        slot->failed = !ahead->read(ahead->source, index, &slot->image, &slot->ended, &slot->error);
        rl_lock(&ahead->lock);
        slot->is_ready = true;
        ahead->is_stopping |= slot->failed || slot->ended;
        if (ahead->largest < slot->image.storage.size)
            ahead->largest = slot->image.storage.size;
        rl_condition_broadcast(&ahead->changed);
    }
    rl_unlock(&ahead->lock);
    return NULL;
}

cli_status prefetch_start(prefetcher *ahead, prefetch_reader *read, void *source, int threads) {
    if (threads > PREFETCH_MAX_THREADS)
        threads = PREFETCH_MAX_THREADS;
    *ahead = (prefetcher){read,
                          source,
                          .slot_count = threads + 2,
                          .lock = RL_MUTEX_INIT,
                          .changed = RL_CONDITION_INIT,
                          .in_use = -1};
    for (; ahead->thread_count < threads; ahead->thread_count++) {
        const int why = rl_start_thread(&ahead->threads[ahead->thread_count], keep_reading, ahead);
        if (why)
            return CLI_FAIL(CLI_FAILED, "cannot start a thread to read with: %s", strerror(why));
    }
    return CLI_DONE;
}

cli_status prefetch_next(cli_session *session, prefetcher *ahead, const rio_array **image) {
    const double started = rl_now();
    rl_lock(&ahead->lock);
    if (ahead->in_use >= 0) {
        prefetch_slot *used = slot_of(ahead, ahead->in_use);
        used->is_ready = false;
        if (is_too_large(ahead, ahead->slot_count - 1))
            rio_free_array(&used->image);
    }
    const prefetch_slot *slot = slot_of(ahead, ++ahead->in_use);
    rl_condition_broadcast(&ahead->changed);
    while (!slot->is_ready)
        rl_condition_wait(&ahead->changed, &ahead->lock);
    rl_unlock(&ahead->lock);
    session->read_seconds += rl_now() - started;
    *image = slot->ended ? NULL : &slot->image;
    return slot->failed ? CLI_FAIL(CLI_FAILED, "%s", slot->error.message) : CLI_DONE;
}

void prefetch_stop(prefetcher *ahead) {
    if (!ahead->read)
        return;
    rl_lock(&ahead->lock);
    ahead->is_stopping = true;
    rl_condition_broadcast(&ahead->changed);
    rl_unlock(&ahead->lock);
    for (int i = 0; i < ahead->thread_count; i++)
        rl_join_thread(ahead->threads[i]);
    for (int i = 0; i < ahead->slot_count; i++)
        rio_free_array(&ahead->slots[i].image);
}
