/* An operation describes its work as a job, and the executor does the rest: placing, cutting,
 * staging, overlapping, timing and verifying.
 *
 * The work is a box of indices. Any smaller box can be computed alone, on either device, and the
 * result must not depend on where the cuts fall. Each operand declares which of its elements a
 * box needs, so the executor can move exactly those. */
#ifndef RL_EXEC_JOB_H
#define RL_EXEC_JOB_H

#include "core/array.h"
#include "exec/fault.h"
#include "gpu/gpu.h"
#include "tuning/knobs.h"

/* A kernel gets a view for each operand and, if its job can fault, one of an rl_fault. */
enum { RL_MAX_OPERANDS = 12, RL_FAULT_VIEW = RL_MAX_OPERANDS, RL_VIEWS };

typedef struct rl_box {
    int64_t first[RIDGE_MAX_DIMS];
    int64_t count[RIDGE_MAX_DIMS];
} rl_box;

/* Along one axis, job index i touches the operand's indices i * step + offset and the span - 1
 * after it. Element by element is {1, 0, 1}; an axis that is always needed whole is {0, 0, n}. */
typedef struct rl_reach {
    int64_t step, offset, span;
} rl_reach;

typedef enum rl_role {
    RL_INPUT,  /* Cut along with the job. */
    RL_OUTPUT, /* Likewise; a box writes all that it reaches, and no two boxes reach the same. */
    RL_WHOLE,  /* An input that every box needs entirely. Uploaded once. */
} rl_role;

typedef struct rl_operand {
    const char *name; /* The argument's, for messages. */
    rl_role role;
    ridge_border border; /* What an input's reach means past its edges. */
    /* Its first axes are the job's, unless it is RL_WHOLE; any others are never cut. */
    ridge_array array;
    rl_reach reach[RIDGE_MAX_DIMS];
    /* For a host matrix whose rows lie anywhere: their addresses. `array` then has the first row's
     * and a dense row stride. The GPU sees it packed; a CPU kernel reads this table itself. */
    const void *const *rows;
} rl_operand;

/* The part of an operand that a kernel may touch, in the running device's memory. Along each axis
 * `data` is at the operand's index first[axis]; lower indices have wrapped around the end, and
 * stand at index + length - first. On the CPU, and for an array that is resident, first is 0. */
typedef struct rl_view {
    char *data;
    int64_t first[RIDGE_MAX_DIMS];
    int64_t strides[RIDGE_MAX_DIMS];
} rl_view;

/* The worst disagreement with the reference so far. */
typedef struct rl_difference {
    double largest;
    double share_of_bound;
    double got, expected, bound; /* Where the share is worst. */
} rl_difference;

/* NaN equals NaN, and an infinity equals itself; any other mix with them is infinitely wrong. */
void rl_compare(rl_difference *worst, double got, double expected, double bound);

/* A job's check passes its own `worst`, and about how many terms it has summed since it last asked.
 * If this is true, the call is cancelled and the check returns. */
bool rl_check_is_cancelled(rl_difference *worst, int64_t terms);

typedef struct rl_job rl_job;

struct rl_job {
    const void *plan; /* The operation's own description, for its callbacks. */
    int axes;
    int64_t extent[RIDGE_MAX_DIMS];
    int operand_count;
    rl_operand operands[RL_MAX_OPERANDS]; /* The first one's layout decides which axis is cut. */
    double flops;
    bool is_f64;
    bool can_fault;
    const int64_t *knobs; /* rl_knobs, if the callbacks need them. */

    struct {
        const char *kernel; /* For the report. NULL in a minor step, here and below. */
        /* Computes one box of at most `tile`. `scratch` is this thread's, on a cache line. */
        void (*run)(const rl_job *job, const rl_box *box, const rl_view *views, void *scratch);
        int64_t scratch_bytes;
        int64_t tile[RIDGE_MAX_DIMS];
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
        void (*describe)(const rl_job *job, const rl_box *box, const rl_view *views,
                         rl_launch *launch);
        int64_t most[RIDGE_MAX_DIMS];  /* The largest box that one launch can cover. */
        int64_t grain[RIDGE_MAX_DIMS]; /* Boxes are multiples of it, unless memory is short. */
        double other_launches;         /* For placement: those of the call's other steps. */
    } gpu;

    /* Compares one box of the outputs with the reference, on the host. May be NULL. */
    void (*check)(const rl_job *job, const rl_box *box, const rl_view *views, rl_difference *worst);
};

/* Runs a checked job where the settings say, and completes the report. */
ridge_status rl_run(ridge_context *context, const rl_job *job);

/* A call of several jobs, such as partial sums and then their totals, does the same in parts:
 * rl_start, any number of rl_step, and always rl_finish. */

/* Chooses context->call.device for `passes` runs of `job` on data that stays where it is put. */
ridge_status rl_start(ridge_context *context, const rl_job *job, double passes);

/* Gives dense storage to arrays that have a type and a shape, until the next rl_temporaries: on the
 * call's device if they fit there, and else on the host. Under `auto`, those of a job on host
 * arrays stay on the host, so that the CPU can always finish it. A repeated call allocates nothing.
 */
ridge_status rl_temporaries(ridge_context *context, ridge_array *arrays, int count);

/* Runs a job on the call's device. It is only queued if every operand that is cut is on the GPU.
 * Under `auto`, a GPU that gives out leaves this step and the rest to the CPU. */
ridge_status rl_step(ridge_context *context, const rl_job *job);

/* Whether a job that the GPU ended with `status` goes to the CPU. If so, the report says that the
 * CPU `took` or `finished` it, and why. */
bool rl_cpu_takes_over(ridge_context *context, ridge_status status, const char *verb);

/* Waits for the queued steps, and returns their fault. */
ridge_status rl_wait(ridge_context *context);

/* Ends a call whose steps gave `status`. Waits unless the caller's stream is to do that, completes
 * the report, and with `verify` runs the check of `checked`, which may be NULL. */
ridge_status rl_finish(ridge_context *context, ridge_status status, const rl_job *checked);

/* Waits for the caller's stream, before the host reads pinned memory: a copy queued there may still
 * be filling it. rl_start does this if an operand is pinned. */
ridge_status rl_await_stream(ridge_context *context);

/* Calls the progress callback, if there is one, with a fraction of the current step. */
ridge_status rl_poll(ridge_context *context, double fraction);

/* Copies between checked arrays as a part of a larger call: the report gains only the bytes and
 * the times. A host side is done with on return. */
ridge_status rl_transfer(ridge_context *context, const char *name, const ridge_array *source,
                         const ridge_array *target);

/* `*host` is `array` itself if the host can read it, or else a copy, for rl_release_mirror. */
ridge_status rl_mirror(ridge_context *context, const char *name, const ridge_array *array,
                       ridge_array *host);
void rl_release_mirror(ridge_context *context, const ridge_array *array, ridge_array *host);

#endif
