/* The adjoint of a border. A gradient is first found for the padded image, as if the padding were
 * pixels of its own. Folding then gives each pixel the sum over all the places where it stands. */
#ifndef RL_WINDOW_FOLD_H
#define RL_WINDOW_FOLD_H

#include "window/pixelwise.h"

/* Both are f32 or f64. */
typedef struct rl_fold {
    rl_image padded, out;
    ridge_border border;
    int64_t before[RL_VOLUME_AXES]; /* The padding that precedes each axis. */
} rl_fold;

typedef struct rl_fold_parameters {
    rl_fold fold;
    rl_pixelwise box;
} rl_fold_parameters;

/* The places of one pixel along one axis of the padded image. */
typedef struct rl_places {
    int64_t index, before, length, padded_length;
    ridge_border border;
} rl_places;

RL_INLINE rl_places rl_places_of(const rl_fold *fold, int axis, int64_t index) {
    const rl_image *padded = &fold->padded, *out = &fold->out;
    const rl_places places = {index, fold->before[axis],
                              (axis == RL_ROW      ? &out->rows
                               : axis == RL_COLUMN ? &out->columns
                                                   : &out->slices)
                                  ->length,
                              (axis == RL_ROW      ? &padded->rows
                               : axis == RL_COLUMN ? &padded->columns
                                                   : &padded->slices)
                                  ->length,
                              fold->border};
    return places;
}

/* True of all the pixels that are not near an edge. */
RL_INLINE bool rl_has_one_place(const rl_places *p) {
    const int64_t padding = p->padded_length - p->length;
    return !padding || (p->index > padding && p->length - 1 - p->index > padding);
}

/* rl_border_index for a place in the padding, which divides only if the border repeats twice. */
RL_INLINE int64_t rl_pixel_in_padding(const rl_places *p, int64_t place) {
    const int64_t index = place - p->before, last = p->length - 1;
    if (index < -last || index > 2 * last || p->border == RIDGE_BORDER_REPLICATE)
        return rl_border_index(p->border, index, p->length);
    if (p->border == RIDGE_BORDER_WRAP)
        return index < 0 ? index + p->length : index - p->length;
    const int64_t repeated = p->border == RIDGE_BORDER_SYMMETRIC;
    return index < 0 ? -index - repeated : 2 * last - index + repeated;
}

/* The next after `place`, or -1. The pixel's own comes first, and follows -1. */
RL_INLINE int64_t rl_next_place(const rl_places *p, int64_t place) {
    const int64_t own = p->index + p->before;
    if (place < 0)
        return own;
    if (rl_has_one_place(p))
        return -1;
    for (place = place == own ? 0 : place + 1;; place++) {
        place += place == p->before ? p->length : 0;
        if (place >= p->padded_length)
            return -1;
        if (rl_pixel_in_padding(p, place) == p->index)
            return place;
    }
}

#define RL_FOR_EACH_PLACE(place, places)                                                           \
    for (int64_t place = rl_next_place(&(places), -1); place >= 0;                                 \
         place = rl_next_place(&(places), place))

#ifndef __cplusplus
/* One step of a started call. The arrays have a volume job's axes. */
ridge_status rl_step_fold(ridge_context *context, const ridge_array *padded, ridge_border border,
                          const int64_t *before, const ridge_array *out);

rl_fold rl_fold_in(const rl_job *job, const rl_box *box, const rl_view *views);

/* Completes job->cpu. One for each instruction set and precision. */
typedef struct rl_fold_cpu {
    void (*prepare)(rl_job *job);
} rl_fold_cpu;
#endif

#endif
