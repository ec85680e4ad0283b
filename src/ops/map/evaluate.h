/* Running a stage's schedule on one thread. */
#ifndef RL_OPS_MAP_EVALUATE_H
#define RL_OPS_MAP_EVALUATE_H

#include "exec/move.h"
#include "ops/map/schedule.h"

/* Inputs of later blocks, of which a few lines are asked for before each step. Memory then works
 * all the time, and not only during the steps that read it. */
typedef struct rl_prefetches {
    struct {
        uintptr_t next, end;
    } ranges[8];
    unsigned head, tail; /* Modulo their number. */
    int64_t lines_per_step;
} rl_prefetches;

typedef struct rl_evaluator {
    const rl_map_job *job;
    const rl_map_stage *stage;
    const rl_tile *tile;
    const rl_movers *movers;
    char *scratch;
    const rl_view *views; /* For each of the stage's tensors. */
    /* NULL, or for each of them the length of its ring along `ring_variable`: a power of two, or 0
     * if it is an ordinary array. Under the wrap border, a ring's indices may pass the edges. */
    const int64_t *rings;
    int ring_variable;
    int64_t first_row; /* For faults. */
    bool streams;      /* Its stores bypass the cache. */
    rl_prefetches *prefetches;
    int64_t blocks_to_poll;
    int64_t first[RL_MAX_VARIABLES], count[RL_MAX_VARIABLES]; /* The present block. */
} rl_evaluator;

/* Readies `scratch` for the stage, whose other fields are then the caller's to set. */
void rl_start_evaluator(rl_evaluator *e, const rl_map_job *job, const rl_map_stage *stage,
                        const rl_tile *tile, char *scratch);

/* Computes the stage from first[v] to before end[v] for each parallel variable. */
void rl_evaluate_box(rl_evaluator *e, const int64_t *first, const int64_t *end);

/* The CPU kernels of a stage's job and of a stencil's. */
void rl_evaluate_stage(const rl_job *job, const rl_tile *tile);
void rl_evaluate_wavefront(const rl_job *job, const rl_tile *tile);

/* ---- gather.c ---- */

/* Copies the present block of a load's or a store's tensor from or to dense values. */
void rl_transfer_block(const rl_evaluator *e, const rl_map_step *step, char *values);

void rl_expand_block(const rl_evaluator *e, const rl_map_step *step, char *target,
                     const char *source);

/* ---- wavefront.c ---- */

/* How many steps to fuse, at most. */
int64_t rl_wavefront_steps(const rl_map_plan *plan, int64_t steps);

/* Sets the tiles and the scratch memory of a stencil's job, for its steps. */
void rl_size_wavefront(rl_map_job *job);

#endif
