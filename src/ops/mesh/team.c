#include "ops/mesh/team.h"

#include "base/pool.h"
#include "cpu/detect.h"
#include "os/clock.h"
#include "os/threads.h"

#include <string.h>

enum { CHECKS_PER_POLL = 64, YIELDS_BEFORE_SLEEP = 1000, TRIANGLES_PER_THREAD = 4096 };

typedef struct loop {
    rl_team *team;
    rl_loop_body *body;
    void *argument;
    int64_t count, grain;
    _Atomic int64_t next;
    atomic_int busy;
} loop;

rl_team rl_team_for(ridge_context *context, int64_t triangles) {
    const int64_t worth = triangles / TRIANGLES_PER_THREAD;
    return (rl_team){context, worth < 2 ? 1 : (int)rl_min(worth, rl_thread_limit(context))};
}

static bool is_cancelled(const rl_team *team) {
    return atomic_load_explicit(&team->is_cancelled, memory_order_relaxed);
}

static bool poll_now(const rl_worker *worker) {
    rl_team *team = worker->team;
    if (!worker->thread && !is_cancelled(team) && rl_poll(team->context, team->fraction))
        team->is_cancelled = true;
    return is_cancelled(team);
}

bool rl_should_stop(rl_worker *worker) {
    return ++worker->checks % CHECKS_PER_POLL ? is_cancelled(worker->team) : poll_now(worker);
}

static void work(void *argument, int64_t task, int thread) {
    (void)task;
    loop *l = argument;
    rl_worker worker = {l->team, thread};
    l->busy++;
    for (int64_t first; (first = atomic_fetch_add(&l->next, l->grain)) < l->count;) {
        if (first && poll_now(&worker))
            break;
        for (int64_t i = first; i < rl_min(first + l->grain, l->count); i++)
            l->body(l->argument, (uint32_t)i, &worker);
    }
    l->busy--;
    /* The pool would wait without polling, however long another thread's last index takes. */
    for (int waits = 0; !thread && l->busy; waits += waits < YIELDS_BEFORE_SLEEP) {
        if (waits < YIELDS_BEFORE_SLEEP)
            rl_yield();
        else
            rl_sleep(1e-4);
        rl_should_stop(&worker);
    }
}

ridge_status rl_for_each(rl_team *team, rl_loop_body *body, void *argument, uint32_t count,
                         uint32_t grain) {
    loop l = {team, body, argument, count, grain};
    const int threads = (int)rl_clamp(rl_ceil_div(count, grain), 1, team->threads);
    rl_parallel(work, &l, threads, threads);
    return is_cancelled(team) ? RIDGE_ERROR_CANCELLED : RIDGE_OK;
}

ridge_status rl_fill_bytes(const rl_team *team, void *block, int value, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += RL_MIB) {
        if (done)
            RL_TRY(rl_poll(team->context, team->fraction));
        memset((char *)block + done, value, (size_t)rl_min(RL_MIB, bytes - done));
    }
    return RIDGE_OK;
}
