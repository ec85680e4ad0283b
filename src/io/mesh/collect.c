/* Gathering parsed triangles into pieces. */
#include "io/mesh/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE_TRIANGLES = 16 * RIDGE_MESH_BLOCK };

bool rio_ensure_capacity(const rio_mesh *mesh, void **items, int64_t count, int64_t *capacity,
                         size_t size) {
    if (count < *capacity)
        return true;
    const int64_t larger = count + count / 2 + 1024;
    const size_t bytes = (size_t)larger * size;
    void *grown = bytes <= rl_memory_limit() ? realloc(*items, bytes) : NULL;
    if (!grown)
        return RIO_FAIL(mesh->input.place, "out of memory after %" PRId64 " points or faces",
                        count);
    *items = grown;
    *capacity = larger;
    return true;
}

bool rio_add_point(const rio_mesh *mesh, rio_points *list, rio_point point) {
    void *points = list->points;
    RIO_TRY(rio_ensure_capacity(mesh, &points, list->count, &list->capacity, sizeof point));
    list->points = points;
    list->points[list->count++] = point;
    return true;
}

static ridge_array gathered(const rio_mesh *mesh) {
    return ridge_matrix(mesh->corners.points, RIDGE_F64, mesh->corners.count / 3, 9);
}

static bool hand_on(rio_mesh *mesh) {
    const ridge_array piece = gathered(mesh);
    const rio_span content = mesh->content;
    mesh->corners.count = 0;
    return mesh->sink(mesh->user, &piece,
                      (double)(mesh->next - content.begin) / (double)(content.end - content.begin));
}

bool rio_add_triangle(rio_mesh *mesh, const rio_point *a, const rio_point *b, const rio_point *c) {
    if (mesh->sink && mesh->corners.count == 3 * PIECE_TRIANGLES)
        RIO_TRY(hand_on(mesh));
    return rio_add_point(mesh, &mesh->corners, *a) && rio_add_point(mesh, &mesh->corners, *b) &&
           rio_add_point(mesh, &mesh->corners, *c);
}

bool rio_refuse_point_cloud(const rio_mesh *mesh) {
    return RIO_FAIL(mesh->input.place, "it has points but no faces, so it is a point cloud or is "
                                       "truncated; build a surface from the points first");
}

static bool parse_into(rio_mesh *mesh, rio_mesh_sink *sink, void *user) {
    mesh->sink = sink;
    mesh->user = user;
    mesh->next = mesh->content.begin;
    mesh->vertices.count = mesh->polygon.count = mesh->corners.count = 0;
    mesh->array.note[0] = '\0';
    RIO_TRY(mesh->parse(mesh));
    if (mesh->has_decimal_comma)
        rio_add_note(mesh->array.note, "commas in numbers were read as decimal marks");
    return true;
}

bool rio_stream_mesh(rio_mesh *mesh, rio_mesh_sink *sink, void *user) {
    if (!mesh->parse)
        return sink(user, &mesh->array.view, 1);
    return parse_into(mesh, sink, user) && hand_on(mesh);
}

bool rio_read_whole_mesh(rio_mesh *mesh, ridge_array *corners) {
    RIO_TRY(!mesh->parse || parse_into(mesh, NULL, NULL));
    *corners = mesh->parse ? gathered(mesh) : mesh->array.view;
    return true;
}

const char *rio_mesh_unit(const rio_mesh *mesh) {
    return mesh->unit;
}

bool rio_mesh_was_f32(const rio_mesh *mesh) {
    return mesh->was_f32;
}

const char *rio_mesh_note(const rio_mesh *mesh) {
    return mesh->array.note;
}

static const char *find_not_finite(const ridge_array *corners, int64_t triangle) {
    const int64_t *strides = corners->strides;
    for (int i = 0; i < 9; i++) {
        const char *at =
            (const char *)corners->data + triangle * strides[0] +
            (corners->ndim == 2 ? i * strides[1] : i / 3 * strides[1] + i % 3 * strides[2]);
        float single = 0;
        double value = 0;
        memcpy(corners->type == RIDGE_F32 ? (void *)&single : &value, at,
               (size_t)ridge_type_size(corners->type));
        if (!isfinite(single) || !isfinite(value))
            return at;
    }
    return NULL;
}

void rio_blame_triangle(const rio_mesh *mesh, int64_t triangle) {
    const char *at = mesh->parse ? NULL : find_not_finite(&mesh->array.view, triangle);
    char place[32] = "";
    if (at && mesh->file_start)
        snprintf(place, sizeof place, "byte %td: ", at - mesh->file_start);
    rio_set_error(mesh->input.place, "%striangle %" PRId64 " has %s", place, triangle + 1,
                  at ? "a coordinate that is not finite; export the mesh again"
                     : "coordinates so large that its volume would overflow");
}
