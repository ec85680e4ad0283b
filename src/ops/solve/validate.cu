/* The kernel of validate.c. */
#include "gpu/kernel.cuh"
#include "ops/solve/dense.h"

KERNEL(solve_validate, rl_validate_parameters, RL_VALIDATE_THREADS, 4) {
    constexpr int SIDE = RL_VALIDATE_SIDE, STEP = RL_VALIDATE_THREADS / SIDE, EACH = SIDE / STEP;
    const int64_t top = (int64_t)blockIdx.y * SIDE, left = (int64_t)blockIdx.x * SIDE;
    const int lane = threadIdx.x % SIDE, line = threadIdx.x / SIDE;
    await_earlier_work();
    if (p.first[1] + left + SIDE <= p.first[0] + top)
        return;
    const auto load = [&](int side, int64_t row, int64_t column) {
        if (row >= p.count[0] || column >= p.count[1])
            return (uint64_t)0;
        return rl_load_bits(p.data[side] + row * p.strides[side][0] + column * p.strides[side][1],
                            p.type);
    };
    const auto root = [&](int64_t index) { return p.roots[rl_min(index, p.order - 1)]; };
    const int64_t column = p.first[1] + left + lane;
    const double column_root = root(column);
    double row_roots[EACH];
    uint64_t elements[EACH], mirrored[EACH];
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        elements[k] = load(0, top + line + k * STEP, left + lane);
        mirrored[k] = load(1, top + lane, left + line + k * STEP);
        row_roots[k] = root(p.first[0] + top + line + k * STEP);
    }
    auto *turned = shared_memory<uint64_t[SIDE + 1]>();
#pragma unroll
    for (int k = 0; k < EACH; k++)
        turned[lane][line + k * STEP] = mirrored[k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        const int64_t row = p.first[0] + top + line + k * STEP;
        if (row < column && top + line + k * STEP < p.count[0] && left + lane < p.count[1] &&
            !rl_is_sound_pair(rl_real_of(elements[k], p.type),
                              rl_real_of(turned[line + k * STEP][lane], p.type),
                              row_roots[k] * column_root, p.tolerance))
            rl_raise(p.fault, RL_FAULT_INDEX, row * p.order + column);
    }
}
