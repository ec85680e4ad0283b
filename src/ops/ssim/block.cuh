/* A block of windows: its pivots, the formula of blocks.h, and its totals. */
#ifndef RL_OPS_SSIM_BLOCK_CUH
#define RL_OPS_SSIM_BLOCK_CUH

#include "ops/ssim/pixels.cuh"

template <typename T> struct Moments {
    T at[RL_MOMENTS];

    __device__ void set(T weight, const Moments &other) {
#pragma unroll
        for (int m = 0; m < RL_MOMENTS; m++)
            at[m] = weight * other.at[m];
    }

    __device__ void add(T weight, const Moments &other) {
#pragma unroll
        for (int m = 0; m < RL_MOMENTS; m++)
            at[m] = fma(weight, other.at[m], at[m]);
    }
};

/* ROWS rows of sums down the columns, in shared memory. Each thread fills one column, and then
 * reads a run of RUN windows in one row. */
template <typename T, int ROWS, int RUN> struct ColumnSums {
    static constexpr int PITCH = RL_SSIM_PITCH(ROWS, RUN), PLANE = RL_SSIM_SHARED_SUMS(ROWS, RUN);
    static constexpr int RUNS = RL_SSIM_THREADS / ROWS, LENGTH = Packet<T>::length;

    /* The few threads left over have a row past the last. */
    const int row = threadIdx.x / RUNS, left = threadIdx.x % RUNS * RUN;

    __device__ void put(int y, const Moments<T> &sums) const {
#pragma unroll
        for (int m = 0; m < RL_MOMENTS; m += LENGTH) {
            Packet<T> packet;
#pragma unroll
            for (int k = 0; k < LENGTH; k++)
                packet.at[k] = sums.at[m + k];
            shared_memory<Packet<T>>()[m / LENGTH * PLANE + y * PITCH + threadIdx.x] = packet;
        }
    }

    __device__ Moments<T> get(int x) const {
        Moments<T> sums;
#pragma unroll
        for (int m = 0; m < RL_MOMENTS; m += LENGTH) {
            const Packet<T> packet =
                shared_memory<Packet<T>>()[m / LENGTH * PLANE + row * PITCH + left + x];
#pragma unroll
            for (int k = 0; k < LENGTH; k++)
                sums.at[m + k] = packet.at[k];
        }
        return sums;
    }

    /* Adds TAPS neighbouring weights, the first of which stands `first` columns into the window. */
    template <int TAPS>
    __device__ void add_across(Moments<T> (&windows)[RUN], const T *weights, int first) const {
#pragma unroll
        for (int x = 0; x < RUN + TAPS - 1; x++) {
            const Moments<T> column = get(first + x);
#pragma unroll
            for (int j = 0; j < TAPS; j++)
                if (x >= j && x - j < RUN)
                    windows[x - j].add(weights[first + j], column);
        }
    }
};

template <typename T> struct Block {
    const Parameters &p;
    rl_ssim_span rows, columns;
    Pair<T> pivot;
    T offset[2], slope[2], floor_d, c2; /* Arrays are for s and d. */
    T loss = 0, error = 0, square = 0;

    __device__ explicit Block(const Parameters &p) : p(p) {
        rows = rl_ssim_span_of(&p.params.rows, block_row());
        columns = rl_ssim_span_of(&p.params.columns, block_column());
        await_earlier_work();
        pivot = pair_at<T>(p, rows.pivot, columns.pivot);
        pivot = {fabs(pivot.a) < INFINITY ? pivot.a : 0, fabs(pivot.b) < INFINITY ? pivot.b : 0};
        for (int which = 0; which < 2; which++) {
            offset[which] = (T)shift(which).offset;
            slope[which] = (T)shift(which).slope;
        }
        c2 = (T)(p.params.c2 + shift(0).floor);
        floor_d = (T)shift(1).floor;
    }

    __device__ int64_t block_row() const {
        return p.first_block_row + blockIdx.y;
    }

    __device__ int64_t block_column() const {
        return p.first_block_column + blockIdx.x / p.channels;
    }

    __device__ rl_ssim_shift shift(int which) const {
        return rl_ssim_shift_of(&p.params, which ? pivot.a - pivot.b
                                                 : (double)pivot.a + pivot.b + p.params.sum_offset);
    }

    /* Threads beyond the block's last column read that one. */
    __device__ Column<T> column(int x) const {
        return Column<T>(p, columns.first_pixel + min(x, columns.pixels - 1));
    }

    __device__ Moments<T> moments_of(Pair<T> pair) const {
        const T s = (pair.a - pivot.a) + (pair.b - pivot.b);
        const T d = (pair.a - pair.b) - (pivot.a - pivot.b);
        return {{s, d, s * s, d * d}};
    }

    DEVICE bool owns(const rl_ssim_span &span, int index) {
        return (unsigned)(index - span.first_owned) < (unsigned)span.owned;
    }

    __device__ void add_error(Pair<T> pair) {
        error = fma(pair.a - pair.b, pair.a - pair.b, error);
    }

    __device__ T variance(const Moments<T> &sums, int which) const {
        const T mean = sums.at[RL_MEAN_S + which];
        return fma(mean, fma((T)p.params.rounded_excess, mean, slope[which]),
                   fma(-mean, mean, sums.at[RL_SQUARE_S + which]));
    }

    /* The squares start from the constants that their variances need. */
    template <int RUN> __device__ void start(Moments<T> (&windows)[RUN]) const {
#pragma unroll
        for (Moments<T> &window : windows)
            window = {{0, 0, c2, floor_d}};
    }

    /* Half the loss is the product of the two. */
    __device__ Pair<T> half_loss(const Moments<T> &sums) const {
        const T ms = sums.at[RL_MEAN_S] + offset[0], md = sums.at[RL_MEAN_D] + offset[1];
        const T vd = fmax(variance(sums, 1), (T)p.params.least_variance), md2 = md * md;
        const T a = fma(ms, ms, md2 + (T)p.params.c1), b = variance(sums, 0) + vd;
        const T top = fma(md2, b, vd * fma((T)-2, md2, a));
        if constexpr (sizeof(T) == 4)
            return {top, quick_reciprocal(a * b)};
        else
            return {top / (a * b), 1};
    }

    /* Counts the windows of a run in the block's row y that `wanted` has a bit for. The first of
     * them is in the block's column x. */
    template <int RUN>
    __device__ void finish(const Moments<T> (&windows)[RUN], unsigned wanted, int y, int x) {
        Pair<T> halves[RUN];
        T sum = 0;
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            halves[i] = half_loss(windows[i]);
            if (wanted >> i & 1) {
                sum = fma(halves[i].a, halves[i].b, sum);
                square = fmax(square, windows[i].at[RL_SQUARE_S] + windows[i].at[RL_SQUARE_D]);
            }
        }
        loss += sum;
        const rl_image &map = p.images.map;
        if (!map.data)
            return;
        char *target = address_in(map, rows.first_window + y, columns.first_window + x);
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            if (!(wanted >> i & 1))
                continue;
            const T value = fma(-2 * halves[i].a, halves[i].b, (T)1);
            if (map.type == RIDGE_F32)
                *reinterpret_cast<float *>(target) = (float)value;
            else
                *reinterpret_cast<double *>(target) = value;
            target += map.columns.stride;
        }
    }

    __device__ char *address_in(const rl_image &image, int64_t y, int64_t x) const {
        return plane_of(image, blockIdx.z, block_channel(p)) +
               (y - image.rows.first) * image.rows.stride +
               (x - image.columns.first) * image.columns.stride;
    }

    __device__ void write_totals() const {
        rl_ssim_sums total = {warp_sum(2 * (double)loss), warp_sum((double)error),
                              warp_reduce(square, [](T a, T b) { return fmax(a, b); })};
        rl_ssim_sums *warps = shared_memory<rl_ssim_sums>();
        __syncthreads();
        if (threadIdx.x % WARP == 0)
            warps[threadIdx.x / WARP] = total;
        __syncthreads();
        if (threadIdx.x)
            return;
        for (int i = 1; i < RL_SSIM_THREADS / WARP; i++)
            total = {total.loss + warps[i].loss, total.squared_error + warps[i].squared_error,
                     fmax(total.spread, warps[i].spread)};
        total.spread = rl_ssim_spread(total.spread - c2 - floor_d, shift(0), shift(1));
        *reinterpret_cast<rl_ssim_sums *>(address_in(p.images.sums, block_row(), block_column())) =
            total;
    }
};

#endif
