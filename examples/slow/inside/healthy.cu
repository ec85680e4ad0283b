/* Kernels with nothing to cure, so both versions are the same. The cured `tile`, `dot` and
 * `histogram` are healthy too. */
#include "cases.cuh"

#include <cublas_v2.h>

constexpr int BODIES = 132 * 2 * BLOCK, SIDE = 4096;

__global__ void attract(const float4 *bodies, float *pull) {
    __shared__ float4 tile[BLOCK];
    const float4 own = bodies[thread_index()];
    float3 sum = {};
    for (int first = 0; first < BODIES; first += BLOCK) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
#pragma unroll 16
        for (const float4 other : tile) {
            const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            const float weight = other.w * inverse * inverse * inverse;
            sum = {sum.x + dx * weight, sum.y + dy * weight, sum.z + dz * weight};
        }
        __syncthreads();
    }
    pull[thread_index()] = norm3df(sum.x, sum.y, sum.z);
}

CASE(nbody) {
    float *bodies = random_matrix(BODIES, 4), *pull = zeros(BODIES);
    return {[=] { attract<<<BODIES / BLOCK, BLOCK>>>((const float4 *)bodies, pull); }, pull,
            BODIES};
}

__global__ void diffuse(const float *u, float *next) {
    const int i = (blockIdx.y * 8 + threadIdx.y + 1) * SIDE + blockIdx.x * 32 + threadIdx.x;
    next[i] = u[i] + 0.2f * (u[i - SIDE] + u[i + SIDE] + u[i - 1] + u[i + 1] - 4 * u[i]);
}

CASE(heat) {
    float *u = random_matrix(SIDE + 2, SIDE), *next = zeros((SIDE + 2) * SIDE);
    return {[=] { diffuse<<<dim3(SIDE / 32, SIDE / 8), dim3(32, 8)>>>(u, next); }, next,
            SIDE * SIDE};
}

CASE(cublas) {
    static const float one = 1, zero = 0;
    float *a = random_matrix(SIDE, SIDE), *c = zeros(SIDE * SIDE);
    cublasHandle_t handle;
    require(!cublasCreate(&handle), "cuBLAS did not start");
    return {[=] {
                cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, a, SIDE, a,
                            SIDE, &zero, c, SIDE);
            },
            c, SIDE * SIDE};
}
