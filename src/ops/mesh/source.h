/* A run of a mesh's rows as kernels read it, on either device. */
#ifndef RL_OPS_MESH_SOURCE_H
#define RL_OPS_MESH_SOURCE_H

#include "base/common.h"

#include <string.h>

typedef struct rl_mesh_source {
    /* Each of the nine coordinates of the run's first row, and the bytes from row to row. With
     * indices there are three, which step from vertex to vertex. */
    const char *coordinates[9];
    int64_t strides[9];
    const char *indices; /* NULL if there are none. */
    int64_t index_strides[2];
    int64_t first_index, vertex_count;
    int64_t first_row, rows; /* The run's place in the mesh. */
    ridge_type type, index_type;
    bool has_apex;   /* A row has four indices, and the first stands for the origin. */
    bool is_records; /* A row's nine coordinates are side by side. */
    bool is_planes;  /* Each coordinate's rows are side by side. */
} rl_mesh_source;

/* Only host arrays may be unaligned. */
#ifdef __CUDACC__
#define RL_LOAD(variable, address) ((variable) = *(const decltype(variable) *)(address))
#else
#define RL_LOAD(variable, address) memcpy(&(variable), address, sizeof(variable))
#endif

/* Exact for every index that an array can have. */
RL_INLINE double rl_load_number(const char *address, ridge_type type) {
#define RL_LOAD_AS(tag, c_type)                                                                    \
    if (type == tag) {                                                                             \
        c_type value;                                                                              \
        RL_LOAD(value, address);                                                                   \
        return (double)value;                                                                      \
    }
    RL_LOAD_AS(RIDGE_F64, double)
    RL_LOAD_AS(RIDGE_F32, float)
    RL_LOAD_AS(RIDGE_I32, int32_t)
    RL_LOAD_AS(RIDGE_I64, int64_t)
    RL_LOAD_AS(RIDGE_U32, uint32_t)
    RL_LOAD_AS(RIDGE_U64, uint64_t)
    RL_LOAD_AS(RIDGE_U16, uint16_t)
    RL_LOAD_AS(RIDGE_I16, int16_t)
    RL_LOAD_AS(RIDGE_U8, uint8_t)
    RL_LOAD_AS(RIDGE_I8, int8_t)
#undef RL_LOAD_AS
    return 0;
}

/* The vertex that an index names, from 0, or -1 if it names none. */
RL_INLINE int64_t rl_vertex_named(const rl_mesh_source *source, double index) {
    const double first = (double)source->first_index;
    if (!(index >= first && index < first + (double)source->vertex_count))
        return -1;
    return (double)(int64_t)index == index ? (int64_t)index - source->first_index : -1;
}

/* Corner 0, 1 or 2 of a row of the run, or with -1 its apex. `type` is the source's, given apart
 * so that it can be a constant. For an index out of range it gives false, and the first vertex. */
RL_INLINE bool rl_load_corner(const rl_mesh_source *source, ridge_type type, int64_t row,
                              int corner, double point[3]) {
    if (corner >= 0 && !source->indices) {
        for (int axis = 0; axis < 3; axis++) {
            const int at = 3 * corner + axis;
            point[axis] = rl_load_number(source->coordinates[at] + row * source->strides[at], type);
        }
        return true;
    }
    const char *index = source->indices + row * source->index_strides[0] +
                        (corner + source->has_apex) * source->index_strides[1];
    const int64_t vertex = rl_vertex_named(source, rl_load_number(index, source->index_type));
    const int64_t offset = rl_max(vertex, 0) * source->strides[0];
    for (int axis = 0; axis < 3; axis++)
        point[axis] = rl_load_number(source->coordinates[axis] + offset, type);
    return vertex >= 0;
}

#endif
