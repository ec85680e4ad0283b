/* What the patches count during one launch, in the GPU's memory. */
#ifndef RIDGE_WHY_COUNTERS_H
#define RIDGE_WHY_COUNTERS_H

#include "format.h"

enum {
    SKETCH_BITS = 12,
    SKETCH_SIZE = 1 << SKETCH_BITS,
};

/* Tables of atomic updates, by a hash of their target. */
typedef enum update_table { BY_ADDRESS, BY_CACHE_LINE, UPDATE_TABLES } update_table;

/* Which blocks run. The others end before their first instruction. */
typedef enum block_choice { ALL_BLOCKS, EXAMINED_BLOCKS, OTHER_BLOCKS } block_choice;

/* A why_accesses follows for each instruction, and then one of each why_access_type for those that
 * lie outside the kernel's own code. */
typedef struct launch_counters {
    uint64_t code; /* The first instruction's address. */
    uint64_t last_block;
    uint32_t instructions;
    uint32_t block_step; /* Of so many blocks one is examined, and stands for them all. */
    uint32_t running;    /* A block_choice. */
    uint32_t sketches[WHY_DISTINCT_KINDS][SKETCH_SIZE]; /* HyperLogLog's registers. */
    uint64_t updates[UPDATE_TABLES][SKETCH_SIZE];
} launch_counters;

#endif
