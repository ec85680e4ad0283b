/* Atomics on one address take turns. */
#include "cases.cuh"

constexpr int COUNT = 1 << 24, BINS = 64, BLOCKS = 1024;

__global__ void add_up(const float *values, int count, float *total) {
    const int i = thread_index();
    if (i < count)
        atomicAdd(total, roundf(values[i]));
}

__global__ void add_up_by_blocks(const float *values, int count, float *total) {
    float sum = 0;
    for (int i = thread_index(); i < count; i += BLOCKS * BLOCK)
        sum += roundf(values[i]);
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

CASE(total) {
    const int count = COUNT / 8;
    float *values = random_floats(count), *total = zeros(1);
    return {[=] {
                cudaMemsetAsync(total, 0, sizeof *total);
                if (is_slow)
                    add_up<<<count / BLOCK, BLOCK>>>(values, count, total);
                else
                    add_up_by_blocks<<<BLOCKS, BLOCK>>>(values, count, total);
            },
            total, 1};
}

__global__ void count_bins(const float *values, float *bins) {
    for (int i = thread_index(); i < COUNT; i += BLOCKS * BLOCK)
        atomicAdd(&bins[int(values[i] * BINS)], 1.0f);
}

__global__ void count_bins_in_shared(const float *values, float *bins) {
    __shared__ int counts[BINS];
    if (threadIdx.x < BINS)
        counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = thread_index(); i < COUNT; i += BLOCKS * BLOCK)
        atomicAdd(&counts[int(values[i] * BINS)], 1);
    __syncthreads();
    if (threadIdx.x < BINS)
        atomicAdd(&bins[threadIdx.x], float(counts[threadIdx.x]));
}

CASE(histogram) {
    float *values = random_floats(COUNT), *bins = zeros(BINS);
    const auto kernel = is_slow ? count_bins : count_bins_in_shared;
    return {[=] { kernel<<<BLOCKS, BLOCK>>>(values, bins); }, bins, BINS};
}
