/* Double-double arithmetic (Dekker 1971): about 106 bits as the sum of two doubles, the same on
 * every system. A result that overflows or is NaN is that in `high`, and `low` then means nothing.
 */
#ifndef RL_BASE_DOUBLE_DOUBLE_H
#define RL_BASE_DOUBLE_DOUBLE_H

#include "base/common.h"

#include <math.h>

typedef struct rl_dd {
    double high, low;
} rl_dd;

RL_INLINE double rl_dd_value(rl_dd a) {
    return isfinite(a.high) ? a.high + a.low : a.high;
}

/* Knuth's TwoSum: the rounded sum, and exactly what that lost. */
RL_INLINE rl_dd rl_two_sum(double a, double b) {
    const double sum = a + b, added = sum - a;
    return (rl_dd){sum, (a - (sum - added)) + (b - added)};
}

RL_INLINE rl_dd rl_two_product(double a, double b) {
    const double product = a * b;
    return (rl_dd){product, fma(a, b, -product)};
}

/* A step of Neumaier's compensated summation, whose error does not grow with the count. */
RL_INLINE void rl_accumulate(rl_dd *sum, double value) {
    const rl_dd step = rl_two_sum(sum->high, value);
    *sum = (rl_dd){step.high, sum->low + step.low};
}

RL_INLINE rl_dd rl_dd_renormalize(double high, double low) {
    return isfinite(high) ? rl_two_sum(high, low) : (rl_dd){high};
}

RL_INLINE rl_dd rl_dd_negate(rl_dd a) {
    return (rl_dd){-a.high, -a.low};
}

RL_INLINE rl_dd rl_dd_add(rl_dd a, rl_dd b) {
    const rl_dd sum = rl_two_sum(a.high, b.high);
    return rl_dd_renormalize(sum.high, sum.low + (a.low + b.low));
}

RL_INLINE rl_dd rl_dd_multiply(rl_dd a, rl_dd b) {
    const rl_dd product = rl_two_product(a.high, b.high);
    return rl_dd_renormalize(product.high, product.low + (a.high * b.low + a.low * b.high));
}

/* This and the root correct the double's result by one Newton step. */
RL_INLINE rl_dd rl_dd_divide(rl_dd a, rl_dd b) {
    const double first = a.high / b.high;
    const rl_dd rest = rl_dd_add(a, rl_dd_multiply(b, (rl_dd){-first}));
    return rl_dd_renormalize(first, rest.high / b.high);
}

RL_INLINE rl_dd rl_dd_sqrt(rl_dd a) {
    const double first = sqrt(a.high);
    const rl_dd rest = rl_dd_add(a, rl_two_product(first, -first));
    return rl_dd_renormalize(first, first > 0 ? rest.high / (2 * first) : 0);
}

#endif
