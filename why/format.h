/* The trace format, version 1. docs/why.md describes it for other readers.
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
} why_kind;

typedef struct why_head {
    uint16_t kind;
    uint16_t size; /* In bytes, with the head. */
} why_head;

/* The program that was started. It comes before any process. */
typedef struct why_run_record {
    why_head head;
    uint32_t command; /* A name. */
    uint64_t start, end;
    uint32_t pid, exit_status, signal, reserved;
} why_run_record;

/* Why a process could not be traced. */
typedef enum why_obstacle {
    WHY_NO_OBSTACLE = 0,
    WHY_NO_CUPTI = 1,
    WHY_CUPTI_VERSION = 2,
    WHY_CUPTI_REFUSED = 3,
    WHY_NO_SPACE = 4,      /* For its file. */
    WHY_CUPTI_TOO_NEW = 5, /* For the driver. */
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

#endif
