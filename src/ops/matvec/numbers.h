/* The arithmetic that both devices share: reading any type, exact sums, and storing results.
 *
 * An exact product cuts the vector's values into digits so short that a whole block of terms
 * cannot overflow a machine word. The usual small values have one digit. Each block's sums are
 * then shifted into place in 192 bits, which no matrix can overflow. */
#ifndef RL_OPS_MATVEC_NUMBERS_H
#define RL_OPS_MATVEC_NUMBERS_H

#include "base/types.h"
#include "exec/fault.h"

#include <string.h>

/* Only host arrays can be misaligned. */
#ifdef __CUDA_ARCH__
#define RL_LOAD(T, variable, address) (variable) = *(const T *)(address)
#define RL_STORE(T, address, value) *(T *)(address) = (T)(value)
#else
#define RL_LOAD(T, variable, address)                                                              \
    do {                                                                                           \
        T loaded_;                                                                                 \
        memcpy(&loaded_, address, sizeof loaded_);                                                 \
        (variable) = loaded_;                                                                      \
    } while (0)
#define RL_STORE(T, address, value)                                                                \
    do {                                                                                           \
        const T stored_ = (T)(value);                                                              \
        memcpy(address, &stored_, sizeof stored_);                                                 \
    } while (0)
#endif

/* Loading is apart from decoding, so that a GPU thread can have several loads in flight. */
RL_INLINE uint64_t rl_load_bits(const char *address, ridge_type type) {
    uint64_t bits;
    if (rl_size_of(type) == 8)
        RL_LOAD(uint64_t, bits, address);
    else if (rl_size_of(type) == 4)
        RL_LOAD(uint32_t, bits, address);
    else if (rl_size_of(type) == 2)
        RL_LOAD(uint16_t, bits, address);
    else
        RL_LOAD(uint8_t, bits, address);
    return bits;
}

typedef struct rl_integer {
    uint64_t magnitude;
    bool negative;
} rl_integer;

/* Of any integer type; a u64 wraps. */
RL_INLINE int64_t rl_extended(uint64_t bits, ridge_type type) {
    const int unused = rl_is_signed_integer(type) ? 64 - 8 * rl_size_of(type) : 0;
    return (int64_t)(bits << unused) >> unused;
}

RL_INLINE rl_integer rl_integer_of(uint64_t bits, ridge_type type) {
    const int64_t extended = rl_extended(bits, type);
    const bool negative = rl_is_signed_integer(type) && extended < 0;
    const rl_integer value = {negative ? -(uint64_t)extended : bits, negative};
    return value;
}

RL_INLINE double rl_real_of(uint64_t bits, ridge_type type) {
    if (type == RIDGE_F64) {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == RIDGE_F32) {
        const uint32_t word = (uint32_t)bits;
        float value;
        memcpy(&value, &word, sizeof value);
        return value;
    }
    const rl_integer value = rl_integer_of(bits, type);
    return value.negative ? -(double)value.magnitude : (double)value.magnitude;
}

/* `width` bits of the magnitude from bit `shift` up, with the value's sign. */
RL_INLINE int32_t rl_digit(rl_integer value, int shift, int width) {
    const int32_t digit = shift < 64 ? (int32_t)(value.magnitude >> shift & ~(~0U << width)) : 0;
    return value.negative ? -digit : digit;
}

/* Two's complement, with the lowest word first. */
typedef struct rl_wide {
    uint64_t words[3];
} rl_wide;

RL_INLINE rl_wide rl_wide_add(rl_wide a, rl_wide b) {
    const unsigned __int128 low = (unsigned __int128)a.words[0] + b.words[0];
    const unsigned __int128 middle = (low >> 64) + a.words[1] + b.words[1];
    const rl_wide sum = {
        {(uint64_t)low, (uint64_t)middle, (uint64_t)(middle >> 64) + a.words[2] + b.words[2]}};
    return sum;
}

/* value * 2^shift, for a shift below 128. */
RL_INLINE rl_wide rl_wide_of(int64_t value, int shift) {
    const uint64_t low = (uint64_t)value << shift % 64;
    const uint64_t high = (uint64_t)(value >> 1 >> (63 - shift % 64));
    const rl_wide near = {{low, high, (uint64_t)(value >> 63)}}, far = {{0, low, high}};
    return shift < 64 ? near : far;
}

/* sum + a * b, for the bits of integers of any types. */
RL_INLINE rl_wide rl_wide_add_product(rl_wide sum, uint64_t a_bits, ridge_type a_type,
                                      uint64_t b_bits, ridge_type b_type) {
    if (rl_size_of(a_type) + rl_size_of(b_type) <= 8 &&
        (a_type != RIDGE_U32 || b_type != RIDGE_U32))
        return rl_wide_add(
            sum, rl_wide_of(rl_extended(a_bits, a_type) * rl_extended(b_bits, b_type), 0));
    const rl_integer a = rl_integer_of(a_bits, a_type), b = rl_integer_of(b_bits, b_type);
    const unsigned __int128 magnitude = (unsigned __int128)a.magnitude * b.magnitude;
    const uint64_t sign = -(uint64_t)(a.negative != b.negative);
    const rl_wide inverted = {
        {(uint64_t)magnitude ^ sign, (uint64_t)(magnitude >> 64) ^ sign, sign}};
    const rl_wide carry = {{sign & 1}};
    return rl_wide_add(rl_wide_add(sum, inverted), carry);
}

/* Where the sums of one box go: to `y`, or as they are to an array of partial sums. */
typedef struct rl_sink {
    char *data;
    const char *old; /* What beta multiplies, or NULL. */
    int64_t stride, block_stride, old_stride;
    int64_t first_row; /* For a fault. */
    rl_fault *fault;
    double alpha, beta;
    ridge_type type;
    bool is_partial;
} rl_sink;

/* rl_raise exists for only one side of a CUDA source. */
#ifdef __CUDACC__
static __device__ __forceinline__
#else
static inline
#endif
    void
    rl_put_exact(const rl_sink *sink, int64_t row, int64_t block, rl_wide sum) {
    char *target = sink->data + row * sink->stride + block * sink->block_stride;
    if (sink->is_partial) {
        RL_STORE(rl_wide, target, sum);
        return;
    }
    int64_t value = (int64_t)sum.words[0];
    const uint64_t sign = (uint64_t)(value >> 63);
    if (sum.words[1] != sign || sum.words[2] != sign ||
        (sink->type == RIDGE_I32 && value != (int32_t)value)) {
        rl_raise(sink->fault, RL_FAULT_OVERFLOW, sink->first_row + row);
        value = 0;
    }
    if (sink->type == RIDGE_I32)
        RL_STORE(int32_t, target, value);
    else
        RL_STORE(int64_t, target, value);
}

RL_INLINE void rl_put_real(const rl_sink *sink, int64_t row, int64_t block, double sum) {
    char *target = sink->data + row * sink->stride + block * sink->block_stride;
    const ridge_type type = sink->type == RIDGE_F32 ? RIDGE_F32 : RIDGE_F64;
    sum *= sink->alpha;
    if (sink->old)
        sum +=
            sink->beta * rl_real_of(rl_load_bits(sink->old + row * sink->old_stride, type), type);
    if (type == RIDGE_F32)
        RL_STORE(float, target, sum);
    else
        RL_STORE(double, target, sum);
}

#endif
