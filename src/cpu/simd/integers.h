/* Operations on vectors of integers that compilers do not find by themselves. Include it after
 * cpu/simd.h. A `width` is a constant number of bytes in a signed lane. */
#ifndef RL_CPU_SIMD_INTEGERS_H
#define RL_CPU_SIMD_INTEGERS_H

typedef long long ivec __attribute__((vector_size(VEC_BYTES)));
typedef int8_t i8vec __attribute__((vector_size(VEC_BYTES)));
typedef int16_t i16vec __attribute__((vector_size(VEC_BYTES)));
typedef uint16_t u16vec __attribute__((vector_size(VEC_BYTES)));
typedef int32_t i32vec __attribute__((vector_size(VEC_BYTES)));

SIMD_INLINE ivec ivec_load(const void *address) {
    ivec value;
    memcpy(&value, address, sizeof value);
    return value;
}

SIMD_INLINE void ivec_store(void *address, ivec value) {
    memcpy(address, &value, sizeof value);
}

SIMD_INLINE ivec ivec_select(ivec mask, ivec chosen, ivec other) {
    return (chosen & mask) | (other & ~mask);
}

SIMD_INLINE ivec ivec_less(ivec a, ivec b, const int width) {
    return width == 1   ? (ivec)((i8vec)a < (i8vec)b)
           : width == 2 ? (ivec)((i16vec)a < (i16vec)b)
           : width == 4 ? (ivec)((i32vec)a < (i32vec)b)
                        : (ivec)(a < b);
}

/* IVEC_EXTREME(min or max, lane bits, a, b), for lanes of up to IVEC_WIDEST_EXTREME bytes. */
#if defined(__AVX512F__)
#define IVEC_WIDEST_EXTREME 8
#define IVEC_EXTREME(which, bits, a, b) _mm512_##which##_epi##bits(a, b)
#define IVEC_EXTREME_64(which, a, b) IVEC_EXTREME(which, 64, a, b)
#elif defined(__AVX2__)
#define IVEC_WIDEST_EXTREME 4
#define IVEC_EXTREME(which, bits, a, b) _mm256_##which##_epi##bits(a, b)
#define IVEC_EXTREME_64(which, a, b) (a)
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#define IVEC_WIDEST_EXTREME 4
#define IVEC_EXTREME(which, bits, a, b)                                                            \
    (ivec) v##which##q_s##bits((__typeof__(vdupq_n_s##bits(0)))(a),                                \
                               (__typeof__(vdupq_n_s##bits(0)))(b))
#define IVEC_EXTREME_64(which, a, b) (a)
#else
#define IVEC_WIDEST_EXTREME 0
#define IVEC_EXTREME(which, bits, a, b) (a)
#define IVEC_EXTREME_64(which, a, b) (a)
#endif

#define IVEC_DEFINE_EXTREME(which, if_less, otherwise)                                             \
    SIMD_INLINE ivec ivec_##which(ivec a, ivec b, const int width) {                               \
        if (width > IVEC_WIDEST_EXTREME)                                                           \
            return ivec_select(ivec_less(a, b, width), if_less, otherwise);                        \
        if (width == 1)                                                                            \
            return IVEC_EXTREME(which, 8, a, b);                                                   \
        if (width == 2)                                                                            \
            return IVEC_EXTREME(which, 16, a, b);                                                  \
        if (width == 4)                                                                            \
            return IVEC_EXTREME(which, 32, a, b);                                                  \
        return IVEC_EXTREME_64(which, a, b);                                                       \
    }
IVEC_DEFINE_EXTREME(min, a, b)
IVEC_DEFINE_EXTREME(max, b, a)

/* The lanes of those numbers, modulo their count. VEC_PERMUTES says whether that is quick. */
#if defined(__AVX512F__) || defined(__AVX2__)
#define VEC_PERMUTES 1
#else
#define VEC_PERMUTES 0
#endif
SIMD_INLINE i32vec i32vec_permute(i32vec lanes, i32vec numbers) {
#if defined(__AVX512F__)
    return (i32vec)_mm512_permutexvar_epi32((ivec)numbers, (ivec)lanes);
#elif defined(__AVX2__)
    return (i32vec)_mm256_permutevar8x32_epi32((ivec)lanes, (ivec)numbers);
#else
    return (i32vec){lanes[numbers[0] & 3], lanes[numbers[1] & 3], lanes[numbers[2] & 3],
                    lanes[numbers[3] & 3]};
#endif
}

/* Half a vector of bytes. */
SIMD_INLINE u16vec u16vec_widen(const void *bytes) {
#if defined(__AVX512F__)
    return (u16vec)_mm512_cvtepu8_epi16(_mm256_loadu_si256(bytes));
#elif defined(__AVX2__)
    return (u16vec)_mm256_cvtepu8_epi16(_mm_loadu_si128(bytes));
#else
    uint8_t __attribute__((vector_size(VEC_BYTES / 2))) half;
    memcpy(&half, bytes, sizeof half);
    return __builtin_convertvector(half, u16vec);
#endif
}

/* The upper halves of the products. */
SIMD_INLINE u16vec u16vec_multiply_high(u16vec a, u16vec b) {
#if defined(__AVX512F__)
    return (u16vec)_mm512_mulhi_epu16((ivec)a, (ivec)b);
#elif defined(__AVX2__)
    return (u16vec)_mm256_mulhi_epu16((ivec)a, (ivec)b);
#else
    u16vec high = {0};
    for (int lane = 0; lane < VEC_BYTES / 2; lane++)
        high[lane] = (uint16_t)((uint32_t)a[lane] * b[lane] >> 16);
    return high;
#endif
}

/* The lanes of `low` and then of `high` as bytes, saturated. */
SIMD_INLINE ivec i16vec_narrow_to_u8(i16vec low, i16vec high) {
#if defined(__AVX512F__)
    return _mm512_permutexvar_epi64((ivec){0, 2, 4, 6, 1, 3, 5, 7},
                                    _mm512_packus_epi16((ivec)low, (ivec)high));
#elif defined(__AVX2__)
    return _mm256_permute4x64_epi64(_mm256_packus_epi16((ivec)low, (ivec)high), 0xd8);
#else
    int16_t lanes[VEC_BYTES];
    uint8_t bytes[VEC_BYTES];
    memcpy(lanes, (i16vec[]){low, high}, sizeof lanes);
    for (int i = 0; i < VEC_BYTES; i++)
        bytes[i] = (uint8_t)(lanes[i] < 0 ? 0 : lanes[i] > UINT8_MAX ? UINT8_MAX : lanes[i]);
    return ivec_load(bytes);
#endif
}

/* VEC_BYTES floats as bytes, rounded to even and saturated. NaN becomes 0: the minimum keeps it,
 * and it converts to the lowest integer. */
#if defined(__AVX512F__)
#define VEC_NARROWS_FLOATS 1
SIMD_INLINE ivec floats_to_u8(const float *values) {
    ivec words[4];
    SIMD_UNROLL
    for (int i = 0; i < 4; i++)
        words[i] = _mm512_cvtps_epi32(
            _mm512_min_ps(_mm512_set1_ps(UINT8_MAX), _mm512_loadu_ps(values + 16 * i)));
    const ivec bytes = _mm512_packus_epi16(_mm512_packs_epi32(words[0], words[1]),
                                           _mm512_packs_epi32(words[2], words[3]));
    return _mm512_permutexvar_epi32(
        (ivec)(i32vec){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}, bytes);
}
#elif defined(__AVX2__)
#define VEC_NARROWS_FLOATS 1
SIMD_INLINE ivec floats_to_u8(const float *values) {
    ivec words[4];
    SIMD_UNROLL
    for (int i = 0; i < 4; i++)
        words[i] = _mm256_cvtps_epi32(
            _mm256_min_ps(_mm256_set1_ps(UINT8_MAX), _mm256_loadu_ps(values + 8 * i)));
    const ivec bytes = _mm256_packus_epi16(_mm256_packs_epi32(words[0], words[1]),
                                           _mm256_packs_epi32(words[2], words[3]));
    return _mm256_permutevar8x32_epi32(bytes, (ivec)(i32vec){0, 4, 1, 5, 2, 6, 3, 7});
}
#else
#define VEC_NARROWS_FLOATS 0
#endif

#endif
