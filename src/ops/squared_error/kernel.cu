/* A block of threads for each partial sum. */
#include "ops/squared_error/squared_error.h"
#include "window/tile.cuh"

KERNEL(sum_squares, rl_squares, RL_SQUARES_THREADS, 4) {
    int64_t offsets[3];
    const int count = (int)rl_locate_block(&p, blockIdx.x, offsets);
    const char *a = p.a + offsets[0], *b = p.b + offsets[1];
    const int64_t a_stride = p.strides[0][p.axes - 1], b_stride = p.strides[1][p.axes - 1];
    await_earlier_work();
    double sum = 0;
    with_pixel_type<double>(p.type, [&](auto pixel) {
        using Pixel = decltype(pixel);
#pragma unroll 8
        for (int i = threadIdx.x; i < count; i += RL_SQUARES_THREADS) {
            const double difference =
                (double)__ldg(reinterpret_cast<const Pixel *>(a + i * a_stride)) -
                __ldg(reinterpret_cast<const Pixel *>(b + i * b_stride));
            sum = fma(difference, difference, sum);
        }
    });
    double *of_warps = shared_memory<double>();
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x)
        return;
    for (int warp = 1; warp < RL_SQUARES_THREADS / WARP; warp++)
        sum += of_warps[warp];
    *reinterpret_cast<double *>(p.sums + offsets[2]) = sum;
}
