/* A tile whose window has been cut by rl_block_stack_window. The inputs under one block of the
 * window at a time pass through shared memory, as dense values. */
#ifndef RL_WINDOW_STACK_TILE_CUH
#define RL_WINDOW_STACK_TILE_CUH

#include "window/stack_place.cuh"

#include <type_traits>

/* A rectangle of each plane of the window, and where a thread's share of its inputs lies. A warp
 * loads whole rows, and each of its lanes finds the offset of one. */
struct WindowBlock {
    static constexpr int STEPS = RL_STACK_PITCH / WARP, WARPS = RL_STACK_THREADS / WARP;
    int row, column, rows, columns;
    int64_t down, across[STEPS];
    bool has_fill; /* For any lane. */
};

template <typename Format> struct StackTile : StackPlace {
    using T = typename Format::Value;
    const Format format;

    __device__ StackTile(const rl_stack_tiles &tiles, Format own)
        : StackPlace(tiles), format(own) {}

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
        return p.window_planes == 1 && p.block_rows == window_rows() &&
               p.block_columns == window_columns();
    }

    __device__ WindowBlock block_at(int i, int j) const {
        const int lane = threadIdx.x % WARP;
        WindowBlock block = {i, j, min(window_rows() - i, p.block_rows),
                             min(window_columns() - j, p.block_columns),
                             row_offset(i + threadIdx.x / WARP + lane % 8 * WindowBlock::WARPS)};
#pragma unroll
        for (int step = 0; step < WindowBlock::STEPS; step++)
            block.across[step] =
                column_offset(j + min(lane + step * WARP, RL_STACK_COLUMNS + block.columns - 2));
        bool has_fill = block.down == RL_FILLED;
#pragma unroll
        for (const int64_t offset : block.across)
            has_fill |= offset == RL_FILLED;
        block.has_fill = __ballot_sync(~0U, has_fill);
        return block;
    }

    template <typename Visit> __device__ void for_each_block(Visit visit) const {
        for (int i = 0; i < window_rows(); i += p.block_rows)
            for (int j = 0; j < window_columns(); j += p.block_columns)
                visit(block_at(i, j));
    }

    /* Starts to fill `tile` from a plane of plane_under. Elements that need no decoding are
     * complete only after sync_copies. */
    __device__ void request(const WindowBlock &block, const char *plane, T *tile) const {
        constexpr int STEPS = WindowBlock::STEPS, WARPS = WindowBlock::WARPS;
        const int warp = threadIdx.x / WARP, height = RL_STACK_ROWS + block.rows - 1;
        const T fill = format.fill();
        const bool has_last = (int)(threadIdx.x % WARP) < block.columns - 1;
        format.with_decoder([&](auto element, auto decode) {
            using Element = decltype(element);
            constexpr bool IS_COPY =
                std::is_same_v<Element, T> && std::is_same_v<decltype(decode), Cast<T>>;
            const auto copy_rows = [&](auto is_filled) {
                T *target = tile + warp * RL_STACK_PITCH + threadIdx.x % WARP;
#pragma unroll 1
                for (int i = 0; i * WARPS + warp < height; i++, target += WARPS * RL_STACK_PITCH) {
                    const int64_t down = __shfl_sync(~0U, block.down, i);
                    Element elements[STEPS] = {};
#pragma unroll
                    for (int step = 0; step < STEPS; step++) {
                        if (is_filled(down, block.across[step]) || (step == STEPS - 1 && !has_last))
                            continue;
                        const auto *source =
                            reinterpret_cast<const Element *>(plane + down + block.across[step]);
                        if constexpr (IS_COPY)
                            copy_async(target + step * WARP, source);
                        else
                            elements[step] = __ldg(source);
                    }
#pragma unroll
                    for (int step = 0; step < STEPS; step++)
                        if (is_filled(down, block.across[step]))
                            target[step * WARP] = fill;
                        else if (!IS_COPY)
                            target[step * WARP] = decode(elements[step]);
                }
            };
            if (plane && !block.has_fill)
                copy_rows([](int64_t, int64_t) { return false; });
            else
                copy_rows([&](int64_t down, int64_t across) {
                    return !plane || down == RL_FILLED || across == RL_FILLED;
                });
        });
    }

    /* The same, with a barrier at each end. */
    __device__ void load(const WindowBlock &block, const char *plane) const {
        __syncthreads();
        request(block, plane, shared_memory<T>());
        sync_copies();
    }

    __device__ void store(const T (&results)[RL_STACK_RUN], int z = 0) const {
        format.with_encoder(
            [&](auto encode) { StackPlace::store(results, z, own_row(), own_column(), encode); });
    }
};

#endif
