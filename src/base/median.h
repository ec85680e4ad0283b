#ifndef RL_BASE_MEDIAN_H
#define RL_BASE_MEDIAN_H

#include <stdlib.h>

static inline int rl_compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Of at least one value. Leaves them sorted. */
static inline double rl_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, rl_compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

#endif
