/* The operations of program.h for generated kernels. */
#ifndef RL_EXPR_DEVICE_CUH
#define RL_EXPR_DEVICE_CUH

#include "base/half.h"
#include "expr/int128.cuh"
#include "expr/rows.cuh"

/* It begins like a ridge_text, which is what the host gets of it. */
struct Text {
    const char *on_host;
    int64_t length;
    const char *bytes;
};

#define HALF_TYPE(Name, name)                                                                      \
    struct Name {                                                                                  \
        uint16_t bits;                                                                             \
        Name() = default;                                                                          \
        __device__ explicit Name(float value) : bits(rl_to_##name(value)) {}                       \
        __device__ explicit operator float() const {                                               \
            return rl_from_##name(bits);                                                           \
        }                                                                                          \
    }
HALF_TYPE(Half, f16);
HALF_TYPE(BFloat16, bf16);

template <typename T> DEVICE T constant(const uint64_t *words) {
    T value;
    memcpy(&value, words, sizeof value);
    return value;
}

/* The host's address and the length, and then the bytes. */
DEVICE Text constant_text(const uint64_t *words) {
    return {(const char *)words[0], (int64_t)words[1], (const char *)(words + 2)};
}

/* `origin` has the column's address and stride on the host. */
DEVICE Text load_chars(const char *bytes, int width, const uint64_t *origin, int64_t row) {
    int length = 0;
    while (length < width && bytes[length])
        length++;
    return {(const char *)(origin[0] + row * origin[1]), length, bytes};
}

template <typename T> struct Wrapping { using Type = T; };
template <> struct Wrapping<int32_t> { using Type = uint32_t; };
template <> struct Wrapping<int64_t> { using Type = uint64_t; };

#define OPERATION(name, Result, value)                                                             \
    template <typename T> DEVICE Result name(T a, T b = T()) {                                     \
        using W [[maybe_unused]] = typename Wrapping<T>::Type;                                     \
        return value;                                                                              \
    }

OPERATION(add, T, (W)a + (W)b)
OPERATION(subtract, T, (W)a - (W)b)
OPERATION(multiply, T, (W)a *(W)b)
OPERATION(divide, T, a / b)
OPERATION(shift_left, T, (W)a << b)
OPERATION(shift_right, T, a >> b)
OPERATION(modulo, T, b == 0 || b == -1 ? 0 : a % b)
OPERATION(high_half, T, a >> 32)
OPERATION(negative, T, -(W)a)
OPERATION(magnitude, T, a < 0 ? -(W)a : (W)a)
OPERATION(lesser, T, a < b || a != a ? a : b)
OPERATION(greater, T, a > b || a != a ? a : b)
OPERATION(both, T, a &b)
OPERATION(either, T, a | b)
OPERATION(exclusive_or, T, a ^ b)
OPERATION(opposite, bool, !a)
OPERATION(equal, bool, a == b)
OPERATION(unequal, bool, a != b)
OPERATION(less, bool, a < b)
OPERATION(at_most, bool, a <= b)

#define SPECIAL(name, Result, T, value)                                                            \
    DEVICE Result name(T a, T b = {}, T c = {}) {                                                  \
        return value;                                                                              \
    }

SPECIAL(divide, int32_t, int32_t, b == 0 ? 0 : b == -1 ? negative(a) : a / b)
SPECIAL(divide, int64_t, int64_t, b == 0 ? 0 : b == -1 ? negative(a) : a / b)
SPECIAL(modulo, float, float, fmodf(a, b))
SPECIAL(modulo, double, double, fmod(a, b))
SPECIAL(magnitude, float, float, fabsf(a))
SPECIAL(magnitude, double, double, fabs(a))
SPECIAL(quotient, int32_t, int32_t, rl_quotient_i32(a, b, c))
SPECIAL(quotient, int64_t, int64_t, rl_quotient_i64(a, b, c))
SPECIAL(low_bits, int32_t, int32_t, rl_low_bits_i32(a, b))
SPECIAL(low_bits, int64_t, int64_t, rl_low_bits_i64(a, b))

#define TEXTS a.bytes, a.length, b.bytes, b.length
SPECIAL(equal, bool, Text, a.length == b.length && !rl_order_bytes(TEXTS))
SPECIAL(unequal, bool, Text, !equal(a, b))
SPECIAL(less, bool, Text, rl_order_bytes(TEXTS) < 0)
SPECIAL(at_most, bool, Text, rl_order_bytes(TEXTS) <= 0)
SPECIAL(like, bool, Text, rl_like(TEXTS))

template <typename T> DEVICE T choose(bool holds, T yes, T no) {
    return holds ? yes : no;
}

#endif
