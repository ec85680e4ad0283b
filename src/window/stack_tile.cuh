/* A block's tile in a launch from rl_launch_stack_tiles. The inputs under one block of the window
 * at a time pass through shared memory, as dense values of the type T. */
#ifndef RL_WINDOW_STACK_TILE_CUH
#define RL_WINDOW_STACK_TILE_CUH

#include "window/stack_tile.h"
#include "window/tile.cuh"

/* A rectangle of one plane of the window. */
struct WindowBlock {
    int plane, row, column, rows, columns;
};

template <typename T> struct StackTile {
    const rl_stack_tiles &p;
    unsigned channel;
    int64_t outer, row, column; /* Of the first output. */
    int rows, columns;

    __device__ explicit StackTile(const rl_stack_tiles &tiles) : p(tiles) {
        const unsigned across = blockIdx.x / p.channels;
        const int top = blockIdx.y * RL_STACK_ROWS,
                  left = across % p.column_tiles * RL_STACK_COLUMNS;
        channel = blockIdx.x % p.channels;
        outer = p.first[RL_OUTER] + across / p.column_tiles;
        row = p.first[RL_ROW] + top;
        column = p.first[RL_COLUMN] + left;
        rows = min(p.rows - top, (int)RL_STACK_ROWS);
        columns = min(p.columns - left, (int)RL_STACK_COLUMNS);
    }

    DEVICE int own_row() {
        return threadIdx.x / RL_STACK_COLUMNS * RL_STACK_RUN;
    }

    DEVICE int own_column() {
        return threadIdx.x % RL_STACK_COLUMNS;
    }

    /* Under the thread's first output. Past the tile's edge the values mean nothing. */
    DEVICE const T *own_inputs() {
        return shared_memory<T>() + own_row() * RL_STACK_PITCH + own_column();
    }

    __device__ bool is_one_block() const {
        return p.planes == 1 && p.block_rows == p.window.size[RL_ROW] &&
               p.block_columns == p.window.size[RL_COLUMN];
    }

    template <typename Visit> __device__ void for_each_block(Visit visit) const {
        const int height = (int)p.window.size[RL_ROW], width = (int)p.window.size[RL_COLUMN];
        for (int plane = 0; plane < p.planes; plane++)
            for (int i = 0; i < height; i += p.block_rows)
                for (int j = 0; j < width; j += p.block_columns)
                    visit(WindowBlock{plane, i, j, min(height - i, p.block_rows),
                                      min(width - j, p.block_columns)});
    }

    /* As rl_plane_under, without its 64-bit divisions. NULL beyond a constant border. */
    __device__ const char *plane_under(unsigned plane) const {
        const char *start = plane_of(p.image.image, blockIdx.z, channel);
#pragma unroll 1
        for (int i = 0; i < p.image.outer_axes; i++) {
            const unsigned size = (unsigned)p.window.size[RL_OUTER + i];
            const int64_t index =
                (i ? p.first[RL_OUTER + i] : outer) - p.window.before[RL_OUTER + i];
            const int64_t offset =
                offset_of(p.image.outer[i], p.image.image.border, index + plane % size);
            if (offset == RL_FILLED)
                return nullptr;
            start += offset;
            plane /= size;
        }
        return start;
    }

    /* Has a barrier at each end. */
    template <typename Pixel, typename Convert>
    __device__ void load(const WindowBlock &block, T fill, Convert convert) const {
        constexpr int STEPS = RL_STACK_PITCH / WARP;
        const rl_image &image = p.image.image;
        const char *plane = plane_under(block.plane);
        const int lane = threadIdx.x % WARP, width = columns + block.columns - 1;
        const int64_t top = row - p.window.before[RL_ROW] + block.row;
        const int64_t left = column - p.window.before[RL_COLUMN] + block.column;
        int64_t across[STEPS];
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            across[step] = plane && lane + step * WARP < width
                               ? offset_of(image.columns, image.border, left + lane + step * WARP)
                               : RL_FILLED;
        __syncthreads();
#pragma unroll 2
        for (int y = threadIdx.x / WARP; y < RL_STACK_ROWS + block.rows - 1;
             y += RL_STACK_THREADS / WARP) {
            const int64_t down = y < rows + block.rows - 1
                                     ? offset_of(image.rows, image.border, top + y)
                                     : RL_FILLED;
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                shared_memory<T>()[y * RL_STACK_PITCH + lane + step * WARP] =
                    down == RL_FILLED || across[step] == RL_FILLED
                        ? fill
                        : convert(
                              __ldg(reinterpret_cast<const Pixel *>(plane + down + across[step])));
        }
        __syncthreads();
    }

    /* For the arithmetic type T. */
    __device__ void load_pixels(const WindowBlock &block) const {
        with_pixel_type<T>(p.image.image.type, [&](auto pixel) {
            using Pixel = decltype(pixel);
            load<Pixel>(block, (T)p.image.image.fill, [](Pixel value) { return (T)value; });
        });
    }

    template <typename Convert>
    __device__ void store(const T (&results)[RL_STACK_RUN], Convert convert) const {
        const rl_image &out = p.out.image;
        if (own_column() >= columns)
            return;
        char *target = plane_of(out, blockIdx.z, channel) +
                       rl_inner_offset(&out.rows, row + own_row()) +
                       rl_inner_offset(&out.columns, column + own_column());
#pragma unroll 1
        for (int i = 0; i < p.out.outer_axes; i++)
            target += rl_inner_offset(&p.out.outer[i], i ? p.first[RL_OUTER + i] : outer);
#pragma unroll
        for (int i = 0; i < RL_STACK_RUN; i++)
            if (own_row() + i < rows)
                *reinterpret_cast<decltype(convert(T())) *>(target + i * out.rows.stride) =
                    convert(results[i]);
    }

    __device__ void store_pixels(const T (&results)[RL_STACK_RUN]) const {
        with_conversion<T>(p.out.image.type, p.rounds_away,
                           [&](auto convert) { store(results, convert); });
    }
};

#endif
