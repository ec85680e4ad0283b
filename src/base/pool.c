/* A caller posts a batch on a static board, works on it, and waits for its tasks, never for
 * workers: one that is descheduled or lost in a fork holds nothing up unless it holds a task. */
#include "base/pool.h"

#include "os/clock.h"
#include "os/machine.h"
#include "os/threads.h"

#include <limits.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

enum { BOARD_SIZE = 16, SLOT_SHIFT = 48 };

/* Long enough to bridge back-to-back calls, short enough that an idle process burns nothing. */
static const double spin_seconds = 50e-6;

static const uint64_t one_slot = (uint64_t)1 << SLOT_SHIFT;

typedef struct batch {
    /* Free slots above SLOT_SHIFT, unclaimed tasks below. A worker takes a slot and a task in one
     * exchange and reads the other fields only afterwards, so it cannot see a stale batch. */
    alignas(RL_CACHE_LINE) _Atomic uint64_t open;
    _Atomic uint32_t working; /* Slots that are free or still busy; the caller sleeps on it. */
    atomic_bool caller_sleeps;
    atomic_bool taken;
    rl_task *task;
    void *argument;
    int64_t count;
} batch;

static struct {
    batch board[BOARD_SIZE];
    alignas(RL_CACHE_LINE) _Atomic uint32_t posts; /* Workers sleep on it. */
    atomic_int sleepers;
    atomic_int worker_count;
    atomic_bool stopping;
    rl_thread workers[RL_MAX_THREADS];
} pool;

static rl_mutex growth_lock = RL_MUTEX_INIT;

/* Whether `word` left `value` within the spinning time. */
static bool spin_while(_Atomic uint32_t *word, uint32_t value) {
    const double deadline = rl_now() + spin_seconds;
    do {
        for (int i = 0; i < 16; i++) {
            if (atomic_load(word) != value)
                return true;
#if defined(__x86_64__)
            __builtin_ia32_pause();
#elif defined(__aarch64__)
            __asm__ volatile("yield");
#endif
        }
    } while (rl_now() < deadline);
    return false;
}

/* Takes a task, and `slots` slots with it. Returns `open` as it was, or 0 if they are gone. */
static uint64_t claim(batch *work, uint64_t slots) {
    uint64_t open = atomic_load(&work->open);
    while (open % one_slot && open >= slots * one_slot)
        if (atomic_compare_exchange_weak(&work->open, &open, open - slots * one_slot - 1))
            return open;
    return 0;
}

static void run_claimed(batch *work, uint64_t open, int slot) {
    for (; open; open = claim(work, 0))
        work->task(work->argument, work->count - (int64_t)(open % one_slot), slot);
}

static void help_with(batch *work) {
    const uint64_t open = claim(work, 1);
    if (!open)
        return;
    run_claimed(work, open, (int)(open / one_slot));
    if (atomic_fetch_sub(&work->working, 1) == 1 && atomic_load(&work->caller_sleeps))
        rl_futex_wake(&work->working, 1);
}

static void *worker_main(void *unused) {
    (void)unused;
    for (;;) {
        const uint32_t posts = atomic_load(&pool.posts);
        if (atomic_load(&pool.stopping))
            return NULL;
        for (int i = 0; i < BOARD_SIZE; i++)
            help_with(&pool.board[i]);
        if (spin_while(&pool.posts, posts))
            continue;
        atomic_fetch_add(&pool.sleepers, 1);
        rl_futex_wait(&pool.posts, posts, 0);
        atomic_fetch_sub(&pool.sleepers, 1);
    }
}

/* Only the forking thread exists in the child, and it is not inside rl_parallel. */
static void reset_in_child(void) {
    memset(&pool, 0, sizeof pool);
    growth_lock = (rl_mutex)RL_MUTEX_INIT;
}

__attribute__((constructor)) static void watch_forks(void) {
    rl_on_fork(reset_in_child);
}

__attribute__((destructor)) static void join_workers(void) {
    rl_lock(&growth_lock);
    atomic_store(&pool.stopping, true);
    atomic_fetch_add(&pool.posts, 1);
    rl_futex_wake(&pool.posts, INT_MAX);
    for (int i = 0; i < pool.worker_count; i++)
        rl_join_thread(pool.workers[i]);
    rl_unlock(&growth_lock);
}

static void grow(int workers) {
    if (atomic_load(&pool.worker_count) >= workers)
        return;
    rl_lock(&growth_lock);
    while (!pool.stopping && pool.worker_count < workers &&
           !rl_start_thread(&pool.workers[pool.worker_count], worker_main, NULL))
        pool.worker_count++;
    rl_unlock(&growth_lock);
}

static batch *take_from_board(void) {
    for (int i = 0; i < BOARD_SIZE; i++)
        if (!atomic_exchange(&pool.board[i].taken, true))
            return &pool.board[i];
    return NULL;
}

static void wait_for_slots(batch *work) {
    /* No task is left, so no slot can be taken any more: write off the free ones. */
    atomic_fetch_sub(&work->working, (uint32_t)(atomic_load(&work->open) / one_slot));
    for (uint32_t working; (working = atomic_load(&work->working));) {
        if (spin_while(&work->working, working))
            continue;
        atomic_store(&work->caller_sleeps, true);
        rl_futex_wait(&work->working, working, 0);
        atomic_store(&work->caller_sleeps, false);
    }
}

void rl_parallel(rl_task *task, void *argument, int64_t count, int threads) {
    const int helpers = (int)rl_min(threads, count) - 1;
    batch *work = helpers > 0 ? take_from_board() : NULL;
    if (!work) {
        for (int64_t index = 0; index < count; index++)
            task(argument, index, 0);
        return;
    }
    grow(helpers);
    work->task = task;
    work->argument = argument;
    work->count = count;
    atomic_store(&work->working, (uint32_t)helpers);
    atomic_store(&work->open, (uint64_t)helpers * one_slot + (uint64_t)count - 1);
    atomic_fetch_add(&pool.posts, 1);
    if (atomic_load(&pool.sleepers))
        rl_futex_wake(&pool.posts, helpers);

    run_claimed(work, (uint64_t)count, 0);
    wait_for_slots(work);
    atomic_store(&work->taken, false);
}
