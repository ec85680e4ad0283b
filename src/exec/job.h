/* An operation describes its work as a job, and the executor does the rest: placing, cutting,
 * staging, overlapping, compacting, merging, timing, verifying, and resuming on the CPU.
 *
 * The work is a box of indices. Any smaller box can be computed alone, on either device, and the
 * result must not depend on where the cuts fall. Each operand declares which of its elements a
 * box needs, so the executor can move exactly those. A table is a job of one axis, whose indices
 * are blocks of rows. */
#ifndef RL_EXEC_JOB_H
#define RL_EXEC_JOB_H

#include "core/array.h"
#include "exec/fault.h"
#include "exec/scan.h"
#include "gpu/gpu.h"
#include "tuning/knobs.h"

typedef struct rl_job rl_job;

typedef struct rl_box {
    int64_t first[RIDGE_MAX_DIMS];
    int64_t count[RIDGE_MAX_DIMS];
} rl_box;

/* Along one axis, job index i touches the operand's indices i * step + offset and the span - 1
 * after it. Element by element is {1, 0, 1}; an axis that is always needed whole is {0, 0, n}. */
typedef struct rl_halo {
    int64_t step, offset, span;
} rl_halo;

typedef enum rl_role {
    RL_INPUT,  /* Cut along with the job. */
    RL_WHOLE,  /* An input that every box needs entirely. Uploaded once. */
    RL_OUTPUT, /* Cut likewise; a box writes all that it touches, and no two touch the same. */
    /* An output of partial results, which `merge` then combines. Each belongs to fixed indices, so
     * they depend on no cut. Unless it has data, the executor gives it dense storage. */
    RL_REDUCE,
    /* Records that a filter keeps, which go to the first rows in order. Its shape is the input's,
     * of which its memory need hold only `filter.capacity` rows. */
    RL_COMPACT,
} rl_role;

static inline bool rl_is_written(rl_role role) {
    return role >= RL_OUTPUT;
}

typedef struct rl_operand {
    const char *name; /* The argument's, for messages. */
    rl_role role;
    ridge_border border; /* What an input's halo means past its edges. */
    /* Its first axes are the job's, unless it is RL_WHOLE; any others are never cut. */
    ridge_array array;
    rl_halo halo[RIDGE_MAX_DIMS];
    /* If not 0, the array is a strided buffer: a vector of records of this many bytes and of any
     * alignment, such as a column or some fields of a struct. The gaps are never written. */
    int64_t record_bytes;
    /* For a host matrix whose rows lie anywhere: their addresses. `array` then has the first row's
     * and a dense row stride. The GPU sees it packed; a CPU kernel reads this table itself. */
    const void *const *rows;
    /* If not NULL, this gives the job's axis for each of the array's, or -1 for one that is never
     * cut. */
    const int8_t *job_axes;
} rl_operand;

/* The part of an operand that a kernel may touch, in the running device's memory. Along each axis
 * `data` is at the operand's index first[axis]; lower indices have wrapped around the end, and
 * stand at index + length - first. A compacted operand's `data` is for the box's first kept row. */
typedef struct rl_view {
    char *data;
    int64_t first[RIDGE_MAX_DIMS];
    int64_t strides[RIDGE_MAX_DIMS];
} rl_view;

static inline char *rl_row_of(const rl_view *view, int64_t row) {
    return view->data + (row - view->first[0]) * view->strides[0];
}

/* The operand's elements that `box` needs. first + count may pass the end of a wrapped axis. */
rl_box rl_window(const rl_job *job, const rl_operand *operand, const rl_box *box);

/* What one call of a CPU kernel, or one launch, computes. */
typedef struct rl_tile {
    const rl_box *box;
    const rl_view *views; /* One for each operand. */
    rl_fault *fault;      /* If the job can fault. */
    int64_t *kept;        /* Where a filter says how many rows it kept. */
    /* On the CPU. A compacted operand is dense there, with RL_COMPRESS_SLACK after the box's rows.
     */
    void *scratch; /* This thread's, on a cache line. */
    struct rl_tile_run *run;
    bool streams; /* The outputs are too large to be read again from the cache. */
    /* For a filter on the GPU: how many rows it may write, and a zeroed state for each grain. */
    int64_t capacity;
    rl_scan_state *scan_states;
} rl_tile;

/* For a CPU kernel whose tiles can take long, since the executor polls the progress callback only
 * between them. If it is true, the kernel may return unfinished. */
bool rl_tile_is_cancelled(const rl_tile *tile);

/* The worst disagreement with the reference so far. */
typedef struct rl_difference {
    double largest;
    double share_of_bound;
    double got, expected, bound; /* Where the share is worst. */
} rl_difference;

/* NaN equals NaN, and an infinity equals itself; any other mix with them is infinitely wrong. */
void rl_compare(rl_difference *worst, double got, double expected, double bound);

/* Puts it in the report, and fails if it is past its bound. */
ridge_status rl_judge_difference(ridge_context *context, const rl_difference *worst);

/* A job's check passes its own `worst`, and about how many terms it has summed since it last asked.
 * If this is true, the call is cancelled and the check returns. */
bool rl_check_is_cancelled(rl_difference *worst, int64_t terms);

/* What the executor knows of a filter, and tells of it. */
typedef struct rl_filter {
    int64_t capacity; /* Of the compacted operands. Rows past it are counted, and dropped. */
    int64_t enough;   /* The job may stop once it has kept this many. */
    int64_t kept;     /* Set by rl_step. */
} rl_filter;

/* What `compile` gives. */
typedef struct rl_kernel {
    void *function;
    int64_t grain; /* Along the first axis, instead of the job's. */
} rl_kernel;

struct rl_job {
    void *plan; /* The operation's own description, for its callbacks. */
    int axes;
    int64_t extent[RIDGE_MAX_DIMS];
    int operand_count;
    /* The first one's layout decides which axis is cut. If it has `job_axes`, their order does. */
    rl_operand *operands;
    double flops;
    bool is_f64;
    bool can_fault;
    bool in_place;           /* An output shares its memory with an input, index for index. */
    rl_filter *filter;       /* For a job of one axis that keeps only some rows. */
    ridge_transfer transfer; /* For pinned records. */
    const int64_t *knobs;    /* rl_knobs, if the callbacks need them. */

    struct {
        const char *kernel; /* For the report. NULL in a minor step, here and below. */
        void (*run)(const rl_job *job, const rl_tile *tile);
        int64_t scratch_bytes;
        int64_t tile[RIDGE_MAX_DIMS]; /* The largest box. */
        /* Tiles shrink so that every thread has several, in multiples of this. */
        int64_t grain[RIDGE_MAX_DIMS];
        /* For placement: as many as take as long as this kernel. Default: the job's. */
        double flops;
    } cpu;

    struct {
        const char *kernel;
        const rl_module *module;
        const char *function;
        /* Sizes the launch for one box, and fills the struct that launch->parameters points at. */
        void (*describe)(const rl_job *job, const rl_tile *tile, rl_launch *launch);
        int64_t most[RIDGE_MAX_DIMS];  /* The largest box that one launch can cover. */
        int64_t grain[RIDGE_MAX_DIMS]; /* Boxes are multiples of it, unless memory is short. */
        double other_launches;         /* For placement: those of the call's other steps. */
        /* Instead of a module, for a kernel that is compiled at run time. It may rely on what the
         * views say of records: their strides, and their addresses modulo 16. The address of a
         * compacted operand moves on by whole rows. A staged operand's is NULL. */
        ridge_status (*compile)(const rl_job *job, const rl_view *views, rl_kernel *kernel);
        uint64_t key;         /* Equal for jobs that are likely to share a compiled kernel. */
        const char *drawback; /* Why automatic placement should not pick the GPU, or NULL. */
    } gpu;

    /* Combines the RL_REDUCE operand in a fixed order, where it lies. With a `job`, whose first
     * operand stands for it, that is the call's device. Otherwise it comes to the host. */
    struct {
        const rl_job *job;
        void (*on_host)(const rl_job *job, const ridge_array *partials);
    } merge;

    /* Compares one box of the outputs with the reference, on the host. May be NULL. */
    void (*check)(const rl_job *job, const rl_box *box, const rl_view *views, rl_difference *worst);
};

/* The most that `describe` may write. */
enum { RL_PARAMETER_BYTES = 4096 };

/* Up to this much output of resident data is written straight to the host, at no cost in time. */
enum { RL_MAPPED_OUTPUT_BYTES = 64 * 1024 };

/* Runs a checked job where the settings say, and completes the report. */
ridge_status rl_run(ridge_context *context, const rl_job *job);

/* A call of several jobs does the same in parts: rl_start, any number of rl_step, and always
 * rl_finish. It may start again for further jobs, which adds to its report. */

/* Chooses context->call.device for `passes` runs of `job` on data that stays where it is put. */
ridge_status rl_start(ridge_context *context, const rl_job *job, double passes);

/* Runs a job and its merge on the call's device. It is only queued if it is no filter and every
 * operand that is cut is on the GPU. Under `auto`, a GPU that gives out leaves the rest of this
 * step, and all later ones, to the CPU. */
ridge_status rl_step(ridge_context *context, const rl_job *job);

/* Waits for the queued steps, and returns their fault. */
ridge_status rl_wait(ridge_context *context);

/* Ends a call whose steps gave `status`. Waits unless the caller's stream is to do that, completes
 * the report, and with `verify` runs the check of `checked`, which may be NULL. */
ridge_status rl_finish(ridge_context *context, ridge_status status, const rl_job *checked);

/* For a job whose operands do not outlast its step: with `verify`, its check runs at once. */
ridge_status rl_verify_step(ridge_context *context, const rl_job *job);
ridge_status rl_step_and_verify(ridge_context *context, const rl_job *job);

typedef ridge_status rl_steps(void *argument);

/* For a started call whose steps keep their state on its device, so that none can be resumed: under
 * `auto`, if the GPU gives out, they all run again on the CPU. */
ridge_status rl_run_stateful(ridge_context *context, rl_steps *steps, void *argument);

/* Runs minor steps on the CPU, whatever the settings say. The report and the progress go on
 * describing the call's main work. */
ridge_status rl_run_aside(ridge_context *context, rl_steps *steps, void *argument);

/* Whether the GPU must do the present step, or fail. */
bool rl_needs_gpu(const ridge_context *context);

/* Waits for the caller's stream, before the host reads pinned memory: a copy queued there may still
 * be filling it. rl_start does this if an operand is pinned. */
ridge_status rl_await_stream(ridge_context *context);

/* The status and the message for an rl_fault's `lowest`. */
ridge_status rl_fault_status(ridge_context *context, unsigned long long code);

/* Calls the progress callback, if there is one, with a fraction of the current step. */
ridge_status rl_poll(ridge_context *context, double fraction);

/* ---- A call's own memory ---- */

/* Gives dense storage to arrays that have a type and a shape, until the next rl_temporaries or a
 * step that needs storage to reduce. They are on the call's device if they fit there, and else on
 * the host. Under `auto`, those of a job on host arrays stay on the host, so that the CPU can
 * always finish it. A repeated call allocates nothing. */
ridge_status rl_temporaries(ridge_context *context, ridge_array *arrays, int count);

/* Like one of those, for kernels that are given its address. It is on the GPU, or else this fails.
 */
ridge_status rl_gpu_workspace(ridge_context *context, int64_t bytes, void **block);

/* Refuses an address for such a kernel that is not on the context's GPU. */
ridge_status rl_check_resident(ridge_context *context, const char *name, const void *address);

/* ridge_alloc, until rl_finish. */
ridge_status rl_alloc_for_call(ridge_context *context, ridge_array *array);

/* Moves an input of many steps to the call's device, until rl_finish, by replacing *array. One that
 * does not fit on a GPU that was asked for stays where it is, and passes through in each step. */
ridge_status rl_make_resident(ridge_context *context, const char *name, ridge_array *array);

/* ---- Copies within a call ---- */

/* Copies between checked arrays: the report gains only the bytes and the times. A host side is done
 * with on return. */
ridge_status rl_transfer(ridge_context *context, const char *name, const ridge_array *source,
                         const ridge_array *target);

/* The same between the first rows of an operand of records, and as many in dense host memory. */
ridge_status rl_fetch_records(ridge_context *context, const rl_operand *records, int64_t rows,
                              void *dense);

/* Copies between host arrays of one shape and type, on as many threads as pay. It needs no call. */
void rl_copy_host(ridge_context *context, const ridge_array *source, const ridge_array *target);

/* `*host` is `array` itself if the host can read it, or else a copy, for rl_release_mirror. */
ridge_status rl_mirror(ridge_context *context, const char *name, const ridge_array *array,
                       ridge_array *host);
void rl_release_mirror(ridge_context *context, const ridge_array *array, ridge_array *host);

#endif
