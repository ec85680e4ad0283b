/* The kernel of symv.c. A block of threads takes one square. */
#include "gpu/kernel.cuh"
#include "ops/solve/dense.h"

/* Gives each quarter of the warp's lanes the total of one of the four values. */
DEVICE double sum_four(const double (&values)[4]) {
    const auto merge = [](double first, double second, int mask) {
        const bool is_upper = threadIdx.x & mask;
        return (is_upper ? second : first) + __shfl_xor_sync(~0U, is_upper ? first : second, mask);
    };
    double sum = merge(merge(values[0], values[2], 16), merge(values[1], values[3], 16), 8);
#pragma unroll
    for (int mask = 4; mask; mask /= 2)
        sum += __shfl_xor_sync(~0U, sum, mask);
    return sum;
}

/* A warp takes a band of a square's rows, on one side. */
constexpr int SIDE = RL_SYMV_SIDE, UNITS = 4;
constexpr int SIDES = SIDE / (UNITS * WARP), BANDS = SIDE / WARP / SIDES, BAND = SIDE / BANDS;

struct SquareSums {
    double for_rows[SIDE], of_rows[SIDES][SIDE], of_columns[BANDS][SIDE];
};
static_assert(sizeof(SquareSums) == RL_SYMV_SHARED_BYTES);

/* Adds LINES rows from `row` on, whose elements load(line, unit) gives. */
template <typename T, int LINES, typename Load>
DEVICE void add_rows(int row, const double (&for_columns)[UNITS], double (&sums)[UNITS],
                     Load load) {
    SquareSums &shared = *shared_memory<SquareSums>();
    T elements[LINES][UNITS];
#pragma unroll
    for (int i = 0; i < LINES; i++)
#pragma unroll
        for (int k = 0; k < UNITS; k++)
            elements[i][k] = load(i, k);
#pragma unroll
    for (int first = 0; first < LINES; first += 4) {
        double dots[4] = {};
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int k = 0; k < UNITS; k++) {
                const double element = elements[first + i][k];
                dots[i] = fma(element, for_columns[k], dots[i]);
                sums[k] = fma(element, shared.for_rows[row + first + i], sums[k]);
            }
        const double dot = sum_four(dots);
        if (threadIdx.x % 8 == 0)
            shared.of_rows[threadIdx.x / WARP % SIDES][row + first + threadIdx.x % WARP / 8] = dot;
    }
}

template <int COUNT> DEVICE double total_of(const double (&parts)[COUNT][SIDE]) {
    double sum = parts[0][threadIdx.x];
    for (int i = 1; i < COUNT; i++)
        sum += parts[i][threadIdx.x];
    return sum;
}

template <typename T> DEVICE void multiply_symv(const rl_symv_parameters &p) {
    constexpr int LINES = 32 / sizeof(T);
    const int down = p.first[0] + blockIdx.y, along = p.first[1] + blockIdx.x;
    admit_later_work();
    if (along < down)
        return;
    const int me = threadIdx.x, band = me / WARP / SIDES, top = down * SIDE, left = along * SIDE;
    const int column = me / WARP % SIDES * UNITS * WARP + me % WARP;
    const int rows = p.order - top, columns = p.order - left - column;
    const char *next = p.data + (blockIdx.y * SIDE + band * BAND) * p.strides[0] +
                       (blockIdx.x * SIDE + column) * p.strides[1];
    SquareSums &shared = *shared_memory<SquareSums>();
    const double *direction = p.direction;
    await_earlier_work();
    double for_columns[UNITS], sums[UNITS] = {};
    shared.for_rows[me] = me < rows ? direction[top + me] : 0;
#pragma unroll
    for (int k = 0; k < UNITS; k++)
        for_columns[k] = k * WARP < columns ? direction[left + column + k * WARP] : 0;
    if (*p.halt)
        return;
    __syncthreads();

    const int end = min((band + 1) * BAND, rows);
    const bool is_plain = p.strides[1] == sizeof(T) && columns + me % WARP >= UNITS * WARP;
    int row = band * BAND;
#pragma unroll 1
    for (; is_plain && row + LINES <= end; row += LINES)
        add_rows<T, LINES>(row, for_columns, sums, [&](int, int k) {
            const T element = __ldcs((const T *)next + k * WARP);
            next += k == UNITS - 1 ? p.strides[0] : 0;
            return element;
        });
        /* At the edges, or with other strides, the same sums in the same order. */
#pragma unroll 1
    for (; row < end; row += 4)
        add_rows<T, 4>(row, for_columns, sums, [&](int i, int k) {
            const T element = row + i < end && k * WARP < columns ? *(const T *)next : 0;
            next += WARP * p.strides[1] +
                    (k == UNITS - 1 ? p.strides[0] - UNITS * WARP * p.strides[1] : 0);
            return element;
        });
#pragma unroll
    for (int k = 0; k < UNITS; k++)
        shared.of_columns[band][column + k * WARP] = sums[k];
    __syncthreads();
    if (top + me < p.order)
        p.partials[(int64_t)along * p.order + top + me] = total_of(shared.of_rows);
    if (left + me < p.order && down != along)
        p.partials[(int64_t)down * p.order + left + me] = total_of(shared.of_columns);
}

KERNEL(solve_symv_f32, rl_symv_parameters, RL_SYMV_SIDE, 4) {
    multiply_symv<float>(p);
}

KERNEL(solve_symv_f64, rl_symv_parameters, RL_SYMV_SIDE, 4) {
    multiply_symv<double>(p);
}
