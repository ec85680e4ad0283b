/* Predicting a call's time on each device, choosing one, and explaining the outcome. */
#ifndef RL_TUNING_PLACE_H
#define RL_TUNING_PLACE_H

#include "gpu/gpu.h"
#include "tuning/history.h"
#include "tuning/profile.h"

enum { RL_MEMORIES = RIDGE_MEMORY_GPU + 1 };

/* All that a prediction depends on. */
typedef struct rl_work {
    double flops;
    double cpu_flops; /* As many as would take the CPU's FMA units as long as its kernel takes. */
    double read[RL_MEMORIES], written[RL_MEMORIES]; /* Bytes, by where they are. */
    double whole_bytes; /* Those on the host that must be on the GPU all at once. */
    double passes;      /* Over the same data, within the call. */
    double other_launches;
    bool is_f64;
    uint64_t kernel_key; /* Of a kernel that is compiled at run time, or 0. */
} rl_work;

static inline double rl_bytes_in(const rl_work *work, ridge_memory memory) {
    return work->read[memory] + work->written[memory];
}

/* Pageable and pinned. */
static inline double rl_host_bytes(const rl_work *work) {
    return rl_bytes_in(work, RIDGE_MEMORY_HOST) + rl_bytes_in(work, RIDGE_MEMORY_PINNED);
}

static inline double rl_flop_rate(const ridge_roofs *roofs, const rl_work *work) {
    return work->is_f64 ? roofs->f64_flops_per_second : roofs->f32_flops_per_second;
}

/* Seconds, for all the expected calls together. */
typedef struct rl_prediction {
    double cpu;
    double gpu;      /* With its transfers, once it is ready. */
    double resident; /* The same if every array were on the GPU. */
    /* What is still to be paid once before the GPU is ready. */
    double startup, compiling, pinning;
    bool fits;
} rl_prediction;

static inline double rl_one_off_seconds(const rl_prediction *prediction) {
    return prediction->startup + prediction->compiling + prediction->pinning;
}

/* What a context remembers from call to call. */
typedef struct rl_placement {
    rl_work work; /* The latest call's. */
    /* What calls on the CPU have cost beyond what a ready GPU would have. */
    double lost_seconds;
    rl_history history;
    /* The latest call, if its time is wanted. */
    struct {
        rl_times *times;
        ridge_device device;
        double started;
    } watched;
    uint64_t compiled[RL_COMPILED_KERNELS]; /* The keys of the latest kernels that have run. */
    int next_compiled;
    char no_gpu[RL_MESSAGE_BYTES]; /* Why the GPU did not start, once that has been tried. */
    char advice[RL_MESSAGE_BYTES];
} rl_placement;

/* ---- predict.c ---- */

rl_prediction rl_predict(ridge_context *context, const rl_work *work);

/* The CPU's roofs on `threads` threads. */
ridge_roofs rl_cpu_roofs(const rl_profile *profile, int threads);

double rl_curve_seconds(const rl_curve *curve, double bytes);

/* ---- place.c ---- */

/* Why no GPU can be expected to work, or NULL. */
const char *rl_gpu_absence(ridge_context *context);

/* Chooses the device unless one is wanted, and puts the reason in the report. `drawback` is NULL,
 * or why the choice must not be the GPU. */
ridge_device rl_place(ridge_context *context, const rl_work *work, ridge_device wanted,
                      const char *drawback);

/* Notes the time of a call that has succeeded and left nothing queued. */
void rl_note_finished(ridge_context *context);

bool rl_needs_compiling(const rl_placement *placement, uint64_t kernel_key);
void rl_note_compiled(rl_placement *placement, uint64_t kernel_key);

#endif
