/* A block of windows: its pivots, the formula of blocks.h, and its totals. */
#ifndef RL_OPS_SSIM_BLOCK_CUH
#define RL_OPS_SSIM_BLOCK_CUH

#include "ops/ssim/pixels.cuh"
#include "ops/ssim/sums.cuh"

template <typename T> struct Block {
    const Parameters &p;
    decltype(numbers<T>(p)) n = numbers<T>(p);
    rl_ssim_span rows, columns, slices;
    Pair<T> pivot;
    T counted_offset;                   /* That of d, times the luminance. */
    T offset[2], slope[2], floor_d, c2; /* Arrays are for s and d. */
    T loss = 0, error = 0, square = 0;

    __device__ Block(const Parameters &p, bool is_volume) : p(p) {
        rows = rl_ssim_span_of(&p.params.rows, block_row(p));
        columns = rl_ssim_span_of(&p.params.columns, block_column(p));
        slices = is_volume ? rl_ssim_span_of(&p.params.slices, block_slice(p))
                           : rl_ssim_span{0, 0, 0, 1, 1, 0, 1};
        await_earlier_work();
        const Column<T> column(p, columns.pivot);
        Pair<T> middle[1];
        (is_volume ? column.in_slice(slices.pivot) : column).load(middle, rows.pivot, 1, 0);
        pivot = {fabs(middle->a) < INFINITY ? middle->a : 0,
                 fabs(middle->b) < INFINITY ? middle->b : 0};
        for (int which = 0; which < 2; which++) {
            offset[which] = (T)shift(which).offset;
            slope[which] = (T)shift(which).slope;
        }
        counted_offset = n.luminance * offset[1];
        c2 = (T)(p.params.c2 + shift(0).floor);
        floor_d = (T)shift(1).floor;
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

    __device__ void add_error(Pair<T> pair) {
        error = fma(pair.a - pair.b, pair.a - pair.b, error);
    }

    __device__ T variance(const Moments<T> &sums, int which) const {
        const T mean = sums.at[RL_MEAN_S + which];
        return fma(mean, fma(n.rounded_excess, mean, slope[which]),
                   fma(-mean, mean, sums.at[RL_SQUARE_S + which]));
    }

    /* The squares start from the constants that their variances need. */
    template <int RUN> __device__ void start(Moments<T> (&windows)[RUN]) const {
#pragma unroll
        for (Moments<T> &window : windows)
            window = {{0, 0, c2, floor_d}};
    }

    struct Terms {
        T ms, md, md2, vd, a, b;
        T reciprocal; /* Of a b. */
    };

    __device__ Terms terms_of(const Moments<T> &sums) const {
        const T ms = sums.at[RL_MEAN_S] + offset[0], md = sums.at[RL_MEAN_D] + offset[1];
        const T counted = fma(n.luminance, sums.at[RL_MEAN_D], counted_offset);
        const T vd = fmax(variance(sums, 1), n.least_variance), md2 = counted * counted;
        const T a = fma(ms, ms, md2 + n.c1), b = variance(sums, 0) + vd;
        if constexpr (sizeof(T) == 4)
            return {ms, md, md2, vd, a, b, quick_reciprocal(a * b)};
        else
            return {ms, md, md2, vd, a, b, 1 / (a * b)};
    }

    /* Half the loss is the product of the two. */
    DEVICE Pair<T> half_loss(const Terms &t) {
        return {fma(t.md2, t.b, t.vd * fma((T)-2, t.md2, t.a)), t.reciprocal};
    }

    /* As find_partials in formula.h. */
    __device__ Moments<T> partials_of(const Terms &t) const {
        const T over_a = t.b * t.reciprocal, over_b = t.a * t.reciprocal;
        const T u = t.md2 * over_a, v = t.vd * over_b;
        const T first = fma((T)-8, u, (T)4) * over_b, second = fma((T)-8, v, (T)4) * over_a;
        const T by_s = first * v, by_d = by_s - first;
        const T for_s = t.ms * fma(-n.centring, by_s, second * u);
        const T for_d = t.md * fma(-n.centring, by_d, second * (u - n.luminance));
        return {{by_s, by_d, for_s + for_d, for_s - for_d}};
    }

    /* Counts the windows of a run in the block's row y that `wanted` has a bit for. The first of
     * them is in the block's column x. With PARTIALS, those then take the place of the sums. */
    template <bool PARTIALS, int RUN>
    __device__ void finish(Moments<T> (&windows)[RUN], unsigned wanted, int y, int x) {
        Pair<T> halves[RUN];
        T sum = 0;
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const Terms terms = terms_of(windows[i]);
            halves[i] = half_loss(terms);
            if (wanted >> i & 1) {
                sum = fma(halves[i].a, halves[i].b, sum);
                square = fmax(square, windows[i].at[RL_SQUARE_S] + windows[i].at[RL_SQUARE_D]);
            }
            if (PARTIALS)
                windows[i] = partials_of(terms);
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
            store_float(target, map.type, fma(-2 * halves[i].a, halves[i].b, (T)1));
            target += map.columns.stride;
        }
    }

    /* Every thread calls it. The runs' first row is the block's row `top`. */
    template <int ROWS, int RUN>
    __device__ void store_partials(const ColumnSums<T, ROWS, RUN> &sums,
                                   const Moments<T> (&run)[RUN], bool has_run, int top,
                                   unsigned stride) const {
        sums.put_run(run, has_run);
        __syncthreads();
        if (threadIdx.x % stride || threadIdx.x / stride >= (unsigned)columns.windows)
            return;
        const rl_image &image = p.images.partials;
        char *target =
            address_in(image, rows.first_window + top, columns.first_window + threadIdx.x / stride);
        const bool has_both = p.images.partial_count > RL_FOR_B;
        const auto store = [&](bool is_whole) {
#pragma unroll
            for (int y = 0; y < ROWS; y++, target += image.rows.stride) {
                const Moments<T> partials = sums.get(y, threadIdx.x);
                char *place = target;
#pragma unroll
                for (int m = 0; m < RL_PARTIALS; m++, place += p.images.partial_stride)
                    if (is_whole ? m < RL_FOR_B
                                 : (unsigned)(top + y) < (unsigned)rows.windows &&
                                       (m < RL_FOR_B || has_both))
                        *reinterpret_cast<T *>(place) = partials.at[m];
            }
        };
        if (top >= 0 && top + ROWS <= rows.windows && !has_both)
            store(true);
        else
            store(false);
    }

    __device__ char *address_in(const rl_image &image, int64_t y, int64_t x) const {
        return plane_of(image, blockIdx.z, block_channel(p)) +
               (slices.first_window - image.slices.first) * image.slices.stride +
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
        *reinterpret_cast<rl_ssim_sums *>(
            address_in(p.images.sums, block_row(p), block_column(p))) = total;
    }
};

#endif
