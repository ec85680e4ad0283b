/* Pairing the sides of an edge that has more than two. In their radial order each opens or closes a
 * wedge of solid, and they are matched as brackets are. Every shell then bounds one level of the
 * winding number, so none crosses another there.
 *
 * Wedges nest only if the bodies overlap, have sheets, or are wound different ways. The last is
 * undone first. */
#include "ops/mesh/rings.h"

enum { FINS_AT_ONCE = 4096 };

/* The fins that are open form a stack, which is linked through their sides' `across`. */
static void match_wedges(void *argument, uint32_t first, rl_worker *worker) {
    (void)worker;
    const rl_rings *rings = argument;
    const rl_fin *ring = rings->fins + first;
    if (!ring->is_first)
        return;
    rl_solid *solid = rings->solid;
    const uint32_t length = rl_ring_length(rings, first);
    int64_t level = 0, lowest = 0;
    uint32_t start = 0, top = RL_NONE;
    for (uint32_t i = 0; i < length; i++) {
        level += ring[i].opens ? 1 : -1;
        if (level < lowest) {
            lowest = level;
            start = i + 1;
        }
    }
    for (uint32_t step = 0; step < length; step++) {
        const rl_fin *fin = &ring[((uint64_t)start + step) % length];
        if (fin->opens) {
            if (top != RL_NONE)
                solid->enclosing[fin->side] = top / 3;
            solid->across[fin->side] = top;
            top = fin->side;
        } else if (top != RL_NONE) {
            const uint32_t below = solid->across[top];
            rl_pair(solid, top, fin->side);
            top = below;
        }
    }
    for (uint32_t below; top != RL_NONE; top = below) {
        below = solid->across[top];
        solid->across[top] = RL_NONE;
    }
}

static ridge_status pair_all(rl_solid *solid, rl_arena *scratch) {
    rl_rings rings = {solid};
    RL_TRY(rl_gather_rings(&rings, scratch));
    if (rings.has_nested_wedges) {
        RL_TRY(rl_number_shells(solid));
        RL_TRY(rl_orient_patches(&rings, scratch, NULL));
    }
    if (rings.has_nested_wedges) {
        const int64_t sides = 3 * (int64_t)solid->triangles;
        RL_ARENA_ALLOC(&solid->arena, solid->enclosing, sides);
        RL_TRY(rl_fill_bytes(solid->team, solid->enclosing, 0xff,
                             sides * (int64_t)sizeof *solid->enclosing));
    }
    return rl_for_each(solid->team, match_wedges, &rings, rings.count, FINS_AT_ONCE);
}

ridge_status rl_pair_rings(rl_solid *solid) {
    rl_arena scratch = {solid->team->context};
    const ridge_status status = pair_all(solid, &scratch);
    rl_arena_clear(&scratch);
    return status;
}
