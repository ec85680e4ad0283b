/* A load from the cache still takes its turn. A value in a register takes none. */
#include "cases.cuh"

constexpr int SIDE = 2048, WINDOW = 15, PITCH = SIDE + 32, ORDER = 1024;

__global__ void box_sums(const float *image, float *out) {
    const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    float sum = 0;
    for (int row = 0; row < WINDOW; row++)
        for (int column = 0; column < WINDOW; column++)
            sum += image[(y + row) * PITCH + x + column];
    out[y * SIDE + x] = sum;
}

/* The block loads its tile once, and sums along the rows and then down the columns. */
__global__ void box_sums_from_tiles(const float *image, float *out) {
    constexpr int WIDE = 32 + WINDOW - 1;
    __shared__ float tile[WIDE][WIDE], across[WIDE][32];
    const int x = blockIdx.x * 32, y = blockIdx.y * 32;
    for (int row = threadIdx.y; row < WIDE; row += 8)
        for (int column = threadIdx.x; column < WIDE; column += 32)
            tile[row][column] = image[(y + row) * PITCH + x + column];
    __syncthreads();
    for (int row = threadIdx.y; row < WIDE; row += 8) {
        float sum = 0;
        for (int column = 0; column < WINDOW; column++)
            sum += tile[row][threadIdx.x + column];
        across[row][threadIdx.x] = sum;
    }
    __syncthreads();
    for (int row = 4 * threadIdx.y; row < 4 * threadIdx.y + 4; row++) {
        float sum = 0;
        for (int below = 0; below < WINDOW; below++)
            sum += across[row + below][threadIdx.x];
        out[(y + row) * SIDE + x + threadIdx.x] = sum;
    }
}

CASE(window) {
    float *image = random_matrix(PITCH, PITCH), *out = zeros(SIDE * SIDE);
    const auto kernel = is_slow ? box_sums : box_sums_from_tiles;
    const dim3 grid(SIDE / 32, SIDE / (is_slow ? 8 : 32));
    return {[=] { kernel<<<grid, dim3(32, 8)>>>(image, out); }, out, SIDE * SIDE};
}

__global__ void multiply(const float *a, const float *b, float *c) {
    const int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < ORDER; k++)
        sum += a[row * ORDER + k] * b[k * ORDER + column];
    c[row * ORDER + column] = sum;
}

/* Tiles of 64 x 64 pass through shared memory, and each thread keeps 4 x 4 sums. */
__global__ void multiply_tiles(const float *a, const float *b, float *c) {
    __shared__ float left[64][17], right[16][64];
    const int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 64, row = blockIdx.y * 64;
    float sums[4][4] = {};
    for (int first = 0; first < ORDER; first += 16) {
        for (int i = 0; i < 64; i += 16) {
            left[i + y][x] = a[(row + i + y) * ORDER + first + x];
            right[y][i + x] = b[(first + y) * ORDER + column + i + x];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sums[i][j] += left[16 * i + y][k] * right[k][16 * j + x];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            c[(row + 16 * i + y) * ORDER + column + 16 * j + x] = sums[i][j];
}

CASE(product) {
    float *a = random_matrix(ORDER, ORDER), *b = random_matrix(ORDER, ORDER),
          *c = zeros(ORDER * ORDER);
    const auto kernel = is_slow ? multiply : multiply_tiles;
    const int blocks = ORDER / (is_slow ? 16 : 64);
    return {[=] { kernel<<<dim3(blocks, blocks), dim3(16, 16)>>>(a, b, c); }, c, ORDER * ORDER};
}
