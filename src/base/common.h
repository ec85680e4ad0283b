/* Small helpers for every layer, GPU kernels included. Internal names begin with rl_. */
#ifndef RL_BASE_COMMON_H
#define RL_BASE_COMMON_H

#include "ridgeline.h"

#include <stdbool.h>

#ifdef __CUDACC__
#define RL_INLINE static __host__ __device__ __forceinline__
#else
#define RL_INLINE static inline
#endif

#define RL_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define RL_CACHE_LINE 64
#define RL_MIB ((int64_t)1 << 20)

/* Returns from the calling function if `call` fails. */
#define RL_TRY(call)                                                                               \
    do {                                                                                           \
        const ridge_status tried_ = (call);                                                        \
        if (tried_ != RIDGE_OK)                                                                    \
            return tried_;                                                                         \
    } while (0)

RL_INLINE int64_t rl_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

RL_INLINE int64_t rl_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

RL_INLINE int64_t rl_clamp(int64_t value, int64_t low, int64_t high) {
    return rl_min(rl_max(value, low), high);
}

RL_INLINE int64_t rl_abs(int64_t value) {
    return value < 0 ? -value : value;
}

/* Of a word that is not 0. */
RL_INLINE int rl_leading_zeros(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __clzll((long long)bits);
#else
    return __builtin_clzll(bits);
#endif
}

RL_INLINE int64_t rl_ceil_div(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

RL_INLINE int64_t rl_round_up(int64_t value, int64_t multiple) {
    return rl_ceil_div(value, multiple) * multiple;
}

/* The piece length that cuts `length` into as few pieces of at most `most` as possible, evenly. */
RL_INLINE int64_t rl_even_piece(int64_t length, int64_t most) {
    return rl_ceil_div(length, rl_ceil_div(length, most));
}

#endif
