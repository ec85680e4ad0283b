/* A kernel's gradient. A thread takes one column of its block, and a few weights of one column of
 * the kernel at a time, which share the pixels that it loads. */
#include "ops/conv/gradient.h"
#include "window/column.cuh"
#include "window/pixelwise.cuh"

constexpr int TAPS = 8, ROWS = 16;

/* Leaves each of COUNT totals over the block in the thread of its number. */
template <typename T, int COUNT> DEVICE double block_sums(const T (&values)[COUNT]) {
    double *warps = shared_memory<double>(), total = 0;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < COUNT; k++) {
        const T sum = warp_sum(values[k]);
        if (threadIdx.x % WARP == 0)
            warps[threadIdx.x / WARP * COUNT + k] = sum;
    }
    __syncthreads();
    for (unsigned warp = 0; threadIdx.x < COUNT && warp < blockDim.x / WARP; warp++)
        total += warps[warp * COUNT + threadIdx.x];
    return total;
}

template <typename T> DEVICE void sum_block(const rl_kernel_gradient &p) {
    const unsigned channel = blockIdx.x % p.channels;
    const int64_t block_row = p.first_block_row + blockIdx.y;
    const int64_t block_column = p.first_block_column + blockIdx.x / p.channels;
    const int64_t top = block_row * p.block_rows,
                  x = block_column * RL_GRADIENT_COLUMNS + threadIdx.x;
    const int rows = x < p.out_gradient.columns.length
                         ? (int)rl_min(p.block_rows, p.out_gradient.rows.length - top)
                         : 0;
    double *sums =
        reinterpret_cast<double *>(address_of(p.sums, channel, 0, block_row, block_column));
    await_earlier_work();
    for (int i = 0; i < p.kernel_rows; i += TAPS)
        for (int j = 0; j < p.kernel_columns; j++) {
            T totals[TAPS] = {};
#pragma unroll 1
            for (int y = 0; y < rows; y += ROWS) {
                const int count = min(ROWS, rows - y);
                T gradient[ROWS], pixels[ROWS + TAPS - 1];
                load_column<1>(gradient, p.out_gradient,
                               plane_of(p.out_gradient, blockIdx.z, channel), top + y, x, count);
                load_column<1>(pixels, p.image, plane_of(p.image, blockIdx.z, channel),
                               top + y + i - p.above, x + j - p.left,
                               rows - y + p.kernel_rows - 1 - i);
#pragma unroll
                for (int row = 0; row < ROWS; row++)
                    if (row < count)
#pragma unroll
                        for (int k = 0; k < TAPS; k++)
                            totals[k] = fma(gradient[row], pixels[row + k], totals[k]);
            }
            const double total = block_sums(totals);
            if ((int)threadIdx.x < min(TAPS, p.kernel_rows - i))
                sums[(i + threadIdx.x) * p.kernel_columns + j] = total;
        }
}

KERNEL(conv_gradient_f32, rl_kernel_gradient, RL_GRADIENT_COLUMNS, 5) {
    sum_block<float>(p);
}

KERNEL(conv_gradient_f64, rl_kernel_gradient, RL_GRADIENT_COLUMNS, 3) {
    sum_block<double>(p);
}

KERNEL(conv_gradient_merge, rl_gradient_merge, RL_GRADIENT_MERGE_THREADS, 1) {
    await_earlier_work();
    double own[1] = {};
    for (int64_t block = threadIdx.x; block < p.blocks; block += RL_GRADIENT_MERGE_THREADS)
        own[0] += p.sums[(block * p.kernel_rows + blockIdx.y) * p.kernel_columns + blockIdx.x];
    const double total = block_sums(own);
    if (threadIdx.x == 0)
        store_float(p.gradient + blockIdx.y * p.strides[0] + blockIdx.x * p.strides[1], p.type,
                    total);
}
