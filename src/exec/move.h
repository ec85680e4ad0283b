/* Moving rows of a few bytes each within host memory, on one thread. */
#ifndef RL_EXEC_MOVE_H
#define RL_EXEC_MOVE_H

#include "core/context.h"

/* How far past its last row `compress` may write. */
enum { RL_COMPRESS_SLACK = 64 };

/* For __builtin_prefetch. */
enum { RL_TO_SECOND_LEVEL = 2 };

/* Past this, a job's first output has left the cache before its last is written. */
enum { RL_STREAMING_BYTES = 32 << 20 };

/* Where a copy leaves its target. */
typedef enum rl_cache_hint {
    RL_STAYS_CACHED,
    RL_LEAVES_CORE,    /* In the shared cache, from which the link reads fastest. */
    RL_GOES_TO_MEMORY, /* Other threads see it only after `fence`. */
} rl_cache_hint;

typedef struct rl_movers {
    void (*move)(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                 int64_t width, int64_t rows);
    /* A copy out of the cache that bypasses it. Other threads see it only after `fence`. */
    void (*stream)(char *target, const char *source, int64_t bytes);
    /* A long copy whose source is far away. */
    void (*relay)(char *target, const char *source, int64_t bytes, rl_cache_hint cache_hint);
    void (*fence)(void);
    /* `chosen` has a bit for each row, and zeros after the last. */
    int64_t (*count)(const uint64_t *chosen, int64_t rows);
    /* Moves the `count` chosen rows to a dense target. */
    void (*compress)(char *target, const char *source, int64_t source_stride, int64_t width,
                     const uint64_t *chosen, int64_t rows, int64_t count);
} rl_movers;

/* Those of the generic instruction set until rl_detect_isa. */
const rl_movers *rl_movers_of(const ridge_context *context);

#endif
