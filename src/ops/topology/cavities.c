/* Which shells lie inside others. Each shell has a probe just within its furthest triangle in each
 * of six directions. A ray runs from each probe along x, and counts its crossings with the shells
 * whose bounds hold the probe's shell. A shell is a cavity if all its counts are odd, so one that
 * only touches or pierces another is not. The probes are sorted into a grid over y and z, and every
 * triangle visits the cells under it. */
#include "ops/topology/shells.h"

#include <math.h>

enum { PROBES_PER_SHELL = 6 };

typedef struct probe {
    double at[3];
    uint32_t next; /* In its cell. */
    bool is_inside;
} probe;

typedef struct probe_grid {
    probe *probes;
    uint32_t *heads;
    int64_t side;
    double lowest[3], highest[3];
} probe_grid;

static void widen(double lowest[3], double highest[3], const double point[3], bool is_first) {
    for (int axis = 0; axis < 3; axis++) {
        lowest[axis] = is_first || point[axis] < lowest[axis] ? point[axis] : lowest[axis];
        highest[axis] = is_first || point[axis] > highest[axis] ? point[axis] : highest[axis];
    }
}

/* Below the triangle's middle by a thousandth of its size. False if it has no area. */
static bool point_under(const rl_triangle *t, double point[3]) {
    double normal[3];
    rl_normal(t, normal);
    const double size = sqrt(sqrt(rl_dot(normal, normal)));
    for (int axis = 0; axis < 3 && size > 0; axis++)
        point[axis] =
            (t->at[0][axis] + t->at[1][axis] + t->at[2][axis]) / 3 - 1e-3 * normal[axis] / size;
    return size > 0;
}

static void place_probes(const rl_topology *topology, rl_shell *shell, probe *probes) {
    memset(probes, 0, PROBES_PER_SHELL * sizeof *probes);
    bool is_placed = false;
    for (uint32_t i = 0; i < shell->count; i++) {
        const rl_triangle t = rl_triangle_at(topology, shell->triangles[i]);
        for (int corner = 0; corner < 3; corner++)
            widen(shell->lowest, shell->highest, t.at[corner], !i && !corner);
        double point[3];
        if (!point_under(&t, point))
            continue;
        for (int p = 0; p < PROBES_PER_SHELL; p++)
            if (!is_placed || (point[p / 2] < probes[p].at[p / 2]) == p % 2)
                memcpy(probes[p].at, point, sizeof point);
        is_placed = true;
    }
}

static int64_t cell_along(const probe_grid *grid, int axis, double coordinate) {
    const double share =
        (coordinate - grid->lowest[axis]) / (grid->highest[axis] - grid->lowest[axis]);
    return share >= 1 ? grid->side - 1 : share > 0 ? (int64_t)(share * (double)grid->side) : 0;
}

static bool holds(const rl_shell *outer, const rl_shell *inner) {
    for (int axis = 0; axis < 3; axis++)
        if (inner->lowest[axis] < outer->lowest[axis] ||
            inner->highest[axis] > outer->highest[axis])
            return false;
    return outer != inner;
}

/* An edge is always taken from its lower end, so its two triangles agree on which side a ray
 * passes, even one that meets it. */
static bool crosses(const rl_triangle *t, const double from[3]) {
    double depths[2];
    int edges = 0, before = 0;
    double places[2];
    for (int i = 0; i < 3; i++) {
        const double *a = t->at[i], *b = t->at[(i + 1) % 3];
        if ((a[2] > from[2]) == (b[2] > from[2]))
            continue;
        const double *low = a[2] < b[2] ? a : b, *high = a[2] < b[2] ? b : a;
        const double share = (from[2] - low[2]) / (high[2] - low[2]);
        depths[edges] = low[0] + share * (high[0] - low[0]);
        places[edges] = low[1] + share * (high[1] - low[1]);
        places[edges] = fmin(fmax(places[edges], fmin(a[1], b[1])), fmax(a[1], b[1]));
        before += places[edges++] > from[1];
    }
    if (edges != 2 || before != 1)
        return false;
    const double share = (from[1] - places[0]) / (places[1] - places[0]);
    return depths[0] + share * (depths[1] - depths[0]) > from[0];
}

static void cross_rays(const probe_grid *grid, const rl_shell *shells, const rl_shell *shell,
                       const rl_triangle *t) {
    double lowest[3], highest[3];
    for (int corner = 0; corner < 3; corner++)
        widen(lowest, highest, t->at[corner], !corner);
    const int64_t last_y = cell_along(grid, 1, highest[1]),
                  last_z = cell_along(grid, 2, highest[2]);
    for (int64_t y = cell_along(grid, 1, lowest[1]); y <= last_y; y++)
        for (int64_t z = cell_along(grid, 2, lowest[2]); z <= last_z; z++)
            for (uint32_t i = grid->heads[y * grid->side + z]; i != RL_NONE;
                 i = grid->probes[i].next)
                if (holds(shell, &shells[i / PROBES_PER_SHELL]) && crosses(t, grid->probes[i].at))
                    grid->probes[i].is_inside ^= true;
}

ridge_status rl_find_cavities(rl_topology *topology, rl_shell *shells, uint32_t count) {
    const uint32_t probe_count = PROBES_PER_SHELL * count;
    probe_grid grid = {.side = (int64_t)ceil(sqrt(probe_count))};
    RL_TOPOLOGY_ALLOC(topology, grid.probes, probe_count);
    RL_TOPOLOGY_ALLOC(topology, grid.heads, grid.side * grid.side);
    memset(grid.heads, 0xff, (size_t)(grid.side * grid.side) * sizeof *grid.heads);
    for (uint32_t i = 0; i < count; i++)
        place_probes(topology, &shells[i], &grid.probes[PROBES_PER_SHELL * i]);
    for (uint32_t i = 0; i < probe_count; i++)
        widen(grid.lowest, grid.highest, grid.probes[i].at, !i);
    for (uint32_t i = 0; i < probe_count; i++) {
        const double *at = grid.probes[i].at;
        uint32_t *head =
            &grid.heads[cell_along(&grid, 1, at[1]) * grid.side + cell_along(&grid, 2, at[2])];
        grid.probes[i].next = *head;
        *head = i;
    }
    for (const rl_shell *shell = shells; shell < shells + count; shell++)
        for (uint32_t i = 0; i < shell->count; i++) {
            const rl_triangle t = rl_triangle_at(topology, shell->triangles[i]);
            cross_rays(&grid, shells, shell, &t);
        }
    for (uint32_t i = 0; i < count; i++) {
        shells[i].is_cavity = true;
        for (uint32_t p = 0; p < PROBES_PER_SHELL; p++)
            shells[i].is_cavity &= grid.probes[PROBES_PER_SHELL * i + p].is_inside;
    }
    return RIDGE_OK;
}
