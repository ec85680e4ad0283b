/* A thread's share of a tile, summed in registers. */
#ifndef RL_OPS_CONV_SUMS_CUH
#define RL_OPS_CONV_SUMS_CUH

#include "ops/conv/launch.h"
#include "ops/image/tile.cuh"

template <typename T> struct Sums {
    static constexpr int ROWS = RL_CONV_THREAD_ROWS, COLUMNS = RL_CONV_THREAD_BYTES / sizeof(T);
    static constexpr int LENGTH = Packet<T>::length;
    static constexpr int WIDTH = RL_CONV_THREADS_ACROSS * COLUMNS; /* Of the tile. */

    T at[ROWS][COLUMNS] = {};

    /* The offset of the thread's first output in a tile. */
    template <int PITCH> DEVICE int corner() {
        return threadIdx.x / RL_CONV_THREADS_ACROSS * ROWS * PITCH +
               threadIdx.x % RL_CONV_THREADS_ACROSS * COLUMNS;
    }

    /* The pixels of one row under TAPS neighbouring weights. */
    template <int TAPS> struct Line {
        Packet<T> packets[(COLUMNS + TAPS - 1 + LENGTH - 1) / LENGTH];

        __device__ explicit Line(const T *pixels) {
#pragma unroll
            for (int i = 0; i < (int)(sizeof packets / sizeof packets[0]); i++)
                packets[i] = reinterpret_cast<const Packet<T> *>(pixels)[i];
        }

        __device__ void add_to(T (&sums)[COLUMNS], const T *weights) const {
#pragma unroll
            for (int j = 0; j < TAPS; j++) {
                const T weight = weights[j];
#pragma unroll
                for (int x = 0; x < COLUMNS; x++)
                    sums[x] = fma(weight, packets[(x + j) / LENGTH].at[(x + j) % LENGTH], sums[x]);
            }
        }
    };

    /* Adds `rows` rows of TAPS weights. A row of pixels is loaded once, and serves each of the
     * thread's rows with a different row of weights. */
    template <int TAPS, int PITCH, int WEIGHT_PITCH, int UNROLL = 1>
    __device__ void add(const T *pixels, const T *weights, int rows) {
#pragma unroll UNROLL
        for (int y = 0; y < rows + ROWS - 1; y++) {
            const Line<TAPS> line(pixels + y * PITCH);
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                if (y >= i && y - i < rows)
                    line.add_to(at[i], weights + (y - i) * WEIGHT_PITCH);
        }
    }

    /* The same for any number of columns. Zero weights would spread a NaN, so the last group is
     * not padded to a full one. */
    template <int PITCH, int WEIGHT_PITCH>
    __device__ void add_any(const T *pixels, const T *weights, int rows, int columns) {
        constexpr int GROUP = 16;
#pragma unroll 1
        for (; columns >= GROUP; columns -= GROUP, pixels += GROUP, weights += GROUP)
            add<GROUP, PITCH, WEIGHT_PITCH>(pixels, weights, rows);
        add_last<PITCH, WEIGHT_PITCH, GROUP - 1>(pixels, weights, rows, columns);
    }

    template <int PITCH, int WEIGHT_PITCH, int TAPS>
    __device__ void add_last(const T *pixels, const T *weights, int rows, int columns) {
        if (columns == TAPS)
            add<TAPS, PITCH, WEIGHT_PITCH>(pixels, weights, rows);
        else if constexpr (TAPS > 1)
            add_last<PITCH, WEIGHT_PITCH, TAPS - 1>(pixels, weights, rows, columns);
    }

    /* Puts the sums at the thread's place in a tile, once every thread has finished reading it. */
    template <int PITCH> __device__ void publish(T *tile) const {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ROWS; i++)
#pragma unroll
            for (int x = 0; x < COLUMNS; x += LENGTH) {
                Packet<T> packet;
#pragma unroll
                for (int k = 0; k < LENGTH; k++)
                    packet.at[k] = at[i][x + k];
                *reinterpret_cast<Packet<T> *>(tile + corner<PITCH>() + i * PITCH + x) = packet;
            }
        __syncthreads();
    }
};

#endif
