/* Errors that a kernel finds in the data, on either device. The one in the lowest row is kept. */
#ifndef RL_EXEC_FAULT_H
#define RL_EXEC_FAULT_H

#include "base/common.h"

typedef enum rl_fault_kind {
    RL_FAULT_OVERFLOW,
    RL_FAULT_INDEX,
    RL_FAULT_NOT_FINITE,
    RL_FAULT_ZERO_DIVISOR,
    RL_FAULT_KINDS,
} rl_fault_kind;

#define RL_NO_FAULT (~0ULL)

/* In the running device's memory. */
typedef struct rl_fault {
    unsigned long long lowest; /* row * RL_FAULT_KINDS + kind */
    int *raised; /* On the GPU: a pinned flag, which spares calls without a fault a download. */
} rl_fault;

#ifdef __CUDACC__
static __device__ __forceinline__ void rl_raise(rl_fault *fault, rl_fault_kind kind, int64_t row) {
    const unsigned long long code = (unsigned long long)row * RL_FAULT_KINDS + kind;
    if (code < fault->lowest && atomicMin(&fault->lowest, code) == RL_NO_FAULT)
        *fault->raised = 1;
}
#else
static inline void rl_raise(rl_fault *fault, rl_fault_kind kind, int64_t row) {
    const unsigned long long code = (unsigned long long)row * RL_FAULT_KINDS + kind;
    unsigned long long seen = __atomic_load_n(&fault->lowest, __ATOMIC_RELAXED);
    while (code < seen && !__atomic_compare_exchange_n(&fault->lowest, &seen, code, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    if (seen == RL_NO_FAULT && fault->raised)
        *fault->raised = 1;
}
#endif

#endif
