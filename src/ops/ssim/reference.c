/* SSIM as defined: one window at a time, in two passes, in f64, with the weights as given. */
#include "ops/ssim/ssim.h"

#include <float.h>
#include <math.h>

typedef struct plane {
    const rl_job *job;
    const rl_ssim_plan *plan;
    rl_ssim_images images;
    int64_t channel;
} plane;

static const char *address_of(const rl_image *image, int64_t channel, int64_t y, int64_t x) {
    const int64_t row = rl_border_offset(&image->rows, image->border, y);
    const int64_t column = rl_border_offset(&image->columns, image->border, x);
    if (row == RL_FILLED || column == RL_FILLED)
        return NULL;
    return image->data + channel * image->channel_stride + row + column;
}

/* Asking for f32 rounds wider pixels to it. */
static double value_at(const plane *p, const rl_image *image, int64_t y, int64_t x) {
    const char *address = address_of(image, p->channel, y, x);
    const double value = address ? rl_read_element(address, image->type) : image->fill;
    return p->job->is_f64 ? value : (float)value;
}

static double pixel_at(const plane *p, int which, int64_t y, int64_t x) {
    const rl_ssim_convention *c = p->plan->convention;
    const double value = value_at(p, &p->images.pixels[which], y, x);
    if (!c->opaque)
        return value + c->offset;
    const double opacity = value_at(p, &p->images.opacity[which], y, x) / c->opaque;
    return opacity * value + (1 - opacity) * c->background + c->offset;
}

#define FOR_EACH_WEIGHT(w, top, left)                                                              \
    for (int64_t k = 0, y = top; y < top + (w)->rows; y++)                                         \
        for (int64_t x = left; x < left + (w)->columns; x++, k++)

/* `*condition` is how much the formula magnifies a relative error in moments of size `spread`. */
static double window_ssim(const plane *p, int64_t top, int64_t left, double spread,
                          double *condition) {
    const rl_weights *w = &p->plan->weights;
    const rl_ssim_convention *c = p->plan->convention;
    double ma = 0, mb = 0, vaa = 0, vbb = 0, vab = 0;
    FOR_EACH_WEIGHT(w, top, left) {
        ma += w->matrix[k] * pixel_at(p, 0, y, x);
        mb += w->matrix[k] * pixel_at(p, 1, y, x);
    }
    FOR_EACH_WEIGHT(w, top, left) {
        const double weight = w->matrix[k] * c->covariance_factor;
        const double a = pixel_at(p, 0, y, x) - ma, b = pixel_at(p, 1, y, x) - mb;
        vaa += weight * a * a;
        vbb += weight * b * b;
        vab += weight * a * b;
        /* Weights of both signs cancel within the kernel's own second moment. */
        spread += weight < 0 ? -4 * weight * (a * a + b * b + ma * ma + mb * mb) : 0;
    }
    const double brightness = ma * ma + mb * mb + c->c1, contrast = vaa + vbb + c->c2;
    const double ssim = (2 * ma * mb + c->c1) / brightness * ((2 * vab + c->c2) / contrast);
    *condition = (4 + spread / fabs(contrast) + sqrt(spread / brightness)) *
                 fmax(1, fabs((2 * vab + c->c2) / contrast));
    return ssim;
}

static double squared_error(const plane *p, const rl_ssim_span *rows, const rl_ssim_span *columns,
                            double *scale) {
    const int64_t top = rows->first_pixel + rows->first_owned;
    const int64_t left = columns->first_pixel + columns->first_owned;
    double sum = 0;
    for (int64_t y = top; y < top + rows->owned; y++)
        for (int64_t x = left; x < left + columns->owned; x++) {
            const double a = pixel_at(p, 0, y, x), b = pixel_at(p, 1, y, x);
            sum += (a - b) * (a - b);
            *scale += fabs(a - b) * (fabs(a) + fabs(b));
        }
    return sum;
}

/* Only the means of blocks, and the map, count towards the largest difference. */
static void compare_quietly(rl_difference *worst, double got, double expected, double bound) {
    const double largest = worst->largest;
    rl_compare(worst, got, expected, bound);
    worst->largest = largest;
}

static void check_block(const plane *p, int64_t block_row, int64_t block_column,
                        rl_difference *worst) {
    const rl_ssim_params *params = &p->plan->params;
    const rl_ssim_span rows = rl_ssim_span_of(&params->rows, block_row);
    const rl_ssim_span columns = rl_ssim_span_of(&params->columns, block_column);
    const rl_ssim_sums *sums =
        (const void *)address_of(&p->images.sums, p->channel, block_row, block_column);
    const double epsilon = p->job->is_f64 ? DBL_EPSILON : FLT_EPSILON;
    const double rounding = epsilon * (4 + sqrt((double)p->plan->weights.count));
    const rl_image *map = &p->images.map;

    double loss = 0, bounds = 0;
    for (int64_t y = 0; y < rows.windows; y++)
        for (int64_t x = 0; x < columns.windows; x++) {
            if (rl_check_is_cancelled(worst, 4 * p->plan->weights.rows * p->plan->weights.columns))
                return;
            double condition;
            const double ssim = window_ssim(p, rows.first_pixel + y * params->rows.stride,
                                            columns.first_pixel + x * params->columns.stride,
                                            sums->spread, &condition);
            loss += 1 - ssim;
            bounds += rounding * condition;
            if (!map->data)
                continue;
            const char *got =
                address_of(map, p->channel, rows.first_window + y, columns.first_window + x);
            rl_compare(worst, rl_read_element(got, map->type), ssim,
                       rounding * condition +
                           (map->type == RIDGE_F32 ? FLT_EPSILON * fabs(ssim) : 0));
        }
    const double count = (double)rows.windows * columns.windows;
    rl_compare(worst, 1 - sums->loss / count, 1 - loss / count,
               bounds / count + 256 * epsilon * fabs(loss) / count);

    double scale = 0;
    const double error = squared_error(p, &rows, &columns, &scale);
    compare_quietly(worst, sums->squared_error, error, 256 * epsilon * scale);
}

void rl_ssim_check(const rl_job *job, const rl_box *box, const rl_view *views,
                   rl_difference *worst) {
    /* A CPU tile is one row of blocks of one image of the batch. */
    plane p = {job, job->plan, rl_ssim_images_in(job, box, views), 0};
    for (; p.channel < box->count[RL_CHANNEL]; p.channel++)
        for (int64_t x = 0; x < box->count[RL_COLUMN]; x++)
            check_block(&p, box->first[RL_ROW], box->first[RL_COLUMN] + x, worst);
}
