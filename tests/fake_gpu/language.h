/* Enough of CUDA C++ for a host compiler to build the project's kernels. */
#ifndef FAKE_GPU_LANGUAGE_H
#define FAKE_GPU_LANGUAGE_H

#include "fake.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#define __device__
#define __shared__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __syncthreads fake_sync_block
#define __syncwarp fake_sync_warp

#define KERNEL(name, Parameters, threads, blocks)                                                  \
    static void name##_body(const Parameters &p);                                                  \
    extern "C" const fake_kernel name = {                                                          \
        [](const void *p) { name##_body(*static_cast<const Parameters *>(p)); },                   \
        sizeof(Parameters), threads};                                                              \
    static void name##_body(const Parameters &p)

using std::fabs, std::fma, std::fmax, std::fmin, std::max, std::min, std::rint, std::round;

template <typename T> T __ldg(const T *address) {
    return *address;
}

template <typename T> T __shfl_xor_sync(unsigned, T value, unsigned mask) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    bits = fake_shuffle(bits, (threadIdx.x % 32) ^ mask);
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
