/* Parallel loops that keep polling the progress callback, which only the calling thread may do. */
#ifndef RL_OPS_MESH_TEAM_H
#define RL_OPS_MESH_TEAM_H

#include "exec/job.h"

#include <stdatomic.h>

typedef struct rl_team {
    ridge_context *context;
    int threads;
    double fraction; /* What the callback is told. */
    atomic_bool is_cancelled;
} rl_team;

/* For work on so many triangles. */
rl_team rl_team_for(ridge_context *context, int64_t triangles);

/* One thread of a team, for the length of a loop. */
typedef struct rl_worker {
    rl_team *team;
    int thread; /* Below team->threads. The caller's is 0. */
    unsigned checks;
} rl_worker;

typedef void rl_loop_body(void *argument, uint32_t index, rl_worker *worker);

/* Calls `body` for each index below `count`, and polls after every `grain` of them. */
ridge_status rl_for_each(rl_team *team, rl_loop_body *body, void *argument, uint32_t count,
                         uint32_t grain);

/* For a body that may run long to call every few microseconds, and to return if it is true. */
bool rl_should_stop(rl_worker *worker);

/* For each step of a short-bodied loop on the calling thread. */
static inline ridge_status rl_poll_at(const rl_team *team, int64_t step) {
    return (step + 1) % (1 << 15) ? RIDGE_OK : rl_poll(team->context, team->fraction);
}

/* A memset that polls, since the first touch of a gigabyte takes a second. */
ridge_status rl_fill_bytes(const rl_team *team, void *block, int value, int64_t bytes);

#endif
