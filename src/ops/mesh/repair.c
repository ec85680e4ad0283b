/* ridge_mesh_repair */
#include "ops/mesh/topology.h"

#include <inttypes.h>
#include <math.h>

static ridge_status check_target(ridge_context *context, const ridge_array *corners,
                                 const rl_mesh *mesh) {
    RL_TRY(rl_check_output(context, "corners", corners));
    RL_TRY(rl_check_corners(context, "corners", corners));
    if (corners->shape[0] != mesh->rows)
        return RL_REFUSE(context, "corners has %" PRId64 " rows, but the mesh has %" PRId64,
                         corners->shape[0], mesh->rows);
    if (corners->type == RIDGE_F32 && mesh->type == RIDGE_F64)
        return RL_REFUSE(context, "corners is f32, which would round the mesh's f64 coordinates");
    return RIDGE_OK;
}

enum { ROWS_AT_ONCE = 1 << 16 };

static ridge_status write_corners(rl_topology *topology, const ridge_array *corners) {
    const int64_t size = ridge_type_size(corners->type);
    char *values;
    RL_TOPOLOGY_ALLOC(topology, values, 9 * size * rl_min(ROWS_AT_ONCE, topology->triangles));
    for (int64_t first = 0; first < topology->triangles; first += ROWS_AT_ONCE) {
        RL_TRY(rl_poll(topology->team->context, topology->team->fraction));
        ridge_array target = *corners;
        target.data = (char *)target.data + first * target.strides[0];
        target.shape[0] = rl_min(ROWS_AT_ONCE, topology->triangles - first);
        for (int64_t i = 0; i < 9 * target.shape[0]; i++) {
            const double value = topology->points[topology->corners[3 * first + i / 3]][i % 3];
            if (corners->type == RIDGE_F64)
                ((double *)values)[i] = value;
            else
                ((float *)values)[i] = (float)value;
        }
        const ridge_array source = ridge_dense(values, target.type, target.ndim, target.shape);
        RL_TRY(rl_transfer(topology->team->context, "corners", &source, &target));
    }
    return RIDGE_OK;
}

static ridge_status repair_faults(rl_topology *topology, bool was_f32,
                                  const ridge_repair_options *options, const ridge_array *corners,
                                  ridge_repair_result *result) {
    const int kept = topology->block_count;
    topology->team->fraction = 0.25;
    if (options->weld > 0)
        RL_TRY(rl_weld(topology, options->weld, NULL, &result->welded_vertices));
    if (options->reorient)
        RL_TRY(rl_reorient(topology, was_f32, &result->flipped_triangles));
    rl_topology_release(topology, kept);
    return write_corners(topology, corners);
}

ridge_status ridge_mesh_repair(ridge_context *context, const ridge_mesh *mesh,
                               const ridge_array *corners, ridge_repair_result *result,
                               const ridge_repair_options *options) {
    RL_TRY(rl_begin(context, "repair"));
    rl_mesh checked;
    ridge_repair_options known;
    ridge_repair_result changes = {0};
    RL_TRY(rl_check_mesh(context, mesh, false, &checked));
    RL_TRY(check_target(context, corners, &checked));
    RL_TRY(rl_read_sized(context, "options", &known, sizeof known, options));
    if (!(known.weld >= 0 && isfinite(known.weld)))
        return RL_REFUSE(context, "weld is %g; it must be finite and not negative", known.weld);
    if (result) /* A wrong size is refused before any work. */
        RL_TRY(rl_write_sized(context, "result", &changes, sizeof changes, result));

    rl_team team = rl_team_for(context, checked.rows);
    rl_topology topology;
    ridge_status status = rl_load_topology(&team, &checked, &topology);
    if (!status && checked.rows)
        status = repair_faults(&topology, checked.type == RIDGE_F32, &known, corners, &changes);
    rl_free_topology(&topology);
    RL_TRY(rl_finish(context, status, NULL));
    context->report.device = RIDGE_DEVICE_CPU;
    context->report.threads = known.reorient ? team.threads : 1;
    context->report.reason = "meshes are repaired on the CPU";
    return result ? rl_write_sized(context, "result", &changes, sizeof changes, result) : RIDGE_OK;
}
