/* One box of a job on its way through the thread pool: cpu.c hands out its tiles, and buffers.c
 * serves the operands that a kernel cannot use where they lie. */
#ifndef RL_EXEC_TILES_H
#define RL_EXEC_TILES_H

#include "exec/exec.h"

#include <stdatomic.h>

typedef struct rl_tile_run {
    ridge_context *context;
    const rl_job *job;
    rl_grid tiles;
    int64_t count;
    const rl_view *views; /* Of the whole operands. */
    rl_fault fault;
    bool streams;
    double done_before, done_per_tile;
    atomic_bool cancelled;

    /* Each thread has `thread_bytes` of the scratch memory: the kernel's, and then its buffers. */
    char *scratch;
    int64_t kernel_bytes, thread_bytes;

    /* buffers.c */
    int64_t set_bytes;       /* Of one set of views and buffers, or 0 if the job needs none. */
    _Atomic int64_t *counts; /* For each tile of a filter: 0, and then 1 more than it kept. */
    atomic_bool has_enough;
} rl_tile_run;

/* The bytes of buffer that one index of the job takes. */
int64_t rl_buffer_bytes_per_index(const rl_job *job);

/* Sets set_bytes for the run's tiles, and returns the bytes that a thread needs. */
int64_t rl_size_buffers(rl_tile_run *run);

/* Both are called once the scratch memory is there, before and after the tiles. */
void rl_start_buffers(rl_tile_run *run, int threads);
void rl_finish_buffers(rl_tile_run *run, int threads);

/* Runs the kernel on a tile that lacks its views, through the thread's buffers. */
void rl_run_buffered(rl_tile_run *run, rl_tile *tile, int64_t index, int thread);

#endif
