/* The arithmetic of SSIM that the kernels of both devices share.
 *
 * They sum four moments of s = a + b and d = a - b, where the definition has five of a and b:
 *     1 - ssim = 2 (md^2 B + Vd (A - 2 md^2)) / (A B),
 *     A = ms^2 + md^2 + 2 C1,   B = Vs + Vd + 2 C2,
 * with m a mean and V a variance. Equal images have d = 0, and so a loss of exactly 0.
 *
 * Windows are grouped in blocks that depend only on the shapes and the kind of device. A block
 * subtracts its middle pixel, the pivot, from all of its pixels, so that a bright or offset image
 * does not cancel. In a volume a block is one slice of windows, whose pixels' moments are first
 * summed through the slices. */
#ifndef RL_OPS_SSIM_BLOCKS_H
#define RL_OPS_SSIM_BLOCKS_H

#include "window/image.h"

enum { RL_MEAN_S, RL_MEAN_D, RL_SQUARE_S, RL_SQUARE_D, RL_MOMENTS };

/* What each block of each channel yields. */
typedef struct rl_ssim_sums {
    double loss; /* Of 1 - ssim. */
    double squared_error;
    double spread; /* The largest second moment about the pivot, which says how much cancelled. */
} rl_ssim_sums;

/* A NaN spread stays. */
RL_INLINE rl_ssim_sums rl_ssim_merge(rl_ssim_sums a, rl_ssim_sums b) {
    a.loss += b.loss;
    a.squared_error += b.squared_error;
    a.spread = b.spread > a.spread || b.spread != b.spread ? b.spread : a.spread;
    return a;
}

/* Both devices merge a plane's blocks in the same order: block i goes to lane i modulo this, and
 * the upper half of the lanes is then added to the lower until one is left. */
enum { RL_SSIM_MERGE_LANES = 32 };

/* How windows are laid along one axis. */
typedef struct rl_ssim_axis {
    int64_t length, windows;
    int32_t size, before; /* A window's length, and how much of it precedes its own pixel. */
    int32_t stride, block;
} rl_ssim_axis;

/* What a kernel needs beside the arrays and the weights. */
typedef struct rl_ssim_params {
    rl_ssim_axis rows, columns, slices;
    double c1, c2;             /* Both doubled, and c2 divided by the covariance's factor. */
    double total;              /* Of the weights as given. */
    double rounded_excess;     /* Their total in the arithmetic type, less 1. */
    double least_variance;     /* 0, or -infinity if a weight is negative. */
    double background, opaque; /* opaque is 0 if the images have no opacity. */
    double sum_offset;         /* Added to every s: twice the convention's offset. */
    double luminance;          /* Multiplies md^2. At 0, only contrast and structure count. */
} rl_ssim_params;

/* The derivative of a window's value by a pixel of weight w is
 *     for a:  w (FOR_A + s BY_S + d BY_D),      for b:  w (FOR_B + s BY_S - d BY_D).
 * These are the window's partials. The last is left out unless b has a gradient. */
enum { RL_BY_S, RL_BY_D, RL_FOR_A, RL_FOR_B, RL_PARTIALS };

/* The axis that they lie along, after a volume job's. In memory it is between rows and columns. */
enum { RL_PARTIAL = RL_VOLUME_AXES };

/* The images as a kernel sees them while computing a box. Absent ones have NULL data. */
typedef struct rl_ssim_images {
    rl_image pixels[2], opacity[2], map;
    rl_image sums;     /* A pixel is a block's rl_ssim_sums. */
    rl_image partials; /* In the arithmetic type, with dense rows. */
    int64_t partial_stride, partial_count;
} rl_ssim_images;

/* One block along one axis. */
typedef struct rl_ssim_span {
    int64_t first_window, first_pixel, pivot;
    int32_t windows;
    int32_t pixels; /* All that it reads, beyond the edges too. */
    /* Each pixel's error is counted by one block. These count from first_pixel. */
    int32_t first_owned, owned;
} rl_ssim_span;

RL_INLINE rl_ssim_span rl_ssim_span_of(const rl_ssim_axis *axis, int64_t block) {
    rl_ssim_span span;
    span.first_window = block * axis->block;
    span.windows = (int32_t)rl_min(axis->block, axis->windows - span.first_window);
    const int64_t start = span.first_window * axis->stride;
    const bool is_last = span.first_window + span.windows == axis->windows;
    span.first_pixel = start - axis->before;
    span.pivot = span.first_pixel + span.windows / 2 * axis->stride + axis->size / 2;
    span.first_owned = axis->before;
    span.owned = (int32_t)(is_last ? axis->length - start : span.windows * axis->stride);
    span.pixels = (int32_t)rl_max((span.windows - 1) * axis->stride + axis->size,
                                  span.first_owned + span.owned);
    return span;
}

/* `index` counts from the first pixel. */
RL_INLINE bool rl_ssim_owns(const rl_ssim_span *span, int32_t index) {
    return (uint32_t)(index - span->first_owned) < (uint32_t)span->owned;
}

/* From m and q, the moments about a pivot, to the true ones:
 *     mean = m + offset,   variance = q - m^2 + m (rounded_excess m + slope) + floor.
 * The last two are 0 for weights that sum to 1. */
typedef struct rl_ssim_shift {
    double offset, slope, floor;
} rl_ssim_shift;

RL_INLINE rl_ssim_shift rl_ssim_shift_of(const rl_ssim_params *params, double pivot) {
    const double excess = params->total - 1, drift = excess * pivot;
    const rl_ssim_shift shift = {params->total * pivot, 2 * drift * excess,
                                 params->total * drift * drift};
    return shift;
}

/* The spread of a block whose largest second moment is `square`. Its last term passes any limit
 * before A B can overflow f32. */
RL_INLINE double rl_ssim_spread(double square, rl_ssim_shift s, rl_ssim_shift d) {
    return square + s.floor + d.floor + 1e-12 * (s.offset * s.offset + d.offset * d.offset);
}

#endif
