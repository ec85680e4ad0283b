/* What the parts of a report share. */
#ifndef RIDGE_WHY_ANALYSIS_H
#define RIDGE_WHY_ANALYSIS_H

#include "survey.h"
#include "words.h"

/* Advice is given in its terms. */
typedef enum why_framework {
    WHY_CUDA_C,
    WHY_PYTORCH,
    WHY_CUPY,
    WHY_NUMBA,
    WHY_FRAMEWORKS
} why_framework;

typedef struct why_analysis {
    why_trace *trace;
    const why_survey *survey;
    const why_options *options;
    json_t *findings, *hints, *notes;
    why_framework framework;
    bool is_out_of_memory;
} why_analysis;

#define WHY_SPACE(array) (array), sizeof(array)

/* For findings that a time-step loop often causes. */
#define WHY_STEPS_ADVICE                                                                           \
    "If it steps a stencil or a formula in time, that is one line, which keeps the data on the "   \
    "GPU and fuses the steps: "                                                                    \
    "ridge map 'u + k*(u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u)' u=plate.npy k=0.2 --steps "     \
    "1000 --update u -o hot.npy, "                                                                 \
    "or ridgeline.evaluate, or ridge_map_run in C (docs/loops.md)."

typedef struct why_finding {
    const char *id, *title;
    const char *kernel, *call; /* Either or both may be NULL. */
    double count;
    double saving; /* An estimate, in seconds. */
    char evidence[1024];
    const char *fix;
    /* Of a cause inside a kernel. */
    const why_instruction *place;
    uint32_t offset;
    const char *before, *after;
} why_finding;

/* ---- findings.c ------------------------------------------------------------------------------ */

/* Appends to a list, and takes over `item`. */
void why_append(why_analysis *analysis, json_t *list, json_t *item);

RIO_PRINTF(2) void why_note(why_analysis *analysis, const char *format, ...);

/* Whether a saving is at least `least_seconds`, and enough of the work to be worth a finding. */
bool why_matters(const why_analysis *analysis, double saving, double least_seconds);

/* Ranks it by its saving. One that has none is about a wrong result, and comes first. */
void why_add_finding(why_analysis *analysis, const why_finding *finding);
void why_add_hint(why_analysis *analysis, const why_finding *hint);

why_framework why_framework_of(const why_trace *trace);

/* The advice for the program's framework, or else that for CUDA C. */
#define WHY_ADVICE(analysis, ...)                                                                  \
    why_advice_for(analysis, (const char *[WHY_FRAMEWORKS]){__VA_ARGS__})
const char *why_advice_for(const why_analysis *analysis, const char *const advice[WHY_FRAMEWORKS]);

/* The kernel with the most time, or NULL. */
const why_name *why_longest_kernel(const why_trace *trace);

/* A GPU's most, for each second: measured if the trace has that, and else from its clocks. */
typedef struct why_roofs {
    bool is_measured;
    double bandwidth, f32_flops, f64_flops, link[2]; /* Up and down. */
} why_roofs;

/* `gpu` may be NULL. What is unknown is 0, except that the link is assumed. */
why_roofs why_roofs_of(const why_gpu *gpu);

/* The GPU of the longest kernel, or else the first, or NULL. */
const why_gpu *why_main_gpu(const why_trace *trace);

/* ---- The checks: check_*.c ------------------------------------------------------------------- */

void why_check_failures(why_analysis *analysis);
void why_check_inside(why_analysis *analysis);
void why_check_launches(why_analysis *analysis);
void why_check_copies(why_analysis *analysis);
void why_check_host(why_analysis *analysis); /* Last, as it looks at what the others found. */

/* Each kernel of --work, the longest and any that was looked into, against its roof. After the
 * checks. */
json_t *why_floors(why_analysis *analysis);

/* The offer of --inside, or null. */
json_t *why_next_step(const why_analysis *analysis, const json_t *floors);

/* For the page: the source of the kernels that were looked into. */
json_t *why_listings(why_analysis *analysis);

/* The answer to --cpu-time. */
json_t *why_compare_with_cpu(const why_analysis *analysis);

/* Notes on what the trace lacks. Returns why nothing was traced, or NULL (coverage.c). */
const char *why_check_coverage(why_analysis *analysis, char *storage, size_t size);

#endif
