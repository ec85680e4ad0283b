/* Sorting the sides of each edge that has more than two, as where bodies touch.
 *
 * The shells so far are patches, joined by manifold edges. A side's mate is sought within the least
 * part of the mesh that is known to be closed: its patch, or else its stretch of consecutive
 * triangles, since most files list one body after another. The sides that this leaves in doubt are
 * sorted by their angle about the edge. */
#include "ops/mesh/rings.h"

#include <stdlib.h>

enum { TRIANGLES_AT_ONCE = 2048, SHORT_RING = 24 };

/* A fin's place in space. */
typedef struct placed_fin {
    double ends[2][3], tip[3];
    double angle, doubt; /* How far the tolerance could turn it. */
    rl_fin fin;
} placed_fin;

typedef struct gathering {
    rl_rings *rings;
    uint64_t *hashes; /* Of each triangle's edges. */
    uint32_t *parts;  /* Each triangle's closed part. */
    /* For each thread. */
    uint64_t *sides;
    placed_fin *placed;
} gathering;

/* Edges cancel in pairs under XOR, whichever way they run. */
static uint64_t hash_undirected_edges(const rl_triangle *t) {
    const uint64_t a = rl_hash_point(t->at[0]), b = rl_hash_point(t->at[1]),
                   c = rl_hash_point(t->at[2]);
    return rl_mix(a + b) ^ rl_mix(b + c) ^ rl_mix(c + a);
}

static void hash_triangle(void *argument, uint32_t triangle, rl_worker *worker) {
    (void)worker;
    const gathering *g = argument;
    const rl_solid *solid = g->rings->solid;
    rl_triangle t;
    rl_load_triangle(&solid->source, triangle, &t);
    g->hashes[triangle] = solid->shell_of[triangle] == RL_NONE ? 0
                          : g->rings->has_stray_triangles      ? hash_undirected_edges(&t)
                                                               : rl_hash_edges(&t);
}

static uint64_t add_hash(const gathering *g, uint64_t sum, uint32_t triangle) {
    return g->rings->has_stray_triangles ? sum ^ g->hashes[triangle] : sum + g->hashes[triangle];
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
static ridge_status find_closed_parts(gathering *g, rl_arena *scratch) {
    const rl_solid *solid = g->rings->solid;
    uint64_t *patch_hashes, running = 0;
    RL_ARENA_ALLOC(scratch, patch_hashes, solid->shell_count);
    memset(patch_hashes, 0, solid->shell_count * sizeof *patch_hashes);
    for (uint32_t t = 0; t < solid->triangles; t++) {
        RL_TRY(rl_poll_at(solid->team, t));
        const uint32_t patch = solid->shell_of[t];
        if (patch != RL_NONE)
            patch_hashes[patch] = add_hash(g, patch_hashes[patch], t);
    }
    for (uint32_t t = 0, first = 0, stretch = solid->shell_count; t < solid->triangles; t++) {
        RL_TRY(rl_poll_at(solid->team, t));
        const uint32_t patch = solid->shell_of[t];
        g->parts[t] = patch != RL_NONE && !patch_hashes[patch] ? patch : stretch;
        running = add_hash(g, running, t);
        if (!running) {
            stretch += !is_planar(solid, first, t + 1);
            first = t + 1;
        }
    }
    return RIDGE_OK;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_points(const double a[3], const double b[3]) {
    const int axis = a[0] != b[0] ? 0 : a[1] != b[1] ? 1 : 2;
    return COMPARE(a[axis], b[axis]);
}

static int by_edge(const void *left, const void *right) {
    const placed_fin *a = left, *b = right;
    const int order = compare_points(a->ends[0], b->ends[0]);
    return order ? order : compare_points(a->ends[1], b->ends[1]);
}

static int by_angle(const void *left, const void *right) {
    return COMPARE(((const placed_fin *)left)->angle, ((const placed_fin *)right)->angle);
}

/* Where faces coincide, one wedge closes before the next opens, which is how bodies touch. Those
 * that face the same way are layered by patch, so that all their edges agree. */
static int by_layer(const void *left, const void *right) {
    const rl_fin *a = left, *b = right;
    if (a->angle != b->angle)
        return COMPARE(a->angle, b->angle);
    if (a->opens != b->opens)
        return COMPARE(a->opens, b->opens);
    const int order =
        a->patch != b->patch ? COMPARE(a->patch, b->patch) : COMPARE(a->side, b->side);
    return a->opens ? order : -order;
}

void rl_sort_ring(rl_fin *ring, uint32_t length) {
    qsort(ring, length, sizeof *ring, by_layer);
    for (uint32_t i = 0; i < length; i++)
        ring[i].is_first = !i;
}

static void rank_angles(const rl_solid *solid, placed_fin *fins, uint32_t count) {
    double along[3], u[3], v[3], least[3] = {0};
    rl_subtract(fins->ends[1], fins->ends[0], along);
    rl_normalize(along);
    least[fabs(along[0]) < 0.5 ? 0 : fabs(along[1]) < 0.5 ? 1 : 2] = 1;
    rl_cross(along, least, u);
    rl_normalize(u);
    rl_cross(along, u, v);
    for (placed_fin *f = fins; f < fins + count; f++) {
        const double x = rl_height(f->tip, f->ends[0], u), y = rl_height(f->tip, f->ends[0], v);
        f->angle = atan2(y, x);
        f->doubt = rl_lesser(solid->tolerance / sqrt(x * x + y * y), 0.02);
    }
    qsort(fins, count, sizeof *fins, by_angle);
    /* Fins that cannot be told apart get one rank, across the turn from pi to -pi too. */
    for (uint32_t i = 1; i < count; i++)
        fins[i].fin.angle = fins[i - 1].fin.angle +
                            (fins[i].angle - fins[i - 1].angle > fins[i].doubt + fins[i - 1].doubt);
    const placed_fin last = fins[count - 1];
    if (fins->angle + 2 * M_PI - last.angle <= fins->doubt + last.doubt)
        for (uint32_t i = count - 1; i && fins[i].fin.angle == last.fin.angle; i--)
            fins[i].fin.angle = 0;
}

static void add_ring(rl_rings *rings, placed_fin *placed, uint32_t length) {
    if (length == 2) /* They are mates, however sharp the fold. */
        placed[1].fin.angle = 1;
    else
        rank_angles(rings->solid, placed, length);
    rl_fin *ring = rings->fins + atomic_fetch_add(&rings->count, length);
    for (uint32_t i = 0; i < length; i++)
        ring[i] = placed[i].fin;
    rl_sort_ring(ring, length);
    if (!rings->has_nested_wedges && !rl_alternates(ring, length))
        rings->has_nested_wedges = true;
}

/* The sides may be of several edges, whose hashes collide. */
static void add_rings(rl_rings *rings, const uint64_t *sides, uint32_t count, placed_fin *placed) {
    const rl_solid *solid = rings->solid;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t side = (uint32_t)sides[i];
        rl_triangle t;
        rl_load_triangle(&solid->source, side / 3, &t);
        const double *from = t.at[side % 3], *to = t.at[(side + 1) % 3];
        const bool is_backward = compare_points(from, to) > 0;
        placed[i].fin = (rl_fin){.side = side,
                                 .patch = solid->shell_of[side / 3],
                                 .opens = is_backward != solid->is_mostly_inward,
                                 .is_turned = solid->is_mostly_inward};
        memcpy(placed[i].ends[is_backward], from, sizeof placed->tip);
        memcpy(placed[i].ends[!is_backward], to, sizeof placed->tip);
        memcpy(placed[i].tip, t.at[(side + 2) % 3], sizeof placed->tip);
    }
    qsort(placed, count, sizeof *placed, by_edge);
    for (uint32_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !by_edge(&placed[first], &placed[end]);)
            end++;
        add_ring(rings, placed + first, end - first);
    }
}

static int by_value(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void split_ring(gathering *g, uint32_t leader, int thread) {
    rl_solid *solid = g->rings->solid;
    uint64_t *ring = g->sides + (size_t)thread * solid->longest_ring;
    uint32_t count = 0, side = leader;
    do {
        /* An insertion sort, by part, of what is nearly always a few sides. */
        const uint64_t entry = (uint64_t)g->parts[side / 3] << 32 | side;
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
        if (end - first == 2 && !g->rings->has_stray_triangles)
            rl_pair(solid, (uint32_t)ring[first], (uint32_t)ring[first + 1]);
        else
            add_rings(g->rings, ring + first, end - first,
                      g->placed + (size_t)thread * solid->longest_ring);
    }
}

static void split_led_rings(void *argument, uint32_t triangle, rl_worker *worker) {
    gathering *g = argument;
    for (uint32_t side = 0; side < 3; side++)
        if (g->rings->solid->marks[triangle] & RL_LEADS_RING << side && !rl_should_stop(worker))
            split_ring(g, 3 * triangle + side, worker->thread);
}

ridge_status rl_gather_rings(rl_rings *rings, rl_arena *scratch) {
    const rl_solid *solid = rings->solid;
    rl_team *team = solid->team;
    gathering g = {rings};
    RL_ARENA_ALLOC(scratch, rings->fins, 3 * (int64_t)solid->triangles);
    RL_ARENA_ALLOC(scratch, g.hashes, solid->triangles);
    RL_ARENA_ALLOC(scratch, g.parts, solid->triangles);
    RL_ARENA_ALLOC(scratch, g.sides, (int64_t)team->threads * solid->longest_ring);
    RL_ARENA_ALLOC(scratch, g.placed, (int64_t)team->threads * solid->longest_ring);
    RL_TRY(rl_for_each(team, hash_triangle, &g, solid->triangles, TRIANGLES_AT_ONCE));
    RL_TRY(find_closed_parts(&g, scratch));
    return rl_for_each(team, split_led_rings, &g, solid->triangles, TRIANGLES_AT_ONCE);
}
