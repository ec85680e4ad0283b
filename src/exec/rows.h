/* A job over the rows of a table. It differs from job.h's in three ways: it has any number of
 * operands, its kernel may keep only some rows, and that kernel is compiled at run time. */
#ifndef RL_EXEC_ROWS_H
#define RL_EXEC_ROWS_H

#include "exec/job.h"
#include "exec/move.h"
#include "expr/rows_header.h"

typedef enum rl_strand_role {
    RL_READ,
    RL_WRITTEN,   /* Row i goes to row i. */
    RL_COMPACTED, /* The kept rows go to the first rows, in order. */
} rl_strand_role;

/* The same few bytes of every row, such as a column or some fields of a struct. Bytes between the
 * rows of a strand that is written are left alone. */
typedef struct rl_strand {
    char *data;
    int64_t stride, width;
    rl_strand_role role;
    ridge_memory memory;
    const char *name; /* For messages. */
    /* If not NULL, the rows are this host array's elements, with its last axis fastest, and
     * `stride` is `width`. Kernels see dense pieces of it. It is never compacted. */
    const ridge_array *uneven;
} rl_strand;

/* Where a kernel finds a strand. */
typedef struct rl_cursor {
    char *data;
    int64_t stride;
} rl_cursor;

/* What a CPU kernel is to do. A compacted strand is dense, with RL_COMPRESS_SLACK after it. */
typedef struct rl_row_tile {
    int64_t first, rows;
    const rl_cursor *cursors; /* At row `first`. */
    void *partial;
    rl_fault *fault;
    bool streams; /* What is written at the cursors will not be read soon. */
} rl_row_tile;

/* What a GPU kernel may assume of a strand. */
typedef struct rl_placing {
    int64_t stride;
    /* The first row's address modulo 16, give or take whole rows if the strand is compacted. */
    int64_t shift;
} rl_placing;

/* Its argument is an rl_rows_header, then a pointer for each strand, then the constants. Each block
 * takes one tile, with the help of expr/rows.cuh. */
typedef struct rl_row_kernel {
    void *function;
    int64_t tile; /* Rows; a multiple of RL_ROW_THREADS. */
    int shared_bytes;
    const void *constants;
    int64_t constant_bytes;
} rl_row_kernel;

enum { RL_ROW_PARAMETER_BYTES = 4096, RL_MAX_GPU_STRANDS = 500 };

typedef struct rl_row_job rl_row_job;

struct rl_row_job {
    void *plan;
    int64_t rows;
    int strand_count;
    const rl_strand *strands;
    double flops;
    bool is_f64;
    bool can_fault;
    bool filters;   /* The kernel counts the rows that it keeps. Otherwise it keeps all. */
    bool in_place;  /* A written strand shares its rows' memory with one that is read. */
    int64_t room;   /* Of the compacted strands. Rows past it are counted, and dropped. */
    int64_t enough; /* The job may stop once it has kept this many. */
    ridge_transfer transfer;

    /* Each tile may leave a partial result. They are handed over in order, on the calling thread,
     * and the tiles then depend on neither the threads nor the memory budget. */
    int64_t partial_bytes;
    void (*combine)(const rl_row_job *job, const void *partials, int64_t count);

    struct {
        const char *kernel;
        /* Returns how many rows it kept. */
        int64_t (*run)(const rl_row_job *job, const rl_row_tile *tile, void *scratch);
        int64_t scratch_bytes;
    } cpu;

    struct {
        const char *kernel;
        const char *drawback; /* Why automatic placement should not pick the GPU, or NULL. */
        ridge_status (*compile)(const rl_row_job *job, const rl_placing *placings,
                                rl_row_kernel *kernel);
        uint64_t key; /* Equal for jobs that are likely to share a compiled kernel. */
    } gpu;

    /* The executor's own: the rows before these, if the CPU is finishing what the GPU began. */
    int64_t first_row;
};

/* Places and runs the job as a step of a call, which rl_finish must end. It is only queued if it
 * neither filters nor has partial results, and all its strands are on the GPU. */
ridge_status rl_step_rows(ridge_context *context, const rl_row_job *job, int64_t *kept);

/* Copies between even strands of one width in any memories, as rl_transfer does. */
ridge_status rl_copy_strand(ridge_context *context, const rl_strand *source,
                            const rl_strand *target, int64_t rows);

/* Between host strands, on as many threads as pay. */
void rl_move_strand(ridge_context *context, rl_cursor source, rl_cursor target, int64_t width,
                    int64_t rows);

/* ---- For the executor's own files ---- */

/* Every strand must be on the host. */
ridge_status rl_rows_on_cpu(ridge_context *context, const rl_row_job *job, int64_t *kept);

/* After a failure, the first *done rows are complete, and *kept of them were kept. *done is
 * negative if the input of later rows may have been overwritten. */
ridge_status rl_rows_on_gpu(ridge_context *context, const rl_row_job *job, int64_t *kept,
                            int64_t *done);

#endif
