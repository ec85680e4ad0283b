/* The operations on one value that take more than an operator, shared by the CPU's loops and the
 * GPU's kernels. None can trap, whatever it is given. */
#ifndef RL_EXPR_SCALAR_H
#define RL_EXPR_SCALAR_H

#include "base/common.h"

RL_INLINE uint64_t rl_multiply_high(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
    return __umul64hi(a, b);
#else
    return (uint64_t)((unsigned __int128)a * b >> 64);
#endif
}

RL_INLINE bool rl_add_overflows(int64_t a, int64_t b) {
    const int64_t sum = (int64_t)((uint64_t)a + (uint64_t)b);
    return ((a ^ sum) & (b ^ sum)) < 0;
}

RL_INLINE bool rl_subtract_overflows(int64_t a, int64_t b) {
    const int64_t difference = (int64_t)((uint64_t)a - (uint64_t)b);
    return ((a ^ b) & (a ^ difference)) < 0;
}

RL_INLINE bool rl_multiply_overflows(int64_t a, int64_t b) {
#ifdef __CUDA_ARCH__
    return __mul64hi(a, b) != (int64_t)((uint64_t)a * (uint64_t)b) >> 63;
#else
    int64_t product;
    return __builtin_mul_overflow(a, b, &product);
#endif
}

/* a / d towards zero, for the d whose reciprocal is multiplier / 2^(shift + the type's bits). */
RL_INLINE int32_t rl_quotient_i32(int32_t a, int32_t multiplier, int32_t shift) {
    const uint32_t magnitude = a < 0 ? -(uint32_t)a : (uint32_t)a;
    const int32_t quotient =
        (int32_t)((uint32_t)((uint64_t)magnitude * (uint32_t)multiplier >> 32) >> shift);
    return a < 0 ? -quotient : quotient;
}

RL_INLINE int64_t rl_quotient_i64(int64_t a, int64_t multiplier, int64_t shift) {
    const uint64_t magnitude = a < 0 ? -(uint64_t)a : (uint64_t)a;
    const int64_t quotient = (int64_t)(rl_multiply_high(magnitude, (uint64_t)multiplier) >> shift);
    return a < 0 ? -quotient : quotient;
}

/* a % (mask + 1), where that is a power of two. */
RL_INLINE int32_t rl_low_bits_i32(int32_t a, int32_t mask) {
    const int32_t bias = a >> 31 & mask;
    return ((a + bias) & mask) - bias;
}

RL_INLINE int64_t rl_low_bits_i64(int64_t a, int64_t mask) {
    const int64_t bias = a >> 63 & mask;
    return ((a + bias) & mask) - bias;
}

/* Towards zero; 0 if it does not fit. */
RL_INLINE int64_t rl_truncate(double value) {
    return (int64_t)(value >= -0x1p63 && value < 0x1p63 ? value : 0);
}

RL_INLINE int rl_order_bytes(const char *a, int64_t a_length, const char *b, int64_t b_length) {
    for (int64_t i = 0; i < a_length && i < b_length; i++)
        if (a[i] != b[i])
            return (unsigned char)a[i] < (unsigned char)b[i] ? -1 : 1;
    return (a_length > b_length) - (a_length < b_length);
}

RL_INLINE int64_t rl_next_character(const char *text, int64_t length, int64_t at) {
    do
        at++;
    while (at < length && (text[at] & 0xc0) == 0x80);
    return at;
}

/* In the pattern, % stands for any characters and _ for one. After a mismatch only the latest %
 * needs to take more. */
RL_INLINE bool rl_like(const char *text, int64_t length, const char *pattern, int64_t size) {
    int64_t at = 0, next = 0, retry_at = 0, retry_next = -1;
    while (at < length) {
        if (next < size && pattern[next] == '%') {
            retry_next = ++next;
            retry_at = at;
        } else if (next < size && (pattern[next] == '_' || pattern[next] == text[at])) {
            at = pattern[next++] == '_' ? rl_next_character(text, length, at) : at + 1;
        } else if (retry_next >= 0) {
            at = retry_at = rl_next_character(text, length, retry_at);
            next = retry_next;
        } else {
            return false;
        }
    }
    while (next < size && pattern[next] == '%')
        next++;
    return next == size;
}

#endif
