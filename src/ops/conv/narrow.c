/* Recognising the kernels that narrow_cpu.c can sum in 16 bits. */
#include "ops/conv/conv.h"

#include <math.h>

/* Division by multiplying with a rounded-up reciprocal (Granlund and Montgomery), which is exact if
 * its excess stays below one unit for the largest sum. An odd divisor has no ties to round. */
static bool plan_mean(int64_t count, rl_narrow_kernel *narrow) {
    const int shift = 63 - __builtin_clzll((uint64_t)count);
    const int64_t one = (int64_t)1 << (16 + shift), multiplier = rl_ceil_div(one, count);
    const int64_t largest = UINT8_MAX * count + count / 2;
    narrow->addend = (uint16_t)(count / 2);
    narrow->multiplier = (uint16_t)multiplier;
    narrow->shift = (uint16_t)shift;
    return count % 2 && largest <= UINT16_MAX && (multiplier * count - one) * largest < one;
}

static bool plan_taps(const rl_weights *kernel, rl_narrow_kernel *narrow) {
    double totals[2] = {0}; /* Of the positive weights, and of the negative. */
    for (int64_t i = 0; i < kernel->rows; i++)
        for (int64_t j = 0; j < kernel->columns; j++) {
            const double weight = rl_weight_at(kernel, i, j);
            if (weight == 0)
                continue;
            totals[weight < 0] += fabs(weight);
            if (weight != floor(weight) || totals[weight < 0] * UINT8_MAX > INT16_MAX ||
                narrow->count == RL_MOST_NARROW_TAPS)
                return false;
            narrow->taps[narrow->count].row = (int16_t)i;
            narrow->taps[narrow->count].column = (int16_t)j;
            narrow->taps[narrow->count++].weight = (int16_t)weight;
        }
    return narrow->count;
}

void rl_conv_plan_narrow(rl_conv_plan *plan, ridge_type type, ridge_type out_type) {
    const rl_weights *kernel = &plan->kernel;
    const int64_t count = kernel->rows * kernel->columns;
    if (type != RIDGE_U8 || (out_type != RIDGE_U8 && out_type != RIDGE_I16) || plan->planes > 1 ||
        rl_max(kernel->rows, kernel->columns) > RL_MOST_NARROW_TAPS ||
        !(plan->fill >= 0 && plan->fill <= UINT8_MAX && plan->fill == floor(plan->fill)))
        return;
    const double weight = rl_weight_at(kernel, 0, 0);
    const bool is_sum = weight == 1 && count * UINT8_MAX <= INT16_MAX;
    const bool is_mean = fabs(weight * (double)count - 1) < 0x1p-23;
    plan->is_narrow = (is_sum || is_mean) && rl_is_uniform(kernel)
                          ? is_sum || plan_mean(count, &plan->narrow)
                          : plan_taps(kernel, &plan->narrow);
}
