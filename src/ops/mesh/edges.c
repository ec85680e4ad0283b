/* Grouping the triangles' sides by edge, and counting the edges at fault. */
#include "ops/mesh/topology.h"

static uint32_t end_of_edge(const rl_topology *topology, uint32_t side, bool higher) {
    const uint32_t from = topology->corners[side], to = rl_side_end(topology, side);
    return (from < to) == higher ? to : from;
}

/* A stable counting sort, so that a vertex of a million triangles costs no more than others. */
static ridge_status sort_by_end(const rl_topology *topology, bool higher, const uint32_t *sides,
                                uint32_t *starts, uint32_t *sorted) {
    const rl_team *team = topology->team;
    RL_TRY(rl_fill_bytes(team, starts, 0, (topology->point_count + 1) * (int64_t)sizeof *starts));
    for (uint32_t i = 0; i < topology->side_count; i++) {
        RL_TRY(rl_poll_at(team, i));
        starts[end_of_edge(topology, sides[i], higher) + 1]++;
    }
    for (uint32_t point = 0; point < topology->point_count; point++) {
        RL_TRY(rl_poll_at(team, point));
        starts[point + 1] += starts[point];
    }
    for (uint32_t i = 0; i < topology->side_count; i++) {
        RL_TRY(rl_poll_at(team, i));
        sorted[starts[end_of_edge(topology, sides[i], higher)]++] = sides[i];
    }
    return RIDGE_OK;
}

ridge_status rl_sort_sides(rl_topology *topology) {
    uint32_t *spare, *starts;
    if (!topology->sides)
        RL_TOPOLOGY_ALLOC(topology, topology->sides, 3 * topology->triangles);
    const int kept = topology->block_count;
    RL_TOPOLOGY_ALLOC(topology, spare, 3 * topology->triangles);
    RL_TOPOLOGY_ALLOC(topology, starts, topology->point_count + 1);
    topology->side_count = 0;
    for (uint32_t first = 0; first < 3 * topology->triangles; first += 3) {
        RL_TRY(rl_poll_at(topology->team, first));
        const uint32_t *at = &topology->corners[first];
        for (uint32_t i = 0; i < 3 && at[0] != at[1] && at[1] != at[2] && at[2] != at[0]; i++)
            topology->sides[topology->side_count++] = first + i;
    }
    RL_TRY(sort_by_end(topology, true, topology->sides, starts, spare));
    RL_TRY(sort_by_end(topology, false, spare, starts, topology->sides));
    rl_topology_release(topology, kept);
    return RIDGE_OK;
}

uint32_t rl_sides_of_edge(const rl_topology *topology, uint32_t first) {
    const uint32_t *sides = topology->sides;
    const uint32_t lower = end_of_edge(topology, sides[first], false);
    const uint32_t higher = end_of_edge(topology, sides[first], true);
    uint32_t end = first + 1;
    while (end < topology->side_count && end_of_edge(topology, sides[end], true) == higher &&
           end_of_edge(topology, sides[end], false) == lower)
        end++;
    return end - first;
}

ridge_status rl_count_edges(rl_topology *topology, ridge_mesh_properties *p) {
    RL_TRY(rl_sort_sides(topology));
    p->boundary_edges = p->miswound_edges = 0;
    for (uint32_t first = 0, edge = 0, sides; first < topology->side_count; first += sides) {
        RL_TRY(rl_poll_at(topology->team, edge++));
        sides = rl_sides_of_edge(topology, first);
        const uint32_t side = topology->sides[first], start = topology->corners[side];
        int64_t excess = 0;
        for (uint32_t i = first; i < first + sides; i++)
            excess += topology->corners[topology->sides[i]] == start ? 1 : -1;
        if (!excess)
            continue;
        if (!p->boundary_edges && (sides == 1 || !p->miswound_edges)) {
            memcpy(p->faulty_edge[0], topology->points[start], sizeof *p->faulty_edge);
            memcpy(p->faulty_edge[1], topology->points[rl_side_end(topology, side)],
                   sizeof *p->faulty_edge);
        }
        p->boundary_edges += sides == 1;
        p->miswound_edges += sides > 1;
    }
    return RIDGE_OK;
}
