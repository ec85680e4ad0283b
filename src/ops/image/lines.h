/* Moving pixels between an image and a tile's lines on the CPU. Types, strides and borders are
 * dealt with here, so a kernel sees only dense `real`s with the channels interleaved. */
#ifndef RL_OPS_IMAGE_LINES_H
#define RL_OPS_IMAGE_LINES_H

#include "cpu/simd.h"
#include "ops/image/image.h"

#define rl_load_line SIMD_NAME(rl_load_line)
#define rl_store_line SIMD_NAME(rl_store_line)
#define rl_look_ahead SIMD_NAME(rl_look_ahead)

/* The same columns and channels of each row that a tile handles. */
typedef struct rl_strip {
    int64_t first_column, columns, channels;
} rl_strip;

/* The row and the columns may lie beyond the edges. Also zeroes the vector after the last pixel,
 * so that lanes which overhang never meet a slow subnormal left over in the scratch memory. */
void rl_load_line(real *line, const rl_image *image, int64_t row, const rl_strip *strip);

/* Integers are rounded and saturate, and NaN becomes 0. With `streaming`, stores may bypass the
 * cache, and the caller ends its tile with vec_stream_fence. */
void rl_store_line(const rl_image *image, int64_t row, const rl_strip *strip, const real *line,
                   ridge_rounding rounding, bool streaming);

/* Prefetches rows a few lines at a time from inside a kernel's loop, so that memory works while
 * the core computes. The hardware prefetcher is too slow to start on runs as short as a tile's. */
typedef struct rl_lookahead {
    const char *row;
    int64_t row_stride, row_bytes, at;
    int64_t rows_left, lines_per_step;
} rl_lookahead;

/* Plans to fetch the strip's part of `rows` rows from `first_row` on, in `steps` steps. */
rl_lookahead rl_look_ahead(const rl_image *image, int64_t first_row, int64_t rows,
                           const rl_strip *strip, int64_t steps);

SIMD_INLINE void rl_lookahead_step(rl_lookahead *ahead) {
    for (int64_t i = 0; i < ahead->lines_per_step && ahead->rows_left > 0; i++) {
        __builtin_prefetch(ahead->row + ahead->at, 0, 2);
        ahead->at += RL_CACHE_LINE;
        if (ahead->at >= ahead->row_bytes) {
            ahead->at = 0;
            ahead->row += --ahead->rows_left ? ahead->row_stride : 0;
        }
    }
}

#endif
