/* Winding each patch of manifold edges one way, and then each closed shell by its nesting. */
#include "ops/mesh/topology.h"

typedef struct winding {
    rl_topology *topology;
    uint32_t *across; /* For each side, the other one on its edge if there are exactly two. */
    uint32_t *order;  /* The triangles reached so far, patch by patch. */
    uint32_t reached;
    uint8_t *marks;
    bool has_shared_edges; /* Of more than two sides. */
    bool has_strays;       /* Triangles that were wound against their patches. */
    rl_mesh_source source;
    rl_surface surface;
} winding;

enum { REACHED = 1, FLIPPED = 2 };

static ridge_status pair_sides(winding *w) {
    const rl_topology *topology = w->topology;
    RL_TRY(rl_fill_bytes(topology->team, w->across, 0xff,
                         3 * (int64_t)sizeof *w->across * topology->triangles));
    for (uint32_t first = 0, edge = 0, count; first < topology->side_count; first += count) {
        RL_TRY(rl_poll_at(topology->team, edge++));
        count = rl_sides_of_edge(topology, first);
        w->has_shared_edges |= count > 2;
        if (count == 2) {
            w->across[topology->sides[first]] = topology->sides[first + 1];
            w->across[topology->sides[first + 1]] = topology->sides[first];
        }
    }
    return RIDGE_OK;
}

static void swap_corners(const winding *w, uint32_t triangle) {
    uint32_t *corners = &w->topology->corners[3 * triangle];
    const uint32_t second = corners[1];
    corners[1] = corners[2];
    corners[2] = second;
}

/* Winds the patch of `seed` as most of it is wound already. */
static ridge_status grow_patch(winding *w, uint32_t seed) {
    const rl_team *team = w->topology->team;
    const uint32_t *corners = w->topology->corners, first = w->reached;
    uint32_t flipped = 0;
    w->order[w->reached++] = seed;
    w->marks[seed] = REACHED;
    for (uint32_t i = first; i < w->reached; i++) {
        RL_TRY(rl_poll_at(team, i));
        flipped += (w->marks[w->order[i]] & FLIPPED) != 0;
        for (uint32_t side = 3 * w->order[i]; side < 3 * w->order[i] + 3; side++) {
            const uint32_t other = w->across[side];
            if (other == RL_NONE || w->marks[other / 3])
                continue;
            const bool disagrees = corners[side] == corners[other];
            w->marks[other / 3] = w->marks[side / 3] ^ (disagrees ? FLIPPED : 0);
            w->order[w->reached++] = other / 3;
        }
    }
    w->has_strays |= flipped > 0;
    for (uint32_t i = first; i < w->reached; i++) {
        RL_TRY(rl_poll_at(team, i));
        w->marks[w->order[i]] ^= flipped > w->reached - first - flipped ? FLIPPED : 0;
        if (w->marks[w->order[i]] & FLIPPED)
            swap_corners(w, w->order[i]);
    }
    return RIDGE_OK;
}

static void turn(const winding *w, uint32_t triangle) {
    swap_corners(w, triangle);
    w->marks[triangle] ^= FLIPPED;
}

/* Where bodies share edges a patch may be a single triangle, so its majority says little. */
static ridge_status turn_stray_patches(winding *w, rl_solid *solid, bool was_f32) {
    bool *is_stray, has_turned = false;
    RL_TRY(rl_find_stray_patches(solid, &w->source, &w->surface, was_f32, &is_stray));
    for (uint32_t t = 0; t < solid->triangles; t++) {
        RL_TRY(rl_poll_at(solid->team, t));
        if (solid->shell_of[t] != RL_NONE && is_stray[solid->shell_of[t]]) {
            turn(w, t);
            has_turned = true;
        }
    }
    return has_turned ? rl_sum_topology(w->topology, &w->source, &w->surface) : RIDGE_OK;
}

/* Turning a tangled shell would make a cavity of what two bodies have in common. */
static ridge_status turn_shells(const winding *w, rl_solid *solid, bool was_f32, int64_t *flipped) {
    RL_TRY(rl_find_solid(solid, &w->source, &w->surface, was_f32));
    for (uint32_t t = 0; t < solid->triangles; t++) {
        RL_TRY(rl_poll_at(solid->team, t));
        const uint32_t s = solid->shell_of[t];
        if (s != RL_NONE && solid->shells[s].is_inside_out && !solid->shells[s].is_tangled)
            turn(w, t);
        *flipped += (w->marks[t] & FLIPPED) != 0;
    }
    return RIDGE_OK;
}

ridge_status rl_reorient(rl_topology *topology, bool was_f32, int64_t *flipped) {
    const uint32_t triangles = topology->triangles;
    winding w = {topology};
    RL_TRY(rl_sort_sides(topology));
    RL_TOPOLOGY_ALLOC(topology, w.marks, triangles);
    const int kept = topology->block_count;
    RL_TOPOLOGY_ALLOC(topology, w.across, 3 * triangles);
    RL_TOPOLOGY_ALLOC(topology, w.order, triangles);
    RL_TRY(rl_fill_bytes(topology->team, w.marks, 0, triangles));
    RL_TRY(pair_sides(&w));
    for (uint32_t seed = 0; seed < triangles; seed++)
        if (!w.marks[seed])
            RL_TRY(grow_patch(&w, seed));
    rl_topology_release(topology, kept);

    RL_TRY(rl_sum_topology(topology, &w.source, &w.surface));
    if (w.has_shared_edges && (w.has_strays || w.surface.edge_hash)) {
        rl_solid patches = {topology->team};
        const ridge_status status = turn_stray_patches(&w, &patches, was_f32);
        rl_free_solid(&patches);
        RL_TRY(status);
    }
    rl_solid solid = {topology->team, .ignores_winding = true};
    const ridge_status status = turn_shells(&w, &solid, was_f32, flipped);
    rl_free_solid(&solid);
    return status;
}
