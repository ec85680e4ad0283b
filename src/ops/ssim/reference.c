/* SSIM as defined: one window at a time, in two passes, in f64, with the weights as given. */
#include "ops/ssim/ssim.h"

#include <float.h>
#include <math.h>

typedef struct plane {
    const rl_job *job;
    const rl_ssim_plan *plan;
    rl_ssim_images images;
    rl_ssim_span slices;
    int64_t channel;
} plane;

/* Asking for f32 rounds wider pixels to it. */
static double value_at(const plane *p, const rl_image *image, int64_t z, int64_t y, int64_t x) {
    const double value = rl_read_pixel(image, p->channel, z, y, x);
    return p->job->is_f64 ? value : (float)value;
}

static double pixel_at(const plane *p, int which, int64_t z, int64_t y, int64_t x) {
    const rl_ssim_convention *c = p->plan->convention;
    const double value = value_at(p, &p->images.pixels[which], z, y, x);
    if (!c->opaque)
        return value + c->offset;
    const double opacity = value_at(p, &p->images.opacity[which], z, y, x) / c->opaque;
    return opacity * value + (1 - opacity) * c->background + c->offset;
}

typedef struct window {
    double ssim;
    double condition; /* How much the formula magnifies a relative error in the moments. */
    double partials[RL_PARTIALS];
    double partial_sizes[RL_PARTIALS]; /* What their errors are relative to. */
} window;

typedef struct statistics {
    double ma, mb, vaa, vbb, vab, spread;
} statistics;

static statistics statistics_of(const plane *p, int64_t top, int64_t left, double spread) {
    const rl_weights *w = &p->plan->weights;
    const rl_ssim_convention *c = p->plan->convention;
    statistics s = {.spread = spread};
    for (int pass = 0; pass < 2; pass++)
        for (int64_t slice = 0; slice < c->sizes[0]; slice++)
            for (int64_t k = 0; k < w->rows * w->columns; k++) {
                const int64_t z = p->slices.first_pixel + slice;
                const int64_t y = top + k / w->columns, x = left + k % w->columns;
                double a = pixel_at(p, 0, z, y, x), b = pixel_at(p, 1, z, y, x);
                double weight = c->slice_weights[slice] * w->matrix[k];
                if (!pass) {
                    s.ma += weight * a;
                    s.mb += weight * b;
                    continue;
                }
                weight *= c->covariance_factor;
                a -= s.ma;
                b -= s.mb;
                s.vaa += weight * a * a;
                s.vbb += weight * b * b;
                s.vab += weight * a * b;
                /* Weights of both signs cancel within the kernel's own second moment. */
                if (weight < 0)
                    s.spread -= 4 * weight * (a * a + b * b + s.ma * s.ma + s.mb * s.mb);
            }
    return s;
}

/* The moments are of the size `spread`. */
static window window_at(const plane *p, int64_t top, int64_t left, double spread) {
    const rl_ssim_convention *c = p->plan->convention;
    const statistics s = statistics_of(p, top, left, spread);
    const double ma = s.ma, mb = s.mb, counts = p->plan->params.luminance;
    const double brightness = ma * ma + mb * mb + c->c1, contrast = s.vaa + s.vbb + c->c2;
    const double l = counts ? (2 * ma * mb + c->c1) / brightness : 1;
    const double cs = (2 * s.vab + c->c2) / contrast;
    window w = {l * cs,
                (4 + s.spread / fabs(contrast) + sqrt(s.spread / brightness)) * fmax(1, fabs(cs))};

    /* The derivative by a pixel of a is weight * (own * a + other * b + a constant). */
    const double other = 2 * c->covariance_factor * l / contrast, own = -cs * other;
    const double centring = 2 - p->plan->params.total, by_mean = 2 * counts * cs / brightness;
    w.partials[RL_BY_S] = (own + other) / 2;
    w.partials[RL_BY_D] = (own - other) / 2;
    w.partials[RL_FOR_A] = by_mean * (mb - l * ma) - centring * (own * ma + other * mb);
    w.partials[RL_FOR_B] = by_mean * (ma - l * mb) - centring * (own * mb + other * ma);
    const double size = 4 * c->covariance_factor / fabs(contrast);
    w.partial_sizes[RL_BY_S] = w.partial_sizes[RL_BY_D] = size;
    w.partial_sizes[RL_FOR_A] = w.partial_sizes[RL_FOR_B] =
        (fabs(ma) + fabs(mb) + sqrt(s.spread)) * (size * fmax(1, fabs(centring)) + 4 / brightness);
    return w;
}

static double squared_error(const plane *p, const rl_ssim_span *rows, const rl_ssim_span *columns,
                            double *scale) {
    const int64_t front = p->slices.first_pixel + p->slices.first_owned;
    const int64_t top = rows->first_pixel + rows->first_owned;
    const int64_t left = columns->first_pixel + columns->first_owned;
    double sum = 0;
    for (int64_t z = front; z < front + p->slices.owned; z++)
        for (int64_t y = top; y < top + rows->owned; y++)
            for (int64_t x = left; x < left + columns->owned; x++) {
                const double a = pixel_at(p, 0, z, y, x), b = pixel_at(p, 1, z, y, x);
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

/* Compares what the kernel wrote for one window. */
static void check_window(const plane *p, int64_t y, int64_t x, const window *w, double bound,
                         rl_difference *worst) {
    const rl_image *map = &p->images.map;
    const int64_t z = p->slices.first_window;
    if (map->data)
        rl_compare(worst, rl_read_pixel(map, p->channel, z, y, x), w->ssim,
                   bound + (map->type == RIDGE_F32 ? FLT_EPSILON * fabs(w->ssim) : 0));
    rl_image partials = p->images.partials;
    for (int m = 0; m < p->images.partial_count; m++, partials.data += p->images.partial_stride)
        compare_quietly(worst, rl_read_pixel(&partials, p->channel, z, y, x), w->partials[m],
                        bound * w->partial_sizes[m]);
}

static void check_block(const plane *p, int64_t block_row, int64_t block_column,
                        rl_difference *worst) {
    const rl_ssim_params *params = &p->plan->params;
    const rl_ssim_span rows = rl_ssim_span_of(&params->rows, block_row);
    const rl_ssim_span columns = rl_ssim_span_of(&params->columns, block_column);
    const rl_image *blocks = &p->images.sums;
    const rl_ssim_sums *sums =
        (const void *)(blocks->data + p->channel * blocks->channel_stride +
                       p->slices.first_window * blocks->slices.stride +
                       block_row * blocks->rows.stride + block_column * blocks->columns.stride);
    const double epsilon = p->job->is_f64 ? DBL_EPSILON : FLT_EPSILON;
    const double rounding =
        epsilon * (4 + sqrt((double)(p->plan->weights.count * params->slices.size)));
    const int64_t terms =
        4 * p->plan->weights.rows * p->plan->weights.columns * params->slices.size;

    double loss = 0, bounds = 0;
    for (int64_t y = 0; y < rows.windows; y++)
        for (int64_t x = 0; x < columns.windows; x++) {
            if (rl_check_is_cancelled(worst, terms))
                return;
            const window w =
                window_at(p, rows.first_pixel + y * params->rows.stride,
                          columns.first_pixel + x * params->columns.stride, sums->spread);
            loss += 1 - w.ssim;
            bounds += rounding * w.condition;
            check_window(p, rows.first_window + y, columns.first_window + x, &w,
                         rounding * w.condition, worst);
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
    /* A CPU tile is one row of blocks of one slice of one image of the batch. */
    const rl_ssim_plan *plan = job->plan;
    plane p = {job, plan, rl_ssim_images_in(job, box, views),
               rl_ssim_span_of(&plan->params.slices, box->first[RL_SLICE])};
    for (; p.channel < box->count[RL_CHANNEL]; p.channel++)
        for (int64_t x = 0; x < box->count[RL_COLUMN]; x++)
            check_block(&p, box->first[RL_ROW], box->first[RL_COLUMN] + x, worst);
}
