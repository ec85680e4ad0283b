/* From the sums of the blocks of every scale to scores, on either device. */
#ifndef RL_OPS_SSIM_SCORING_H
#define RL_OPS_SSIM_SCORING_H

#include "ops/ssim/blocks.h"

#include <math.h>

/* An array with a dense run of values for each plane, from the box's first. Its data may be NULL.
 */
typedef struct rl_by_plane {
    char *data;
    int64_t batch_stride, channel_stride;
} rl_by_plane;

RL_INLINE char *rl_of_plane(const rl_by_plane *array, int64_t image, int64_t channel) {
    return array->data + image * array->batch_stride + channel * array->channel_stride;
}

typedef struct rl_scoring {
    int64_t images, channels; /* That one score is the mean of. */
    int32_t scales;
    int32_t lanes; /* The GPU's threads that share a plane: a power of two, up to a warp. */
    ridge_type score_type;
    int64_t blocks[RIDGE_MAX_SSIM_SCALES];
    double windows[RIDGE_MAX_SSIM_SCALES], weights[RIDGE_MAX_SSIM_SCALES];
    rl_by_plane sums[RIDGE_MAX_SSIM_SCALES];
    rl_by_plane scores;
    rl_by_plane slopes; /* The derivative of the plane's score by each scale's term. */
    rl_by_plane totals; /* The rl_ssim_sums that one scale with the same score would have. */
} rl_scoring;

enum { RL_SCORING_THREADS = 512 };

/* Returns a plane's score, from its merged sums at each scale, and writes its slopes and totals. */
RL_INLINE double rl_score_plane(const rl_scoring *s, int64_t image, int64_t channel,
                                const rl_ssim_sums *merged) {
    rl_ssim_sums total = merged[0];
    double score = 1;
    for (int i = 0; i < s->scales; i++) {
        const double term = 1 - merged[i].loss / s->windows[i];
        score *= s->scales == 1 ? term : term <= 0 ? 0 : pow(term, s->weights[i]);
        total.spread = rl_ssim_merge(total, merged[i]).spread;
    }
    for (int i = 0; i < s->scales && s->slopes.data; i++)
        ((double *)rl_of_plane(&s->slopes, image, channel))[i] =
            score == 0 ? 0 : s->weights[i] * score / (1 - merged[i].loss / s->windows[i]);
    total.loss = (1 - score) * s->windows[0];
    if (s->totals.data)
        *(rl_ssim_sums *)rl_of_plane(&s->totals, image, channel) = total;
    return score;
}

#endif
