/* What 3MF and glTF have in common: objects that hold triangles, and transformed instances of other
 * objects. The vertices are the mesh's. */
#ifndef RIDGE_IO_MESH_SCENE_H
#define RIDGE_IO_MESH_SCENE_H

#include "io/mesh/reader.h"

/* Instances may multiply a file into this many triangles, and no more. */
enum { RIO_FREE_TRIANGLES = 1 << 20, RIO_TRIANGLES_PER_BYTE = 256, RIO_MAX_SCENE_DEPTH = 1000 };

/* Takes a column vector x to the first three columns times x, plus the last. */
typedef struct rio_transform {
    double at[3][4];
} rio_transform;

#define RIO_IDENTITY ((rio_transform){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}})

typedef struct rio_instance {
    int64_t object;
    rio_transform transform;
} rio_instance;

typedef struct rio_object {
    int64_t first_face, face_count, first_instance, instance_count;
    double size; /* Once it is known: the triangles and instances that it expands to, plus 1. */
} rio_object;

typedef struct rio_list {
    void *items;
    int64_t count, capacity;
} rio_list;

typedef struct rio_scene {
    rio_mesh *mesh;
    double source_bytes;
    rio_list faces; /* Of three uint32_t indices. */
    rio_list objects, instances;
} rio_scene;

bool rio_append(const rio_mesh *mesh, rio_list *list, const void *item, size_t size);

/* Each adds to the latest object. */
bool rio_begin_object(rio_scene *scene);
bool rio_add_face(rio_scene *scene, int64_t a, int64_t b, int64_t c);
bool rio_add_instance(rio_scene *scene, int64_t object, const rio_transform *transform);

/* Refuses a count of triangles, vertices or instances that is past the limit for the source. */
bool rio_check_expansion(const rio_scene *scene, double count);

/* Adds the triangles of `root` to the mesh. Those of a mirrored instance are turned over, so that
 * they still face outward. Every instance must name an object. */
bool rio_flatten_scene(rio_scene *scene, int64_t root);

void rio_free_scene(rio_scene *scene);

#endif
