/* What the operations of slide.h share. */
#ifndef RL_WINDOW_SUMS_H
#define RL_WINDOW_SUMS_H

#include "window/lines.h"
#include "window/slide.h"

#define rl_add_lines SIMD_NAME(rl_add_lines)
#define rl_advance_lines SIMD_NAME(rl_advance_lines)

/* A fold that adds each part, and its `advance`. */
void rl_add_lines(const rl_slide *slide, const rl_lines *lines);
void rl_advance_lines(const rl_slide *slide, const rl_lines *lines, int64_t channels, char *totals);

/* A copy that can stay in registers while bytes are stored. */
SIMD_INLINE rl_lines rl_copy_lines(const rl_lines *given, const int count) {
    rl_lines lines = {given->out, given->bytes, given->ahead, given->halvings, count};
    SIMD_UNROLL
    for (int i = 0; i < count; i++)
        lines.in[i] = given->in[i];
    return lines;
}

SIMD_INLINE void rl_prefetch_along(const rl_lines *lines, int64_t at) {
    if (lines->ahead)
        __builtin_prefetch(lines->ahead + (at >> lines->halvings), 0, 2);
}

/* Calls function(..., count) with that as a constant. */
#define RL_WITH_FOLDED_COUNT(count, function, ...)                                                 \
    do {                                                                                           \
        _Static_assert(RL_MOST_FOLDED == 7, "a case for each");                                    \
        (count) == 2   ? function(__VA_ARGS__, 2)                                                  \
        : (count) == 4 ? function(__VA_ARGS__, 4)                                                  \
        : (count) == 3 ? function(__VA_ARGS__, 3)                                                  \
        : (count) == 1 ? function(__VA_ARGS__, 1)                                                  \
        : (count) == 5 ? function(__VA_ARGS__, 5)                                                  \
        : (count) == 6 ? function(__VA_ARGS__, 6)                                                  \
                       : function(__VA_ARGS__, 7);                                                 \
    } while (0)

#endif
