#include "io/mesh/scene.h"

#include <math.h>
#include <stdlib.h>

bool rio_append(const rio_mesh *mesh, rio_list *list, const void *item, size_t size) {
    RIO_TRY(rio_ensure_capacity(mesh, &list->items, list->count, &list->capacity, size));
    memcpy((char *)list->items + (size_t)list->count++ * size, item, size);
    return true;
}

static rio_object *object_at(const rio_scene *scene, int64_t index) {
    return (rio_object *)scene->objects.items + index;
}

static const rio_instance *instance_of(const rio_scene *scene, const rio_object *object,
                                       int64_t index) {
    return (const rio_instance *)scene->instances.items + object->first_instance + index;
}

bool rio_begin_object(rio_scene *scene) {
    const rio_object object = {scene->faces.count, 0, scene->instances.count};
    return rio_append(scene->mesh, &scene->objects, &object, sizeof object);
}

bool rio_add_face(rio_scene *scene, int64_t a, int64_t b, int64_t c) {
    const uint32_t face[] = {(uint32_t)a, (uint32_t)b, (uint32_t)c};
    RIO_TRY(rio_check_expansion(scene, (double)scene->mesh->vertices.count));
    object_at(scene, scene->objects.count - 1)->face_count++;
    return rio_append(scene->mesh, &scene->faces, face, sizeof face);
}

bool rio_add_instance(rio_scene *scene, int64_t object, const rio_transform *transform) {
    const rio_instance instance = {object, *transform};
    object_at(scene, scene->objects.count - 1)->instance_count++;
    return rio_append(scene->mesh, &scene->instances, &instance, sizeof instance);
}

bool rio_check_expansion(const rio_scene *scene, double count) {
    const double limit = RIO_FREE_TRIANGLES + RIO_TRIANGLES_PER_BYTE * scene->source_bytes;
    return (count <= limit && count <= RIDGE_MAX_REPAIR_TRIANGLES) ||
           RIO_FAIL(scene->mesh->input.place,
                    "it expands to more than %.0f triangles, vertices or instances, which is the "
                    "limit for a file of its size",
                    fmin(limit, RIDGE_MAX_REPAIR_TRIANGLES));
}

static bool check_depth(const rio_scene *scene, int depth) {
    return depth <= RIO_MAX_SCENE_DEPTH ||
           RIO_FAIL(scene->mesh->input.place,
                    "an object contains itself, or objects are nested past the limit of %d",
                    RIO_MAX_SCENE_DEPTH);
}

static bool find_size(rio_scene *scene, rio_object *object, int depth) {
    if (object->size)
        return true;
    RIO_TRY(check_depth(scene, depth));
    double size = 1 + (double)object->face_count;
    for (int64_t i = 0; i < object->instance_count; i++) {
        rio_object *part = object_at(scene, instance_of(scene, object, i)->object);
        RIO_TRY(find_size(scene, part, depth + 1));
        size += part->size;
    }
    object->size = size;
    return rio_check_expansion(scene, size);
}

static rio_transform compose(const rio_transform *outer, const rio_transform *inner) {
    rio_transform product;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 4; j++)
            product.at[i][j] = outer->at[i][0] * inner->at[0][j] +
                               outer->at[i][1] * inner->at[1][j] +
                               outer->at[i][2] * inner->at[2][j] + (j == 3 ? outer->at[i][3] : 0);
    return product;
}

static bool is_mirror(const rio_transform *transform) {
    const double(*m)[4] = transform->at;
    double determinant = 0;
    for (int i = 0; i < 3; i++)
        determinant += m[0][i] * (m[1][(i + 1) % 3] * m[2][(i + 2) % 3] -
                                  m[1][(i + 2) % 3] * m[2][(i + 1) % 3]);
    return determinant < 0;
}

static bool place_vertex(const rio_mesh *mesh, const rio_transform *transform, uint32_t index,
                         rio_point *placed) {
    const double *x = mesh->vertices.points[index].at;
    for (int axis = 0; axis < 3; axis++) {
        const double *row = transform->at[axis];
        placed->at[axis] = row[0] * x[0] + row[1] * x[1] + row[2] * x[2] + row[3];
        if (!isfinite(placed->at[axis]))
            return RIO_FAIL(mesh->input.place,
                            "a vertex has a coordinate that is not finite; export the mesh again");
    }
    return true;
}

static bool place(rio_scene *scene, const rio_object *object, const rio_transform *transform,
                  int depth) {
    RIO_TRY(check_depth(scene, depth));
    const bool turns = is_mirror(transform);
    for (int64_t i = 0; i < object->face_count; i++) {
        const uint32_t *face = (const uint32_t *)scene->faces.items + 3 * (object->first_face + i);
        rio_point corners[3];
        for (int corner = 0; corner < 3; corner++)
            RIO_TRY(place_vertex(scene->mesh, transform, face[corner], &corners[corner]));
        RIO_TRY(rio_add_triangle(scene->mesh, corners, corners + 1 + turns, corners + 2 - turns));
    }
    for (int64_t i = 0; i < object->instance_count; i++) {
        const rio_instance *instance = instance_of(scene, object, i);
        const rio_transform product = compose(transform, &instance->transform);
        RIO_TRY(place(scene, object_at(scene, instance->object), &product, depth + 1));
    }
    return true;
}

bool rio_flatten_scene(rio_scene *scene, int64_t root) {
    return find_size(scene, object_at(scene, root), 0) &&
           place(scene, object_at(scene, root), &RIO_IDENTITY, 0);
}

void rio_free_scene(rio_scene *scene) {
    free(scene->faces.items);
    free(scene->objects.items);
    free(scene->instances.items);
}
