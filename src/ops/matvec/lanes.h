/* The vector operations that only products need. */
#ifndef RL_OPS_MATVEC_LANES_H
#define RL_OPS_MATVEC_LANES_H

#include "cpu/simd.h"

#define VECTOR_OF(T, count) T __attribute__((vector_size(sizeof(T) * (count))))

typedef VECTOR_OF(uint64_t, VEC_BYTES / 8) vec64;
typedef VECTOR_OF(int32_t, VEC_BYTES / 4) vec32;

/* Fills `target`, of `capacity` bytes, with `bytes` from `source` and then zeros. */
SIMD_INLINE void load_padded(void *target, int capacity, const char *source, int bytes) {
    if (__builtin_constant_p(bytes) && bytes == capacity) {
        memcpy(target, source, (size_t)capacity);
        return;
    }
#if VEC_BYTES == 64
    const __m512i loaded = _mm512_maskz_loadu_epi8(~0ULL >> (64 - bytes), source);
    memcpy(target, &loaded, (size_t)capacity);
#else
#if VEC_BYTES == 32
    if (bytes % 4 == 0) {
        const vec32 wanted = (vec32){0, 4, 8, 12, 16, 20, 24, 28} < bytes;
        const __m256i loaded = _mm256_maskload_epi32((const void *)source, (__m256i)wanted);
        memcpy(target, &loaded, (size_t)capacity);
        return;
    }
#endif
    char copy[VEC_BYTES] = {0};
    memcpy(copy, source, (size_t)bytes);
    memcpy(target, copy, (size_t)capacity);
#endif
}

#if VEC_BYTES == 64
#define X86(name) _mm512_##name
typedef __m512i x86_vector;
typedef __m256i x86_half;
#elif VEC_BYTES == 32
#define X86(name) _mm256_##name
typedef __m256i x86_vector;
typedef __m128i x86_half;
#endif

/* `count` elements of at most 32 bits, and then zeros, each extended to a 32-bit lane. */
SIMD_INLINE vec32 load_extended(const char *source, int count, int size, bool is_signed) {
    vec32 lanes = {0};
    if (size == 4) {
        load_padded(&lanes, VEC_BYTES, source, 4 * count);
        return lanes;
    }
#ifdef X86
    if (size == 2) {
        x86_half half;
        load_padded(&half, VEC_BYTES / 2, source, 2 * count);
        return (vec32)(is_signed ? X86(cvtepi16_epi32)(half) : X86(cvtepu16_epi32)(half));
    }
    __m128i bytes = {0};
    load_padded(&bytes, VEC_BYTES / 4, source, count);
    return (vec32)(is_signed ? X86(cvtepi8_epi32)(bytes) : X86(cvtepu8_epi32)(bytes));
#else
    for (int i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, source + i * size, (size_t)size);
        const int unused = is_signed ? 32 - 8 * size : 0;
        lanes[i] = (int32_t)(bits << unused) >> unused;
    }
    return lanes;
#endif
}

/* The whole products of the signed low halves of the lanes. */
SIMD_INLINE vec64 multiply_halves(vec64 a, vec64 b) {
#ifdef X86
    return (vec64)X86(mul_epi32)((x86_vector)a, (x86_vector)b);
#else
    for (int i = 0; i < VEC_BYTES / 8; i++)
        a[i] = (uint64_t)((int64_t)(int32_t)a[i] * (int32_t)b[i]);
    return a;
#endif
}

/* The products of lanes that fit in 16 bits with their signs. */
SIMD_INLINE vec32 multiply_short(vec32 a, vec32 b) {
#ifdef X86
    return (vec32)X86(madd_epi16)((x86_vector)a, (x86_vector)(b & 0xffff));
#else
    return a * b;
#endif
}

/* Folds the upper half of a vector onto the lower until 16 bytes are left, then adds those. */
#define DEFINE_LANE_SUM(name, Vector, T)                                                           \
    SIMD_INLINE T name(Vector value) {                                                             \
        union {                                                                                    \
            Vector whole;                                                                          \
            VECTOR_OF(T, 16 / sizeof(T)) part[VEC_BYTES / 16];                                     \
        } split = {value};                                                                         \
        for (int parts = VEC_BYTES / 32; parts; parts /= 2)                                        \
            for (int i = 0; i < parts; i++)                                                        \
                split.part[i] += split.part[i + parts];                                            \
        const __typeof__(split.part[0]) last = split.part[0];                                      \
        enum { COUNT = 16 / sizeof(T) };                                                           \
        return COUNT == 2 ? last[0] + last[1]                                                      \
                          : (last[0] + last[2 % COUNT]) + (last[1] + last[3 % COUNT]);             \
    }

DEFINE_LANE_SUM(sum_of_32, vec32, int32_t)
DEFINE_LANE_SUM(sum_of_64, vec64, uint64_t)

#endif
