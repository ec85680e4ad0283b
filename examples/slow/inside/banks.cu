/* Shared memory has 32 banks, and lanes that want different words of one bank take turns. */
#include "cases.cuh"

constexpr int SIDE = 8192, COUNT = 1 << 20, STEPS = 256;

template <int PADDING> __global__ void transpose(const float *in, float *out) {
    __shared__ float tile[32][32 + PADDING];
    const int x = blockIdx.x * 32, y = blockIdx.y * 32;
    for (int row = threadIdx.y; row < 32; row += 8)
        tile[row][threadIdx.x] = in[(y + row) * SIDE + x + threadIdx.x];
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += 8)
        out[(x + row) * SIDE + y + threadIdx.x] = tile[threadIdx.x][row];
}

CASE(tile) {
    float *in = random_matrix(SIDE, SIDE), *out = zeros(SIDE * SIDE);
    const auto kernel = is_slow ? transpose<0> : transpose<1>;
    return {[=] { kernel<<<dim3(SIDE / 32, SIDE / 32), dim3(32, 8)>>>(in, out); }, out,
            SIDE * SIDE};
}

/* Each thread keeps its last 16 values. */
__global__ void echo(const float *in, int delay, float *out) {
    __shared__ float history[BLOCK][16];
    float x = in[thread_index()];
    for (int step = 0; step < STEPS; step++)
        history[threadIdx.x][step % 16] = x +=
            step < delay ? 1 : history[threadIdx.x][(step - delay) & 15] * 0.01f;
    out[thread_index()] = x;
}

__global__ void echo_by_columns(const float *in, int delay, float *out) {
    __shared__ float history[16][BLOCK];
    float x = in[thread_index()];
    for (int step = 0; step < STEPS; step++)
        history[step % 16][threadIdx.x] = x +=
            step < delay ? 1 : history[(step - delay) & 15][threadIdx.x] * 0.01f;
    out[thread_index()] = x;
}

CASE(history) {
    float *in = random_floats(COUNT), *out = zeros(COUNT);
    const auto kernel = is_slow ? echo : echo_by_columns;
    return {[=] { kernel<<<COUNT / BLOCK, BLOCK>>>(in, 7, out); }, out, COUNT};
}
