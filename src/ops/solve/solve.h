/* The solver's own jobs, beside its products. */
#ifndef RL_OPS_SOLVE_SOLVE_H
#define RL_OPS_SOLVE_SOLVE_H

#include "ops/matvec/product.h"
#include "ops/solve/state.h"

/* Checked arguments. */
typedef struct rl_system {
    ridge_array a, b, x; /* The vectors have one axis. */
    int64_t order;
    ridge_solve_options options;  /* With the defaults filled in. */
    bool is_rtol_before_rounding; /* The tolerance is asked of the f64 solution, and x is f32. */
    ridge_solve_result result;
} rl_system;

/* Solves on context->call.device, and ends the call with rl_finish. */
ridge_status rl_solve_placed(ridge_context *context, rl_system *system);

/* The rest of an iteration, after its product. */
typedef struct rl_update_jobs {
    int count;
    rl_job jobs[RL_UPDATE_PHASES];
    rl_operand operands[2];
} rl_update_jobs;

/* `partials` are the vectors that add up to Ap. They and `state` must be on the call's
 * device. */
void rl_make_update_jobs(rl_product *product, const ridge_array *state, const ridge_array *partials,
                         rl_update_jobs *update);

/* Whether a GPU multiplies faster by half of this matrix, should it equal its transpose. */
bool rl_suits_symv(const ridge_array *a);

/* For rl_temporaries. */
ridge_array rl_symv_partials(int64_t order);

/* A job for the GPU alone, from the direction in `state` to `partials`, which are both there. */
void rl_make_symv_job(const ridge_array *a, const ridge_array *state, const ridge_array *partials,
                      rl_product_job *symv);

/* Refuses a matrix that its elements show not to be finite, symmetric and positive definite, with
 * the outcome in `system`. `a` is the system's matrix or a copy. `diagonal` is on the host, and
 * `roots` holds the roots of its magnitudes. If *is_mirrored, it is left to say whether the matrix
 * equals its transpose exactly. */
ridge_status rl_validate_matrix(ridge_context *context, rl_system *system, const ridge_array *a,
                                const double *diagonal, const ridge_array *roots,
                                bool *is_mirrored);

/* Copies `count` elements of any type and stride to doubles. */
void rl_read_reals(const char *source, int64_t stride, ridge_type type, int64_t count,
                   double *target);

#define RL_UNSOLVABLE(context, system, why, ...)                                                   \
    ((system)->result.outcome = (why), RL_FAIL(context, RIDGE_ERROR_DATA, __VA_ARGS__))

#endif
