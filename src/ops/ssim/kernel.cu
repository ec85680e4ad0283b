/* Each thread sums down one column of pixels, straight from global memory. The sums cross shared
 * memory a few rows at a time, and each thread then finishes a run of windows in one row. */
#include "ops/ssim/block.cuh"

/* A pixel is loaded once and feeds the SIZE windows above it, which are a ring of registers. One
 * turn of the ring yields SIZE rows. */
template <typename T, int SIZE> DEVICE void ssim_tuned(const Parameters &p) {
    const T *down = reinterpret_cast<const T *>(&p.inline_weights), *across = down + SIZE;
    Block<T> block(p);
    const Column<T> column = block.column(threadIdx.x);
    const ColumnSums<T, SIZE, SIZE> sums;
    const int in_run = sums.row < SIZE ? min(max(block.columns.windows - sums.left, 0), SIZE) : 0;
    const int plain_rows =
        column.are_plain(block.rows.first_pixel, block.rows.pixels) ? block.rows.pixels : 0;
    Moments<T> ring[SIZE] = {};
#pragma unroll 1
    for (int top = 0; top < block.rows.pixels; top += SIZE) {
        Pair<T> pairs[SIZE];
        if (top + SIZE <= plain_rows)
            column.load_plain(pairs, block.rows.first_pixel + top);
        else
            column.load(pairs, block.rows.first_pixel + top, 1, block.rows.pixels - 1 - top);
        const bool owns_all = block.owns(block.rows, top) && block.owns(block.rows, top + SIZE - 1);
        if (!owns_all)
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                if (block.owns(block.rows, top + i))
                    block.add_error(pairs[i]);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            if (owns_all)
                block.add_error(pairs[i]);
            const Moments<T> pixel = block.moments_of(pairs[i]);
#pragma unroll
            for (int k = SIZE - 1; k > 0; k--)
                ring[(i + SIZE - k) % SIZE].add(down[k], pixel);
            ring[i].set(down[0], pixel);
            sums.put(i, ring[(i + 1) % SIZE]);
        }
        __syncthreads();
        const int y = top + sums.row - (SIZE - 1);
        if (in_run && y >= 0 && y < block.rows.windows) {
            Moments<T> windows[SIZE];
            block.start(windows);
            sums.template add_across<SIZE>(windows, across, 0);
            block.finish(windows, (1U << in_run) - 1, y, sums.left);
        }
    }
    if (!block.owns(block.columns, threadIdx.x))
        block.error = 0;
    block.write_totals();
}

constexpr int ROWS = RL_SSIM_GENERAL_ROWS, RUN = RL_SSIM_GENERAL_RUN;

template <typename T> DEVICE void count_errors(Block<T> &block) {
    const rl_ssim_span &rows = block.rows, &columns = block.columns;
    for (int x = threadIdx.x; x < columns.owned; x += RL_SSIM_THREADS) {
        const Column<T> column = block.column(columns.first_owned + x);
        for (int y = 0; y < rows.owned; y += ROWS) {
            Pair<T> pairs[ROWS];
            column.load(pairs, rows.first_pixel + rows.first_owned + y, 1, rows.owned - 1 - y);
#pragma unroll
            for (const Pair<T> &pair : pairs)
                block.add_error(pair);
        }
    }
}

/* Puts ROWS rows of sums of `taps` pixels, of which the first is in the block's row `top`. */
template <typename T>
DEVICE void sum_down(const Block<T> &block, const ColumnSums<T, ROWS, RUN> &sums, int x, int top,
                     const T *weights, int taps) {
    const Column<T> column = block.column(x);
    Moments<T> totals[ROWS] = {};
#pragma unroll 1
    for (int k = 0; k < taps; k++) {
        Pair<T> pairs[ROWS];
        column.load(pairs, block.rows.first_pixel + top + k, block.p.params.rows.stride,
                    block.rows.pixels - 1 - top - k);
        const T weight = weights ? weights[k] : 1;
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            totals[i].add(weight, block.moments_of(pairs[i]));
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        sums.put(i, totals[i]);
    __syncthreads();
}

/* A window that is not separable is the sum of its rows, each of which is. A stride skips rows,
 * but windows are summed at every column, and those between are dropped. */
template <typename T> DEVICE void ssim_general(const Parameters &p) {
    constexpr int TAPS = RL_SSIM_THREADS - RL_SSIM_GENERAL_COLUMNS, GROUP = 4;
    const T *weights = static_cast<const T *>(p.weights);
    const int height = p.params.rows.size, width = p.params.columns.size;
    const int stride = p.params.rows.stride;
    Block<T> block(p);
    const ColumnSums<T, ROWS, RUN> sums;
    unsigned wanted = 0;
    for (int i = 0; i < RUN; i++)
        if ((sums.left + i) % stride == 0 && (sums.left + i) / stride < block.columns.windows)
            wanted |= 1U << i;

    for (int y = 0; y < block.rows.windows; y += ROWS) {
        Moments<T> windows[RUN];
        block.start(windows);
        for (int i = 0; i < (p.separable ? 1 : height); i++)
            for (int j = 0; j < width; j += TAPS) {
                sum_down(block, sums, j + threadIdx.x, y * stride + i,
                         p.separable ? weights : nullptr, p.separable ? height : 1);
                const T *across = weights + (p.separable ? height : i * width) + j;
                const int taps = min(TAPS, width - j);
                int k = 0;
#pragma unroll 1
                for (; k + GROUP <= taps; k += GROUP)
                    sums.template add_across<GROUP>(windows, across, k);
#pragma unroll 1
                for (; k < taps; k++)
                    sums.template add_across<1>(windows, across, k);
            }
        if (y + sums.row < block.rows.windows)
            block.finish(windows, wanted, y + sums.row, (sums.left + stride - 1) / stride);
    }
    count_errors(block);
    block.write_totals();
}

#define TUNED(size, type, T)                                                                       \
    KERNEL(ssim_##size##_##type, Parameters, RL_SSIM_THREADS,                                      \
           sizeof(T) == 8 ? 2                                                                      \
           : size > 11    ? 3                                                                      \
                          : 4) {                                                                      \
        ssim_tuned<T, size>(p);                                                                    \
    }
RL_SSIM_TUNED(TUNED)

KERNEL(ssim_general_f32, Parameters, RL_SSIM_THREADS, 4) {
    ssim_general<float>(p);
}

KERNEL(ssim_general_f64, Parameters, RL_SSIM_THREADS, 2) {
    ssim_general<double>(p);
}

KERNEL(ssim_merge, rl_ssim_merge_parameters, WARP, 1) {
    static_assert(RL_SSIM_MERGE_LANES == WARP);
    await_earlier_work();
    const rl_ssim_sums *blocks = p.blocks + blockIdx.x * p.blocks_in_plane;
    rl_ssim_sums own = {};
#pragma unroll 8
    for (int64_t i = threadIdx.x; i < p.blocks_in_plane; i += WARP)
        own = rl_ssim_merge(own, blocks[i]);
    for (int mask = WARP / 2; mask; mask /= 2)
        own = rl_ssim_merge(own, {__shfl_xor_sync(~0U, own.loss, mask),
                                  __shfl_xor_sync(~0U, own.squared_error, mask),
                                  __shfl_xor_sync(~0U, own.spread, mask)});
    if (threadIdx.x == 0)
        p.planes[blockIdx.x] = own;
}
