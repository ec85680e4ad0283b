/* What the CPU's products on the caller's own arrays share. */
#ifndef RL_OPS_SPARSE_IN_PLACE_H
#define RL_OPS_SPARSE_IN_PLACE_H

#include "ops/sparse/csr.h"

/* For functions whose constant types must reach their loops. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef struct rl_sparse_types {
    bool is_exact;
    ridge_type index, value, x;
} rl_sparse_types;

#define RL_IF_SPARSE_TYPES(t, CALL, exact, value_type, x_type)                                     \
    (t).is_exact == (exact) && (t).value == (value_type) && (t).x == (x_type)                      \
        ? (t).index == RIDGE_I32 ? CALL(((rl_sparse_types){exact, RIDGE_I32, value_type, x_type})) \
                                 : CALL(((rl_sparse_types){exact, RIDGE_I64, value_type, x_type}))

/* USUAL(t as a constant) if `is_usual` and the types get code of their own, or else ANY(t). */
// clang-format off
#define RL_WITH_SPARSE_TYPES(t, is_usual, USUAL, ANY)                                              \
    ((is_usual) && RL_IF_SPARSE_TYPES(t, USUAL, false, RIDGE_F64, RIDGE_F64) :                     \
     (is_usual) && RL_IF_SPARSE_TYPES(t, USUAL, false, RIDGE_F32, RIDGE_F32) :                     \
     (is_usual) && RL_IF_SPARSE_TYPES(t, USUAL, false, RIDGE_F32, RIDGE_F64) :                     \
     (is_usual) && RL_IF_SPARSE_TYPES(t, USUAL, true, RIDGE_I32, RIDGE_I32) :                      \
     (is_usual) && RL_IF_SPARSE_TYPES(t, USUAL, true, RIDGE_I64, RIDGE_I64) : ANY(t))
// clang-format on

static inline bool rl_are_dense(const rl_strided *rows, const rl_strided *columns,
                                const rl_strided *values, const rl_strided *x) {
    return rows->type == columns->type && rows->stride == rl_size_of(rows->type) &&
           columns->stride == rows->stride && values->stride == rl_size_of(values->type) &&
           x->stride == rl_size_of(x->type);
}

/* Where that holds, this changes nothing, but lets the compiler see the types and the strides. */
ALWAYS_INLINE void rl_assume_dense(rl_sparse_types t, rl_strided *rows, rl_strided *columns,
                                   rl_strided *values, rl_strided *x) {
    rows->type = columns->type = t.index;
    rows->stride = columns->stride = rl_size_of(t.index);
    values->stride = rl_size_of(t.value);
    x->stride = rl_size_of(t.x);
}

/* The processor's own prefetcher stops at every page. */
ALWAYS_INLINE void rl_prefetch_entries(const rl_strided *indices, const rl_strided *values,
                                       int64_t entry) {
    enum { AHEAD = 256 };
    __builtin_prefetch(
        (const void *)((uintptr_t)indices->data + (uintptr_t)((entry + AHEAD) * indices->stride)));
    __builtin_prefetch(
        (const void *)((uintptr_t)values->data + (uintptr_t)((entry + AHEAD) * values->stride)));
}

#endif
