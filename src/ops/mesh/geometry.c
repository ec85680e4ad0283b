#include "ops/mesh/geometry.h"

__attribute__((flatten)) void rl_gather_triangle(const rl_mesh_source *source, int64_t row,
                                                 rl_triangle *t) {
    const ridge_type type = source->type == RIDGE_F64 ? RIDGE_F64 : RIDGE_F32;
    for (int corner = 0; corner < 3; corner++)
        rl_load_corner(source, type, row, corner, t->at[corner]);
}

/* The normal, and the side of middle length: that is a leg of a right triangle and a long side of
 * a needle, so the box of a rectangle or a sliver is tight. */
static void align_with(const rl_triangle *t, double axes[3][3]) {
    double sides[3][3], squares[3];
    for (int i = 0; i < 3; i++) {
        rl_subtract(t->at[(i + 1) % 3], t->at[i], sides[i]);
        squares[i] = rl_dot(sides[i], sides[i]);
    }
    const int middle = (squares[0] < squares[1]) != (squares[0] < squares[2])   ? 0
                       : (squares[0] < squares[1]) == (squares[1] < squares[2]) ? 1
                                                                                : 2;
    memcpy(axes[0], sides[middle], sizeof *axes);
    rl_normalize(axes[0]);
    rl_cross(axes[0], sides[(middle + 1) % 3], axes[2]);
    rl_cross(axes[2], axes[0], axes[1]);
    if (rl_normalize(axes[1]) > 1e-9 * sqrt(squares[(middle + 1) % 3]))
        rl_cross(axes[0], axes[1], axes[2]);
    else
        memcpy(axes, (double[3][3]){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, 3 * sizeof *axes);
}

/* Given the box's axes, and its range along each from `origin`. */
static void set_range(rl_obb *box, const double origin[3], const double low[3],
                      const double high[3]) {
    for (int i = 0; i < 3; i++) {
        double offset = 0;
        for (int k = 0; k < 3; k++)
            offset += (low[k] + high[k]) / 2 * box->axes[k][i];
        box->centre[i] = origin[i] + offset;
        box->half[i] = (high[i] - low[i]) / 2;
    }
}

void rl_obb_of_triangles(const rl_triangle *triangles, int count, rl_obb *box) {
    int largest = 0;
    double most = 0, axes[3][3], low[3] = {0}, high[3] = {0};
    for (int i = 0; i < count; i++) {
        double normal[3];
        rl_normal(&triangles[i], normal);
        const double square = rl_dot(normal, normal);
        largest = square > most ? i : largest;
        most = rl_greater(square, most);
    }
    align_with(&triangles[largest], axes);
    const double *origin = triangles->at[0];
    for (int i = 0; i < count; i++)
        for (int k = 0; k < 3; k++) {
            const double a = rl_height(triangles[i].at[0], origin, axes[k]);
            const double b = rl_height(triangles[i].at[1], origin, axes[k]);
            const double c = rl_height(triangles[i].at[2], origin, axes[k]);
            low[k] = rl_lesser(low[k], rl_lesser(a, rl_lesser(b, c)));
            high[k] = rl_greater(high[k], rl_greater(a, rl_greater(b, c)));
        }
    memcpy(box->axes, axes, sizeof axes);
    set_range(box, origin, low, high);
}

void rl_obb_of_boxes(const rl_obb *boxes, const uint32_t *items, uint32_t count, rl_obb *box) {
    const rl_obb *largest = &boxes[*items];
    double most = 0, low[3] = {0}, high[3] = {0};
    for (uint32_t i = 0; i < count; i++) {
        const double *half = boxes[items[i]].half;
        const double face = rl_greater(half[0] * half[1], half[2] * rl_greater(half[0], half[1]));
        largest = face > most ? &boxes[items[i]] : largest;
        most = rl_greater(face, most);
    }
    *box = *largest;
    if (count == 1)
        return;
    for (uint32_t i = 0; i < count; i++)
        for (int k = 0; k < 3; k++) {
            const rl_obb *item = &boxes[items[i]];
            const double middle = rl_height(item->centre, largest->centre, largest->axes[k]);
            const double radius = rl_obb_radius(item, largest->axes[k]);
            low[k] = rl_lesser(low[k], middle - radius);
            high[k] = rl_greater(high[k], middle + radius);
        }
    set_range(box, largest->centre, low, high);
}

/* The fifteen axes of Gottschalk, Lin and Manocha's OBBTree. */
bool rl_obbs_may_meet(const rl_obb *a, const rl_obb *b, double margin) {
    double offset[3], along[3], cosines[3][3], sizes[3][3];
    rl_subtract(b->centre, a->centre, offset);
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            cosines[i][j] = rl_dot(a->axes[i], b->axes[j]);
            /* Keeps the rounding in the product of two parallel axes from separating them. */
            sizes[i][j] = fabs(cosines[i][j]) + 1e-14;
        }
        along[i] = rl_dot(offset, a->axes[i]);
        if (fabs(along[i]) - a->half[i] - rl_dot(b->half, sizes[i]) > margin)
            return false;
    }
    for (int j = 0; j < 3; j++) {
        const double column[] = {sizes[0][j], sizes[1][j], sizes[2][j]};
        if (fabs(rl_dot(offset, b->axes[j])) - b->half[j] - rl_dot(a->half, column) > margin)
            return false;
    }
    double gap = 0;
#pragma GCC unroll 9
    for (int pair = 0; pair < 9; pair++) {
        const int i = pair / 3, i1 = (i + 1) % 3, i2 = (i + 2) % 3;
        const int j = pair % 3, j1 = (j + 1) % 3, j2 = (j + 2) % 3;
        const double radius = a->half[i1] * sizes[i2][j] + a->half[i2] * sizes[i1][j] +
                              b->half[j1] * sizes[i][j2] + b->half[j2] * sizes[i][j1];
        gap =
            rl_greater(gap, fabs(along[i2] * cosines[i1][j] - along[i1] * cosines[i2][j]) - radius);
    }
    return gap <= rl_greater(margin, 0);
}

bool rl_obb_may_meet_triangle(const rl_obb *box, const rl_triangle *t, double margin) {
    for (int k = 0; k < 3; k++) {
        const double a = rl_height(t->at[0], box->centre, box->axes[k]);
        const double b = rl_height(t->at[1], box->centre, box->axes[k]);
        const double c = rl_height(t->at[2], box->centre, box->axes[k]);
        if (rl_lesser(a, rl_lesser(b, c)) > box->half[k] + margin ||
            rl_greater(a, rl_greater(b, c)) < -box->half[k] - margin)
            return false;
    }
    double normal[3];
    rl_normal(t, normal);
    rl_normalize(normal);
    return fabs(rl_height(box->centre, t->at[0], normal)) <= rl_obb_radius(box, normal) + margin;
}

bool rl_is_near_triangle(const rl_triangle *t, const double point[3], double distance) {
    double normal[3];
    rl_normal(t, normal);
    bool is_over = rl_normalize(normal) > 0;
    if (fabs(rl_height(point, t->at[0], normal)) > distance)
        return false;
    for (int i = 0; i < 3; i++) {
        double side[3], offset[3], inward[3];
        rl_subtract(t->at[(i + 1) % 3], t->at[i], side);
        rl_subtract(point, t->at[i], offset);
        rl_cross(normal, side, inward);
        is_over &= rl_dot(offset, inward) >= 0;
        const double share = rl_lesser(rl_greater(rl_dot(offset, side) / rl_dot(side, side), 0), 1);
        for (int axis = 0; axis < 3; axis++)
            offset[axis] -= share * side[axis];
        if (rl_dot(offset, offset) <= distance * distance)
            return true;
    }
    return is_over;
}

/* An edge is always taken from its lower end, so its triangles round alike, and agree on which
 * side the ray passes. */
bool rl_ray_crosses(const rl_triangle *t, const double from[3]) {
    double depths[2];
    int edges = 0, before = 0;
    double places[2];
    for (int i = 0; i < 3; i++) {
        const double *a = t->at[i], *b = t->at[(i + 1) % 3];
        if ((a[2] > from[2]) == (b[2] > from[2]))
            continue;
        const double *low = a[2] < b[2] ? a : b, *high = a[2] < b[2] ? b : a;
        const double share = (from[2] - low[2]) / (high[2] - low[2]);
        depths[edges] = low[0] + share * (high[0] - low[0]);
        places[edges] = low[1] + share * (high[1] - low[1]);
        places[edges] = fmin(fmax(places[edges], fmin(a[1], b[1])), fmax(a[1], b[1]));
        before += places[edges++] > from[1];
    }
    if (edges != 2 || before != 1)
        return false;
    const double share = (from[1] - places[0]) / (places[1] - places[0]);
    return depths[0] + share * (depths[1] - depths[0]) > from[0];
}
