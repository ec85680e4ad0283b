/* What the executor's own files share. Operations need only job.h. */
#ifndef RL_EXEC_EXEC_H
#define RL_EXEC_EXEC_H

#include "exec/job.h"
#include "tuning/sizes.h"

#include <string.h>

/* ---- grid.c: boxes, and their windows in the operands ---- */

/* A box cut into pieces of one size, numbered with the last axis running fastest. */
typedef struct rl_grid {
    rl_box whole;
    int64_t piece[RIDGE_MAX_DIMS];
    int axes;
} rl_grid;

static inline rl_box rl_whole_box(const rl_job *job) {
    rl_box box = {0};
    memcpy(box.count, job->extent, sizeof box.count);
    return box;
}

/* That box in one piece. */
rl_grid rl_whole_grid(const rl_job *job);
int64_t rl_grid_count(const rl_grid *grid);
rl_box rl_grid_box(const rl_grid *grid, int64_t index);

/* Cuts `axis` into pieces of at most `most`: even ones, in multiples of `grain` if that fits. */
void rl_grid_limit(rl_grid *grid, int axis, int64_t most, int64_t grain);

static inline int64_t rl_operand_bytes(const rl_operand *operand) {
    return operand->record_bytes ? operand->record_bytes * operand->array.shape[0]
                                 : rl_dense_bytes(&operand->array);
}

/* The records that an operand's memory holds. */
static inline int64_t rl_stored_rows(const rl_job *job, const rl_operand *operand) {
    return rl_min(operand->array.shape[0],
                  operand->role == RL_COMPACT ? job->filter->capacity : INT64_MAX);
}

static inline double rl_cpu_flops(const rl_job *job) {
    return job->cpu.flops ? job->cpu.flops : job->flops;
}

/* Every operand, once. */
double rl_job_bytes(const rl_job *job);

/* The share of the job that a box of this size is. */
double rl_share(const rl_job *job, const int64_t *count);

/* The shape of the largest window that any box of this size can have. */
void rl_largest_window(const rl_job *job, const rl_operand *operand, const int64_t *box_count,
                       int64_t count[RIDGE_MAX_DIMS]);

/* The part of `array` in a box that does not wrap. */
ridge_array rl_slice(const ridge_array *array, const rl_box *box);

/* Makes `view` one of all of `array`. */
void rl_set_view(rl_view *view, const ridge_array *array);

/* ---- cpu.c, mirror.c, gpu.c ---- */

/* Cuts `box` into the job's CPU tiles, and says how many threads are worth waking for them. `bytes`
 * is rl_job_bytes. */
rl_grid rl_cpu_tiles(ridge_context *context, const rl_job *job, const rl_box *box, double bytes,
                     int *threads);

/* These compute the chunks from number `first` on, or with NULL the whole job. A filter goes on
 * from the rows that it has kept. For the first, every operand must be on the host. */
ridge_status rl_run_cpu(ridge_context *context, const rl_job *job, const rl_grid *chunks,
                        int64_t first);
ridge_status rl_run_on_host(ridge_context *context, const rl_job *job, const rl_grid *chunks,
                            int64_t first);

/* A resident job is only queued. On failure, the first *done of the *chunks are complete, and
 * nothing is left in flight. */
ridge_status rl_run_gpu(ridge_context *context, const rl_job *job, rl_grid *chunks, int64_t *done);

/* ---- capture.c: these need rl_gpu_enter ---- */

/* Opens a step with rl_gpu_check_capture, and refuses the settings that a graph cannot honour. */
ridge_status rl_check_stream(ridge_context *context);

/* Precedes any wait for the caller's stream, which would invalidate its capture. */
ridge_status rl_refuse_captured_wait(ridge_context *context);

/* Uploads at once, on a stream of the context's own. */
ridge_status rl_upload_aside(ridge_context *context, const ridge_array *source,
                             const ridge_array *target);

/* The rest are for a step that is being captured. What they give or keep lasts as long as its
 * graph. rl_keep_array acts only on memory from ridge_alloc. */
ridge_status rl_keep_kernel(ridge_context *context, void *function);
ridge_status rl_keep_array(ridge_context *context, const void *address);
ridge_status rl_alloc_for_graph(ridge_context *context, int64_t bytes, void **block);
ridge_status rl_upload_for_graph(ridge_context *context, const ridge_array *array, rl_view *view);

/* ---- fault.c ---- */

/* rl_collect_fault for a caller that has not entered the GPU. */
ridge_status rl_take_fault(ridge_context *context);

/* These need rl_gpu_enter. A fault is collected once its kernel has been waited for. */
ridge_status rl_arm_fault(ridge_context *context, rl_fault **on_gpu);
ridge_status rl_collect_fault(ridge_context *context);
void rl_free_fault(ridge_context *context);

/* ---- verify.c ---- */

/* Run the job's check over all its outputs. For the first, every operand must be on the host. */
ridge_status rl_verify(ridge_context *context, const rl_job *job);
ridge_status rl_verify_on_host(ridge_context *context, const rl_job *job);

/* ---- alloc.c, temporaries.c ---- */

/* rl_gpu_alloc, which gives up the ring and idle temporaries if that makes room. */
ridge_status rl_alloc_on_gpu(ridge_context *context, ridge_memory memory, int64_t bytes,
                             void **block);

/* rl_temporaries, on the host whatever the call's device. */
ridge_status rl_host_temporaries(ridge_context *context, ridge_array *arrays, int count);

/* Frees what rl_alloc_for_call gave. */
ridge_status rl_free_call_arrays(ridge_context *context);

void rl_free_gpu_temporaries(ridge_context *context);

/* Frees them if an earlier call left them, and they are more than `most_bytes`. */
ridge_status rl_trim_gpu_temporaries(ridge_context *context, int64_t most_bytes);

/* Frees what is left from ridge_alloc. The GPU's memory too if `entered`: see rl_gpu_enter. */
void rl_free_allocations(ridge_context *context, bool entered);

#endif
