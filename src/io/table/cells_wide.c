/* Short integers, four at a time. Most of the time that a numeric table takes goes here. */
#include "io/table/cells.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

/* Each lane of `words` ends with a field of `lengths` bytes. */
AVX2 static inline bool convert(__m256i words, __m256i lengths, __m256i *values) {
    const __m256i zero = _mm256_setzero_si256(), low_byte = _mm256_set1_epi64x(0xff);
    const __m256i eight = _mm256_set1_epi64x(8), one = _mm256_set1_epi64x(1);
    words = _mm256_xor_si256(words, _mm256_set1_epi8('0'));
    __m256i unused_bits = _mm256_slli_epi64(_mm256_sub_epi64(eight, lengths), 3);
    const __m256i first = _mm256_and_si256(_mm256_srlv_epi64(words, unused_bits), low_byte);
    const __m256i is_negative = _mm256_cmpeq_epi64(first, _mm256_set1_epi64x('-' ^ '0'));
    unused_bits = _mm256_add_epi64(unused_bits, _mm256_and_si256(is_negative, eight));
    const __m256i count = _mm256_add_epi64(lengths, is_negative);
    const __m256i leading = _mm256_srlv_epi64(words, unused_bits);
    const __m256i digits = _mm256_sllv_epi64(leading, unused_bits);

    const __m256i is_code =
        _mm256_and_si256(_mm256_cmpeq_epi64(_mm256_and_si256(leading, low_byte), zero),
                         _mm256_cmpgt_epi64(count, one));
    const __m256i is_not_short =
        _mm256_andnot_si256(_mm256_set1_epi64x(7), _mm256_sub_epi64(count, one));
    const __m256i wrong = _mm256_or_si256(_mm256_or_si256(is_code, is_not_short),
                                          _mm256_subs_epu8(digits, _mm256_set1_epi8(9)));

    const __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    const __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    const __m256i magnitudes = _mm256_add_epi64(_mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)),
                                                _mm256_srli_epi64(fours, 32));
    *values = _mm256_sub_epi64(_mm256_xor_si256(magnitudes, is_negative), is_negative);
    return _mm256_testz_si256(wrong, wrong);
}

static inline int64_t word_before(const char *end) {
    int64_t word;
    memcpy(&word, end - sizeof word, sizeof word);
    return word;
}

/* Plain loads: a gather is slower on AMD's cores, and on Intel's with recent microcode. */
AVX2 static int64_t read_with_avx2(tab_cursor at, int64_t rows, int64_t *values) {
    int64_t row = 0;
    for (; row + 4 <= rows; row += 4, at.before += 4 * at.before_step, at.end += 4 * at.end_step) {
        const int32_t *end = at.end, *before = at.before;
        const int64_t e = at.end_step, b = at.before_step;
        const __m256i words = _mm256_setr_epi64x(
            word_before(at.text + end[0]), word_before(at.text + end[e]),
            word_before(at.text + end[2 * e]), word_before(at.text + end[3 * e]));
        const __m128i spans =
            _mm_sub_epi32(_mm_setr_epi32(end[0], end[e], end[2 * e], end[3 * e]),
                          _mm_setr_epi32(before[0], before[b], before[2 * b], before[3 * b]));
        __m256i four;
        if (!convert(words, _mm256_cvtepi32_epi64(_mm_sub_epi32(spans, _mm_set1_epi32(1))), &four))
            break;
        _mm256_storeu_si256((__m256i *)(values + row), four);
    }
    return row;
}

int64_t tab_read_short_integers(tab_cursor at, int64_t rows, int64_t *values) {
    return __builtin_cpu_supports("avx2") ? read_with_avx2(at, rows, values) : 0;
}

#else

int64_t tab_read_short_integers(tab_cursor at, int64_t rows, int64_t *values) {
    (void)at, (void)rows, (void)values;
    return 0;
}

#endif
