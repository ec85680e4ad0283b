/* The weights of a sliding window, as kernels take them. */
#ifndef RL_WINDOW_WEIGHTS_H
#define RL_WINDOW_WEIGHTS_H

#include "exec/job.h"

typedef struct rl_weights {
    int64_t rows, columns;
    const double *matrix; /* Row-major and exact, for the reference. */
    /* In the arithmetic type: the matrix, or if it is separable its column and then its row. */
    const void *values;
    int64_t count;
    bool separable;
    void *spare; /* For whatever else is derived: spare_bytes, and at least two factors. */
} rl_weights;

typedef struct rl_weights_use {
    bool transposed;
    bool flipped; /* By a half turn. */
    bool is_f64;
    int64_t spare_bytes;
} rl_weights_use;

/* Checks a matrix of weights; `name` is "kernel" or "window". */
ridge_status rl_check_weights(ridge_context *context, const char *name, const ridge_array *given);

/* Reads checked weights into the context's operation_scratch. Each must be finite in the
 * arithmetic type. */
ridge_status rl_prepare_weights(ridge_context *context, const char *name, const ridge_array *given,
                                rl_weights_use use, rl_weights *weights);

/* A separable kernel's row totals less than 1, so that summing along it first cannot overflow.
 * This writes the same factors with a column that does. */
void rl_scale_for_columns_first(const rl_weights *weights, bool is_f64, void *values);

/* For a GPU kernel whose parameters have no room for them. */
rl_operand rl_weights_operand(const char *name, const rl_weights *weights, bool is_f64);

#endif
