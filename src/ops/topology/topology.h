/* How a mesh's triangles hang together: for counting its edges exactly, and for mending it. All of
 * this runs on one CPU thread, and only for a mesh that needs it. */
#ifndef RL_OPS_TOPOLOGY_TOPOLOGY_H
#define RL_OPS_TOPOLOGY_TOPOLOGY_H

#include "ops/volume/mesh.h"

#define RL_NONE UINT32_MAX

enum { RL_TOPOLOGY_BLOCKS = 20 };

/* Corner 3t + i is corner i of triangle t. As a side, it runs from there to the next corner. */
typedef struct rl_topology {
    ridge_context *context;
    uint32_t triangles, point_count;
    double (*points)[3]; /* All different, in the order of their first corners. */
    uint32_t *corners;   /* Each one's point. */
    /* Of the triangles with three different points. Those along one edge are adjacent. */
    uint32_t *sides;
    uint32_t side_count;

    void *blocks[RL_TOPOLOGY_BLOCKS];
    int block_count;
} rl_topology;

/* Finds the points and the corners. Call rl_free_topology whatever the status. */
ridge_status rl_load_topology(ridge_context *context, const rl_mesh *mesh, rl_topology *topology);
void rl_free_topology(rl_topology *topology);

/* Uninitialised memory that lasts until rl_topology_release is called with a lower block_count. */
ridge_status rl_topology_alloc(rl_topology *topology, int64_t bytes, void *pointer);
void rl_topology_release(rl_topology *topology, int block_count);

#define RL_TOPOLOGY_ALLOC(topology, pointer, count)                                                \
    RL_TRY(rl_topology_alloc(topology, (int64_t)(count) * (int64_t)sizeof *(pointer), &(pointer)))

/* A power of two of slots, all RL_NONE, with room for `entries`. */
ridge_status rl_topology_table(rl_topology *topology, int64_t entries, uint32_t **table,
                               uint64_t *mask);

/* Fills `sides`. */
ridge_status rl_sort_sides(rl_topology *topology);

/* How many sides, from sides[first] on, lie along one edge. */
uint32_t rl_sides_of_edge(const rl_topology *topology, uint32_t first);

static inline uint32_t rl_side_end(const rl_topology *topology, uint32_t side) {
    return topology->corners[side % 3 == 2 ? side - 2 : side + 1];
}

/* Sets the edge counts and the faulty edge. */
ridge_status rl_count_edges(ridge_context *context, const rl_mesh *mesh,
                            ridge_mesh_properties *properties);

/* These two change `corners`, and say how many points or triangles they changed. */
ridge_status rl_weld(rl_topology *topology, double tolerance, int64_t *welded);
ridge_status rl_reorient(rl_topology *topology, int64_t *flipped);

#endif
