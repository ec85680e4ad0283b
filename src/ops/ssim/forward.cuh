/* Each thread sums down one column of pixels, straight from global memory. The sums cross shared
 * memory a few rows at a time, and each thread then finishes a run of windows in one row. */
#ifndef RL_OPS_SSIM_FORWARD_CUH
#define RL_OPS_SSIM_FORWARD_CUH

#include "ops/ssim/block.cuh"

template <typename T, int COUNT>
DEVICE void add_owned_errors(Block<T> &block, const Pair<T> (&pairs)[COUNT], int top) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (rl_ssim_owns(&block.rows, top + i))
            block.add_error(pairs[i]);
}

/* A column's pixels in one turn of the ring. */
template <typename T, int SIZE> struct ImageTurn {
    Pair<T> pairs[SIZE];
    bool owns_all;

    __device__ void load(Block<T> &block, const PlainRows &rows, const Column<T> &column, int top) {
        rows.load(pairs, column, top);
        owns_all = rl_ssim_owns(&block.rows, top) && rl_ssim_owns(&block.rows, top + SIZE - 1);
        if (!owns_all)
            add_owned_errors(block, pairs, top);
    }

    __device__ Moments<T> take(Block<T> &block, int i) const {
        if (owns_all)
            block.add_error(pairs[i]);
        return block.moments_of(pairs[i]);
    }
};

/* The slices come from the cache, since blocks that run together are neighbours in depth. */
template <typename T, int SIZE> struct VolumeTurn {
    Moments<T> sums[SIZE];

    __device__ void add(Block<T> &block, const Pair<T> (&pairs)[SIZE], int z, int top) {
        if (rl_ssim_owns(&block.slices, z))
            add_owned_errors(block, pairs, top);
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            sums[i].add(block.n.slice_weights[z], block.moments_of(pairs[i]));
    }

    /* For an odd number of slices of f32, away from the edges. Each slice is loaded while the one
     * before it is added. */
    __device__ void load_plain(Block<T> &block, const Column<T> &column, int64_t y, int top) {
        const rl_image *images = block.p.images.pixels;
        const char *sources[2];
#pragma unroll
        for (int k = 0; k < 2; k++)
            sources[k] =
                column.tops[k] + (y - images[k].rows.first) * images[k].rows.stride +
                (block.slices.first_pixel - images[k].slices.first) * images[k].slices.stride;
        const auto read = [&](Pair<T>(&pairs)[SIZE]) {
            read_rows<T, SIZE>(sources[0], (int32_t)images[0].rows.stride,
                               [&](int i, T v) { pairs[i].a = v; });
            read_rows<T, SIZE>(sources[1], (int32_t)images[1].rows.stride,
                               [&](int i, T v) { pairs[i].b = v; });
            sources[0] += images[0].slices.stride;
            sources[1] += images[1].slices.stride;
        };
        const int count = block.p.params.slices.size;
        Pair<T> even[SIZE], odd[SIZE];
        read(even);
        int z = 0;
#pragma unroll 1
        for (; z + 2 < count; z += 2) {
            read(odd);
            add(block, even, z, top);
            read(even);
            add(block, odd, z + 1, top);
        }
        add(block, even, z, top);
    }

    __device__ void load(Block<T> &block, const PlainRows &rows, const Column<T> &column, int top) {
        const rl_image *images = block.p.images.pixels;
        const int count = block.p.params.slices.size;
        const int64_t front = block.slices.first_pixel;
        *this = {};
        if (sizeof(T) == 4 && images->type == TYPE_OF<T> && count % 2 &&
            rows.are_plain(top, SIZE) && is_plain(images[0].slices, front, count) &&
            front >= images[1].slices.first)
            return load_plain(block, column, rows.top + top, top);
#pragma unroll 1
        for (int z = 0; z < count; z++) {
            Pair<T> pairs[SIZE];
            const Column<T> own = column.in_slice(front + z);
            PlainRows(block.p, own.is_simple(), rows.top, rows.count).load(pairs, own, top);
            add(block, pairs, z, top);
        }
    }

    __device__ Moments<T> take(Block<T> &, int i) const {
        return sums[i];
    }
};

/* With PARTIALS, it writes them if the job has any. */
template <typename T, int SIZE, template <typename, int> class Turn, bool PARTIALS>
DEVICE void forward_tuned(const Parameters &p, bool is_volume) {
    const T *down = numbers<T>(p).weights, *across = down + SIZE;
    Block<T> block(p, is_volume);
    const Column<T> column = block.column(threadIdx.x);
    const PlainRows rows(p, column.is_simple(), block.rows.first_pixel, block.rows.pixels);
    const ColumnSums<T, SIZE, SIZE> sums(block.columns.windows);
    const int in_run = sums.row < SIZE ? min(max(block.columns.windows - sums.left, 0), SIZE) : 0;
    const bool has_pixels = (int)(threadIdx.x / WARP * WARP) < block.columns.pixels;
    Ring<T, SIZE> ring;
#pragma unroll 1
    for (int top = 0; top < block.rows.pixels; top += SIZE) {
        Turn<T, SIZE> turn;
        if (has_pixels)
            turn.load(block, rows, column, top);
        else
            turn = {}; /* Or else the last turn's would hold their registers. */
        __syncthreads();
        if (has_pixels)
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                sums.put(i, threadIdx.x, ring.add(i, down, turn.take(block, i)));
        __syncthreads();
        const int y = top + sums.row - (SIZE - 1);
        const bool has_run = in_run && y >= 0 && y < block.rows.windows;
        Moments<T> windows[SIZE];
        if (PARTIALS || has_run)
            block.start(windows);
        if (has_run) {
            sums.template add_across<SIZE>(windows, across, 0);
            block.template finish<PARTIALS>(windows, (1U << in_run) - 1, y, sums.left);
        }
        if (PARTIALS && p.images.partials.data)
            block.store_partials(sums, windows, has_run, top - (SIZE - 1), 1);
    }
    if (!rl_ssim_owns(&block.columns, threadIdx.x))
        block.error = 0;
    block.write_totals();
}

template <typename T> DEVICE void count_errors(Block<T> &block) {
    const rl_ssim_span &rows = block.rows, &columns = block.columns, &slices = block.slices;
    for (int z = 0; z < slices.owned; z++)
        for (int x = threadIdx.x; x < columns.owned; x += RL_SSIM_THREADS) {
            const Column<T> column = block.column(columns.first_owned + x)
                                         .in_slice(slices.first_pixel + slices.first_owned + z);
            for (int y = 0; y < rows.owned; y += GENERAL_ROWS) {
                Pair<T> pairs[GENERAL_ROWS];
                column.load(pairs, rows.first_pixel + rows.first_owned + y, 1, rows.owned - 1 - y);
#pragma unroll
                for (const Pair<T> &pair : pairs)
                    block.add_error(pair);
            }
        }
}

/* A stride skips rows, but windows are summed at every column, and those between are dropped. Only
 * with ANY may the job have slices or partials. */
template <typename T, bool ANY> DEVICE void forward_general(const Parameters &p) {
    const int stride = p.params.rows.stride;
    Block<T> block(p, ANY);
    const GeneralSums<T> sums;
    unsigned wanted = 0;
    for (int i = 0; i < GENERAL_RUN; i++)
        if ((sums.left + i) % stride == 0 && (sums.left + i) / stride < block.columns.windows)
            wanted |= 1U << i;

    for (int y = 0; y < block.rows.windows; y += GENERAL_ROWS) {
        Moments<T> windows[GENERAL_RUN];
        block.start(windows);
        const auto column_at = [&](int x) { return block.column(x); };
        add_any_window(
            p, sums, windows, column_at,
            [&](Moments<T>(&totals)[GENERAL_ROWS], const Column<T> &column, int row, T weight) {
                row += y * stride;
#pragma unroll 1
                for (int z = 0; z < (ANY ? p.params.slices.size : 1); z++) {
                    Pair<T> pairs[GENERAL_ROWS];
                    (ANY ? column.in_slice(block.slices.first_pixel + z) : column)
                        .load(pairs, block.rows.first_pixel + row, stride,
                              block.rows.pixels - 1 - row);
                    const T own = ANY ? weight * block.n.slice_weights[z] : weight;
#pragma unroll
                    for (int i = 0; i < GENERAL_ROWS; i++)
                        totals[i].add(own, block.moments_of(pairs[i]));
                }
            });
        if (y + sums.row < block.rows.windows)
            block.template finish<ANY>(windows, wanted, y + sums.row,
                                       (sums.left + stride - 1) / stride);
        if (ANY && p.images.partials.data)
            block.store_partials(sums, windows, true, y, stride);
    }
    count_errors(block);
    block.write_totals();
}

#endif
