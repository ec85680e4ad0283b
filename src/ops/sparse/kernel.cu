/* The passes of csr.h, and convert.h. */
#include "ops/matvec/block_sum.cuh"
#include "ops/sparse/convert.h"

constexpr int THREADS = RL_CSR_THREADS;

DEVICE int64_t thread_in_grid() {
    return (int64_t)blockIdx.x * THREADS + threadIdx.x;
}

KERNEL(sparse_convert, rl_convert_parameters, RL_CONVERT_THREADS, 8) {
    static_assert(RL_CONVERT_THREADS == THREADS);
    await_earlier_work();
    if (thread_in_grid() < p.count)
        rl_convert_element(&p, thread_in_grid(), p.source.type);
}

KERNEL(sparse_first_rows, rl_csr_parameters, THREADS, 4) {
    await_earlier_work();
    admit_later_work();
    if (thread_in_grid() <= p.block_count)
        p.blocks[thread_in_grid()].first_row = rl_csr_first_row(&p, thread_in_grid());
}

DEVICE double product_of(double, uint64_t value, ridge_type type, uint64_t x, ridge_type x_type) {
    return rl_real_of(value, type) * rl_real_of(x, x_type);
}

DEVICE rl_wide product_of(rl_wide zero, uint64_t value, ridge_type type, uint64_t x,
                          ridge_type x_type) {
    return rl_wide_add_product(zero, value, type, x, x_type);
}

DEVICE double sum_of_lanes(double value) {
    return warp_sum(value);
}

DEVICE rl_wide sum_of_lanes(rl_wide value) {
#pragma unroll 1
    for (int mask = WARP / 2; mask; mask /= 2) {
        rl_wide other;
#pragma unroll
        for (int i = 0; i < 3; i++)
            other.words[i] = __shfl_xor_sync(~0U, value.words[i], mask);
        value = value + other;
    }
    return value;
}

template <typename Sum> DEVICE Sum &as(rl_sum &sum) {
    return *reinterpret_cast<Sum *>(&sum);
}

DEVICE void blame_entry(const rl_csr_parameters &p, const rl_csr_span &span, int64_t entry) {
    int64_t row = span.first_row;
    while (row < span.end_row && rl_csr_pointer(&p, row + 1) <= entry)
        row++;
    rl_raise(p.sink.fault, RL_FAULT_INDEX, row);
}

/* The matrix is read once, so it is kept from displacing x in the cache. */
DEVICE uint64_t read_once(const rl_strided &vector, int64_t index, ridge_type type) {
    const char *address = vector.data + index * vector.stride;
    return rl_size_of(type) == 8   ? __ldcs(reinterpret_cast<const unsigned long long *>(address))
           : rl_size_of(type) == 4 ? __ldcs(reinterpret_cast<const unsigned *>(address))
                                   : rl_load_bits(address, type);
}

/* Neighbouring threads take neighbouring entries, whatever their rows. */
template <typename Sum, typename Index>
DEVICE void share_products(const rl_csr_parameters &p, const rl_csr_span &span, ridge_type type,
                           ridge_type x_type) {
    constexpr ridge_type INDEX_TYPE = sizeof(Index) == 4 ? RIDGE_I32 : RIDGE_I64;
    constexpr int EACH = RL_CSR_GPU_ITEMS / THREADS;
    const int64_t first = span.first + threadIdx.x;
    const int left = (int)(span.end - first);
    Index columns[EACH];
    uint64_t values[EACH], factors[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        columns[i] =
            i * THREADS < left ? (Index)read_once(p.indices, first + i * THREADS, INDEX_TYPE) : -1;
        values[i] = i * THREADS < left ? read_once(p.values, first + i * THREADS, type) : 0;
    }
    int wrong = EACH;
#pragma unroll
    for (int i = EACH - 1; i >= 0; i--) {
        const bool is_inside = (uint64_t)columns[i] < (uint64_t)p.columns;
        factors[i] = is_inside ? rl_bits_at(&p.x, columns[i], x_type) : 0;
        wrong = is_inside ? wrong : i;
    }
#pragma unroll
    for (int i = 0; i < EACH; i++)
        shared_memory<Sum>()[threadIdx.x + i * THREADS] =
            product_of(Sum{}, values[i], type, factors[i], x_type);
    if (wrong < EACH && wrong * THREADS < left)
        blame_entry(p, span, first + wrong * THREADS);
}

/* A thread adds up a short row's products, and its warp a long one's. The row after the last that
 * ends here is the tail. */
template <typename Sum> DEVICE void add_rows(const rl_csr_parameters &p, const rl_csr_span &span) {
    const Sum *products = shared_memory<Sum>();
    const int lane = threadIdx.x % WARP;
    for (int64_t row = span.first_row + threadIdx.x; row - lane <= span.end_row; row += THREADS) {
        const bool ends = row < span.end_row;
        const int64_t begin = row <= span.end_row ? rl_index_at(&p.pointers, row) : span.end;
        const int64_t end = ends ? rl_index_at(&p.pointers, row + 1) : span.end;
        if (ends && !rl_are_sound_pointers(row, begin, end, p.entries))
            rl_raise(p.sink.fault, RL_FAULT_INDEX, row);
        const int from = (int)(rl_clamp(begin, span.first, span.end) - span.first);
        const int to = (int)(rl_clamp(end, span.first, span.end) - span.first);
        const bool is_long = to - from > WARP;
        Sum sum = {};
        for (int i = from; i < to && !is_long; i++)
            sum = sum + products[i];
        for (unsigned longs = __ballot_sync(~0U, is_long); longs; longs &= longs - 1) {
            const int owner = __popc(~longs & (longs - 1));
            const int stop = __shfl_sync(~0U, to, owner);
            Sum part = {};
            for (int i = __shfl_sync(~0U, from, owner) + lane; i < stop; i += WARP)
                part = part + products[i];
            part = sum_of_lanes(part);
            if (lane == owner)
                sum = part;
        }
        if (row == span.end_row)
            as<Sum>(p.blocks[blockIdx.x].tail) = sum;
        else if (ends && begin >= span.first)
            put_sum(p.sink, row, 0, sum);
        else if (row == span.first_row)
            as<Sum>(p.blocks[blockIdx.x].head) = sum;
    }
}

template <typename Sum>
DEVICE void sum_block(const rl_csr_parameters &p, ridge_type narrow, ridge_type wide) {
    await_earlier_work();
    admit_later_work();
    const rl_csr_span span = rl_csr_span_of(&p, blockIdx.x);
    if (span.first_row + threadIdx.x * 8 <= span.end_row)
        prefetch_line(p.pointers.data + (span.first_row + threadIdx.x * 8) * p.pointers.stride);
    const auto share = [&](auto index) {
        using Index = decltype(index);
        if (p.values.type == wide && p.x.type == wide)
            share_products<Sum, Index>(p, span, wide, wide);
        else if (p.values.type == narrow && p.x.type == narrow)
            share_products<Sum, Index>(p, span, narrow, narrow);
        else
            share_products<Sum, Index>(p, span, p.values.type, p.x.type);
    };
    if (p.indices.type == RIDGE_I32)
        share(int32_t{0});
    else
        share(int64_t{0});
    __syncthreads();
    add_rows<Sum>(p, span);
}

KERNEL(sparse_csr_real, rl_csr_parameters, THREADS, 8) {
    sum_block<double>(p, RIDGE_F32, RIDGE_F64);
}

KERNEL(sparse_csr_exact, rl_csr_parameters, THREADS, 4) {
    sum_block<rl_wide>(p, RIDGE_I32, RIDGE_I64);
}

/* A warp for each block. */
template <typename Sum> DEVICE void join_blocks(const rl_csr_parameters &p) {
    await_earlier_work();
    admit_later_work();
    const int64_t block = thread_in_grid() / WARP;
    const int64_t first = block < p.block_count ? rl_csr_first_tail(&p, block) : block;
    if (first == block)
        return;
    Sum sum = {};
#pragma unroll 4
    for (int64_t at = first + threadIdx.x % WARP; at < block; at += WARP)
        sum = sum + as<Sum>(p.blocks[at].tail);
    sum = sum_of_lanes(sum);
    if (threadIdx.x % WARP == 0)
        put_sum(p.sink, p.blocks[block].first_row, 0, sum + as<Sum>(p.blocks[block].head));
}

KERNEL(sparse_join_real, rl_csr_parameters, THREADS, 4) {
    join_blocks<double>(p);
}

KERNEL(sparse_join_exact, rl_csr_parameters, THREADS, 4) {
    join_blocks<rl_wide>(p);
}
