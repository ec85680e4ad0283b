#include "ops/mesh/mesh.h"

#include <inttypes.h>
#include <math.h>

const char *rl_mesh_array_name(const rl_mesh *mesh, int index) {
    static const char *const names[][RL_MESH_ARRAYS] = {
        [RL_MESH_CORNERS] = {"corners"},
        [RL_MESH_COLUMNS] = {"columns[0]", "columns[1]", "columns[2]", "columns[3]", "columns[4]",
                             "columns[5]", "columns[6]", "columns[7]", "columns[8]"},
        [RL_MESH_INDEXED] = {"indices", "vertices"},
    };
    return names[mesh->form][index];
}

static ridge_status check_floats(ridge_context *context, const char *name,
                                 const ridge_array *array) {
    if (array->type == RIDGE_F32 || array->type == RIDGE_F64)
        return RIDGE_OK;
    return RL_REFUSE(context, "%s is %s, and coordinates must be f32 or f64", name,
                     ridge_type_name(array->type));
}

static ridge_status refuse_shape(ridge_context *context, const char *name, const ridge_array *array,
                                 const char *expected) {
    return RL_REFUSE(context, "%s has the shape %s, not %s", name, rl_format_shape(array).text,
                     expected);
}

ridge_status rl_check_corners(ridge_context *context, const char *name,
                              const ridge_array *corners) {
    const int64_t *shape = corners->shape;
    if (!(corners->ndim == 3 && shape[1] == 3 && shape[2] == 3) &&
        !(corners->ndim == 2 && shape[1] == 9))
        return refuse_shape(context, name, corners, "(n, 3, 3) or (n, 9)");
    return check_floats(context, name, corners);
}

static ridge_status check_columns(ridge_context *context, const rl_mesh *mesh) {
    const ridge_array *first = mesh->arrays[0];
    if (first->ndim != 1)
        return refuse_shape(context, "columns[0]", first, "(n)");
    for (int i = 1; i < mesh->array_count; i++) {
        const char *name = rl_mesh_array_name(mesh, i);
        RL_TRY(rl_check_same_shape(context, name, mesh->arrays[i], "columns[0]", first));
        if (mesh->arrays[i]->type != first->type)
            return RL_REFUSE(context, "%s is %s, but columns[0] is %s", name,
                             ridge_type_name(mesh->arrays[i]->type), ridge_type_name(first->type));
    }
    return check_floats(context, "columns[0]", first);
}

static ridge_status check_indexed(ridge_context *context, bool allows_apex, rl_mesh *mesh) {
    const ridge_array *indices = mesh->arrays[RL_MESH_INDICES];
    const ridge_array *vertices = mesh->arrays[RL_MESH_VERTICES];
    mesh->has_apex = allows_apex && indices->ndim == 2 && indices->shape[1] == 4;
    if (indices->ndim != 2 || indices->shape[1] != 3 + mesh->has_apex)
        return refuse_shape(context, "indices", indices,
                            allows_apex ? "(n, 3) or (n, 4)" : "(n, 3)");
    if (vertices->ndim != 2 || vertices->shape[1] != 3)
        return refuse_shape(context, "vertices", vertices, "(v, 3)");
    if (indices->shape[0] && !vertices->shape[0])
        return RL_REFUSE(context, "vertices is empty, so every index is out of range");
    return check_floats(context, "vertices", vertices);
}

ridge_status rl_check_mesh(ridge_context *context, const ridge_mesh *given, bool allows_apex,
                           rl_mesh *mesh) {
    if (!given)
        return RL_REFUSE(context, "mesh is NULL");
    ridge_mesh known;
    RL_TRY(rl_read_sized(context, "mesh", &known, sizeof known, given));
    if (!!known.corners + !!known.columns + (known.vertices || known.indices) != 1)
        return RL_REFUSE(context, "mesh needs exactly one of corners, columns, and vertices with "
                                  "indices");
    if (known.first_index != 0 && known.first_index != 1)
        return RL_REFUSE(context, "mesh->first_index is %" PRId64 ", not 0 or 1",
                         known.first_index);
    *mesh = known.corners   ? (rl_mesh){RL_MESH_CORNERS, 1, {known.corners}}
            : known.columns ? (rl_mesh){RL_MESH_COLUMNS, 9}
                            : (rl_mesh){RL_MESH_INDEXED, 2, {known.indices, known.vertices}};
    for (int i = 0; i < mesh->array_count; i++) {
        if (known.columns)
            mesh->arrays[i] = &known.columns[i];
        RL_TRY(rl_check_input(context, rl_mesh_array_name(mesh, i), mesh->arrays[i]));
    }
    mesh->type = mesh->arrays[mesh->array_count - 1]->type;
    mesh->rows = mesh->arrays[0]->shape[0];
    mesh->first_index = known.first_index;
    return known.corners   ? rl_check_corners(context, "corners", known.corners)
           : known.columns ? check_columns(context, mesh)
                           : check_indexed(context, allows_apex, mesh);
}

typedef struct located {
    const char *data;
    const int64_t *strides;
} located;

static located locate(const rl_mesh *mesh, const rl_view *views, int index, int64_t row) {
    const ridge_array *array = mesh->arrays[index];
    if (!views)
        return (located){(const char *)array->data + row * array->strides[0], array->strides};
    const rl_view *view = &views[index];
    return (located){view->data + (row - view->first[0]) * view->strides[0], view->strides};
}

rl_mesh_source rl_mesh_rows(const rl_mesh *mesh, const rl_view *views, int64_t first_row,
                            int64_t rows) {
    rl_mesh_source source = {.first_row = first_row, .rows = rows, .type = mesh->type};
    if (mesh->form == RL_MESH_INDEXED) {
        const located indices = locate(mesh, views, RL_MESH_INDICES, first_row);
        const located vertices = locate(mesh, views, RL_MESH_VERTICES, 0);
        source.indices = indices.data;
        memcpy(source.index_strides, indices.strides, sizeof source.index_strides);
        source.index_type = mesh->arrays[RL_MESH_INDICES]->type;
        source.first_index = mesh->first_index;
        source.vertex_count = mesh->arrays[RL_MESH_VERTICES]->shape[0];
        source.has_apex = mesh->has_apex;
        for (int axis = 0; axis < 3; axis++) {
            source.coordinates[axis] = vertices.data + axis * vertices.strides[1];
            source.strides[axis] = vertices.strides[0];
        }
        return source;
    }
    const int64_t size = ridge_type_size(mesh->type), ndim = mesh->arrays[0]->ndim;
    source.is_planes = true;
    source.is_records = ndim > 1;
    for (int i = 0; i < 9; i++) {
        const located at = locate(mesh, views, ndim == 1 ? i : 0, first_row);
        const int64_t offset = ndim == 3   ? i / 3 * at.strides[1] + i % 3 * at.strides[2]
                               : ndim == 2 ? i * at.strides[1]
                                           : 0;
        source.coordinates[i] = at.data + offset;
        source.strides[i] = at.strides[0];
        source.is_planes &= at.strides[0] == size;
        source.is_records &= offset == i * size;
    }
    return source;
}

ridge_status rl_bring_to_host(ridge_context *context, const rl_mesh *mesh, rl_host_mesh *host) {
    host->mesh = *mesh;
    host->ready = 0;
    if (mesh->rows > RIDGE_MAX_REPAIR_TRIANGLES)
        return RL_REFUSE(context,
                         "the mesh has %" PRId64 " triangles; the limit for finding shells, "
                         "counting edges and repairs is %d, but a signed sum has none",
                         mesh->rows, RIDGE_MAX_REPAIR_TRIANGLES);
    for (int i = 0; i < mesh->array_count && mesh->rows; i++, host->ready++) {
        if (mesh->arrays[i]->memory == RIDGE_MEMORY_PINNED)
            RL_TRY(rl_await_stream(context));
        RL_TRY(rl_mirror(context, rl_mesh_array_name(mesh, i), mesh->arrays[i], &host->arrays[i]));
        host->mesh.arrays[i] = &host->arrays[i];
    }
    return RIDGE_OK;
}

void rl_release_host_mesh(ridge_context *context, const rl_mesh *mesh, rl_host_mesh *host) {
    for (int i = 0; i < host->ready; i++)
        rl_release_mirror(context, mesh->arrays[i], &host->arrays[i]);
}

ridge_status rl_check_factor(ridge_context *context, const char *name, double *factor) {
    if (!(*factor >= 0 && isfinite(*factor)))
        return RL_REFUSE(context, "%s is %g; it must be finite and above 0", name, *factor);
    if (*factor == 0)
        *factor = 1;
    return RIDGE_OK;
}

ridge_status rl_check_point(ridge_context *context, const char *name, const double point[3]) {
    if (isfinite(point[0]) && isfinite(point[1]) && isfinite(point[2]))
        return RIDGE_OK;
    return RL_REFUSE(context, "%s is not finite: (%g, %g, %g)", name, point[0], point[1], point[2]);
}
