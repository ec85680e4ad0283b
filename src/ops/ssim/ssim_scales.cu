/* What lies between the passes: halving the images, and scoring. */
#include "ops/ssim/halve.h"
#include "ops/ssim/launch.h"
#include "ops/ssim/scoring.h"
#include "window/pixelwise.cuh"

template <typename T> DEVICE void halve(const rl_halving_parameters &p) {
    const rl_halving &h = p.halving;
    const OwnPixels own(p.box);
    await_earlier_work();
    admit_later_work();
    if (!own.rows)
        return;
    const int64_t front = rl_fine_slice(&h, own.z), top = rl_fine_index(&h.fine[0].rows, own.y);
    const int64_t left = rl_fine_index(&h.fine[0].columns, own.x);
#pragma unroll 1
    for (int which = 0; which < 2; which++) {
        const rl_image &fine = h.fine[which], &coarse = h.coarse[which];
        T sums[RL_PIXELWISE_RUN] = {};
        with_stored_type(fine.type, [&](auto pixel, auto widen) {
#pragma unroll 1
            for (int64_t z = max(front, (int64_t)0); z < front + h.slices; z++) {
                const char *row =
                    address_of(fine, own.channel, z, top + 1, left + 1) - fine.rows.stride;
                decltype(pixel) values[2 * RL_PIXELWISE_RUN][2] = {};
#pragma unroll
                for (int i = 0; i < 2 * RL_PIXELWISE_RUN; i++, row += fine.rows.stride)
#pragma unroll
                    for (int j = 0; j < 2; j++)
                        if (i < 2 * own.rows && (i || top >= 0) && (!j || left >= 0))
                            values[i][j] = __ldg(reinterpret_cast<const decltype(pixel) *>(
                                row - j * fine.columns.stride));
#pragma unroll
                for (int i = 0; i < 2 * RL_PIXELWISE_RUN; i++)
                    sums[i / 2] += (T)widen(values[i][0]) + (T)widen(values[i][1]);
            }
        });
        char *target = address_of(coarse, own.channel, own.z, own.y, own.x);
#pragma unroll
        for (int i = 0; i < RL_PIXELWISE_RUN; i++, target += coarse.rows.stride)
            if (i < own.rows)
                *reinterpret_cast<T *>(target) = sums[i] * (T)(h.slices > 1 ? 0.125 : 0.25);
    }
}

KERNEL(ssim_halve_f32, rl_halving_parameters, RL_PIXELWISE_THREADS, 4) {
    halve<float>(p);
}

KERNEL(ssim_halve_f64, rl_halving_parameters, RL_PIXELWISE_THREADS, 3) {
    halve<double>(p);
}

/* Every thread of the warp calls it, and all of a plane's lanes get the result. */
DEVICE rl_ssim_sums merge_blocks(const rl_ssim_sums *blocks, int64_t count, int lanes) {
    rl_ssim_sums own = {};
#pragma unroll 8
    for (int64_t i = threadIdx.x & (lanes - 1); i < count; i += lanes)
        own = rl_ssim_merge(own, blocks[i]);
    for (int mask = lanes / 2; mask; mask /= 2)
        own = rl_ssim_merge(own, {__shfl_xor_sync(~0U, own.loss, mask),
                                  __shfl_xor_sync(~0U, own.squared_error, mask),
                                  __shfl_xor_sync(~0U, own.spread, mask)});
    return own;
}

/* A block for each score. */
KERNEL(ssim_scoring, rl_scoring, RL_SCORING_THREADS, 1) {
    await_earlier_work();
    admit_later_work();
    const int64_t planes = p.images * p.channels;
    double sum = 0;
    for (int64_t first = 0; first < planes; first += blockDim.x / p.lanes) {
        const int64_t plane = first + threadIdx.x / p.lanes;
        const int64_t image = blockIdx.x * p.images + plane / p.channels;
        const int64_t channel = blockIdx.y * p.channels + plane % p.channels;
        rl_ssim_sums merged[RIDGE_MAX_SSIM_SCALES];
        merged[0] = {};
        for (int i = 0; i < p.scales; i++)
            merged[i] = merge_blocks(
                reinterpret_cast<const rl_ssim_sums *>(rl_of_plane(&p.sums[i], image, channel)),
                plane < planes ? p.blocks[i] : 0, p.lanes);
        if (plane < planes && threadIdx.x % p.lanes == 0)
            sum += rl_score_plane(&p, image, channel, merged);
    }
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0)
        shared_memory<double>()[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x || !p.scores.data)
        return;
    for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
        sum += shared_memory<double>()[warp];
    store_float(rl_of_plane(&p.scores, blockIdx.x, blockIdx.y), p.score_type, sum / (double)planes);
}

KERNEL(ssim_merge, rl_ssim_merge_parameters, WARP, 1) {
    static_assert(RL_SSIM_MERGE_LANES == WARP);
    await_earlier_work();
    const rl_ssim_sums own =
        merge_blocks(p.blocks + blockIdx.x * p.blocks_in_plane, p.blocks_in_plane, WARP);
    if (threadIdx.x == 0)
        p.planes[blockIdx.x] = own;
}
