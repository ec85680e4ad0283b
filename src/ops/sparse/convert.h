/* A vector of any type and stride, as dense floats. */
#ifndef RL_OPS_SPARSE_CONVERT_H
#define RL_OPS_SPARSE_CONVERT_H

#include "ops/sparse/csr.h"

enum { RL_CONVERT_THREADS = 256 };

typedef struct rl_convert_parameters {
    rl_strided source;
    void *target;
    int64_t count;
    ridge_type type;
} rl_convert_parameters;

RL_INLINE void rl_convert_element(const rl_convert_parameters *p, int64_t i, ridge_type from) {
    const double value = rl_real_of(rl_bits_at(&p->source, i, from), from);
    if (p->type == RIDGE_F32)
        ((float *)p->target)[i] = (float)value;
    else
        ((double *)p->target)[i] = value;
}

#endif
