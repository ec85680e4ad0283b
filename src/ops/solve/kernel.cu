/* The solver's kernels: see update.c and validate.c. */
#include "ops/matvec/block_sum.cuh"
#include "ops/solve/state.h"

/* Leaves this block's part of a sum in the state. */
DEVICE void put_part(const rl_update_parameters &p, int sum, double value) {
    value = sum_for_first_thread<RL_UPDATE_THREADS>(value, shared_memory<double>() + sum * WARP);
    if (threadIdx.x == 0)
        p.state->parts[sum][blockIdx.x] = value;
}

/* The parts of blocks that the grid lacks stay zero. */
DEVICE double whole_sum(const rl_update_parameters &p, int sum) {
    static_assert(RL_UPDATE_BLOCKS == 2 * WARP);
    const double *parts = p.state->parts[sum] + threadIdx.x % WARP;
    return warp_sum(parts[0] + parts[WARP]);
}

/* Calls `work` with each index of this thread's, and a function that gives a vector's element
 * there. */
template <typename Work> DEVICE void for_my_elements(const rl_update_parameters &p, Work work) {
    for (int64_t i = blockIdx.x * RL_UPDATE_THREADS + threadIdx.x; i < p.order;
         i += gridDim.x * RL_UPDATE_THREADS)
        work(i, [&](rl_solver_vector which) -> double & {
            return rl_vector_of(p.state, which, p.order)[i];
        });
}

DEVICE bool is_first_thread() {
    return blockIdx.x == 0 && threadIdx.x == 0;
}

/* Ap and p·Ap. After a halt nothing reads them. */
KERNEL(solve_measure, rl_update_parameters, RL_UPDATE_THREADS, 1) {
    admit_later_work();
    await_earlier_work();
    double p_ap = 0;
    for_my_elements(p, [&](int64_t i, auto my) {
        const double direction = my(RL_DIRECTION);
        double ap = 0;
#pragma unroll 16
        for (int block = 0; block < (int)p.blocks; block++)
            ap += p.partials[block * p.order + i];
        my(RL_AP) = ap;
        p_ap = fma(direction, ap, p_ap);
    });
    if (is_first_thread()) {
        p.state->old_halt = p.state->halt;
        p.state->old_weighted = p.state->weighted;
    }
    put_part(p, RL_P_AP_SUM, p_ap);
}

/* The step along the direction. */
KERNEL(solve_advance, rl_update_parameters, RL_UPDATE_THREADS, 1) {
    admit_later_work();
    await_earlier_work();
    const bool was_halted = p.state->old_halt;
    const double old_weighted = p.state->old_weighted, p_ap = whole_sum(p, RL_P_AP_SUM);
    if (was_halted || rl_judge_p_ap(p_ap))
        return;
    const double distance = old_weighted / p_ap;
    double squared = 0, weighted = 0;
    for_my_elements(p, [&](int64_t, auto my) {
        const double solution = fma(distance, my(RL_DIRECTION), my(RL_SOLUTION));
        const double residual = fma(-distance, my(RL_AP), my(RL_RESIDUAL));
        squared = fma(residual, residual, squared);
        weighted = fma(residual, my(RL_INVERSE_DIAGONAL) * residual, weighted);
        my(RL_SOLUTION) = solution;
        my(RL_RESIDUAL) = residual;
    });
    put_part(p, RL_SQUARED_SUM, squared);
    put_part(p, RL_WEIGHTED_SUM, weighted);
}

/* The next direction, and the verdict. */
KERNEL(solve_turn, rl_update_parameters, RL_UPDATE_THREADS, 1) {
    admit_later_work();
    await_earlier_work();
    const bool was_halted = p.state->old_halt;
    const double old_weighted = p.state->old_weighted, p_ap = whole_sum(p, RL_P_AP_SUM);
    const double squared = whole_sum(p, RL_SQUARED_SUM), weighted = whole_sum(p, RL_WEIGHTED_SUM);
    if (was_halted || rl_judge_p_ap(p_ap)) {
        if (!was_halted && is_first_thread())
            p.state->halt = rl_judge_p_ap(p_ap);
        return;
    }
    const double kept = weighted / old_weighted;
    for_my_elements(p, [&](int64_t, auto my) {
        my(RL_DIRECTION) = fma(kept, my(RL_DIRECTION), my(RL_INVERSE_DIAGONAL) * my(RL_RESIDUAL));
    });
    if (is_first_thread())
        rl_end_iteration(p.state, squared, weighted);
}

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
