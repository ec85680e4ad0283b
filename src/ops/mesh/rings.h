/* The radial order of the triangles about edges that have more than two. */
#ifndef RL_OPS_MESH_RINGS_H
#define RL_OPS_MESH_RINGS_H

#include "ops/mesh/solid.h"

/* A triangle as it stands about an edge. A wedge is the space between two that follow each other.
 */
typedef struct rl_fin {
    uint32_t side, patch;
    uint32_t angle; /* A rank. Fins of one rank coincide. */
    bool opens;     /* It has the solid in the wedge that follows it. */
    bool is_turned; /* That is the wedge that it faces: it is wound inward. */
    bool is_first;  /* Of its ring. */
} rl_fin;

/* One ring after another, in no fixed order. */
typedef struct rl_rings {
    rl_solid *solid;
    rl_fin *fins;
    _Atomic uint32_t count;
    atomic_bool has_nested_wedges;
    bool has_stray_triangles; /* Any one may be wound against its body. */
} rl_rings;

static inline uint32_t rl_ring_length(const rl_rings *rings, uint32_t first) {
    uint32_t end = first + 1;
    while (end < rings->count && !rings->fins[end].is_first)
        end++;
    return end - first;
}

/* Whether each wedge of solid closes before the next opens. */
static inline bool rl_alternates(const rl_fin *ring, uint32_t length) {
    for (uint32_t i = 0; i < length; i++)
        if (ring[i].opens == ring[i ? i - 1 : length - 1].opens)
            return false;
    return true;
}

static inline void rl_pair(rl_solid *solid, uint32_t side, uint32_t other) {
    solid->across[side] = other;
    solid->across[other] = side;
    rl_unite(solid, side / 3, other / 3);
}

/* Takes the rings out of the solid's `across`, and pairs the sides that need no geometry. Each fin
 * starts out turned if most of the mesh is. `rings` starts with its solid and has_stray_triangles.
 */
ridge_status rl_gather_rings(rl_rings *rings, rl_arena *scratch);

/* Sorts by angle, and layers the fins that coincide. */
void rl_sort_ring(rl_fin *ring, uint32_t length);

/* Finds which of the solid's shells so far, or patches, are wound inward, and turns their fins and
 * no others. `is_inward` is NULL, or gets an answer for each patch. */
ridge_status rl_orient_patches(rl_rings *rings, rl_arena *scratch, bool *is_inward);

#endif
