/* The variance of a window from those of its parts, for either device.
 *
 * A part has its count, one of its own values as a pivot, and the sums of its values' distances
 * from that and of their squares. So no digits go to an offset that the values share, and equal
 * values give exactly 0. An empty part is all zeros. */
#ifndef RL_OPS_WINDOW_MOMENTS_H
#define RL_OPS_WINDOW_MOMENTS_H

enum { RL_PIVOT, RL_VALUES, RL_DISTANCES, RL_SQUARES, RL_MOMENTS };

/* Adds the part b to the part a. If that is empty, it must have taken b's pivot first. */
#define RL_MERGE_MOMENTS(T, fused, a, b)                                                           \
    do {                                                                                           \
        const T shift_ = (b)[RL_PIVOT] - (a)[RL_PIVOT];                                            \
        const T moved_ = fused((b)[RL_VALUES], shift_, (b)[RL_DISTANCES]);                         \
        (a)[RL_SQUARES] += fused(shift_, (b)[RL_DISTANCES] + moved_, (b)[RL_SQUARES]);             \
        (a)[RL_DISTANCES] += moved_;                                                               \
        (a)[RL_VALUES] += (b)[RL_VALUES];                                                          \
    } while (0)

#endif
