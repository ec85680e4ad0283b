/* Ridgeline: volumes of tetrahedra, and the mass properties of triangle meshes. */
#ifndef RIDGELINE_VOLUME_H
#define RIDGELINE_VOLUME_H

#include "ridgeline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Meshes ---------------------------------------------------------------------------------
 * Coordinates are f32 or f64, and arithmetic is f64. An index out of range, a coordinate that is
 * not finite or a product that overflows gives RIDGE_ERROR_DATA, with the lowest such triangle as
 * the report's failed_row. docs/volume.md gives the error bounds. */

/* n triangles, in one of three forms. The other forms' pointers are NULL. */
typedef struct ridge_mesh {
    size_t size;
    /* (n, 3, 3) as triangle, corner and axis, or (n, 9). The strides can describe an array of
     * structs with other fields, such as the records of an STL file. */
    const ridge_array *corners;
    /* Nine arrays of one type, each of the shape (n): ax, ay, az, bx, ..., cz. */
    const ridge_array *columns;
    /* (v, 3), with (n, 3) indices of any type. ridge_tetrahedra also takes (n, 4). */
    const ridge_array *vertices;
    const ridge_array *indices;
    int64_t first_index; /* The first vertex's: 0, or 1 as in MATLAB. */
} ridge_mesh;

typedef enum ridge_volume_form {
    RIDGE_VOLUME_SIGNED = 0,
    RIDGE_VOLUME_ABSOLUTE = 1,
    RIDGE_VOLUME_DETERMINANT = 2, /* Six times the signed volume. */
} ridge_volume_form;

typedef struct ridge_tetrahedra_options {
    size_t size;
    ridge_volume_form form; /* Of `each`. */
    double origin[3];       /* Every triangle's fourth corner, in the mesh's own units. */
    double scale;           /* What a unit of the mesh is in the results' unit. Default: 1. */
} ridge_tetrahedra_options;

typedef struct ridge_tetrahedra_result {
    size_t size;
    double signed_sum, absolute_sum; /* Of the volumes, whatever the form. */
} ridge_tetrahedra_result;

/* The tetrahedron that each triangle a b c forms with the origin o has the signed volume
 *     (a - o) . ((b - a) x (c - a)) / 6.
 * With four indices in a row, the first is o. Every device gives `each` the same bits.
 *
 * `each` is NULL, or an f32 or f64 array of the shape (n). `result` is NULL, or has its size set
 * and makes the call wait. They cannot both be NULL. */
RIDGE_API ridge_status ridge_tetrahedra(ridge_context *context, const ridge_mesh *mesh,
                                        const ridge_array *each, ridge_tetrahedra_result *result,
                                        const ridge_tetrahedra_options *options);

typedef struct ridge_mesh_options {
    size_t size;
    double origin[3]; /* For signed_sum, in the mesh's own units. */
    double scale;     /* What a unit of the mesh is in the results' unit. Default: 1. */
    double density;   /* Mass for a volume of 1, after scaling. Default: 1. */
} ridge_mesh_options;

/* Corners with equal coordinates are one vertex, whatever their indices, and -0 equals 0. A
 * triangle with two equal corners has no edges. */
typedef struct ridge_mesh_properties {
    size_t size;
    int64_t triangles;
    /* Non-zero: every edge runs equally often each way, so the mesh is closed and oriented. */
    int64_t has_volume;
    /* Both are 0 with a volume, and -1 if there is none and they were not counted. */
    int64_t boundary_edges;   /* Edges of one triangle only. "Closed" means none. */
    int64_t miswound_edges;   /* Other edges that run more often one way. "Oriented" means none. */
    double faulty_edge[2][3]; /* The ends of a boundary edge, or else a miswound one, unscaled. */
    double area;
    double bounds[2][3]; /* The lowest and the highest coordinates; NaN without triangles. */
    double signed_sum;   /* As from ridge_tetrahedra, up to rounding. */
    /* NaN without a volume. All but the centroid are negative if the mesh is inside out. */
    double volume, mass;
    double centroid[3];   /* Also NaN if the volume is 0 within rounding. */
    double inertia[3][3]; /* About the centroid. */
} ridge_mesh_properties;

/* Measures and checks a mesh in one pass. A mesh without a volume is not an error: it then gets a
 * second pass, on the CPU, that counts its edges. Set properties->size first. The call waits. */
RIDGE_API ridge_status ridge_mesh_measure(ridge_context *context, const ridge_mesh *mesh,
                                          ridge_mesh_properties *properties,
                                          const ridge_mesh_options *options);

/* Pieces that are all, but for the last, multiples of this many triangles give the bits that the
 * whole mesh gives. */
#define RIDGE_MESH_BLOCK 4096

/* What is known of a mesh that comes in pieces. Start from {.size = sizeof sums}. It holds no
 * pointers, so its bytes may be copied, stored or sent to another process. */
typedef struct ridge_mesh_sums {
    size_t size;
    int64_t triangles;
    /* The point that moments are taken about: the nearer the mesh, the more digits they keep.
     * Unless it is set before the first piece, that piece sets it to its first corner. */
    int64_t has_reference;
    double reference[3];
    uint64_t state[48]; /* The library's own. */
} ridge_mesh_sums;

/* Adds a piece. Its rows count from 0 in messages. On failure `sums` stays as it was. */
RIDGE_API ridge_status ridge_mesh_add(ridge_context *context, const ridge_mesh *piece,
                                      ridge_mesh_sums *sums);

/* Adds sums that were made apart, about the same reference point. */
RIDGE_API ridge_status ridge_mesh_merge(ridge_context *context, const ridge_mesh_sums *other,
                                        ridge_mesh_sums *sums);

/* The properties of all the pieces. `whole` is NULL, or all of them as one mesh, which is read
 * only to count the edges of a mesh without a volume. Set properties->size first. */
RIDGE_API ridge_status ridge_mesh_finish(ridge_context *context, const ridge_mesh_sums *sums,
                                         const ridge_mesh *whole, ridge_mesh_properties *properties,
                                         const ridge_mesh_options *options);

/* The most triangles whose edges can be counted, or that can be repaired. */
#define RIDGE_MAX_REPAIR_TRIANGLES (1 << 30)

typedef struct ridge_repair_options {
    size_t size;
    /* A vertex moves to the nearest earlier one that has stayed, if that is at most this far. */
    double weld;
    /* Non-zero: wind each closed shell outward, and one inside another inward. An open shell is
     * wound as most of its triangles are. */
    int64_t reorient;
} ridge_repair_options;

typedef struct ridge_repair_result {
    size_t size;
    int64_t welded_vertices, flipped_triangles;
} ridge_repair_result;

/* Writes the mended triangles, in their order, to `corners`: f64 or the mesh's type, of the shape
 * (n, 3, 3) or (n, 9). It may overlap the mesh. The work is done on the CPU, and the call waits.
 * `result` is NULL, or has its size set. */
RIDGE_API ridge_status ridge_mesh_repair(ridge_context *context, const ridge_mesh *mesh,
                                         const ridge_array *corners, ridge_repair_result *result,
                                         const ridge_repair_options *options);

#ifdef __cplusplus
}
#endif

#endif
