/* The inside of a ridge_mesh_sums. */
#ifndef RL_OPS_MESH_SURFACE_H
#define RL_OPS_MESH_SURFACE_H

#include "ops/mesh/volume.h"

typedef struct rl_surface {
    size_t size;
    int64_t triangles, has_reference;
    double reference[3];
    rl_dd terms[RL_MESH_TERMS];
    double lowest[3], highest[3]; /* Meaningless without triangles. */
    uint64_t edge_hash;
    uint64_t spare[13];
} rl_surface;

_Static_assert(sizeof(rl_surface) == sizeof(ridge_mesh_sums) &&
                   offsetof(rl_surface, terms) == offsetof(ridge_mesh_sums, state),
               "one is copied over the other");

ridge_status rl_read_surface(ridge_context *context, const char *name, const ridge_mesh_sums *given,
                             rl_surface *surface);

/* Runs the pass over a piece, and adds it. */
ridge_status rl_add_piece(ridge_context *context, const rl_mesh *piece, rl_surface *surface);

void rl_add_block(rl_surface *surface, const rl_mesh_block *block, int64_t triangles);

/* All of a surface's sums as one block. */
rl_mesh_block rl_block_of(const rl_surface *surface);

/* The longest side of the bounds, and the largest magnitude in them. */
double rl_extent(const double lowest[3], const double highest[3]);
double rl_largest_coordinate(const rl_surface *surface);

/* Whether it is closed and oriented, with a volume that can be told from its sum's rounding. */
bool rl_encloses_volume(const rl_mesh_block *sums);

#endif
