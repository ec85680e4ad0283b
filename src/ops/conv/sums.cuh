/* A thread's share of a tile: a run of one row, summed in registers. The lanes of a warp take 32
 * rows, which an odd number of packets in the tile's pitch puts in different banks. */
#ifndef RL_OPS_CONV_SUMS_CUH
#define RL_OPS_CONV_SUMS_CUH

#include "ops/conv/launch.h"
#include "window/tile.cuh"

/* ACROSS warps stand side by side. */
template <typename T, int ACROSS, int RUN_BYTES = RL_CONV_RUN_BYTES> struct Sums {
    using Value = T;
    static constexpr int RUN = RUN_BYTES / sizeof(T), LENGTH = Packet<T>::length;
    static constexpr int WIDTH = ACROSS * RUN; /* Of the tile. */

    const int pitch;
    const int top = threadIdx.x / (ACROSS * WARP) * WARP + threadIdx.x % WARP;
    T *const corner = shared_memory<T>() + top * pitch + threadIdx.x / WARP % ACROSS * RUN;
    T at[RUN] = {};

    template <int TAPS> __device__ void add_taps(const T *pixels, const T *weights) {
        Packet<T> line[(RUN + TAPS - 1 + LENGTH - 1) / LENGTH];
#pragma unroll
        for (int i = 0; i < (int)(sizeof line / sizeof line[0]); i++)
            line[i] = reinterpret_cast<const Packet<T> *>(pixels)[i];
#pragma unroll
        for (int j = 0; j < TAPS; j++) {
            const T weight = weights[j];
#pragma unroll
            for (int x = 0; x < RUN; x++)
                at[x] = fma(weight, line[(x + j) / LENGTH].at[(x + j) % LENGTH], at[x]);
        }
    }

    /* Adds a block of weights, row by row, with code for its very width. Weights in the kernel's
     * parameters then become uniform operands, which take no register. */
    template <int MOST_COLUMNS>
    __device__ void add_unrolled(const T *weights, int weight_pitch, int rows, int columns) {
        with_constant<1, MOST_COLUMNS>(columns, [&](auto taps) {
#pragma unroll 1
            for (int i = 0; i < rows; i++)
                add_taps<taps.value>(corner + i * pitch, weights + i * weight_pitch);
        });
    }

    /* The same sums in less code. Zero weights would spread a NaN, so the last group of a row is
     * not padded to a full one. */
    __device__ void add(const T *weights, int weight_pitch, int rows, int columns) {
        constexpr int GROUP = 8;
#pragma unroll 1
        for (int i = 0; i < rows; i++)
#pragma unroll 1
            for (int j = 0; j < columns; j += GROUP)
                with_constant<1, GROUP>(columns - j, [&](auto taps) {
                    add_taps<taps.value>(corner + i * pitch + j, weights + i * weight_pitch + j);
                });
    }

    /* Puts the sums at the thread's place in the tile, once every thread has finished reading it.
     */
    __device__ void publish() const {
        __syncthreads();
#pragma unroll
        for (int x = 0; x < RUN; x += LENGTH) {
            Packet<T> packet;
#pragma unroll
            for (int k = 0; k < LENGTH; k++)
                packet.at[k] = at[x + k];
            *reinterpret_cast<Packet<T> *>(corner + x) = packet;
        }
        __syncthreads();
    }
};

#endif
