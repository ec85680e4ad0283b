/* A kernel of several planes. A thread has a column of outputs in each of a few planes. It keeps a
 * column of inputs in registers, which serves all of them. */
#include "ops/conv/volume.h"
#include "window/stack_tile.cuh"

constexpr int RUN = RL_STACK_RUN, DEPTH = RL_VOLUME_TILE_PLANES;

/* `wanted` has a bit for each plane k of outputs that the loaded plane lies under. Its weights for
 * those are k planes before `weights`. */
template <int ROWS, typename T>
DEVICE void add_block(const T *inputs, const T *weights, int plane_pitch, int columns,
                      unsigned wanted, T (&sums)[DEPTH][RUN]) {
    constexpr int LENGTH = Packet<T>::length;
#pragma unroll 1
    for (int j = 0; j < columns; j++, weights += RL_VOLUME_BLOCK_ROWS) {
        T pixels[RUN + ROWS - 1];
#pragma unroll
        for (int y = 0; y < RUN + ROWS - 1; y++)
            pixels[y] = inputs[y * RL_STACK_PITCH + j];
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            if (!(wanted >> k & 1))
                continue;
            Packet<T> column[(ROWS + LENGTH - 1) / LENGTH];
#pragma unroll
            for (int i = 0; i < ROWS; i += LENGTH)
                column[i / LENGTH] =
                    *reinterpret_cast<const Packet<T> *>(weights - k * plane_pitch + i);
#pragma unroll
            for (int i = 0; i < ROWS; i++)
#pragma unroll
                for (int y = 0; y < RUN; y++)
                    sums[k][y] = fma(column[i / LENGTH].at[i % LENGTH], pixels[y + i], sums[k][y]);
        }
    }
}

template <typename T> DEVICE void sum_planes(const rl_volume_parameters &p) {
    const StackTile<Pixels<T>> tile(p.tiles, {p.tiles});
    const int depth = (int)p.tiles.window.size[RL_OUTER];
    const int band_pitch = tile.window_columns() * RL_VOLUME_BLOCK_ROWS,
              plane_pitch = p.bands * band_pitch;
    constexpr int AHEAD = RL_VOLUME_BUFFERS(sizeof(T)) - 1;
    const int tile_values = (RL_STACK_ROWS + p.tiles.block_rows - 1) * RL_STACK_PITCH;
    await_earlier_work();
    T sums[DEPTH][RUN] = {};
    tile.for_each_block([&](const WindowBlock &block) {
        const T *weights = static_cast<const T *>(p.weights) +
                           block.row / p.tiles.block_rows * band_pitch +
                           block.column * RL_VOLUME_BLOCK_ROWS;
        for (int first = 0; first < p.tiles.window_planes; first += depth) {
            __syncthreads();
            /* Where there is room for two planes, the next is on its way while one is summed. */
            for (int next = 0, z = -AHEAD; z < depth + tile.planes - 1; next++, z++) {
                if (AHEAD)
                    sync_copies();
                if (next < depth + tile.planes - 1)
                    tile.request(block, tile.plane_under(first, next),
                                 shared_memory<T>() + (next & AHEAD) * tile_values);
                if (!AHEAD)
                    sync_copies();
                if (z < 0)
                    continue;
                const unsigned wanted =
                    (2U << min(z, tile.planes - 1)) - (1U << max(z - depth + 1, 0));
                with_constant<1, RL_VOLUME_BLOCK_ROWS>(block.rows, [&](auto rows) {
                    add_block<decltype(rows)::value>(tile.own_inputs() + (z & AHEAD) * tile_values,
                                                     weights + (int64_t)(first + z) * plane_pitch,
                                                     plane_pitch, block.columns, wanted, sums);
                });
                if (!AHEAD)
                    __syncthreads();
            }
        }
    });
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
        if (k < tile.planes)
            tile.store(sums[k], k);
}

KERNEL(conv_volume_f32, rl_volume_parameters, RL_STACK_THREADS, 3) {
    sum_planes<float>(p);
}

KERNEL(conv_volume_f64, rl_volume_parameters, RL_STACK_THREADS, 2) {
    sum_planes<double>(p);
}
