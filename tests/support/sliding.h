/* Random arrays and axes for the tests of sliding windows. */
#ifndef TESTS_SLIDING_H
#define TESTS_SLIDING_H

#include "support/arrays.h"

typedef struct sliding_shape {
    int64_t ndim, shape[RIDGE_MAX_DIMS];
    ridge_axes axes; /* In any order, and some counted from the end. */
    int64_t lengths[RIDGE_MAX_WINDOW_AXES];
} sliding_shape;

/* With about so many elements at most, in the array and in the window. */
sliding_shape random_sliding_shape(int64_t elements, int64_t window_elements);

/* The element under `place` of the window that starts `before` its output. */
double element_under(const ridge_array *image, const ridge_axes *axes, const int64_t *before,
                     const int64_t *index, const int64_t *place, ridge_border border, double fill);

/* Often at an edge. */
void random_index(const ridge_array *array, int64_t *index);

#endif
