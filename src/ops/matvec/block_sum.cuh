/* The start and the end of a block's work: waiting, adding up its threads, and storing. */
#ifndef RL_OPS_MATVEC_BLOCK_SUM_CUH
#define RL_OPS_MATVEC_BLOCK_SUM_CUH

#include "gpu/kernel.cuh"
#include "ops/matvec/launch.h"

/* Waits for the kernels before. In a solver, which has `halt`, they do not write the matrix, so the
 * first loads from it come before this. */
DEVICE bool may_go_on(const rl_product_parameters &p) {
    await_earlier_work();
    return !p.halt || !*p.halt;
}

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

DEVICE rl_wide operator+(rl_wide a, rl_wide b) {
    return rl_wide_add(a, b);
}

/* The same over the threads that are a multiple of `lanes` apart, for each of the first `lanes`.
 * `shared` has room for a value from each thread. */
template <int THREADS, typename T> DEVICE T sum_for_first_lanes(T value, int lanes, T *shared) {
    for (int half = THREADS / 2; half >= lanes; half /= 2) {
        if ((int)threadIdx.x >= half && (int)threadIdx.x < 2 * half)
            shared[threadIdx.x] = value;
        __syncthreads();
        if ((int)threadIdx.x < half)
            value = value + shared[threadIdx.x + half];
    }
    return value;
}

DEVICE void put_sum(const rl_sink &sink, int64_t output, int64_t block, rl_wide sum) {
    rl_put_exact(&sink, output, block, sum);
}

DEVICE void put_sum(const rl_sink &sink, int64_t output, int64_t block, double sum) {
    rl_put_real(&sink, output, block, sum);
}

#endif
