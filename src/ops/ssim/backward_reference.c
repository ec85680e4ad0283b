/* The backward pass as defined: each pixel visits the windows that cover it, in f64. */
#include "ops/ssim/backward.h"

#include <float.h>
#include <math.h>

typedef struct plane {
    const rl_ssim_plan *plan;
    rl_ssim_images images;
    rl_adjoint adjoint;
} plane;

typedef struct sum {
    double value, magnitude;
} sum;

static void add(sum *total, double term) {
    total->value += term;
    total->magnitude += fabs(term);
}

static sum gradient_at(const plane *p, int which, int64_t z, int64_t y, int64_t x) {
    const rl_ssim_params *params = &p->plan->params;
    const rl_weights *w = &p->plan->weights;
    const rl_adjoint *adjoint = &p->adjoint;
    double pixels[2];
    for (int i = 0; i < 2; i++) {
        const double value = rl_read_pixel(&p->images.pixels[i], 0, z, y, x);
        pixels[i] = (p->plan->is_f64 ? value : (float)value) + p->plan->convention->offset;
    }
    const double factors[RL_PARTIALS] = {pixels[0] + pixels[1], pixels[which] - pixels[!which], 1,
                                         1};
    const double scale =
        adjoint->scale * (adjoint->slopes.data ? rl_read_pixel(&adjoint->slopes, 0, 0, 0, 0) : 1);
    sum total = {0};
    for (int64_t k = 0; k < params->slices.size * w->rows * w->columns; k++) {
        const int64_t i = k / (w->rows * w->columns), j = k % (w->rows * w->columns);
        const int64_t slice = rl_window_on_grid(&params->slices, z + params->slices.before - i);
        const int64_t row =
            rl_window_on_grid(&params->rows, y + params->rows.before - j / w->columns);
        const int64_t column =
            rl_window_on_grid(&params->columns, x + params->columns.before - j % w->columns);
        if (slice < 0 || row < 0 || column < 0)
            continue;
        const double weight =
            scale * p->plan->convention->slice_weights[i] * w->matrix[j] *
            (adjoint->weights.data ? rl_read_pixel(&adjoint->weights, 0, slice, row, column) : 1);
        rl_image partials = p->images.partials;
        for (int m = 0; m <= RL_FOR_A + which; m++, partials.data += p->images.partial_stride)
            if (m < RL_FOR_A || m == RL_FOR_A + which)
                add(&total, weight * factors[m] * rl_read_pixel(&partials, 0, slice, row, column));
    }
    if (adjoint->coarse[which].data)
        add(&total, adjoint->coarse_share * rl_read_pixel(&adjoint->coarse[which], 0,
                                                          rl_coarse_index(&params->slices, z),
                                                          rl_coarse_index(&params->rows, y),
                                                          rl_coarse_index(&params->columns, x)));
    return total;
}

/* A CPU tile lies in one slice of one plane. */
void rl_ssim_check_backward(const rl_job *job, const rl_box *box, const rl_view *views,
                            rl_difference *worst) {
    const plane p = {job->plan, rl_ssim_images_in(job, box, views), rl_adjoint_in(job, box, views)};
    const rl_adjoint_axis *rows = &p.adjoint.rows, *columns = &p.adjoint.columns;
    const int64_t top = box->first[RL_ROW] * rows->block,
                  left = box->first[RL_COLUMN] * columns->block;
    const int64_t bottom = top + rl_adjoint_count(rows, box->first[RL_ROW], box->count[RL_ROW]);
    const int64_t right =
        left + rl_adjoint_count(columns, box->first[RL_COLUMN], box->count[RL_COLUMN]);
    const int64_t z = box->first[RL_SLICE], slices = p.plan->params.slices.size;
    const rl_weights *w = &p.plan->weights;
    /* A separable window may differ from its factors by 32 epsilons. */
    const double roundings = (double)(w->count + slices + 8 + (w->separable ? 32 : 0));
    for (int which = 0; which < 2 && p.adjoint.gradients[which].data; which++) {
        const rl_image *got = &p.adjoint.gradients[which];
        const bool is_f64 = job->is_f64 && got->type == RIDGE_F64;
        for (int64_t y = top; y < bottom; y++)
            for (int64_t x = left; x < right; x++) {
                if (rl_check_is_cancelled(worst, 4 * slices * w->rows * w->columns))
                    return;
                const sum expected = gradient_at(&p, which, z - p.adjoint.slices.padding,
                                                 y - rows->padding, x - columns->padding);
                rl_compare(worst, rl_read_pixel(got, 0, z, y, x), expected.value,
                           roundings * (is_f64 ? DBL_EPSILON * expected.magnitude + DBL_MIN
                                               : FLT_EPSILON * expected.magnitude + FLT_MIN));
            }
    }
}
