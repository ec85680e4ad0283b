/* Which side of each patch the solid is on, where bodies share edges and are not wound alike.
 *
 * About an edge of bodies that only touch, solid and void alternate, and two faces that coincide
 * have solid on both sides. Each ring thus gives equations modulo 2 in the patches' orientations,
 * which a union-find with parities solves.
 *
 * The answer is then checked, for each assembly of patches that rings join: its wedges alternate,
 * its volume is not negative, each body is wound one way, and no void in it could as well be the
 * common part of two bodies. An assembly that fails is left as it is wound, where its nested wedges
 * or its miswound edges deny it a volume. */
#include "ops/mesh/rings.h"

/* Partitions of the patches. */
enum {
    ORIENTATIONS, /* Those that equations relate. */
    ASSEMBLIES,
    BODIES,  /* Joined across wedges of solid. */
    VOIDS,   /* Joined across wedges of void that have a width. */
    POCKETS, /* The same in an assembly that is refused, where sheets may stand in the void. */
    PARTITIONS,
};

typedef struct link {
    uint32_t parent; /* Never a later patch. */
    bool differs;    /* From that, in its orientation. */
} link;

typedef struct sums {
    double determinant;
    uint64_t edge_hash;
} sums;

typedef struct patch {
    link links[PARTITIONS];
    sums own, total; /* The second is of a set, at its root. */
    bool is_inward;
    /* At the root of a set. */
    bool has_lone_face, is_refused, is_walled_by_two, cannot_be_overlap;
    bool is_sheet;
} patch;

/* Patch 0 stands for the outward orientation, so the fins' patches count from 1. */
enum { OUTWARD = 0 };

typedef struct orienting {
    rl_rings *rings;
    patch *patches;
    uint32_t count;
} orienting;

/* With path halving. */
static link find(const orienting *o, int partition, uint32_t index) {
    link found = {index};
    for (link *at; (at = &o->patches[found.parent].links[partition])->parent != found.parent;) {
        const link above = o->patches[at->parent].links[partition];
        *at = (link){above.parent, at->differs != above.differs};
        found = (link){at->parent, found.differs != at->differs};
    }
    return found;
}

static patch *root_of(const orienting *o, int partition, uint32_t index) {
    return &o->patches[find(o, partition, index).parent];
}

/* An equation that contradicts the others is dropped. The check finds that it does not hold. */
static void join(const orienting *o, int partition, uint32_t a, uint32_t b, bool differ) {
    const link x = find(o, partition, a), y = find(o, partition, b);
    if (x.parent != y.parent)
        o->patches[rl_max(x.parent, y.parent)].links[partition] =
            (link){(uint32_t)rl_min(x.parent, y.parent), differ ^ x.differs ^ y.differs};
}

typedef void ring_visitor(const orienting *o, rl_fin *ring, uint32_t length);

static ridge_status for_each_ring(const orienting *o, ring_visitor *visit) {
    for (uint32_t first = 0, length, step = 0; first < o->rings->count; first += length) {
        RL_TRY(rl_poll_at(o->rings->solid->team, step++));
        length = rl_ring_length(o->rings, first);
        visit(o, o->rings->fins + first, length);
    }
    return RIDGE_OK;
}

static ridge_status measure_patches(const orienting *o) {
    const rl_solid *solid = o->rings->solid;
    for (uint32_t i = 0; i < o->count; i++) {
        RL_TRY(rl_poll_at(solid->team, i));
        o->patches[i] = (patch){{{i}, {i}, {i}, {i}, {i}}};
    }
    rl_triangle first, t;
    rl_load_triangle(&solid->source, 0, &first);
    for (uint32_t i = 0; i < solid->triangles; i++) {
        RL_TRY(rl_poll_at(solid->team, i));
        if (solid->shell_of[i] == RL_NONE)
            continue;
        double normal[3];
        sums *own = &o->patches[solid->shell_of[i] + 1].own;
        rl_load_triangle(&solid->source, i, &t);
        rl_normal(&t, normal);
        own->determinant += rl_height(t.at[0], first.at[0], normal);
        own->edge_hash += rl_hash_edges(&t);
    }
    return RIDGE_OK;
}

/* Sets each set's `total`, of its patches as they are wound or as they are to be. */
static ridge_status add_up(const orienting *o, int partition, bool as_wound) {
    for (uint32_t i = 0; i < o->count; i++) {
        RL_TRY(rl_poll_at(o->rings->solid->team, i));
        patch *p = &o->patches[i], *root = root_of(o, partition, i);
        const bool turns = p->is_inward && !as_wound;
        p->total = (sums){0};
        root->total.determinant += turns ? -p->own.determinant : p->own.determinant;
        root->total.edge_hash += turns ? -p->own.edge_hash : p->own.edge_hash;
    }
    return RIDGE_OK;
}

/* Whether a void's walls close around it. */
static bool is_enclosed(const patch *root) {
    return !root->total.edge_hash && root->total.determinant < 0;
}

static bool coincides_with_next(const rl_fin *ring, uint32_t length, uint32_t i) {
    return i + 1 < length && ring[i].angle == ring[i + 1].angle;
}

/* Back to the fins' own winding. */
static void prepare_ring(const orienting *o, rl_fin *ring, uint32_t length) {
    for (rl_fin *fin = ring; fin < ring + length; fin++) {
        fin->patch = o->rings->solid->shell_of[fin->side / 3] + 1;
        fin->opens ^= fin->is_turned;
        fin->is_turned = false;
        join(o, ASSEMBLIES, ring->patch, fin->patch, false);
    }
}

static void add_equations(const orienting *o, rl_fin *ring, uint32_t length) {
    uint32_t start = 0;
    while (start < length && !coincides_with_next(ring, length, start))
        start++;
    /* Without two faces that coincide, the fins are only known to alternate. */
    const uint32_t anchor = start < length ? OUTWARD : ring->patch;
    bool is_solid = start < length || !ring->opens;
    for (uint32_t step = 0; step < length; step++) {
        const uint32_t i = (start + step) % length;
        const rl_fin *fin = &ring[i];
        if (!coincides_with_next(ring, length, i)) {
            is_solid = !is_solid;
            join(o, ORIENTATIONS, fin->patch, anchor, fin->opens != is_solid);
            continue;
        }
        join(o, ORIENTATIONS, fin->patch, fin[1].patch, fin->opens == fin[1].opens);
        step++;
        if (o->rings->has_stray_triangles || fin->opens == fin[1].opens)
            continue;
        /* These two are wound alike, and as the body before them is. If its other face is one of
         * two that run the same way, then that way tells its winding. */
        const rl_fin *before = &ring[i ? i - 1 : length - 1];
        if (before > ring && before[-1].angle == before->angle && before[-1].opens == before->opens)
            join(o, ORIENTATIONS, fin->patch, OUTWARD, !before->opens);
        else
            join(o, ORIENTATIONS, fin->patch, before->patch, false);
    }
}

static void note_lone_faces(const orienting *o, rl_fin *ring, uint32_t length) {
    for (uint32_t i = 0; i < length; i++)
        if (coincides_with_next(ring, length, i))
            i++;
        else
            root_of(o, ORIENTATIONS, ring[i].patch)->has_lone_face = true;
}

/* A set that is free to turn as a whole is either a surface, which has the solid within, or the two
 * layers between bodies, which have any gap within. */
static ridge_status solve(const orienting *o) {
    const rl_team *team = o->rings->solid->team;
    RL_TRY(for_each_ring(o, add_equations));
    RL_TRY(for_each_ring(o, note_lone_faces));
    for (uint32_t i = 0; i < o->count; i++) {
        RL_TRY(rl_poll_at(team, i));
        o->patches[i].is_inward = find(o, ORIENTATIONS, i).differs;
    }
    RL_TRY(add_up(o, ORIENTATIONS, false));
    for (uint32_t i = 0; i < o->count; i++) {
        RL_TRY(rl_poll_at(team, i));
        const patch *root = root_of(o, ORIENTATIONS, i);
        if (root != &o->patches[OUTWARD])
            o->patches[i].is_inward ^= root->has_lone_face == (root->total.determinant < 0);
    }
    return RIDGE_OK;
}

static void turn_ring(const orienting *o, rl_fin *ring, uint32_t length) {
    for (rl_fin *fin = ring; fin < ring + length; fin++) {
        fin->opens ^= fin->is_turned != o->patches[fin->patch].is_inward;
        fin->is_turned = o->patches[fin->patch].is_inward;
    }
    rl_sort_ring(ring, length);
}

static void check_ring(const orienting *o, rl_fin *ring, uint32_t length) {
    turn_ring(o, ring, length);
    bool is_sound = rl_alternates(ring, length);
    for (uint32_t i = 0; i < length; i++) {
        const rl_fin *fin = &ring[i], *next = &ring[(i + 1) % length];
        if (fin->opens)
            is_sound &= fin->is_turned == next->is_turned || o->rings->has_stray_triangles;
        if (!coincides_with_next(ring, length, i))
            join(o, fin->opens ? BODIES : VOIDS, fin->patch, next->patch, false);
    }
    root_of(o, ASSEMBLIES, ring->patch)->is_refused |= !is_sound;
}

/* The common part of two bodies that are wound opposite ways has the winding number of a void. If
 * they cross along shared edges, the same triangles bound that void and bodies around it. Those of
 * one winding must then be parts of one body, so no wall may stand between two of them. With stray
 * triangles, any two bodies may be wound opposite ways. */
static void examine_voids(const orienting *o, rl_fin *ring, uint32_t length) {
    for (uint32_t i = 0; i < length; i++) {
        const rl_fin *fin = &ring[i], *next = &ring[(i + 1) % length];
        if (fin->opens || coincides_with_next(ring, length, i))
            continue;
        patch *hollow = root_of(o, VOIDS, fin->patch);
        if (o->rings->has_stray_triangles)
            hollow->is_walled_by_two |=
                root_of(o, BODIES, fin->patch) != root_of(o, BODIES, next->patch);
        else if (fin->is_turned != next->is_turned)
            hollow->is_walled_by_two = true;
        else if (length == 4 && coincides_with_next(ring, length, (i + 2) % length))
            hollow->cannot_be_overlap = true;
    }
}

static ridge_status check(const orienting *o) {
    const rl_team *team = o->rings->solid->team;
    RL_TRY(for_each_ring(o, check_ring));
    RL_TRY(for_each_ring(o, examine_voids));
    RL_TRY(add_up(o, VOIDS, false));
    for (uint32_t i = 0; i < o->count; i++) {
        RL_TRY(rl_poll_at(team, i));
        const patch *p = &o->patches[i];
        if (p->is_walled_by_two && !p->cannot_be_overlap && is_enclosed(p))
            root_of(o, ASSEMBLIES, i)->is_refused = true;
    }
    RL_TRY(add_up(o, ASSEMBLIES, false));
    for (uint32_t i = 0; i < o->count; i++) {
        RL_TRY(rl_poll_at(team, i));
        patch *p = &o->patches[i];
        p->is_refused |= p->total.edge_hash || p->total.determinant < 0;
    }
    return RIDGE_OK;
}

/* The void is at the lowest level between angles. Of the fins at an angle, the first faces the
 * wedge that follows and the last the one before. */
static void join_pockets(const orienting *o, const rl_fin *ring, uint32_t length) {
    int64_t level = 0, lowest = 0, highest = 0;
    for (uint32_t i = 0; i < length; i++) {
        level += ring[i].opens ? 1 : -1;
        if (!coincides_with_next(ring, length, i)) {
            lowest = rl_min(lowest, level);
            highest = rl_max(highest, level);
        }
    }
    level = 0;
    for (uint32_t i = 0, first = 0; i < length; i++) {
        level += ring[i].opens ? 1 : -1;
        if (coincides_with_next(ring, length, i))
            continue;
        uint32_t last = (i + 1) % length;
        while (coincides_with_next(ring, length, last))
            last++;
        if (level == lowest) {
            join(o, POCKETS, ring[first].patch, ring[last].patch, false);
            o->patches[ring[first].patch].is_sheet |= i > first && lowest < highest;
        }
        first = i + 1;
    }
}

static ridge_status find_pockets(const orienting *o) {
    rl_solid *solid = o->rings->solid;
    RL_TRY(add_up(o, POCKETS, false));
    for (uint32_t i = 0; i < o->count; i++) {
        RL_TRY(rl_poll_at(solid->team, i));
        solid->has_pocket |= o->patches[i].is_sheet && is_enclosed(root_of(o, POCKETS, i));
    }
    return RIDGE_OK;
}

static void finish_ring(const orienting *o, rl_fin *ring, uint32_t length) {
    if (root_of(o, ASSEMBLIES, ring->patch)->is_refused) {
        turn_ring(o, ring, length);
        join_pockets(o, ring, length);
    }
    if (!rl_alternates(ring, length))
        o->rings->has_nested_wedges = true;
}

ridge_status rl_orient_patches(rl_rings *rings, rl_arena *scratch, bool *is_inward) {
    orienting o = {rings, .count = rings->solid->shell_count + 1};
    RL_ARENA_ALLOC(scratch, o.patches, o.count);
    RL_TRY(measure_patches(&o));
    RL_TRY(for_each_ring(&o, prepare_ring));
    RL_TRY(solve(&o));
    RL_TRY(check(&o));
    RL_TRY(add_up(&o, ASSEMBLIES, true));
    for (uint32_t i = 1; i < o.count; i++) {
        RL_TRY(rl_poll_at(rings->solid->team, i));
        const patch *assembly = root_of(&o, ASSEMBLIES, i);
        if (is_inward)
            is_inward[i - 1] =
                o.patches[i].is_inward && !assembly->is_refused && assembly->total.edge_hash;
        if (assembly->is_refused)
            o.patches[i].is_inward = assembly->total.determinant < 0;
    }
    rings->has_nested_wedges = false;
    RL_TRY(for_each_ring(&o, finish_ring));
    return find_pockets(&o);
}
