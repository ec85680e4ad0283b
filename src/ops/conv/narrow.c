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

static bool add_tap(rl_narrow_taps *taps, int64_t row, int64_t column, double weight) {
    if (weight == 0)
        return true;
    if (taps->count == RL_MOST_NARROW_TAPS)
        return false;
    taps->are_ones = weight == 1 && (taps->are_ones || !taps->count);
    taps->at[taps->count].row = (int16_t)row;
    taps->at[taps->count].column = (int16_t)column;
    taps->at[taps->count++].weight = (int16_t)weight;
    return true;
}

static bool plan_box(const rl_weights *kernel, rl_narrow_kernel *narrow) {
    for (int64_t i = 0; i < kernel->rows; i++)
        add_tap(&narrow->down, i, 0, 1);
    for (int64_t j = 0; j < kernel->columns; j++)
        add_tap(&narrow->across, 0, j, 1);
    return plan_mean(kernel->rows * kernel->columns, narrow);
}

/* Whether the weights are whole, and so small that any sum fits. It finds the least but for 0. */
static bool are_small(const rl_weights *kernel, int64_t *least_row, int64_t *least_column) {
    double totals[2] = {0}, least = INFINITY; /* Of the positive weights, and of the negative. */
    for (int64_t i = 0; i < kernel->rows; i++)
        for (int64_t j = 0; j < kernel->columns; j++) {
            const double weight = rl_weight_at(kernel, i, j);
            totals[weight < 0] += fabs(weight);
            if (totals[weight < 0] * UINT8_MAX > INT16_MAX || weight != (int)weight)
                return false;
            if (weight != 0 && fabs(weight) < least) {
                least = fabs(weight);
                *least_row = i;
                *least_column = j;
            }
        }
    return least < INFINITY;
}

/* It is separable if each row is a whole multiple of the one with the least weight. */
static bool plan_taps(const rl_weights *kernel, rl_narrow_kernel *narrow) {
    int64_t row = 0, column = 0;
    if (!are_small(kernel, &row, &column))
        return false;
    bool is_separable = kernel->rows > 1 && kernel->columns > 1, fits = true;
    for (int64_t i = 0; i < kernel->rows && is_separable; i++) {
        const int multiple =
            (int)(rl_weight_at(kernel, i, column) / rl_weight_at(kernel, row, column));
        for (int64_t j = 0; j < kernel->columns; j++)
            is_separable &= rl_weight_at(kernel, i, j) == multiple * rl_weight_at(kernel, row, j);
        add_tap(&narrow->down, i, 0, multiple);
    }
    narrow->down.count *= is_separable;
    for (int64_t i = 0; i < kernel->rows; i++)
        for (int64_t j = 0; j < kernel->columns && (i == row || !is_separable); j++)
            fits &= add_tap(&narrow->across, i, j, rl_weight_at(kernel, i, j));
    return fits;
}

void rl_conv_plan_narrow(rl_conv_plan *plan, ridge_type type, ridge_type out_type) {
    const rl_weights *kernel = &plan->kernel;
    const int64_t count = kernel->rows * kernel->columns;
    if (type != RIDGE_U8 || (out_type != RIDGE_U8 && out_type != RIDGE_I16) || plan->planes > 1 ||
        rl_max(kernel->rows, kernel->columns) > RL_MOST_NARROW_TAPS || !rl_is_byte(plan->fill))
        return;
    const double weight = rl_weight_at(kernel, 0, 0);
    const bool is_mean = count > 1 && fabs(weight * (double)count - 1) < 0x1p-23;
    plan->is_narrow = is_mean && rl_is_uniform(kernel) ? plan_box(kernel, &plan->narrow)
                                                       : plan_taps(kernel, &plan->narrow);
}
