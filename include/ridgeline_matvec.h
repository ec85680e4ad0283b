/* Ridgeline: matrix times vector, and conjugate gradient. */
#ifndef RIDGELINE_MATVEC_H
#define RIDGELINE_MATVEC_H

#include "ridgeline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Matrix times vector --------------------------------------------------------------------
 * A matrix has two axes and any strides. A vector has one axis, or two of which one has length 1.
 * To multiply many times, keep the matrix on the GPU with ridge_alloc and ridge_copy. */

typedef struct ridge_matvec_options {
    size_t size;
    int32_t transpose; /* Non-zero: multiply by the transpose. */
    int32_t has_alpha; /* Non-zero: use `alpha` even if it is 0. */
    double alpha;      /* Default: 1. If it is 0, `a` and `x` are not read. */
    double beta;       /* If it is 0, `y` is not read. */
} ridge_matvec_options;

/* y = alpha * a x + beta * y. `a` and `x` have any types, and `y` must not overlap them.
 *
 * If `y` is i64 or i32, `a` and `x` must be integers, and alpha and beta their defaults. The result
 * is exact, whatever the size of the terms. A sum that `y` cannot hold is RIDGE_ERROR_DATA, with
 * the lowest such index in the report's failed_row; `y` then has no meaning.
 *
 * If `y` is f32 or f64, arithmetic is f32 when all three arrays are, and otherwise f64. With n
 * terms and the epsilon of y's type, the error is at most
 *     (n + 4) * epsilon * (|alpha| * sum |a * x| + |beta * y|),
 * overflow and underflow aside. */
RIDGE_API ridge_status ridge_matvec(ridge_context *context, const ridge_array *a,
                                    const ridge_array *x, const ridge_array *y,
                                    const ridge_matvec_options *options);

/* A matrix in host memory whose rows lie anywhere, such as an int **. */
typedef struct ridge_row_pointers {
    const void *const *data; /* The address of each row, whose elements are contiguous. */
    ridge_type type;
    int64_t rows, columns;
} ridge_row_pointers;

/* ridge_matvec for such a matrix. The GPU receives it packed, in large pieces. */
RIDGE_API ridge_status ridge_matvec_rows(ridge_context *context, const ridge_row_pointers *a,
                                         const ridge_array *x, const ridge_array *y,
                                         const ridge_matvec_options *options);

/* Describes `y`, ready for ridge_alloc: one axis, the memory of `x`, and NULL data. Its type is i64
 * if `a` and `x` are integers, f32 if both are f32, and otherwise f64. */
RIDGE_API ridge_status ridge_matvec_shape(ridge_context *context, const ridge_array *a,
                                          const ridge_array *x, ridge_array *y,
                                          const ridge_matvec_options *options);

/* ---- Conjugate gradient --------------------------------------------------------------------- */

typedef struct ridge_solve_options {
    size_t size;
    double rtol;            /* The wanted |b - a x| / |b|, in the 2-norm. Default: 1e-8. */
    int64_t max_iterations; /* Default: 10 times the order. */
    int64_t has_guess;      /* Non-zero: start from what `x` holds. Default: from zero. */
} ridge_solve_options;

typedef enum ridge_solve_outcome {
    RIDGE_SOLVE_UNFINISHED = 0, /* The call failed for a reason that is not listed here. */
    /* With RIDGE_OK. `x` holds the last iterate. */
    RIDGE_SOLVE_CONVERGED = 1,
    RIDGE_SOLVE_ITERATION_LIMIT = 2,
    RIDGE_SOLVE_STALLED = 3, /* Rounding keeps the true residual above rtol. */
    /* With RIDGE_ERROR_DATA. `x` is as it was. */
    RIDGE_SOLVE_NOT_SYMMETRIC = 4,
    RIDGE_SOLVE_NOT_POSITIVE_DEFINITE = 5,
    RIDGE_SOLVE_NOT_FINITE = 6,
} ridge_solve_outcome;

typedef struct ridge_solve_result {
    size_t size;
    ridge_solve_outcome outcome;
    int64_t iterations;
    double residual; /* |b - a x| / |b|, computed afresh from the `x` that is returned. */
} ridge_solve_result;

/* Solves a x = b for a symmetric positive definite `a`, by conjugate gradient with Jacobi scaling.
 * `a` and `b` have any types. `x` is f32 or f64, and must not overlap them. Arithmetic is f64.
 *
 * The matrix is moved at most once, if the device has room for it, and the iterations run there
 * without the host. RIDGE_OK does not mean convergence: look at result->outcome. Set result->size
 * first. The call always waits. */
RIDGE_API ridge_status ridge_solve(ridge_context *context, const ridge_array *a,
                                   const ridge_array *b, const ridge_array *x,
                                   ridge_solve_result *result, const ridge_solve_options *options);

#ifdef __cplusplus
}
#endif

#endif
