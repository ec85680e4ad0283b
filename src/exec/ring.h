/* The memory and streams through which host data reaches the GPU. Each slot carries one chunk at
 * a time on a stream of its own, so one chunk's upload overlaps another's kernel and a third's
 * download, while the host fills and empties others. */
#ifndef RL_EXEC_RING_H
#define RL_EXEC_RING_H

#include "exec/exec.h"
#include "exec/pack.h"

enum { RL_STAGING_ALIGNMENT = 256 };

/* Events around a chunk's upload, kernel and download, for `timing`. */
enum { RL_MARK_START, RL_MARK_UPLOADED, RL_MARK_COMPUTED, RL_MARK_DOWNLOADED, RL_MARKS };

typedef struct rl_slot {
    void *stream;
    void *marks[RL_MARKS];
} rl_slot;

typedef struct rl_ring {
    /* Twins: an offset into one stands for the same offset into the other. Each has
     * gpu->ring_bytes. */
    void *pinned, *device;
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

/* How large the ring may be within the budget. */
int64_t rl_ring_budget(const ridge_context *context);

/* A job's chunks on their way through the ring. Chunk i has slot i % slots. Each stage takes the
 * chunks in order, on the calling thread. */
typedef struct rl_pipeline {
    void *run;
    int slots;
    int64_t slot_bytes;
    int64_t chunks; /* `await` may lower it to just past its chunk; later ones may be in flight. */
    void (*pack)(void *run, int64_t chunk, rl_copies *copies);
    ridge_status (*queue)(void *run, int64_t chunk); /* The upload, the kernel and the download. */
    ridge_status (*await)(void *run, int64_t chunk); /* Waits for those. */
    void (*unpack)(void *run, int64_t chunk, rl_copies *copies);
    int64_t done; /* The chunks that are complete, after a failure too. */
} rl_pipeline;

ridge_status rl_run_pipeline(ridge_context *context, rl_pipeline *pipeline);

/* Waits for a slot's chunk on `stream`, and adds its times to the report. */
ridge_status rl_await_slot(ridge_context *context, int slot, void *stream);

/* ---- chunks.c ---- */

/* Whether records travel with their gaps. Reading small ones costs less than packing around them.
 */
static inline bool rl_keeps_gaps(const rl_operand *records) {
    const int64_t stride = records->array.strides[0], width = records->record_bytes;
    return width && stride >= width && stride <= (records->role == RL_INPUT ? 2 * width : width);
}

static inline int64_t rl_staged_stride(const rl_operand *records) {
    return rl_keeps_gaps(records) ? records->array.strides[0] : records->record_bytes;
}

/* Whether kernels use the job's pinned records in place, over the link. */
bool rl_maps_pinned(const rl_job *job);

/* Whether an operand is copied to or from the GPU, rather than used in place. */
static inline bool rl_is_staged(const rl_operand *operand, bool maps_pinned) {
    const ridge_memory memory = operand->array.memory;
    return memory != RIDGE_MEMORY_GPU &&
           !(maps_pinned && memory == RIDGE_MEMORY_PINNED && rl_keeps_gaps(operand));
}

/* Of a window of that shape. */
int64_t rl_staged_bytes(const rl_operand *operand, const int64_t *count);

/* How a job is cut for the GPU, and where its pieces lie in the ring. */
typedef struct rl_chunking {
    bool maps_pinned;
    int64_t grain; /* Along the first axis. The caller sets it, and the above. */
    rl_grid grid;
    int slots;           /* 0 if nothing that is cut is staged, and the job is no filter. */
    int64_t whole_bytes; /* The RL_WHOLE host operands, at the ring's start. */
    int64_t slot_bytes;  /* The slots follow them. */
    int64_t scan_bytes;  /* A filter's own, at the start of each. */
} rl_chunking;

/* Chooses chunks that overlap well and need no more of the ring than is available. */
ridge_status rl_plan_chunks(ridge_context *context, const rl_job *job, int64_t available,
                            rl_chunking *plan);

#endif
