#include "ops/query/binned.h"

#include "base/double_double.h"

enum { LOWEST_EXPONENT = -1074 };

typedef __int128 wide;

/* Leaves 32 bits in each digit but the last, which takes the rest and the sign. */
static void carry(wide *digits, int count) {
    for (int i = 0; i + 1 < count; i++) {
        digits[i + 1] += digits[i] >> RL_BIN_BITS;
        digits[i] = (uint32_t)digits[i];
    }
}

/* Into two digits more than there are limbs. */
static void read_digits(const uint64_t *limbs, int count, wide *digits) {
    for (int i = 0; i < count + 2; i++)
        digits[i] = i < count ? (int64_t)limbs[i] : 0;
    carry(digits, count + 2);
}

/* Drops the lowest digits. */
static void write_digits(const wide *digits, int count, int dropped, uint64_t *limbs) {
    wide top = 0;
    for (int i = count + 1; i >= count - 1 + dropped; i--)
        top = top * ((wide)1 << RL_BIN_BITS) + digits[i];
    for (int i = 0; i < count; i++)
        limbs[i] = (uint64_t)(i + 1 < count ? digits[i + dropped] : top);
}

static bool outgrows(const wide *digits, int count) {
    return digits[count] + digits[count + 1] * ((wide)1 << RL_BIN_BITS) !=
           (digits[count + 1] < 0 ? -1 : 0);
}

void rl_carry_binned(rl_binned *sum, bool has_squares) {
    wide digits[RL_SUM_LIMBS + 2], squares[RL_SQUARE_LIMBS + 2] = {0};
    read_digits(sum->limbs, RL_SUM_LIMBS, digits);
    if (has_squares)
        read_digits(sum->limbs + RL_SUM_LIMBS, RL_SQUARE_LIMBS, squares);
    const int dropped = outgrows(digits, RL_SUM_LIMBS) || outgrows(squares, RL_SQUARE_LIMBS);
    write_digits(digits, RL_SUM_LIMBS, dropped, sum->limbs);
    if (has_squares)
        write_digits(squares, RL_SQUARE_LIMBS, 2 * dropped, sum->limbs + RL_SUM_LIMBS);
    sum->base += dropped * RL_BIN_BITS;
}

/* From the top, so that the digits of a small negative number cancel exactly. */
static rl_dd value_of(const wide *digits, int count) {
    rl_dd value = {0};
    for (int i = count; i-- > 0;)
        value = rl_dd_add((rl_dd){value.high * 0x1p32, value.low * 0x1p32},
                          (rl_dd){(double)(int64_t)digits[i]});
    return value;
}

/* The top 64 bits, with a last one that stands for all the rest, round as the whole would. */
static double rounded_sum(const rl_binned *sum) {
    const int64_t *limbs = (const int64_t *)sum->limbs;
    const wide unit = (wide)1 << RL_BIN_BITS, lower = limbs[0] + limbs[1] * unit;
    const wide upper = limbs[2] + limbs[3] * unit + (lower >> 64);
    const bool is_negative = upper < 0;
    const uint64_t low = is_negative ? -(uint64_t)lower : (uint64_t)lower;
    const unsigned __int128 high = is_negative ? -upper - (low != 0) : upper;
    const uint64_t words[] = {0, low, (uint64_t)high, (uint64_t)(high >> 64)};
    const int top = words[3] ? 3 : words[2] ? 2 : 1, zeros = __builtin_clzll(words[top] | 1);
    const unsigned __int128 bits = ((unsigned __int128)words[top] << 64 | words[top - 1]) << zeros;
    const bool is_inexact = (uint64_t)bits || (top == 3 && low);
    const double magnitude = ldexp((double)((uint64_t)(bits >> 64) | is_inexact),
                                   64 * (top - 1) - zeros + sum->base + LOWEST_EXPONENT);
    return is_negative ? -magnitude : magnitude;
}

double rl_binned_quotient(const rl_binned *sum, int64_t count) {
    if (sum->specials)
        return sum->specials == RL_HAS_INFINITY         ? INFINITY
               : sum->specials == RL_HAS_MINUS_INFINITY ? -INFINITY
                                                        : NAN;
    if (count == 1)
        return rounded_sum(sum);
    wide digits[RL_SUM_LIMBS + 2];
    read_digits(sum->limbs, RL_SUM_LIMBS, digits);
    const rl_dd mean = rl_dd_divide(value_of(digits, RL_COUNT(digits)), (rl_dd){(double)count});
    return ldexp(rl_dd_value(mean), sum->base + LOWEST_EXPONENT);
}

/* n Σx² - (Σx)² cancels, so it is worked out in integers. Values within 2^44 of the largest are
 * held exactly, and any that are not make the variance far larger than what they lose. */
double rl_binned_variance(const rl_binned *sum, int64_t count, bool takes_root) {
    if (sum->specials)
        return NAN;
    wide digits[RL_SUM_LIMBS + 2], spread[2 * (RL_SUM_LIMBS + 2)] = {0};
    read_digits(sum->limbs, RL_SUM_LIMBS, digits);
    read_digits(sum->limbs + RL_SUM_LIMBS, RL_SQUARE_LIMBS, spread);
    for (int i = 0; i < RL_COUNT(spread); i++)
        spread[i] *= count;
    for (int i = 0; i < RL_COUNT(digits); i++)
        for (int j = 0; j < RL_COUNT(digits); j++)
            spread[i + j] -= digits[i] * digits[j];
    carry(spread, RL_COUNT(spread));
    if (spread[RL_COUNT(spread) - 1] < 0)
        return 0;
    const rl_dd variance = rl_dd_divide(value_of(spread, RL_COUNT(spread)),
                                        rl_two_product((double)count, (double)(count - 1)));
    const int exponent = sum->base + LOWEST_EXPONENT;
    return takes_root ? ldexp(rl_dd_value(rl_dd_sqrt(variance)), exponent)
                      : ldexp(rl_dd_value(variance), 2 * exponent);
}
