/* Vectors of doubles, whatever the type of the coordinates, which is `real`. */
#ifndef RL_OPS_MESH_LANES_H
#define RL_OPS_MESH_LANES_H

#include "cpu/transpose.h"

enum { LANES = VEC_BYTES / sizeof(double) };

typedef double number __attribute__((vector_size(VEC_BYTES)));
typedef uint64_t word __attribute__((vector_size(VEC_BYTES)));
typedef real coordinates __attribute__((vector_size(LANES * sizeof(real))));
typedef float narrow_number __attribute__((vector_size(LANES * sizeof(float))));

#if VEC_BYTES == 64
#define EACH_LANE(f)                                                                               \
    { f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7) }
#define INTRINSIC(name) _mm512_##name##_pd
#elif VEC_BYTES == 32
#define EACH_LANE(f)                                                                               \
    { f(0), f(1), f(2), f(3) }
#define INTRINSIC(name) _mm256_##name##_pd
#else
#define EACH_LANE(f)                                                                               \
    { f(0), f(1) }
#endif

SIMD_INLINE number splat(double value) {
    return value - (number){0};
}

SIMD_INLINE number magnitude(number value) {
    return (number)((word)value & (uint64_t)INT64_MAX);
}

#ifdef INTRINSIC
#define lesser INTRINSIC(min)
#define greater INTRINSIC(max)
#define square_root INTRINSIC(sqrt)
#else
SIMD_INLINE number lesser(number a, number b) {
    return (number){a[0] < b[0] ? a[0] : b[0], a[1] < b[1] ? a[1] : b[1]};
}

SIMD_INLINE number greater(number a, number b) {
    return (number){a[0] > b[0] ? a[0] : b[0], a[1] > b[1] ? a[1] : b[1]};
}

SIMD_INLINE number square_root(number a) {
    return (number){__builtin_sqrt(a[0]), __builtin_sqrt(a[1])};
}
#endif

SIMD_INLINE double sum_lanes(number value) {
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += value[lane];
    return sum;
}

SIMD_INLINE number load_adjacent(const char *address) {
    coordinates values;
    memcpy(&values, address, sizeof values);
#if defined(INTRINSIC) && SIMD_BITS == 32
    return INTRINSIC(cvtps)(values);
#else
    return __builtin_convertvector(values, number);
#endif
}

SIMD_INLINE real load_one(const char *address) {
    real value;
    memcpy(&value, address, sizeof value);
    return value;
}

SIMD_INLINE number load_spaced(const char *address, int64_t stride) {
#define LANE(i) load_one(address + (i)*stride)
    const coordinates values = EACH_LANE(LANE);
#undef LANE
    return load_adjacent((const char *)&values);
}

/* vec_transpose for doubles, each of which may take two lanes of a `vec`. */
SIMD_INLINE void transpose(number rows[LANES]) {
    SIMD_UNROLL
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        const int bit = 1 << round, width = VEC_LANES / LANES * bit;
        SIMD_UNROLL
        for (int i = 0; i < LANES; i++)
            if (!(i & bit)) {
                const vec first = (vec)rows[i], second = (vec)rows[i + bit];
                rows[i] = (number)interleave_blocks(first, second, width, false);
                rows[i + bit] = (number)interleave_blocks(first, second, width, true);
            }
    }
}

#endif
