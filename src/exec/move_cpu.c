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

static void stream(char *target, const char *source, int64_t bytes) {
    int64_t done = rl_min((int64_t)(-(uintptr_t)target % VEC_BYTES), bytes);
    if (done)
        memcpy(target, source, (size_t)done);
    for (; done + VEC_BYTES <= bytes; done += VEC_BYTES)
        vec_stream(target + done, vec_load(source + done));
    if (done < bytes)
        memcpy(target + done, source + done, (size_t)(bytes - done));
}

static void fence(void) {
    vec_stream_fence();
}

static int64_t choose(uint64_t *chosen, const uint8_t *truths, int64_t rows) {
    int64_t count = 0, row = 0;
    for (; row + 64 <= rows; row += 64)
        count += __builtin_popcountll(*chosen++ = vec_truth_bits(truths + row));
    if (row == rows)
        return count;
    uint8_t last[64] = {0};
    memcpy(last, truths + row, (size_t)(rows - row));
    return count + __builtin_popcountll(*chosen = vec_truth_bits(last));
}

SIMD_INLINE void compress_rows(char *target, const char *source, int64_t stride,
                               const uint64_t *chosen, int64_t rows, int64_t width) {
    int64_t row = 0;
#if VEC_HAS_COMPRESS
    if (__builtin_constant_p(width) && (width == 4 || width == 8) && stride == width)
        for (const int lanes = VEC_BYTES / width; row + 64 <= rows; row += 64) {
            const uint64_t bits = *chosen++;
            SIMD_UNROLL
            for (int lane = 0; lane < 64; lane += lanes) {
                const unsigned part = bits >> lane & ((1U << lanes) - 1);
                vec_compress(target, source + (row + lane) * width, part, (int)width);
                target += __builtin_popcount(part) * width;
            }
        }
#endif
    for (; row < rows; row += 64)
        for (uint64_t bits = *chosen++; bits; bits &= bits - 1, target += width)
            memcpy(target, source + (row + __builtin_ctzll(bits)) * stride, (size_t)width);
}

static void compress(char *target, const char *source, int64_t source_stride, int64_t width,
                     const uint64_t *chosen, int64_t rows) {
    BY_WIDTH(width, compress_rows, target, source, source_stride, chosen, rows)
}

const rl_movers SIMD_NAME(rl_move) = {move, stream, fence, choose, compress};

#endif
