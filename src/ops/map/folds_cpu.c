#include "cpu/simd.h"
#include "ops/map/folds.h"

#if SIMD_BITS == 64

#include <math.h>

#define UNALIGNED_TYPE(name, type) typedef type name __attribute__((aligned(1), may_alias))
UNALIGNED_TYPE(u8, uint8_t);
UNALIGNED_TYPE(i16, int16_t);
UNALIGNED_TYPE(i32, int32_t);
UNALIGNED_TYPE(i64, int64_t);
UNALIGNED_TYPE(f32, float);
UNALIGNED_TYPE(f64, double);

#define SIGNATURE(name)                                                                            \
    static void name(void *restrict totals, __attribute__((unused)) int64_t *restrict positions,   \
                     const void *restrict values, const rl_fold_shape *shape)

#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#define WRAPPING_TIMES(a, b) ((int64_t)((uint64_t)(a) * (uint64_t)(b)))
#define LESSER(a, b) ((((a) < (b)) | ((a) != (a))) ? (a) : (b))
#define GREATER(a, b) ((((a) > (b)) | ((a) != (a))) ? (a) : (b))
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define GREATEST(a, b) ((a) > (b) ? (a) : (b))

#define VERTICAL(name, Total, T, combine)                                                          \
    SIGNATURE(vertical_##name) {                                                                   \
        const int64_t outer = shape->outer, length = shape->length, inner = shape->inner;          \
        const T *next = values;                                                                    \
        for (Total *total = totals, *end = total + outer * inner; total < end; total += inner)     \
            for (int64_t k = 0; k < length; k++, next += inner)                                    \
                for (int64_t i = 0; i < inner; i++)                                                \
                    total[i] = combine(total[i], (Total)next[i]);                                  \
    }

/* From row_NAME, which combines one row. */
#define HORIZONTAL(name, Total, T, combine)                                                        \
    SIGNATURE(horizontal_##name) {                                                                 \
        const int64_t outer = shape->outer, length = shape->length;                                \
        Total *total = totals;                                                                     \
        for (int64_t i = 0; i < outer; i++) {                                                      \
            const Total row = row_##name((const T *)values + i * length, length);                  \
            total[i] = combine(total[i], row);                                                     \
        }                                                                                          \
    }

/* `Row` holds the result for a row, which is no longer than a block. */
#define INTEGER_FOLD(name, Total, Row, T, combine, start)                                          \
    SIMD_INLINE Total row_##name(const T *values, int64_t length) {                                \
        Row total = start;                                                                         \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < length; i++) total =                       \
            combine(total, (Row)values[i]);                                                        \
        return total;                                                                              \
    }                                                                                              \
    HORIZONTAL(name, Total, T, combine)                                                            \
    VERTICAL(name, Total, T, combine)

/* The compiler may not reorder floats, so the chains are written out: one for each lane of two
 * vectors, and then a tree. A chain in f32 has at most RUN_BYTES / VEC_BYTES terms. */
enum { RUN_BYTES = 64 * VEC_BYTES };

#define FLOAT_FOLD(name, Total, T, combine, on_vectors, identity)                                  \
    SIMD_INLINE T run_##name(const T *values, int64_t length) {                                    \
        enum { LANES = VEC_BYTES / sizeof(T) };                                                    \
        vec_##T even = (T)(identity) - (vec_##T){0}, odd = even, next = even;                      \
        int64_t i = 0;                                                                             \
        for (; i + 2 * LANES <= length; i += 2 * LANES) {                                          \
            memcpy(&next, values + i, sizeof next);                                                \
            even = on_vectors(even, next);                                                         \
            memcpy(&next, values + i + LANES, sizeof next);                                        \
            odd = on_vectors(odd, next);                                                           \
        }                                                                                          \
        if (i + LANES <= length) {                                                                 \
            memcpy(&next, values + i, sizeof next);                                                \
            even = on_vectors(even, next);                                                         \
            i += LANES;                                                                            \
        }                                                                                          \
        even = on_vectors(even, odd);                                                              \
        SIMD_UNROLL for (int half = LANES / 2; half; half /= 2) {                                  \
            SIMD_UNROLL for (int lane = 0; lane < LANES; lane++) next[lane] = even[lane ^ half];   \
            even = on_vectors(even, next);                                                         \
        }                                                                                          \
        T rest = (T)(identity);                                                                    \
        for (; i < length; i++)                                                                    \
            rest = combine(rest, values[i]);                                                       \
        return combine(rest, even[0]);                                                             \
    }                                                                                              \
    SIMD_INLINE Total row_##name(const T *values, int64_t length) {                                \
        enum { RUN = RUN_BYTES / sizeof(T) };                                                      \
        Total total = identity;                                                                    \
        for (int64_t i = 0; i < length; i += RUN) {                                                \
            const Total run = run_##name(values + i, rl_min(RUN, length - i));                     \
            total = combine(total, run);                                                           \
        }                                                                                          \
        return total;                                                                              \
    }                                                                                              \
    HORIZONTAL(name, Total, T, combine)                                                            \
    VERTICAL(name, Total, T, combine)

typedef float vec_f32 __attribute__((vector_size(VEC_BYTES)));
typedef double vec_f64 __attribute__((vector_size(VEC_BYTES)));

/* C has no ?: on vectors. */
#define BLEND(mask, a, b)                                                                          \
    ((__typeof__(a))(((mask) & (__typeof__(mask))(a)) | (~(mask) & (__typeof__(mask))(b))))
#define LESSER_LANES(a, b) BLEND(((a) < (b)) | ((a) != (a)), a, b)
#define GREATER_LANES(a, b) BLEND(((a) > (b)) | ((a) != (a)), a, b)

/* Whether `value` displaces the best so far. The first NaN is never displaced. */
#define DISPLACES(value, sign, best) (!((best)sign(value)) & ((best) == (best)))

/* A row is searched only if it has a better extreme. */
#define POSITION_FOLD(name, T, sign)                                                               \
    SIGNATURE(horizontal_arg##name) {                                                              \
        T *best = totals;                                                                          \
        for (int64_t i = 0; i < shape->outer; i++) {                                               \
            const T *row = (const T *)values + i * shape->length;                                  \
            const T extreme = row_##name(row, shape->length);                                      \
            if (!DISPLACES(extreme, sign, best[i]))                                                \
                continue;                                                                          \
            int64_t k = 0;                                                                         \
            while (row[k] != extreme && row[k] == row[k])                                          \
                k++;                                                                               \
            best[i] = extreme;                                                                     \
            positions[i] = shape->first + k;                                                       \
        }                                                                                          \
    }                                                                                              \
    SIGNATURE(vertical_arg##name) {                                                                \
        const int64_t inner = shape->inner, first = shape->first, end = first + shape->length;     \
        const T *next = values;                                                                    \
        T *best = totals;                                                                          \
        for (int64_t row = shape->outer; row-- > 0; best += inner, positions += inner)             \
            for (int64_t k = first; k < end; k++, next += inner)                                   \
                for (int64_t i = 0; i < inner; i++) {                                              \
                    const bool wins = DISPLACES(next[i], sign, best[i]);                           \
                    positions[i] = wins ? k : positions[i];                                        \
                    best[i] = wins ? next[i] : best[i];                                            \
                }                                                                                  \
    }

#define INTEGER_FOLDS(T, Row)                                                                      \
    INTEGER_FOLD(sum_##T, i64, Row, T, PLUS, 0)                                                    \
    INTEGER_FOLD(min_##T, T, T, T, LEAST, values[0])                                               \
    INTEGER_FOLD(max_##T, T, T, T, GREATEST, values[0])

#define POSITION_FOLDS(T) POSITION_FOLD(min_##T, T, <=) POSITION_FOLD(max_##T, T, >=)

#define FLOAT_FOLDS(T)                                                                             \
    FLOAT_FOLD(sum_##T, f64, T, PLUS, PLUS, 0)                                                     \
    FLOAT_FOLD(min_##T, T, T, LESSER, LESSER_LANES, INFINITY)                                      \
    FLOAT_FOLD(max_##T, T, T, GREATER, GREATER_LANES, -INFINITY)                                   \
    POSITION_FOLDS(T)

/* NOLINTBEGIN(misc-redundant-expression): x != x tests for NaN. */
INTEGER_FOLDS(u8, i32)
INTEGER_FOLDS(i16, i32)
INTEGER_FOLDS(i32, i64)
INTEGER_FOLDS(i64, i64)
POSITION_FOLDS(i32)
POSITION_FOLDS(i64)
FLOAT_FOLDS(f32)
FLOAT_FOLDS(f64)
INTEGER_FOLD(product_i64, i64, i64, i64, WRAPPING_TIMES, 1)
FLOAT_FOLD(product_f64, f64, f64, TIMES, TIMES, 1)
/* NOLINTEND(misc-redundant-expression) */

#define WIDE(name) [RL_DTYPE_I32] = name##_i32, name##_i64, name##_f32, name##_f64
#define EVERY(name) WIDE(name), [RL_DTYPE_U8] = name##_u8, name##_i16
#define LOOPS(way)                                                                                 \
    {                                                                                              \
        [RL_SUM] = {EVERY(way##_sum)},                                                             \
        [RL_PRODUCT] = {[RL_DTYPE_I64] = way##_product_i64, [RL_DTYPE_F64] = way##_product_f64},   \
        [RL_MIN] = {EVERY(way##_min)}, [RL_MAX] = {EVERY(way##_max)},                              \
        [RL_ARGMIN] = {WIDE(way##_argmin)}, [RL_ARGMAX] = {WIDE(way##_argmax)},                    \
    }

const rl_fold_loops SIMD_NAME(rl_map_folds) = {LOOPS(horizontal), LOOPS(vertical)};

#endif
