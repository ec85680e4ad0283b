/* Jobs whose indices reach anywhere in their arrays, which therefore cannot be cut and staged. All
 * that they touch is first brought to the call's device, so they run under rl_run_stateful. */
#ifndef RL_OPS_SPARSE_RESIDENT_H
#define RL_OPS_SPARSE_RESIDENT_H

#include "exec/job.h"
#include "ops/matvec/numbers.h"

enum { RL_PASS_READS = 4, RL_PASS_WRITES = 2 };

typedef struct rl_resident_pass {
    const char *path; /* For the report. NULL in a minor step. */
    const ridge_array *reads[RL_PASS_READS], *writes[RL_PASS_WRITES]; /* Vectors, or NULL. */
    const void *parameters;
    size_t parameter_bytes;
    bool can_fault; /* The parameters begin with an rl_sink, which is given the GPU's fault. */

    /* The CPU takes the items from `first` up to `end`, at most `tile` at a time. */
    void (*on_cpu)(const void *parameters, int64_t first, int64_t end);
    int64_t items, tile;
    double bytes; /* What decides the threads, if it is less than the arrays. */

    const rl_module *module;
    const char *function;
    int64_t grid;
    int threads, shared_bytes;
} rl_resident_pass;

ridge_status rl_run_resident(ridge_context *context, const rl_resident_pass *pass);

/* rl_make_resident, but a vector that does not fit on a GPU which was asked for goes to pinned
 * memory, where kernels read it over the link. */
ridge_status rl_bring(ridge_context *context, const char *name, ridge_array *vector);

/* rl_temporaries, with the same way out. */
ridge_status rl_reachable_temporaries(ridge_context *context, ridge_array *vectors, int count);

/* Copies a vector of any type and memory to a dense one of f32 or f64 on the call's device. */
ridge_status rl_convert_vector(ridge_context *context, const char *name, const ridge_array *source,
                               const ridge_array *target);

/* ---- Work for the host, whatever the call's device ---- */

typedef struct rl_worker rl_worker;
typedef void rl_host_task(void *argument, int64_t index, rl_worker *worker);

/* Runs `count` tasks that move about so many bytes in all, and polls between them. */
ridge_status rl_share_out(ridge_context *context, rl_host_task *task, void *argument, int64_t count,
                          double bytes);

/* For a long task, which may then return unfinished. */
bool rl_is_stopped(rl_worker *worker);

#endif
