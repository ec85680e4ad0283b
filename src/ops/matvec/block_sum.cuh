#ifndef RL_OPS_MATVEC_BLOCK_SUM_CUH
#define RL_OPS_MATVEC_BLOCK_SUM_CUH

#include "gpu/kernel.cuh"

/* The sum over a block, in a fixed order. `shared` has room for a value from each warp. */
template <int THREADS, typename T> DEVICE T sum_for_first_thread(T value, T *shared) {
    value = warp_sum(value);
    if (threadIdx.x % WARP == 0)
        shared[threadIdx.x / WARP] = value;
    __syncthreads();
    for (int warp = 1; warp < THREADS / WARP && threadIdx.x == 0; warp++)
        value += shared[warp];
    return value;
}

#endif
