/* The median of a square of 3 or 5, for any type and either device. Once the columns and then the
 * rows are sorted, it lies on the antidiagonal or on the two beside that (Kolte, Smith and Su,
 * 1999). The compiler drops the halves of comparators that go unused.
 *
 * `order(a, b)` leaves the lesser in its first argument and the greater in its second. */
#ifndef RL_OPS_WINDOW_MEDIAN_H
#define RL_OPS_WINDOW_MEDIAN_H

#define RL_SORT_3(order, a, b, c)                                                                  \
    do {                                                                                           \
        order(a, b), order(b, c), order(a, b);                                                     \
    } while (0)

#define RL_SORT_5(order, a, b, c, d, e)                                                            \
    do {                                                                                           \
        order(a, b), order(d, e), order(c, e), order(c, d), order(a, d);                           \
        order(a, c), order(b, e), order(b, d), order(b, c);                                        \
    } while (0)

/* Sorts the first `side` of an array of 5. */
#define RL_SORT_SIDE(order, v, side)                                                               \
    do {                                                                                           \
        if ((side) == 3)                                                                           \
            RL_SORT_3(order, (v)[0], (v)[1], (v)[2]);                                              \
        else                                                                                       \
            RL_SORT_5(order, (v)[0], (v)[1], (v)[2], (v)[3], (v)[4]);                              \
    } while (0)

/* For an array of 5 by 5 whose first `side` rows and columns are sorted both ways. It leaves the
 * median in the middle of those. */
#define RL_MEDIAN_OF_SORTED(order, m, side)                                                        \
    do {                                                                                           \
        if ((side) == 3) {                                                                         \
            RL_SORT_3(order, (m)[0][2], (m)[1][1], (m)[2][0]);                                     \
            break;                                                                                 \
        }                                                                                          \
        order((m)[0][3], (m)[1][2]), order((m)[3][0], (m)[2][1]), order((m)[2][1], (m)[1][2]);     \
        order((m)[2][3], (m)[1][4]), order((m)[3][2], (m)[4][1]), order((m)[3][2], (m)[2][3]);     \
        RL_SORT_5(order, (m)[0][4], (m)[1][3], (m)[2][2], (m)[3][1], (m)[4][0]);                   \
        RL_SORT_3(order, (m)[1][2], (m)[2][2], (m)[3][2]);                                         \
    } while (0)

#endif
