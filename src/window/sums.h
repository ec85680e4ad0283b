/* What the operations of slide.h share. */
#ifndef RL_WINDOW_SUMS_H
#define RL_WINDOW_SUMS_H

#include "window/lines.h"
#include "window/slide.h"

#define rl_add_lines SIMD_NAME(rl_add_lines)

/* A fold that adds each part. */
void rl_add_lines(const rl_slide *slide, char *out, const char *const *in, int count,
                  int64_t bytes);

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
