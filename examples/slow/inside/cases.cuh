/* Each case is a slow kernel and its cure, which give the same result. */
#pragma once

#include "../example.cuh"

#include <functional>

constexpr int BLOCK = 256;

struct Work {
    std::function<void()> launch;
    const float *result;
    size_t count;
};

struct Case {
    const char *name;
    Work (*prepare)(bool is_slow);
};

inline std::vector<Case> cases;

#define CASE(name)                                                                                 \
    static Work name##_case(bool is_slow);                                                         \
    static const bool name##_is_listed = (cases.push_back({#name, name##_case}), true);            \
    static Work name##_case([[maybe_unused]] bool is_slow)

/* From 0 to 1. */
__host__ __device__ inline float noise(uint32_t seed) {
    seed *= 0x9e3779b9;
    seed = (seed ^ seed >> 15) * 0x85ebca6b;
    return ((seed ^ seed >> 13) >> 8) / 16777216.0f;
}

/* On the GPU: a matrix whose element (row, column) is noise(row * columns + column), stored by rows
 * or by columns. */
float *random_matrix(size_t rows, size_t columns, bool is_by_rows = true);

inline float *random_floats(size_t count) {
    return random_matrix(count, 1);
}

inline float *zeros(size_t count) {
    float *values = on_gpu<float>(count);
    check(cudaMemset(values, 0, count * sizeof *values));
    return values;
}

__device__ inline int thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* For the first lane. */
__device__ inline float warp_sum(float value) {
    for (int lanes = 16; lanes; lanes /= 2)
        value += __shfl_down_sync(~0u, value, lanes);
    return value;
}

/* For the first thread. */
__device__ inline float block_sum(float value) {
    __shared__ float sums[32];
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = value;
    __syncthreads();
    return threadIdx.x < 32 ? warp_sum(threadIdx.x < blockDim.x / 32 ? sums[threadIdx.x] : 0) : 0;
}
