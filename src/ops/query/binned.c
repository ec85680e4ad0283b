#include "ops/query/quotient.h"

typedef __int128 wide;

/* Drops the lowest digits. */
static void write_digits(const int64_t *digits, int count, int dropped, uint64_t *limbs) {
    uint64_t top = 0;
    for (int i = count + 1; i >= count - 1 + dropped; i--)
        top = (top << RL_BIN_BITS) + (uint64_t)digits[i];
    for (int i = 0; i < count; i++)
        limbs[i] = i + 1 < count ? (uint64_t)digits[i + dropped] : top;
}

static bool outgrows(const int64_t *digits, int count) {
    return digits[count] + digits[count + 1] * ((int64_t)1 << RL_BIN_BITS) !=
           (digits[count + 1] < 0 ? -1 : 0);
}

void rl_carry_binned(rl_binned *sum, bool has_squares) {
    int64_t digits[RL_SUM_DIGITS], squares[RL_SQUARE_LIMBS + 2] = {0};
    rl_read_digits(sum->limbs, RL_SUM_LIMBS, digits);
    if (has_squares)
        rl_read_digits(sum->limbs + RL_SUM_LIMBS, RL_SQUARE_LIMBS, squares);
    const int dropped = outgrows(digits, RL_SUM_LIMBS) || outgrows(squares, RL_SQUARE_LIMBS);
    write_digits(digits, RL_SUM_LIMBS, dropped, sum->limbs);
    if (has_squares)
        write_digits(squares, RL_SQUARE_LIMBS, 2 * dropped, sum->limbs + RL_SUM_LIMBS);
    sum->base += dropped * RL_BIN_BITS;
}

double rl_binned_quotient(const rl_binned *sum, int64_t count) {
    return rl_quotient_of_limbs(sum->limbs, sum->base, sum->specials, count);
}

/* n Σx² - (Σx)² cancels, so it is worked out in integers. Values within 2^44 of the largest are
 * held exactly, and any that are not make the variance far larger than what they lose. */
double rl_binned_variance(const rl_binned *sum, int64_t count, bool takes_root) {
    if (sum->specials)
        return NAN;
    int64_t digits[RL_SUM_DIGITS], spread[2 * RL_SUM_DIGITS] = {0};
    rl_read_digits(sum->limbs, RL_SUM_LIMBS, digits);
    rl_read_digits(sum->limbs + RL_SUM_LIMBS, RL_SQUARE_LIMBS, spread);
    wide carry = 0;
    for (int i = 0; i < RL_COUNT(spread); i++, carry >>= RL_BIN_BITS) {
        carry += (wide)spread[i] * count;
        for (int64_t j = rl_max(i - RL_SUM_DIGITS + 1, 0); j <= rl_min(i, RL_SUM_DIGITS - 1); j++)
            carry -= (wide)digits[j] * digits[i - j];
        spread[i] = (uint32_t)carry;
    }
    if (carry < 0)
        return 0;
    const rl_dd variance = rl_dd_divide(rl_value_of_digits(spread, RL_COUNT(spread)),
                                        rl_two_product((double)count, (double)(count - 1)));
    const int exponent = sum->base + RL_LOWEST_EXPONENT;
    return takes_root ? ldexp(rl_dd_value(rl_dd_sqrt(variance)), exponent)
                      : ldexp(rl_dd_value(variance), 2 * exponent);
}
