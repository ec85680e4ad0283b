/* Adding up the shells: into the solid's moments, and into bodies. A body is a shell at an even
 * depth, less the cavities directly within it. */
#include "ops/mesh/solid.h"

/* A shell's volume terms about `reference`, by the parallel axis theorem, with the sign that its
 * depth gives it. */
static void move_terms(const rl_shell *shell, const double reference[3],
                       double moved[RL_MESH_TERMS]) {
    const double *terms = shell->sums.terms, *first = terms + RL_FIRST_MOMENT;
    const double sign = rl_is_inward(shell) == shell->depth % 2 ? 1 : -1, d = terms[RL_DETERMINANT];
    double offset[3];
    rl_subtract(shell->reference, reference, offset);
    memset(moved, 0, RL_MESH_TERMS * sizeof *moved);
    moved[RL_DETERMINANT] = sign * d;
    moved[RL_TWICE_AREA] = terms[RL_TWICE_AREA];
    for (int i = 0; i < 3; i++) {
        moved[RL_FIRST_MOMENT + i] = sign * (first[i] + 4 * d * offset[i]);
        for (int step = 0; step < 2; step++) {
            const int j = (i + step) % 3, at = RL_SECOND_MOMENT + 3 * step + i;
            moved[at] = sign * (terms[at] + 5 * (first[i] * offset[j] + first[j] * offset[i]) +
                                20 * d * offset[i] * offset[j]);
        }
    }
}

static bool is_body(const rl_shell *shell) {
    return shell->has_volume && shell->depth % 2 == 0;
}

/* The shell of the body that each shell is a part of. */
static ridge_status find_owners(const rl_solid *solid, uint32_t *owners) {
    const rl_shell *shells = solid->shells;
    for (uint32_t s = 0; s < solid->shell_count; s++)
        owners[s] = is_body(&shells[s]) ? s : RL_NONE;
    for (uint32_t s = 0; s < solid->shell_count; s++) {
        RL_TRY(rl_poll_at(solid->team, s));
        uint32_t known = s; /* Duplicates of a cavity are each other's parents. */
        while (shells[s].has_volume && owners[known] == RL_NONE)
            known = shells[known].parent;
        for (uint32_t at = s; at != known; at = shells[at].parent)
            owners[at] = owners[known];
    }
    return RIDGE_OK;
}

/* Until finish_body, `volume`, `area` and `centroid` hold sums of terms. */
static void add_to_body(const rl_shell *shell, const rl_shell *owner, ridge_mesh_body *body) {
    double terms[RL_MESH_TERMS];
    move_terms(shell, owner->reference, terms);
    body->triangles += shell->count;
    body->cavities += shell != owner;
    body->volume += terms[RL_DETERMINANT];
    body->area += terms[RL_TWICE_AREA];
    for (int axis = 0; axis < 3; axis++)
        body->centroid[axis] += terms[RL_FIRST_MOMENT + axis];
}

static void finish_body(const rl_shell *shell, double scale, ridge_mesh_body *body) {
    for (int axis = 0; axis < 3; axis++) {
        const double offset = body->volume > 0 ? body->centroid[axis] / (4 * body->volume) : NAN;
        body->centroid[axis] = scale * (shell->reference[axis] + offset);
        body->bounds[0][axis] = scale * shell->sums.lowest[axis] + 0.0;
        body->bounds[1][axis] = scale * shell->sums.highest[axis] + 0.0;
    }
    body->volume = body->volume / 6 * scale * scale * scale;
    body->area = body->area / 2 * scale * scale;
}

static ridge_status list_bodies(rl_solid *solid, const uint32_t *owners, double scale,
                                ridge_mesh_properties *p) {
    ridge_context *context = solid->team->context;
    const rl_shell *shells = solid->shells;
    uint32_t *numbers;
    RL_ARENA_ALLOC(&solid->arena, numbers, solid->shell_count);
    RL_TRY(rl_reserve(context, &context->operation_scratch,
                      solid->shell_count * (int64_t)sizeof(ridge_mesh_body)));
    ridge_mesh_body *bodies = context->operation_scratch.data;
    for (uint32_t s = 0; s < solid->shell_count; s++) {
        RL_TRY(rl_poll_at(solid->team, s));
        numbers[s] = (uint32_t)p->body_count;
        if (owners[s] == s)
            bodies[p->body_count++] = (ridge_mesh_body){.first_triangle = shells[s].seed,
                                                        .is_inside_out = shells[s].is_inside_out,
                                                        .overlaps = -1};
    }
    for (uint32_t s = 0; s < solid->shell_count; s++) {
        RL_TRY(rl_poll_at(solid->team, s));
        if (owners[s] == RL_NONE)
            continue;
        ridge_mesh_body *body = &bodies[numbers[owners[s]]];
        add_to_body(&shells[s], &shells[owners[s]], body);
        if (shells[s].overlaps != RL_NONE && (body->overlaps < 0 || owners[s] == s))
            body->overlaps = numbers[owners[shells[s].overlaps]];
    }
    for (uint32_t s = 0; s < solid->shell_count; s++)
        if (owners[s] == s)
            finish_body(&shells[s], scale, &bodies[numbers[s]]);
    p->bodies = p->body_count ? bodies : NULL;
    return RIDGE_OK;
}

ridge_status rl_sum_bodies(rl_solid *solid, const double reference[3],
                           const ridge_mesh_options *options, double terms[RL_MESH_TERMS],
                           ridge_mesh_properties *p) {
    rl_dd totals[RL_MESH_TERMS] = {0};
    for (uint32_t s = 0; s < solid->shell_count; s++) {
        RL_TRY(rl_poll_at(solid->team, s));
        const rl_shell *shell = &solid->shells[s];
        if (!shell->has_volume)
            continue;
        move_terms(shell, reference, terms);
        for (int i = 0; i < RL_MESH_TERMS; i++)
            rl_accumulate(&totals[i], terms[i]);
        p->inside_out_shells += shell->is_inside_out;
        p->has_overlap |= shell->overlaps != RL_NONE;
    }
    for (int i = 0; i < RL_MESH_TERMS; i++)
        terms[i] = rl_dd_value(totals[i]);
    if (!options->list_bodies || !solid->shell_count)
        return RIDGE_OK;
    uint32_t *owners;
    RL_ARENA_ALLOC(&solid->arena, owners, solid->shell_count);
    RL_TRY(find_owners(solid, owners));
    return list_bodies(solid, owners, options->scale, p);
}
