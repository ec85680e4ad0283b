/* Each shell's triangles, sums and tree of boxes. */
#include "ops/mesh/solid.h"

enum { CLUSTERS_AT_ONCE = 128, WIDEST_VECTOR = 8 };

typedef struct measuring {
    rl_solid *solid;
    uint8_t *sizes;   /* Of each shell's clusters, from its place in `order` on. */
    uint32_t *owners; /* Each cluster's shell. */
    uint32_t cluster_count;
    rl_obb *boxes;
    rl_mesh_block *sums;
} measuring;

static void begin_shell(const rl_solid *solid, uint32_t seed, rl_shell *shell) {
    rl_triangle t;
    rl_load_triangle(&solid->source, seed, &t);
    *shell = (rl_shell){seed, .host = RL_NONE, .parent = RL_NONE, .overlaps = RL_NONE};
    memcpy(shell->reference, t.at[0], sizeof shell->reference);
}

ridge_status rl_list_shells(rl_solid *solid) {
    uint32_t found = 0, first = 0;
    RL_ARENA_ALLOC(&solid->arena, solid->shells, solid->shell_count);
    for (uint32_t t = 0, end; t < solid->triangles; t = end) {
        const uint32_t shell = solid->shell_of[t];
        for (end = t; end < solid->triangles && solid->shell_of[end] == shell; end++)
            RL_TRY(rl_poll_at(solid->team, end));
        if (shell == found)
            begin_shell(solid, t, &solid->shells[found++]);
        if (shell != RL_NONE)
            solid->shells[shell].count += end - t;
    }
    for (rl_shell *shell = solid->shells; shell < solid->shells + found; shell++) {
        shell->first = first;
        first += shell->count;
    }
    return RIDGE_OK;
}

/* A side without a mate leads back to its own triangle. */
static inline uint32_t triangle_across(const uint32_t *across, uint32_t side) {
    return (across[side] == RL_NONE ? side : across[side]) / 3;
}

/* Breadth first, so that it is compact. Returns its size. */
static uint32_t grow_cluster(rl_solid *solid, uint32_t seed, uint32_t *cluster) {
    const uint32_t *across = solid->across;
    uint8_t *marks = solid->marks;
    uint32_t queue[RL_CLUSTER_TRIANGLES + 1], count = 1;
    queue[0] = seed;
    marks[seed] = RL_CLUSTERED;
    for (uint32_t i = 0; i < count && count + 3 <= RL_CLUSTER_TRIANGLES; i++)
        for (uint32_t side = 0, first = 3 * queue[i]; side < 3; side++) {
            const uint32_t other = queue[count] = triangle_across(across, first + side);
            count += marks[other] != RL_CLUSTERED;
            marks[other] = RL_CLUSTERED;
        }
    memcpy(cluster, queue, count * sizeof *queue);
    return count;
}

static void cluster_shell(void *argument, uint32_t index, rl_worker *worker) {
    const measuring *m = argument;
    rl_solid *solid = m->solid;
    rl_shell *shell = &solid->shells[index];
    uint32_t *order = solid->order + shell->first;
    uint8_t *sizes = m->sizes + shell->first;
    uint32_t placed = sizes[0] = (uint8_t)grow_cluster(solid, shell->seed, order), clusters = 1;
    for (uint32_t i = 0; placed < shell->count; i++)
        for (uint32_t side = 3 * order[i]; side < 3 * order[i] + 3; side++) {
            const uint32_t seed = triangle_across(solid->across, side);
            if (solid->marks[seed] == RL_CLUSTERED)
                continue;
            if (rl_should_stop(worker))
                return;
            placed += sizes[clusters++] = (uint8_t)grow_cluster(solid, seed, order + placed);
        }
    shell->cluster_count = clusters;
}

static ridge_status list_clusters(measuring *m) {
    rl_solid *solid = m->solid;
    uint32_t count = 0, start = 0;
    for (uint32_t s = 0; s < solid->shell_count; s++) {
        solid->shells[s].first_cluster = count;
        count += solid->shells[s].cluster_count;
    }
    RL_ARENA_ALLOC(&solid->arena, solid->cluster_starts, count + 1);
    RL_ARENA_ALLOC(&solid->arena, solid->clusters.items, count);
    RL_ARENA_ALLOC(&solid->arena, m->owners, count);
    for (uint32_t s = 0, cluster = 0; s < solid->shell_count; s++)
        for (uint32_t i = 0; i < solid->shells[s].cluster_count; i++, cluster++) {
            RL_TRY(rl_poll_at(solid->team, cluster));
            solid->cluster_starts[cluster] = start;
            solid->clusters.items[cluster] = cluster;
            m->owners[cluster] = s;
            start += m->sizes[solid->shells[s].first + i];
        }
    solid->cluster_starts[count] = start;
    m->cluster_count = count;
    return RIDGE_OK;
}

static void measure_cluster(void *argument, uint32_t cluster, rl_worker *worker) {
    (void)worker;
    const measuring *m = argument;
    const rl_solid *solid = m->solid;
    const uint32_t first = solid->cluster_starts[cluster];
    const int count = (int)(solid->cluster_starts[cluster + 1] - first);
    rl_triangle triangles[RL_CLUSTER_TRIANGLES];
    const uint32_t next = first + count, end = solid->cluster_starts[m->cluster_count];
    for (uint32_t i = next; solid->source.is_records && i < rl_min(next + count, end); i++)
        __builtin_prefetch(solid->source.coordinates[0] +
                           solid->order[i] * solid->source.strides[0]);
    for (int i = 0; i < count; i++)
        rl_load_triangle(&solid->source, solid->order[first + i], &triangles[i]);
    /* Points add nothing, and spare the kernel its slow way with a part of a vector. */
    const int padded = (int)rl_round_up(count, WIDEST_VECTOR);
    for (int i = 3 * count; i < 3 * padded; i++)
        memcpy(triangles[i / 3].at[i % 3], triangles->at[0], sizeof *triangles->at);
    rl_mesh_source source = {.rows = padded, .type = RIDGE_F64, .is_records = true};
    for (int i = 0; i < 9; i++) {
        source.coordinates[i] = (const char *)triangles + i * sizeof(double);
        source.strides[i] = sizeof *triangles;
    }
    rl_sum_rows(solid->team->context, &source, solid->shells[m->owners[cluster]].reference,
                &m->sums[cluster]);
    rl_obb_of_triangles(triangles, count, &m->boxes[cluster]);
}

static void total_shell(void *argument, uint32_t index, rl_worker *worker) {
    (void)worker;
    const measuring *m = argument;
    rl_solid *solid = m->solid;
    rl_shell *shell = &solid->shells[index];
    rl_surface surface = {0};
    for (uint32_t i = 0; i < shell->cluster_count; i++)
        rl_add_block(&surface, &m->sums[shell->first_cluster + i], 1);
    shell->sums = rl_block_of(&surface);
    shell->has_volume = rl_encloses_volume(&shell->sums);
    rl_set_obb_node(&solid->clusters, shell->first_cluster, shell->cluster_count,
                    &solid->clusters.nodes[index]);
}

ridge_status rl_measure_shells(rl_solid *solid) {
    rl_team *team = solid->team;
    rl_arena *arena = &solid->arena;
    const uint32_t shells = solid->shell_count;
    const uint32_t shells_at_once = (uint32_t)(1 + 4096 * (int64_t)shells / solid->triangles);
    measuring m = {solid};
    RL_ARENA_ALLOC(arena, solid->order, solid->triangles);
    RL_ARENA_ALLOC(arena, m.sizes, solid->triangles);
    RL_TRY(rl_for_each(team, cluster_shell, &m, shells, shells_at_once));
    RL_TRY(list_clusters(&m));
    const uint32_t clusters = m.cluster_count;

    RL_ARENA_ALLOC(arena, m.boxes, clusters);
    RL_ARENA_ALLOC(arena, m.sums, clusters);
    RL_ARENA_ALLOC(arena, solid->clusters.keys, clusters);
    RL_ARENA_ALLOC(arena, solid->clusters.nodes, 2 * (int64_t)clusters);
    solid->clusters.boxes = m.boxes;
    solid->clusters.node_count = shells;
    RL_TRY(rl_for_each(team, measure_cluster, &m, clusters, CLUSTERS_AT_ONCE));
    return rl_for_each(team, total_shell, &m, shells, shells_at_once);
}
