/* A loop over a block of values for each operation, which the compiler vectorises. */
#include "base/half.h"
#include "cpu/simd.h"
#include "expr/program.h"
#include "expr/scalar.h"

#if SIMD_BITS == 64

#include "cpu/simd/compress.h"

#include <math.h>

#define UNALIGNED_TYPE(name, type) typedef type name __attribute__((aligned(1), may_alias))
UNALIGNED_TYPE(boolean, uint8_t);
UNALIGNED_TYPE(u8, uint8_t);
UNALIGNED_TYPE(i8, int8_t);
UNALIGNED_TYPE(u16, uint16_t);
UNALIGNED_TYPE(i16, int16_t);
UNALIGNED_TYPE(u32, uint32_t);
UNALIGNED_TYPE(i32, int32_t);
UNALIGNED_TYPE(u64, uint64_t);
UNALIGNED_TYPE(i64, int64_t);
UNALIGNED_TYPE(u128, unsigned __int128);
UNALIGNED_TYPE(i128, __int128);
UNALIGNED_TYPE(f32, float);
UNALIGNED_TYPE(f64, double);
typedef ridge_text text;

#define UNUSED __attribute__((unused))
#define SIGNATURE(name)                                                                            \
    static void name(void *restrict result, const void *restrict first,                            \
                     UNUSED const void *restrict second, UNUSED const void *restrict third,        \
                     UNUSED const void *restrict fourth, int64_t count)

/* `value` is an expression in a[i], b[i], c[i] and d[i]. */
#define LOOP(name, Result, Argument, value)                                                        \
    SIGNATURE(name) {                                                                              \
        UNUSED const Argument *a = first, *b = second, *c = third, *d = fourth;                    \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((Result *)result)[i] = value;                                                         \
    }

#define SELECT(T)                                                                                  \
    SIGNATURE(select_##T) {                                                                        \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const T yes = ((const T *)second)[i], no = ((const T *)third)[i];                      \
            ((T *)result)[i] = ((const boolean *)first)[i] ? yes : no;                             \
        }                                                                                          \
    }

/* From bits_NAME, which tests 64 values, and the loop NAME for the rest. */
#define SIFT(name, T)                                                                              \
    SIGNATURE(sift_##name) {                                                                       \
        const T *a = first, *b = second;                                                           \
        uint64_t *chosen = result;                                                                 \
        int64_t i = 0;                                                                             \
        for (; i + 64 <= count; i += 64)                                                           \
            *chosen++ &= bits_##name(a + i, b + i);                                                \
        if (i == count)                                                                            \
            return;                                                                                \
        uint8_t last[64] = {0};                                                                    \
        name(last, a + i, b + i, NULL, NULL, count - i);                                           \
        *chosen &= vec_truth_bits(last);                                                           \
    }

#ifdef __AVX512F__
/* The compiler would narrow whole vectors of results, by way of slow shuffles. */
#define BITS_i32(a, b, test)                                                                       \
    _mm512_cmp_epi32_mask(_mm512_loadu_si512(a), _mm512_loadu_si512(b), INTEGER_##test)
#define BITS_i64(a, b, test)                                                                       \
    _mm512_cmp_epi64_mask(_mm512_loadu_si512(a), _mm512_loadu_si512(b), INTEGER_##test)
#define BITS_f32(a, b, test)                                                                       \
    _mm512_cmp_ps_mask(_mm512_loadu_ps(a), _mm512_loadu_ps(b), FLOAT_##test)
#define BITS_f64(a, b, test)                                                                       \
    _mm512_cmp_pd_mask(_mm512_loadu_pd(a), _mm512_loadu_pd(b), FLOAT_##test)
#define INTEGER_equal _MM_CMPINT_EQ
#define INTEGER_unequal _MM_CMPINT_NE
#define INTEGER_less _MM_CMPINT_LT
#define INTEGER_at_most _MM_CMPINT_LE
#define FLOAT_equal _CMP_EQ_OQ
#define FLOAT_unequal _CMP_NEQ_UQ
#define FLOAT_less _CMP_LT_OQ
#define FLOAT_at_most _CMP_LE_OQ
#define COMPARE(name, T, sign)                                                                     \
    SIMD_INLINE uint64_t bits_##name##_##T(const T *a, const T *b) {                               \
        __mmask16 bits[4];                                                                         \
        for (int j = 0, at = 0; j < 4; j++, at += 16)                                              \
            bits[j] = sizeof(T) == 4 ? BITS_##T(a + at, b + at, name)                              \
                                     : _mm512_kunpackb(BITS_##T(a + at + 8, b + at + 8, name),     \
                                                       BITS_##T(a + at, b + at, name));            \
        return _mm512_kunpackd(_mm512_kunpackw(bits[3], bits[2]),                                  \
                               _mm512_kunpackw(bits[1], bits[0]));                                 \
    }                                                                                              \
    SIGNATURE(name##_##T) {                                                                        \
        const T *a = first, *b = second;                                                           \
        int64_t i = 0;                                                                             \
        for (; i + 64 <= count; i += 64)                                                           \
            _mm512_storeu_si512(                                                                   \
                (boolean *)result + i,                                                             \
                _mm512_maskz_mov_epi8(bits_##name##_##T(a + i, b + i), _mm512_set1_epi8(1)));      \
        for (; i < count; i++)                                                                     \
            ((boolean *)result)[i] = a[i] sign b[i];                                               \
    }                                                                                              \
    SIFT(name##_##T, T)
#else
#define COMPARE(name, T, sign)                                                                     \
    LOOP(name##_##T, boolean, T, a[i] sign b[i])                                                   \
    SIMD_INLINE uint64_t bits_##name##_##T(const T *a, const T *b) {                               \
        uint8_t truths[64];                                                                        \
        for (int i = 0; i < 64; i++)                                                               \
            truths[i] = a[i] sign b[i];                                                            \
        return vec_truth_bits(truths);                                                             \
    }                                                                                              \
    SIFT(name##_##T, T)
#endif

#define LESSER(a, b) ((((a) < (b)) | ((a) != (a))) ? (a) : (b))
#define GREATER(a, b) ((((a) > (b)) | ((a) != (a))) ? (a) : (b))

/* `then` is a function of the result, or nothing. */
#define FUSED_LOOPS(name, T, sign, then)                                                           \
    LOOP(name##_left, T, T, then(a[i] * b[i] sign c[i]))                                           \
    LOOP(name##_right, T, T, then(a[i] sign c[i] * d[i]))                                          \
    LOOP(name##_both, T, T, then(a[i] * b[i] sign c[i] * d[i]))

#define CHAINED_LOOPS(name, T, sign)                                                               \
    LOOP(name##_add, T, T, a[i] sign b[i] + c[i])                                                  \
    LOOP(name##_subtract, T, T, a[i] sign b[i] - c[i])                                             \
    LOOP(name##_multiply, T, T, (T)(a[i] sign b[i]) * c[i])

/* Arithmetic is done in `Wrapping`. */
#define ARITHMETIC_LOOPS(T, Wrapping)                                                              \
    LOOP(add_##T, Wrapping, Wrapping, a[i] + b[i])                                                 \
    LOOP(subtract_##T, Wrapping, Wrapping, a[i] - b[i])                                            \
    LOOP(multiply_##T, Wrapping, Wrapping, a[i] * b[i])                                            \
    LOOP(sum_of_four_##T, Wrapping, Wrapping, a[i] + b[i] + c[i] + d[i])                           \
    CHAINED_LOOPS(add_##T, Wrapping, +)                                                            \
    CHAINED_LOOPS(subtract_##T, Wrapping, -)                                                       \
    FUSED_LOOPS(add_##T, Wrapping, +, )                                                            \
    FUSED_LOOPS(subtract_##T, Wrapping, -, )                                                       \
    SELECT(T)

#define NUMBER_LOOPS(T, Wrapping)                                                                  \
    ARITHMETIC_LOOPS(T, Wrapping)                                                                  \
    LOOP(negate_##T, Wrapping, Wrapping, -a[i])                                                    \
    COMPARE(equal, T, ==)                                                                          \
    COMPARE(unequal, T, !=)                                                                        \
    COMPARE(less, T, <)                                                                            \
    COMPARE(at_most, T, <=)

#define LANE_LOOPS(T, Wrapping)                                                                    \
    LOOP(min_##T, T, T, a[i] < b[i] ? a[i] : b[i])                                                 \
    LOOP(max_##T, T, T, a[i] > b[i] ? a[i] : b[i])                                                 \
    LOOP(abs_##T, Wrapping, T, a[i] > 0 ? (Wrapping)a[i] : -(Wrapping)a[i])                        \
    LOOP(and_##T, T, T, a[i] & b[i])                                                               \
    LOOP(or_##T, T, T, a[i] | b[i])                                                                \
    LOOP(xor_##T, T, T, a[i] ^ b[i])

#define INTEGER_LOOPS(T, Wrapping)                                                                 \
    NUMBER_LOOPS(T, Wrapping)                                                                      \
    LANE_LOOPS(T, Wrapping)                                                                        \
    LOOP(shift_left_##T, Wrapping, Wrapping, a[i] << b[i])                                         \
    LOOP(shift_right_##T, T, T, a[i] >> b[i])                                                      \
    LOOP(divide_##T, Wrapping, T,                                                                  \
         b[i] == 0    ? 0                                                                          \
         : b[i] == -1 ? -(Wrapping)a[i]                                                            \
                      : (Wrapping)(a[i] / b[i]))                                                   \
    LOOP(remainder_##T, T, T, b[i] == 0 || b[i] == -1 ? 0 : a[i] % b[i])                           \
    LOOP(quotient_##T, T, T, rl_quotient_##T(a[i], *b, *c))                                        \
    LOOP(low_bits_##T, T, T, rl_low_bits_##T(a[i], *b))

/* Every value fits these lanes, and C's promotion to int holds any product. */
#define NARROW_LOOPS(T)                                                                            \
    ARITHMETIC_LOOPS(T, T)                                                                         \
    LANE_LOOPS(T, T)                                                                               \
    LOOP(equal_##T, boolean, T, a[i] == b[i])                                                      \
    LOOP(unequal_##T, boolean, T, a[i] != b[i])                                                    \
    LOOP(less_##T, boolean, T, a[i] < b[i])                                                        \
    LOOP(at_most_##T, boolean, T, a[i] <= b[i])

/* `f` is the suffix of C's functions. Rounding adds the float just below a half, which no value
 * below a tie survives. */
#define FLOAT_LOOPS(T, f)                                                                          \
    NUMBER_LOOPS(T, T)                                                                             \
    LOOP(min_##T, T, T, LESSER(a[i], b[i]))                                                        \
    LOOP(max_##T, T, T, GREATER(a[i], b[i]))                                                       \
    LOOP(divide_##T, T, T, a[i] / b[i])                                                            \
    LOOP(remainder_##T, T, T, fmod##f(a[i], b[i]))                                                 \
    LOOP(abs_##T, T, T, fabs##f(a[i]))                                                             \
    LOOP(copysign_##T, T, T, copysign##f(a[i], b[i]))                                              \
    LOOP(nextafter_##T, T, T, nextafter##f(a[i], b[i]))                                            \
    LOOP(squared_difference_##T, T, T, (a[i] - b[i]) * (a[i] - b[i]))                              \
    LOOP(add_squared_difference_##T, T, T, c[i] + (a[i] - b[i]) * (a[i] - b[i]))                   \
    LOOP(floor_##T, T, T, floor##f(a[i]))                                                          \
    LOOP(ceil_##T, T, T, ceil##f(a[i]))                                                            \
    LOOP(trunc_##T, T, T, trunc##f(a[i]))                                                          \
    LOOP(round_##T, T, T, trunc##f(a[i] + copysign##f(nextafter##f(0.5, 0), a[i])))                \
    FUSED_LOOPS(add_root_##T, T, +, sqrt##f)                                                       \
    FUSED_LOOPS(subtract_root_##T, T, -, sqrt##f)                                                  \
    LOOP(sqrt_##T, T, T, sqrt##f(a[i]))

NARROW_LOOPS(u8)
NARROW_LOOPS(i16)
INTEGER_LOOPS(i32, u32)
INTEGER_LOOPS(i64, u64)
FLOAT_LOOPS(f32, f)
FLOAT_LOOPS(f64, )
SELECT(text)

LOOP(high_half, i64, i64, a[i] >> 32)
LOOP(add_overflows, boolean, i64, rl_add_overflows(a[i], b[i]))
LOOP(subtract_overflows, boolean, i64, rl_subtract_overflows(a[i], b[i]))
LOOP(multiply_overflows, boolean, i64, rl_multiply_overflows(a[i], b[i]))
LOOP(opposite, boolean, boolean, a[i] ^ 1)
LOOP(normalise, boolean, boolean, a[i] != 0)
#define bits_normalise(a, b) ((void)(b), vec_truth_bits(a))
SIFT(normalise, boolean)

LOOP(add_i128, u128, u128, a[i] + b[i])
LOOP(subtract_i128, u128, u128, a[i] - b[i])
LOOP(multiply_i128, u128, u128, a[i] * b[i])
LOOP(divide_i128, u128, i128, b[i] == 0 ? 0 : b[i] == -1 ? -(u128)a[i] : (u128)(a[i] / b[i]))
LOOP(high_half_i128, i128, i128, a[i] >> 32)
LOOP(negate_i128, u128, u128, -a[i])
LOOP(abs_i128, u128, i128, a[i] < 0 ? -(u128)a[i] : (u128)a[i])
LOOP(min_i128, i128, i128, a[i] < b[i] ? a[i] : b[i])
LOOP(max_i128, i128, i128, a[i] > b[i] ? a[i] : b[i])
LOOP(equal_i128, boolean, i128, a[i] == b[i])
LOOP(unequal_i128, boolean, i128, a[i] != b[i])
LOOP(less_i128, boolean, i128, a[i] < b[i])
LOOP(at_most_i128, boolean, i128, a[i] <= b[i])
LOOP(add_overflows_i128, boolean, i128, __builtin_add_overflow(a[i], b[i], &(__int128){0}))
LOOP(subtract_overflows_i128, boolean, i128, __builtin_sub_overflow(a[i], b[i], &(__int128){0}))
LOOP(multiply_overflows_i128, boolean, i128, __builtin_mul_overflow(a[i], b[i], &(__int128){0}))
SELECT(i128)

#define TEXTS a[i].bytes, a[i].length, b[i].bytes, b[i].length
LOOP(equal_text, boolean, text, a[i].length == b[i].length && !rl_order_bytes(TEXTS))
LOOP(unequal_text, boolean, text, a[i].length != b[i].length || rl_order_bytes(TEXTS))
LOOP(less_text, boolean, text, rl_order_bytes(TEXTS) < 0)
LOOP(at_most_text, boolean, text, rl_order_bytes(TEXTS) <= 0)
LOOP(like, boolean, text, rl_like(TEXTS))

#define CONVERT(From, To) LOOP(From##_to_##To, To, From, (To)a[i])
CONVERT(boolean, i32)
CONVERT(i8, i32)
CONVERT(u16, i32)
CONVERT(i16, i32)
CONVERT(u32, i64)
CONVERT(u8, i16)
CONVERT(i16, u8)
CONVERT(i32, u8)
CONVERT(i32, i16)
CONVERT(i32, i64)
CONVERT(i32, f32)
CONVERT(i64, i32)
CONVERT(i32, f64)
CONVERT(i64, f64)
CONVERT(i64, i128)
CONVERT(i128, i64)
CONVERT(i128, f64)
CONVERT(f32, f64)
CONVERT(f64, f32)
LOOP(f16_to_f32, f32, u16, rl_from_f16(a[i]))
LOOP(f32_to_f16, u16, f32, rl_to_f16(a[i]))
LOOP(bf16_to_f32, f32, u16, rl_from_bf16(a[i]))
LOOP(f32_to_bf16, u16, f32, rl_to_bf16(a[i]))
LOOP(f64_to_i64, i64, f64, rl_truncate(a[i]))

/* ---- Functions ---- */

/* SLEEF's "finz" forms are the deterministic ones. The others reduce a sine's argument in a way
 * that depends on the other lanes. */
#if defined(RL_HAS_HIGHWAY)
#include "expr/highway.h"
#elif defined(__AVX512F__)
#define SLEEF_f32(name, ulps) Sleef_finz_##name##f16_##ulps##avx512f
#define SLEEF_f64(name, ulps) Sleef_finz_##name##d8_##ulps##avx512f
#elif defined(__AVX2__)
#define SLEEF_f32(name, ulps) Sleef_finz_##name##f8_##ulps##avx2
#define SLEEF_f64(name, ulps) Sleef_finz_##name##d4_##ulps##avx2
#elif defined(__aarch64__)
#define SLEEF_f32(name, ulps) Sleef_finz_##name##f4_##ulps##advsimd
#define SLEEF_f64(name, ulps) Sleef_finz_##name##d2_##ulps##advsimd
#endif

#ifdef SLEEF_f32
#include <sleef.h>

typedef float vec_f32 __attribute__((vector_size(VEC_BYTES)));
typedef double vec_f64 __attribute__((vector_size(VEC_BYTES)));

/* The last values go through a vector too, so that a value's place does not change its result. */
#define FUNCTION(name, T, ulps, ...)                                                               \
    SIGNATURE(name##_##T) {                                                                        \
        const int64_t bytes = count * (int64_t)sizeof(T);                                          \
        const char *other = sizeof #__VA_ARGS__ > sizeof "a" ? second : first;                     \
        int64_t done = 0;                                                                          \
        vec_##T a = {0}, b = {0};                                                                  \
        for (; done + VEC_BYTES <= bytes; done += VEC_BYTES) {                                     \
            memcpy(&a, (const char *)first + done, VEC_BYTES);                                     \
            memcpy(&b, other + done, VEC_BYTES);                                                   \
            const vec_##T value = SLEEF_##T(name, ulps)(__VA_ARGS__);                              \
            memcpy((char *)result + done, &value, VEC_BYTES);                                      \
        }                                                                                          \
        if (done == bytes)                                                                         \
            return;                                                                                \
        memcpy(&a, (const char *)first + done, (size_t)(bytes - done));                            \
        memcpy(&b, other + done, (size_t)(bytes - done));                                          \
        const vec_##T value = SLEEF_##T(name, ulps)(__VA_ARGS__);                                  \
        memcpy((char *)result + done, &value, (size_t)(bytes - done));                             \
    }
#define UNARY_OF(name, T, ulps) FUNCTION(name, T, ulps, a)
#define BINARY_OF(name, T, ulps) FUNCTION(name, T, ulps, a, b)
#elif defined(RL_HAS_HIGHWAY)
#define UNARY_OF(name, T, ulps)                                                                    \
    SIGNATURE(name##_##T) {                                                                        \
        RL_HIGHWAY_LOOP(name##_##T)(result, first, second, count);                                 \
    }
#define BINARY_OF UNARY_OF
#else
/* In f64, since Windows' f32 forms are not all within our bound. */
#define UNARY_OF(name, T, ulps) LOOP(name##_##T, T, T, (T)name(a[i]))
#define BINARY_OF(name, T, ulps) LOOP(name##_##T, T, T, (T)name(a[i], b[i]))
#endif

#define WIDE_OF(name, T, f)                                                                        \
    UNARY_OF(name, T, u10)                                                                         \
    SIGNATURE(wide_##name##_##T) {                                                                 \
        name##_##T(result, first, second, third, fourth, count);                                   \
        for (int64_t i = 0; i < count; i++)                                                        \
            if (!isfinite(((T *)result)[i]))                                                       \
                ((T *)result)[i] = name##f(((const T *)first)[i]);                                 \
    }

#define UNARY(name) UNARY_OF(name, f32, u10) UNARY_OF(name, f64, u10)
#define WIDE(name) WIDE_OF(name, f32, f) WIDE_OF(name, f64, )
#define BINARY(name, ulps) BINARY_OF(name, f32, ulps) BINARY_OF(name, f64, ulps)
RL_UNARY_FUNCTIONS(UNARY)
RL_WIDE_FUNCTIONS(WIDE)
UNARY_OF(erfc, f32, u15)
UNARY_OF(erfc, f64, u15)
BINARY(pow, u10)
BINARY(atan2, u10)
BINARY(hypot, u05)

/* ---- Folds ---- */

#define INTEGER_FOLD(name, T, combined)                                                            \
    SIGNATURE(name) {                                                                              \
        int64_t total = *(i64 *)result;                                                            \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const int64_t value = ((const T *)first)[i];                                           \
            total = combined;                                                                      \
        }                                                                                          \
        *(i64 *)result = total;                                                                    \
    }

enum { CHAINS = 32 };

/* The compiler may not reorder floats, so the independent chains are written out. */
#define FLOAT_FOLD(name, identity, combine)                                                        \
    SIGNATURE(name) {                                                                              \
        const f64 *a = first;                                                                      \
        double totals[CHAINS];                                                                     \
        for (int j = 0; j < CHAINS; j++)                                                           \
            totals[j] = identity;                                                                  \
        int64_t i = 0;                                                                             \
        for (; i + CHAINS <= count; i += CHAINS)                                                   \
            for (int j = 0; j < CHAINS; j++)                                                       \
                totals[j] = combine(totals[j], a[i + j]);                                          \
        for (int j = 0; i + j < count; j++)                                                        \
            totals[j] = combine(totals[j], a[i + j]);                                              \
        for (int half = CHAINS / 2; half; half /= 2)                                               \
            for (int j = 0; j < half; j++)                                                         \
                totals[j] = combine(totals[j], totals[j + half]);                                  \
        *(f64 *)result = combine(*(f64 *)result, totals[0]);                                       \
    }

#define PLUS(a, b) ((a) + (b))
INTEGER_FOLD(sum_boolean, boolean, total + value)
INTEGER_FOLD(sum_i32, i32, total + value)
INTEGER_FOLD(sum_i64, i64, total + value)
INTEGER_FOLD(least_i64, i64, rl_min(total, value))
INTEGER_FOLD(greatest_i64, i64, rl_max(total, value))
FLOAT_FOLD(sum_f64, 0, PLUS)
FLOAT_FOLD(least_f64, INFINITY, LESSER)
FLOAT_FOLD(greatest_f64, -INFINITY, GREATER)

#define INTEGERS(name) [RL_DTYPE_I32] = name##_i32, [RL_DTYPE_I64] = name##_i64
#define FLOATS(name) [RL_DTYPE_F32] = name##_f32, [RL_DTYPE_F64] = name##_f64
#define NUMBERS(name) INTEGERS(name), FLOATS(name)
#define NARROW(name) [RL_DTYPE_U8] = name##_u8, [RL_DTYPE_I16] = name##_i16
#define I128(name) [RL_DTYPE_I128] = name##_i128
#define VALUES(name) NUMBERS(name), NARROW(name), I128(name), [RL_DTYPE_TEXT] = name##_text
#define SIDES(name)                                                                                \
    { name##_left, name##_right, name##_both }
#define FUSED(T)                                                                                   \
    { SIDES(add_##T), SIDES(subtract_##T) }
#define LINKS(name)                                                                                \
    { name##_add, name##_subtract, name##_multiply }
#define CHAINED(T)                                                                                 \
    { LINKS(add_##T), LINKS(subtract_##T) }
#define EVERY_LANE(make)                                                                           \
    [RL_DTYPE_I32] = make(i32), make(i64), make(f32), make(f64), [RL_DTYPE_U8] = make(u8), make(i16)
#define ENTRY(name) [RL_OP_FUNCTION + RL_FN_##name] = {FLOATS(name)},
#define WIDE_ENTRY(name) [RL_OP_FUNCTION + RL_FN_##name] = {FLOATS(wide_##name)},
#define FUNCTION_ENTRIES                                                                           \
    RL_EXACT_FUNCTIONS(ENTRY)                                                                      \
    RL_UNARY_FUNCTIONS(ENTRY) RL_WIDE_FUNCTIONS(WIDE_ENTRY) ENTRY(erfc) RL_BINARY_FUNCTIONS(ENTRY)

const rl_loops SIMD_NAME(rl_expr_loops) = {
    .apply = {[RL_OP_ADD] = {NUMBERS(add), NARROW(add), I128(add)},
              [RL_OP_SUBTRACT] = {NUMBERS(subtract), NARROW(subtract), I128(subtract)},
              [RL_OP_MULTIPLY] = {NUMBERS(multiply), NARROW(multiply), I128(multiply)},
              [RL_OP_DIVIDE] = {NUMBERS(divide), I128(divide)},
              [RL_OP_REMAINDER] = {NUMBERS(remainder)},
              [RL_OP_QUOTIENT] = {INTEGERS(quotient)},
              [RL_OP_LOW_BITS] = {INTEGERS(low_bits)},
              [RL_OP_HIGH_HALF] = {[RL_DTYPE_I64] = high_half, I128(high_half)},
              [RL_OP_NEGATE] = {NUMBERS(negate), I128(negate)},
              [RL_OP_ABS] = {NUMBERS(abs), NARROW(abs), I128(abs)},
              [RL_OP_MIN] = {NUMBERS(min), NARROW(min), I128(min)},
              [RL_OP_MAX] = {NUMBERS(max), NARROW(max), I128(max)},
              [RL_OP_SELECT] = {select_u8, VALUES(select)},
              [RL_OP_AND] = {and_u8, INTEGERS(and), NARROW(and)},
              [RL_OP_OR] = {or_u8, INTEGERS(or), NARROW(or)},
              [RL_OP_NOT] = {opposite},
              [RL_OP_XOR] = {INTEGERS(xor), NARROW(xor)},
              [RL_OP_SHIFT_LEFT] = {INTEGERS(shift_left)},
              [RL_OP_SHIFT_RIGHT] = {INTEGERS(shift_right)},
              [RL_OP_EQUAL] = {VALUES(equal)},
              [RL_OP_UNEQUAL] = {VALUES(unequal)},
              [RL_OP_LESS] = {VALUES(less)},
              [RL_OP_AT_MOST] = {VALUES(at_most)},
              [RL_OP_LIKE] = {[RL_DTYPE_TEXT] = like},
              [RL_OP_ADD_OVERFLOWS] = {[RL_DTYPE_I64] = add_overflows, I128(add_overflows)},
              [RL_OP_SUBTRACT_OVERFLOWS] = {[RL_DTYPE_I64] = subtract_overflows,
                                            I128(subtract_overflows)},
              [RL_OP_MULTIPLY_OVERFLOWS] = {[RL_DTYPE_I64] = multiply_overflows,
                                            I128(multiply_overflows)},
              FUNCTION_ENTRIES},
    .convert = {[RL_DTYPE_BOOL] = {[RL_DTYPE_I32] = boolean_to_i32},
                [RL_DTYPE_I32] = {[RL_DTYPE_I64] = i32_to_i64,
                                  [RL_DTYPE_F32] = i32_to_f32,
                                  [RL_DTYPE_F64] = i32_to_f64,
                                  [RL_DTYPE_U8] = i32_to_u8,
                                  [RL_DTYPE_I16] = i32_to_i16},
                [RL_DTYPE_I64] = {[RL_DTYPE_I32] = i64_to_i32,
                                  [RL_DTYPE_F64] = i64_to_f64,
                                  [RL_DTYPE_I128] = i64_to_i128},
                [RL_DTYPE_I128] = {[RL_DTYPE_I64] = i128_to_i64, [RL_DTYPE_F64] = i128_to_f64},
                [RL_DTYPE_F32] = {[RL_DTYPE_F64] = f32_to_f64,
                                  [RL_DTYPE_F16] = f32_to_f16,
                                  [RL_DTYPE_BF16] = f32_to_bf16},
                [RL_DTYPE_F16] = {[RL_DTYPE_F32] = f16_to_f32},
                [RL_DTYPE_BF16] = {[RL_DTYPE_F32] = bf16_to_f32},
                [RL_DTYPE_U8] = {[RL_DTYPE_I16] = u8_to_i16, [RL_DTYPE_I32] = boolean_to_i32},
                [RL_DTYPE_I16] = {[RL_DTYPE_U8] = i16_to_u8, [RL_DTYPE_I32] = i16_to_i32},
                [RL_DTYPE_F64] = {[RL_DTYPE_I64] = f64_to_i64, [RL_DTYPE_F32] = f64_to_f32}},
    .widen = {[RIDGE_U8] = boolean_to_i32,
              [RIDGE_I8] = i8_to_i32,
              [RIDGE_U16] = u16_to_i32,
              [RIDGE_I16] = i16_to_i32,
              [RIDGE_U32] = u32_to_i64},
    .fused = {EVERY_LANE(FUSED)},
    .chained = {EVERY_LANE(CHAINED)},
    .squared_difference = {[RL_DTYPE_F32] = {squared_difference_f32, add_squared_difference_f32},
                           {squared_difference_f64, add_squared_difference_f64}},
    .sum_of_four = {NUMBERS(sum_of_four), NARROW(sum_of_four)},
    .roots = {[RL_DTYPE_F32] = FUSED(root_f32), FUSED(root_f64)},
    .normalise = normalise,
    .sift = {{NUMBERS(sift_equal)},
             {NUMBERS(sift_unequal)},
             {NUMBERS(sift_less)},
             {NUMBERS(sift_at_most)}},
    .sift_truths = sift_normalise,
    .fold = {[RL_OP_ADD] = {sum_boolean, INTEGERS(sum), [RL_DTYPE_F64] = sum_f64},
             [RL_OP_MIN] = {[RL_DTYPE_I64] = least_i64, [RL_DTYPE_F64] = least_f64},
             [RL_OP_MAX] = {[RL_DTYPE_I64] = greatest_i64, [RL_DTYPE_F64] = greatest_f64}},
};

#endif
