/* Winding each shell one way, and then the right way. */
#include "ops/topology/shells.h"

typedef struct winding {
    rl_topology *topology;
    uint32_t *across; /* For each side, the other one on its edge if there are exactly two. */
    uint32_t *order;  /* The triangles reached so far, shell by shell. */
    uint32_t reached;
    uint8_t *marks;
} winding;

enum { REACHED = 1, FLIPPED = 2 };

static void pair_sides(const winding *w) {
    const rl_topology *topology = w->topology;
    memset(w->across, 0xff, 3 * (size_t)topology->triangles * sizeof *w->across);
    for (uint32_t first = 0, count; first < topology->side_count; first += count) {
        count = rl_sides_of_edge(topology, first);
        if (count == 2) {
            w->across[topology->sides[first]] = topology->sides[first + 1];
            w->across[topology->sides[first + 1]] = topology->sides[first];
        }
    }
}

static void swap_corners(const winding *w, uint32_t triangle) {
    uint32_t *corners = &w->topology->corners[3 * triangle];
    const uint32_t second = corners[1];
    corners[1] = corners[2];
    corners[2] = second;
}

static void turn_over(const winding *w, const rl_shell *shell) {
    for (uint32_t i = 0; i < shell->count; i++) {
        swap_corners(w, shell->triangles[i]);
        w->marks[shell->triangles[i]] ^= FLIPPED;
    }
}

/* Winds the shell of `seed` as most of it is wound already. */
static rl_shell grow_shell(winding *w, uint32_t seed) {
    const uint32_t *corners = w->topology->corners, first = w->reached;
    w->order[w->reached++] = seed;
    w->marks[seed] = REACHED;
    for (uint32_t i = first; i < w->reached; i++)
        for (uint32_t side = 3 * w->order[i]; side < 3 * w->order[i] + 3; side++) {
            const uint32_t other = w->across[side];
            if (other == RL_NONE || w->marks[other / 3])
                continue;
            const bool disagrees = corners[side] == corners[other];
            w->marks[other / 3] = w->marks[side / 3] ^ (disagrees ? FLIPPED : 0);
            w->order[w->reached++] = other / 3;
        }
    const rl_shell shell = {w->order + first, w->reached - first};
    uint32_t flipped = 0;
    for (uint32_t i = 0; i < shell.count; i++)
        if (w->marks[shell.triangles[i]] & FLIPPED) {
            swap_corners(w, shell.triangles[i]);
            flipped++;
        }
    if (flipped > shell.count - flipped)
        turn_over(w, &shell);
    return shell;
}

/* Returns false, and does nothing, if the shell encloses no volume. */
static bool wind_outward(const winding *w, const rl_shell *shell) {
    const rl_triangle first = rl_triangle_at(w->topology, shell->triangles[0]);
    uint64_t edge_hash = 0;
    double determinant = 0;
    for (uint32_t i = 0; i < shell->count; i++) {
        const rl_triangle t = rl_triangle_at(w->topology, shell->triangles[i]);
        edge_hash += rl_hash_edges(&t);
        determinant += rl_determinant(&t, first.at[0]);
    }
    if (edge_hash || shell->count < 4 || determinant == 0)
        return false;
    if (determinant < 0)
        turn_over(w, shell);
    return true;
}

ridge_status rl_reorient(rl_topology *topology, int64_t *flipped) {
    const uint32_t triangles = topology->triangles;
    winding w = {topology};
    rl_shell *closed;
    uint32_t closed_count = 0;
    RL_TRY(rl_sort_sides(topology));
    RL_TOPOLOGY_ALLOC(topology, w.across, 3 * triangles);
    RL_TOPOLOGY_ALLOC(topology, w.order, triangles);
    RL_TOPOLOGY_ALLOC(topology, w.marks, triangles);
    RL_TOPOLOGY_ALLOC(topology, closed, triangles / 4);
    memset(w.marks, 0, triangles);
    pair_sides(&w);
    for (uint32_t seed = 0; seed < triangles; seed++) {
        if (w.marks[seed])
            continue;
        const rl_shell shell = grow_shell(&w, seed);
        if (wind_outward(&w, &shell))
            closed[closed_count++] = shell;
    }
    if (closed_count > 1)
        RL_TRY(rl_find_cavities(topology, closed, closed_count));
    for (uint32_t i = 0; i < closed_count; i++)
        if (closed[i].is_cavity)
            turn_over(&w, &closed[i]);
    for (uint32_t i = 0; i < triangles; i++)
        *flipped += (w.marks[i] & FLIPPED) != 0;
    return RIDGE_OK;
}
