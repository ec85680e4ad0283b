/* While one thread loops, the rest of its block waits. */
#include "cases.cuh"

constexpr int COUNT = 1 << 25, ROWS = 1 << 14, COLUMNS = 2048;

__global__ void dot_parts(const float *a, const float *b, float *parts) {
    __shared__ float products[1024];
    products[threadIdx.x] = a[thread_index()] * b[thread_index()];
    __syncthreads();
    if (threadIdx.x == 0) {
        float sum = 0;
        for (int i = 0; i < blockDim.x; i++)
            sum += products[i];
        parts[blockIdx.x] = sum;
    }
}

__global__ void dot_parts_by_shuffles(const float *a, const float *b, float *parts) {
    float sum = 0;
    for (int i = threadIdx.x; i < 1024; i += BLOCK)
        sum += a[blockIdx.x * 1024 + i] * b[blockIdx.x * 1024 + i];
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        parts[blockIdx.x] = sum;
}

CASE(dot) {
    float *a = random_floats(COUNT), *b = random_floats(COUNT), *parts = zeros(COUNT / 1024);
    return {[=] {
                if (is_slow)
                    dot_parts<<<COUNT / 1024, 1024>>>(a, b, parts);
                else
                    dot_parts_by_shuffles<<<COUNT / 1024, BLOCK>>>(a, b, parts);
            },
            parts, COUNT / 1024};
}

__global__ void normalize(const float *matrix, int columns, float *out) {
    __shared__ float scale;
    const float *row = matrix + blockIdx.x * columns;
    if (threadIdx.x == 0) {
        float squares = 0;
        for (int i = 0; i < columns; i++)
            squares += row[i] * row[i];
        scale = rsqrtf(squares);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < columns; i += blockDim.x)
        out[blockIdx.x * columns + i] = row[i] * scale;
}

__global__ void normalize_together(const float *matrix, int columns, float *out) {
    __shared__ float scale;
    const float *row = matrix + blockIdx.x * columns;
    float squares = 0;
    for (int i = threadIdx.x; i < columns; i += BLOCK)
        squares += row[i] * row[i];
    squares = block_sum(squares);
    if (threadIdx.x == 0)
        scale = rsqrtf(squares);
    __syncthreads();
    for (int i = threadIdx.x; i < columns; i += BLOCK)
        out[blockIdx.x * columns + i] = row[i] * scale;
}

CASE(norms) {
    float *matrix = random_matrix(ROWS, COLUMNS), *out = zeros(ROWS * COLUMNS);
    const auto kernel = is_slow ? normalize : normalize_together;
    return {[=] { kernel<<<ROWS, BLOCK>>>(matrix, COLUMNS, out); }, out, ROWS * COLUMNS};
}
