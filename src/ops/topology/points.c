/* A topology's memory, and its points. */
#include "exec/job.h"
#include "ops/topology/topology.h"
#include "ops/volume/scalar.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

ridge_status rl_topology_alloc(rl_topology *topology, int64_t bytes, void *pointer) {
    assert(topology->block_count < RL_TOPOLOGY_BLOCKS);
    void **block = &topology->blocks[topology->block_count];
    RL_TRY(rl_host_alloc(topology->context, bytes, block));
    topology->block_count++;
    memcpy(pointer, block, sizeof *block);
    return RIDGE_OK;
}

void rl_topology_release(rl_topology *topology, int block_count) {
    while (topology->block_count > block_count)
        rl_host_free(topology->context, topology->blocks[--topology->block_count]);
}

void rl_free_topology(rl_topology *topology) {
    rl_topology_release(topology, 0);
}

ridge_status rl_topology_table(rl_topology *topology, int64_t entries, uint32_t **table,
                               uint64_t *mask) {
    int64_t slots = 2;
    while (slots <= entries + entries / 4)
        slots *= 2;
    RL_TOPOLOGY_ALLOC(topology, *table, slots);
    memset(*table, 0xff, (size_t)slots * sizeof **table);
    *mask = (uint64_t)slots - 1;
    return RIDGE_OK;
}

static uint32_t find_or_add(rl_topology *topology, uint32_t *table, uint64_t mask, uint64_t slot,
                            const double point[3]) {
    for (; table[slot] != RL_NONE; slot = (slot + 1) & mask) {
        const double *known = topology->points[table[slot]];
        if (known[0] == point[0] && known[1] == point[1] && known[2] == point[2])
            return table[slot];
    }
    memcpy(topology->points[topology->point_count], point, sizeof *topology->points);
    return table[slot] = topology->point_count++;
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
enum { BATCH = 64, CORNERS_PER_POLL = 1 << 18 };

static ridge_status find_points(rl_topology *topology, const rl_mesh_source *source) {
    const int64_t count = 3 * source->rows;
    uint32_t *table;
    uint64_t mask;
    RL_TOPOLOGY_ALLOC(topology, topology->corners, count);
    RL_TOPOLOGY_ALLOC(topology, topology->points, count);
    const int kept = topology->block_count;
    RL_TRY(rl_topology_table(topology, count, &table, &mask));
    for (int64_t first = 0; first < count; first += BATCH) {
        if (first % CORNERS_PER_POLL == 0)
            RL_TRY(rl_poll(topology->context, (double)first / (double)count));
        const int64_t batch = rl_min(BATCH, count - first);
        double points[BATCH][3];
        uint64_t slots[BATCH];
        for (int64_t i = 0; i < batch; i++) {
            RL_TRY(load_corner(topology->context, source, first + i, points[i]));
            slots[i] = rl_hash_point(points[i]) & mask;
            __builtin_prefetch(&table[slots[i]]);
        }
        for (int64_t i = 0; i < batch; i++)
            topology->corners[first + i] = find_or_add(topology, table, mask, slots[i], points[i]);
    }
    rl_topology_release(topology, kept);
    return RIDGE_OK;
}

static ridge_status await_arrays(ridge_context *context, const rl_mesh *mesh) {
    for (int i = 0; i < mesh->array_count; i++)
        if (mesh->arrays[i]->memory == RIDGE_MEMORY_PINNED)
            return rl_await_stream(context);
    return RIDGE_OK;
}

ridge_status rl_load_topology(ridge_context *context, const rl_mesh *mesh, rl_topology *topology) {
    *topology = (rl_topology){.context = context, .triangles = (uint32_t)mesh->rows};
    if (mesh->rows > RIDGE_MAX_REPAIR_TRIANGLES)
        return RL_REFUSE(context,
                         "the mesh has %" PRId64 " triangles; the limit for counting edges and for "
                         "repairs is %d",
                         mesh->rows, RIDGE_MAX_REPAIR_TRIANGLES);
    if (!mesh->rows)
        return RIDGE_OK;
    ridge_array mirrors[RL_MESH_ARRAYS];
    rl_mesh hosted = *mesh;
    ridge_status status = await_arrays(context, mesh);
    int ready = 0;
    for (; ready < mesh->array_count && !status; ready += !status) {
        hosted.arrays[ready] = &mirrors[ready];
        status = rl_mirror(context, rl_mesh_array_name(mesh, ready), mesh->arrays[ready],
                           &mirrors[ready]);
    }
    if (!status) {
        const rl_mesh_source source = rl_mesh_rows(&hosted, NULL, 0, mesh->rows);
        status = find_points(topology, &source);
    }
    for (int i = 0; i < ready; i++)
        rl_release_mirror(context, mesh->arrays[i], &mirrors[i]);
    return status;
}
