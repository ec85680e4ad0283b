/* One pass over a trace in the order of time. It gives each moment to exactly one phase and to the
 * event that caused it, so the account adds up and no two findings claim the same idle time. */
#ifndef RIDGE_WHY_SURVEY_H
#define RIDGE_WHY_SURVEY_H

#include "trace.h"

/* Of phases that overlap, the first has the time. */
typedef enum why_phase {
    WHY_KERNELS,
    WHY_UPLOADS,
    WHY_DOWNLOADS,
    WHY_GPU_COPIES,
    WHY_TRACING,
    WHY_COMPILATION,
    WHY_STARTUP,
    WHY_ALLOCATION,
    WHY_STAGING_UP, /* The host is in a copy call, and the link is idle. */
    WHY_STAGING_DOWN,
    WHY_CALLS,
    WHY_HOST,
    WHY_PHASES
} why_phase;

enum { WHY_SLICES = 600 };

/* An allocation, and how far into it copies reached. */
typedef struct why_buffer {
    uint64_t address, bytes, touched;
    uint32_t call; /* A name. */
} why_buffer;

typedef struct why_survey {
    double seconds[WHY_PHASES];
    /* The time that the work takes without what happens only once. */
    double steady_seconds;

    /* From the GPU's first work to its last, and each phase's time in equal slices of that span
     * and of the whole run. */
    int64_t first_work, last_work;
    double work_slices[WHY_SLICES][WHY_PHASES], run_slices[WHY_SLICES][WHY_PHASES];

    double dropped;           /* Records. */
    why_tally launches;       /* Overlapping kernels count in full. */
    double launch_calls;      /* That succeeded, outside graphs. */
    why_tally tiny;           /* Tiny launches, and the GPU's idle time before them. */
    why_tally waits;          /* After very few launches, and the idle time that followed. */
    why_tally pauses;         /* The host worked alone between two pieces of GPU work. */
    double usual_pause;       /* The length of those that take most of that time. */
    double all_pause_seconds; /* With those that happen once. */
    why_tally reallocations;  /* After something was freed, with the time of the frees. */

    double largest_copy[2];                         /* Up and down. */
    uint32_t wait_call, allocation_call, load_call; /* Names, of the latest. */
    bool has_inferred_compilation;
    why_buffer undercopied; /* The largest that is copied to exactly a quarter or an eighth. */
    double undercopied_count;
    int64_t *last_notice;  /* For each process: when it last fetched an error, or -1. */
    int64_t *last_request; /* And last asked the GPU for anything. */
} why_survey;

static const double why_tiny_kernel_seconds = 10e-6, why_small_copy_bytes = 64 * 1024;

/* How many kernels run at once, on average. */
static inline double why_overlap(const why_survey *survey) {
    const double busy = survey->seconds[WHY_KERNELS];
    return busy && survey->launches.seconds > busy ? survey->launches.seconds / busy : 1;
}

/* Also fills the trace's own tallies, so it runs once on each. Free the result with free(). */
why_survey *why_take_survey(why_trace *trace);

/* ---- A process's live allocations (buffers.c) ------------------------------------------------ */

typedef struct why_buffers {
    void *tree;
    double live_bytes, most_bytes;
} why_buffers;

/* Follows a call that allocates, frees or copies. False if memory ran out. */
bool why_follow_memory(why_buffers *buffers, const why_event *call, const why_memory *memory,
                       why_survey *survey);
void why_close_buffers(why_buffers *buffers, why_survey *survey);

#endif
