/* Finding the CPU's loops that do the work of several nodes, which saves their passes. */
#ifndef RL_EXPR_FUSION_H
#define RL_EXPR_FUSION_H

#include "expr/program.h"

typedef struct rl_fusion {
    rl_loop *loop;    /* NULL if there is none. */
    int arguments[4]; /* RL_NEVER where one is not used. */
} rl_fusion;

/* `uses` counts each node's uses as an argument or otherwise, and becomes 0 for those that the loop
 * takes over. A node takes over only those that nothing else uses. */
rl_fusion rl_fuse(const rl_loops *loops, const rl_node *nodes, int *uses, int index);

#endif
