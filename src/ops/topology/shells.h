/* A shell is a set of triangles that are joined by edges of exactly two. */
#ifndef RL_OPS_TOPOLOGY_SHELLS_H
#define RL_OPS_TOPOLOGY_SHELLS_H

#include "ops/topology/topology.h"
#include "ops/volume/scalar.h"

typedef struct rl_shell {
    const uint32_t *triangles;
    uint32_t count;
    bool is_cavity;
    double lowest[3], highest[3];
} rl_shell;

static inline rl_triangle rl_triangle_at(const rl_topology *topology, uint32_t triangle) {
    rl_triangle t;
    for (uint32_t i = 0; i < 3; i++)
        memcpy(t.at[i], topology->points[topology->corners[3 * triangle + i]], sizeof t.at[i]);
    return t;
}

/* Given closed shells that are wound outward, marks those inside an odd number of the others. */
ridge_status rl_find_cavities(rl_topology *topology, rl_shell *shells, uint32_t count);

#endif
