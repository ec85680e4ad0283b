/* The direct kernels. A block loads a tile of pixels into shared memory, sums its outputs in
 * registers, and writes them back through the tile so that the stores are coalesced. */
#include "ops/conv/tensor_sums.cuh"
#include "ops/conv/tile.cuh"

/* For one block of inline weights. Saying that their pitch is even pairs the loads. */
template <typename Plain> DEVICE void sum_tuned(const Parameters &p, const Blocks<Plain> &blocks) {
    blocks.request(0, 0, p.kernel_rows, p.kernel_columns);
    sync_copies();
    Plain sums{p.pitch};
    sums.template add_unrolled<RL_CONV_BLOCK_COLUMNS>(inline_weights<typename Plain::Value>(p),
                                                      p.weight_pitch / 2 * 2, p.kernel_rows,
                                                      p.kernel_columns);
    sums.publish();
}

template <typename Plain> DEVICE void sum_general(const Parameters &, const Blocks<Plain> &blocks) {
    blocks.sum();
}

/* The host chooses this before it knows the GPU. */
template <typename Plain> DEVICE void sum_banded(const Parameters &p, const Blocks<Plain> &blocks) {
    if constexpr (HAS_F64_TENSOR_CORES) {
        TensorSums sums{p.pitch};
        blocks.for_each([&](int i, int j, int rows, int columns) {
            sums.pad(blocks.tile.under(p, i, j, rows, columns), blocks.tile.out.rows);
            sums.add(blocks.await_with_weights(i, j, rows, columns), rows, columns);
        });
        if (!sums.publish(blocks.tile.out.rows))
            blocks.sum();
    } else if (p.weights || p.block_rows < p.kernel_rows || p.block_columns < p.kernel_columns) {
        blocks.sum();
    } else {
        sum_tuned(p, blocks);
    }
}

#define DIRECT(name, T, run_bytes, sum, resident_blocks)                                           \
    KERNEL(name, Parameters, RL_CONV_MOST_THREADS, resident_blocks) {                              \
        using Plain = Sums<T, RL_CONV_TILE_RUNS, run_bytes>;                                       \
        const int height = blockDim.x / RL_CONV_TILE_RUNS;                                         \
        const Tile tile(p, Plain::WIDTH, height);                                                  \
        const Blocks<Plain> blocks{p, tile, height};                                               \
        await_earlier_work();                                                                      \
        admit_later_work();                                                                        \
        sum(p, blocks);                                                                            \
        blocks.store();                                                                            \
    }
DIRECT(conv_tuned_f32, float, RL_CONV_RUN_BYTES, sum_tuned, 4)
DIRECT(conv_tuned_f64, double, RL_CONV_RUN_BYTES, sum_tuned, 4)
DIRECT(conv_general_f32, float, RL_CONV_RUN_BYTES, sum_general, 3)
DIRECT(conv_general_f64, double, RL_CONV_RUN_BYTES, sum_general, 2)
DIRECT(conv_banded_f64, double, RL_CONV_BANDED_RUN_BYTES, sum_banded, 4)
