/* Arrays that expose a wrong access: next to a guard page, with poison in every gap. */
#ifndef TESTS_ARRAYS_H
#define TESTS_ARRAYS_H

#include "support/support.h"

typedef enum layout {
    ROW_MAJOR,
    ANY_DENSE, /* The axes in any order. */
    ANY_VIEW,  /* Also padded, stepped or reversed. */
} layout;

typedef struct test_array {
    ridge_array host;
    ridge_array given;      /* For the library: `host`, or its twin in other memory. */
    ridge_array span, twin; /* Every byte from the first element to the last. */
    char *map;
    size_t map_bytes;
} test_array;

/* All poison, which is NaN in a float. */
test_array make_array(ridge_type type, int64_t ndim, const int64_t *shape, layout how);
void free_array(ridge_context *context, test_array *array);

/* Random values within the type's range and `low` to `high`. */
void fill_random(const ridge_array *array, double low, double high);

/* On the CPU, host memory. On the GPU, any of the three. */
ridge_memory random_memory(void);

/* Makes `given` a copy in `memory` with the same strides, and brings it back. */
void place_array(ridge_context *context, test_array *array, ridge_memory memory);
void fetch_array(ridge_context *context, const test_array *array);

/* Checks that nothing but the elements was written. Destroys their values. */
void assert_gaps_untouched(const test_array *array);
void assert_same_elements(const ridge_array *a, const ridge_array *b);

/* Steps through the indices in row-major order; false after the last. */
bool next_index(const ridge_array *array, int64_t *index);
void *address_of(const ridge_array *array, const int64_t *index);
double element(const ridge_array *array, const int64_t *index);
void set_element(const ridge_array *array, const int64_t *index, double value);

/* The nearest value that the type's range holds. */
double saturate(ridge_type type, double value);

/* Which index stands at `index` of an axis, found by walking there; -1 for the fill value. */
int64_t walk_border(ridge_border border, int64_t index, int64_t length);

#endif
