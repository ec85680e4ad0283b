#include "window/compare.h"

#include <float.h>
#include <math.h>

static double to_integer(double value, ridge_rounding rounding, double lowest, double highest) {
    if (isnan(value))
        return 0;
    return fmin(fmax(rounding == RIDGE_ROUND_AWAY ? round(value) : rint(value), lowest), highest);
}

/* An integer may be whatever some value within the bound rounds to, so its share of the bound is
 * the distance to the nearest such value. */
static void compare_rounded(double got, double exact, double bound, ridge_rounding rounding,
                            double lowest, double highest, rl_difference *worst) {
    const double expected = to_integer(exact, rounding, lowest, highest);
    const double share = fmax(fabs(got - exact) - 0.5, 0) / bound;
    rl_compare(worst, got, expected, isfinite(exact) ? fabs(got - expected) / share : 0);
}

void rl_compare_stored(rl_difference *worst, ridge_type type, ridge_rounding rounding, double got,
                       double exact, double bound, bool is_f64) {
    switch (type) {
#define COMPARE_ROUNDED(tag, c_type, lowest, highest)                                              \
    case tag:                                                                                      \
        compare_rounded(got, exact, bound, rounding, lowest, highest, worst);                      \
        break;
        RL_INTEGER_PIXELS(COMPARE_ROUNDED)
#undef COMPARE_ROUNDED
    case RIDGE_F32:
        rl_compare(worst, got, (float)exact,
                   bound + (is_f64 ? FLT_EPSILON * fabs(exact) + FLT_TRUE_MIN : 0));
        break;
    default:
        rl_compare(worst, got, exact, bound);
    }
}
