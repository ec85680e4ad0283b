/* The steps that the CPU takes for each block of rows, and where their values lie. */
#ifndef RL_EXPR_SCHEDULE_H
#define RL_EXPR_SCHEDULE_H

#include "expr/pass.h"

typedef struct rl_evaluation_step {
    rl_loop *loop; /* NULL for a constant, a load or the row. */
    int node, arguments[4];
    int input;     /* For a load whose stored elements are its values; otherwise -1. */
    int store;     /* A store of this node, or -1. */
    bool sifts;    /* Its result is the bits of the rows that are kept. */
    int64_t width; /* Of a value. */
    int64_t slot;  /* Its offset in the scratch memory. */
} rl_evaluation_step;

/* Scratch memory holds where each node's values are, a spare slot, and the nodes' slots. */
typedef struct rl_schedule {
    rl_evaluation_step *steps;
    int count;
    int resident;  /* The first steps are constants that are spread only once for each tile. */
    int computing; /* How many have a loop. */
    int *truths, truth_count; /* The other nodes that a kept row needs to be true. */
    int64_t spare, bytes;
} rl_schedule;

#endif
