/* A launch that --inside looked into, and a model of where its time goes. */
#ifndef RIDGE_WHY_SAMPLE_H
#define RIDGE_WHY_SAMPLE_H

#include "analysis.h"

/* What an opcode does. The low 9 bits tell, and mean the same from Volta to Blackwell. */
typedef enum why_operation {
    WHY_OP_OTHER,
    WHY_OP_F32,
    WHY_OP_F64,
    WHY_OP_CONVERT_F64,
    WHY_OP_SPECIAL, /* Roots, exponentials and other conversions. */
    WHY_OP_SHARED,
    WHY_OP_MEMORY, /* Global, or a barrier: the patches see these, and the next two. */
    WHY_OP_SHUFFLE,
    WHY_OP_CALL,
    WHY_OP_BRANCH,
    WHY_OP_LEAVE,
    WHY_OP_UNMODELLED, /* Tensor cores, bulk copies and textures. */
} why_operation;

why_operation why_operation_of(const why_instruction *instruction);

static inline double why_ratio(double a, double b) {
    return b > 0 ? a / b : 0;
}

/* ---- How often instructions ran (executions.c) ----------------------------------------------- */

/* Fills in what the trace lacks of each instruction's warps and lanes, gives subroutines their
 * caller's line, and marks what the model tells apart. False if memory ran out. */
bool why_complete_executions(why_sample *sample);

/* ---- Time (model.c) -------------------------------------------------------------------------- */

typedef enum why_cause {
    WHY_UNCOALESCED,
    WHY_SERIAL_SECTION,
    WHY_DIVERGENCE,
    WHY_ATOMIC_CONTENTION,
    WHY_BANK_CONFLICTS,
    WHY_REPEATED_LOADS,
    WHY_DOUBLE_MATH,
    WHY_CAUSES,
    WHY_AS_IT_IS = WHY_CAUSES,
} why_cause;

typedef struct why_model {
    const why_sample *sample;
    double seconds; /* That the launch took. */
    /* The multiprocessors that get a block, their cycles together, and the blocks on each at once.
     */
    double multiprocessors, cycles_per_second, resident_blocks;
    double all_multiprocessors, bandwidth;
    double f64_cycles;          /* For one instruction of a warp. */
    double sector_cycles;       /* DRAM's time for each sector that is requested. */
    double updates, hot_cycles; /* Global atomics, and the time of those on the busiest target. */
    double retries;             /* Of a loop of compare-and-swap. */
    double loaded_bytes;        /* From global memory, with repeats. */
    double most_bytes;          /* A bound on distinct bytes that were extrapolated. */
    double blind_trips;         /* Assumed for loops in which nothing was seen. */
    double weights[9];          /* How much each of the GPU's units limits the launch. */
    bool has_f32_data, is_rereading, is_unmodelled;
} why_model;

/* Seconds of a launch. */
typedef struct why_estimate {
    double savings[WHY_CAUSES];
    /* The floors: its distinct bytes; all its instructions in full warps; those on floating-point
     * numbers alone; and its requests to shared memory. */
    double memory, instructions, arithmetic, requests;
    double bytes, flops;
    bool is_arithmetic_known;
} why_estimate;

/* The sample's kernel must have run on a known GPU. */
why_model why_model_of(const why_trace *trace, const why_sample *sample);
why_estimate why_estimate_with(const why_model *model);

/* Distinct ones. */
double why_bytes_read(const why_model *model);

/* An instruction's part of the launch's time, in any unit, once `cause` is cured. */
double why_cost_of(const why_model *model, const why_instruction *instruction, why_cause cause);

/* ---- Source lines (source.c) ----------------------------------------------------------------- */

typedef struct why_line {
    uint32_t file, line;
    double weight;
    const why_instruction *heaviest;
} why_line;

/* The lines on which a cure of `cause` saves anything, or with WHY_AS_IT_IS that cost anything, the
 * heaviest first. An instruction without line information counts as a line. Free the list's data.
 * False if memory ran out. */
bool why_weigh_lines(const why_model *model, why_cause cause, tab_bytes *lines);

/* The text of the lines `first` to `last` of an instruction's file, as an array of strings, which
 * is empty unless that file is here as it was compiled. */
json_t *why_read_source(const why_trace *trace, const why_instruction *instruction, uint32_t first,
                        uint32_t last);

/* For the page: the kernel's source with each line's share of its time, or NULL. */
json_t *why_listing(why_analysis *analysis, const why_model *model);

/* ---- Words (causes.c) ------------------------------------------------------------------------ */

typedef enum why_language { WHY_IN_C, WHY_IN_NUMBA, WHY_IN_TRITON, WHY_LANGUAGES } why_language;

why_language why_language_of(const why_trace *trace, const why_sample *sample);

/* Sets all but the saving, the count and the place. `worst` is the instruction at fault. */
void why_describe_cause(const why_analysis *analysis, const why_model *model, why_cause cause,
                        const why_instruction *worst, why_finding *finding);

/* ---- Judging (check_inside.c) ---------------------------------------------------------------- */

/* False unless the kernel has a sample that can be modelled. */
bool why_model_kernel(const why_trace *trace, const why_name *kernel, why_model *model);

/* Whether it is one of the longest kernels, and much of its time goes to code in which the patches
 * saw nothing, and no cause explains it. */
bool why_needs_counts(const why_trace *trace, const why_model *model);

/* An empty kernel takes half of the first. Counting makes a launch a hundred times as long. */
static const double why_shortest_target_seconds = 4e-6, why_longest_counted_seconds = 0.1;

/* The shares of its roof from which a kernel is near it, and under which it is far. */
static const double why_near_share = 0.6, why_far_share = 0.3;

#endif
