/* Cutting words and short text into fixed pieces. Include it after cpu/simd.h.
 *
 *   digits_of(value, shift)        the four lowest 32-bit digits of value × 2^shift, rounded down
 *   load_digits(words)             those of two words, the low one first
 *   add_digits(limbs, digits, m)   adds them to four words, or subtracts them if m is all ones
 *   load_short(words, bytes, n)    up to 15 bytes as two words, with zeros after them
 */
#ifndef RL_CPU_SIMD_DIGITS_H
#define RL_CPU_SIMD_DIGITS_H

#ifdef __AVX2__

typedef __m256i digits;

/* A count of 64 or more, or a negative one, shifts everything out. */
SIMD_INLINE digits digits_of(uint64_t value, int64_t shift) {
    const __m256i all = _mm256_set1_epi64x((int64_t)value);
    const __m256i left = _mm256_set1_epi64x(shift) - _mm256_setr_epi64x(0, 32, 64, 96);
    return (_mm256_sllv_epi64(all, left) | _mm256_srlv_epi64(all, -left)) &
           _mm256_set1_epi64x(UINT32_MAX);
}

SIMD_INLINE digits load_digits(const uint64_t words[2]) {
    return _mm256_cvtepu32_epi64(_mm_loadu_si128((const void *)words));
}

SIMD_INLINE void add_digits(uint64_t *limbs, digits added, uint64_t sign) {
    const __m256i signs = _mm256_set1_epi64x((int64_t)sign);
    _mm256_storeu_si256((void *)limbs, _mm256_add_epi64(_mm256_loadu_si256((void *)limbs),
                                                        _mm256_sub_epi64(added ^ signs, signs)));
}

#else

typedef unsigned __int128 digits;

SIMD_INLINE digits digits_of(uint64_t value, int64_t shift) {
    return shift >= 128 || shift <= -64 ? 0 : shift >= 0 ? (digits)value << shift : value >> -shift;
}

SIMD_INLINE digits load_digits(const uint64_t words[2]) {
    return (digits)words[1] << 64 | words[0];
}

SIMD_INLINE void add_digits(uint64_t *limbs, digits added, uint64_t sign) {
    SIMD_UNROLL
    for (int i = 0; i < 4; i++)
        limbs[i] += ((uint32_t)(added >> 32 * i) ^ sign) - sign;
}

#endif

SIMD_INLINE void load_short(uint64_t words[2], const char *bytes, int64_t length) {
#ifdef __AVX512F__
    const __m128i both = _mm_maskz_loadu_epi8((__mmask16)((1U << length) - 1), bytes);
    words[0] = (uint64_t)_mm_cvtsi128_si64(both);
    words[1] = (uint64_t)_mm_extract_epi64(both, 1);
#else
    /* By two loads that overlap. */
    words[0] = words[1] = 0;
    if (length >= 8) {
        memcpy(&words[0], bytes, 8);
        memcpy(&words[1], bytes + length - 8, 8);
        words[1] = words[1] >> 8 >> 8 * (15 - length);
    } else if (length >= 4) {
        uint32_t first, last;
        memcpy(&first, bytes, 4);
        memcpy(&last, bytes + length - 4, 4);
        words[0] = first | (uint64_t)last << 8 * (length - 4);
    } else {
        for (int64_t i = 0; i < length; i++)
            words[0] |= (uint64_t)(uint8_t)bytes[i] << 8 * i;
    }
#endif
}

#endif
