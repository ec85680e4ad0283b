#include "support/sliding.h"

/* Lengths of very different sizes, whose product is at most `total`. */
static void share_out(int64_t total, int64_t count, int64_t *lengths) {
    const int64_t first = random_between(0, count - 1);
    for (int64_t i = 0; i < count; i++) {
        const double share = fmin(random_real(0.2, 1.8) / (double)(count - i), 1);
        total /= lengths[(first + i) % count] = (int64_t)pow((double)total, share);
    }
}

sliding_shape random_sliding_shape(int64_t elements, int64_t window_elements) {
    sliding_shape s = {random_between(1, one_in(6) ? RIDGE_MAX_DIMS : 4)};
    share_out(elements, s.ndim, s.shape);
    s.axes.count = random_between(1, rl_min(s.ndim, RIDGE_MAX_WINDOW_AXES));
    share_out(window_elements, s.axes.count, s.lengths);
    bool is_taken[RIDGE_MAX_DIMS] = {0};
    for (int i = 0; i < s.axes.count; i++) {
        int64_t axis = random_between(0, s.ndim - 1);
        while (is_taken[axis])
            axis = (axis + 1) % s.ndim;
        is_taken[axis] = true;
        s.axes.index[i] = axis - (one_in(4) ? s.ndim : 0);
    }
    return s;
}

double element_under(const ridge_array *image, const ridge_axes *axes, const int64_t *before,
                     const int64_t *index, const int64_t *place, ridge_border border, double fill) {
    int64_t own[RIDGE_MAX_DIMS];
    memcpy(own, index, sizeof own);
    for (int i = 0; i < axes->count; i++) {
        const int64_t axis = (axes->index[i] + image->ndim) % image->ndim;
        own[axis] = walk_border(border, index[axis] - before[i] + place[i], image->shape[axis]);
        if (own[axis] < 0)
            return fill;
    }
    return element(image, own);
}

void random_index(const ridge_array *array, int64_t *index) {
    for (int axis = 0; axis < array->ndim; axis++)
        index[axis] =
            rl_clamp(random_between(-2, array->shape[axis] + 1), 0, array->shape[axis] - 1);
}
