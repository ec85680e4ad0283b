/* The inside of a ridge_mesh_sums. */
#ifndef RL_OPS_VOLUME_SURFACE_H
#define RL_OPS_VOLUME_SURFACE_H

#include "ops/volume/volume.h"

typedef struct rl_surface {
    size_t size;
    int64_t triangles, has_reference;
    double reference[3];
    rl_total terms[RL_MESH_TERMS];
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

#endif
