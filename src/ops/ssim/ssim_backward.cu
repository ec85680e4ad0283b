/* The backward pass of adjoint.h. It slides over the partials as the forward pass does over the
 * pixels. The sums then cross shared memory again, and each thread finishes a column of them. */
#include "ops/ssim/pixels.cuh"
#include "ops/ssim/sums.cuh"

using Backward = rl_ssim_backward_parameters;

/* A block of outputs. */
template <typename T> struct Outputs {
    const Parameters &p;
    const rl_adjoint &adjoint;
    const int64_t slice, top = block_row(p) * adjoint.rows.block;
    const int64_t left = block_column(p) * adjoint.columns.block;
    const int rows = (int)rl_min(adjoint.rows.block, adjoint.rows.outputs - top);
    const int columns = (int)rl_min(adjoint.columns.block, adjoint.columns.outputs - left);
    const unsigned channel = block_channel(p);
    T scale;

    __device__ Outputs(const Backward &both, bool is_volume)
        : p(both.forward), adjoint(both.adjoint), slice(is_volume ? block_slice(p) : 0) {
        await_earlier_work();
        const char *slope = plane_of(adjoint.slopes, blockIdx.z, channel);
        scale = (T)(adjoint.scale *
                    (adjoint.slopes.data ? *reinterpret_cast<const double *>(slope) : 1));
    }

    /* The windows that stand at the block's column x of the grid, and at its slice k; or -1. */
    __device__ int64_t window_column(int x) const {
        return x < columns + p.params.columns.size - 1
                   ? rl_window_on_grid(&p.params.columns, left - adjoint.columns.lead + x)
                   : -1;
    }

    __device__ int64_t window_slice(int k) const {
        return rl_window_on_grid(&p.params.slices, slice - adjoint.slices.lead + k);
    }

    __device__ T slice_weight(int k) const {
        return numbers<T>(p).slice_weights[p.params.slices.size - 1 - k];
    }

    __device__ bool has_partial(int m) const {
        return m < RL_FOR_B || p.images.partial_count > RL_FOR_B;
    }

    /* At stride 1: the block's rows of the grid from y on, which may be before its first. Those
     * without windows are left as they are. */
    template <int COUNT>
    __device__ void load(Moments<T> (&values)[COUNT], int64_t z, int y, int64_t x) const {
        const rl_image &image = p.images.partials;
        const int64_t first = top - adjoint.rows.lead + y;
        const int low = (int)rl_max(-y, -first);
        const int end =
            (int)rl_clamp(image.rows.length - first, 0, rows + p.params.rows.size - 1 - y);
        if (x < 0)
            return;
        const char *source =
            plane_of(image, blockIdx.z, channel) + (z - image.slices.first) * image.slices.stride +
            (first - image.rows.first) * image.rows.stride + (x - image.columns.first) * sizeof(T);
        const int pitch = (int)image.rows.stride / (int)sizeof(T);
        const auto read = [&](bool is_whole) {
#pragma unroll
            for (int m = 0; m < RL_PARTIALS; m++) {
                const T *place = reinterpret_cast<const T *>(source + m * p.images.partial_stride);
                if (has_partial(m))
#pragma unroll
                    for (int i = 0; i < COUNT; i++, place += pitch)
                        if (is_whole || (i >= low && i < end))
                            values[i].at[m] = __ldg(place);
            }
        };
        if (low <= 0 && end >= COUNT)
            read(true);
        else
            read(false);
        if (!adjoint.weights.data)
            return;
        const char *weights =
            address_of(adjoint.weights, channel, z, adjoint.weights.rows.first, x) +
            (first - adjoint.weights.rows.first) * adjoint.weights.rows.stride;
#pragma unroll
        for (int i = 0; i < COUNT; i++, weights += adjoint.weights.rows.stride)
            if (i >= low && i < end)
                values[i].set(load_float<T>(weights, adjoint.weights.type), values[i]);
    }

    /* Asks the cache for what the turn from the block's row y will read, so that memory works while
     * this one is summed. Eight threads share a row. */
    template <int SIZE> __device__ void prefetch(int y) const {
        constexpr int SHARING = 8, APART = RL_SSIM_THREADS / SHARING;
        const int x = threadIdx.x % SHARING * APART + APART / 2;
        y += threadIdx.x / SHARING;
        if (threadIdx.x >= SIZE * SHARING || y >= rows || x >= columns + SIZE - 1)
            return;
        const auto place_in = [&](const rl_image &image, int64_t row, int64_t column) {
            return is_plain(image.rows, row, 1) && is_plain(image.columns, column, 1)
                       ? plane_of(image, blockIdx.z, channel) +
                             (row - image.rows.first) * image.rows.stride +
                             (column - image.columns.first) * image.columns.stride
                       : nullptr;
        };
        const char *partials = place_in(p.images.partials, top + y + SIZE - 1 - adjoint.rows.lead,
                                        left + x - adjoint.columns.lead);
#pragma unroll
        for (int m = 0; m < RL_PARTIALS; m++)
            if (partials && has_partial(m))
                prefetch_line(partials + m * p.images.partial_stride);
#pragma unroll
        for (const rl_image &image : p.images.pixels)
            if (const char *pixel = place_in(image, top + y - adjoint.rows.padding,
                                             left + x - adjoint.columns.padding);
                pixel && x < columns)
                prefetch_line(pixel);
    }

    /* At any stride: adds the block's rows of the grid from y on. */
    template <int COUNT>
    __device__ void add(Moments<T> (&totals)[COUNT], int64_t z, int y, int64_t x, T weight) const {
        if (p.params.rows.stride == 1 && p.images.partials.rows.stride <= INT32_MAX) {
            Moments<T> partials[COUNT] = {};
            load(partials, z, y, x);
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                totals[i].add(weight, partials[i]);
            return;
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const int64_t row = rl_window_on_grid(&p.params.rows, top - adjoint.rows.lead + y + i);
            if (row < 0 || y + i >= rows + p.params.rows.size - 1)
                continue;
            const char *source = address_of(p.images.partials, channel, z, row, x);
            Moments<T> partials;
#pragma unroll
            for (int m = 0; m < RL_PARTIALS; m++)
                partials.at[m] =
                    has_partial(m)
                        ? __ldg(reinterpret_cast<const T *>(source + m * p.images.partial_stride))
                        : 0;
            if (adjoint.weights.data)
                partials.set(load_float<T>(address_of(adjoint.weights, channel, z, row, x),
                                           adjoint.weights.type),
                             partials);
            totals[i].add(weight, partials);
        }
    }

    template <int COUNT>
    __device__ void add_coarse(T (&values)[COUNT], const rl_image &coarse, int y) const {
        const int64_t z = rl_coarse_index(&p.params.slices, slice - adjoint.slices.padding);
        const int64_t x =
            rl_coarse_index(&p.params.columns, left + threadIdx.x - adjoint.columns.padding);
        if (z < 0 || x < 0)
            return;
        /* The row `first` may be padding, and is the `odd`th of its pair. */
        const int64_t first = top + y - adjoint.rows.padding,
                      place = first + (p.params.rows.length & 1);
        const int low = (int)rl_max(-first, 0), odd = (int)(place & 1);
        const int end = (int)rl_min(p.params.rows.length - first, rows - y);
        const char *source = address_of(coarse, channel, z, coarse.rows.first, x) +
                             ((place >> 1) - coarse.rows.first) * coarse.rows.stride;
        T shares[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            shares[i] = i >= low && i < end ? __ldg(reinterpret_cast<const T *>(
                                                  source + (i + odd) / 2 * coarse.rows.stride))
                                            : 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = fma((T)adjoint.coarse_share, shares[i], values[i]);
    }

    /* Every thread calls it. The runs' first row is the block's row y. */
    template <int ROWS, int RUN>
    __device__ void finish(const ColumnSums<T, ROWS, RUN> &sums, const Moments<T> (&run)[RUN],
                           bool has_run, int y) const {
        sums.put_run(run, has_run);
        const bool has_column = (int)threadIdx.x < columns;
        Pair<T> pairs[ROWS] = {};
        if (has_column) {
            const Column<T> column = Column<T>(p, left + threadIdx.x - adjoint.columns.padding)
                                         .in_slice(slice - adjoint.slices.padding);
            PlainRows(p, column.is_simple(), top - adjoint.rows.padding, rows)
                .load(pairs, column, y);
        }
        __syncthreads();
#pragma unroll 1
        for (int which = 0; has_column && which < p.images.partial_count - RL_FOR_A; which++) {
            T values[ROWS];
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                const Moments<T> own = sums.get(i, threadIdx.x);
                const T s = pairs[i].a + pairs[i].b + numbers<T>(p).sum_offset,
                        d = pairs[i].a - pairs[i].b;
                const T rest = fma(s, own.at[RL_BY_S], which ? own.at[RL_FOR_B] : own.at[RL_FOR_A]);
                values[i] = scale * fma(which ? -d : d, own.at[RL_BY_D], rest);
            }
            if (adjoint.coarse[which].data)
                add_coarse(values, adjoint.coarse[which], y);
            store(values, adjoint.gradients[which], y);
        }
    }

    template <int COUNT>
    __device__ void store(const T (&values)[COUNT], const rl_image &gradient, int y) const {
        const int64_t stride = gradient.rows.stride;
        const auto store_as = [&](auto type, int count) {
            char *target = address_of(gradient, channel, slice, top + y, left + threadIdx.x);
#pragma unroll
            for (int i = 0; i < COUNT; i++, target += stride)
                if (i < count)
                    *reinterpret_cast<decltype(type) *>(target) = (decltype(type))values[i];
        };
        if (gradient.type == TYPE_OF<T> && y + COUNT <= rows)
            store_as(T(), COUNT);
        else if (gradient.type == RIDGE_F32)
            store_as(0.0F, rows - y);
        else
            store_as(0.0, rows - y);
    }
};

/* The first turn only fills the ring, and starts a row early so that each later one is whole. */
template <typename T, int SIZE, bool IS_VOLUME> DEVICE void backward_tuned(const Backward &both) {
    const T *down = numbers<T>(both.forward).weights, *across = down + SIZE;
    const Outputs<T> block(both, IS_VOLUME);
    const ColumnSums<T, SIZE, SIZE> sums(block.columns);
    const int64_t x = block.window_column(threadIdx.x);
    const bool has_windows = (int)(threadIdx.x / WARP * WARP) < block.columns + SIZE - 1;
    Ring<T, SIZE> ring;
#pragma unroll 1
    for (int y = -SIZE; y < block.rows; y += SIZE) {
        Moments<T> column[SIZE] = {};
        if (has_windows && !IS_VOLUME)
            block.load(column, 0, y + SIZE - 1, x);
        if (!IS_VOLUME)
            block.template prefetch<SIZE>(y + SIZE);
#pragma unroll 1
        for (int k = 0; has_windows && IS_VOLUME && k < block.p.params.slices.size; k++) {
            const int64_t z = block.window_slice(k);
            if (z < 0)
                continue;
            Moments<T> slice[SIZE] = {};
            block.load(slice, z, y + SIZE - 1, x);
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                column[i].add(block.slice_weight(k), slice[i]);
        }
        __syncthreads();
        if (has_windows)
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                sums.put(i, threadIdx.x, ring.add(i, down, column[i]));
        if (y < 0)
            continue;
        __syncthreads();
        const bool has_run = sums.row < SIZE;
        Moments<T> run[SIZE] = {};
        if (has_run)
            sums.template add_across<SIZE>(run, across, 0);
        block.finish(sums, run, has_run, y);
    }
}

template <typename T> DEVICE void backward_general(const Backward &both) {
    const Outputs<T> block(both, true);
    const GeneralSums<T> sums;
    for (int y = 0; y < block.rows; y += GENERAL_ROWS) {
        Moments<T> run[GENERAL_RUN] = {};
        const auto column_at = [&](int x) { return block.window_column(x); };
        add_any_window(block.p, sums, run, column_at,
                       [&](Moments<T>(&totals)[GENERAL_ROWS], int64_t x, int row, T weight) {
#pragma unroll 1
                           for (int k = 0; x >= 0 && k < block.p.params.slices.size; k++) {
                               const int64_t z = block.window_slice(k);
                               if (z >= 0)
                                   block.add(totals, z, y + row, x, weight * block.slice_weight(k));
                           }
                       });
        block.finish(sums, run, true, y);
    }
}

#define TUNED(size, type, T)                                                                       \
    KERNEL(ssim_backward_##size##_##type, Backward, RL_SSIM_THREADS, RL_SSIM_RESIDENT(size, T)) {  \
        backward_tuned<T, size, false>(p);                                                         \
    }
RL_SSIM_TUNED_LOSSES(TUNED)

#define TUNED_VOLUME(size, type, T)                                                                \
    KERNEL(ssim_volume_backward_##size##_##type, Backward, RL_SSIM_THREADS,                        \
           RL_SSIM_RESIDENT_VOLUME(size, T)) {                                                     \
        backward_tuned<T, size, true>(p);                                                          \
    }
RL_SSIM_TUNED_VOLUMES(TUNED_VOLUME)

KERNEL(ssim_backward_general_f32, Backward, RL_SSIM_THREADS, 4) {
    backward_general<float>(p);
}

KERNEL(ssim_backward_general_f64, Backward, RL_SSIM_THREADS, 2) {
    backward_general<double>(p);
}
