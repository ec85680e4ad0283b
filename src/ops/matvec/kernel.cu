/* A block of threads sums one block of terms for some runs of outputs. Its threads stand in `lanes`
 * along the lines of the matrix, and the rest across them. The order of the sums depends on these
 * numbers alone, and not on strides or alignment. */
#include "ops/matvec/arithmetic.cuh"
#include "ops/matvec/block_sum.cuh"
#include "ops/matvec/tile.cuh"

constexpr int THREADS = RL_PRODUCT_THREADS;

/* Where a thread stands in its block, and what that means in either form of the product. */
template <typename A, bool DOTS> struct Place {
    using Held = Tile<A, DOTS>;
    static constexpr int SUMS = DOTS ? Held::LINES : Held::UNITS * Held::ELEMENTS;
    int lanes, line_step, unit_step;
    int line, element;

    __device__ __forceinline__ explicit Place(int lanes_log2)
        : lanes(1 << lanes_log2), line_step(THREADS >> lanes_log2),
          unit_step(lanes * Held::ELEMENTS), line(threadIdx.x >> lanes_log2),
          element((threadIdx.x & (lanes - 1)) * Held::ELEMENTS) {}

    __device__ __forceinline__ int block_outputs() const {
        return DOTS ? Held::LINES * line_step : Held::UNITS * unit_step;
    }

    __device__ __forceinline__ int step_terms() const {
        return DOTS ? Held::UNITS * unit_step : Held::LINES * line_step;
    }

    __device__ __forceinline__ int output_of(int sum) const {
        return DOTS ? line + sum * line_step
                    : element + sum / Held::ELEMENTS * unit_step + sum % Held::ELEMENTS;
    }
};

/* Puts this pass's factors in shared memory, with zeros up to the block's full length. Returns
 * whether the pass is the last. */
template <typename A>
DEVICE bool load_factors(const rl_product_parameters &p, const char *x, int terms, int pass,
                         typename A::Factor *factors) {
    constexpr int BATCH = 4;
    const ridge_type type = A::type == RIDGE_F32 ? RIDGE_F32 : p.x_type;
    int *wanting_more = shared_memory<int>();
    if (A::is_exact) {
        if (threadIdx.x == 0)
            *wanting_more = 0;
        __syncthreads();
    }
    bool has_more = false;
#pragma unroll 1
    for (int first = threadIdx.x; first < p.block_terms; first += BATCH * THREADS) {
        uint64_t bits[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const int term = first + i * THREADS;
            bits[i] = term < terms ? rl_load_bits(x + term * p.x_stride, type) : 0;
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (first + i * THREADS < p.block_terms)
                factors[first + i * THREADS] = A::factor(bits[i], type, pass, has_more);
    }
    if (has_more)
        atomicAdd(wanting_more, 1);
    __syncthreads();
    return !A::is_exact || !*wanting_more;
}

template <typename A, bool DOTS, int SUMS>
DEVICE void add_tile(const Tile<A, DOTS> &tile, const Place<A, DOTS> &me,
                     const typename A::Factor *factors, typename A::Sum (&sums)[SUMS]) {
    using Held = Tile<A, DOTS>;
    constexpr int ELEMENTS = Held::ELEMENTS, RUN = DOTS ? ELEMENTS : 1;
    struct __align__(RUN * sizeof(*factors) < 16 ? RUN * sizeof(*factors) : 16) Run {
        typename A::Factor at[RUN];
    };
#pragma unroll
    for (int outer = 0; outer < (DOTS ? Held::UNITS : Held::LINES); outer++) {
        const Run x = *reinterpret_cast<const Run *>(
            factors + (DOTS ? me.element + outer * me.unit_step : me.line + outer * me.line_step));
#pragma unroll
        for (int inner = 0; inner < (DOTS ? Held::LINES : Held::UNITS); inner++)
#pragma unroll
            for (int i = 0; i < ELEMENTS; i++)
                if constexpr (DOTS)
                    A::add(sums[inner], tile.at(inner, outer, i), x.at[i]);
                else
                    A::add(sums[inner * ELEMENTS + i], tile.at(outer, inner, i), x.at[0]);
    }
}

/* Adds up the threads of a warp that share outputs, and leaves the results in `shared`, with a row
 * of all the block's outputs for each warp that has a part in them. Returns the number of rows. */
template <typename A, bool DOTS, typename Sum, int SUMS>
DEVICE int share_sums(const Place<A, DOTS> &me, Sum (&sums)[SUMS], Sum *shared) {
    /* The numbers of those threads differ only in the bits from `low` up to, but without, `high`.
     */
    const int low = DOTS ? 1 : me.lanes, high = DOTS ? me.lanes : THREADS;
#pragma unroll 1
    for (int mask = low; mask < min(high, WARP); mask *= 2)
#pragma unroll
        for (Sum &sum : sums)
#pragma unroll
            for (auto &part : sum.parts)
                part += __shfl_xor_sync(~0U, part, mask);
    const int step = max(low, WARP), rank = threadIdx.x & (high - low);
    __syncthreads();
    if ((rank & (step - 1)) == 0) {
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            shared[rank / step * me.block_outputs() + me.output_of(i)] = sums[i];
    }
    __syncthreads();
    return max(high / step, 1);
}

/* What a block of threads is working on. Before its first step, `term` is negative. */
struct Step {
    int run, pass, term;
};

template <typename A, bool DOTS, int SUMS>
DEVICE void finish_pass(const rl_product_parameters &p, const Place<A, DOTS> &me, Step now,
                        bool is_last, typename A::Sum (&sums)[SUMS], typename A::Carried *carried) {
    using Sum = typename A::Sum;
    Sum *shared = reinterpret_cast<Sum *>(shared_bytes + RL_FLAG_BYTES +
                                          p.block_terms * sizeof(typename A::Factor));
    const int rows = share_sums(me, sums, shared), width = me.block_outputs();
    const int first = now.run * width;
#pragma unroll 1
    for (int i = threadIdx.x; i < min((int)p.outputs - first, width); i += THREADS) {
        Sum sum = shared[i];
#pragma unroll 1
        for (int row = 1; row < rows; row++)
#pragma unroll
            for (int part = 0; part < (int)std::extent_v<decltype(sum.parts)>; part++)
                sum.parts[part] += shared[row * width + i].parts[part];
        A::finish(p.sink, first + i, DOTS ? blockIdx.x : blockIdx.y, sum, carried[i / THREADS],
                  now.pass, is_last);
    }
#pragma unroll
    for (Sum &sum : sums)
        sum = {};
}

/* One loop takes every step of every pass of every run, so that a tile is always in flight: while
 * the one before is added, while sums are stored, and while x is read. */
template <typename A, bool DOTS> DEVICE void sum_block(const rl_product_parameters &p) {
    using T = typename A::T;
    using Factor = typename A::Factor;
    constexpr int SUMS = Place<A, DOTS>::SUMS;
    static_assert(sizeof(Factor) == RL_FACTOR_SIZE(A::type, sizeof(T)));
    static_assert(sizeof(typename A::Sum) == RL_SUM_SIZE(A::type, sizeof(T)));

    const Place<A, DOTS> me(p.lanes_log2);
    const int64_t first_term = (int64_t)(DOTS ? blockIdx.x : blockIdx.y) * p.block_terms;
    const int terms_left = (int)rl_min(p.terms - first_term, INT32_MAX);
    const int terms = min(terms_left, p.block_terms);
    const char *start = p.matrix + first_term * (DOTS ? p.element_stride : p.line_stride);
    Factor *factors = reinterpret_cast<Factor *>(shared_bytes + RL_FLAG_BYTES);

    admit_later_work();
    if (!p.halt)
        await_earlier_work();
    typename A::Sum sums[SUMS] = {};
    typename A::Carried carried[SUMS];
    Tile<A, DOTS> in_flight = {};
    bool is_last = true;
#pragma unroll 1
    for (Step now = {(int)(DOTS ? blockIdx.y : blockIdx.x), 0, -me.step_terms()};;) {
        const Tile<A, DOTS> tile = in_flight;
        Step next = {now.run, now.pass, now.term + me.step_terms()};
        const bool ends_pass = next.term >= terms;
        if (ends_pass)
            next = is_last ? Step{now.run + (int)(DOTS ? gridDim.y : gridDim.x), 0, 0}
                           : Step{now.run, now.pass + 1, 0};
        if (next.run < p.runs) {
            const int output = next.run * me.block_outputs();
            const int line = me.line + (DOTS ? output : next.term);
            const int element = me.element + (DOTS ? next.term : output);
            in_flight.load(p, start + line * p.line_stride + element * p.element_stride,
                           (DOTS ? (int)p.outputs : terms_left) - line, me.line_step,
                           (DOTS ? terms_left : (int)p.outputs) - element, me.unit_step);
        }
        if (now.term >= 0)
            add_tile<A>(tile, me, factors + now.term, sums);
        else if (p.halt && !may_go_on(p))
            return;
        if (ends_pass)
            finish_pass<A>(p, me, now, is_last, sums, carried);
        if (next.run >= p.runs)
            return;
        if (now.term < 0 || (A::is_exact && next.pass != now.pass))
            is_last = load_factors<A>(p, p.x + first_term * p.x_stride, terms, next.pass, factors);
        now = next;
    }
}

template <typename A>
constexpr int resident_blocks = RL_IS_DEEP(A::type, sizeof(typename A::T)) ? 2 : 3;

#define BOTH_FORMS(name, ...)                                                                      \
    KERNEL(matvec_dots_##name, rl_product_parameters, THREADS, (resident_blocks<__VA_ARGS__>)) {   \
        sum_block<__VA_ARGS__, true>(p);                                                           \
    }                                                                                              \
    KERNEL(matvec_scale_##name, rl_product_parameters, THREADS, (resident_blocks<__VA_ARGS__>)) {  \
        sum_block<__VA_ARGS__, false>(p);                                                          \
    }
#define EXACT_KERNELS(name, T, tag) BOTH_FORMS(exact_##name, Exact<T>)
#define F64_KERNELS(name, T, tag) BOTH_FORMS(f64_##name, Real<T, double>)

RL_INTEGER_TYPES(EXACT_KERNELS)
RL_ALL_TYPES(F64_KERNELS)
BOTH_FORMS(f32_f32, Real<float, float>)

template <typename Partial, typename Total>
DEVICE void add_partials(const rl_totals_parameters &p) {
    const int lanes = 1 << p.lanes_log2;
    const int64_t output = (int64_t)blockIdx.x * lanes + (threadIdx.x & (lanes - 1));
    admit_later_work();
    await_earlier_work();
    Total total = {};
    if (output < p.outputs) {
#pragma unroll 8
        for (int64_t block = threadIdx.x >> p.lanes_log2; block < p.blocks;
             block += THREADS >> p.lanes_log2)
            total = total + *reinterpret_cast<const Partial *>(p.partials + output * p.stride +
                                                               block * p.block_stride);
    }
    total = sum_for_first_lanes<THREADS>(total, lanes, shared_memory<Total>());
    if ((int)threadIdx.x < lanes && output < p.outputs)
        put_sum(p.sink, output, 0, total);
}

KERNEL(matvec_totals_exact, rl_totals_parameters, THREADS, 4) {
    add_partials<rl_wide, rl_wide>(p);
}

KERNEL(matvec_totals_f64, rl_totals_parameters, THREADS, 4) {
    add_partials<double, double>(p);
}

KERNEL(matvec_totals_f32, rl_totals_parameters, THREADS, 4) {
    add_partials<float, double>(p);
}
