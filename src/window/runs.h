/* A line of an image as runs of evenly spaced elements. Every CPU kernel meets the borders and the
 * strides here, whatever it converts the pixels to. */
#ifndef RL_WINDOW_RUNS_H
#define RL_WINDOW_RUNS_H

#include "cpu/simd.h"
#include "window/image.h"

/* `count` elements, `stride` bytes apart in the image, and `spacing` apart from `place` on in a
 * line whose channels are interleaved. */
typedef struct rl_pixel_run {
    char *pixels; /* NULL where the fill value stands, and then the spacing is 1. */
    int64_t count, stride, place, spacing;
} rl_pixel_run;

typedef void rl_run_visitor(void *line, const rl_pixel_run *run, const void *how);

/* The columns that stand from `column` on: the first or -1, the step to the next, and how many
 * follow that pattern. It agrees with rl_border_index. */
SIMD_INLINE int64_t rl_border_run(ridge_border border, int64_t column, int64_t length,
                                  int64_t *first, int64_t *step) {
    *first = column;
    *step = 1;
    if (column >= 0 && column < length)
        return length - column;
    if (border <= RIDGE_BORDER_REPLICATE || length == 1) {
        *first = rl_border_index(border, column, length);
        *step = 0;
        return column < 0 ? -column : INT64_MAX;
    }
    const int64_t period = border == RIDGE_BORDER_WRAP        ? length
                           : border == RIDGE_BORDER_SYMMETRIC ? 2 * length
                                                              : 2 * length - 2;
    *first += column < 0 ? period : 0;
    if (*first < 0 || *first >= period)
        *first = rl_floor_mod(column, period);
    if (*first < length)
        return length - *first;
    const int64_t count = period - *first;
    *first = count - (border == RIDGE_BORDER_SYMMETRIC);
    *step = -1;
    return count;
}

/* A line inside the image, from `place` on. Pixels that follow each other without a gap are one
 * run, and others are one for each channel. `step` is 1, or else -1 or 0 as in rl_border_run. */
SIMD_INLINE void rl_visit_pixels(void *line, int64_t place, const rl_image *image, char *pixels,
                                 int64_t count, int64_t step, int64_t channels,
                                 rl_run_visitor *visit, const void *how) {
    const int64_t stride = step * image->columns.stride;
    const bool is_one = !pixels || (channels > 1 && stride == channels * image->channel_stride);
    rl_pixel_run run = {pixels, count * (is_one ? channels : 1),
                        is_one ? image->channel_stride : stride, place, is_one ? 1 : channels};
    for (int64_t i = 1;; i++, run.place++, run.pixels += image->channel_stride) {
        visit(line, &run, how);
        if (i == run.spacing)
            break;
    }
}

/* For a line inside the image. */
SIMD_INLINE void rl_visit_inner_runs(void *line, const rl_image *image, int64_t row,
                                     const rl_strip *strip, rl_run_visitor *visit,
                                     const void *how) {
    char *pixels =
        image->data + row * image->rows.stride + strip->first_column * image->columns.stride;
    rl_visit_pixels(line, 0, image, pixels, strip->columns, 1, strip->channels, visit, how);
}

/* How many of a strip's columns lie before the image, and how many after it. */
typedef struct rl_overhang {
    int64_t before, after;
} rl_overhang;

SIMD_INLINE rl_overhang rl_overhang_of(const rl_image *image, const rl_strip *strip) {
    return (rl_overhang){rl_max(-strip->first_column, 0),
                         rl_max(strip->first_column + strip->columns - image->columns.length, 0)};
}

/* Whether those only repeat columns that the strip has itself. */
SIMD_INLINE bool rl_can_reflect(const rl_image *image, const rl_strip *strip, rl_overhang beyond) {
    const int64_t inside = strip->columns - beyond.before - beyond.after;
    return image->border >= RIDGE_BORDER_REPLICATE && image->border <= RIDGE_BORDER_MIRROR &&
           inside >
               (image->border == RIDGE_BORDER_REPLICATE ? 0 : rl_max(beyond.before, beyond.after));
}

/* Fills the `count` pixels beyond `edge`, on the side that `outward` gives in bytes. */
SIMD_INLINE void rl_reflect_pixels(char *edge, int64_t outward, int64_t count, ridge_border border,
                                   const int size) {
    const char *source = edge - (border == RIDGE_BORDER_MIRROR ? outward : 0);
    const int64_t inward = border == RIDGE_BORDER_REPLICATE ? 0 : -outward;
    for (int64_t i = 0; i < count; i++, source += inward) {
        edge += outward;
        for (int64_t at = 0; at < rl_abs(outward); at += size) {
            memcpy(edge + at, source + at, size);
            SIMD_KEEP_SCALAR();
        }
    }
}

/* Completes a line of elements of that size from its own inner part, if rl_can_reflect. */
SIMD_INLINE void rl_reflect_line(void *line, const int size, ridge_border border,
                                 const rl_strip *strip, rl_overhang beyond) {
    const int64_t pixel = strip->channels * size;
    rl_reflect_pixels((char *)line + beyond.before * pixel, -pixel, beyond.before, border, size);
    rl_reflect_pixels((char *)line + (strip->columns - beyond.after - 1) * pixel, pixel,
                      beyond.after, border, size);
}

/* Has `visit` fill a line of elements of that size. The row and the columns may lie beyond the
 * edges. */
SIMD_INLINE void rl_visit_runs(void *line, const int size, const rl_image *image, int64_t row,
                               const rl_strip *strip, rl_run_visitor *visit, const void *how) {
    /* A few pixels are sooner copied within the line than converted as runs. */
    enum { MOST_REFLECTED = 16 };
    const int64_t row_offset = rl_border_offset(&image->rows, image->border, row);
    const rl_overhang beyond = rl_overhang_of(image, strip);
    const bool reflects =
        beyond.before + beyond.after <= MOST_REFLECTED && rl_can_reflect(image, strip, beyond);
    const int64_t end = strip->columns - (reflects ? beyond.after : 0);
    for (int64_t x = reflects ? beyond.before : 0, count; x < end; x += count) {
        int64_t first = -1, step = 0;
        count = end - x;
        if (row_offset != RL_FILLED)
            count = rl_min(count, rl_border_run(image->border, strip->first_column + x,
                                                image->columns.length, &first, &step));
        rl_visit_pixels(line, x * strip->channels, image,
                        first < 0 ? NULL : image->data + row_offset + first * image->columns.stride,
                        count, step, strip->channels, visit, how);
    }
    if (reflects)
        rl_reflect_line(line, size, image->border, strip, beyond);
}

/* Runs the statement for each element of a run of `c_type`, with its `offset` in bytes and its
 * `place` in the line. `written` points to the first element that it writes.
 *
 * A tile's lines are short, and a scalar tail would cost as much as all the rest. So dense elements
 * go in whole groups, which the compiler vectorises. The first and last overlap their neighbours,
 * so that the others' stores are aligned. */
#define RL_FOR_EACH_IN_RUN(run, c_type, written, ...)                                              \
    do {                                                                                           \
        enum { SIZE_ = sizeof(c_type), GROUP_ = VEC_BYTES / SIZE_ };                               \
        const rl_pixel_run run_ = *(run);                                                          \
        const int64_t last_ = run_.count - GROUP_;                                                 \
        if (last_ >= 0 && run_.spacing == 1 && run_.stride == SIZE_) {                             \
            const int64_t skew_ =                                                                  \
                last_ < 4 * GROUP_ ? 0 : (uintptr_t)(written) % VEC_BYTES / sizeof *(written);     \
            for (int64_t next_ = -(skew_ % GROUP_); next_ < run_.count; next_ += GROUP_)           \
                RL_FOR_EACH_IN_GROUP(rl_clamp(next_, 0, last_), SIZE_, __VA_ARGS__)                \
        } else if (last_ >= 0 && run_.spacing == 1 && run_.stride == -SIZE_) {                     \
            for (int64_t next_ = 0; next_ < run_.count; next_ += GROUP_)                           \
                RL_FOR_EACH_IN_GROUP(rl_min(next_, last_), -SIZE_, __VA_ARGS__)                    \
        } else {                                                                                   \
            for (int64_t i_ = 0; i_ < run_.count; i_++) {                                          \
                const int64_t offset = i_ * run_.stride, place = run_.place + i_ * run_.spacing;   \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
        }                                                                                          \
    } while (0)

#define RL_FOR_EACH_IN_GROUP(first, stride, ...)                                                   \
    {                                                                                              \
        const int64_t first_ = (first);                                                            \
        SIMD_VECTORISED                                                                            \
        for (int64_t i_ = 0; i_ < GROUP_; i_++) {                                                  \
            const int64_t offset = (first_ + i_) * (stride), place = run_.place + first_ + i_;     \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    }

#endif
