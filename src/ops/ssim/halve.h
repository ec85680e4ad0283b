/* From one scale to the next: the means of 2 x 2 pixels, or of 2 x 2 x 2 in a volume. As in
 * pytorch-msssim, an odd axis first gains a zero at its start. */
#ifndef RL_OPS_SSIM_HALVE_H
#define RL_OPS_SSIM_HALVE_H

#include "window/pixelwise.h"

/* The coarse images have the arithmetic type. */
typedef struct rl_halving {
    rl_image fine[2], coarse[2];
    int32_t slices; /* That one pixel takes: 1 or 2. */
} rl_halving;

typedef struct rl_halving_parameters {
    rl_halving halving;
    rl_pixelwise box;
} rl_halving_parameters;

/* The first of the fine indices under a coarse one. */
RL_INLINE int64_t rl_fine_index(const rl_image_axis *fine, int64_t index) {
    return 2 * index - (fine->length & 1);
}

RL_INLINE int64_t rl_fine_slice(const rl_halving *h, int64_t index) {
    return h->slices > 1 ? rl_fine_index(&h->fine[0].slices, index) : index;
}

#ifndef __cplusplus
rl_halving rl_halving_in(const rl_job *job, const rl_box *box, const rl_view *views);
#endif

#endif
