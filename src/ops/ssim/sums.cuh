/* Sliding sums of four values: down the columns in registers, and along the rows through shared
 * memory. The forward pass sums moments, and the backward pass partials. */
#ifndef RL_OPS_SSIM_SUMS_CUH
#define RL_OPS_SSIM_SUMS_CUH

#include "ops/ssim/pixels.cuh"

static_assert((int)RL_PARTIALS == RL_MOMENTS);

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

    int row, left; /* The threads left over have a row past the last. */

    /* A narrow block's runs go to few warps: the last, since the first ones sum its columns. */
    __device__ explicit ColumnSums(int columns = RUNS * RUN) {
        const unsigned thread = threadIdx.x ^ (RL_SSIM_THREADS - WARP),
                       runs = (columns + RUN - 1) / RUN;
        row = (int)(thread / runs);
        left = (int)(thread % runs) * RUN;
    }

    __device__ void put(int y, int x, const Moments<T> &sums) const {
#pragma unroll
        for (int m = 0; m < RL_MOMENTS; m += LENGTH) {
            Packet<T> packet;
#pragma unroll
            for (int k = 0; k < LENGTH; k++)
                packet.at[k] = sums.at[m + k];
            shared_memory<Packet<T>>()[m / LENGTH * PLANE + y * PITCH + x] = packet;
        }
    }

    __device__ Moments<T> get(int y, int x) const {
        Moments<T> sums;
#pragma unroll
        for (int m = 0; m < RL_MOMENTS; m += LENGTH) {
            const Packet<T> packet = shared_memory<Packet<T>>()[m / LENGTH * PLANE + y * PITCH + x];
#pragma unroll
            for (int k = 0; k < LENGTH; k++)
                sums.at[m + k] = packet.at[k];
        }
        return sums;
    }

    /* Puts each thread's run back, so that a warp can go on with neighbours in a row, and its
     * accesses to global memory coalesce. A barrier must follow. */
    __device__ void put_run(const Moments<T> (&run)[RUN], bool has_run) const {
        __syncthreads();
        if (has_run)
#pragma unroll
            for (int i = 0; i < RUN; i++)
                put(row, left + i, run[i]);
    }

    /* Adds TAPS neighbouring weights, the first of which stands `first` columns into the window. */
    template <int TAPS>
    __device__ void add_across(Moments<T> (&windows)[RUN], const T *weights, int first) const {
#pragma unroll
        for (int x = 0; x < RUN + TAPS - 1; x++) {
            const Moments<T> column = get(row, left + first + x);
#pragma unroll
            for (int j = 0; j < TAPS; j++)
                if (x >= j && x - j < RUN)
                    windows[x - j].add(weights[first + j], column);
        }
    }
};

/* A pixel is loaded once and feeds the SIZE windows above it, which are a ring of registers. One
 * turn of the ring yields SIZE rows. */
template <typename T, int SIZE> struct Ring {
    Moments<T> windows[SIZE] = {};

    /* Takes the turn's pixel i, and returns the window that it completes. */
    __device__ const Moments<T> &add(int i, const T *weights, const Moments<T> &pixel) {
#pragma unroll
        for (int k = SIZE - 1; k > 0; k--)
            windows[(i + SIZE - k) % SIZE].add(weights[k], pixel);
        windows[i].set(weights[0], pixel);
        return windows[(i + 1) % SIZE];
    }
};

constexpr int GENERAL_ROWS = RL_SSIM_GENERAL_ROWS, GENERAL_RUN = RL_SSIM_GENERAL_RUN;

template <typename T> using GeneralSums = ColumnSums<T, GENERAL_ROWS, GENERAL_RUN>;

/* Adds any window to a thread's run. One that is not separable is the sum of its rows, each of
 * which is. add_rows(totals, column_at(x), y, weight) adds the block's column x, at y rows into the
 * windows.
 */
template <typename T, typename ColumnAt, typename AddRows>
DEVICE void add_any_window(const rl_ssim_parameters &p, const GeneralSums<T> &sums,
                           Moments<T> (&windows)[GENERAL_RUN], ColumnAt column_at,
                           AddRows add_rows) {
    constexpr int TAPS = RL_SSIM_THREADS - RL_SSIM_GENERAL_COLUMNS, GROUP = 4;
    const T *weights = p.weights ? static_cast<const T *>(p.weights) : numbers<T>(p).weights;
    const int height = p.params.rows.size, width = p.params.columns.size;
    for (int i = 0; i < (p.separable ? 1 : height); i++)
        for (int j = 0; j < width; j += TAPS) {
            const auto column = column_at(j + threadIdx.x);
            Moments<T> totals[GENERAL_ROWS] = {};
#pragma unroll 1
            for (int k = 0; k < (p.separable ? height : 1); k++)
                add_rows(totals, column, i + k, p.separable ? weights[k] : 1);
            __syncthreads();
#pragma unroll
            for (int y = 0; y < GENERAL_ROWS; y++)
                sums.put(y, threadIdx.x, totals[y]);
            __syncthreads();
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
}

#endif
