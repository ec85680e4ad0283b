/* From a mesh's sums to its properties: ridge_mesh_finish and ridge_mesh_measure. */
#include "ops/mesh/topology.h"

#include <inttypes.h>

/* Of the progress in measuring a solid, what the first pass stands for. */
static const double pass_share = 0.2;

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

static void set_volume(const rl_surface *surface, const double *terms, bool has_centroid,
                       const ridge_mesh_options *options, ridge_mesh_properties *p) {
    const double scale = options->scale;
    p->volume = p->has_volume ? terms[RL_DETERMINANT] / 6 * scale * scale * scale : NAN;
    p->mass = options->density * p->volume;
    fill(p->centroid, 3, NAN);
    for (int axis = 0; axis < 3; axis++)
        fill(p->inertia[axis], 3, p->has_volume ? 0 : NAN);
    if (p->has_volume && has_centroid)
        set_moments(surface, terms, options, p);
}

static ridge_status check_range(ridge_context *context, const ridge_mesh_properties *p) {
    const bool is_finite =
        isfinite(p->area) && isfinite(p->signed_sum) &&
        (!p->has_volume || (isfinite(p->mass) && isfinite(p->inertia[0][0] + p->inertia[1][1])));
    return is_finite ? RIDGE_OK : rl_volume_overflow(context);
}

/* The signed properties. */
static ridge_status derive(ridge_context *context, const rl_surface *surface,
                           const ridge_mesh_options *options, ridge_mesh_properties *p) {
    const double scale = options->scale;
    const rl_mesh_block sums = rl_block_of(surface);
    *p = (ridge_mesh_properties){.triangles = surface->triangles,
                                 .has_volume = !surface->edge_hash,
                                 .area = sums.terms[RL_TWICE_AREA] / 2 * scale * scale};
    double determinant = sums.terms[RL_DETERMINANT];
    for (int axis = 0; axis < 3; axis++) {
        p->bounds[0][axis] = surface->triangles ? scale * surface->lowest[axis] + 0.0 : NAN;
        p->bounds[1][axis] = surface->triangles ? scale * surface->highest[axis] + 0.0 : NAN;
        /* The normals of a closed mesh add up to nothing but rounding. */
        if (!p->has_volume)
            determinant +=
                (surface->reference[axis] - options->origin[axis]) * sums.terms[RL_NORMAL + axis];
    }
    p->signed_sum = determinant / 6 * scale * scale * scale;
    p->boundary_edges = p->miswound_edges = p->has_volume ? 0 : -1;
    set_volume(surface, sums.terms, rl_encloses_volume(&sums), options, p);
    return check_range(context, p);
}

/* What follows the pass over a whole mesh. */
typedef struct analysis {
    rl_team team;
    const rl_mesh *mesh;
    const ridge_mesh_options *options;
    rl_surface surface;
    ridge_mesh_properties *found;
    rl_host_mesh host;
    rl_topology topology;
    rl_solid solid;
} analysis;

static bool was_f32(const analysis *a) {
    return a->mesh->type == RIDGE_F32 || a->options->was_f32;
}

static ridge_status measure_solid(analysis *a, const rl_mesh_source *source) {
    ridge_mesh_properties *p = a->found;
    double terms[RL_MESH_TERMS];
    a->solid.team = &a->team;
    RL_TRY(rl_find_solid(&a->solid, source, &a->surface, was_f32(a)));
    RL_TRY(rl_sum_bodies(&a->solid, a->surface.reference, a->options, terms, p));
    p->has_volume = !p->has_overlap;
    set_volume(&a->surface, terms, terms[RL_DETERMINANT] > 0, a->options, p);
    return check_range(a->team.context, p);
}

static ridge_status examine_faults(analysis *a) {
    int64_t welded = 0;
    RL_TRY(rl_load_topology(&a->team, a->mesh, &a->topology));
    RL_TRY(rl_count_edges(&a->topology, a->found));
    if (!a->options->is_signed)
        RL_TRY(
            rl_weld_cracks(&a->topology, rl_largest_coordinate(&a->surface), was_f32(a), &welded));
    if (!welded)
        return RIDGE_OK;
    rl_mesh_source source;
    RL_TRY(rl_sum_topology(&a->topology, &source, &a->surface));
    RL_TRY(derive(a->team.context, &a->surface, a->options, a->found));
    a->found->welded_vertices = welded;
    return a->found->has_volume ? measure_solid(a, &source)
                                : rl_count_edges(&a->topology, a->found);
}

static ridge_status examine_closed(analysis *a) {
    RL_TRY(rl_bring_to_host(a->team.context, a->mesh, &a->host));
    const rl_mesh_source source = rl_mesh_rows(&a->host.mesh, NULL, 0, a->mesh->rows);
    return measure_solid(a, &source);
}

/* `whole` may be NULL for a signed sum. */
static ridge_status finish(ridge_context *context, const rl_surface *surface, const rl_mesh *whole,
                           const ridge_mesh_options *options, ridge_mesh_properties *properties) {
    ridge_mesh_properties found;
    RL_TRY(derive(context, surface, options, &found));
    if (whole && whole->rows && !(options->is_signed && found.has_volume)) {
        analysis a = {rl_team_for(context, whole->rows), whole, options, *surface, &found};
        a.team.fraction = pass_share;
        const ridge_status status = found.has_volume ? examine_closed(&a) : examine_faults(&a);
        rl_free_solid(&a.solid);
        rl_free_topology(&a.topology);
        rl_release_host_mesh(context, whole, &a.host);
        RL_TRY(status);
        RL_TRY(rl_poll(context, 1));
        context->report.total_seconds = 0;
        rl_phase_end(context, context->call_started, &context->report.total_seconds);
    }
    return rl_write_sized(context, "properties", &found, sizeof found, properties);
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
    known.is_signed = true;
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
    context->call.progress_share = known.is_signed ? 1 : pass_share;
    RL_TRY(rl_add_piece(context, &whole, &surface));
    context->call.progress_share = 1;
    context->call.progress_from = 0;
    return finish(context, &surface, &whole, &known, properties);
}
