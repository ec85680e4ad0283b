/* Meshes for the tests: lists of triangles, and the same in each form that the library takes. */
#ifndef TESTS_MESHES_H
#define TESTS_MESHES_H

#include "support/arrays.h"

typedef struct triangle_list {
    double (*at)[3][3];
    int64_t count;
} triangle_list;

/* Appends a box that is wound outward, with each face cut into 2 * cuts * cuts triangles. */
void add_box(triangle_list *list, const double lowest[3], const double highest[3], int cuts);

void flip_triangle(const triangle_list *list, int64_t index);

/* Views the list in place. *corners must last as long as the mesh. */
ridge_mesh mesh_of_list(const triangle_list *list, ridge_array *corners);

typedef enum mesh_form { AS_CORNERS, AS_ROWS, AS_COLUMNS, AS_INDEXED, MESH_FORMS } mesh_form;

typedef struct test_mesh {
    ridge_mesh mesh;
    ridge_array given[9];
    test_array arrays[9];
    int array_count;
} test_mesh;

/* A copy of the list with random strides, memory and type of index. */
void make_mesh(ridge_context *context, const triangle_list *list, ridge_type type, mesh_form form,
               test_mesh *made);
void free_mesh(ridge_context *context, test_mesh *made);

/* The solid, and the signed sum. */
ridge_mesh_properties measure_list(ridge_context *context, const triangle_list *list);
ridge_mesh_properties sum_list(ridge_context *context, const triangle_list *list);

#define assert_near(got, expected, bound) check_near(got, expected, bound, __FILE__, __LINE__)
void check_near(double got, double expected, double bound, const char *file, int line);

#endif
