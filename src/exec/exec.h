/* What the executor's own files share. Operations need only job.h. */
#ifndef RL_EXEC_EXEC_H
#define RL_EXEC_EXEC_H

#include "exec/job.h"

/* ---- grid.c: boxes, and what they reach ---- */

/* A box cut into pieces of one size, numbered with the last axis running fastest. */
typedef struct rl_grid {
    rl_box whole;
    int64_t piece[RIDGE_MAX_DIMS];
    int axes;
} rl_grid;

/* The job's whole box in one piece. */
rl_grid rl_whole_grid(const rl_job *job);
int64_t rl_grid_count(const rl_grid *grid);
rl_box rl_grid_box(const rl_grid *grid, int64_t index);

/* Cuts `axis` into pieces of at most `most`: even ones, in multiples of `grain` if that fits. */
void rl_grid_limit(rl_grid *grid, int axis, int64_t most, int64_t grain);

/* Every operand, once. */
double rl_job_bytes(const rl_job *job);

/* The share of the job that a box of this size is. */
double rl_share(const rl_job *job, const int64_t *count);

/* The operand's elements that `box` needs. first + count may pass the end of a wrapped axis. */
rl_box rl_window(const rl_job *job, const rl_operand *operand, const rl_box *box);

/* The most bytes that the window of any box of this size can have. */
int64_t rl_window_bytes(const rl_job *job, const rl_operand *operand, const int64_t *count);

/* The part of `array` in a box that does not wrap. */
ridge_array rl_slice(const ridge_array *array, const rl_box *box);

/* Makes `view` one of all of `array`. */
void rl_set_view(rl_view *view, const ridge_array *array);

/* ---- run.c, run_cpu.c, run_gpu.c ---- */

/* How many threads are worth waking for this much work. */
int rl_threads_worth(ridge_context *context, double flops, double bytes);

/* Cuts `box` into the job's CPU tiles, and says how many threads are worth waking for them. */
rl_grid rl_cpu_tiles(ridge_context *context, const rl_job *job, const rl_box *box, int *threads);

/* Computes the pieces of `grid` from number `first` on. Every operand must be on the host. */
ridge_status rl_run_cpu(ridge_context *context, const rl_job *job, const rl_grid *grid,
                        int64_t first);

/* A resident job is only queued. On failure, the first *done pieces of *grid are complete, and
 * nothing is left in flight. */
ridge_status rl_run_gpu(ridge_context *context, const rl_job *job, rl_grid *grid, int64_t *done);

/* ---- capture.c: all but rl_is_captured need rl_gpu_enter ---- */

/* Whether the caller's stream is being captured into a CUDA graph. */
bool rl_is_captured(ridge_context *context);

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

ridge_status rl_fault_status(ridge_context *context, unsigned long long code);

/* rl_collect_fault for a caller that has not entered the card. */
ridge_status rl_take_fault(ridge_context *context);

/* These need rl_gpu_enter. A fault is collected once its kernel has been waited for. */
ridge_status rl_arm_fault(ridge_context *context, rl_fault **on_card);
ridge_status rl_collect_fault(ridge_context *context);
void rl_free_fault(ridge_context *context);

/* ---- roofs.c ---- */

/* Passes over memory on the pool. Sizes are powers of two, from 2 MiB and from 16 KiB. */
void rl_fill_on_cpu(ridge_context *context, char *data, int64_t bytes);
void rl_read_on_cpu(ridge_context *context, char *data, int64_t bytes);

/* ---- verify.c ---- */

/* Runs the job's check over all its outputs. Every operand must be on the host. */
ridge_status rl_verify(ridge_context *context, const rl_job *job);

/* ---- copy.c, pack.c ---- */

/* Copies between host arrays of one shape and type, on as many threads as pay. */
void rl_copy_host(ridge_context *context, const ridge_array *source, const ridge_array *target);

/* ---- alloc.c, temporaries.c ---- */

/* rl_gpu_alloc, which gives up the ring if that makes room. */
ridge_status rl_alloc_on_card(ridge_context *context, ridge_memory memory, int64_t bytes,
                              void **block);

void rl_free_gpu_temporaries(ridge_context *context);

/* Frees what is left from ridge_alloc. The card's memory too if `entered`: see rl_gpu_enter. */
void rl_free_allocations(ridge_context *context, bool entered);

#endif
