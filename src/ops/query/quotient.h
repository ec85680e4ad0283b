/* The value of a binned sum, for either device. */
#ifndef RL_OPS_QUERY_QUOTIENT_H
#define RL_OPS_QUERY_QUOTIENT_H

#include "base/double_double.h"
#include "ops/query/binned.h"

enum { RL_SUM_DIGITS = RL_SUM_LIMBS + 2 };

/* Into two digits more than there are limbs. Each has 32 bits but the last, which has the sign. */
RL_INLINE void rl_read_digits(const uint64_t *limbs, int count, int64_t *digits) {
    int64_t carry = 0;
    for (int i = 0; i <= count; i++) {
        const int64_t limb = i < count ? (int64_t)limbs[i] : 0, sum = carry + (uint32_t)limb;
        digits[i] = (uint32_t)sum;
        carry = (sum >> RL_BIN_BITS) + (limb >> RL_BIN_BITS);
    }
    digits[count + 1] = carry;
}

/* From the top, so that the digits of a small negative number cancel exactly. */
RL_INLINE rl_dd rl_value_of_digits(const int64_t *digits, int count) {
    rl_dd value = {0, 0};
    for (int i = count; i-- > 0;)
        value = rl_dd_add((rl_dd){value.high * 0x1p32, value.low * 0x1p32},
                          (rl_dd){(double)digits[i], 0});
    return value;
}

/* The top 64 bits, with a last one that stands for all the rest, round as the whole would. */
RL_INLINE double rl_round_digits(const int64_t *digits, int exponent) {
    const bool is_negative = digits[RL_SUM_DIGITS - 1] < 0;
    uint64_t top = 0, next = 0, rest = 0, last = 0, lower = 0;
    bool borrows = is_negative;
    for (int i = 0, at = exponent; i < RL_SUM_DIGITS; i += 2, at += 64) {
        uint64_t word = (uint64_t)digits[i + 1] << 32 | (uint64_t)digits[i];
        word = is_negative ? ~word + borrows : word;
        borrows &= !word;
        if (word) {
            top = word;
            next = last;
            rest = lower;
            exponent = at;
        }
        lower |= last;
        last = word;
    }
    const int zeros = rl_leading_zeros(top | 1);
    const uint64_t bits = top << zeros | next >> 1 >> (63 - zeros);
    const double magnitude = ldexp((double)(bits | (next << zeros || rest)), exponent - zeros);
    return is_negative ? -magnitude : magnitude;
}

/* As rl_binned_quotient. */
RL_INLINE double rl_quotient_of_limbs(const uint64_t *limbs, int32_t base, uint32_t specials,
                                      int64_t count) {
    if (specials)
        return specials == RL_HAS_INFINITY         ? INFINITY
               : specials == RL_HAS_MINUS_INFINITY ? -INFINITY
                                                   : NAN;
    int64_t digits[RL_SUM_DIGITS];
    rl_read_digits(limbs, RL_SUM_LIMBS, digits);
    if (count == 1)
        return rl_round_digits(digits, base + RL_LOWEST_EXPONENT);
    const rl_dd mean =
        rl_dd_divide(rl_value_of_digits(digits, RL_SUM_DIGITS), (rl_dd){(double)count, 0});
    return ldexp(rl_dd_value(mean), base + RL_LOWEST_EXPONENT);
}

#endif
