/* Joining points that are near each other. Those that stay are hashed by their cell of a grid.
 * They are further apart than the tolerance, so a cell holds few of them. */
#include "ops/mesh/topology.h"

#include <float.h>

typedef struct grid {
    const rl_topology *topology;
    double tolerance;
    rl_hash_table cells; /* Each cell's latest point. */
    uint32_t *next;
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
    for (uint32_t i = rl_entry_in(rl_find_slot(&g->cells, rl_hash_point(cell), NULL, NULL));
         i != RL_NONE; i = g->next[i]) {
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

ridge_status rl_weld(rl_topology *topology, double tolerance, const bool *may_move,
                     int64_t *welded) {
    const int kept = topology->block_count;
    grid g = {.topology = topology, .tolerance = tolerance};
    uint32_t *targets;
    RL_TRY(rl_topology_table(topology, topology->point_count, &g.cells));
    RL_TOPOLOGY_ALLOC(topology, g.next, topology->point_count);
    RL_TOPOLOGY_ALLOC(topology, targets, topology->point_count);
    for (uint32_t i = 0; i < topology->point_count; i++) {
        RL_TRY(rl_poll_at(topology->team, i));
        const double *point = topology->points[i];
        targets[i] = may_move && !may_move[i] ? i : find_nearest(&g, point);
        if (targets[i] != RL_NONE) {
            *welded += targets[i] != i;
            continue;
        }
        const double cell[] = {cell_of(&g, point[0]), cell_of(&g, point[1]), cell_of(&g, point[2])};
        const uint64_t hash = rl_hash_point(cell);
        uint64_t *slot = rl_find_slot(&g.cells, hash, NULL, NULL);
        g.next[i] = rl_entry_in(slot);
        rl_fill_slot(slot, hash, targets[i] = i);
    }
    for (uint32_t corner = 0; corner < 3 * topology->triangles; corner++) {
        RL_TRY(rl_poll_at(topology->team, corner));
        topology->corners[corner] = targets[topology->corners[corner]];
    }
    rl_topology_release(topology, kept);
    return RIDGE_OK;
}

/* Whether it is an f32, or what a text file makes of one by printing it to any number of digits. */
static bool is_from_f32(double value) {
    if (!(fabs(value) <= FLT_MAX))
        return false;
    const double error = fabs(value - (float)value);
    if (error == 0)
        return true;
    const double digits = value * pow(10, floor(-log10(1.999999 * error)));
    return fabs(digits - rint(digits)) <= 4 * DBL_EPSILON * fabs(digits);
}

/* Marks the ends of the edges with an odd number of sides, and gives the mean length of their
 * triangles' sides, or 0 if there are none. */
static ridge_status mark_cracks(const rl_topology *topology, bool *is_on_crack, double *length) {
    double sum = 0, count = 0;
    for (uint32_t first = 0, edge = 0, sides; first < topology->side_count; first += sides) {
        RL_TRY(rl_poll_at(topology->team, edge++));
        sides = rl_sides_of_edge(topology, first);
        if (sides % 2 == 0)
            continue;
        const uint32_t side = topology->sides[first];
        is_on_crack[topology->corners[side]] = is_on_crack[rl_side_end(topology, side)] = true;
        for (uint32_t i = side - side % 3; i < side - side % 3 + 3; i++) {
            double along[3];
            rl_subtract(topology->points[topology->corners[i]],
                        topology->points[rl_side_end(topology, i)], along);
            sum += rl_normalize(along);
        }
        count += 3;
    }
    *length = sum / fmax(count, 1);
    return RIDGE_OK;
}

ridge_status rl_weld_cracks(rl_topology *topology, double largest, bool was_f32, int64_t *welded) {
    enum { CRACK_ULPS = 8 };
    bool *is_on_crack, is_f32 = true;
    double length;
    RL_TOPOLOGY_ALLOC(topology, is_on_crack, topology->point_count);
    RL_TRY(rl_fill_bytes(topology->team, is_on_crack, 0, topology->point_count));
    RL_TRY(mark_cracks(topology, is_on_crack, &length));
    if (length == 0)
        return RIDGE_OK;
    for (uint32_t i = 0; i < topology->point_count && is_f32 && !was_f32; i++) {
        RL_TRY(rl_poll_at(topology->team, i));
        const double *point = topology->points[i];
        is_f32 = is_from_f32(point[0]) && is_from_f32(point[1]) && is_from_f32(point[2]);
    }
    const double ulp = ldexp(is_f32 ? FLT_EPSILON : DBL_EPSILON, ilogb(largest));
    /* Far from the origin a missing triangle may be only a few units wide, and is still a hole. */
    const double tolerance = fmin(CRACK_ULPS * ulp, length / 16);
    return tolerance > 0 ? rl_weld(topology, tolerance, is_on_crack, welded) : RIDGE_OK;
}
