/* The solver, which is written once over an operator: dense.c or sparse.c. */
#ifndef RL_OPS_SOLVE_SOLVE_H
#define RL_OPS_SOLVE_SOLVE_H

#include "ops/solve/dense.h"
#include "ops/solve/state.h"
#include "ops/sparse/sparse.h"

/* Checked arguments. */
typedef struct rl_system {
    ridge_array b, x; /* With one axis. */
    int64_t order;
    ridge_solve_options options;  /* With the defaults filled in. */
    bool is_rtol_before_rounding; /* The tolerance is asked of the f64 solution, and x is f32. */
    ridge_solve_result result;
} rl_system;

#define RL_UNSOLVABLE(context, system, why, ...)                                                   \
    ((system)->result.outcome = (why), RL_FAIL(context, RIDGE_ERROR_DATA, __VA_ARGS__))

/* ---- vectors.c: the state and the vectors on the call's device ---- */

typedef struct rl_vectors {
    ridge_context *context;
    ridge_array state, all;
    rl_step_parameters next;
    rl_solver_state *seen; /* As of the latest rl_look. On the CPU it is the state itself. */
    rl_solver_state copy;
} rl_vectors;

/* Describes `state` and `all`, for rl_temporaries. */
void rl_plan_vectors(ridge_context *context, int64_t order, int count, rl_vectors *v);

/* Once they have storage, clears them. */
ridge_status rl_clear_vectors(rl_vectors *v);

ridge_array rl_vector_of(const rl_vectors *v, rl_solver_vector which);

/* The i64 that is not 0 once the iterations have halted. */
ridge_array rl_halt_of(const rl_vectors *v);

/* How many vectors a step reads or writes. */
int rl_step_traffic(rl_solver_step step);

/* `partials` is NULL, or on the GPU the vectors that add up to the latest product. */
ridge_status rl_take_step(rl_vectors *v, rl_solver_step step, const ridge_array *partials);

/* Waits for the steps, and brings `seen` up to date. */
ridge_status rl_look(rl_vectors *v);

static inline rl_solver_scalars *rl_scalars_of(const rl_vectors *v) {
    return &v->seen->turns[v->next.turn];
}

/* Gives the device the scalars as they have been changed since rl_look, and lets it run again. */
ridge_status rl_resume(rl_vectors *v);

/* ---- Operators ---- */

typedef struct rl_operator rl_operator;

enum { RL_OPERATOR_TEMPORARIES = 2 };

/* The head of each operator's own struct. */
struct rl_operator {
    ridge_context *context;
    rl_system *system;
    /* One product with the matrix where it is now, for rl_start. */
    rl_job *(*outline)(rl_operator *self);
    /* Describes what it needs on the call's device. The arrays start out empty. */
    void (*plan)(rl_operator *self, ridge_array *temporaries);
    /* Brings the matrix there, validates it for the method, and sets RL_INVERSE_DIAGONAL. It may
     * overwrite RL_DIRECTION. */
    ridge_status (*bind)(rl_operator *self, const rl_vectors *v, const ridge_array *temporaries);
    /* From RL_DIRECTION to RL_AP; but within an iteration, to `partials` if that is not NULL. */
    ridge_status (*multiply)(rl_operator *self, bool is_iterating);
    /* The latest product, for rl_finish to verify. */
    ridge_status (*recall)(rl_operator *self, const rl_job **checked);

    /* Set by `bind`. */
    const ridge_array *partials;
    bool is_resident;      /* On the GPU, so that products are only queued. */
    const char *half_path; /* Not NULL if the iterations read only half of the matrix. */
};

/* ---- iterate.c ---- */

/* Chooses the device for the iterations that are to be expected. */
ridge_status rl_place_solver(rl_operator *a);

/* If `status` is RIDGE_OK, solves. Either way it ends the call with rl_finish. */
ridge_status rl_solve_placed(rl_operator *a, ridge_status status);

/* ---- dense.c, sparse.c: these solve a system of some order, and end the call ---- */

ridge_status rl_solve_dense(ridge_context *context, const ridge_array *a, rl_system *system);
ridge_status rl_solve_sparse(ridge_context *context, const ridge_sparse *a, rl_system *system);

/* ---- symv.c ---- */

/* Whether a GPU multiplies faster by half of this matrix, should it equal its transpose. */
bool rl_suits_symv(const ridge_array *a);

/* For rl_temporaries. */
ridge_array rl_symv_partials(int64_t order);

/* A job for the GPU alone, where the three vectors are. */
void rl_make_symv_job(const ridge_array *a, const ridge_array *halt, const ridge_array *direction,
                      const ridge_array *partials, rl_product_job *symv);

/* ---- validate.c ---- */

/* Refuses a dense matrix whose elements show that it does not suit the method. `a` is the caller's
 * or a copy. `diagonal` is on the host, and `roots` holds the roots of its magnitudes. If
 * *is_mirrored, it is left to say whether the matrix equals its transpose exactly. */
ridge_status rl_validate_dense(ridge_context *context, rl_system *system, const ridge_array *a,
                               const double *diagonal, const ridge_array *roots, bool *is_mirrored);

/* Copies `count` elements of any type and stride to doubles. */
void rl_read_reals(const char *source, int64_t stride, ridge_type type, int64_t count,
                   double *target);

/* ---- verdicts.c: why a matrix does not suit the method, with the outcome in `system` ---- */

/* For rl_is_sound_pair. */
double rl_pair_tolerance(const rl_system *system, ridge_type type);

ridge_status rl_check_finite_diagonal(ridge_context *context, rl_system *system,
                                      const double *diagonal);

/* For an element above the diagonal and its mirror image, which are not sound. It succeeds if they
 * are symmetric and the diagonal is to blame. */
ridge_status rl_explain_pair(ridge_context *context, rl_system *system, ridge_type type,
                             const double *diagonal, int64_t row, int64_t column,
                             const double pair[2]);

ridge_status rl_check_positive_diagonal(ridge_context *context, rl_system *system,
                                        const double *diagonal);

#endif
