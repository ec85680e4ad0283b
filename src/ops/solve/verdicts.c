/* Saying why a matrix does not suit the method. */
#include "ops/solve/solve.h"

#include <float.h>
#include <inttypes.h>

/* How many roundings of the matrix's type may lie between an element and its mirror image. */
static const double roundings = 256;

static bool needs_definite(const rl_system *system) {
    return system->options.method == RIDGE_METHOD_CG;
}

double rl_pair_tolerance(const rl_system *system, ridge_type type) {
    return needs_definite(system) ? roundings * (type == RIDGE_F32 ? FLT_EPSILON : DBL_EPSILON)
                                  : RL_ANY_MATRIX;
}

#define AT "a[%" PRId64 "][%" PRId64 "]"

static ridge_status refuse_not_finite(ridge_context *context, rl_system *system, int64_t row,
                                      int64_t column, double value) {
    context->report.failed_row = row;
    return RL_UNSOLVABLE(context, system, RIDGE_SOLVE_NOT_FINITE,
                         "the matrix is not finite: " AT " is %g, counting from 0", row, column,
                         value);
}

ridge_status rl_check_finite_diagonal(ridge_context *context, rl_system *system,
                                      const double *diagonal) {
    for (int64_t i = 0; i < system->order; i++)
        if (!isfinite(diagonal[i]))
            return refuse_not_finite(context, system, i, i, diagonal[i]);
    return RIDGE_OK;
}

ridge_status rl_explain_pair(ridge_context *context, rl_system *system, ridge_type type,
                             const double *diagonal, int64_t row, int64_t column,
                             const double pair[2]) {
    const double element = pair[0], mirrored = pair[1];
    context->report.failed_row = row;
    if (!isfinite(element))
        return refuse_not_finite(context, system, row, column, element);
    if (!isfinite(mirrored))
        return refuse_not_finite(context, system, column, row, mirrored);
    const double scale = sqrt(fabs(diagonal[row])) * sqrt(fabs(diagonal[column]));
    if (!rl_is_symmetric_pair(element, mirrored, scale, rl_pair_tolerance(system, type)))
        return RL_UNSOLVABLE(context, system, RIDGE_SOLVE_NOT_SYMMETRIC,
                             "the matrix is not symmetric: " AT " is %.15g but " AT " is %.15g, "
                             "counting from 0; conjugate gradient needs a symmetric one, so use "
                             "the method bicgstab",
                             row, column, element, column, row, mirrored);
    if (diagonal[row] <= 0 || diagonal[column] <= 0)
        return RIDGE_OK;
    return RL_UNSOLVABLE(context, system, RIDGE_SOLVE_NOT_POSITIVE_DEFINITE,
                         "the matrix is not positive definite: " AT " is %g, counting from 0, and "
                         "outweighs the diagonal's %g and %g",
                         row, column, element, diagonal[row], diagonal[column]);
}

ridge_status rl_check_positive_diagonal(ridge_context *context, rl_system *system,
                                        const double *diagonal) {
    for (int64_t i = 0; i < system->order && needs_definite(system); i++)
        if (diagonal[i] <= 0) {
            context->report.failed_row = i;
            return RL_UNSOLVABLE(context, system, RIDGE_SOLVE_NOT_POSITIVE_DEFINITE,
                                 "the matrix is not positive definite: " AT " is %g, counting "
                                 "from 0, and the diagonal must be positive",
                                 i, i, diagonal[i]);
        }
    return RIDGE_OK;
}
