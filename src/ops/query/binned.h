/* Sums of doubles whose bits do not depend on the order of the terms: the binned accumulator of
 * Demmel and Nguyen, in integers.
 *
 * A double is an integer multiple of 2^-1074, and its bits fall into fixed bins of 32. A sum keeps
 * the four bins from the highest that any of its terms has reached, each in a limb of 64 bits, so
 * at least 97 bits of the largest term count. Nothing carries between limbs. A limb is thus the
 * exact sum of the terms' digits in its bin, whenever the lower ones were dropped, and adding is
 * associative. It takes only integer additions and a maximum, which a GPU has as atomics.
 *
 * For a variance, eight more limbs hold the squares, on the square of the same scale. */
#ifndef RL_OPS_QUERY_BINNED_H
#define RL_OPS_QUERY_BINNED_H

#include "base/common.h"

enum {
    RL_LOWEST_EXPONENT = -1074,
    RL_BIN_BITS = 32,
    RL_SUM_LIMBS = 4,
    RL_SQUARE_LIMBS = 2 * RL_SUM_LIMBS,
    /* How far above `base` a term's lowest bit may lie. */
    RL_MOST_SHIFT = RL_SUM_LIMBS * RL_BIN_BITS - 53,
    /* No limb overflows if rl_carry_binned is called once in this many terms. */
    RL_TERMS_PER_CARRY = 1 << 30,
};

enum { RL_HAS_INFINITY = 1, RL_HAS_MINUS_INFINITY = 2, RL_HAS_NAN = 4 };

/* A double's bits stand for ±mantissa × 2^(position - 1074). */
RL_INLINE int64_t rl_position_of(uint64_t bits) {
    return rl_max((int64_t)(bits >> 52 & 0x7ff) - 1, 0);
}

RL_INLINE uint64_t rl_mantissa_of(uint64_t bits) {
    return (bits << 1 >> 1) - ((uint64_t)rl_position_of(bits) << 52);
}

/* One of those flags, or 0 for a finite value. */
RL_INLINE uint32_t rl_special_of(uint64_t bits) {
    return (bits >> 52 & 0x7ff) != 0x7ff ? 0
           : bits << 12                  ? RL_HAS_NAN
           : bits >> 63                  ? RL_HAS_MINUS_INFINITY
                                         : RL_HAS_INFINITY;
}

/* The lowest base that has room for a term. */
RL_INLINE int32_t rl_base_for(int64_t position) {
    return (int32_t)rl_max(position - RL_MOST_SHIFT + RL_BIN_BITS - 1, 0) & -RL_BIN_BITS;
}

/* All zero is an empty sum. The limbs are in two's complement, lowest first. */
typedef struct __attribute__((may_alias)) rl_binned {
    int32_t base; /* The lowest limb counts in units of 2^(base - 1074). */
    uint32_t specials;
    uint64_t limbs[]; /* The sum's, and then any of the squares. */
} rl_binned;

/* Raises the base, to a multiple of RL_BIN_BITS. */
RL_INLINE void rl_rebase_binned(rl_binned *sum, bool has_squares, int32_t base) {
    const int dropped = (base - sum->base) / RL_BIN_BITS;
    uint64_t *squares = sum->limbs + RL_SUM_LIMBS;
    for (int i = 0; i < RL_SUM_LIMBS; i++)
        sum->limbs[i] = i + dropped < RL_SUM_LIMBS ? sum->limbs[i + dropped] : 0;
    for (int i = 0; i < RL_SQUARE_LIMBS && has_squares; i++)
        squares[i] = i + 2 * dropped < RL_SQUARE_LIMBS ? squares[i + 2 * dropped] : 0;
    sum->base = base;
}

RL_INLINE void rl_merge_binned(rl_binned *sum, const rl_binned *other, bool has_squares) {
    if (other->base > sum->base)
        rl_rebase_binned(sum, has_squares, other->base);
    const int dropped = (sum->base - other->base) / RL_BIN_BITS;
    for (int i = 0; i + dropped < RL_SUM_LIMBS; i++)
        sum->limbs[i] += other->limbs[i + dropped];
    for (int i = 0; i + 2 * dropped < RL_SQUARE_LIMBS && has_squares; i++)
        sum->limbs[RL_SUM_LIMBS + i] += other->limbs[RL_SUM_LIMBS + i + 2 * dropped];
    sum->specials |= other->specials;
}

/* Brings every limb back to 32 bits. The result stays reproducible if this is done to complete sums
 * only, after fixed numbers of rows. */
void rl_carry_binned(rl_binned *sum, bool has_squares);

/* The sum over a count. */
double rl_binned_quotient(const rl_binned *sum, int64_t count);

/* The variance of a sample of at least two, or its root. */
double rl_binned_variance(const rl_binned *sum, int64_t count, bool takes_root);

#endif
