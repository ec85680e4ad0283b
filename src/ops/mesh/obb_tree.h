/* A bounding volume hierarchy of oriented boxes. Boxes along the axes would all overlap if the
 * items were long, thin and tilted. A node is split when a search first needs its children, so
 * parts that nothing comes near cost nothing. Any number of threads may search at once. */
#ifndef RL_OPS_MESH_OBB_TREE_H
#define RL_OPS_MESH_OBB_TREE_H

#include "ops/mesh/geometry.h"

#include <stdatomic.h>

typedef struct rl_obb_node {
    rl_obb box;
    uint32_t first, count;       /* In the forest's `items`. A leaf has one. */
    uint32_t lightest, heaviest; /* Items, if the forest has weights. */
    _Atomic uint32_t children;
} rl_obb_node;

/* Trees over disjoint ranges of `items`, which index `boxes` and `weights`. */
typedef struct rl_obb_forest {
    const rl_obb *boxes;
    const double *weights; /* May be NULL. */
    uint32_t *items;
    double *keys;       /* Scratch, as long as `items`. */
    rl_obb_node *nodes; /* Twice as long. The caller hands out the roots, which come first. */
    _Atomic uint32_t node_count;
} rl_obb_forest;

/* A strict order of the items. */
static inline bool rl_is_lighter(const rl_obb_forest *forest, uint32_t a, uint32_t b) {
    return forest->weights[a] != forest->weights[b] ? forest->weights[a] < forest->weights[b]
                                                    : a > b;
}

/* Makes `node` the root of a range that is not empty. */
void rl_set_obb_node(const rl_obb_forest *forest, uint32_t first, uint32_t count,
                     rl_obb_node *node);

/* The two children, side by side, of a node that is no leaf. */
rl_obb_node *rl_obb_children(rl_obb_forest *forest, rl_obb_node *node);

#endif
