/* The solver's steps on the CPU, which are all in f64. */
#include "ops/matvec/lanes.h"

#if SIMD_BITS == 64

typedef vec lanes __attribute__((may_alias));
enum { LANES = VEC_LANES };
#define STEP_INLINE SIMD_INLINE
#include "ops/solve/steps.h"

DEFINE_LANE_SUM(sum_of_lanes, vec, double)

SIMD_INLINE void run_blocks(const rl_step_parameters *p, rl_solver_step step, int sum_count,
                            int64_t first, int64_t end) {
    const rl_solver_scalars scalars = p->state->turns[0]; /* No store can change a copy. */
    double *vectors = p->vectors;
    const int64_t pitch = p->pitch;
    for (int64_t block = first; block < end; block++) {
        const int64_t stop = rl_min((block + 1) * RL_STEP_CPU_BLOCK, p->length);
        /* Two chains cover the latency of the additions. */
        lanes sums[2][RL_STEP_SUMS] = {0};
        for (int64_t index = block * RL_STEP_CPU_BLOCK; index < stop; index += 2 * LANES) {
            take_step(step, &scalars, vectors, pitch, index, sums[0]);
            take_step(step, &scalars, vectors, pitch, index + LANES, sums[1]);
        }
        SIMD_UNROLL
        for (int sum = 0; sum < sum_count; sum++)
            rl_parts_of(p->state, p->blocks, 0, sum)[block] =
                sum_of_lanes(sums[0][sum] + sums[1][sum]);
    }
}

static void run_step(const void *parameters, int64_t first, int64_t end) {
    const rl_step_parameters *p = parameters;
#define RUN(name, sums, vectors)                                                                   \
    if (p->step == (name))                                                                         \
        run_blocks(p, name, sums, first, end);
    RL_SOLVER_STEPS(RUN)
#undef RUN
}

const rl_step_kernel SIMD_NAME(rl_step_kernels) = {run_step};

#endif
