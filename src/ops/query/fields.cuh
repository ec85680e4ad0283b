/* Reading fields on the GPU. */
#ifndef RL_OPS_QUERY_FIELDS_CUH
#define RL_OPS_QUERY_FIELDS_CUH

#include "gpu/kernel.cuh"
#include "ops/query/launch.h"
#include "ops/query/words.h"

constexpr int THREADS = RL_TABLE_THREADS, ITEMS = RL_TABLE_ITEMS;

template <typename Visit> DEVICE void with_width(int width, Visit visit) {
    if (width == 8)
        return visit(uint64_t());
    if (width == 4)
        return visit(uint32_t());
    if (width == 2)
        return visit(uint16_t());
    visit(uint8_t());
}

DEVICE uint64_t sign_bit_of(const rl_field &field) {
    return 1ULL << (8 * field.width - 1);
}

/* Some rows' bits, which are all requested before any is awaited. */
template <int COUNT> struct Cells {
    uint64_t bits[COUNT];
    uint8_t nulls[COUNT] = {};

    __device__ Cells(const rl_field &field, const unsigned (&rows)[COUNT]) {
        if (field.nulls)
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                nulls[i] = field.nulls[rows[i]];
        with_width(field.width, [&](auto element) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                bits[i] = *reinterpret_cast<const decltype(element) *>(field.data +
                                                                       rows[i] * field.stride);
        });
    }

    /* To integers with their signs extended, or to the bits of doubles. */
    __device__ void widen(const rl_field &field) {
        const auto for_all = [&](auto convert) {
#pragma unroll
            for (uint64_t &own : bits)
                own = convert(own);
        };
        const uint64_t sign = sign_bit_of(field);
        if (field.encoding == RL_SIGNED_BITS)
            for_all([&](uint64_t own) { return (own ^ sign) - sign; });
        else if (field.encoding == RL_TRUTH_BITS)
            for_all([](uint64_t own) { return own != 0; });
        else if (field.encoding == RL_REAL_BITS && field.width == 4)
            for_all([](uint64_t own) {
                return bits_as<uint64_t>((double)bits_as<float>((uint32_t)own));
            });
    }
};

/* A thread's rows in its block's tile. Those past the end repeat the last. */
struct TileRows {
    unsigned at[ITEMS];
    const unsigned first = blockIdx.x * RL_TABLE_TILE + threadIdx.x, count;

    __device__ explicit TileRows(int rows) : count(rows) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            at[i] = min(first + i * THREADS, count - 1);
    }

    __device__ bool has(int i) const {
        return first + i * THREADS < count;
    }
};

DEVICE unsigned row_in(const rl_row_list &list, uint64_t item) {
    return (unsigned)(item & ((1ULL << list.row_bits) - 1));
}

/* -0 becomes 0, every NaN the same one, and a truth value 0 or 1. */
DEVICE uint64_t canonical(const rl_field &field, uint64_t bits) {
    if (field.encoding != RL_REAL_BITS)
        return field.encoding == RL_TRUTH_BITS ? bits != 0 : bits;
    const uint64_t magnitude = bits & ~sign_bit_of(field);
    const uint64_t infinity = field.width == 8 ? 0x7ff0000000000000 : 0x7f800000;
    return magnitude > infinity ? infinity | infinity >> 1 : magnitude ? bits : 0;
}

/* An unsigned number of the field's width, in the order of the values. */
DEVICE uint64_t ordered_word(const rl_field &field, uint64_t bits) {
    const uint64_t sign = sign_bit_of(field);
    bits = canonical(field, bits);
    if (field.encoding == RL_REAL_BITS)
        return bits ^ (bits & sign ? 2 * sign - 1 : sign);
    return field.encoding == RL_SIGNED_BITS ? bits ^ sign : bits;
}

/* The lanes that have an item get neighbouring places in a list, whose length is at `counter`. */
DEVICE uint64_t claim_place(unsigned long long *counter, bool has_item) {
    const unsigned lanes = __ballot_sync(~0U, has_item), lane = threadIdx.x % WARP;
    if (!lanes)
        return 0;
    const uint64_t first = lane ? 0 : atomicAdd(counter, (unsigned long long)__popc(lanes));
    return __shfl_sync(~0U, first, 0) + __popc(lanes & ((1U << lane) - 1));
}

#endif
