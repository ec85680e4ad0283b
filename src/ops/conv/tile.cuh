/* A block's share of the outputs, and the pixels and weights that it needs. */
#ifndef RL_OPS_CONV_TILE_CUH
#define RL_OPS_CONV_TILE_CUH

#include "ops/conv/sums.cuh"

using Parameters = rl_conv_parameters;

/* The block's row in the grid. The last two go first: a tile at an edge takes longer, and at the
 * end of the launch nothing would overlap it. */
DEVICE int grid_row() {
    return gridDim.y < 2 ? 0 : blockIdx.y < 2 ? blockIdx.y + gridDim.y - 2 : blockIdx.y - 2;
}

/* The block's outputs, and the image plane that they come from. */
struct Tile {
    Patch out;
    char *source;

    __device__ Tile(const Parameters &p, int width, int height) {
        unsigned across = blockIdx.x, channel = 0;
        if (p.channels > 1) {
            channel = across % p.channels;
            across /= p.channels;
        }
        const int x = across * width, y = grid_row() * height;
        out = {plane_of(p.out, blockIdx.z, channel), p.first_row + y, p.first_column + x,
               min(height, p.rows - y), min(width, p.columns - x)};
        source = plane_of(p.image, blockIdx.z, channel);
    }

    /* The pixels under a block of weights that starts at the kernel's row i and column j. */
    __device__ Patch under(const Parameters &p, int i, int j, int rows, int columns) const {
        return {source, out.row - p.above + i, out.column - p.left + j, out.rows + rows - 1,
                out.columns + columns - 1};
    }
};

template <typename T> DEVICE const T *inline_weights(const Parameters &p) {
    return reinterpret_cast<const T *>(&p.inline_weights);
}

/* A kernel of any size passes through shared memory in blocks, each with the pixels under it.
 * Plain is the Sums that a tile is laid out for. */
template <typename Plain> struct Blocks {
    using T = typename Plain::Value;
    static constexpr int WIDTH = Plain::WIDTH, COLUMNS = RL_CONV_BLOCK_COLUMNS;

    const Parameters &p;
    const Tile &tile;
    const int height; /* The most rows that a tile has. */

    __device__ void request(int i, int j, int rows, int columns) const {
        load_tile<WIDTH + COLUMNS - 1>(shared_memory<T>(), p.pitch, p.image,
                                       tile.under(p, i, j, rows, columns));
    }

    /* Requests each block's pixels, and calls add(i, j, rows, columns), which must await them. */
    template <typename Add> __device__ void for_each(Add add) const {
        for (int i = 0; i < p.kernel_rows; i += p.block_rows)
            for (int j = 0; j < p.kernel_columns; j += p.block_columns) {
                const int rows = min(p.block_rows, p.kernel_rows - i);
                const int columns = min(p.block_columns, p.kernel_columns - j);
                __syncthreads();
                request(i, j, rows, columns);
                add(i, j, rows, columns);
            }
    }

    /* Returns the block's weights, in rows of COLUMNS in shared memory. */
    __device__ const T *await_with_weights(int i, int j, int rows, int columns) const {
        T *block = shared_memory<T>() + (height + p.block_rows - 1) * p.pitch;
        const int lane = threadIdx.x % WARP;
        for (int y = threadIdx.x / WARP; y < rows && lane < columns; y += blockDim.x / WARP) {
            const int index = (i + y) * p.weight_pitch + (j + lane) * p.weight_step;
            if (p.weights)
                copy_async(block + y * COLUMNS + lane, static_cast<const T *>(p.weights) + index);
            else
                block[y * COLUMNS + lane] = inline_weights<T>(p)[index];
        }
        sync_copies();
        return block;
    }

    /* Leaves the tile's sums in shared memory. */
    __device__ void sum() const {
        Plain sums{p.pitch};
        for_each([&](int i, int j, int rows, int columns) {
            const T *weights = await_with_weights(i, j, rows, columns);
            if (sums.top < tile.out.rows)
                sums.add(weights, COLUMNS, rows, columns);
        });
        sums.publish();
    }

    __device__ void store() const {
        store_tile<WIDTH>(p.out, tile.out, shared_memory<T>(), p.pitch, p.rounds_away);
    }
};

#endif
