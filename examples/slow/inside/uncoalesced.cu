/* Neighbouring threads should touch neighbouring addresses. */
#include "cases.cuh"

constexpr int PARTICLES = 1 << 23, FIELDS = 18, ROWS = 1 << 17, COLUMNS = 512;

struct Particle {
    float position[3], velocity[3], force[3], spin[3], colour[4], charge, mass;
};

__global__ void momenta(const Particle *particles, float *out) {
    const int i = thread_index();
    out[i] = particles[i].mass * particles[i].velocity[0];
}

__global__ void momenta_from_arrays(const float *mass, const float *velocity, float *out) {
    const int i = thread_index();
    out[i] = mass[i] * velocity[i];
}

/* An array of structs, against a struct of arrays. */
CASE(structs) {
    float *in = random_matrix(PARTICLES, FIELDS, is_slow), *out = zeros(PARTICLES);
    return {[=] {
                if (is_slow)
                    momenta<<<PARTICLES / BLOCK, BLOCK>>>((const Particle *)in, out);
                else
                    momenta_from_arrays<<<PARTICLES / BLOCK, BLOCK>>>(in + 17 * PARTICLES,
                                                                      in + 3 * PARTICLES, out);
            },
            out, PARTICLES};
}

__global__ void sum_rows(const float *matrix, int columns, float *sums) {
    const int row = thread_index();
    float sum = 0;
    for (int column = 0; column < columns; column++)
        sum += matrix[row * columns + column];
    sums[row] = sum;
}

__global__ void sum_rows_by_warps(const float *matrix, int columns, float *sums) {
    const int row = thread_index() / 32;
    float sum = 0;
    for (int column = threadIdx.x % 32; column < columns; column += 32)
        sum += matrix[row * columns + column];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        sums[row] = sum;
}

/* A thread for each row, against a warp. */
CASE(rows) {
    float *matrix = random_matrix(ROWS, COLUMNS), *sums = zeros(ROWS);
    return {[=] {
                if (is_slow)
                    sum_rows<<<ROWS / BLOCK, BLOCK>>>(matrix, COLUMNS, sums);
                else
                    sum_rows_by_warps<<<ROWS * 32 / BLOCK, BLOCK>>>(matrix, COLUMNS, sums);
            },
            sums, ROWS};
}
