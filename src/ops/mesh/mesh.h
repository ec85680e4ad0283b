/* A caller's ridge_mesh, checked, as a list of arrays. */
#ifndef RL_OPS_MESH_MESH_H
#define RL_OPS_MESH_MESH_H

#include "exec/job.h"
#include "ops/mesh/source.h"

typedef enum rl_mesh_form { RL_MESH_CORNERS, RL_MESH_COLUMNS, RL_MESH_INDEXED } rl_mesh_form;

enum { RL_MESH_INDICES, RL_MESH_VERTICES, RL_MESH_ARRAYS = 9 };

typedef struct rl_mesh {
    rl_mesh_form form;
    int array_count;
    const ridge_array *arrays[RL_MESH_ARRAYS];
    ridge_type type; /* Of the coordinates. */
    int64_t rows, first_index;
    bool has_apex;
} rl_mesh;

ridge_status rl_check_mesh(ridge_context *context, const ridge_mesh *given, bool allows_apex,
                           rl_mesh *mesh);

/* Refuses unless a checked array is f32 or f64, of the shape (n, 3, 3) or (n, 9). */
ridge_status rl_check_corners(ridge_context *context, const char *name, const ridge_array *corners);

const char *rl_mesh_array_name(const rl_mesh *mesh, int index);

/* A run of rows, given a view of each array that holds them; NULL stands for the arrays. */
rl_mesh_source rl_mesh_rows(const rl_mesh *mesh, const rl_view *views, int64_t first_row,
                            int64_t rows);

/* A mesh whose arrays the host can read. It points into itself. */
typedef struct rl_host_mesh {
    rl_mesh mesh;
    ridge_array arrays[RL_MESH_ARRAYS];
    int ready;
} rl_host_mesh;

/* Refuses more than RIDGE_MAX_REPAIR_TRIANGLES. Release `host` whatever the status. */
ridge_status rl_bring_to_host(ridge_context *context, const rl_mesh *mesh, rl_host_mesh *host);
void rl_release_host_mesh(ridge_context *context, const rl_mesh *mesh, rl_host_mesh *host);

/* Checks an option that must be above 0, and turns 0 into 1. */
ridge_status rl_check_factor(ridge_context *context, const char *name, double *factor);
ridge_status rl_check_point(ridge_context *context, const char *name, const double point[3]);

#endif
