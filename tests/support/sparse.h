/* Sparse matrices for tests: a list of entries, stored in any format beside guard pages. */
#ifndef TESTS_SPARSE_H
#define TESTS_SPARSE_H

#include "support/arrays.h"

typedef struct entry {
    int64_t place[2];
    double value;
} entry;

typedef struct test_sparse {
    int64_t shape[2], count, capacity;
    entry *entries;
    test_array arrays[3]; /* The rows, the columns and the values. */
    ridge_sparse given;
} test_sparse;

void add_entry(test_sparse *m, int64_t row, int64_t column, double value);
void shuffle_entries(test_sparse *m);

/* Makes the arrays, with indices of either width, and puts `entries` in their order. */
void store_sparse(test_sparse *m, ridge_sparse_format format, ridge_type type, layout how);

/* Sets `given`, with each array in any memory that the device under test allows. */
void place_sparse(ridge_context *context, test_sparse *m);

void free_sparse(ridge_context *context, test_sparse *m);

#endif
