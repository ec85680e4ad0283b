/* A wrapping integer of 128 bits for the kernels, whose compiler has none on every system. */
#ifndef RL_EXPR_INT128_CUH
#define RL_EXPR_INT128_CUH

#include "expr/scalar.h"
#include "gpu/kernel.cuh"

struct Int128 {
    uint64_t low, high;

    Int128() = default;
    __device__ Int128(uint64_t low, uint64_t high) : low(low), high(high) {}
    __device__ Int128(int64_t value) : low(value), high(value >> 63) {}
    __device__ explicit operator int64_t() const {
        return (int64_t)low;
    }
    __device__ explicit operator double() const;
};

DEVICE bool is_below_unsigned(Int128 a, Int128 b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}

DEVICE bool operator==(Int128 a, Int128 b) {
    return a.low == b.low && a.high == b.high;
}

DEVICE bool operator!=(Int128 a, Int128 b) {
    return !(a == b);
}

DEVICE bool operator<(Int128 a, Int128 b) {
    return a.high != b.high ? (int64_t)a.high < (int64_t)b.high : a.low < b.low;
}

DEVICE bool operator>(Int128 a, Int128 b) {
    return b < a;
}

DEVICE bool operator<=(Int128 a, Int128 b) {
    return !(b < a);
}

DEVICE Int128 operator+(Int128 a, Int128 b) {
    return {a.low + b.low, a.high + b.high + (a.low + b.low < a.low)};
}

DEVICE Int128 operator-(Int128 a, Int128 b) {
    return {a.low - b.low, a.high - b.high - (a.low < b.low)};
}

DEVICE Int128 operator-(Int128 a) {
    return Int128(0) - a;
}

DEVICE Int128 operator*(Int128 a, Int128 b) {
    return {a.low * b.low, rl_multiply_high(a.low, b.low) + a.low * b.high + a.high * b.low};
}

/* By 1 to 63 bits, keeping the sign. */
DEVICE Int128 operator>>(Int128 a, int bits) {
    return {a.low >> bits | a.high << (64 - bits), (uint64_t)((int64_t)a.high >> bits)};
}

DEVICE Int128 unsigned_magnitude(Int128 a) {
    return a < 0 ? -a : a;
}

/* Restoring division of the magnitudes, towards zero; 0 for a divisor of 0. */
DEVICE Int128 operator/(Int128 a, Int128 b) {
    const Int128 divisor = unsigned_magnitude(b);
    Int128 quotient = unsigned_magnitude(a), rest = 0;
    if (b == 0)
        return 0;
    if (!quotient.high && !divisor.high)
        quotient.low /= divisor.low;
    else
        for (int bit = 0; bit < 128; bit++) {
            rest = rest + rest + (int64_t)(quotient.high >> 63);
            const bool goes = !is_below_unsigned(rest, divisor);
            quotient = quotient + quotient + (int64_t)goes;
            rest = goes ? rest - divisor : rest;
        }
    return (a < 0) != (b < 0) ? -quotient : quotient;
}

/* Correctly rounded: the bits that are shifted out leave a sticky one. */
__device__ inline Int128::operator double() const {
    Int128 size = unsigned_magnitude(*this);
    double scale = *this < 0 ? -1 : 1;
    for (; size.high; scale *= 2)
        size = {size.low >> 1 | size.high << 63 | (size.low & 1), size.high >> 1};
    return (double)size.low * scale;
}

DEVICE bool rl_add_overflows(Int128 a, Int128 b) {
    return (a + b < a) != (b < 0);
}

DEVICE bool rl_subtract_overflows(Int128 a, Int128 b) {
    return (a - b > a) != (b < 0);
}

/* Also true of a product of -2^127, which no decimal holds either. */
DEVICE bool rl_multiply_overflows(Int128 a, Int128 b) {
    const Int128 x = unsigned_magnitude(a), y = unsigned_magnitude(b), product = x * y;
    return (x.high && y.high) || rl_multiply_high(x.high, y.low) ||
           rl_multiply_high(x.low, y.high) || product.high < rl_multiply_high(x.low, y.low) ||
           product < 0;
}

#endif
