/* What the solver keeps on its device, and the rules that both devices follow.
 *
 * Between its products, an iteration is a few steps. Each is one pass over the vectors (steps.h),
 * which also leaves partial sums for fixed blocks. Their totals conclude the step, and give the
 * next its coefficients. Once `halt` is set nothing changes, so the host may queue iterations
 * blindly. */
#ifndef RL_OPS_SOLVE_STATE_H
#define RL_OPS_SOLVE_STATE_H

#include "ops/matvec/numbers.h"

#include <math.h>

typedef enum rl_halt {
    RL_RUNNING,
    RL_FINISHING, /* The next step is the last. */
    RL_HALT_DONE, /* At the target or at the limit. */
    RL_HALT_INDEFINITE,
    RL_HALT_NOT_FINITE,
    RL_HALT_BREAKDOWN,
} rl_halt;

/* X(name, its sums, the vectors that it reads or writes) */
#define RL_SOLVER_STEPS(X)                                                                         \
    X(RL_NO_STEP, 0, 0)                                                                            \
    X(RL_CLEAR, 0, 6)                                                                              \
    X(RL_SURVEY, 2, 1)                                                                             \
    X(RL_SCALE, 2, 4)                                                                              \
    X(RL_ROUND, 2, 3)                                                                              \
    X(RL_SUBTRACT, 1, 3)                                                                           \
    X(RL_UNSCALE, 0, 2)                                                                            \
    X(RL_CG_START, 1, 3)                                                                           \
    X(RL_CG_MEASURE, 1, 2)                                                                         \
    X(RL_CG_ADVANCE, 2, 4)                                                                         \
    X(RL_CG_TURN, 0, 6)                                                                            \
    X(RL_BICG_START, 1, 5)                                                                         \
    X(RL_BICG_PROJECT, 1, 3)                                                                       \
    X(RL_BICG_ADVANCE, 0, 8)                                                                       \
    X(RL_BICG_WEIGH, 3, 2)                                                                         \
    X(RL_BICG_SMOOTH, 2, 7)                                                                        \
    X(RL_BICG_TURN, 0, 6)

#define RL_STEP_NAME(name, sums, vectors) name,
typedef enum rl_solver_step { RL_SOLVER_STEPS(RL_STEP_NAME) RL_STEP_COUNT } rl_solver_step;
#undef RL_STEP_NAME

typedef enum rl_solver_vector {
    RL_DIRECTION, /* What the matrix multiplies. */
    RL_AP,        /* The product. */
    RL_SOLUTION,
    RL_RESIDUAL,
    RL_INVERSE_DIAGONAL,
    RL_B,
    RL_CG_VECTORS,
    /* BiCGSTAB's p, v and shadow residual. */
    RL_SEARCH = RL_CG_VECTORS,
    RL_V,
    RL_SHADOW,
    RL_BICG_VECTORS,
} rl_solver_vector;

/* The system is solved for b / scale, a power of two that keeps the squares within range. */
typedef struct rl_solver_scalars {
    int64_t halt, iterations, most_iterations;
    int64_t rounds_to_f32;
    double scale;
    double residual_squared, target, hopeless; /* The last two are bounds on the first. */
    double rho, alpha, beta, omega;            /* As in the textbooks. */
    double b_squared;
    double found[2]; /* The sums of the latest step that is not a part of an iteration. */
} rl_solver_scalars;

enum { RL_STEP_SUMS = 3, RL_LONGEST_BATCH = 128 };
enum { RL_STEP_THREADS = 128, RL_MOST_STEP_BLOCKS = 1024, RL_STEP_CPU_BLOCK = 2048 };

/* On the GPU every block of threads concludes the step before for itself, which needs no atomics
 * and no launch. So there are two turns of the scalars and of the partial sums, which follow this:
 * a kernel reads one and writes the other. The CPU uses the first. */
typedef struct rl_solver_state {
    int64_t halt; /* For the products. */
    rl_solver_scalars turns[2];
    double history[RL_LONGEST_BATCH]; /* The latest iterations' residual_squared. */
} rl_solver_state;

RL_INLINE double *rl_parts_of(rl_solver_state *state, int64_t blocks, int turn, int sum) {
    return (double *)(state + 1) + (turn * RL_STEP_SUMS + sum) * blocks;
}

RL_INLINE bool rl_is_finite(double value) {
    return fabs(value) < INFINITY;
}

RL_INLINE bool rl_ends_iterations(rl_solver_scalars *s, double residual_squared) {
    s->residual_squared = residual_squared;
    return ++s->iterations >= s->most_iterations || residual_squared <= s->target;
}

/* The omega that minimises the residual. One near 0 would end the method, and is enlarged as by
 * Sleijpen and van der Vorst (1995). */
RL_INLINE double rl_omega(double t_s, double t_t, double s_s) {
    const double ratio = sqrt(s_s / t_t), omega = t_s / t_t;
    return t_t == 0 ? 0 : fabs(omega) < 1e-6 * ratio ? 0.7 * ratio : omega;
}

RL_INLINE void rl_conclude(rl_solver_step step, const double *sums, rl_solver_scalars *s) {
    if (s->halt) {
        s->halt = s->halt == RL_FINISHING ? (int64_t)RL_HALT_DONE : s->halt;
        return;
    }
    switch (step) {
    case RL_SCALE:
        s->b_squared = sums[0];
        s->found[1] = sums[1];
        break;
    case RL_SURVEY:
    case RL_ROUND:
        s->found[0] = sums[0];
        s->found[1] = sums[1];
        break;
    case RL_SUBTRACT:
        s->residual_squared = sums[0];
        break;
    case RL_CG_START:
    case RL_BICG_START:
        s->rho = sums[0];
        break;
    case RL_CG_MEASURE:
        s->alpha = s->rho / sums[0];
        s->halt = !rl_is_finite(sums[0]) ? RL_HALT_NOT_FINITE
                  : sums[0] <= 0         ? RL_HALT_INDEFINITE
                                         : RL_RUNNING;
        break;
    case RL_CG_ADVANCE:
        s->beta = sums[1] / s->rho;
        s->rho = sums[1];
        s->halt = rl_ends_iterations(s, sums[0]) ? RL_FINISHING : RL_RUNNING;
        break;
    case RL_BICG_PROJECT:
        s->alpha = s->rho / sums[0];
        s->halt = rl_is_finite(s->alpha) && s->alpha != 0 ? RL_RUNNING : RL_HALT_BREAKDOWN;
        break;
    case RL_BICG_WEIGH:
        s->omega = rl_omega(sums[0], sums[1], sums[2]);
        s->halt = rl_is_finite(s->omega) ? RL_RUNNING : RL_HALT_BREAKDOWN;
        break;
    case RL_BICG_SMOOTH:
        s->beta = sums[1] / s->rho * (s->alpha / s->omega);
        s->rho = sums[1];
        s->halt = rl_ends_iterations(s, sums[0])                   ? RL_HALT_DONE
                  : rl_is_finite(s->beta) && sums[0] < s->hopeless ? RL_RUNNING
                                                                   : RL_HALT_BREAKDOWN;
        break;
    default:
        break;
    }
}

RL_INLINE void rl_keep_scalars(rl_solver_state *state, int turn, const rl_solver_scalars *s) {
    state->halt = s->halt;
    state->turns[turn] = *s;
    if (s->iterations)
        state->history[(s->iterations - 1) % RL_LONGEST_BATCH] = s->residual_squared;
}

typedef struct rl_step_parameters {
    rl_solver_state *state;
    double *vectors; /* Each is `length` long, with zeros after the order, and `pitch` apart. */
    int64_t order, length, pitch, blocks;
    rl_solver_step step;
    /* For the GPU: the step to conclude first, its turn, and its number of sums. */
    rl_solver_step previous;
    int32_t turn, previous_sums;
    /* NULL, or vectors of the order's length, which the step first adds up to give the product. */
    const double *partials;
    int64_t partial_count;
} rl_step_parameters;

enum { RL_STEP_SHARED_BYTES = sizeof(rl_solver_scalars) + RL_STEP_SUMS * 32 * sizeof(double) };

/* One for each instruction set. It takes the blocks from `first` up to `end`. */
typedef struct rl_step_kernel {
    void (*run)(const void *parameters, int64_t first, int64_t end);
} rl_step_kernel;

#endif
