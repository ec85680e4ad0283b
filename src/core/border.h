/* The one definition of what lies beyond an array's edge, for staging and for both devices. */
#ifndef RL_CORE_BORDER_H
#define RL_CORE_BORDER_H

#include "base/common.h"

RL_INLINE int64_t rl_floor_mod(int64_t value, int64_t period) {
    /* Most are within a period of the edge, and a GPU divides slowly. */
    const int64_t remainder = value < -period || value >= 2 * period ? value % period
                              : value >= period                      ? value - period
                                                                     : value;
    return remainder < 0 ? remainder + period : remainder;
}

/* The index in 0..length-1 that stands at `index`, or -1 where the fill value does. */
RL_INLINE int64_t rl_border_index(ridge_border border, int64_t index, int64_t length) {
    if (index >= 0 && index < length)
        return index;
    if (border <= RIDGE_BORDER_CONSTANT)
        return -1;
    if (border == RIDGE_BORDER_REPLICATE || length == 1)
        return index < 0 ? 0 : length - 1;
    const int64_t period = border == RIDGE_BORDER_WRAP        ? length
                           : border == RIDGE_BORDER_SYMMETRIC ? 2 * length
                                                              : 2 * length - 2;
    const int64_t phase = rl_floor_mod(index, period);
    if (phase < length)
        return phase;
    return period - phase - (border == RIDGE_BORDER_SYMMETRIC);
}

#endif
