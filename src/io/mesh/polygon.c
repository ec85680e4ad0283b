/* Splitting polygons. A fan from the first corner has the right volume, but where a flat polygon's
 * fan folds back it counts some area twice. Such a polygon has its ears cut off instead. */
#include "io/mesh/reader.h"

#include <math.h>
#include <string.h>

/* How far from its plane a flat polygon's corners may be, as a share of its diameter. */
static const double flatness = 1e-4;

static rio_point minus(const rio_point *a, const rio_point *b) {
    return (rio_point){{a->at[0] - b->at[0], a->at[1] - b->at[1], a->at[2] - b->at[2]}};
}

static double dot(rio_point a, rio_point b) {
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

static rio_point normal_of(const rio_point *a, const rio_point *b, const rio_point *c) {
    const rio_point u = minus(b, a), v = minus(c, a);
    rio_point normal;
    for (int i = 0; i < 3; i++)
        normal.at[i] =
            u.at[(i + 1) % 3] * v.at[(i + 2) % 3] - u.at[(i + 2) % 3] * v.at[(i + 1) % 3];
    return normal;
}

typedef struct polygon {
    rio_point *points;
    int64_t count;
    rio_point normal;
} polygon;

/* Positive if a b c runs the polygon's way round. */
static double turn(const polygon *p, const rio_point *a, const rio_point *b, const rio_point *c) {
    return dot(normal_of(a, b, c), p->normal);
}

static bool fan_folds(polygon *p) {
    for (int64_t i = 2; i < p->count; i++) {
        const rio_point part = normal_of(&p->points[0], &p->points[i - 1], &p->points[i]);
        for (int axis = 0; axis < 3; axis++)
            p->normal.at[axis] += part.at[axis];
    }
    /* Corners in a straight line turn either way by rounding. */
    const double least = -1e-14 * dot(p->normal, p->normal);
    for (int64_t i = 2; i < p->count; i++)
        if (turn(p, &p->points[0], &p->points[i - 1], &p->points[i]) < least)
            return true;
    return false;
}

static bool is_flat(const polygon *p) {
    double lowest = 0, highest = 0;
    for (int64_t i = 1; i < p->count; i++) {
        const double height = dot(minus(&p->points[i], &p->points[0]), p->normal);
        lowest = fmin(lowest, height);
        highest = fmax(highest, height);
    }
    const double least_diameter =
        (highest - lowest) / 2 / sqrt(dot(p->normal, p->normal)) / flatness;
    for (int64_t i = 0; i < p->count; i++)
        for (int64_t j = i + 1; j < p->count; j++) {
            const rio_point apart = minus(&p->points[i], &p->points[j]);
            if (dot(apart, apart) >= least_diameter * least_diameter)
                return true;
        }
    return false;
}

static bool coincide(const rio_point *a, const rio_point *b) {
    return a->at[0] == b->at[0] && a->at[1] == b->at[1] && a->at[2] == b->at[2];
}

/* A polygon with a hole passes twice through the corners of the cut that leads to it. */
static bool is_ear(const polygon *p, const rio_point *a, const rio_point *b, const rio_point *c) {
    if (coincide(a, b) || coincide(b, c) || coincide(c, a))
        return true;
    RIO_TRY(turn(p, a, b, c) > 0);
    for (const rio_point *q = p->points; q < p->points + p->count; q++)
        if (turn(p, c, a, q) >= 0 && turn(p, a, b, q) >= 0 && turn(p, b, c, q) >= 0 &&
            !coincide(q, a) && !coincide(q, b) && !coincide(q, c))
            return false;
    return true;
}

/* Stops early if no ear is left, as in a polygon that crosses itself. */
static bool cut_ears(rio_mesh *mesh, polygon *p) {
    for (int64_t at = 0, misses = 0; p->count > 3 && misses < p->count;) {
        const int64_t before = (at + p->count - 1) % p->count, after = (at + 1) % p->count;
        if (!is_ear(p, &p->points[before], &p->points[at], &p->points[after])) {
            at = after;
            misses++;
            continue;
        }
        RIO_TRY(rio_add_triangle(mesh, &p->points[before], &p->points[at], &p->points[after]));
        p->count--;
        memmove(&p->points[at], &p->points[at + 1], (size_t)(p->count - at) * sizeof *p->points);
        at = (at + p->count - 1) % p->count; /* Only the neighbours can have become ears. */
        misses = 0;
    }
    return true;
}

bool rio_end_polygon(rio_mesh *mesh, bool is_text) {
    polygon p = {mesh->polygon.points, mesh->polygon.count};
    mesh->polygon.count = 0;
    if (p.count < 3)
        return RIO_FAIL_IN_MESH(mesh, is_text, "%sa face has %" PRId64 " corners, and needs 3",
                                rio_is_at_end(mesh) ? "truncated: " : "", p.count);
    if (p.count > 3 && fan_folds(&p)) {
        if (p.count > RIO_MAX_FOLDED_CORNERS)
            return RIO_FAIL_IN_MESH(mesh, is_text,
                                    "a concave face has %" PRId64
                                    " corners, and the limit is %d; export triangles",
                                    p.count, RIO_MAX_FOLDED_CORNERS);
        if (is_flat(&p))
            RIO_TRY(cut_ears(mesh, &p));
    }
    for (int64_t i = 2; i < p.count; i++)
        RIO_TRY(rio_add_triangle(mesh, &p.points[0], &p.points[i - 1], &p.points[i]));
    return true;
}
