/* A kernel of several planes. A thread keeps a column of inputs in registers, and each weight then
 * serves all of its outputs. */
#include "ops/conv/volume.h"
#include "window/stack_tile.cuh"

template <int ROWS, typename T>
DEVICE void add_block(const T *weights, int pitch, int columns, T (&sums)[RL_STACK_RUN]) {
    for (int j = 0; j < columns; j++) {
        T pixels[RL_STACK_RUN + ROWS - 1];
#pragma unroll
        for (int y = 0; y < RL_STACK_RUN + ROWS - 1; y++)
            pixels[y] = StackTile<T>::own_inputs()[y * RL_STACK_PITCH + j];
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const T weight = __ldg(weights + i * pitch + j);
#pragma unroll
            for (int k = 0; k < RL_STACK_RUN; k++)
                sums[k] = fma(weight, pixels[k + i], sums[k]);
        }
    }
}

template <typename T> DEVICE void sum_planes(const rl_volume_parameters &p) {
    const StackTile<T> tile(p.tiles);
    const int rows = (int)p.tiles.window.size[RL_ROW], pitch = (int)p.tiles.window.size[RL_COLUMN];
    await_earlier_work();
    T sums[RL_STACK_RUN] = {};
    tile.for_each_block([&](const WindowBlock &block) {
        const T *weights = static_cast<const T *>(p.weights) +
                           (block.plane * rows + block.row) * pitch + block.column;
        tile.load_pixels(block);
        with_constant<1, RL_VOLUME_BLOCK_ROWS>(block.rows, [&](auto count) {
            add_block<decltype(count)::value>(weights, pitch, block.columns, sums);
        });
    });
    tile.store_pixels(sums);
}

KERNEL(conv_volume_f32, rl_volume_parameters, RL_STACK_THREADS, 4) {
    sum_planes<float>(p);
}

KERNEL(conv_volume_f64, rl_volume_parameters, RL_STACK_THREADS, 2) {
    sum_planes<double>(p);
}
