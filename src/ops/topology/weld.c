/* Joining points that are near each other. Those that stay are hashed by their cell of a grid.
 * They are further apart than the tolerance, so a cell holds few of them. */
#include "ops/topology/topology.h"
#include "ops/volume/scalar.h"

#include <math.h>

typedef struct grid {
    const rl_topology *topology;
    double tolerance;
    uint32_t *heads, *next;
    uint64_t mask;
} grid;

static double cell_of(const grid *g, double coordinate) {
    const double cell = floor(coordinate / g->tolerance / 4);
    return isfinite(cell) ? cell : coordinate;
}

typedef struct nearest {
    uint32_t point;
    double square; /* Of the distance in tolerances. */
} nearest;

static void search_cell(const grid *g, const double cell[3], const double point[3], nearest *best) {
    for (uint32_t i = g->heads[rl_hash_point(cell) & g->mask]; i != RL_NONE; i = g->next[i]) {
        double apart[3];
        for (int axis = 0; axis < 3; axis++)
            apart[axis] = (g->topology->points[i][axis] - point[axis]) / g->tolerance;
        const double square = rl_dot(apart, apart);
        if (square < best->square || (square == best->square && i < best->point))
            *best = (nearest){i, square};
    }
}

static uint32_t find_nearest(const grid *g, const double point[3]) {
    double cells[3][3];
    int counts[3] = {0};
    for (int axis = 0; axis < 3; axis++)
        for (int step = -1; step <= 1; step++) {
            const double cell = cell_of(g, point[axis] + step * g->tolerance);
            if (!counts[axis] || cell != cells[axis][counts[axis] - 1])
                cells[axis][counts[axis]++] = cell;
        }
    nearest best = {RL_NONE, 1};
    for (int x = 0; x < counts[0]; x++)
        for (int y = 0; y < counts[1]; y++)
            for (int z = 0; z < counts[2]; z++)
                search_cell(g, (double[]){cells[0][x], cells[1][y], cells[2][z]}, point, &best);
    return best.point;
}

ridge_status rl_weld(rl_topology *topology, double tolerance, int64_t *welded) {
    const int kept = topology->block_count;
    grid g = {.topology = topology, .tolerance = tolerance};
    uint32_t *targets;
    RL_TRY(rl_topology_table(topology, topology->point_count, &g.heads, &g.mask));
    RL_TOPOLOGY_ALLOC(topology, g.next, topology->point_count);
    RL_TOPOLOGY_ALLOC(topology, targets, topology->point_count);
    for (uint32_t i = 0; i < topology->point_count; i++) {
        const double *point = topology->points[i];
        targets[i] = find_nearest(&g, point);
        if (targets[i] != RL_NONE) {
            ++*welded;
            continue;
        }
        const double cell[] = {cell_of(&g, point[0]), cell_of(&g, point[1]), cell_of(&g, point[2])};
        uint32_t *head = &g.heads[rl_hash_point(cell) & g.mask];
        g.next[i] = *head;
        *head = targets[i] = i;
    }
    for (uint32_t corner = 0; corner < 3 * topology->triangles; corner++)
        topology->corners[corner] = targets[topology->corners[corner]];
    rl_topology_release(topology, kept);
    return RIDGE_OK;
}
