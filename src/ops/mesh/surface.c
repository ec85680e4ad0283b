/* Summing a mesh's pieces: ridge_mesh_add and ridge_mesh_merge. */
#include "ops/mesh/surface.h"

#include <float.h>

ridge_status rl_read_surface(ridge_context *context, const char *name, const ridge_mesh_sums *given,
                             rl_surface *surface) {
    if (!given)
        return RL_REFUSE(context, "%s is NULL", name);
    RL_TRY(rl_read_sized(context, name, surface, sizeof *surface, given));
    if (surface->size < sizeof *surface)
        return RL_REFUSE(context, "%s->size is %zu; set it to the size of the struct", name,
                         surface->size);
    if (surface->triangles < 0 || surface->triangles > INT64_MAX / 2 ||
        (surface->triangles && !surface->has_reference))
        return RL_REFUSE(context, "%s is not from ridge_mesh_add; it must start out zeroed", name);
    return rl_check_point(context, "the reference point", surface->reference);
}

static ridge_status fetch_number(ridge_context *context, const rl_mesh *mesh, int array,
                                 const char *address, double *value) {
    const ridge_array *from = mesh->arrays[array];
    uint64_t bits = 0;
    if (from->memory == RIDGE_MEMORY_GPU) {
        const ridge_array target = ridge_matrix(&bits, from->type, 1, 1);
        ridge_array source = ridge_matrix(address, from->type, 1, 1);
        source.memory = from->memory;
        RL_TRY(rl_transfer(context, rl_mesh_array_name(mesh, array), &source, &target));
        address = (const char *)&bits;
    }
    *value = rl_load_number(address, from->type);
    return RIDGE_OK;
}

/* If it is out of range or not finite, the pass will say so. */
static ridge_status fetch_first_corner(ridge_context *context, const rl_mesh *mesh,
                                       double point[3]) {
    const rl_mesh_source source = rl_mesh_rows(mesh, NULL, 0, 1);
    int64_t vertex = 0;
    if (source.indices) {
        double index;
        RL_TRY(fetch_number(context, mesh, RL_MESH_INDICES, source.indices, &index));
        vertex = rl_max(rl_vertex_named(&source, index), 0);
    }
    for (int axis = 0; axis < 3; axis++) {
        const int array = mesh->form == RL_MESH_COLUMNS ? axis : mesh->array_count - 1;
        RL_TRY(fetch_number(context, mesh, array,
                            source.coordinates[axis] + vertex * source.strides[axis],
                            &point[axis]));
    }
    return RIDGE_OK;
}

static void add_extent(rl_surface *surface, int64_t triangles, const double lowest[3],
                       const double highest[3], uint64_t edge_hash) {
    for (int axis = 0; axis < 3; axis++) {
        if (!surface->triangles || lowest[axis] < surface->lowest[axis])
            surface->lowest[axis] = lowest[axis];
        if (!surface->triangles || highest[axis] > surface->highest[axis])
            surface->highest[axis] = highest[axis];
    }
    surface->edge_hash += edge_hash;
    surface->triangles += triangles;
}

void rl_add_block(rl_surface *surface, const rl_mesh_block *block, int64_t triangles) {
    for (int i = 0; i < RL_MESH_TERMS; i++)
        rl_accumulate(&surface->terms[i], block->terms[i]);
    add_extent(surface, triangles, block->lowest, block->highest, block->edge_hash);
}

rl_mesh_block rl_block_of(const rl_surface *surface) {
    rl_mesh_block block = {.edge_hash = surface->edge_hash};
    for (int i = 0; i < RL_MESH_TERMS; i++)
        block.terms[i] = rl_dd_value(surface->terms[i]);
    memcpy(block.lowest, surface->lowest, sizeof block.lowest);
    memcpy(block.highest, surface->highest, sizeof block.highest);
    return block;
}

double rl_extent(const double lowest[3], const double highest[3]) {
    return fmax(fmax(highest[0] - lowest[0], highest[1] - lowest[1]), highest[2] - lowest[2]);
}

double rl_largest_coordinate(const rl_surface *surface) {
    double largest = 0;
    for (int axis = 0; axis < 3; axis++)
        largest = fmax(largest, fmax(-surface->lowest[axis], surface->highest[axis]));
    return largest;
}

bool rl_encloses_volume(const rl_mesh_block *sums) {
    const double rounding =
        4 * DBL_EPSILON * sums->terms[RL_TWICE_AREA] * rl_extent(sums->lowest, sums->highest);
    return !sums->edge_hash && fabs(sums->terms[RL_DETERMINANT]) > rounding;
}

static void add_blocks(const rl_job *job, const ridge_array *sums) {
    const rl_volume_plan *plan = job->plan;
    const rl_mesh_block *block = sums->data;
    for (int64_t row = 0; row < plan->mesh.rows; row += RIDGE_MESH_BLOCK)
        rl_add_block(plan->total, block++, rl_min(RIDGE_MESH_BLOCK, plan->mesh.rows - row));
}

ridge_status rl_add_piece(ridge_context *context, const rl_mesh *piece, rl_surface *surface) {
    if (!piece->rows)
        return RIDGE_OK;
    rl_volume_plan plan = {
        .mesh = *piece, .is_surface = true, .merge = add_blocks, .total = surface};
    rl_mesh_job made;
    RL_TRY(rl_volume_job(context, &plan, &made));
    RL_TRY(rl_start(context, &made.job, 1));
    ridge_status status =
        surface->has_reference ? RIDGE_OK : fetch_first_corner(context, piece, surface->reference);
    surface->has_reference = 1;
    memcpy(plan.origin, surface->reference, sizeof plan.origin);
    if (!status)
        status = rl_step(context, &made.job);
    return rl_finish(context, status, &made.job);
}

ridge_status ridge_mesh_add(ridge_context *context, const ridge_mesh *piece,
                            ridge_mesh_sums *sums) {
    RL_TRY(rl_begin(context, "volume"));
    rl_mesh mesh;
    rl_surface surface;
    RL_TRY(rl_check_mesh(context, piece, false, &mesh));
    RL_TRY(rl_read_surface(context, "sums", sums, &surface));
    RL_TRY(rl_add_piece(context, &mesh, &surface));
    return rl_write_sized(context, "sums", &surface, sizeof surface, sums);
}

ridge_status ridge_mesh_merge(ridge_context *context, const ridge_mesh_sums *other,
                              ridge_mesh_sums *sums) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    rl_surface surface, added;
    RL_TRY(rl_read_surface(context, "other", other, &added));
    RL_TRY(rl_read_surface(context, "sums", sums, &surface));
    if (!added.triangles)
        return RIDGE_OK;
    for (int axis = 0; axis < 3; axis++) {
        if (surface.has_reference && surface.reference[axis] != added.reference[axis])
            return RL_REFUSE(context, "other and sums have different reference points; give every "
                                      "part the same one before its first piece");
        surface.reference[axis] = added.reference[axis];
    }
    surface.has_reference = 1;
    for (int i = 0; i < RL_MESH_TERMS; i++) {
        rl_accumulate(&surface.terms[i], added.terms[i].high);
        surface.terms[i].low += added.terms[i].low;
    }
    add_extent(&surface, added.triangles, added.lowest, added.highest, added.edge_hash);
    return rl_write_sized(context, "sums", &surface, sizeof surface, sums);
}
