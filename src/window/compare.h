/* For references: whether a stored output is what its exact value allows. */
#ifndef RL_WINDOW_COMPARE_H
#define RL_WINDOW_COMPARE_H

#include "window/axes.h"

/* `bound` is for the value before it was stored in `type`, from f64 if `is_f64` and else from f32.
 */
void rl_compare_stored(rl_difference *worst, ridge_type type, ridge_rounding rounding, double got,
                       double exact, double bound, bool is_f64);

/* The channel counts from the box's first. */
static inline const char *rl_output_at(const rl_stack *out, int64_t channel, const int64_t *index) {
    const rl_image plane = rl_plane_at(out, index);
    return plane.data + channel * plane.channel_stride + index[RL_ROW] * plane.rows.stride +
           index[RL_COLUMN] * plane.columns.stride;
}

#endif
