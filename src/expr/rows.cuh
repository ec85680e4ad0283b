/* What a kernel over rows builds on: staging a tile, and placing its kept rows in one pass.
 *
 * A block's tile has ITEMS rows for each thread, and each warp takes a run of them. A warp counts
 * its kept rows, lists them in shared memory while it learns where they go, and then has every lane
 * write one. */
#ifndef RL_EXPR_ROWS_CUH
#define RL_EXPR_ROWS_CUH

#include "exec/scan.cuh"
#include "expr/launch.h"

constexpr int WARPS = RL_ROW_THREADS / WARP;

/* Copies to shared memory at most MOST bytes from `source`, which is SHIFT past a multiple of 16,
 * as is `target`. Nothing beyond them is read. */
template <int SHIFT, int MOST>
DEVICE void stage_bytes(char *target, const char *source, int bytes) {
    const int head = min(bytes, (16 - SHIFT) % 16), packets = (unsigned)(bytes - head) / 16;
    Packet<char> *to = (Packet<char> *)(target + head) + threadIdx.x;
    const Packet<char> *from = (const Packet<char> *)(source + head) + threadIdx.x;
#pragma unroll
    for (int i = 0; i < MOST / 16; i += RL_ROW_THREADS)
        if (i + (int)threadIdx.x < packets)
            copy_async(to + i, from + i);
    const int edge = (int)threadIdx.x < head ? threadIdx.x : 16 * packets + threadIdx.x;
    if (edge < bytes)
        target[edge] = source[edge];
}

template <int BYTES> struct UnitOf;
template <> struct UnitOf<1> { using Type = uint8_t; };
template <> struct UnitOf<2> { using Type = uint16_t; };
template <> struct UnitOf<4> { using Type = uint32_t; };
template <> struct UnitOf<8> { using Type = uint64_t; };
template <> struct UnitOf<16> { using Type = Packet<uint32_t>; };

/* UNIT divides BYTES, and both addresses. */
template <int BYTES, int UNIT> DEVICE void move_bytes(void *target, const void *source) {
    using Unit = typename UnitOf<UNIT>::Type;
#pragma unroll 16
    for (int i = 0; i < BYTES / UNIT; i++)
        ((Unit *)target)[i] = ((const Unit *)source)[i];
}

template <int BYTES, int UNIT> struct Units { typename UnitOf<UNIT>::Type at[BYTES / UNIT]; };

template <typename T, int UNIT> DEVICE T load(const char *source) {
    Units<sizeof(T), UNIT> units;
    move_bytes<sizeof(T), UNIT>(&units, source);
    T value;
    memcpy(&value, &units, sizeof value);
    return value;
}

/* Stores the value's first BYTES. */
template <int BYTES, int UNIT, typename T> DEVICE void store(char *target, T value) {
    Units<BYTES, UNIT> units;
    memcpy(&units, &value, BYTES);
    move_bytes<BYTES, UNIT>(target, &units);
}

template <int ITEMS> DEVICE int row_of_item(int item) {
    return (threadIdx.x / WARP * ITEMS + item) * WARP + threadIdx.x % WARP;
}

/* A warp's kept rows: their numbers within the tile, and where the first goes. */
struct Kept {
    const uint16_t *list;
    int count;
    int64_t place;
};

/* Every thread calls this, with a bit for each item that it keeps. `lists` is shared memory for a
 * number for each row. The count goes out first, since all the later tiles wait for it. */
template <int ITEMS>
DEVICE Kept place_rows(const rl_rows_header &header, unsigned items, uint16_t *lists) {
    int64_t *before = shared_memory<int64_t>();
    int *counts = (int *)(before + 1);
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, count = warp_sum(__popc(items));
    if (lane == 0)
        counts[warp] = count;
    __syncthreads();
    int total = 0, earlier = 0;
#pragma unroll
    for (int i = 0; i < WARPS; i++) {
        earlier += i < warp ? counts[i] : 0;
        total += counts[i];
    }
    volatile unsigned long long *state = &header.scan_states[blockIdx.x].value;
    if (threadIdx.x == 0)
        *state = OWN_COUNT | total;
    __syncwarp();
    /* The other rows fill the list from its end, which spares a branch. */
    uint16_t *list = lists + warp * WARP * ITEMS;
#pragma unroll
    for (int item = 0, length = 0; item < ITEMS; item++) {
        const bool is_kept = items >> item & 1;
        const unsigned lanes = __ballot_sync(~0U, is_kept);
        const int rank = length + __popc(lanes & ((1U << lane) - 1));
        list[rank + (is_kept ? 0 : (ITEMS - item) * WARP - 1 - lane)] =
            (uint16_t)row_of_item<ITEMS>(item);
        length += __popc(lanes);
    }
    if (warp == 0) {
        const int64_t sum = look_back(header.scan_states);
        if (lane == 0) {
            *state = RUNNING_COUNT | (sum + total);
            *before = sum;
            if (blockIdx.x == gridDim.x - 1)
                *header.kept = sum + total;
        }
    }
    __syncthreads();
    const int64_t place = *before + earlier;
    return {list, (int)rl_clamp(header.capacity - place, 0, count), place};
}

/* Moves BYTES of each listed row, with the lanes on neighbouring units of the target. */
template <int BYTES, int UNIT>
DEVICE void move_listed(char *target, int64_t target_stride, const char *source,
                        int64_t source_stride, const uint16_t *list, int count) {
    constexpr unsigned UNITS = BYTES / UNIT;
    for (unsigned i = threadIdx.x % WARP; i < count * UNITS; i += WARP) {
        const unsigned place = i / UNITS, offset = i % UNITS * UNIT;
        move_bytes<UNIT, UNIT>(target + place * target_stride + offset,
                               source + list[place] * source_stride + offset);
    }
}

/* Combines every thread's value, in a fixed order, into 8 bytes of the tile's partial result. */
template <typename T, typename Combine>
DEVICE void fold_block(char *partial, T value, Combine combine) {
    T *values = shared_memory<T>();
    value = warp_reduce(value, combine);
    if (threadIdx.x % WARP == 0)
        values[threadIdx.x / WARP] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int i = 1; i < WARPS; i++)
            value = combine(value, values[i]);
        *(T *)partial = value;
    }
    __syncthreads();
}

#endif
