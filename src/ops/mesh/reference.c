/* The sums as defined: one triangle at a time, in double-double. Beside each value goes its size,
 * the same expression with every part taken as positive, to which its rounding is in proportion. */
#include "ops/mesh/scalar.h"
#include "ops/mesh/volume.h"

#include <float.h>

typedef struct sized {
    rl_dd value;
    double size;
} sized;

static sized difference(double a, double b) {
    return (sized){rl_two_sum(a, -b), fabs(a - b)};
}

static sized plus(sized a, sized b) {
    return (sized){rl_dd_add(a.value, b.value), a.size + b.size};
}

static sized negative(sized a) {
    return (sized){rl_dd_negate(a.value), a.size};
}

static sized magnitude(sized a) {
    return a.value.high < 0 ? negative(a) : a;
}

static sized times(sized a, sized b) {
    return (sized){rl_dd_multiply(a.value, b.value), a.size * b.size};
}

static void triangle_terms(const rl_triangle *t, const double origin[3],
                           sized terms[RL_MESH_TERMS]) {
    sized points[4][3] = {0}, edges[2][3];
    for (int i = 0; i < 3; i++) {
        for (int corner = 0; corner < 3; corner++) {
            points[corner][i] = difference(t->at[corner][i], origin[i]);
            points[3][i] = plus(points[3][i], points[corner][i]);
        }
        for (int edge = 0; edge < 2; edge++)
            edges[edge][i] = difference(t->at[edge + 1][i], t->at[0][i]);
    }
    sized d = {0}, square = {0};
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        const sized n =
            plus(times(edges[0][j], edges[1][k]), negative(times(edges[0][k], edges[1][j])));
        terms[RL_NORMAL + i] = n;
        d = plus(d, times(points[0][i], n));
        square = plus(square, times(n, n));
    }
    terms[RL_DETERMINANT] = d;
    terms[RL_TWICE_AREA] = (sized){rl_dd_sqrt(square.value), sqrt(square.size)};
    for (int i = 0; i < 3; i++)
        terms[RL_FIRST_MOMENT + i] = times(d, points[3][i]);
    for (int pair = 0; pair < 6; pair++) {
        sized sum = {0};
        for (int p = 0; p < 4; p++)
            sum = plus(sum, times(points[p][pair % 3], points[p][(pair + pair / 3) % 3]));
        terms[RL_SECOND_MOMENT + pair] = times(d, sum);
    }
}

/* A term has at most this many roundings in a row, of half an epsilon each. */
enum { DETERMINANT_EPSILONS = 8, TERM_EPSILONS = 16 };

static void compare_each(const rl_volume_work *work, int64_t row, sized d, rl_difference *worst) {
    const double expected =
        rl_dd_value((work->is_absolute ? magnitude(d) : d).value) / work->divisor;
    const double bound =
        DETERMINANT_EPSILONS * (d.size * DBL_EPSILON + DBL_MIN) / work->divisor + DBL_MIN;
    const char *got = work->each + row * work->each_stride;
    if (work->each_is_f64)
        rl_compare(worst, rl_read_element(got, RIDGE_F64), expected, bound);
    else
        rl_compare(worst, rl_read_element(got, RIDGE_F32), (float)expected,
                   bound + FLT_EPSILON * fabs(expected) + FLT_TRUE_MIN);
}

static void compare_sum(double got, sized sum, int64_t rows, rl_difference *worst) {
    const double epsilons = TERM_EPSILONS + (double)rows / 2;
    if (isfinite(sum.size)) /* Otherwise the call reports an overflow. */
        rl_compare(worst, got, rl_dd_value(sum.value),
                   epsilons * DBL_EPSILON * sum.size + sqrt(DBL_MIN) * (double)rows);
}

static void check_block(const rl_volume_work *work, bool is_surface, int64_t block,
                        rl_difference *worst) {
    const rl_mesh_source *source = &work->source;
    const int64_t first = block * RIDGE_MESH_BLOCK;
    const int64_t rows = rl_min(RIDGE_MESH_BLOCK, source->rows - first);
    sized sums[RL_MESH_TERMS] = {0}, absolute = {0};
    rl_mesh_block extent = {.lowest = {INFINITY, INFINITY, INFINITY},
                            .highest = {-INFINITY, -INFINITY, -INFINITY}};
    for (int64_t row = first; row < first + rows; row++) {
        rl_triangle t;
        double origin[3] = {work->origin[0], work->origin[1], work->origin[2]};
        sized terms[RL_MESH_TERMS];
        for (int corner = source->has_apex ? -1 : 0; corner < 3; corner++)
            rl_load_corner(source, source->type, row, corner, corner < 0 ? origin : t.at[corner]);
        triangle_terms(&t, origin, terms);
        for (int i = 0; i < RL_MESH_TERMS; i++)
            sums[i] = plus(sums[i], terms[i]);
        const sized d = terms[RL_DETERMINANT];
        absolute = plus(absolute, magnitude(d));
        for (int i = 0; i < 9; i++) {
            extent.lowest[i % 3] = fmin(extent.lowest[i % 3], t.at[i / 3][i % 3]);
            extent.highest[i % 3] = fmax(extent.highest[i % 3], t.at[i / 3][i % 3]);
        }
        extent.edge_hash += rl_hash_edges(&t);
        if (work->each)
            compare_each(work, row, d, worst);
    }
    if (is_surface) {
        const rl_mesh_block *got = (const rl_mesh_block *)work->sums + block;
        for (int i = 0; i < RL_MESH_TERMS; i++)
            compare_sum(got->terms[i], sums[i], rows, worst);
        for (int axis = 0; axis < 3; axis++) {
            rl_compare(worst, got->lowest[axis], extent.lowest[axis], 0);
            rl_compare(worst, got->highest[axis], extent.highest[axis], 0);
        }
        rl_compare(worst, (double)(got->edge_hash - extent.edge_hash), 0, 0);
    } else if (work->sums) {
        const double *got = (const double *)work->sums + block * RL_TETRAHEDRA_SUMS;
        compare_sum(got[RL_SIGNED_SUM], sums[RL_DETERMINANT], rows, worst);
        compare_sum(got[RL_ABSOLUTE_SUM], absolute, rows, worst);
    }
}

void rl_volume_check(const rl_job *job, const rl_box *box, const rl_view *views,
                     rl_difference *worst) {
    const rl_volume_plan *plan = job->plan;
    const rl_volume_work work = rl_volume_work_in(job, box, views);
    for (int64_t block = 0; block < box->count[0]; block++)
        check_block(&work, plan->is_surface, block, worst);
}
