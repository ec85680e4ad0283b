/* Pairing the sides of an edge that has more than two, as where bodies touch.
 *
 * The shells so far are patches, joined by manifold edges. A side's mate is sought within the least
 * part of the mesh that is known to be closed: its patch, or else its stretch of consecutive
 * triangles, since most files list one body after another.
 *
 * Sides that this leaves in doubt are sorted by their angle about the edge. Each opens or closes a
 * wedge of solid, according to its direction, and they are matched as brackets are. Every shell
 * then bounds one level of the winding number, so none crosses another there. */
#include "ops/mesh/solid.h"

#include <stdlib.h>

enum { TRIANGLES_AT_ONCE = 2048, SHORT_RING = 24 };

/* A triangle as it stands about an edge. */
typedef struct fin {
    double ends[2][3], tip[3];
    double angle, doubt; /* How far the tolerance could turn it. */
    uint32_t side, patch;
    uint32_t below; /* In the stack of open wedges. */
    bool opens;
} fin;

typedef struct pairing {
    rl_solid *solid;
    uint64_t *hashes; /* Of each triangle's edges. */
    uint32_t *parts;  /* Each triangle's closed part. */
    uint32_t *enclosing;
    atomic_bool needs_check; /* Wedges nest, or faces coincide. */
    /* For each thread. */
    uint64_t *rings;
    fin *fins;
} pairing;

static void hash_triangle(void *argument, uint32_t triangle, rl_worker *worker) {
    (void)worker;
    const pairing *p = argument;
    rl_triangle t;
    rl_load_triangle(&p->solid->source, triangle, &t);
    p->hashes[triangle] = rl_hash_edges(&t);
    memset(&p->enclosing[3 * triangle], 0xff, 3 * sizeof *p->enclosing);
}

static bool is_planar(const rl_solid *solid, uint32_t first, uint32_t end) {
    rl_triangle base, t;
    double normal[3];
    rl_load_triangle(&solid->source, first, &base);
    rl_normal(&base, normal);
    const double margin = fmin(solid->tolerance, 1e-4 * sqrt(rl_normalize(normal)));
    for (uint32_t i = end - 1; i > first; i--) {
        rl_load_triangle(&solid->source, i, &t);
        for (int corner = 0; corner < 3; corner++)
            if (fabs(rl_height(t.at[corner], base.at[0], normal)) > margin)
                return false;
    }
    return true;
}

/* A stretch ends where the running sum of the edges' hashes is back at 0. A face that is followed
 * by its own back does that too, but is no body. */
static ridge_status find_closed_parts(pairing *p, rl_arena *scratch) {
    const rl_solid *solid = p->solid;
    uint64_t *patch_hashes, running = 0;
    RL_ARENA_ALLOC(scratch, patch_hashes, solid->shell_count);
    memset(patch_hashes, 0, solid->shell_count * sizeof *patch_hashes);
    for (uint32_t t = 0; t < solid->triangles; t++) {
        RL_TRY(rl_poll_at(solid->team, t));
        if (solid->shell_of[t] != RL_NONE)
            patch_hashes[solid->shell_of[t]] += p->hashes[t];
    }
    for (uint32_t t = 0, first = 0, stretch = solid->shell_count; t < solid->triangles; t++) {
        RL_TRY(rl_poll_at(solid->team, t));
        const uint32_t patch = solid->shell_of[t];
        p->parts[t] = patch != RL_NONE && !patch_hashes[patch] ? patch : stretch;
        running += p->hashes[t];
        if (!running) {
            stretch += !is_planar(solid, first, t + 1);
            first = t + 1;
        }
    }
    return RIDGE_OK;
}

static void pair(rl_solid *solid, uint32_t side, uint32_t other) {
    solid->across[side] = other;
    solid->across[other] = side;
    rl_unite(solid, side / 3, other / 3);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_points(const double a[3], const double b[3]) {
    const int axis = a[0] != b[0] ? 0 : a[1] != b[1] ? 1 : 2;
    return COMPARE(a[axis], b[axis]);
}

static int by_edge(const void *left, const void *right) {
    const fin *a = left, *b = right;
    const int order = compare_points(a->ends[0], b->ends[0]);
    return order ? order : compare_points(a->ends[1], b->ends[1]);
}

/* Where faces coincide, one wedge closes before the next opens, which is how bodies touch. Those
 * that face the same way are layered by patch, so that all their edges agree. */
static int by_angle(const void *left, const void *right) {
    const fin *a = left, *b = right;
    if (a->angle != b->angle)
        return COMPARE(a->angle, b->angle);
    if (a->opens != b->opens)
        return COMPARE(a->opens, b->opens);
    const int order =
        a->patch != b->patch ? COMPARE(a->patch, b->patch) : COMPARE(a->side, b->side);
    return a->opens ? order : -order;
}

static void sort_radially(const rl_solid *solid, fin *fins, uint32_t count) {
    double along[3], u[3], v[3], least[3] = {0};
    rl_subtract(fins->ends[1], fins->ends[0], along);
    rl_normalize(along);
    least[fabs(along[0]) < 0.5 ? 0 : fabs(along[1]) < 0.5 ? 1 : 2] = 1;
    rl_cross(along, least, u);
    rl_normalize(u);
    rl_cross(along, u, v);
    for (fin *f = fins; f < fins + count; f++) {
        const double x = rl_height(f->tip, f->ends[0], u), y = rl_height(f->tip, f->ends[0], v);
        f->angle = atan2(y, x);
        f->doubt = rl_lesser(solid->tolerance / sqrt(x * x + y * y), 0.02);
    }
    qsort(fins, count, sizeof *fins, by_angle);
    /* Fins that cannot be told apart get one angle, across the turn from pi to -pi too. */
    double previous = fins[0].angle;
    const bool wraps =
        previous + 2 * M_PI - fins[count - 1].angle <= fins[0].doubt + fins[count - 1].doubt;
    for (uint32_t i = 1; i < count; i++) {
        const double angle = fins[i].angle;
        if (angle - previous <= fins[i].doubt + fins[i - 1].doubt)
            fins[i].angle = fins[i - 1].angle;
        previous = angle;
    }
    const double last = fins[count - 1].angle;
    for (uint32_t i = count - 1; wraps && i && fins[i].angle == last; i--)
        fins[i].angle = fins[0].angle;
    qsort(fins, count, sizeof *fins, by_angle);
}

static void match_wedges(pairing *p, fin *fins, uint32_t count) {
    int64_t level = 0, lowest = 0;
    uint32_t start = 0, top = RL_NONE, flag = RL_NO_FACES_COINCIDE;
    for (uint32_t i = 0; i < count; i++) {
        if (i && fins[i].angle == fins[i - 1].angle) {
            flag = 0;
            if (fins[i].opens && !fins[i - 1].opens)
                p->enclosing[fins[i - 1].side] = fins[i].side / 3 | RL_FACE_TO_FACE;
        }
        level += fins[i].opens ? 1 : -1;
        if (level < lowest) {
            lowest = level;
            start = i + 1;
        }
    }
    if (!flag && !p->needs_check)
        p->needs_check = true;
    for (uint32_t step = 0; step < count; step++) {
        const uint32_t i = (uint32_t)(((uint64_t)start + step) % count);
        if (fins[i].opens) {
            if (top != RL_NONE) {
                p->enclosing[fins[i].side] = fins[top].side / 3 | flag;
                p->needs_check = true;
            }
            fins[i].below = top;
            top = i;
        } else if (top != RL_NONE) {
            pair(p->solid, fins[top].side, fins[i].side);
            top = fins[top].below;
        }
    }
}

static void pair_by_angle(pairing *p, const uint64_t *sides, uint32_t count, fin *fins) {
    const rl_solid *solid = p->solid;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t side = (uint32_t)sides[i];
        rl_triangle t;
        rl_load_triangle(&solid->source, side / 3, &t);
        const double *from = t.at[side % 3], *to = t.at[(side + 1) % 3];
        const bool is_backward = compare_points(from, to) > 0;
        fins[i] = (fin){.side = side,
                        .patch = solid->shell_of[side / 3],
                        .opens = is_backward != solid->is_mostly_inward};
        memcpy(fins[i].ends[is_backward], from, sizeof fins->tip);
        memcpy(fins[i].ends[!is_backward], to, sizeof fins->tip);
        memcpy(fins[i].tip, t.at[(side + 2) % 3], sizeof fins->tip);
    }
    qsort(fins, count, sizeof *fins, by_edge);
    for (uint32_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !by_edge(&fins[first], &fins[end]);)
            end++;
        sort_radially(solid, fins + first, end - first);
        match_wedges(p, fins + first, end - first);
    }
}

static int by_value(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void pair_ring(pairing *p, uint32_t leader, int thread) {
    rl_solid *solid = p->solid;
    uint64_t *ring = p->rings + (size_t)thread * solid->longest_ring;
    uint32_t count = 0, side = leader;
    do {
        /* An insertion sort, by part, of what is nearly always a few sides. */
        const uint64_t entry = (uint64_t)p->parts[side / 3] << 32 | side;
        uint32_t at = count++;
        for (; at && count <= SHORT_RING && ring[at - 1] > entry; at--)
            ring[at] = ring[at - 1];
        ring[at] = entry;
        const uint32_t next = solid->across[side];
        solid->across[side] = RL_NONE;
        side = next;
    } while (side != leader);
    if (count > SHORT_RING)
        qsort(ring, count, sizeof *ring, by_value);
    for (uint32_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && ring[end] >> 32 == ring[first] >> 32;)
            end++;
        if (end - first == 2)
            pair(solid, (uint32_t)ring[first], (uint32_t)ring[first + 1]);
        else
            pair_by_angle(p, ring + first, end - first,
                          p->fins + (size_t)thread * solid->longest_ring);
    }
}

static void pair_led_rings(void *argument, uint32_t triangle, rl_worker *worker) {
    pairing *p = argument;
    for (uint32_t side = 0; side < 3; side++)
        if (p->solid->marks[triangle] & RL_LEADS_RING << side && !rl_should_stop(worker))
            pair_ring(p, 3 * triangle + side, worker->thread);
}

static ridge_status pair_all(rl_solid *solid, rl_arena *scratch) {
    rl_team *team = solid->team;
    pairing p = {solid};
    RL_ARENA_ALLOC(&solid->arena, p.enclosing, 3 * (int64_t)solid->triangles);
    RL_ARENA_ALLOC(scratch, p.hashes, solid->triangles);
    RL_ARENA_ALLOC(scratch, p.parts, solid->triangles);
    RL_ARENA_ALLOC(scratch, p.rings, (int64_t)team->threads * solid->longest_ring);
    RL_ARENA_ALLOC(scratch, p.fins, (int64_t)team->threads * solid->longest_ring);
    RL_TRY(rl_for_each(team, hash_triangle, &p, solid->triangles, TRIANGLES_AT_ONCE));
    RL_TRY(find_closed_parts(&p, scratch));
    RL_TRY(rl_for_each(team, pair_led_rings, &p, solid->triangles, TRIANGLES_AT_ONCE));
    solid->enclosing = p.needs_check ? p.enclosing : NULL;
    return RIDGE_OK;
}

ridge_status rl_pair_rings(rl_solid *solid) {
    rl_arena scratch = {solid->team->context};
    const ridge_status status = pair_all(solid, &scratch);
    rl_arena_clear(&scratch);
    return status;
}
