/* A convolution with a known result, for tests of the executor rather than of an operation. */
#ifndef TESTS_WORKLOAD_H
#define TESTS_WORKLOAD_H

#include "support/arrays.h"

typedef struct workload {
    test_array image, kernel, out, expected;
    ridge_conv_options options;
} workload;

/* Whole numbers throughout, so that every device gives the same bits. `shape` has three axes. */
workload make_workload(const int64_t *shape, int64_t kernel_size, ridge_border border, layout how);
void free_workload(ridge_context *context, workload *work);

ridge_status run_workload(ridge_context *context, const workload *work);

/* Checks the output, and poisons its host copy again. */
void check_workload(ridge_context *context, const workload *work);

#endif
