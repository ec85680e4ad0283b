/* The product of slices.h. A warp takes a slice, with a lane for each row. */
#include "gpu/kernel.cuh"
#include "ops/sparse/slices.h"

constexpr int WARPS = RL_SLICE_THREADS / WARP;
static_assert(RL_SLICE_ROWS == WARP);

/* Steps whose loads are in flight together. The stencils of two and three dimensions take one. */
constexpr int BATCH = 8;

/* column_at(step) gives this lane's column, or a negative number if it has no entry there. The
 * matrix is read once, so it is kept from displacing x in the cache. */
template <typename Real, typename Value, typename Column>
DEVICE Real sum_steps(const Value *values, const Real *x, int steps, Column column_at) {
    Real sum = 0;
#pragma unroll 1
    for (int first = 0; first < steps; first += BATCH, values += BATCH * WARP) {
        int columns[BATCH];
        Value entries[BATCH];
        Real factors[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            columns[i] = first + i < steps ? column_at(first + i) : -1;
            entries[i] = first + i < steps ? __ldcs(values + i * WARP) : 0;
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            factors[i] = columns[i] >= 0 ? x[columns[i]] : 0;
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            sum = fma((Real)entries[i], factors[i], sum);
    }
    return sum;
}

template <typename Real, typename Value>
DEVICE void multiply_slice(const rl_slices_parameters &p, const rl_slice_head &head) {
    const int lane = threadIdx.x % WARP;
    const char *record = p.records + (int64_t)head.line * RL_CACHE_LINE;
    const Value *values = reinterpret_cast<const Value *>(record + rl_slice_preface(&head));
    const Real *x = reinterpret_cast<const Real *>(p.x) + head.first_column;
    uint32_t target = head.first_row + lane;
    Real sum;
    if (head.kind == RL_BAND) {
        sum = sum_steps(values + lane, x, head.steps, [&](int step) {
            const rl_diagonal diagonal = reinterpret_cast<const rl_diagonal *>(record)[step];
            return diagonal.has_entry >> lane & 1 ? diagonal.column + lane : -1;
        });
    } else {
        const uint16_t *lengths = reinterpret_cast<const uint16_t *>(record);
        const int length = __ldcs(lengths + lane);
        if (head.is_scattered)
            target = __ldcs(reinterpret_cast<const uint32_t *>(lengths + WARP) + lane);
        const auto sum_with = [&](const auto *indices) {
            return sum_steps(values + lane, x, head.steps, [&](int step) {
                const int index = __ldcs(indices + step * WARP + lane);
                return step < length ? index : -1;
            });
        };
        const void *indices = values + head.steps * WARP;
        sum = head.kind == RL_NEAR_INDICES ? sum_with(static_cast<const uint16_t *>(indices))
                                           : sum_with(static_cast<const int32_t *>(indices));
    }
    if (target < p.rows)
        rl_put_real(&p.sink, target, 0, sum);
    else if (target != RL_NO_TARGET)
        p.slots[target - p.rows] = sum;
}

/* A short slice would wait for memory three times over: for its head, its record and x. So a warp
 * takes several, and asks for the later ones' records at the start. */
template <typename Real, typename Value>
DEVICE void multiply_slices(const rl_slices_parameters &p) {
    await_earlier_work();
    admit_later_work();
    if (p.halt && *p.halt)
        return;
    const int64_t first = ((int64_t)blockIdx.x * WARPS + threadIdx.x / WARP) * p.warp_slices;
    const int count = (int)rl_min(p.slice_count - first, p.warp_slices);
    if (count > 1) {
        const uint32_t lines_at_once = 2, end = p.heads[first + count].line;
        const uint32_t line = p.heads[first].line + lines_at_once * (threadIdx.x % WARP);
#pragma unroll
        for (uint32_t ahead = 0; ahead < 2 * lines_at_once * WARP; ahead += lines_at_once * WARP)
            if (line + ahead < end)
                prefetch_line(p.records + (int64_t)(line + ahead) * RL_CACHE_LINE);
    }
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        const rl_slice_head head = p.heads[first + i];
        multiply_slice<Real, Value>(p, head);
    }
}

/* For a whole warp, which looks at 32 heads at a time. */
DEVICE int first_slice_from(const rl_slices_parameters &p, uint64_t line) {
    int low = 0, high = (int)p.slice_count;
    while (low < high) {
        const int step = (high - low + WARP - 1) / WARP, own = low + threadIdx.x % WARP * step;
        const int earlier = __popc(__ballot_sync(~0U, own < high && p.heads[own].line < line));
        high = min(high, low + earlier * step);
        low = earlier ? low + (earlier - 1) * step + 1 : low;
    }
    return low;
}

/* Each multiprocessor has one block, which takes a long range of slices. Where neighbouring rows
 * have neighbouring columns, their part of x then stays in its first-level cache. */
template <typename Real, typename Value> DEVICE void multiply_range(const rl_slices_parameters &p) {
    int *ends = shared_memory<int>();
    const unsigned warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    await_earlier_work();
    if (p.halt && *p.halt)
        return;
    if (warp < 2) {
        const int end = first_slice_from(p, (uint64_t)(blockIdx.x + warp) * p.block_lines);
        if (!lane)
            ends[warp] = end;
    }
    __syncthreads();
    const auto claim = [&]() { return __shfl_sync(~0U, lane ? 0 : atomicAdd(&ends[0], 1), 0); };
    int slice = claim();
    rl_slice_head next = p.heads[min(slice, ends[1])];
    while (slice < ends[1]) {
        const rl_slice_head head = next;
        slice = claim();
        next = p.heads[min(slice, ends[1])];
        multiply_slice<Real, Value>(p, head);
    }
}

#define RANGES(name, Real, Value)                                                                  \
    KERNEL(sparse_ranges_##name, rl_slices_parameters, RL_RANGE_THREADS, 1) {                      \
        multiply_range<Real, Value>(p);                                                            \
    }
RANGES(f32_f32, float, float)
RANGES(f64_f32, double, float)
RANGES(f64_f64, double, double)

KERNEL(sparse_slices_f32_f32, rl_slices_parameters, RL_SLICE_THREADS, 6) {
    multiply_slices<float, float>(p);
}

KERNEL(sparse_slices_f64_f32, rl_slices_parameters, RL_SLICE_THREADS, 5) {
    multiply_slices<double, float>(p);
}

KERNEL(sparse_slices_f64_f64, rl_slices_parameters, RL_SLICE_THREADS, 4) {
    multiply_slices<double, double>(p);
}

/* A warp for each split row. */
KERNEL(sparse_add_slots, rl_slices_parameters, RL_SLICE_THREADS, 4) {
    await_earlier_work();
    admit_later_work();
    const int64_t split = (int64_t)blockIdx.x * WARPS + threadIdx.x / WARP;
    if (split >= p.split_count || (p.halt && *p.halt))
        return;
    const int64_t end = p.splits[split + 1].first_slot;
    double sum = 0;
#pragma unroll 8
    for (int64_t slot = (int64_t)p.splits[split].first_slot + threadIdx.x % WARP; slot < end;
         slot += WARP)
        sum += p.slots[slot];
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0)
        rl_put_real(&p.sink, p.splits[split].row, 0, sum);
}
