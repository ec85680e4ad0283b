/* The arithmetic of SSIM's backward pass that the kernels of both devices share.
 *
 * A pixel's gradient is the sum, over the windows that cover it, of its weight there times the
 * window's partials (blocks.h). So the partials are laid on a grid of pixels, with zeros between
 * the strides and beyond the edges, and correlated with the window turned by a half turn.
 *
 * Under a border that repeats pixels, the output is the padded image: see window/fold.h. */
#ifndef RL_OPS_SSIM_ADJOINT_H
#define RL_OPS_SSIM_ADJOINT_H

#include "ops/ssim/blocks.h"

/* The output o is the pixel o - padding, and sums the grid from o - lead on. */
typedef struct rl_adjoint_axis {
    int64_t outputs;
    int32_t padding, lead, block;
} rl_adjoint_axis;

/* Absent arrays have NULL data. */
typedef struct rl_adjoint {
    rl_adjoint_axis rows, columns, slices;
    double scale; /* Of every window. */
    rl_image gradients[2];
    rl_image weights; /* Of each window. */
    rl_image slopes;  /* Of each plane, in f64. */
    /* The gradients of the next scale, and the share of one of its pixels that each of ours has. */
    rl_image coarse[2];
    double coarse_share;
} rl_adjoint;

/* The window that stands at a place of the grid, or -1. */
RL_INLINE int64_t rl_window_on_grid(const rl_ssim_axis *axis, int64_t place) {
    if (place < 0 || (axis->stride > 1 && place % axis->stride))
        return -1;
    const int64_t window = axis->stride > 1 ? place / axis->stride : place;
    return window < axis->windows ? window : -1;
}

/* The next scale's pixel that this one is a part of, or -1 if it is padding. */
RL_INLINE int64_t rl_coarse_index(const rl_ssim_axis *axis, int64_t pixel) {
    return pixel < 0 || pixel >= axis->length ? -1 : (pixel + (axis->length & 1)) >> 1;
}

#endif
