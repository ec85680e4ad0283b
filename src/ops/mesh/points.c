/* A topology's memory, and its points. */
#include "cpu/detect.h"
#include "ops/mesh/topology.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

ridge_status rl_topology_alloc(rl_topology *topology, int64_t bytes, void *pointer) {
    assert(topology->block_count < RL_TOPOLOGY_BLOCKS);
    void **block = &topology->blocks[topology->block_count];
    RL_TRY(rl_host_alloc(topology->team->context, bytes, block));
    topology->block_count++;
    memcpy(pointer, block, sizeof *block);
    return RIDGE_OK;
}

void rl_topology_release(rl_topology *topology, int block_count) {
    while (topology->block_count > block_count)
        rl_host_free(topology->team->context, topology->blocks[--topology->block_count]);
}

void rl_free_topology(rl_topology *topology) {
    rl_topology_release(topology, 0);
}

ridge_status rl_topology_table(rl_topology *topology, int64_t entries, rl_hash_table *table) {
    int64_t slots = 2;
    while (slots <= entries + entries / 4)
        slots *= 2;
    RL_TOPOLOGY_ALLOC(topology, table->slots, slots);
    table->mask = (uint64_t)slots - 1;
    return rl_fill_bytes(topology->team, table->slots, 0, slots * (int64_t)sizeof *table->slots);
}

typedef struct point_key {
    const rl_topology *topology;
    const double *point;
} point_key;

static bool is_point(const void *key, uint32_t entry) {
    const point_key *k = key;
    return rl_same_point(k->topology->points[entry], k->point);
}

static uint32_t find_or_add(rl_topology *topology, const rl_hash_table *table, uint64_t hash,
                            const double point[3]) {
    uint64_t *slot = rl_find_slot(table, hash, is_point, &(point_key){topology, point});
    if (!*slot) {
        memcpy(topology->points[topology->point_count], point, sizeof *topology->points);
        rl_fill_slot(slot, hash, topology->point_count++);
    }
    return rl_entry_in(slot);
}

static ridge_status load_corner(ridge_context *context, const rl_mesh_source *source,
                                int64_t corner, double point[3]) {
    const bool in_range = rl_load_corner(source, source->type, corner / 3, corner % 3, point);
    if (in_range && isfinite(point[0]) && isfinite(point[1]) && isfinite(point[2]))
        return RIDGE_OK;
    context->report.failed_row = corner / 3;
    return RL_FAIL(context, RIDGE_ERROR_DATA, "triangle %" PRId64 ", counting from 0, has %s",
                   corner / 3,
                   in_range ? "a coordinate that is not finite" : "an index out of range");
}

/* The table is far larger than the cache, so a batch's slots are all asked for first. */
enum { BATCH = 64 };

static ridge_status find_points(rl_topology *topology, const rl_mesh_source *source) {
    const int64_t count = 3 * source->rows;
    rl_hash_table table;
    RL_TOPOLOGY_ALLOC(topology, topology->corners, count);
    RL_TOPOLOGY_ALLOC(topology, topology->points, count);
    const int kept = topology->block_count;
    RL_TRY(rl_topology_table(topology, count, &table));
    for (int64_t first = 0; first < count; first += BATCH) {
        RL_TRY(rl_poll_at(topology->team, first + BATCH - 1));
        const int64_t batch = rl_min(BATCH, count - first);
        double points[BATCH][3];
        uint64_t hashes[BATCH];
        for (int64_t i = 0; i < batch; i++) {
            RL_TRY(load_corner(topology->team->context, source, first + i, points[i]));
            hashes[i] = rl_hash_point(points[i]);
            __builtin_prefetch(rl_first_slot(&table, hashes[i]));
        }
        for (int64_t i = 0; i < batch; i++)
            topology->corners[first + i] = find_or_add(topology, &table, hashes[i], points[i]);
    }
    rl_topology_release(topology, kept);
    return RIDGE_OK;
}

ridge_status rl_load_topology(rl_team *team, const rl_mesh *mesh, rl_topology *topology) {
    *topology = (rl_topology){team, (uint32_t)mesh->rows};
    rl_host_mesh host;
    ridge_status status = rl_bring_to_host(team->context, mesh, &host);
    if (!status && mesh->rows) {
        const rl_mesh_source source = rl_mesh_rows(&host.mesh, NULL, 0, mesh->rows);
        status = find_points(topology, &source);
    }
    rl_release_host_mesh(team->context, mesh, &host);
    return status;
}

typedef struct summing {
    const rl_mesh *mesh;
    const double *reference;
    rl_mesh_block *blocks;
} summing;

static int64_t block_rows(const rl_mesh *mesh, int64_t block) {
    return rl_min(RIDGE_MESH_BLOCK, mesh->rows - block * RIDGE_MESH_BLOCK);
}

static void sum_block(void *argument, uint32_t block, rl_worker *worker) {
    const summing *s = argument;
    const rl_mesh_source rows =
        rl_mesh_rows(s->mesh, NULL, (int64_t)block * RIDGE_MESH_BLOCK, block_rows(s->mesh, block));
    rl_sum_rows(worker->team->context, &rows, s->reference, &s->blocks[block]);
}

ridge_status rl_sum_topology(rl_topology *topology, rl_mesh_source *source, rl_surface *surface) {
    const ridge_array indices = ridge_matrix(topology->corners, RIDGE_U32, topology->triangles, 3);
    const ridge_array points = ridge_matrix(topology->points, RIDGE_F64, topology->point_count, 3);
    const rl_mesh mesh = {RL_MESH_INDEXED, 2, {&indices, &points}, RIDGE_F64, topology->triangles};
    const uint32_t blocks = (uint32_t)rl_ceil_div(mesh.rows, RIDGE_MESH_BLOCK);
    summing s = {&mesh, topology->points[0]};
    RL_TRY(rl_detect_isa(topology->team->context));
    RL_TOPOLOGY_ALLOC(topology, s.blocks, blocks);
    RL_TRY(rl_for_each(topology->team, sum_block, &s, blocks, 1));
    *source = rl_mesh_rows(&mesh, NULL, 0, mesh.rows);
    *surface = (rl_surface){0};
    memcpy(surface->reference, s.reference, sizeof surface->reference);
    for (uint32_t block = 0; block < blocks; block++)
        rl_add_block(surface, &s.blocks[block], block_rows(&mesh, block));
    return RIDGE_OK;
}
