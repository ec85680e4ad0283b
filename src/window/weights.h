/* The weights of a sliding window, as kernels take them. */
#ifndef RL_WINDOW_WEIGHTS_H
#define RL_WINDOW_WEIGHTS_H

#include "exec/job.h"

typedef struct rl_weights {
    int64_t rows, columns;
    const double
        *matrix; /* Row-major and exact, for the reference. NULL if `factors` were given. */
    /* In the arithmetic type: the matrix, or if it is separable its column and then its row. */
    const void *values;
    int64_t count;
    bool separable;
    void *spare; /* For whatever else is derived: spare_bytes, and at least two factors. */
    const double *factors; /* The exact column and row. */
} rl_weights;

static inline double rl_weight_at(const rl_weights *weights, int64_t row, int64_t column) {
    return weights->matrix ? weights->matrix[row * weights->columns + column]
                           : weights->factors[row] * weights->factors[weights->rows + column];
}

static inline double rl_value_at(const rl_weights *weights, bool is_f64, int64_t index) {
    return is_f64 ? ((const double *)weights->values)[index]
                  : ((const float *)weights->values)[index];
}

/* Whether all the weights are equal. */
bool rl_are_equal(const double *weights, int64_t count);
bool rl_is_uniform(const rl_weights *weights);

typedef struct rl_weights_use {
    bool transposed;
    bool flipped; /* By a half turn. */
    bool is_f64;
    int64_t spare_bytes;
    bool stays_whole; /* Even if it is separable. */
} rl_weights_use;

/* Checks a matrix of weights; `name` is "kernel" or "window". */
ridge_status rl_check_weights(ridge_context *context, const char *name, const ridge_array *given);

/* The same for any number of axes. */
ridge_status rl_check_weights_of(ridge_context *context, const char *name, const ridge_array *given,
                                 int64_t ndim);

/* Copies checked weights to dense memory, with their axes in that order. Each must be finite in the
 * arithmetic type. */
ridge_status rl_read_weights(ridge_context *context, const char *name, const ridge_array *given,
                             const int *order, bool flipped, bool is_f64, double *weights);

/* Reads checked weights into the context's operation_scratch. */
ridge_status rl_prepare_weights(ridge_context *context, const char *name, const ridge_array *given,
                                rl_weights_use use, rl_weights *weights);

/* The same for the outer product of two vectors. */
ridge_status rl_prepare_factors(ridge_context *context, const double *column, int64_t rows,
                                const double *row, int64_t columns, bool is_f64,
                                rl_weights *weights);

/* Finds vectors with matrix[i][j] = column[i] * row[j] to within a few roundings of each weight,
 * so zeros and signs match too. Whole-number matrices factor exactly. */
bool rl_factor_matrix(const double *matrix, int64_t rows, int64_t columns, bool is_f64,
                      double *column, double *row);

/* Converts doubles to f32 in place, unless `is_f64`. */
void rl_narrow_weights(double *weights, int64_t count, bool is_f64);

/* They sum to 1. A box has an infinite sigma. */
void rl_gaussian_weights(double *weights, int64_t count, double sigma);

/* A separable kernel's row totals less than 1, so that summing along it first cannot overflow.
 * This writes the same factors with a column that does. */
void rl_scale_for_columns_first(const rl_weights *weights, bool is_f64, void *values);

/* For a GPU kernel whose parameters have no room for them. */
rl_operand rl_weights_operand(const char *name, const rl_weights *weights, bool is_f64);

#endif
