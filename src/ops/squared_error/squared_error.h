/* The squared error of two arrays, as its kernels see it. Their last axis is cut into fixed blocks,
 * each with a partial sum. */
#ifndef RL_OPS_SQUARED_ERROR_SQUARED_ERROR_H
#define RL_OPS_SQUARED_ERROR_SQUARED_ERROR_H

#include "base/common.h"

/* So few squares of bytes fit in 32 bits. */
enum { RL_SQUARES_BLOCK = 1 << 14, RL_SQUARES_THREADS = 256 };

/* One box. Blocks count fastest along the last axis. */
typedef struct rl_squares {
    const char *a, *b;
    char *sums;
    ridge_type type;
    int32_t axes;
    int64_t count[RIDGE_MAX_DIMS];
    int64_t strides[3][RIDGE_MAX_DIMS]; /* Of the three. The last is for one element, or one sum. */
    int64_t length;                     /* Of the last axis, from the box's start. */
} rl_squares;

/* Its byte offsets in the three arrays, and how many elements it has. */
RL_INLINE int64_t rl_locate_block(const rl_squares *s, int64_t block, int64_t offsets[3]) {
    const int last = s->axes - 1;
    const int64_t along = block % s->count[last];
    for (int i = 0; i < 3; i++)
        offsets[i] = along * (i < 2 ? RL_SQUARES_BLOCK : 1) * s->strides[i][last];
    for (int axis = last; axis-- > 0;) {
        block /= s->count[axis + 1];
        for (int i = 0; i < 3; i++)
            offsets[i] += block % s->count[axis] * s->strides[i][axis];
    }
    return rl_min(s->length - along * RL_SQUARES_BLOCK, RL_SQUARES_BLOCK);
}

/* One for each instruction set. */
typedef struct rl_squares_cpu {
    double (*sum)(const char *a, int64_t a_stride, const char *b, int64_t b_stride, int64_t count,
                  ridge_type type);
} rl_squares_cpu;

#endif
