/* Elements as signed integers of their own width and order, for the kernels of both devices. One
 * kernel for each width then ranks every type, and a maximum is the minimum of inverted keys. */
#ifndef RL_OPS_WINDOW_KEYS_H
#define RL_OPS_WINDOW_KEYS_H

#include "base/common.h"

/* Its numbers are sign-extended. */
typedef struct rl_key_code {
    int32_t width; /* In bytes. */
    bool is_float;
    int64_t flip; /* The sign bit of an unsigned type, and for a maximum all the bits too. */
    int64_t nan;  /* The lowest key or the highest. Either turns back into a NaN. */
    int64_t fill;
} rl_key_code;

RL_INLINE int64_t rl_highest_key(int width) {
    return (int64_t)(~(uint64_t)0 >> (65 - 8 * width));
}

/* A negative float's magnitude counts the wrong way. This is its own inverse. */
#define RL_ORDER_FLOAT(T, bits) ((T)((bits) < 0 ? (bits) ^ (T)rl_highest_key(sizeof(T)) : (bits)))
#define RL_IS_NAN(T, bits)                                                                         \
    (((bits) & (T)rl_highest_key(sizeof(T))) >                                                     \
     (T)(sizeof(T) == 4 ? 0x7f800000 : 0x7ff0000000000000))

/* T is the signed integer of the element's width. */
#define RL_KEY_OF(T, bits, is_float, flip, nan)                                                    \
    ((T)(!(is_float)          ? (bits) ^ (flip)                                                    \
         : RL_IS_NAN(T, bits) ? (nan)                                                              \
                              : RL_ORDER_FLOAT(T, bits) ^ (flip)))
#define RL_BITS_OF(T, key, is_float, flip)                                                         \
    ((T)((is_float) ? RL_ORDER_FLOAT(T, (T)((key) ^ (flip))) : (key) ^ (flip)))

/* Which of `count` values in ascending order, from 0, as in SciPy. */
RL_INLINE int64_t rl_rank_among(int64_t count, double percentile) {
    return rl_min((int64_t)((double)count * percentile / 100), count - 1);
}

#endif
