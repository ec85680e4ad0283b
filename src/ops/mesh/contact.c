/* How a shell lies to a larger one. Points of its surface are probed: each is on the other shell,
 * within the tolerance, or else inside or outside it by the parity of a ray's crossings. No sign
 * that rounding could turn is relied on, since such a point is further from every triangle than
 * any error here. The shells cross if there are points both inside and outside.
 *
 * The surface changes sides only where it comes near the other. So the probes are the corners and
 * the centroid of each triangle that does, and a point on either side of each segment along which
 * the other shell meets it. Those find an overlap that has no vertex inside, or in which every
 * face that meets another lies in its plane. */
#include "ops/mesh/solid.h"

enum { NEAR_TRIANGLES = 24 };

typedef struct contact {
    rl_solid *solid;
    rl_worker *worker;
    uint32_t larger;
    double tolerance;
    bool has_inside, has_outside, is_flush;

    /* The triangle of the smaller shell that is being probed. */
    rl_triangle triangle;
    double normal[3], inward[3][3];   /* The second are across each side, within its plane. */
    rl_triangle near[NEAR_TRIANGLES]; /* The first of the other shell's that may be near it. */
    int64_t near_count;
} contact;

/* Returns true to end the search. */
typedef bool visitor(void *argument, const rl_triangle *t);

static const uint32_t *cluster_of(const rl_solid *solid, const rl_obb_node *leaf,
                                  const uint32_t **end) {
    const uint32_t *start = &solid->cluster_starts[solid->clusters.items[leaf->first]];
    *end = solid->order + start[1];
    return solid->order + start[0];
}

static bool search_below(const contact *c, rl_obb_node *node, const rl_obb *box, visitor *visit,
                         void *argument) {
    if (!rl_obbs_may_meet(box, &node->box, c->tolerance))
        return false;
    if (node->count > 1) {
        rl_obb_node *children = rl_obb_children(&c->solid->clusters, node);
        return search_below(c, &children[0], box, visit, argument) ||
               search_below(c, &children[1], box, visit, argument);
    }
    for (const uint32_t *end, *at = cluster_of(c->solid, node, &end); at < end; at++) {
        rl_triangle t;
        rl_load_triangle(&c->solid->source, *at, &t);
        if (rl_obb_may_meet_triangle(box, &t, c->tolerance) && (!visit || visit(argument, &t)))
            return true;
    }
    return rl_should_stop(c->worker);
}

/* Visits the larger shell's triangles that may be near the box. A NULL visitor ends at once. */
static bool search(const contact *c, const rl_obb *box, visitor *visit, void *argument) {
    return search_below(c, &c->solid->clusters.nodes[c->larger], box, visit, argument);
}

typedef struct probe {
    const double *at;
    double tolerance;
    rl_triangle touched;
    bool is_inside;
} probe;

static bool find_touch(void *argument, const rl_triangle *t) {
    probe *p = argument;
    p->touched = *t;
    return rl_is_near_triangle(t, p->at, p->tolerance);
}

static bool count_crossing(void *argument, const rl_triangle *t) {
    probe *p = argument;
    p->is_inside ^= rl_ray_crosses(t, p->at);
    return false;
}

static bool touches(const contact *c, const rl_obb *box, probe *p) {
    const int64_t known = rl_min(c->near_count, NEAR_TRIANGLES);
    for (int64_t i = 0; i < known; i++)
        if (find_touch(p, &c->near[i]))
            return true;
    return (!known || known < c->near_count) && search(c, box, find_touch, p);
}

static void probe_point(contact *c, const double point[3], bool is_corner) {
    probe p = {point, c->tolerance};
    rl_obb box = {{point[0], point[1], point[2]}, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    if (touches(c, &box, &p)) {
        double normal[3];
        rl_normal(&p.touched, normal);
        rl_normalize(normal);
        c->is_flush |= !is_corner && fabs(rl_dot(normal, c->normal)) > 1 - 1e-6;
        return;
    }
    box.half[0] = fmax(c->solid->shells[c->larger].sums.highest[0] - point[0], 0) / 2;
    box.centre[0] += box.half[0];
    search(c, &box, count_crossing, &p);
    c->has_inside |= p.is_inside;
    c->has_outside |= !p.is_inside;
}

static bool is_settled(const contact *c) {
    return (c->has_inside && c->has_outside) || rl_should_stop(c->worker);
}

static void advance(const double from[3], const double direction[3], double by, double to[3]) {
    for (int axis = 0; axis < 3; axis++)
        to[axis] = from[axis] + by * direction[axis];
}

/* Narrows a range of from + s * direction to what is over the triangle. False if nothing is. */
static bool clip(const contact *c, const double from[3], const double direction[3],
                 double range[2]) {
    for (int i = 0; i < 3; i++) {
        const double height = rl_height(from, c->triangle.at[i], c->inward[i]);
        const double slope = rl_dot(direction, c->inward[i]);
        if (slope > 0)
            range[0] = fmax(range[0], -height / slope);
        else if (slope < 0)
            range[1] = fmin(range[1], -height / slope);
        else if (height < 0)
            return false;
    }
    return range[0] < range[1];
}

/* Where `other` meets the triangle's plane. False unless that is a segment. */
static bool find_segment(const contact *c, const rl_triangle *other, double ends[2][3]) {
    double heights[3];
    int sides[3], count = 0;
    for (int i = 0; i < 3; i++) {
        heights[i] = rl_height(other->at[i], c->triangle.at[0], c->normal);
        sides[i] = (heights[i] > c->tolerance) - (heights[i] < -c->tolerance);
    }
    if (!sides[0] && !sides[1] && !sides[2])
        return false;
    for (int i = 0; i < 3 && count < 2; i++) {
        const int next = (i + 1) % 3;
        double side[3];
        rl_subtract(other->at[next], other->at[i], side);
        if (!sides[i])
            advance(other->at[i], c->normal, -heights[i], ends[count++]);
        else if (sides[i] == -sides[next])
            advance(other->at[i], side, heights[i] / (heights[i] - heights[next]), ends[count++]);
    }
    return count == 2;
}

static bool probe_beside(void *argument, const rl_triangle *other) {
    contact *c = argument;
    double ends[2][3], along[3], middle[3], across[3], normal[3], range[] = {0, 1};
    if (!find_segment(c, other, ends))
        return false;
    rl_subtract(ends[1], ends[0], along);
    if (!clip(c, ends[0], along, range))
        return false;
    advance(ends[0], along, (range[0] + range[1]) / 2, middle);
    rl_cross(c->normal, along, across);
    rl_normal(other, normal);
    if (!rl_normalize(across) || !rl_normalize(normal))
        return false;
    /* Far enough to be clear of the other triangle, unless this one ends first. */
    range[1] = 3 * c->tolerance / fmax(fabs(rl_dot(across, normal)), 1e-9);
    range[0] = -range[1];
    if (!clip(c, middle, across, range))
        return false;
    for (int i = 0; i < 2; i++) {
        double point[3];
        advance(middle, across, range[i], point);
        if (fabs(range[i]) > c->tolerance)
            probe_point(c, point, false);
    }
    return is_settled(c);
}

/* Ends the search at a triangle with the same corners, which settles this one. */
static bool note_near(void *argument, const rl_triangle *other) {
    contact *c = argument;
    int shared = 0;
    for (int i = 0; i < 3; i++)
        shared += rl_same_point(c->triangle.at[i], other->at[0]) ||
                  rl_same_point(c->triangle.at[i], other->at[1]) ||
                  rl_same_point(c->triangle.at[i], other->at[2]);
    if (c->near_count++ < NEAR_TRIANGLES)
        c->near[c->near_count - 1] = *other;
    c->is_flush |= shared == 3;
    return shared == 3;
}

static void probe_triangle(contact *c, uint32_t index) {
    const rl_triangle *t = &c->triangle;
    rl_load_triangle(&c->solid->source, index, &c->triangle);
    rl_normal(t, c->normal);
    if (!rl_normalize(c->normal))
        return;
    double centroid[3];
    for (int i = 0; i < 3; i++) {
        double side[3];
        rl_subtract(t->at[(i + 1) % 3], t->at[i], side);
        rl_cross(c->normal, side, c->inward[i]);
        centroid[i] = (t->at[0][i] + t->at[1][i] + t->at[2][i]) / 3;
    }
    rl_obb box;
    rl_obb_of_triangles(t, 1, &box);
    c->near_count = 0;
    if (search(c, &box, note_near, c) || !c->near_count)
        return;
    if (c->near_count > NEAR_TRIANGLES)
        search(c, &box, probe_beside, c);
    else
        for (int64_t i = 0; i < c->near_count; i++)
            probe_beside(c, &c->near[i]);
    probe_point(c, centroid, false);
    for (int corner = 0; corner < 3; corner++)
        probe_point(c, t->at[corner], true);
}

static void probe_below(contact *c, rl_obb_node *node) {
    if (is_settled(c) || !search(c, &node->box, NULL, NULL))
        return;
    if (node->count > 1) {
        rl_obb_node *children = rl_obb_children(&c->solid->clusters, node);
        probe_below(c, &children[0]);
        probe_below(c, &children[1]);
        return;
    }
    for (const uint32_t *end, *at = cluster_of(c->solid, node, &end); at < end; at++)
        if (!is_settled(c))
            probe_triangle(c, *at);
}

double rl_shell_tolerance(const rl_solid *solid, uint32_t shell) {
    const double *terms = solid->shells[shell].sums.terms;
    const double volume_per_area = fabs(terms[RL_DETERMINANT]) / (3 * terms[RL_TWICE_AREA]);
    return fmax(fmin(solid->tolerance, volume_per_area / 16), solid->least_tolerance);
}

/* For a shell that lies wholly on the larger one. That may be its double, or else have a cavity
 * that is joined to it along edges, which this one fills. A point just within tells which. */
static bool fills_cavity(const contact *c, uint32_t smaller) {
    const rl_shell *shell = &c->solid->shells[smaller];
    const double depth = (rl_is_inward(shell) ? 4 : -4) * c->tolerance;
    for (uint32_t i = 0; i < shell->count && !rl_should_stop(c->worker); i++) {
        rl_triangle t;
        double normal[3], point[3];
        rl_load_triangle(&c->solid->source, c->solid->order[shell->first + i], &t);
        rl_normal(&t, normal);
        rl_normalize(normal);
        for (int axis = 0; axis < 3; axis++)
            point[axis] =
                (t.at[0][axis] + t.at[1][axis] + t.at[2][axis]) / 3 + depth * normal[axis];
        contact own = {c->solid, c->worker, smaller, c->tolerance};
        probe_point(&own, point, true);
        if (!own.has_inside)
            continue;
        contact other = {c->solid, c->worker, c->larger, c->tolerance};
        probe_point(&other, point, true);
        return other.has_outside;
    }
    return false;
}

rl_relation rl_relate_shells(rl_solid *solid, uint32_t smaller, uint32_t larger,
                             rl_worker *worker) {
    contact c = {solid, worker, larger,
                 fmin(rl_shell_tolerance(solid, smaller), rl_shell_tolerance(solid, larger))};
    probe_point(&c, solid->shells[smaller].reference, true);
    probe_below(&c, &solid->clusters.nodes[smaller]);
    if (c.has_outside)
        return c.has_inside ? RL_CROSSING : RL_OUTSIDE;
    if (!c.has_inside)
        return fills_cavity(&c, smaller) ? RL_OUTSIDE : RL_COINCIDENT;
    return c.is_flush ? RL_FLUSH : RL_INSIDE;
}
