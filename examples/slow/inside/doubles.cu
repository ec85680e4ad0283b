/* One literal without its f takes a whole expression to double. */
#include "cases.cuh"

constexpr int COUNT = 1 << 24;

__global__ void distances(const float *x, const float *y, float *out) {
    const int i = thread_index();
    out[i] = sqrt(pow(x[i] - 0.5f, 2) + pow(y[i] - 0.5f, 2));
}

__global__ void distances_in_float(const float *x, const float *y, float *out) {
    const int i = thread_index();
    const float dx = x[i] - 0.5f, dy = y[i] - 0.5f;
    out[i] = sqrtf(dx * dx + dy * dy);
}

CASE(power) {
    float *x = random_floats(COUNT), *y = random_floats(COUNT), *out = zeros(COUNT);
    const auto kernel = is_slow ? distances : distances_in_float;
    return {[=] { kernel<<<COUNT / BLOCK, BLOCK>>>(x, y, out); }, out, COUNT};
}

__global__ void relax(const float *in, int steps, float *out) {
    float x = in[thread_index()];
    for (int step = 0; step < steps; step++)
        x = x + 0.01 * (1.0 - x * x);
    out[thread_index()] = x;
}

__global__ void relax_in_float(const float *in, int steps, float *out) {
    float x = in[thread_index()];
    for (int step = 0; step < steps; step++)
        x = x + 0.01f * (1.0f - x * x);
    out[thread_index()] = x;
}

CASE(literals) {
    float *in = random_floats(COUNT), *out = zeros(COUNT);
    const auto kernel = is_slow ? relax : relax_in_float;
    return {[=] { kernel<<<COUNT / BLOCK, BLOCK>>>(in, 64, out); }, out, COUNT};
}
