/* Many long dot products need no partial sums: a block of threads takes whole lines, and reads x
 * through the cache. */
#include "ops/matvec/block_sum.cuh"

constexpr int THREADS = RL_PRODUCT_THREADS;

template <typename Float> struct RealDot {
    using Factor = Float;
    static constexpr int LINES = RL_WHOLE_LINES_AT_ONCE(TYPE_OF<Float>);
    Float sum = 0;

    template <typename T> __device__ void add(T element, Factor x) {
        sum = fma((Float)element, x, sum);
    }

    __device__ double total(int) const {
        return sum_for_first_thread<THREADS>(sum, shared_memory<Float>());
    }
};

/* With x in two halves of 16 bits, neither sum can overflow. */
struct ExactDot {
    using Factor = int32_t;
    static constexpr int LINES = RL_WHOLE_LINES_AT_ONCE(RIDGE_I64);
    static_assert(RL_MOST_WHOLE_TERMS <= 1 << (63 - 31 - 16));
    int64_t low = 0, high = 0;

    __device__ void add(int32_t element, Factor x) {
        add_product(low, element, x & 0xffff);
        add_product(high, element, x >> 16);
    }

    __device__ rl_wide total(int line) const {
        const int64_t lows = warp_sum(low), highs = warp_sum(high);
        auto *warps = shared_memory<int64_t[2]>() + line * (THREADS / WARP);
        if (threadIdx.x % WARP == 0)
            warps[threadIdx.x / WARP][0] = lows, warps[threadIdx.x / WARP][1] = highs;
        __syncthreads();
        int64_t sums[2] = {};
        for (int warp = 0; warp < THREADS / WARP && threadIdx.x == 0; warp++)
            sums[0] += warps[warp][0], sums[1] += warps[warp][1];
        return rl_wide_of(sums[0], 0) + rl_wide_of(sums[1], 16);
    }
};

template <typename T, typename Dot, int UNITS>
DEVICE void sum_whole_lines(const rl_product_parameters &p) {
    using Factor = typename Dot::Factor;
    constexpr int LINES = Dot::LINES;
    const int terms = (int)p.terms, first = blockIdx.x * LINES;
    const bool is_packed = p.element_stride == sizeof(T) && p.x_stride == sizeof(Factor);
    const bool starts_early = p.halt && is_packed;
    const char *lines[LINES];
#pragma unroll
    for (int k = 0; k < LINES; k++)
        lines[k] = p.matrix + min(first + k, (int)p.outputs - 1) * p.line_stride;
    admit_later_work();
    if (!starts_early && !may_go_on(p))
        return;

    Dot dots[LINES];
    int term = threadIdx.x;
#pragma unroll 1
    for (; is_packed && term < terms; term += UNITS * THREADS) {
        const auto has = [&](int i) { return i * THREADS < terms - term; };
        const Factor *my_x = reinterpret_cast<const Factor *>(p.x) + term;
        T elements[LINES][UNITS];
        Factor x[UNITS];
#pragma unroll
        for (int k = 0; k < LINES; k++)
#pragma unroll
            for (int i = 0; i < UNITS; i++)
                elements[k][i] =
                    has(i) ? __ldcs(reinterpret_cast<const T *>(lines[k]) + term + i * THREADS) : 0;
        if (starts_early && term < THREADS && !may_go_on(p))
            return;
#pragma unroll
        for (int i = 0; i < UNITS; i++)
            x[i] = has(i) ? my_x[i * THREADS] : 0;
#pragma unroll
        for (int i = 0; i < UNITS; i++)
#pragma unroll
            for (int k = 0; k < LINES; k++)
                dots[k].add(elements[k][i], x[i]);
    }
    /* With other strides, the same sums in the same order. */
#pragma unroll 4
    for (; term < terms; term += THREADS)
#pragma unroll
        for (int k = 0; k < LINES; k++)
            dots[k].add(*reinterpret_cast<const T *>(lines[k] + term * p.element_stride),
                        *reinterpret_cast<const Factor *>(p.x + term * p.x_stride));
#pragma unroll
    for (int k = 0; k < LINES; k++) {
        const auto total = dots[k].total(k);
        if (threadIdx.x == 0 && first + k < p.outputs)
            put_sum(p.sink, first + k, 0, total);
    }
}

/* Each has 64 KiB or so in flight on a multiprocessor, at the registers that it takes. */
KERNEL(matvec_whole_f32_f32, rl_product_parameters, THREADS, 4) {
    sum_whole_lines<float, RealDot<float>, 12>(p);
}

KERNEL(matvec_whole_f64_f32, rl_product_parameters, THREADS, 4) {
    sum_whole_lines<float, RealDot<double>, 16>(p);
}

KERNEL(matvec_whole_f64_f64, rl_product_parameters, THREADS, 4) {
    sum_whole_lines<double, RealDot<double>, 8>(p);
}

KERNEL(matvec_whole_exact_i32, rl_product_parameters, THREADS, 4) {
    sum_whole_lines<int32_t, ExactDot, 8>(p);
}
