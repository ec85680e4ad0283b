/* What the two halves of the glTF reader share: gltf.c has the scene, and gltf_data.c the buffers
 * and accessors. */
#ifndef RIDGE_IO_MESH_GLTF_H
#define RIDGE_IO_MESH_GLTF_H

#include "io/mesh/scene.h"

#include <jansson.h>

typedef struct rio_gltf {
    rio_scene scene;
    json_t *root;
    rio_span chunk;      /* A GLB's binary one, or NULL. */
    rio_buffer *buffers; /* Each is loaded when it is first needed. */
    double decoded;      /* Elements of accessors so far, which may overlap without bound. */
} rio_gltf;

/* An accessor's elements, with any sparse ones in place. */
typedef struct rio_accessor {
    double *values; /* To be freed, whatever the result. */
    int64_t count;
} rio_accessor;

#define RIO_REFUSE_GLTF(gltf, ...) RIO_FAIL((gltf)->scene.mesh->input.place, __VA_ARGS__)

/* A count, offset or index. -1 if it is none of those, and `absent` if `value` is NULL. */
int64_t rio_gltf_integer(const json_t *value, int64_t absent);

/* The entry of a top-level array, such as "nodes", that `index` names. NULL with the error set if
 * there is none. */
json_t *rio_gltf_entry(const rio_gltf *gltf, const char *array, const json_t *index);

/* `width` is 1, 3 or 4, for SCALAR, VEC3 or VEC4. */
bool rio_read_accessor(rio_gltf *gltf, const json_t *index, int width, rio_accessor *accessor);

#endif
