/* Many long dot products of 8-bit or 16-bit integers. A block of threads takes several whole lines,
 * which share each value of x. They are a multiple of four apart, so their words begin alike. */
#include "ops/matvec/block_sum.cuh"

#include <type_traits>

constexpr int THREADS = RL_PRODUCT_THREADS, LINES = RL_PACKED_LINES;
static_assert(RL_MOST_WHOLE_TERMS <= 1 << (63 - 31 - 17), "a line's sum cannot overflow");

/* A warp's share of a line of bytes, times bytes, fits in 32 bits. */
DEVICE void add_product(int32_t &sum, int32_t element, int32_t factor) {
    sum += element * factor;
}

template <typename T, typename Factor>
DEVICE void sum_packed_lines(const rl_product_parameters &p) {
    constexpr int LENGTH = 4 / sizeof(T), UNITS = 4;
    const int first = blockIdx.x / 4 * 4 * LINES + blockIdx.x % 4, terms = (int)p.terms;
    if (first >= p.outputs)
        return;
    const char *start = p.matrix + first * p.line_stride;
    const int last = min(((int)p.outputs - 1 - first) / 4, LINES - 1);
    const auto line = [&](int k) {
        return reinterpret_cast<const T *>(start + min(k, last) * 4 * p.line_stride);
    };
    const Factor *x = reinterpret_cast<const Factor *>(p.x);
    const int head = -(uintptr_t)start % 4 / sizeof(T), words = (terms - head) / LENGTH;
    std::conditional_t<sizeof(Factor) == 1, int32_t, int64_t> sums[LINES] = {};
#pragma unroll 1
    for (int word = threadIdx.x; word < words; word += UNITS * THREADS) {
        uint32_t elements[LINES][UNITS];
#pragma unroll
        for (int k = 0; k < LINES; k++)
#pragma unroll
            for (int i = 0; i < UNITS; i++)
                elements[k][i] = word + i * THREADS < words
                                     ? __ldcs(reinterpret_cast<const uint32_t *>(line(k) + head) +
                                              word + i * THREADS)
                                     : 0;
#pragma unroll
        for (int i = 0; i < UNITS; i++)
#pragma unroll
            for (int j = 0; j < LENGTH; j++) {
                const int32_t factor = x[head + min(word + i * THREADS, words - 1) * LENGTH + j];
#pragma unroll
                for (int k = 0; k < LINES; k++)
                    add_product(sums[k], (int32_t)(T)(elements[k][i] >> 8 * sizeof(T) * j), factor);
            }
    }
    const int loose = (int)threadIdx.x + ((int)threadIdx.x < head ? 0 : words * LENGTH);
    auto *warps = shared_memory<int64_t[THREADS / WARP]>();
#pragma unroll
    for (int k = 0; k < LINES; k++) {
        if (loose < terms)
            add_product(sums[k], (int32_t)line(k)[loose], (int32_t)x[loose]);
        const int64_t sum = warp_sum(sums[k]);
        if (threadIdx.x % WARP == 0)
            warps[k][threadIdx.x / WARP] = sum;
    }
    __syncthreads();
    if ((int)threadIdx.x > last)
        return;
    int64_t total = 0;
    for (const int64_t sum : warps[threadIdx.x])
        total += sum;
    put_sum(p.sink, first + 4 * threadIdx.x, 0, rl_wide_of(total, 0));
}

/* x is of the matrix's type, or i32. */
#define PACKED(name, T)                                                                            \
    KERNEL(matvec_packed_##name, rl_product_parameters, THREADS, 2) {                              \
        admit_later_work();                                                                        \
        await_earlier_work();                                                                      \
        if (p.x_type == RIDGE_I32)                                                                 \
            sum_packed_lines<T, int32_t>(p);                                                       \
        else                                                                                       \
            sum_packed_lines<T, T>(p);                                                             \
    }
PACKED(u8, uint8_t)
PACKED(i8, int8_t)
PACKED(u16, uint16_t)
PACKED(i16, int16_t)
