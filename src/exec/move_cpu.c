#include "cpu/simd.h"
#include "exec/move.h"

#if SIMD_BITS == 64

#include "cpu/simd/compress.h"

/* Calls `function` with the width as a constant where it is a common one. */
#define BY_WIDTH(width, function, ...)                                                             \
    switch (width) {                                                                               \
    case 1:                                                                                        \
        function(__VA_ARGS__, 1);                                                                  \
        break;                                                                                     \
    case 2:                                                                                        \
        function(__VA_ARGS__, 2);                                                                  \
        break;                                                                                     \
    case 4:                                                                                        \
        function(__VA_ARGS__, 4);                                                                  \
        break;                                                                                     \
    case 8:                                                                                        \
        function(__VA_ARGS__, 8);                                                                  \
        break;                                                                                     \
    case 12:                                                                                       \
        function(__VA_ARGS__, 12);                                                                 \
        break;                                                                                     \
    case 16:                                                                                       \
        function(__VA_ARGS__, 16);                                                                 \
        break;                                                                                     \
    case 24:                                                                                       \
        function(__VA_ARGS__, 24);                                                                 \
        break;                                                                                     \
    case 32:                                                                                       \
        function(__VA_ARGS__, 32);                                                                 \
        break;                                                                                     \
    default:                                                                                       \
        function(__VA_ARGS__, width);                                                              \
    }

SIMD_INLINE void move_each(char *restrict target, int64_t target_stride,
                           const char *restrict source, int64_t source_stride, int64_t rows,
                           int64_t width) {
    for (int64_t row = 0; row < rows; row++)
        memcpy(target + row * target_stride, source + row * source_stride, (size_t)width);
}

/* With a small constant stride, a field is picked out of whole vectors by shuffles. */
SIMD_INLINE void move_rows(char *target, int64_t target_stride, const char *source,
                           int64_t source_stride, int64_t rows, int64_t width) {
    const bool picks = __builtin_constant_p(width) && width <= 8 && target_stride == width;
    if (picks && source_stride == 2 * width)
        move_each(target, width, source, 2 * width, rows, width);
    else if (picks && source_stride == 3 * width)
        move_each(target, width, source, 3 * width, rows, width);
    else if (picks && source_stride == 4 * width)
        move_each(target, width, source, 4 * width, rows, width);
    else if (picks && source_stride == 0)
        move_each(target, width, source, 0, rows, width);
    else
        move_each(target, target_stride, source, source_stride, rows, width);
}

static void move(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                 int64_t width, int64_t rows) {
    if (target_stride == width && source_stride == width)
        memcpy(target, source, (size_t)(rows * width));
    else
        BY_WIDTH(width, move_rows, target, target_stride, source, source_stride, rows)
}

/* A hint that processors without it ignore. */
SIMD_INLINE void demote(const char *line) {
#ifdef __x86_64__
    __asm__ volatile("cldemote %0" ::"m"(*line));
#else
    (void)line;
#endif
}

/* Copies whole lines of the target, and asks for what lies `ahead` bytes further on. */
SIMD_INLINE void copy_lines(char *target, const char *source, int64_t bytes, int64_t ahead,
                            rl_cache_hint cache_hint) {
    enum { SETTLED_BYTES = 1024 }; /* Stores this far back are complete. */
    const int64_t head = rl_min((int64_t)(-(uintptr_t)target % RL_CACHE_LINE), bytes);
    if (head)
        memcpy(target, source, (size_t)head);
    int64_t at = head - ahead;
    for (; at + RL_CACHE_LINE <= bytes; at += RL_CACHE_LINE) {
        if (ahead && at + ahead < bytes && cache_hint == RL_GOES_TO_MEMORY) {
            __builtin_prefetch(source + (at + ahead));
        } else if (ahead && at + ahead < bytes) {
            __builtin_prefetch(source + (at + ahead), 0, RL_TO_SECOND_LEVEL);
            __builtin_prefetch(target + (at + ahead), 1, RL_TO_SECOND_LEVEL);
        }
        if (at < head)
            continue;
        SIMD_UNROLL
        for (int i = 0; i < RL_CACHE_LINE; i += VEC_BYTES)
            if (cache_hint == RL_GOES_TO_MEMORY)
                vec_stream(target + at + i, vec_load(source + at + i));
            else
                vec_store(target + at + i, vec_load(source + at + i));
        if (cache_hint == RL_LEAVES_CORE && at >= SETTLED_BYTES)
            demote(target + (at - SETTLED_BYTES));
    }
    if (at < bytes)
        memcpy(target + at, source + at, (size_t)(bytes - at));
}

static void stream(char *target, const char *source, int64_t bytes) {
    copy_lines(target, source, bytes, 0, RL_GOES_TO_MEMORY);
}

static void relay(char *target, const char *source, int64_t bytes, rl_cache_hint cache_hint) {
    enum { AHEAD = 2048 };
    if (cache_hint == RL_STAYS_CACHED)
        copy_lines(target, source, bytes, AHEAD, RL_STAYS_CACHED);
    else if (cache_hint == RL_LEAVES_CORE)
        copy_lines(target, source, bytes, AHEAD, RL_LEAVES_CORE);
    else
        copy_lines(target, source, bytes, AHEAD, RL_GOES_TO_MEMORY);
}

static void fence(void) {
    vec_stream_fence();
}

static int64_t count_chosen(const uint64_t *chosen, int64_t rows) {
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row += 64)
        count += __builtin_popcountll(*chosen++);
    return count;
}

#if VEC_HAS_COMPRESS
/* Whole words of `chosen`. Returns the end of the target. */
SIMD_INLINE char *compress_vectors(char *target, const char *source, const uint64_t *chosen,
                                   int64_t words, int width, bool is_sparse) {
    const int lanes = VEC_BYTES / (width == 8 ? 8 : 4);
    for (int64_t word = 0; word < words; word++) {
        const uint64_t bits = chosen[word];
        SIMD_UNROLL
        for (int lane = 0; lane < 64; lane += lanes, source += lanes * width) {
            const unsigned part = bits >> lane & ((1U << lanes) - 1);
            vec_compress(target, source, part, width, is_sparse);
            target += __builtin_popcount(part) * width;
        }
    }
    return target;
}
#endif

SIMD_INLINE void compress_rows(char *target, const char *source, int64_t stride,
                               const uint64_t *chosen, int64_t rows, int64_t count, int64_t width) {
    int64_t word = 0;
#if VEC_HAS_COMPRESS
    /* Very few rows are quicker one by one. */
    if (__builtin_constant_p(width) && VEC_COMPRESSES(width) && stride == width &&
        count * 64 > rows) {
        word = rows / 64;
        if (4 * count < rows)
            target = compress_vectors(target, source, chosen, word, (int)width, true);
        else
            target = compress_vectors(target, source, chosen, word, (int)width, false);
    }
#else
    (void)count;
#endif
    for (; word * 64 < rows; word++)
        for (uint64_t bits = chosen[word]; bits; bits &= bits - 1, target += width)
            memcpy(target, source + (word * 64 + __builtin_ctzll(bits)) * stride, (size_t)width);
}

static void compress(char *target, const char *source, int64_t source_stride, int64_t width,
                     const uint64_t *chosen, int64_t rows, int64_t count) {
    if (count == rows)
        move(target, width, source, source_stride, width, rows);
    else if (count)
        BY_WIDTH(width, compress_rows, target, source, source_stride, chosen, rows, count)
}

const rl_movers SIMD_NAME(rl_move) = {move, stream, relay, fence, count_chosen, compress};

#endif
