/* The trace format, version 1. docs/formats.md describes it for other readers.
 *
 * A trace is a why_preamble and then records, all little-endian. Kinds and roles are only ever
 * added, and records only grow at the end: a reader skips what it does not know, and takes what a
 * record lacks as zero. Times are nanoseconds of CLOCK_MONOTONIC. */
#ifndef RIDGE_WHY_FORMAT_H
#define RIDGE_WHY_FORMAT_H

#include <stdint.h>

#define WHY_MAGIC "ridgeline-trace\n"

/* Each traced process writes its records, with no preamble, to a file of its own in this folder. */
#define WHY_FOLDER_VARIABLE "RIDGE_TRACE_FOLDER"

/* In the later runs of --inside, one of these names a file of why_target: the launches whose
 * accesses are to be seen, or whose instructions counted. */
#define WHY_ACCESSES_VARIABLE "RIDGE_TRACE_ACCESSES"
#define WHY_COUNTS_VARIABLE "RIDGE_TRACE_COUNTS"

enum {
    WHY_VERSION = 1,
    WHY_ALIGNMENT = 8,          /* Of every record's size. */
    WHY_MOST_NAME_BYTES = 8192, /* With the terminator. Longer names are cut. */
};

typedef struct why_preamble {
    char magic[sizeof WHY_MAGIC - 1];
    uint32_t version, reserved;
} why_preamble;

typedef enum why_kind {
    WHY_RECORD_END = 1,
    WHY_RECORD_RUN = 2,
    WHY_RECORD_PROCESS = 3,
    WHY_RECORD_NAME = 4,
    WHY_RECORD_GPU = 5,
    WHY_RECORD_CALL = 6,
    WHY_RECORD_KERNEL = 7,
    WHY_RECORD_COPY = 8,
    WHY_RECORD_FAILURE = 9,
    WHY_RECORD_INSIDE = 10,
    WHY_RECORD_SAMPLE = 11,
    WHY_RECORD_INSTRUCTION = 12,
    WHY_RECORD_ACCESSES = 13,
    WHY_RECORD_EXECUTIONS = 14,
} why_kind;

typedef struct why_head {
    uint16_t kind;
    uint16_t size; /* In bytes, with the head. */
} why_head;

/* What became of --inside. */
typedef enum why_second_run {
    WHY_NOT_ASKED = 0,
    WHY_RAN_AGAIN = 1,
    WHY_NO_TARGETS = 2,
    WHY_INTERRUPTED = 3, /* A signal ended the first run, so there was no second. */
    WHY_ENDED_OTHERWISE = 4,
} why_second_run;

/* The program that was started. It comes before any process. */
typedef struct why_run_record {
    why_head head;
    uint32_t command; /* A name. */
    uint64_t start, end;
    uint32_t pid, exit_status, signal, second_run;
} why_run_record;

/* Why a process could not be traced. */
typedef enum why_obstacle {
    WHY_NO_OBSTACLE = 0,
    WHY_NO_CUPTI = 1,
    WHY_CUPTI_VERSION = 2,
    WHY_CUPTI_REFUSED = 3,
    WHY_NO_SPACE = 4,      /* For its file. */
    WHY_CUPTI_TOO_NEW = 5, /* For the driver. */
    WHY_NO_SANITIZER = 6,
    WHY_SANITIZER_REFUSED = 7,
    WHY_NO_PATCHES = 8, /* The tracer was built without nvcc. */
    WHY_OLD_DRIVER = 9,
} why_obstacle;

/* The records up to the next of these are this process's. */
typedef struct why_process_record {
    why_head head;
    uint32_t pid;
    uint64_t dropped; /* Records that were lost. */
    uint64_t flushed; /* When it handed over its last records, or 0 if it never did. */
    uint32_t cupti_version, obstacle, cupti_result, reserved;
} why_process_record;

/* Names count from 1, in each process anew, and come before their use. 0 is no name. */
typedef struct why_name_record {
    why_head head;
    char text[WHY_MOST_NAME_BYTES + 4]; /* Terminated. */
} why_name_record;

/* It comes before the kernels that ran on it. */
typedef struct why_gpu_record {
    why_head head;
    uint32_t device; /* As its process numbers them. */
    char name[96];
    uint32_t major, minor, multiprocessors, threads_per_block, shared_bytes_per_block;
    uint32_t threads_per_multiprocessor, blocks_per_multiprocessor;
    uint32_t registers_per_multiprocessor, shared_bytes_per_multiprocessor, reserved_shared_bytes;
    uint32_t kilohertz, memory_kilohertz, bus_bits, f32_per_f64, cache_bytes, reserved;
    /* Measured, for each second, or 0: bytes of its memory, flops, and pinned bytes each way. */
    uint64_t bandwidth, f32_flops, f64_flops, upload, download;
} why_gpu_record;

typedef enum why_role {
    WHY_ROLE_OTHER = 0,
    WHY_ROLE_STARTUP = 1,  /* Contexts, and loading code that was compiled beforehand. */
    WHY_ROLE_TRACING = 2,  /* The tracer's own work. */
    WHY_ROLE_JIT = 3,      /* The driver compiling PTX. */
    WHY_ROLE_LOAD = 4,     /* Linking or loading code that was made at run time. */
    WHY_ROLE_ALLOCATE = 5, /* On the GPU. */
    WHY_ROLE_FREE = 6,
    WHY_ROLE_PIN = 7,
    WHY_ROLE_UNPIN = 8,
    WHY_ROLE_COPY = 9,
    WHY_ROLE_SET = 10,
    WHY_ROLE_LAUNCH = 11,
    WHY_ROLE_GRAPH = 12,
    WHY_ROLE_WAIT = 13,
    WHY_ROLE_NOTICE = 14, /* The program fetched an error, or its text. */
    WHY_ROLES
} why_role;

/* Time that a host thread spent in CUDA. Calls may lie inside others. */
typedef struct why_call_record {
    why_head head;
    uint32_t correlation; /* Shared with the kernels and copies that it queued. */
    uint64_t start, end;  /* `end` is 0 if it never returned. */
    uint32_t name, thread, role, error;
    uint64_t bytes, address, source; /* Of an allocation or a copy, where they are known. */
} why_call_record;

typedef struct why_kernel_record {
    why_head head;
    uint32_t correlation;
    uint64_t start, end;
    uint32_t name, device, stream;
    uint32_t grid[3], block[3];
    uint32_t registers, shared_bytes, local_bytes;
} why_kernel_record;

typedef enum why_direction {
    WHY_WITHIN = 0, /* On one GPU or between two. */
    WHY_UP = 1,
    WHY_DOWN = 2,
    WHY_FILL = 3, /* A memset. */
} why_direction;

typedef struct why_copy_record {
    why_head head;
    uint32_t correlation;
    uint64_t start, end, bytes;
    uint32_t device, stream, direction, is_pageable;
} why_copy_record;

/* A launch, copy, allocation or wait that returned an error. */
typedef struct why_failure_record {
    why_head head;
    uint32_t error;
    uint64_t time;
    uint32_t call, kernel; /* Names. */
    uint32_t grid[3], block[3];
    uint64_t bytes; /* Asked for; of a launch, its dynamic shared memory. */
} why_failure_record;

/* ---- The later runs, of --inside ------------------------------------------------------------ */

enum { WHY_INSTRUCTION_BYTES = 16, WHY_SECTOR_BYTES = 32, WHY_CACHE_LINE_BYTES = 128 };

typedef enum why_access_type {
    WHY_NO_ACCESS = 0, /* A barrier, shuffle or call, which shows only how often code runs. */
    WHY_GLOBAL_LOAD = 1,
    WHY_GLOBAL_STORE = 2,
    WHY_GLOBAL_ATOMIC = 3,
    WHY_SHARED_LOAD = 4,
    WHY_SHARED_STORE = 5,
    WHY_SHARED_ATOMIC = 6,
    WHY_ACCESS_TYPES
} why_access_type;

/* What one instruction did in a launch, scaled up from the blocks that were examined. A request is
 * one execution by a warp, and the 64-bit numbers are sums over the requests. */
typedef struct why_accesses {
    uint32_t type, size;           /* The size is that of a lane's access. */
    uint32_t lane_mask, warp_mask; /* Of the lanes, and of a block's warps, that ever ran it. */
    uint32_t stride, reserved;     /* Bytes between neighbouring lanes, where that is regular. */
    uint64_t requests, lanes;
    uint64_t regular_requests; /* Those with a stride. */
    uint64_t edge_requests;    /* Those of the first and the last block. */
    uint64_t addresses;        /* Distinct in the request. */
    uint64_t sectors;
    uint64_t wavefronts; /* Cache lines of global memory; words in the fullest shared bank. */
    uint64_t collisions; /* Lanes at the commonest address of an atomic. */
} why_accesses;

/* What is counted without repeats over a whole launch, in global memory. */
typedef enum why_distinct {
    WHY_WORDS_READ = 0, /* Of 4 bytes. */
    WHY_WORDS_WRITTEN = 1,
    WHY_SECTORS_READ = 2,
    WHY_SECTORS_WRITTEN = 3,
    WHY_ATOMIC_ADDRESSES = 4,
    WHY_BLOCK_SECTORS = 5, /* Those that each block loads, summed over the blocks. */
    WHY_DISTINCT_KINDS
} why_distinct;

/* A launch to look into. It is no part of a trace. */
typedef struct why_target {
    char symbol[WHY_MOST_NAME_BYTES];
    uint32_t grid[3], block[3];
    uint64_t earlier;     /* Launches of that symbol and shape before it in its process. */
    uint64_t nanoseconds; /* That it took in the first run. */
} why_target;

enum { WHY_MOST_TARGETS = 8 };

/* A process of a later run. They follow all of the first, and each numbers its names anew. */
typedef struct why_inside_record {
    why_head head;
    uint32_t obstacle, sanitizer_result;
    uint32_t cupti_result; /* Why it did not count instructions, or 0. */
    uint64_t dropped;
} why_inside_record;

enum {
    WHY_SAMPLE_DEBUG = 1, /* It was built with -G, and is not patched. */
    /* It was too long to patch every block, so its distinct things are those of the examined blocks
     * times the blocks that each stands for. That is too many if blocks share them. */
    WHY_SAMPLE_EXTRAPOLATED = 2,
    WHY_SAMPLE_GLOBAL_ONLY = 4, /* Its accesses to shared memory were not seen. */
};

/* One launch that was looked into. Its instructions follow in order, and then its accesses. */
typedef struct why_sample_record {
    why_head head;
    uint32_t kernel;
    uint32_t grid[3], block[3];
    uint32_t flags;
    uint32_t result;      /* The sanitizer's, if it could not be patched. */
    uint64_t nanoseconds; /* As in its why_target. */
    uint64_t distinct[WHY_DISTINCT_KINDS];
    uint64_t most_updates[2]; /* By global atomics, of one address and of one cache line. */
} why_sample_record;

typedef struct why_instruction_record {
    why_head head;
    uint32_t opcode;     /* Its low 12 bits. No operand is kept. */
    uint32_t target;     /* The offset to which it branches or calls. */
    uint32_t routine;    /* A name, if a subroutine begins here. */
    uint32_t file, line; /* A name, and 0 without line information. */
    uint64_t file_bytes; /* When it was compiled, or 0. */
} why_instruction_record;

typedef struct why_accesses_record {
    why_head head;
    uint32_t offset; /* Past the last instruction for those in other functions. */
    why_accesses counts;
} why_accesses_record;

/* How often an instruction of a sample's launch ran. It comes from a later process. */
typedef struct why_executions_record {
    why_head head;
    uint32_t kernel, offset, reserved;
    uint64_t warps, lanes; /* Records of one instruction add up. */
} why_executions_record;

#endif
