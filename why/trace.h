/* A trace in memory. Times are nanoseconds since the program began, and lie within its run. */
#ifndef RIDGE_WHY_TRACE_H
#define RIDGE_WHY_TRACE_H

#include "io/table/bytes.h"
#include "why.h"

/* Growing arrays are tab_bytes. */
#define WHY_LENGTH(list, type) ((list).size / sizeof(type))
#define WHY_AT(list, type, index) ((type *)(list).data + (index))
#define WHY_EACH(type, item, list)                                                                 \
    for (type *item = (type *)(list).data; item && (char *)item < (list).data + (list).size; item++)

typedef struct why_tally {
    double count, seconds, bytes;
} why_tally;

static inline void why_add_one(why_tally *tally, double seconds, double bytes) {
    tally->count++;
    tally->seconds += seconds;
    tally->bytes += bytes;
}

/* Equal names are one, whichever process used them. */
typedef struct why_name {
    const char *text; /* UTF-8 without control characters. */
    uint32_t index;
    /* If it names a kernel. The survey fills these. */
    why_tally launches; /* The bytes are those allocated at each launch. */
    why_tally tiny_launches, compilations;
    const struct why_shape *main_shape; /* That with the most time. */
    bool has_bad_launch, has_inner_cause, is_near_roof;
    uint32_t sample; /* From 1. */
} why_name;

/* A GPU, with its limits in the form that a profile has. */
typedef struct why_gpu {
    why_gpu_record record;
    ridge_machine limits;
} why_gpu;

/* Launches of one kernel that are alike: large grids count as equal within a factor of two. */
typedef struct why_shape {
    struct {
        uint32_t name, gpu; /* The GPU counts from 1, and 0 is unknown. */
        uint32_t block[3], registers, shared_bytes, local_bytes, grid_class;
    } key;
    uint32_t index;
    uint32_t grid[3]; /* Of the first. */
    why_tally launches;
} why_shape;

typedef struct why_transfer {
    double bytes;
    uint32_t stream;
    uint8_t direction;
    bool is_pageable;
    /* The survey fills these. */
    bool is_readback, is_in_round_trip;
    double seconds;      /* Its part of the account. */
    double lead_seconds; /* The GPU's idle time before it that is its fault. */
} why_transfer;

/* The arguments of a call that allocates, frees or copies. */
typedef struct why_memory {
    uint64_t bytes, address, source;
    uint32_t transfer; /* From 1: the one that it queued. */
} why_memory;

enum { WHY_KERNEL = WHY_ROLES, WHY_TRANSFER };

/* Small, because there are millions. */
typedef struct why_event {
    int64_t start, end;
    uint32_t subject; /* The index of a call's name, a kernel's shape, or a transfer. */
    uint32_t memory;  /* From 1, of a call that has one. */
    uint32_t correlation;
    uint16_t process;
    uint8_t type; /* A why_role, WHY_KERNEL or WHY_TRANSFER. */
    bool has_failed;
} why_event;

typedef struct why_failure {
    why_failure_record record; /* Its names are indices. */
    uint32_t process;
} why_failure;

typedef struct why_process {
    why_process_record record;
    uint32_t gpu; /* From 1: its first. */
} why_process;

typedef struct why_instruction {
    why_instruction_record record; /* Its names are indices. */
    why_accesses accesses;
    double warps, lanes; /* Summed over its executions. */
    /* The rest is from why_complete_executions. */
    int serial_warps;      /* Of a block, that run it. 0 unless it is in a serial section. */
    double edge_share;     /* The part of that section that the first and the last block do. */
    bool is_guess;         /* Nothing was seen in its basic block, */
    bool is_in_blind_loop; /* nor in its loop, whose trips the warps leave out. */
    bool is_in_library_routine, is_beside_f64, is_retrying;
} why_instruction;

typedef struct why_sample {
    why_sample_record record; /* Its name is an index. */
    double blocks, threads;
    tab_bytes code;            /* Of why_instruction. */
    double outside_requests;   /* In functions that were compiled apart. */
    uint32_t counting_process; /* From 1, among the insides: the one whose counts it has, or 0. */
} why_sample;

struct why_trace {
    why_run_record run; /* Its name is an index. */
    int64_t duration;
    tab_bytes processes, gpus, transfers, memories, failures; /* Of the structs above. */
    tab_bytes names, shapes;                                  /* Of pointers. Name 0 is unknown. */
    tab_bytes calls, work; /* Events on the host and on the GPU, each in order of their starts. */
    tab_bytes insides, samples; /* Of why_inside_record and why_sample. */
    void *name_tree, *shape_tree;
};

static inline why_name *why_name_at(const why_trace *trace, size_t index) {
    return *WHY_AT(trace->names, why_name *, index);
}

/* NULL for 0. */
static inline const why_gpu *why_gpu_at(const why_trace *trace, size_t number) {
    return number ? WHY_AT(trace->gpus, why_gpu, number - 1) : NULL;
}

/* ---- For the reader (trace.c) ---------------------------------------------------------------- */

/* Each returns the one that exists or else a new one, or NULL if memory ran out. */
why_name *why_intern_name(why_trace *trace, const char *text);
why_shape *why_intern_shape(why_trace *trace, const why_shape *shape);

/* Replaces each byte that is a control or not UTF-8 with '?'. */
void why_clean_text(char *text);

/* Links copy calls to their transfers, and puts the events in order. */
void why_finish_trace(why_trace *trace);

#endif
