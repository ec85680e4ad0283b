/* One output of a product, dense or sparse, with none of the kernels' arithmetic. */
#ifndef RL_OPS_MATVEC_REFERENCE_H
#define RL_OPS_MATVEC_REFERENCE_H

#include "base/double_double.h"
#include "exec/job.h"

/* It starts as zeros. */
typedef struct rl_reference_sum {
    union {
        struct {
            __int128 high, low; /* An exact sum is high * 2^32 + low. */
        };
        struct {
            rl_dd sum;
            double size; /* The sum of the terms' magnitudes. */
            int64_t terms;
        };
    };
    bool has_infinity; /* Or NaN, among the factors. */
} rl_reference_sum;

void rl_add_reference_term(rl_reference_sum *sum, ridge_type y_type, const char *a,
                           ridge_type a_type, const char *x, ridge_type x_type);

/* `old` is the element of y that beta multiplies, or NULL. */
void rl_judge_reference_sum(const rl_reference_sum *sum, double alpha, double beta, const char *old,
                            const char *y, ridge_type y_type, rl_difference *worst);

#endif
