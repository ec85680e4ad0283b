/* What the kernels for a dense matrix and their launches agree on. */
#ifndef RL_OPS_SOLVE_DENSE_H
#define RL_OPS_SOLVE_DENSE_H

#include "ops/matvec/numbers.h"

#include <math.h>

/* In a positive definite matrix no element passes `scale`, the root of the product of the diagonal
 * elements in its row and column. That also sizes the asymmetry that rounding can explain. */
RL_INLINE bool rl_is_symmetric_pair(double element, double mirrored, double scale,
                                    double tolerance) {
    return fabs(element - mirrored) <= tolerance * scale;
}

/* The tolerance of a method that asks only for finite elements. */
#define RL_ANY_MATRIX (-1.0)

RL_INLINE bool rl_is_sound_pair(double element, double mirrored, double scale, double tolerance) {
    if (tolerance == RL_ANY_MATRIX)
        return (fabs(element) < INFINITY) & (fabs(mirrored) < INFINITY);
    return rl_is_symmetric_pair(element, mirrored, scale, tolerance) &
           (fabs(element) <= (1 + tolerance) * scale);
}

enum {
    RL_VALIDATE_THREADS = 256,
    RL_VALIDATE_SIDE = 32,
    RL_VALIDATE_SHARED_BYTES = RL_VALIDATE_SIDE * (RL_VALIDATE_SIDE + 1) * 8,
};

/* A box of the matrix, and the same box of its transpose. A fault's row is row * order + column. */
typedef struct rl_validate_parameters {
    const char *data[2];
    int64_t strides[2][2];
    int64_t first[2], count[2];
    int64_t order;
    const double *roots;
    double tolerance;
    ridge_type type;
    rl_fault *fault;
} rl_validate_parameters;

/* A block has a thread for each column of its square. Shared memory holds the direction for the
 * rows, and a sum for each row or column from each warp that has a part in it. */
enum { RL_SYMV_SIDE = 256, RL_SYMV_SHARED_BYTES = (1 + 2 + 4) * RL_SYMV_SIDE * 8 };

typedef struct rl_symv_parameters {
    const char *data; /* At the first square. */
    int64_t strides[2];
    int32_t first[2]; /* In squares. */
    int32_t order;
    const int64_t *halt;
    const double *direction;
    double *partials;
} rl_symv_parameters;

#endif
