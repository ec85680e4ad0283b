/* A warp runs every path that any of its lanes takes. */
#include "cases.cuh"

constexpr int COUNT = 1 << 22, STEPS = 200;

__device__ float evolve(float x, int kind) {
    x *= 0.5f;
    if (kind == 0) {
        for (int step = 0; step < STEPS; step++)
            x = x * 0.99f + 0.01f;
    } else if (kind == 1) {
        for (int step = 0; step < STEPS; step++)
            x = x * x + 0.2f;
    } else if (kind == 2) {
        for (int step = 0; step < STEPS; step++)
            x = 1 - 0.5f * x;
    } else {
        for (int step = 0; step < STEPS; step++)
            x = 0.6f - x * x;
    }
    return x;
}

__global__ void evolve_mixed(const float *in, float *out) {
    const int i = thread_index();
    out[i] = evolve(in[i], i % 4);
}

/* Each warp takes the elements of one kind. */
__global__ void evolve_by_kind(const float *in, float *out) {
    __shared__ float values[4][BLOCK / 4 + 8];
    const int i = thread_index(), kind = threadIdx.x / (BLOCK / 4);
    values[threadIdx.x % 4][threadIdx.x / 4] = in[i];
    __syncthreads();
    float &mine = values[kind][threadIdx.x % (BLOCK / 4)];
    mine = evolve(mine, kind);
    __syncthreads();
    out[i] = values[threadIdx.x % 4][threadIdx.x / 4];
}

CASE(kinds) {
    float *in = random_floats(COUNT), *out = zeros(COUNT);
    const auto kernel = is_slow ? evolve_mixed : evolve_by_kind;
    return {[=] { kernel<<<COUNT / BLOCK, BLOCK>>>(in, out); }, out, COUNT};
}

__device__ float refine(float x, const float *weights, int count) {
    for (int i = 0; i < count; i++)
        x = x * 0.5f + weights[i];
    return x;
}

__global__ void refine_some(const float *in, const float *weights, int count, float *out) {
    const int i = thread_index();
    float x = in[i];
    if (x > 0.88f)
        x = refine(x, weights, count);
    out[i] = x;
}

/* The block first gathers the elements that need the work. */
__global__ void refine_gathered(const float *in, const float *weights, int count, float *out) {
    __shared__ int chosen[4096], total;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    for (int i = blockIdx.x * 4096 + threadIdx.x; i < (blockIdx.x + 1) * 4096; i += BLOCK)
        if ((out[i] = in[i]) > 0.88f)
            chosen[atomicAdd(&total, 1)] = i;
    __syncthreads();
    for (int i = threadIdx.x; i < total; i += BLOCK)
        out[chosen[i]] = refine(in[chosen[i]], weights, count);
}

CASE(outliers) {
    float *in = random_floats(COUNT), *weights = random_floats(1000), *out = zeros(COUNT);
    return {[=] {
                if (is_slow)
                    refine_some<<<COUNT / BLOCK, BLOCK>>>(in, weights, 1000, out);
                else
                    refine_gathered<<<COUNT / 4096, BLOCK>>>(in, weights, 1000, out);
            },
            out, COUNT};
}
