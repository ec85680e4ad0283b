/* The memory and streams through which host data reaches the GPU. Each slot carries one chunk at
 * a time on a stream of its own, so one chunk's upload overlaps another's kernel and a third's
 * download, while the host fills and empties others. */
#ifndef RL_EXEC_RING_H
#define RL_EXEC_RING_H

#include "exec/exec.h"
#include "exec/pack.h"

/* A ring has the first many slots where its chunks are large, and up to the second. */
enum { RL_RING_SLOTS = 4, RL_MOST_SLOTS = 6, RL_STAGING_ALIGNMENT = 256 };

/* Events around a chunk's upload, kernel and download, for `timing`. */
enum { RL_MARK_START, RL_MARK_UPLOADED, RL_MARK_COMPUTED, RL_MARK_DOWNLOADED, RL_MARKS };

typedef struct rl_slot {
    void *stream;
    void *marks[RL_MARKS];
} rl_slot;

typedef struct rl_ring {
    /* Twins: an offset into one stands for the same offset into the other. */
    void *pinned, *device;
    int64_t bytes;
    /* Recorded on the context's stream, for the slots to wait on. After a call that returned
     * without waiting, it marks when the memory is free again. */
    void *fence;
    bool in_use;
    rl_slot slots[RL_MOST_SLOTS];
} rl_ring;

/* Makes context->ring exist, with its streams and events. */
ridge_status rl_ring_create(ridge_context *context);

/* The same, with `bytes` of memory that nothing is using. */
ridge_status rl_ring_reserve(ridge_context *context, int64_t bytes);

/* Gives the ring's memory back, if it has any. */
void rl_ring_trim(ridge_context *context);

void rl_ring_destroy(ridge_context *context);

/* With `timing`: records one of a slot's marks, and adds the time between a mark and the one before
 * it once both have passed. */
ridge_status rl_mark(ridge_context *context, int slot, int which, void *stream);
ridge_status rl_add_elapsed(ridge_context *context, int slot, int which, double *seconds);

/* How large a slot should be, for a job that stages this much in all. */
int64_t rl_wanted_slot_bytes(ridge_context *context, int64_t staged_bytes);

/* How many slots of that size. */
int rl_wanted_slots(int64_t slot_bytes);

/* How large the ring may be within the budget. */
int64_t rl_ring_room(const ridge_context *context);

/* A job's chunks on their way through the ring. Chunk i has slot i % slots. Each stage takes the
 * chunks in order, on the calling thread. */
typedef struct rl_flow {
    void *run;
    int slots;
    int64_t slot_bytes;
    int64_t chunks; /* `land` may lower it to just past its chunk; later ones may be in flight. */
    void (*pack)(void *run, int64_t chunk, rl_copies *copies);
    ridge_status (*queue)(void *run, int64_t chunk); /* The upload, the kernel and the download. */
    ridge_status (*land)(void *run, int64_t chunk);  /* Waits for those. */
    void (*unpack)(void *run, int64_t chunk, rl_copies *copies);
    int64_t done; /* The chunks that are complete, after a failure too. */
} rl_flow;

ridge_status rl_run_flow(ridge_context *context, rl_flow *flow);

/* Waits for a slot's chunk on `stream`, and adds its times to the report. */
ridge_status rl_await_slot(ridge_context *context, int slot, void *stream);

/* How a job is cut for the GPU, and where its pieces lie in the ring. */
typedef struct rl_chunking {
    rl_grid grid;
    int slots;           /* 0 if every operand that is cut is resident. */
    int64_t whole_bytes; /* The RL_WHOLE host operands, at the ring's start. */
    int64_t slot_bytes;  /* The slots follow them. */
} rl_chunking;

/* Chooses chunks that overlap well and need at most `room` bytes of ring. */
ridge_status rl_plan_chunks(ridge_context *context, const rl_job *job, int64_t room,
                            rl_chunking *plan);

#endif
