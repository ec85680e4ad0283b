/* Moving pixels between an image and a tile's lines on the CPU. Types, strides and borders are
 * dealt with here, so a kernel sees only dense `real`s with the channels interleaved. */
#ifndef RL_WINDOW_LINES_H
#define RL_WINDOW_LINES_H

#include "window/runs.h"

#define rl_load_line SIMD_NAME(rl_load_line)
#define rl_store_line SIMD_NAME(rl_store_line)
#define rl_look_ahead SIMD_NAME(rl_look_ahead)

/* The row and the columns may lie beyond the edges. Also zeroes the vector after the last pixel,
 * so that lanes which overhang never meet a slow subnormal left over in the scratch memory. */
void rl_load_line(real *line, const rl_image *image, int64_t row, const rl_strip *strip);

/* The same values, in whole vectors: in the image itself if it holds them so, or else in `line`.
 * They may be unaligned, and those after the last pixel mean nothing. */
SIMD_INLINE const char *rl_view_line(real *line, const rl_image *image, int64_t row,
                                     const rl_strip *strip) {
    const int64_t pixel_bytes = strip->channels * (int64_t)sizeof(real);
    if (image->type == REAL_TYPE && image->columns.stride == pixel_bytes &&
        (strip->channels == 1 || image->channel_stride == sizeof(real)) && row >= 0 &&
        row < image->rows.length && strip->first_column >= 0 &&
        strip->first_column + strip->columns + VEC_LANES <= image->columns.length)
        return image->data + row * image->rows.stride + strip->first_column * pixel_bytes;
    rl_load_line(line, image, row, strip);
    return (const char *)line;
}

/* Integers are rounded and saturate, and NaN becomes 0. With `streaming`, stores may bypass the
 * cache, and the caller ends its tile with vec_stream_fence. */
void rl_store_line(const rl_image *image, int64_t row, const rl_strip *strip, const real *line,
                   ridge_rounding rounding, bool streaming);

/* Prefetches rows a few lines at a time from inside a kernel's loop, so that memory works while
 * the core computes. The hardware prefetcher is too slow to start on runs as short as a tile's. */
typedef struct rl_lookahead {
    const char *row;
    int64_t row_stride, row_bytes, at;
    int64_t rows_left;
    int64_t rows_per_step, bytes_per_step; /* Several whole rows, or a part of one. */
} rl_lookahead;

/* Plans to fetch the strip's part of `rows` rows from `first_row` on, in `steps` steps. */
rl_lookahead rl_look_ahead(const rl_image *image, int64_t first_row, int64_t rows,
                           const rl_strip *strip, int64_t steps);

SIMD_INLINE void rl_lookahead_step(rl_lookahead *ahead) {
    if (!ahead->rows_left)
        return;
    const char *row = ahead->row;
    const int64_t end = rl_min(ahead->at + ahead->bytes_per_step, ahead->row_bytes);
    for (int64_t i = rl_min(ahead->rows_per_step, ahead->rows_left); i > 0; i--) {
        for (int64_t at = ahead->at; at < end; at += RL_CACHE_LINE)
            __builtin_prefetch(row + at, 0, 2);
        if (end == ahead->row_bytes && --ahead->rows_left)
            row += ahead->row_stride;
    }
    ahead->row = row;
    ahead->at = end == ahead->row_bytes ? 0 : end;
}

#endif
