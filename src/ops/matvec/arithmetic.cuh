/* How the product's kernels multiply and add. An arithmetic has a Factor, which is a value of x in
 * shared memory, and a Sum for each output. A block of threads goes over its part of the matrix
 * once for each pass that its part of x needs. */
#ifndef RL_OPS_MATVEC_ARITHMETIC_CUH
#define RL_OPS_MATVEC_ARITHMETIC_CUH

#include "gpu/kernel.cuh"
#include "ops/matvec/launch.h"

#include <type_traits>

template <typename Element, typename Float> struct Real {
    using T = Element;
    using Factor = Float;
    struct Sum {
        Float parts[1];
    };
    struct Carried {};
    static constexpr bool is_exact = false;
    static constexpr ridge_type type = sizeof(Float) == 4 ? RIDGE_F32 : RIDGE_F64;

    DEVICE Factor factor(uint64_t bits, ridge_type x_type, int, bool &) {
        return (Float)rl_real_of(bits, x_type);
    }

    DEVICE void add(Sum &sum, T element, Factor x) {
        sum.parts[0] = fma((Float)element, x, sum.parts[0]);
    }

    DEVICE void finish(const rl_sink &sink, int64_t output, int64_t block, Sum sum, Carried &, int,
                       bool) {
        rl_put_real(&sink, output, block, sum.parts[0]);
    }
};

/* See numbers.h. Elements of 32 bits and more take two short digits in a pass, so that any 32-bit x
 * needs only one; each 32-bit word of an element has its own sums. */
template <typename Element> struct Exact {
    using T = Element;
    static constexpr int DIGITS = sizeof(T) < 4 ? 1 : 2, WORDS = sizeof(T) == 8 ? 2 : 1;
    static constexpr int WIDTH = sizeof(T) < 4 ? 31 : 20;
    struct __align__(4 * DIGITS) Factor {
        int32_t digits[DIGITS];
    };
    struct Sum {
        int64_t parts[WORDS * DIGITS];
    };
    using Carried = rl_wide;
    static constexpr bool is_exact = true;
    static constexpr ridge_type type = RIDGE_I64;
    static_assert(RL_FACTOR_BYTES / sizeof(Factor) <= 1 << (63 - WIDTH - 16 * DIGITS),
                  "a block's sums cannot overflow");

    DEVICE Factor factor(uint64_t bits, ridge_type x_type, int pass, bool &has_more) {
        const rl_integer value = rl_integer_of(bits, x_type);
        const int end = (pass + 1) * DIGITS * WIDTH;
        has_more |= end < 64 && value.magnitude >> end;
        Factor x;
#pragma unroll
        for (int i = 0; i < DIGITS; i++)
            x.digits[i] = rl_digit(value, (pass * DIGITS + i) * WIDTH, WIDTH);
        return x;
    }

    DEVICE void add(Sum &sum, T element, Factor x) {
#pragma unroll
        for (int i = 0; i < DIGITS; i++)
            if constexpr (WORDS == 1) {
                add_product(sum.parts[i], +element, x.digits[i]);
            } else {
                using High = std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>;
                add_product(sum.parts[i], (uint32_t)element, x.digits[i]);
                add_product(sum.parts[DIGITS + i], (High)(element >> 32), x.digits[i]);
            }
    }

    DEVICE void finish(const rl_sink &sink, int64_t output, int64_t block, Sum sum,
                       Carried &carried, int pass, bool is_last) {
        /* The usual single pass has constant shifts. */
        const rl_wide total =
            pass ? rl_wide_add(carried, widen(sum, pass * DIGITS * WIDTH)) : widen(sum, 0);
        if (is_last)
            rl_put_exact(&sink, output, block, total);
        else
            carried = total;
    }

    DEVICE rl_wide widen(Sum sum, int shift) {
        rl_wide total = rl_wide_of(sum.parts[0], shift);
#pragma unroll
        for (int i = 1; i < WORDS * DIGITS; i++)
            total = rl_wide_add(
                total, rl_wide_of(sum.parts[i], shift + i % DIGITS * WIDTH + i / DIGITS * 32));
        return total;
    }
};

#endif
