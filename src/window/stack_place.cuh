/* Where a block's tile lies in a launch from rl_place_stack_tiles. Places in the tile count from
 * its first output, or for inputs from the first one under that output's window. */
#ifndef RL_WINDOW_STACK_PLACE_CUH
#define RL_WINDOW_STACK_PLACE_CUH

#include "window/stack_tile.h"
#include "window/tile.cuh"

struct StackPlace {
    const rl_stack_tiles &p;
    unsigned channel = 0;
    int64_t outer, row, column;
    /* The box has the outputs from the first of these to before the second. */
    int top, rows, left, columns;
    int planes = 1;

    __device__ explicit StackPlace(const rl_stack_tiles &tiles) : p(tiles) {
        unsigned across = blockIdx.x;
        outer = p.first[RL_OUTER];
        if (p.channels > 1) {
            channel = across % p.channels;
            across /= p.channels;
        }
        if (p.planes > 1) {
            const int z = across / p.column_tiles * p.shape.planes;
            across %= p.column_tiles;
            outer += z;
            planes = min(p.planes - z, p.shape.planes);
        }
        const int y = blockIdx.y * p.shape.rows, x = across * p.shape.columns;
        row = p.first[RL_ROW] + y;
        column = p.first[RL_COLUMN] + x;
        top = y ? 0 : p.skipped_rows;
        left = x ? 0 : p.skipped_columns;
        rows = min(p.rows - y, p.shape.rows);
        columns = min(p.columns - x, p.shape.columns);
    }

    __device__ int window_rows() const {
        return (int)p.window.size[RL_ROW];
    }

    __device__ int window_columns() const {
        return (int)p.window.size[RL_COLUMN];
    }

    /* As rl_plane_under, for the tile's plane z, and without its 64-bit divisions. NULL beyond a
     * constant border. */
    __device__ const char *plane_under(unsigned plane, int z = 0) const {
        const char *start = plane_of(p.image.image, blockIdx.z, channel);
#pragma unroll 1
        for (int i = 0; i < p.image.outer_axes; i++) {
            const unsigned size = (unsigned)p.window.size[RL_OUTER + i];
            int64_t index = (i ? p.first[RL_OUTER + i] : outer + z) - p.window.before[RL_OUTER + i];
            if (plane) {
                index += plane % size;
                plane /= size;
            }
            const int64_t offset = offset_of(p.image.outer[i], p.image.image.border, index);
            if (offset == RL_FILLED)
                return nullptr;
            start += offset;
        }
        return start;
    }

    __device__ int64_t input_row(int y) const {
        return row - p.window.before[RL_ROW] + y;
    }

    /* The inputs that no output of the box needs may not be in memory. These give the nearest. */
    __device__ int64_t row_offset(int y) const {
        const int needed = min(max(y, top), rows + window_rows() - 2);
        return offset_of(p.image.image.rows, p.image.image.border, input_row(needed));
    }

    __device__ int64_t column_offset(int x) const {
        const int needed = min(max(x, left), columns + window_columns() - 2);
        return offset_of(p.image.image.columns, p.image.image.border,
                         column - p.window.before[RL_COLUMN] + needed);
    }

    /* Stores those of a column's outputs that the box has, from row y down. */
    template <typename T, int COUNT, typename Convert>
    __device__ void store(const T (&results)[COUNT], int z, int y, int x, Convert convert) const {
        const rl_image &out = p.out.image;
        if (x < left || x >= columns)
            return;
        char *target = plane_of(out, blockIdx.z, channel) +
                       (row + y - out.rows.first) * out.rows.stride +
                       (column + x - out.columns.first) * out.columns.stride;
#pragma unroll 1
        for (int i = 0; i < p.out.outer_axes; i++)
            target += rl_inner_offset(&p.out.outer[i], i ? p.first[RL_OUTER + i] : outer + z);
        const auto put = [&](auto is_wanted) {
#pragma unroll
            for (int i = 0; i < COUNT; i++, target += out.rows.stride)
                if (is_wanted(y + i))
                    *reinterpret_cast<decltype(convert(T())) *>(target) = convert(results[i]);
        };
        if (y >= top && y + COUNT <= rows)
            put([](int) { return true; });
        else
            put([&](int own) { return own >= top && own < rows; });
    }
};

/* What a kernel reads and writes. A format has a Value, which is its arithmetic type, and gives:
 * - with_decoder(visit), which calls visit(element, decode) with the type of the image's elements;
 * - with_encoder(visit), which calls visit(encode);
 * - fill(), the value beyond a constant border. */
template <typename T> struct Pixels {
    using Value = T;
    const rl_stack_tiles &p;

    template <typename Visit> __device__ void with_decoder(Visit visit) const {
        with_pixel_type<T>(p.image.image.type, [&](auto pixel) { visit(pixel, Cast<T>()); });
    }

    template <typename Visit> __device__ void with_encoder(Visit visit) const {
        with_conversion<T>(p.out.image.type, p.rounds_away, visit);
    }

    __device__ T fill() const {
        return (T)p.image.image.fill;
    }
};

#endif
