/* Products with only a few outputs, or a few terms. There a value of x is hardly used twice, or a
 * sum hardly shared, so neither passes through shared memory. The types are looked up as it runs.
 */
#include "ops/matvec/block_sum.cuh"
#include "ops/matvec/launch.h"

constexpr int THREADS = RL_PRODUCT_THREADS;

DEVICE float add_term(float sum, uint64_t element, uint64_t x, ridge_type, ridge_type) {
    return fma((float)rl_real_of(element, RIDGE_F32), (float)rl_real_of(x, RIDGE_F32), sum);
}

DEVICE double add_term(double sum, uint64_t element, uint64_t x, ridge_type type,
                       ridge_type x_type) {
    return fma(rl_real_of(element, type), rl_real_of(x, x_type), sum);
}

DEVICE rl_wide add_term(rl_wide sum, uint64_t element, uint64_t x, ridge_type type,
                        ridge_type x_type) {
    return rl_wide_add_product(sum, element, type, x, x_type);
}

/* The threads stand in `lanes` along the outputs, and the rest share one block of terms. */
template <typename Sum>
DEVICE void sum_few_outputs(const rl_narrow_parameters &p, ridge_type type, ridge_type x_type) {
    constexpr int BATCH = 8;
    const int lanes = 1 << p.lanes_log2, step = THREADS >> p.lanes_log2;
    const int output = threadIdx.x & (lanes - 1);
    const int64_t first =
        (int64_t)blockIdx.x * RL_NARROW_BLOCK_TERMS + (threadIdx.x >> p.lanes_log2);
    const char *element = p.matrix + output * p.output_stride + first * p.term_stride;
    const char *x = p.x + first * p.x_stride;
    const int64_t element_step = step * p.term_stride, x_step = step * p.x_stride;
    int left =
        output < p.outputs
            ? (int)rl_min(p.terms - first, RL_NARROW_BLOCK_TERMS - (threadIdx.x >> p.lanes_log2))
            : 0;
    Sum sum = {};
#pragma unroll 1
    for (; left > (BATCH - 1) * step; left -= BATCH * step) {
        uint64_t elements[BATCH], factors[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++, element += element_step, x += x_step) {
            elements[i] = rl_load_bits(element, type);
            factors[i] = rl_load_bits(x, x_type);
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            sum = add_term(sum, elements[i], factors[i], type, x_type);
    }
#pragma unroll 1
    for (; left > 0; left -= step, element += element_step, x += x_step)
        sum = add_term(sum, rl_load_bits(element, type), rl_load_bits(x, x_type), type, x_type);
    sum = sum_for_first_lanes<THREADS>(sum, lanes, shared_memory<Sum>());
    if (threadIdx.x < p.outputs)
        put_sum(p.sink, output, blockIdx.x, sum);
}

template <typename Sum>
DEVICE void sum_few_terms(const rl_narrow_parameters &p, ridge_type type, ridge_type x_type) {
    constexpr int EACH = RL_NARROW_BLOCK_OUTPUTS / THREADS;
    const int64_t first = (int64_t)blockIdx.x * RL_NARROW_BLOCK_OUTPUTS + threadIdx.x;
    const int left = (int)rl_min(p.outputs - first, RL_NARROW_BLOCK_OUTPUTS);
    Sum sums[EACH] = {};
#pragma unroll 1
    for (int term = 0; term < (int)p.terms; term++) {
        const char *element = p.matrix + first * p.output_stride + term * p.term_stride;
        const uint64_t factor = rl_load_bits(p.x + term * p.x_stride, x_type);
        uint64_t elements[EACH];
#pragma unroll
        for (int i = 0; i < EACH; i++, element += THREADS * p.output_stride)
            elements[i] = i * THREADS < left ? rl_load_bits(element, type) : 0;
#pragma unroll
        for (int i = 0; i < EACH; i++)
            sums[i] = add_term(sums[i], elements[i], factor, type, x_type);
    }
#pragma unroll
    for (int i = 0; i < EACH; i++)
        if (i * THREADS < left)
            put_sum(p.sink, first + i * THREADS, 0, sums[i]);
}

/* A matrix and x that are both of the `usual` type get code of their own. */
#define NARROW_KERNEL(form, name, Sum, usual, blocks)                                              \
    KERNEL(matvec_##form##_##name, rl_narrow_parameters, THREADS, blocks) {                        \
        admit_later_work();                                                                        \
        await_earlier_work();                                                                      \
        if ((usual) == RIDGE_F32 || (p.type == (usual) && p.x_type == (usual)))                    \
            sum_##form<Sum>(p, usual, usual);                                                      \
        else                                                                                       \
            sum_##form<Sum>(p, p.type, p.x_type);                                                  \
    }

NARROW_KERNEL(few_outputs, f32, float, RIDGE_F32, 6)
NARROW_KERNEL(few_outputs, f64, double, RIDGE_F64, 4)
NARROW_KERNEL(few_outputs, exact, rl_wide, RIDGE_I32, 4)
NARROW_KERNEL(few_terms, f32, float, RIDGE_F32, 6)
NARROW_KERNEL(few_terms, f64, double, RIDGE_F64, 4)
NARROW_KERNEL(few_terms, exact, rl_wide, RIDGE_I32, 3)
