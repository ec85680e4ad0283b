/* A strided copy within GPU memory. */
#include "exec/copy.h"
#include "gpu/kernel.cuh"

template <typename Unit> DEVICE void copy_units(const rl_copy_parameters &p) {
    constexpr int COUNT = RL_COPY_UNITS_PER_THREAD;
    const int64_t first = (int64_t)blockIdx.x * COUNT * RL_COPY_THREADS + threadIdx.x;
    Unit units[COUNT] = {};
    int64_t targets[COUNT] = {};
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        int64_t rest = first + i * RL_COPY_THREADS, source = 0;
        if (rest >= p.units)
            break;
#pragma unroll 1
        for (int axis = p.axes - 1; axis > 0; axis--) {
            const int64_t index = rest % p.shape[axis];
            rest /= p.shape[axis];
            source += index * p.source_strides[axis];
            targets[i] += index * p.target_strides[axis];
        }
        targets[i] += rest * p.target_strides[0];
        units[i] = *reinterpret_cast<const Unit *>(p.source + source + rest * p.source_strides[0]);
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (first + i * RL_COPY_THREADS < p.units)
            *reinterpret_cast<Unit *>(p.target + targets[i]) = units[i];
}

KERNEL(copy_strided, rl_copy_parameters, RL_COPY_THREADS, 4) {
    await_earlier_work();
    switch (p.unit_bytes) {
    case 1:
        return copy_units<uint8_t>(p);
    case 2:
        return copy_units<uint16_t>(p);
    case 4:
        return copy_units<uint32_t>(p);
    case 8:
        return copy_units<uint64_t>(p);
    default:
        return copy_units<Packet<uint32_t>>(p);
    }
}
