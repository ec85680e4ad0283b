/* Enough of CUDA C++ for a host compiler to build the project's kernels. */
#ifndef FAKE_GPU_LANGUAGE_H
#define FAKE_GPU_LANGUAGE_H

#include "fake.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#define __device__
#define __shared__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __syncthreads fake_sync_block
#define __syncwarp fake_sync_warp

#define KERNEL(name, Parameters, threads, blocks)                                                  \
    static void name##_body(const Parameters &p);                                                  \
    extern "C" const fake_kernel ridge_##name = {                                                  \
        [](const void *p) { name##_body(*static_cast<const Parameters *>(p)); },                   \
        sizeof(Parameters), threads};                                                              \
    static void name##_body(const Parameters &p)

using std::fabs, std::fma, std::fmax, std::fmin, std::max, std::min, std::rint, std::round,
    std::sqrt;

template <typename T> T __ldg(const T *address) {
    return *address;
}

template <typename T> T __ldcs(const T *address) {
    return *address;
}

template <typename T> void __stcs(T *address, T value) {
    *address = value;
}

inline void __threadfence() {}

/* Only one fiber runs at a time. */
template <typename T> T atomicAdd(T *address, T value) {
    return std::exchange(*address, *address + value);
}

template <typename T> T atomicMax(T *address, T value) {
    return std::exchange(*address, max(*address, value));
}

template <typename T> T atomicMin(T *address, T value) {
    return std::exchange(*address, min(*address, value));
}

template <typename T> T atomicOr(T *address, T value) {
    return std::exchange(*address, *address | value);
}

template <typename T> T atomicCAS(T *address, T expected, T value) {
    return std::exchange(*address, *address == expected ? value : *address);
}

inline uint64_t __umul64hi(uint64_t a, uint64_t b) {
    return (uint64_t)((unsigned __int128)a * b >> 64);
}

inline bool __syncthreads_or(bool vote) {
    static bool any;
    fake_sync_block();
    any = false;
    fake_sync_block();
    any |= vote;
    fake_sync_block();
    return any;
}

inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    const uint64_t bytes = (uint64_t)high << 32 | low;
    unsigned picked = 0;
    for (int i = 0; i < 4; i++)
        picked |= (unsigned)(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
    return picked;
}

inline unsigned __ballot_sync(unsigned, bool vote) {
    return fake_ballot(vote);
}

template <typename T> T __shfl_sync(unsigned, T value, unsigned lane) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    bits = fake_shuffle(bits, lane % 32);
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename T> T __shfl_xor_sync(unsigned members, T value, unsigned mask) {
    return __shfl_sync(members, value, threadIdx.x ^ mask);
}

#endif
