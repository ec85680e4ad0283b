/* From a mesh's sums to its properties: ridge_mesh_finish and ridge_mesh_measure. */
#include "ops/topology/topology.h"
#include "ops/volume/surface.h"

#include <float.h>
#include <inttypes.h>

static ridge_status read_options(ridge_context *context, const ridge_mesh_options *given,
                                 ridge_mesh_options *options) {
    RL_TRY(rl_read_sized(context, "options", options, sizeof *options, given));
    RL_TRY(rl_check_point(context, "origin", options->origin));
    RL_TRY(rl_check_factor(context, "scale", &options->scale));
    return rl_check_factor(context, "density", &options->density);
}

static void fill(double *values, int count, double value) {
    for (int i = 0; i < count; i++)
        values[i] = value;
}

/* Whether the volume is too small to be told from the rounding in its sum. */
static bool is_flat(const rl_surface *surface, const double *terms) {
    double extent = 0;
    for (int axis = 0; axis < 3; axis++)
        extent = fmax(extent, surface->highest[axis] - surface->lowest[axis]);
    return fabs(terms[RL_DETERMINANT]) <= 4 * DBL_EPSILON * terms[RL_TWICE_AREA] * extent;
}

static void set_moments(const rl_surface *surface, const double *terms,
                        const ridge_mesh_options *options, ridge_mesh_properties *p) {
    const double scale = options->scale, volume = terms[RL_DETERMINANT] / 6;
    const double factor = options->density * scale * scale * scale * scale * scale;
    double offset[3], squares[3];
    for (int i = 0; i < 3; i++) {
        offset[i] = terms[RL_FIRST_MOMENT + i] / (4 * terms[RL_DETERMINANT]);
        squares[i] = terms[RL_SECOND_MOMENT + i] / 120 - volume * offset[i] * offset[i];
        p->centroid[i] = scale * (surface->reference[i] + offset[i]);
    }
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        p->inertia[i][i] = factor * (squares[j] + squares[k]);
        p->inertia[i][j] = p->inertia[j][i] =
            factor * (volume * offset[i] * offset[j] - terms[RL_SECOND_MOMENT + 3 + i] / 120);
    }
}

/* Returns false if a result overflows. */
static bool derive(const rl_surface *surface, const ridge_mesh_options *options,
                   ridge_mesh_properties *p) {
    const double scale = options->scale;
    double terms[RL_MESH_TERMS];
    for (int i = 0; i < RL_MESH_TERMS; i++)
        terms[i] = rl_total_value(&surface->terms[i]);
    *p = (ridge_mesh_properties){.triangles = surface->triangles,
                                 .has_volume = !surface->edge_hash,
                                 .area = terms[RL_TWICE_AREA] / 2 * scale * scale};
    double determinant = terms[RL_DETERMINANT];
    for (int axis = 0; axis < 3; axis++) {
        p->bounds[0][axis] = surface->triangles ? scale * surface->lowest[axis] + 0.0 : NAN;
        p->bounds[1][axis] = surface->triangles ? scale * surface->highest[axis] + 0.0 : NAN;
        /* The normals of a closed mesh add up to nothing but rounding. */
        if (!p->has_volume)
            determinant +=
                (surface->reference[axis] - options->origin[axis]) * terms[RL_NORMAL + axis];
        fill(p->inertia[axis], 3, p->has_volume ? 0 : NAN);
    }
    p->signed_sum = determinant / 6 * scale * scale * scale;
    p->volume = p->has_volume ? p->signed_sum : NAN;
    p->mass = options->density * p->volume;
    p->boundary_edges = p->miswound_edges = p->has_volume ? 0 : -1;
    fill(p->centroid, 3, NAN);
    if (p->has_volume && !is_flat(surface, terms))
        set_moments(surface, terms, options, p);
    return isfinite(p->area) && isfinite(p->signed_sum) &&
           (!p->has_volume || (isfinite(p->mass) && isfinite(p->inertia[0][0] + p->inertia[1][1])));
}

static ridge_status finish(ridge_context *context, const rl_surface *surface, const rl_mesh *whole,
                           const ridge_mesh_options *options, ridge_mesh_properties *properties) {
    ridge_mesh_properties known;
    if (!derive(surface, options, &known))
        return rl_volume_overflow(context);
    if (whole && !known.has_volume)
        RL_TRY(rl_count_edges(context, whole, &known));
    return rl_write_sized(context, "properties", &known, sizeof known, properties);
}

ridge_status ridge_mesh_finish(ridge_context *context, const ridge_mesh_sums *sums,
                               const ridge_mesh *whole, ridge_mesh_properties *properties,
                               const ridge_mesh_options *options) {
    RL_TRY(rl_begin(context, "volume"));
    rl_surface surface;
    ridge_mesh_options known;
    rl_mesh mesh;
    RL_TRY(rl_read_surface(context, "sums", sums, &surface));
    RL_TRY(read_options(context, options, &known));
    if (whole) {
        RL_TRY(rl_check_mesh(context, whole, false, &mesh));
        if (mesh.rows != surface.triangles)
            return RL_REFUSE(context, "whole has %" PRId64 " triangles, but sums has %" PRId64,
                             mesh.rows, surface.triangles);
    }
    return finish(context, &surface, whole ? &mesh : NULL, &known, properties);
}

ridge_status ridge_mesh_measure(ridge_context *context, const ridge_mesh *mesh,
                                ridge_mesh_properties *properties,
                                const ridge_mesh_options *options) {
    RL_TRY(rl_begin(context, "volume"));
    rl_surface surface = {0};
    ridge_mesh_options known;
    rl_mesh whole;
    RL_TRY(rl_check_mesh(context, mesh, false, &whole));
    RL_TRY(read_options(context, options, &known));
    RL_TRY(rl_add_piece(context, &whole, &surface));
    return finish(context, &surface, &whole, &known, properties);
}
