/* Moving rows of a few bytes each within host memory, on one thread. */
#ifndef RL_EXEC_MOVE_H
#define RL_EXEC_MOVE_H

#include "core/context.h"

/* How far past its last row `compress` may write. */
enum { RL_COMPRESS_SLACK = 64 };

typedef struct rl_movers {
    void (*move)(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                 int64_t width, int64_t rows);
    /* A copy that bypasses the cache. Other threads see it only after `fence`. */
    void (*stream)(char *target, const char *source, int64_t bytes);
    void (*fence)(void);
    /* Packs bytes that are 0 or 1 into bits, with zeros after the last, and counts the ones. */
    int64_t (*choose)(uint64_t *chosen, const uint8_t *truths, int64_t rows);
    /* Moves the chosen rows to a dense target. */
    void (*compress)(char *target, const char *source, int64_t source_stride, int64_t width,
                     const uint64_t *chosen, int64_t rows);
} rl_movers;

/* Needs rl_detect_isa. */
const rl_movers *rl_movers_of(const ridge_context *context);

#endif
