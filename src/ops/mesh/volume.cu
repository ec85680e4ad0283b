/* The passes on the GPU: a thread for each row of a group. A kernel with sums
 * takes the groups of one block of rows in turn. */
#include "gpu/kernel.cuh"
#include "ops/mesh/scalar.h"

#include <float.h>

/* Records come through shared memory, so that each line of them is asked for once. */
template <typename T> DEVICE void stage_records(const rl_mesh_source &source, int64_t first) {
    constexpr int LENGTH = Packet<T>::length;
    const T *records = reinterpret_cast<const T *>(source.coordinates[0]) + 9 * first;
    if (first + blockDim.x <= source.rows) {
#pragma unroll
        for (int step = 0; step < (9 + LENGTH - 1) / LENGTH; step++) {
            const unsigned i = step * blockDim.x + threadIdx.x;
            if (step < 9 / LENGTH || i < 9 * blockDim.x / LENGTH)
                copy_async(shared_memory<Packet<T>>() + i,
                           reinterpret_cast<const Packet<T> *>(records) + i);
        }
    } else {
#pragma unroll 1
        for (int i = threadIdx.x; i < 9 * (source.rows - first); i += blockDim.x)
            shared_memory<T>()[i] = records[i];
    }
    sync_copies();
}

/* Every thread calls it. False if this one has no row in the group that begins at `first`. */
template <typename T>
DEVICE bool load_row(const rl_volume_work &p, int64_t first, rl_triangle &t, double (&origin)[3]) {
    const int64_t row = first + threadIdx.x;
    for (int axis = 0; axis < 3; axis++)
        origin[axis] = p.origin[axis];
    if (p.is_packed)
        stage_records<T>(p.source, first);
    if (row >= p.source.rows)
        return false;
    if (p.is_packed) {
#pragma unroll
        for (int i = 0; i < 9; i++)
            t.at[i / 3][i % 3] = shared_memory<T>()[9 * threadIdx.x + i];
    } else if (!p.source.indices) {
#pragma unroll
        for (int corner = 0; corner < 3; corner++)
            rl_load_corner(&p.source, TYPE_OF<T>, row, corner, t.at[corner]);
    } else {
        bool in_range =
            !p.source.has_apex || rl_load_corner(&p.source, TYPE_OF<T>, row, -1, origin);
#pragma unroll
        for (int corner = 0; corner < 3; corner++)
            in_range &= rl_load_corner(&p.source, TYPE_OF<T>, row, corner, t.at[corner]);
        if (!in_range)
            rl_raise(p.fault, RL_FAULT_INDEX, p.source.first_row + row);
    }
    return true;
}

DEVICE double checked_determinant(const rl_volume_work &p, int64_t first, const rl_triangle &t,
                                  const double (&origin)[3]) {
    const double d = rl_determinant(&t, origin);
    if (!(fabs(d) <= DBL_MAX))
        rl_raise(p.fault, RL_FAULT_NOT_FINITE, p.source.first_row + first + threadIdx.x);
    return d;
}

/* The determinant of this thread's row, or 0 if it has none. */
template <typename T> DEVICE double tetrahedron(const rl_volume_work &p, int64_t first) {
    rl_triangle t;
    double origin[3];
    if (!load_row<T>(p, first, t, origin))
        return 0;
    const double d = checked_determinant(p, first, t, origin);
    if (p.each) {
        const double value = (p.is_absolute ? fabs(d) : d) / p.divisor;
        char *target = p.each + (first + threadIdx.x) * p.each_stride;
        if (p.each_is_f64)
            *reinterpret_cast<double *>(target) = value;
        else
            *reinterpret_cast<float *>(target) = (float)value;
    }
    return d;
}

template <typename T> DEVICE void each(const rl_volume_work &p) {
    await_earlier_work();
    admit_later_work();
    tetrahedron<T>(p, (int64_t)blockIdx.x * blockDim.x);
}

template <typename Body> DEVICE void for_each_group(const rl_volume_work &p, Body body) {
    await_earlier_work();
    const int64_t begin = (int64_t)blockIdx.x * RIDGE_MESH_BLOCK;
    const int64_t end = rl_min(begin + RIDGE_MESH_BLOCK, p.source.rows);
    for (int64_t first = begin; first < end; first += RL_VOLUME_THREADS) {
        body(first);
        if (p.is_packed)
            __syncthreads();
    }
}

/* Combines each of `values` over the block's threads, in a fixed order. */
template <int COUNT, typename T, typename Combine>
DEVICE void reduce_block(const T *values, T *totals, Combine combine) {
    T *warps = shared_memory<T>();
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const T value = warp_reduce(values[i], combine);
        if (threadIdx.x % WARP == 0)
            warps[threadIdx.x / WARP * COUNT + i] = value;
    }
    __syncthreads();
    if (threadIdx.x < COUNT) {
        T total = warps[threadIdx.x];
        for (int warp = 1; warp < RL_VOLUME_WARPS; warp++)
            total = combine(total, warps[warp * COUNT + threadIdx.x]);
        totals[threadIdx.x] = total;
    }
    __syncthreads();
}

template <int COUNT, typename T> DEVICE void sum_block(const T *values, T *totals) {
    reduce_block<COUNT>(values, totals, [](T a, T b) { return a + b; });
}

template <typename T> DEVICE void sums(const rl_volume_work &p) {
    double own[RL_TETRAHEDRA_SUMS] = {};
    for_each_group(p, [&](int64_t first) {
        const double d = tetrahedron<T>(p, first);
        own[RL_SIGNED_SUM] += d;
        own[RL_ABSOLUTE_SUM] += fabs(d);
    });
    sum_block<RL_TETRAHEDRA_SUMS>(own,
                                  static_cast<double *>(p.sums) + blockIdx.x * RL_TETRAHEDRA_SUMS);
}

template <typename T> DEVICE void surface(const rl_volume_work &p) {
    const auto lesser = [](double a, double b) { return a < b ? a : b; };
    const auto greater = [](double a, double b) { return a > b ? a : b; };
    rl_mesh_block own = {{}, {DBL_MAX, DBL_MAX, DBL_MAX}, {-DBL_MAX, -DBL_MAX, -DBL_MAX}, 0};
    for_each_group(p, [&](int64_t first) {
        rl_triangle t;
        double origin[3];
        if (!load_row<T>(p, first, t, origin))
            return;
        checked_determinant(p, first, t, p.origin);
        own.terms[RL_TWICE_AREA] += sqrt(rl_add_terms(&t, p.origin, own.terms));
        own.edge_hash += rl_hash_edges(&t);
#pragma unroll
        for (int i = 0; i < 9; i++) {
            own.lowest[i % 3] = lesser(own.lowest[i % 3], t.at[i / 3][i % 3]);
            own.highest[i % 3] = greater(own.highest[i % 3], t.at[i / 3][i % 3]);
        }
    });
    rl_mesh_block *block = static_cast<rl_mesh_block *>(p.sums) + blockIdx.x;
    sum_block<RL_MESH_TERMS>(own.terms, block->terms);
    sum_block<1>(&own.edge_hash, &block->edge_hash);
    reduce_block<3>(own.lowest, block->lowest, lesser);
    reduce_block<3>(own.highest, block->highest, greater);
}

#define IN_BOTH_TYPES(name, blocks)                                                                \
    KERNEL(volume_##name##_f32, rl_volume_work, RL_VOLUME_THREADS, blocks) {                       \
        name<float>(p);                                                                            \
    }                                                                                              \
    KERNEL(volume_##name##_f64, rl_volume_work, RL_VOLUME_THREADS, blocks) {                       \
        name<double>(p);                                                                           \
    }

IN_BOTH_TYPES(each, 6)
IN_BOTH_TYPES(sums, 4)
IN_BOTH_TYPES(surface, 2)
