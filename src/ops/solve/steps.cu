/* The solver's steps on the GPU. */
#include "ops/matvec/block_sum.cuh"

constexpr int LANES = 2;

struct __align__(16) lanes {
    double at[LANES];

    __device__ __forceinline__ double &operator[](int i) {
        return at[i];
    }
};

DEVICE lanes operator+(lanes a, lanes b) {
    return {{a[0] + b[0], a[1] + b[1]}};
}

DEVICE lanes operator-(lanes a, lanes b) {
    return {{a[0] - b[0], a[1] - b[1]}};
}

DEVICE lanes operator*(lanes a, lanes b) {
    return {{a[0] * b[0], a[1] * b[1]}};
}

DEVICE lanes operator*(double a, lanes b) {
    return {{a * b[0], a * b[1]}};
}

#define STEP_INLINE DEVICE
#include "ops/solve/steps.h"

struct Shared {
    rl_solver_scalars scalars;
    double of_warps[RL_STEP_SUMS][WARP];
};
static_assert(sizeof(Shared) == RL_STEP_SHARED_BYTES);

/* For one warp. Every block gets the same bits. */
DEVICE void conclude_previous(const rl_step_parameters &p) {
    rl_solver_scalars scalars = p.state->turns[p.turn];
    double sums[RL_STEP_SUMS] = {};
#pragma unroll 4
    for (int block = threadIdx.x; block < (int)p.blocks; block += WARP)
#pragma unroll
        for (int sum = 0; sum < RL_STEP_SUMS; sum++)
            if (sum < p.previous_sums)
                sums[sum] += rl_parts_of(p.state, p.blocks, p.turn, sum)[block];
#pragma unroll
    for (double &sum : sums)
        sum = warp_sum(sum);
    if (threadIdx.x)
        return;
    rl_conclude(p.previous, sums, &scalars);
    shared_memory<Shared>()->scalars = scalars;
    if (blockIdx.x == 0)
        rl_keep_scalars(p.state, !p.turn, &scalars);
}

DEVICE void add_up_product(const rl_step_parameters &p, int64_t index) {
    lanes sum = {};
#pragma unroll 8
    for (int64_t at = index; at < p.partial_count * p.order + index; at += p.order)
#pragma unroll
        for (int i = 0; i < LANES; i++)
            sum[i] += index + i < p.order ? p.partials[at + i] : 0;
    *reinterpret_cast<lanes *>(p.vectors + RL_AP * p.pitch + index) = sum;
}

KERNEL(solve_step, rl_step_parameters, RL_STEP_THREADS, 8) {
    Shared &shared = *shared_memory<Shared>();
    await_earlier_work();
    admit_later_work();
    if (threadIdx.x < WARP)
        conclude_previous(p);
    __syncthreads();
    if (p.step == RL_NO_STEP || shared.scalars.halt > RL_FINISHING)
        return;
    const int64_t first = (blockIdx.x * RL_STEP_THREADS + threadIdx.x) * LANES;
    const int64_t stride = gridDim.x * RL_STEP_THREADS * LANES;
    for (int64_t index = first; index < p.length && p.partials; index += stride)
        add_up_product(p, index);
    lanes sums[RL_STEP_SUMS] = {};
    with_constant<RL_NO_STEP + 1, RL_STEP_COUNT - 1>(p.step, [&](auto step) {
        const rl_solver_scalars scalars = shared.scalars;
#pragma unroll 2
        for (int64_t index = first; index < p.length; index += stride)
            take_step((rl_solver_step)step.value, &scalars, p.vectors, p.pitch, index, sums);
    });
#pragma unroll
    for (int sum = 0; sum < RL_STEP_SUMS; sum++) {
        const double part = sum_for_first_thread<RL_STEP_THREADS>(sums[sum][0] + sums[sum][1],
                                                                  shared.of_warps[sum]);
        if (threadIdx.x == 0)
            rl_parts_of(p.state, p.blocks, !p.turn, sum)[blockIdx.x] = part;
    }
}
