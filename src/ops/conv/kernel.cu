/* A block loads a tile of pixels into shared memory, sums its outputs in registers, and writes
 * them back through the tile so that the stores are coalesced. */
#include "ops/conv/sums.cuh"

using Parameters = rl_conv_parameters;

/* The block's outputs, and the image plane that they come from. */
struct Tile {
    Patch out;
    char *source;

    __device__ Tile(const Parameters &p, int width, int height) {
        unsigned across = blockIdx.x, channel = 0;
        if (p.channels > 1) {
            channel = across % p.channels;
            across /= p.channels;
        }
        const int x = across * width, y = blockIdx.y * height;
        out = {plane_of(p.out, blockIdx.z, channel), p.first_row + y, p.first_column + x,
               min(height, p.rows - y), min(width, p.columns - x)};
        source = plane_of(p.image, blockIdx.z, channel);
    }

    /* The pixels under a block of weights that starts at the kernel's row i and column j. */
    __device__ Patch under(const Parameters &p, int i, int j, int rows, int columns) const {
        return {source, out.row - p.above + i, out.column - p.left + j, out.rows + rows - 1,
                out.columns + columns - 1};
    }
};

template <typename T> DEVICE const T *inline_weights(const Parameters &p) {
    return reinterpret_cast<const T *>(&p.inline_weights);
}

template <typename T> DEVICE const T *any_weights(const Parameters &p) {
    return p.weights ? static_cast<const T *>(p.weights) : inline_weights<T>(p);
}

template <typename T, int COLUMNS, bool SQUARE> DEVICE void convolve_tuned(const Parameters &p) {
    constexpr int THREADS = RL_CONV_TUNED_THREADS;
    constexpr int PITCH = RL_CONV_TUNED_PITCH(COLUMNS, sizeof(T)) / sizeof(T);
    constexpr int UNROLL = SQUARE ? COLUMNS + Sums<T>::ROWS - 1 : 1;
    const int rows = SQUARE ? COLUMNS : p.kernel_rows;
    T *pixels = shared_memory<T>();
    const Tile tile(p, Sums<T>::WIDTH, RL_CONV_TUNED_TILE_ROWS);
    await_earlier_work();
    admit_later_work();
    load_tile<T, THREADS, PITCH>(pixels, p.image, tile.under(p, 0, 0, rows, COLUMNS));
    sync_copies();
    Sums<T> sums;
    sums.template add<COLUMNS, PITCH, (COLUMNS + 1) / 2 * 2, UNROLL>(
        pixels + Sums<T>::template corner<PITCH>(), inline_weights<T>(p), rows);
    sums.template publish<PITCH>(pixels);
    store_tile<T, THREADS, Sums<T>::WIDTH, PITCH>(p.out, tile.out, pixels, p.rounds_away);
}

template <typename T> DEVICE void convolve_general(const Parameters &p) {
    constexpr int BLOCK_COLUMNS = RL_CONV_BLOCK_BYTES / sizeof(T);
    constexpr int PITCH = Sums<T>::WIDTH + BLOCK_COLUMNS;
    T *pixels = shared_memory<T>();
    T *block = pixels + (RL_CONV_TILE_ROWS + p.block_rows - 1) * PITCH;
    const Tile tile(p, Sums<T>::WIDTH, RL_CONV_TILE_ROWS);
    await_earlier_work();
    Sums<T> sums;
    for (int i = 0; i < p.kernel_rows; i += p.block_rows)
        for (int j = 0; j < p.kernel_columns; j += BLOCK_COLUMNS) {
            const int rows = min(p.block_rows, p.kernel_rows - i);
            const int columns = min(BLOCK_COLUMNS, p.kernel_columns - j);
            __syncthreads();
            load_tile<T, RL_CONV_THREADS, PITCH>(pixels, p.image,
                                                 tile.under(p, i, j, rows, columns));
            const T *weights = any_weights<T>(p) + i * p.kernel_columns + j;
            for (int k = threadIdx.x; k < rows * BLOCK_COLUMNS; k += RL_CONV_THREADS)
                if (k % BLOCK_COLUMNS < columns)
                    block[k] = weights[k / BLOCK_COLUMNS * p.kernel_columns + k % BLOCK_COLUMNS];
            sync_copies();
            sums.template add_any<PITCH, BLOCK_COLUMNS>(pixels + Sums<T>::template corner<PITCH>(),
                                                        block, rows, columns);
        }
    sums.template publish<PITCH>(pixels);
    store_tile<T, RL_CONV_THREADS, Sums<T>::WIDTH, PITCH>(p.out, tile.out, pixels, p.rounds_away);
}

/* The vertical pass of a separable kernel. A thread takes a few rows of three columns, with
 * neighbouring threads on neighbouring columns, and slides down them. */
template <typename T, int PITCH> struct ColumnSums {
    static constexpr int COLUMNS = 3, ACROSS = Sums<T>::WIDTH / COLUMNS, GROUP = 8;
    static constexpr int ROWS = RL_CONV_TILE_ROWS * ACROSS / RL_CONV_THREADS;

    T at[ROWS][COLUMNS] = {};
    const int top = threadIdx.x / ACROSS * ROWS, left = threadIdx.x % ACROSS;

    __device__ void add(const T *tile, const T *weights, int taps) {
        for (int first = 0; first < taps; first += GROUP)
#pragma unroll
            for (int x = 0; x < COLUMNS; x++) {
                /* Rows past the tile's end feed only sums that are never stored. */
                const auto pixel = [&](int y) {
                    return tile[min(top + first + y, RL_CONV_TILE_ROWS - 1) * PITCH + left +
                                x * ACROSS];
                };
                T window[ROWS + GROUP - 1];
#pragma unroll
                for (int y = 0; y < ROWS + GROUP - 1; y++)
                    window[y] = pixel(y);
#pragma unroll
                for (int i = 0; i < GROUP; i++)
                    if (first + i < taps)
#pragma unroll
                        for (int y = 0; y < ROWS; y++)
                            at[y][x] = fma(weights[first + i], window[y + i], at[y][x]);
            }
    }

    __device__ void publish(T *tile) const {
        __syncthreads();
#pragma unroll
        for (int y = 0; y < ROWS; y++)
#pragma unroll
            for (int x = 0; x < COLUMNS; x++)
                tile[(top + y) * PITCH + left + x * ACROSS] = at[y][x];
        __syncthreads();
    }
};

/* Each block of a separable kernel is separable too: its horizontal sums replace the pixels in
 * the tile, and the vertical pass adds them up. */
template <typename T> DEVICE void convolve_separable(const Parameters &p) {
    constexpr int BLOCK_COLUMNS = RL_CONV_SEPARABLE_COLUMNS;
    constexpr int PITCH = Sums<T>::WIDTH + BLOCK_COLUMNS;
    T *pixels = shared_memory<T>();
    T *row = pixels + RL_CONV_TILE_ROWS * PITCH, *column = row + BLOCK_COLUMNS;
    const Tile tile(p, Sums<T>::WIDTH, p.tile_rows);
    const T *weights = any_weights<T>(p);
    const int thread = threadIdx.x;
    await_earlier_work();
    ColumnSums<T, PITCH> vertical;
    for (int i = 0; i < p.kernel_rows; i += p.block_rows) {
        const int rows = min(p.block_rows, p.kernel_rows - i);
        Sums<T> horizontal;
        for (int j = 0; j < p.kernel_columns; j += BLOCK_COLUMNS) {
            const int columns = min(BLOCK_COLUMNS, p.kernel_columns - j);
            __syncthreads();
            load_tile<T, RL_CONV_THREADS, PITCH>(pixels, p.image,
                                                 tile.under(p, i, j, rows, columns));
            if (thread < columns)
                row[thread] = weights[p.kernel_rows + j + thread];
            if (thread < rows)
                column[thread] = weights[i + thread];
            sync_copies();
            horizontal.template add_any<PITCH, 0>(pixels + Sums<T>::template corner<PITCH>(), row,
                                                  1, columns);
        }
        horizontal.template publish<PITCH>(pixels);
        if (vertical.top < tile.out.rows)
            vertical.add(pixels, column, rows);
    }
    vertical.publish(pixels);
    store_tile<T, RL_CONV_THREADS, Sums<T>::WIDTH, PITCH>(p.out, tile.out, pixels, p.rounds_away);
}

#define BOTH_TYPES(name, threads, blocks, function, ...)                                           \
    KERNEL(conv_##name##_f32, Parameters, threads, blocks) {                                       \
        function<float, ##__VA_ARGS__>(p);                                                         \
    }                                                                                              \
    KERNEL(conv_##name##_f64, Parameters, threads, blocks) {                                       \
        function<double, ##__VA_ARGS__>(p);                                                        \
    }
#define TUNED(columns) BOTH_TYPES(columns, RL_CONV_TUNED_THREADS, 6, convolve_tuned, columns, false)
#define SQUARE(size, type, T)                                                                      \
    KERNEL(conv_square_##size##_##type, Parameters, RL_CONV_TUNED_THREADS, 9) {                    \
        convolve_tuned<T, size, true>(p);                                                          \
    }

RL_CONV_TUNED_WIDTHS(TUNED)
RL_CONV_SQUARES(SQUARE)
BOTH_TYPES(general, RL_CONV_THREADS, 3, convolve_general)
BOTH_TYPES(separable, RL_CONV_THREADS, 2, convolve_separable)
