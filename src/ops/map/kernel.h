/* Writing a job's GPU kernel. Its source depends on the program's shape, on its offsets, and on how
 * the operands lie in memory. Constants, lengths and long strides travel as arguments, and nothing
 * of the user's text enters it. */
#ifndef RL_OPS_MAP_KERNEL_H
#define RL_OPS_MAP_KERNEL_H

#include "expr/source.h"
#include "ops/map/nest.h"

/* What a word of the kernel's argument holds. */
typedef enum rl_word_kind {
    RL_WORD_VALUE,
    RL_WORD_FIRST, /* These four are of the launch's box, along `axis`. */
    RL_WORD_END,
    RL_WORD_TILES,
    RL_WORD_HALO,
    RL_WORD_DATA, /* These four are of `operand`, and its `axis`. */
    RL_WORD_STRIDE,
    RL_WORD_WINDOW_FIRST,
    RL_WORD_WINDOW_LAST,
    RL_WORD_FAULT,
    RL_WORD_FIRST_ROW,
    RL_WORD_STEPS,
} rl_word_kind;

typedef struct rl_word {
    rl_word_kind kind;
    int operand, axis;
    int64_t value;
} rl_word;

typedef struct rl_map_kernel {
    struct rl_map_kernel *next;
    const rl_map_job *job;
    uint64_t layout; /* A hash of what it was written for. */
    rl_source source;
    rl_word *words;
    int word_count;
    int threads, shared_bytes;
    /* A block's length along each axis of the job. If steps are fused, that includes the halos,
     * which are rounded up to multiples of `halo_unit`. */
    int64_t tile[RIDGE_MAX_DIMS], halo_unit[RIDGE_MAX_DIMS];
} rl_map_kernel;

typedef struct rl_kernel_writer {
    const rl_map_plan *plan;
    const rl_map_job *job;
    const rl_view *views; /* As the executor gives them to `compile`. */
    bool has_staged;      /* Some operand passes in pieces, which may begin and end anywhere. */
    rl_map_kernel *made;
    rl_source_text source;
    int *node_words; /* For each constant, 1 more than its first word; or 0. */
    int least_blocks;
} rl_kernel_writer;

/* A short piece of source. */
typedef struct rl_snippet {
    char text[400];
} rl_snippet;

rl_snippet rl_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* ---- kernel.c ---- */

ridge_status rl_write_map_kernel(const rl_job *job, const rl_view *views, const rl_source **source);
ridge_status rl_compile_map(const rl_job *job, const rl_view *views, rl_kernel *kernel);
void rl_describe_map(const rl_job *job, const rl_tile *tile, rl_launch *launch);

/* Boxes are multiples of this along the variable, so that they never cut a vector. */
int64_t rl_vector_grain(const rl_map_plan *plan, const rl_map_stage *stage, int variable);

/* A word as an Index, or a constant's value. */
rl_snippet rl_word_text(rl_kernel_writer *w, rl_word word);
rl_snippet rl_extent_text(rl_kernel_writer *w, int variable);
rl_snippet rl_constant_text(rl_kernel_writer *w, int node);

/* Of a tensor's operand: its address, and an index along one of its axes as an offset in bytes. */
rl_snippet rl_data_text(rl_kernel_writer *w, int tensor);
rl_snippet rl_stride_text(rl_kernel_writer *w, int tensor, int axis);
rl_snippet rl_offset_text(rl_kernel_writer *w, int tensor, int axis, const char *index);

static inline bool rl_is_staged_tensor(const rl_kernel_writer *w, int tensor) {
    return !w->views[w->job->operand_of[tensor]].data;
}

/* Whether vectors of so many elements along the variable are aligned in the tensor's operand. */
bool rl_has_vectors(const rl_kernel_writer *w, int tensor, int variable, int length);

/* Adds `tile%d` for each of the job's variables: the number of the block's tile along it. */
void rl_put_tiles(rl_kernel_writer *w);

/* Begins the statement that raises a check's faults, in step `step` of the launch. The term of each
 * of its variables follows, and then ");". */
void rl_put_check(rl_kernel_writer *w, const rl_snippet flags[2], const char *is_valid,
                  const char *step);
rl_snippet rl_row_term(rl_kernel_writer *w, int variable, const char *index);

/* ---- tiling.c: how a stage's loops are shared among a block's threads ---- */

/* A thread has `repeats` vectors of consecutive values. Between two of them lie the other threads'.
 */
typedef struct rl_tiling {
    int threads, vector, repeats;
    int shift; /* Where the bits of its threads are in threadIdx.x. */
} rl_tiling;

static inline int rl_tile_length(const rl_tiling *tiling) {
    return tiling->threads * tiling->vector * tiling->repeats;
}

/* Fills an entry for each variable, and returns the threads of a block. If the stage has loops,
 * this depends on the plan alone, since it orders their sums. */
int rl_choose_tiling(const rl_kernel_writer *w, rl_tiling *tilings);

/* ---- nest_kernel.c, tile_kernel.c ---- */

void rl_write_nest_kernel(rl_kernel_writer *w);
void rl_write_tile_kernel(rl_kernel_writer *w);

/* How many steps of the plan's stencil to fuse at most, or 0 if its stages should run one by one.
 */
int64_t rl_register_tile_steps(const rl_map_plan *plan, int64_t steps);

#endif
