/* What the solver keeps on its device, and the rules that both devices follow. */
#ifndef RL_OPS_SOLVE_STATE_H
#define RL_OPS_SOLVE_STATE_H

#include "ops/matvec/numbers.h"

#include <math.h>

typedef enum rl_halt {
    RL_RUNNING,
    RL_HALT_DONE, /* At the target or at the limit. */
    RL_HALT_INDEFINITE,
    RL_HALT_NOT_FINITE,
} rl_halt;

enum { RL_P_AP_SUM, RL_SQUARED_SUM, RL_WEIGHTED_SUM, RL_UPDATE_SUMS };
enum { RL_UPDATE_BLOCKS = 64, RL_UPDATE_THREADS = 256, RL_UPDATE_PHASES = 3 };

/* The head of one f64 array. The vectors follow, each as long as the matrix's order. Once `halt` is
 * set nothing changes, so the host may queue iterations blindly. */
typedef struct rl_solver_state {
    int64_t halt;
    int64_t iterations, most_iterations;
    double target;           /* For the next. */
    double residual_squared; /* r . r */
    double weighted;         /* r . r / diagonal */
    /* For the GPU's phases: two of the above as the iteration found them, and the sums of each
     * block of threads. */
    int64_t old_halt;
    double old_weighted;
    double parts[RL_UPDATE_SUMS][RL_UPDATE_BLOCKS];
} rl_solver_state;

typedef enum rl_solver_vector {
    RL_DIRECTION,
    RL_SOLUTION,
    RL_RESIDUAL,
    RL_INVERSE_DIAGONAL,
    RL_AP, /* The matrix times the direction. */
    RL_ROOT_DIAGONAL,
    RL_SOLVER_VECTORS,
} rl_solver_vector;

RL_INLINE double *rl_vector_of(rl_solver_state *state, rl_solver_vector which, int64_t order) {
    return (double *)(state + 1) + which * order;
}

/* p . Ap, where p is the direction. */
RL_INLINE rl_halt rl_judge_p_ap(double p_ap) {
    return !(fabs(p_ap) < INFINITY) ? RL_HALT_NOT_FINITE
           : p_ap <= 0              ? RL_HALT_INDEFINITE
                                    : RL_RUNNING;
}

RL_INLINE void rl_end_iteration(rl_solver_state *state, double residual_squared, double weighted) {
    state->residual_squared = residual_squared;
    state->weighted = weighted;
    if (++state->iterations >= state->most_iterations || residual_squared <= state->target)
        state->halt = RL_HALT_DONE;
}

/* In a positive definite matrix no element passes `scale`, the root of the product of the diagonal
 * elements in its row and column. That also sizes the asymmetry that rounding can explain. */
RL_INLINE bool rl_is_symmetric_pair(double element, double mirrored, double scale,
                                    double tolerance) {
    return fabs(element - mirrored) <= tolerance * scale;
}

RL_INLINE bool rl_is_sound_pair(double element, double mirrored, double scale, double tolerance) {
    return rl_is_symmetric_pair(element, mirrored, scale, tolerance) &
           (fabs(element) <= (1 + tolerance) * scale);
}

enum {
    RL_VALIDATE_THREADS = 256,
    RL_VALIDATE_SIDE = 32,
    RL_VALIDATE_SHARED_BYTES = RL_VALIDATE_SIDE * (RL_VALIDATE_SIDE + 1) * 8,
};

typedef struct rl_update_parameters {
    rl_solver_state *state;
    int64_t order;
    const double *partials; /* Of Ap: `blocks` vectors. */
    int64_t blocks;
} rl_update_parameters;

/* A block has a thread for each column of its square. Shared memory holds the direction for the
 * rows, and a sum for each row or column from each warp that has a part in it. */
enum { RL_SYMV_SIDE = 256, RL_SYMV_SHARED_BYTES = (1 + 2 + 4) * RL_SYMV_SIDE * 8 };

typedef struct rl_symv_parameters {
    const char *data; /* At the first square. */
    int64_t strides[2];
    int32_t first[2]; /* In squares. */
    int32_t order;
    rl_solver_state *state;
    double *partials;
} rl_symv_parameters;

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

#endif
