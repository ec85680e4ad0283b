/* A separable kernel. Each thread sums down one column, straight from global memory. The sums
 * cross shared memory, and each thread then sums along a run of one row. Interleaved channels stay
 * side by side throughout, so neighbouring threads touch neighbouring bytes. */
#include "ops/conv/tile.cuh"
#include "window/column.cuh"

constexpr int THREADS = RL_SEPARABLE_THREADS, ROWS = RL_SEPARABLE_ROWS, RUN = RL_SEPARABLE_RUN;

/* Taps that share a window of registers. Most kernels have an odd number. */
template <typename T> constexpr int GROUP = 64 / sizeof(T) + 1;

/* Zero weights would spread a NaN, so the last group is not padded to a full one. */
template <typename T, int COUNT>
DEVICE void slide(T (&sums)[COUNT], const T (&window)[COUNT + GROUP<T> - 1], const T *weights,
                  int taps) {
#pragma unroll
    for (int j = 0; j < GROUP<T>; j++) {
        if (j >= taps)
            return;
        const T weight = weights[j];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums[i] = fma(weight, window[i + j], sums[i]);
    }
}

/* TOGETHER channels share the block. A LARGE kernel may not be inline, and its row may take several
 * rounds. */
template <typename T, int TOGETHER, bool LARGE>
DEVICE void convolve_separable(const Parameters &p) {
    constexpr int PITCH = RL_SEPARABLE_PITCH(sizeof(T));
    T *tile = shared_memory<T>();
    const int thread = threadIdx.x;
    const unsigned groups = (p.channels + TOGETHER - 1) / TOGETHER;
    const int left = blockIdx.x / groups * p.tile_columns;
    const int rows = min(ROWS, p.rows - grid_row() * ROWS);
    const int columns = min(p.tile_columns, p.columns - left);
    const int64_t top = p.first_row + grid_row() * ROWS;

    /* The thread's column while it sums down and stores, and its run while it sums across. */
    const int channel = blockIdx.x % groups * TOGETHER + thread % TOGETHER;
    const int x = channel < p.channels ? thread / TOGETHER : THREADS;
    const int run_x = thread / ROWS / TOGETHER * RUN;
    T *run = tile + thread % ROWS * PITCH + run_x * TOGETHER + thread / ROWS % TOGETHER;

    const T *down = LARGE && p.weights ? static_cast<const T *>(p.weights) : inline_weights<T>(p);
    const T *across = down + p.kernel_rows;
    await_earlier_work();
    admit_later_work();
    T outputs[RUN];
    for (int j = 0; j < (LARGE ? p.kernel_columns : 1); j += RL_SEPARABLE_TAPS) {
        const int taps =
            LARGE ? min((int)RL_SEPARABLE_TAPS, p.kernel_columns - j) : p.kernel_columns;
        /* Rows that only the tiles below need are read too, because that needs no test. */
        const int readable =
            x < columns + taps - 1 ? p.rows - grid_row() * ROWS + p.kernel_rows - 1 : 0;
        T sums[ROWS] = {};
#pragma unroll 1
        for (int i = 0; i < p.kernel_rows; i += GROUP<T>) {
            T window[ROWS + GROUP<T> - 1];
            load_column<1>(window, p.image, plane_of(p.image, blockIdx.z, channel),
                           top - p.above + i, p.first_column + left - p.left + j + x, readable - i);
            slide(sums, window, down + i, p.kernel_rows - i);
        }
        if (j) {
            __syncthreads();
        } else {
#pragma unroll
            for (T &output : outputs)
                output = 0;
        }
#pragma unroll
        for (int y = 0; y < ROWS; y++)
            tile[y * PITCH + thread] = sums[y];
        __syncthreads();
#pragma unroll 1
        for (int k = 0; k < taps; k += GROUP<T>) {
            /* What lies beyond the row's end feeds only sums that are never stored. */
            T window[RUN + GROUP<T> - 1];
#pragma unroll
            for (int i = 0; i < RUN + GROUP<T> - 1; i++)
                window[i] = run[(k + i) * TOGETHER];
            slide(outputs, window, across + j + k, taps - k);
        }
    }
    __syncthreads();
    if (run_x < columns)
#pragma unroll
        for (int i = 0; i < RUN; i++)
            run[i * TOGETHER] = outputs[i];
    __syncthreads();
    if (x >= columns)
        return;
    T column[ROWS];
#pragma unroll
    for (int y = 0; y < ROWS; y++)
        column[y] = tile[y * PITCH + thread];
    store_column<1>(p.out, plane_of(p.out, blockIdx.z, channel), top, p.first_column + left + x,
                    column, (1U << rows) - 1, p.rounds_away);
}

#define SEPARABLE(name, together, large)                                                           \
    KERNEL(conv_separable_##name##_f32, Parameters, THREADS, large ? 2 : 3) {                      \
        convolve_separable<float, together, large>(p);                                             \
    }                                                                                              \
    KERNEL(conv_separable_##name##_f64, Parameters, THREADS, large ? 1 : 2) {                      \
        convolve_separable<double, together, large>(p);                                            \
    }
SEPARABLE(1, 1, false)
SEPARABLE(3, 3, false)
SEPARABLE(4, 4, false)
SEPARABLE(large, 1, true)
