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

/* The row and the columns may lie beyond the edges. Pixels that follow each other without a gap are
 * one run, and others are one for each channel. */
SIMD_INLINE void rl_visit_runs(void *line, const rl_image *image, int64_t row,
                               const rl_strip *strip, rl_run_visitor *visit, const void *how) {
    const int64_t channels = strip->channels;
    const int64_t row_offset = rl_border_offset(&image->rows, image->border, row);
    for (int64_t x = 0, count; x < strip->columns; x += count) {
        int64_t first = -1, step = 0;
        count = strip->columns - x;
        if (row_offset != RL_FILLED)
            count = rl_min(count, rl_border_run(image->border, strip->first_column + x,
                                                image->columns.length, &first, &step));
        const int64_t stride = step * image->columns.stride;
        const bool is_one = first < 0 || count == 1 || stride == channels * image->channel_stride;
        rl_pixel_run run = {NULL, count, stride, x * channels, channels};
        if (is_one)
            run = (rl_pixel_run){NULL, count * channels, image->channel_stride, run.place, 1};
        for (int64_t i = 0; i < (is_one ? 1 : channels); i++, run.place++) {
            if (first >= 0)
                run.pixels = image->data + row_offset + first * image->columns.stride +
                             i * image->channel_stride;
            visit(line, &run, how);
        }
    }
}

/* The same for a line inside the image. */
SIMD_INLINE void rl_visit_inner_runs(void *line, const rl_image *image, int64_t row,
                                     const rl_strip *strip, rl_run_visitor *visit,
                                     const void *how) {
    const int64_t channels = strip->channels, stride = image->columns.stride;
    const bool is_one = channels > 1 && stride == channels * image->channel_stride;
    rl_pixel_run run = {image->data + row * image->rows.stride + strip->first_column * stride,
                        strip->columns * (is_one ? channels : 1),
                        is_one ? image->channel_stride : stride, 0, is_one ? 1 : channels};
    for (; run.place < run.spacing; run.place++, run.pixels += image->channel_stride)
        visit(line, &run, how);
}

/* Runs the statement for each element of a run of `c_type`, with its `offset` in bytes and its
 * `place` in the line. A tile's lines are short, and a scalar tail would cost as much as all the
 * rest. So dense elements go in whole groups, which the compiler vectorises, and the last group
 * overlaps the one before. */
#define RL_FOR_EACH_IN_RUN(run, c_type, ...)                                                       \
    do {                                                                                           \
        const rl_pixel_run run_ = *(run);                                                          \
        if (run_.stride != sizeof(c_type) || run_.spacing != 1 || run_.count < VEC_BYTES) {        \
            for (int64_t i_ = 0; i_ < run_.count; i_++) {                                          \
                const int64_t offset = i_ * run_.stride, place = run_.place + i_ * run_.spacing;   \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
            break;                                                                                 \
        }                                                                                          \
        for (int64_t next_ = 0; next_ < run_.count; next_ += VEC_BYTES) {                          \
            const int64_t first_ = rl_min(next_, run_.count - VEC_BYTES);                          \
            SIMD_INDEPENDENT                                                                       \
            for (int64_t i_ = 0; i_ < VEC_BYTES; i_++) {                                           \
                const int64_t offset = (first_ + i_) * (int64_t)sizeof(c_type);                    \
                const int64_t place = run_.place + first_ + i_;                                    \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
        }                                                                                          \
    } while (0)

#endif
