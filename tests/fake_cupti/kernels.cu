/* For the cubins that the fake loads. It never runs. */

__device__ float larger_of(const float *values, int i) {
    return fmaxf(__ldg(values + 32 * i), 0); /* Inlined twice: CUDA's header, and this function. */
}

extern "C" __global__ void first(float *out) {
    out[threadIdx.x] = 1;
}

extern "C" __global__ void strided(const float *values, float *out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = larger_of(values, i);
}

extern "C" __global__ void looping(float *out, int steps) {
    float x = threadIdx.x;
    for (int step = 0; step < steps; step++)
        x = x * x + 0.1f;
    out[threadIdx.x] = x;
}

extern "C" __global__ void generic(const float *const *rows, float *out) {
    out[threadIdx.x] = rows[blockIdx.x][threadIdx.x];
}
