/* The state behind a ridge_context: its settings, error message, report and host allocator. */
#ifndef RL_CORE_CONTEXT_H
#define RL_CORE_CONTEXT_H

#include "base/common.h"
#include "os/clock.h"
#include "os/machine.h"

enum { RL_MESSAGE_BYTES = 400 };

/* Host memory that grows on demand and is kept, so that a repeated call allocates nothing. */
typedef struct rl_buffer {
    void *data;
    int64_t bytes;
} rl_buffer;

/* What lasts from one step of a call to the next. */
typedef struct rl_call {
    ridge_device device;
    ridge_device bound_device;         /* Unless it is AUTO, it counts instead of the settings'. */
    double progress_share;             /* Of the call, what its jobs up to rl_finish stand for. */
    double progress_from, progress_to; /* What the next step's own 0 and 1 stand for. */
    double progress_told;              /* The callback never hears of less than this again. */
    const ridge_array *elements;       /* NULL, or the array whose elements a fault counts. */
    bool was_placed;
    bool owns_arrays; /* From rl_alloc_for_call. */
    bool uses_gpu_temporaries;
    bool has_queued_steps;
    bool must_wait; /* A queued step reads the caller's pinned memory. */
} rl_call;

struct ridge_context {
    ridge_create_options fixed;
    ridge_settings settings;
    ridge_report report;
    char message[RL_MESSAGE_BYTES];
    char reason[2 * RL_MESSAGE_BYTES]; /* Holds report.reason when that is not a literal. */
    double call_started;
    rl_call call;

    int isa;             /* An rl_isa, or RL_ISA_UNKNOWN until it is first needed. */
    int allowed_threads; /* 0 until it is first needed. */
    int fatal_gpu_error; /* 0, or a driver result after which CUDA never works again. */

    rl_buffer operation_scratch; /* The running operation's own, such as converted weights. */
    rl_buffer thread_scratch;    /* The executor's, cut into one piece per thread. */
    rl_buffer host_temporaries, gpu_temporaries;
    void *temporaries_stream;

    struct rl_profile *profile;
    struct rl_placement *placement;
    struct rl_allocation *allocations; /* From ridge_alloc, newest first. */
    struct rl_gpu *gpu;                /* NULL until CUDA has started for this context. */
    struct rl_ring *ring;              /* NULL until host data is first staged. */
    struct rl_fault_mirror *fault;     /* NULL until a GPU kernel first could raise one. */
};

void rl_set_message(ridge_context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Records the message and yields the status: return RL_FAIL(context, status, format, ...). */
#define RL_FAIL(context, status, ...) (rl_set_message(context, __VA_ARGS__), (status))
#define RL_REFUSE(context, ...) RL_FAIL(context, RIDGE_ERROR_ARGUMENT, __VA_ARGS__)

/* Opens an operation's call: rejects a NULL context, and clears the report. */
ridge_status rl_begin(ridge_context *context, const char *operation);

/* A phase runs from rl_phase_start to rl_phase_end. Neither reads the clock without `timing`. */
static inline double rl_phase_start(const ridge_context *context) {
    return context->settings.timing ? rl_now() : 0;
}

static inline void rl_phase_end(const ridge_context *context, double started, double *seconds) {
    if (context->settings.timing)
        *seconds += rl_now() - started;
}

/* Fills `known`, this version's struct, from the caller's, which may be NULL, older or newer. */
ridge_status rl_read_sized(ridge_context *context, const char *name, void *known, size_t known_size,
                           const void *given);

/* Fills as much of the caller's struct as its size field allows, and zeroes what is newer. */
ridge_status rl_write_sized(ridge_context *context, const char *name, const void *known,
                            size_t known_size, void *given);

void *rl_default_allocator(void *user, void *block, size_t bytes);

/* Memory from the context's allocator, aligned to a cache line. */
ridge_status rl_host_alloc(ridge_context *context, int64_t bytes, void **block);
void rl_host_free(ridge_context *context, void *block);

/* Makes `buffer` hold at least `bytes`. Growing it discards its contents. */
ridge_status rl_reserve(ridge_context *context, rl_buffer *buffer, int64_t bytes);

#endif
