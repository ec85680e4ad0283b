/* A mesh as shared points and their indices: for counting its edges exactly, and for repair.
 * This is built on one CPU thread, and only for a mesh that needs it. */
#ifndef RL_OPS_MESH_TOPOLOGY_H
#define RL_OPS_MESH_TOPOLOGY_H

#include "base/hash_table.h"
#include "ops/mesh/solid.h"

enum { RL_TOPOLOGY_BLOCKS = 20 };

typedef struct rl_topology {
    rl_team *team;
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
ridge_status rl_load_topology(rl_team *team, const rl_mesh *mesh, rl_topology *topology);
void rl_free_topology(rl_topology *topology);

/* Uninitialised memory that lasts until rl_topology_release is called with a lower block_count. */
ridge_status rl_topology_alloc(rl_topology *topology, int64_t bytes, void *pointer);
void rl_topology_release(rl_topology *topology, int block_count);

#define RL_TOPOLOGY_ALLOC(topology, pointer, count)                                                \
    RL_TRY(rl_topology_alloc(topology, (int64_t)(count) * (int64_t)sizeof *(pointer), &(pointer)))

/* An empty one for so many entries. */
ridge_status rl_topology_table(rl_topology *topology, int64_t entries, rl_hash_table *table);

/* Views the topology as an indexed mesh, and makes its sums on the CPU. */
ridge_status rl_sum_topology(rl_topology *topology, rl_mesh_source *source, rl_surface *surface);

/* Fills `sides`. */
ridge_status rl_sort_sides(rl_topology *topology);

/* How many sides, from sides[first] on, lie along one edge. */
uint32_t rl_sides_of_edge(const rl_topology *topology, uint32_t first);

static inline uint32_t rl_side_end(const rl_topology *topology, uint32_t side) {
    return topology->corners[side % 3 == 2 ? side - 2 : side + 1];
}

/* Sorts the sides, and sets the edge counts and the faulty edge. */
ridge_status rl_count_edges(rl_topology *topology, ridge_mesh_properties *properties);

/* These change `corners`, and add the points or triangles that they changed to a count. */

/* `may_move` is NULL, or marks the only points that take part. */
ridge_status rl_weld(rl_topology *topology, double tolerance, const bool *may_move,
                     int64_t *welded);

/* Welds the ends of open edges within a few units in the last place of `largest`. The sides must
 * be sorted, and are so no longer if it welds any. */
ridge_status rl_weld_cracks(rl_topology *topology, double largest, bool was_f32, int64_t *welded);

ridge_status rl_reorient(rl_topology *topology, bool was_f32, int64_t *flipped);

#endif
