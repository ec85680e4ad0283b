/* ridge_tetrahedra */
#include "ops/mesh/volume.h"

static ridge_status check_each(ridge_context *context, const ridge_array *each,
                               const rl_mesh *mesh) {
    const ridge_array expected = {.ndim = 1, .shape = {mesh->rows}};
    RL_TRY(rl_check_output(context, "each", each));
    RL_TRY(rl_check_same_shape(context, "each", each, "the number of tetrahedra", &expected));
    if (each->type != RIDGE_F32 && each->type != RIDGE_F64)
        return RL_REFUSE(context, "each is %s, not f32 or f64", ridge_type_name(each->type));
    for (int i = 0; i < mesh->array_count; i++)
        RL_TRY(rl_check_apart(context, "each", each, rl_mesh_array_name(mesh, i), mesh->arrays[i]));
    return RIDGE_OK;
}

static ridge_status read_options(ridge_context *context, const ridge_tetrahedra_options *given,
                                 const rl_mesh *mesh, ridge_tetrahedra_options *options) {
    RL_TRY(rl_read_sized(context, "options", options, sizeof *options, given));
    if ((unsigned)options->each_as > RIDGE_VOLUME_DETERMINANT)
        return RL_REFUSE(context, "options->each_as is %d, not a ridge_volume_form",
                         (int)options->each_as);
    const double *origin = options->origin;
    if (mesh->has_apex && (origin[0] != 0 || origin[1] != 0 || origin[2] != 0))
        return RL_REFUSE(context, "cells of four corners take no origin");
    RL_TRY(rl_check_point(context, "origin", origin));
    RL_TRY(rl_check_factor(context, "scale", &options->scale));
    if (options->scale < 1e-100 || options->scale > 1e100)
        return RL_REFUSE(context, "scale is %g; the range is 1e-100 to 1e100", options->scale);
    return RIDGE_OK;
}

static void add_blocks(const rl_job *job, const ridge_array *sums) {
    const rl_volume_plan *plan = job->plan;
    const double *values = sums->data;
    for (int64_t i = 0; i < plan->blocks * RL_TETRAHEDRA_SUMS; i++)
        rl_accumulate((rl_dd *)plan->total + i % RL_TETRAHEDRA_SUMS, values[i]);
}

static ridge_status give_sums(ridge_context *context, const rl_dd *totals, double divisor,
                              ridge_tetrahedra_result *result) {
    const ridge_tetrahedra_result sums = {
        .signed_sum = rl_dd_value(totals[RL_SIGNED_SUM]) / divisor,
        .absolute_sum = rl_dd_value(totals[RL_ABSOLUTE_SUM]) / divisor,
    };
    if (!isfinite(sums.absolute_sum))
        return rl_volume_overflow(context);
    return rl_write_sized(context, "result", &sums, sizeof sums, result);
}

ridge_status ridge_tetrahedra(ridge_context *context, const ridge_mesh *mesh,
                              const ridge_array *each, ridge_tetrahedra_result *result,
                              const ridge_tetrahedra_options *options) {
    RL_TRY(rl_begin(context, "volume"));
    rl_dd totals[RL_TETRAHEDRA_SUMS] = {0};
    rl_volume_plan plan = {.merge = result ? add_blocks : NULL, .total = totals, .each = each};
    ridge_tetrahedra_options known;
    RL_TRY(rl_check_mesh(context, mesh, true, &plan.mesh));
    RL_TRY(read_options(context, options, &plan.mesh, &known));
    if (!each && !result)
        return RL_REFUSE(context, "each and result are both NULL");
    if (each)
        RL_TRY(check_each(context, each, &plan.mesh));
    if (result) /* A wrong size is refused before any work. */
        RL_TRY(give_sums(context, totals, 1, result));

    const double cube = known.scale * known.scale * known.scale;
    memcpy(plan.origin, known.origin, sizeof plan.origin);
    plan.divisor = (known.each_as == RIDGE_VOLUME_DETERMINANT ? 1 : 6) / cube;
    plan.is_absolute = known.each_as == RIDGE_VOLUME_ABSOLUTE;
    rl_mesh_job made;
    RL_TRY(rl_volume_job(context, &plan, &made));
    RL_TRY(rl_run(context, &made.job));
    return result ? give_sums(context, totals, 6 / cube, result) : RIDGE_OK;
}
