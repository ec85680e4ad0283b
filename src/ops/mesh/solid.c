#include "ops/mesh/solid.h"

#include "ops/mesh/rings.h"

#include <float.h>

/* Bodies that were made to touch reach into each other by the rounding of their coordinates. Most
 * have been through f32 or seven decimal digits, whatever their type is now. */
static void set_tolerances(rl_solid *solid, const rl_surface *surface, bool was_f32) {
    const double largest = rl_largest_coordinate(surface);
    const double extent = rl_extent(surface->lowest, surface->highest);
    solid->least_tolerance = 16 * DBL_EPSILON * largest;
    solid->tolerance = 8 * FLT_EPSILON * fmin(largest, extent) +
                       (was_f32 ? 2 * FLT_EPSILON * largest : solid->least_tolerance);
}

/* The usual mesh needs no second pass over its coordinates. */
static void take_as_one_shell(rl_shell *shell, const rl_surface *surface) {
    memcpy(shell->reference, surface->reference, sizeof shell->reference);
    shell->sums = rl_block_of(surface);
    shell->has_volume = rl_encloses_volume(&shell->sums);
    shell->is_inside_out = shell->has_volume && rl_is_inward(shell);
}

static ridge_status find_patches(rl_solid *solid, const rl_mesh_source *source,
                                 const rl_surface *surface, bool was_f32) {
    solid->arena.context = solid->team->context;
    solid->source = *source;
    solid->triangles = (uint32_t)source->rows;
    solid->is_mostly_inward = rl_dd_value(surface->terms[RL_DETERMINANT]) < 0;
    set_tolerances(solid, surface, was_f32);
    solid->team->fraction = 0.5;
    RL_TRY(rl_pair_sides(solid));
    return rl_number_shells(solid);
}

ridge_status rl_find_stray_patches(rl_solid *solid, const rl_mesh_source *source,
                                   const rl_surface *surface, bool was_f32, bool **is_stray) {
    RL_TRY(find_patches(solid, source, surface, was_f32));
    RL_ARENA_ALLOC(&solid->arena, *is_stray, solid->shell_count);
    memset(*is_stray, 0, solid->shell_count * sizeof **is_stray);
    if (!solid->longest_ring)
        return RIDGE_OK;
    rl_rings rings = {solid, .has_stray_triangles = true};
    RL_TRY(rl_gather_rings(&rings, &solid->arena));
    return rl_orient_patches(&rings, &solid->arena, *is_stray);
}

ridge_status rl_find_solid(rl_solid *solid, const rl_mesh_source *source, const rl_surface *surface,
                           bool was_f32) {
    RL_TRY(find_patches(solid, source, surface, was_f32));
    if (solid->longest_ring && solid->shell_count > 1) {
        RL_TRY(rl_pair_rings(solid));
        RL_TRY(rl_number_shells(solid));
    }
    if (!solid->shell_count)
        return RIDGE_OK;
    RL_TRY(rl_list_shells(solid));
    if (solid->shell_count == 1 && !solid->enclosing) {
        take_as_one_shell(solid->shells, surface);
        return RIDGE_OK;
    }
    solid->team->fraction = 0.7;
    bool are_apart;
    RL_TRY(rl_measure_if_apart(solid, &are_apart));
    if (are_apart)
        return RIDGE_OK;
    RL_TRY(rl_measure_shells(solid));
    solid->team->fraction = 0.9;
    return rl_nest_shells(solid);
}

void rl_free_solid(rl_solid *solid) {
    rl_arena_clear(&solid->arena);
}
