/* Points, triangles and oriented boxes, one at a time and in f64. */
#ifndef RL_OPS_MESH_GEOMETRY_H
#define RL_OPS_MESH_GEOMETRY_H

#include "ops/mesh/scalar.h"

#include <math.h>

/* Without fmin's and fmax's care for NaN, which costs a call. */
static inline double rl_lesser(double a, double b) {
    return a < b ? a : b;
}

static inline double rl_greater(double a, double b) {
    return a > b ? a : b;
}

static inline bool rl_same_point(const double a[3], const double b[3]) {
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

static inline void rl_cross(const double a[3], const double b[3], double product[3]) {
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

/* Returns the length that it had. A vector of no length stays as it is. */
static inline double rl_normalize(double vector[3]) {
    const double length = sqrt(rl_dot(vector, vector)), factor = length > 0 ? 1 / length : 1;
    for (int axis = 0; axis < 3; axis++)
        vector[axis] *= factor;
    return length;
}

/* (point - origin) . direction */
static inline double rl_height(const double point[3], const double origin[3],
                               const double direction[3]) {
    double offset[3];
    rl_subtract(point, origin, offset);
    return rl_dot(offset, direction);
}

void rl_gather_triangle(const rl_mesh_source *source, int64_t row, rl_triangle *t);

/* The source's indices must have been checked. */
static inline void rl_load_triangle(const rl_mesh_source *source, int64_t row, rl_triangle *t) {
    const char *record =
        source->coordinates[0] + (source->is_records ? row * source->strides[0] : 0);
    if (source->is_records && source->type == RIDGE_F64) {
        memcpy(t, record, sizeof *t);
    } else if (source->is_records) {
        float values[3][3];
        memcpy(values, record, sizeof values);
        for (int corner = 0; corner < 3; corner++)
            for (int axis = 0; axis < 3; axis++)
                t->at[corner][axis] = values[corner][axis];
    } else {
        rl_gather_triangle(source, row, t);
    }
}

/* An oriented bounding box. Its axes are orthonormal. */
typedef struct rl_obb {
    double centre[3], axes[3][3], half[3];
} rl_obb;

/* A box around at least one triangle, aligned with the largest. */
void rl_obb_of_triangles(const rl_triangle *triangles, int count, rl_obb *box);

/* A box around boxes[items[0..count)], aligned with the one that has the largest face. */
void rl_obb_of_boxes(const rl_obb *boxes, const uint32_t *items, uint32_t count, rl_obb *box);

/* How far `box` reaches from its centre along a unit vector. */
static inline double rl_obb_radius(const rl_obb *box, const double direction[3]) {
    return box->half[0] * fabs(rl_dot(box->axes[0], direction)) +
           box->half[1] * fabs(rl_dot(box->axes[1], direction)) +
           box->half[2] * fabs(rl_dot(box->axes[2], direction));
}

/* Separating-axis tests. False is certain: the two are more than `margin` apart or, if that is
 * negative, reach less far than that into each other. */
bool rl_obbs_may_meet(const rl_obb *a, const rl_obb *b, double margin);
bool rl_obb_may_meet_triangle(const rl_obb *box, const rl_triangle *t, double margin);

bool rl_is_near_triangle(const rl_triangle *t, const double point[3], double distance);

/* Whether the ray along +x crosses the triangle. Of those around an edge or a vertex that the ray
 * meets, it crosses the ones that a ray beside it would. */
bool rl_ray_crosses(const rl_triangle *t, const double from[3]);

#endif
