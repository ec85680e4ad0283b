/* Moving pixels between an image and a tile in shared memory. Types, strides and borders are
 * dealt with here, so a kernel sees only dense values of its arithmetic type T. A warp takes
 * whole rows, with neighbouring lanes on neighbouring pixels. */
#ifndef RL_WINDOW_TILE_CUH
#define RL_WINDOW_TILE_CUH

#include "gpu/kernel.cuh"
#include "window/image.h"

/* A rectangle of one channel of one image of the batch. */
struct Patch {
    char *plane;
    int64_t row, column;
    int rows, columns;
};

DEVICE char *plane_of(const rl_image &image, int64_t batch, int64_t channel) {
    return image.data + batch * image.batch_stride + channel * image.channel_stride;
}

/* Out of line: it divides 64-bit numbers, and only the tiles at an edge come here. */
static __device__ __noinline__ int64_t outer_offset(rl_image_axis axis, ridge_border border,
                                                    int64_t index) {
    return rl_border_offset(&axis, border, index);
}

DEVICE int64_t offset_of(const rl_image_axis &axis, ridge_border border, int64_t index) {
    if ((uint64_t)index < (uint64_t)axis.length)
        return rl_inner_offset(&axis, index);
    return border <= RIDGE_BORDER_CONSTANT ? RL_FILLED : outer_offset(axis, border, index);
}

/* Whether `count` indices from `index` on are inside the image and evenly spaced in memory. */
DEVICE bool is_plain(const rl_image_axis &axis, int64_t index, int count) {
    return index >= axis.first && index + count <= axis.length;
}

template <typename Pixel, typename T> DEVICE Pixel to_integer(T value) {
    constexpr int BITS = 8 * sizeof(Pixel), IS_SIGNED = Pixel(-1) < 0;
    constexpr int32_t HIGHEST = (1LL << (BITS - IS_SIGNED)) - 1;
    return (Pixel)min(max(nearest_int(value), IS_SIGNED ? -HIGHEST - 1 : 0), HIGHEST);
}

/* Calls visit(pixel), for the sake of its type: any that arithmetic in T can have as an input. */
template <typename T, typename Visit> DEVICE void with_pixel_type(ridge_type type, Visit visit) {
    if (type == RIDGE_F32)
        return visit(float());
    if (type == RIDGE_U8)
        return visit(uint8_t());
    if (type == RIDGE_U16)
        return visit(uint16_t());
    if constexpr (sizeof(T) == 8) {
        if (type == RIDGE_F64)
            return visit(double());
        if (type == RIDGE_I32)
            return visit(int32_t());
    }
    visit(int16_t());
}

/* Calls visit(convert), where convert(value) gives a pixel of an output that arithmetic in T can
 * have. Integers are rounded and saturate, and NaN becomes 0. */
template <typename T, typename Visit>
DEVICE void with_conversion(ridge_type type, bool away, Visit visit) {
    with_pixel_type<T>(type, [&](auto pixel) {
        using Pixel = decltype(pixel);
        if constexpr (Pixel(0.5) != 0)
            visit([](T value) { return (Pixel)value; });
        else if (away)
            visit([](T value) { return to_integer<Pixel>(round(value)); });
        else
            visit([](T value) { return to_integer<Pixel>(value); });
    });
}

template <int WIDTH, typename Pixel, typename T>
DEVICE void load_any(T *tile, int pitch, const rl_image &image, const Patch &patch) {
    constexpr int STEPS = (WIDTH + WARP - 1) / WARP;
    const int lane = threadIdx.x % WARP;
    int64_t columns[STEPS];
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        const int x = lane + step * WARP;
        columns[step] = x < patch.columns ? offset_of(image.columns, image.border, patch.column + x)
                                          : RL_FILLED;
    }
    const T fill = (T)image.fill;
#pragma unroll 2
    for (int y = threadIdx.x / WARP; y < patch.rows; y += blockDim.x / WARP) {
        const int64_t row = offset_of(image.rows, image.border, patch.row + y);
        T values[STEPS];
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            values[step] =
                row == RL_FILLED || columns[step] == RL_FILLED
                    ? fill
                    : (T)__ldg(reinterpret_cast<const Pixel *>(patch.plane + row + columns[step]));
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            if (lane + step * WARP < patch.columns)
                tile[y * pitch + lane + step * WARP] = values[step];
    }
}

/* Pixels that need no conversion are all requested before any is awaited. */
template <int WIDTH, typename T>
DEVICE void load_unconverted(T *tile, int pitch, const rl_image &image, const Patch &patch) {
    constexpr int STEPS = (WIDTH + WARP - 1) / WARP;
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
    T *target = tile + warp * pitch + lane;
    if (image.columns.stride == sizeof(T) && is_plain(image.rows, patch.row, patch.rows) &&
        is_plain(image.columns, patch.column, patch.columns)) {
        const char *source = patch.plane + rl_inner_offset(&image.rows, patch.row) +
                             warp * image.rows.stride +
                             (patch.column - image.columns.first + lane) * sizeof(T);
#pragma unroll 2
        for (int y = warp; y < patch.rows; y += warps) {
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                if (lane + step * WARP < patch.columns)
                    copy_async(target + step * WARP,
                               reinterpret_cast<const T *>(source) + step * WARP);
            source += warps * image.rows.stride;
            target += warps * pitch;
        }
        return;
    }
    int64_t columns[STEPS];
#pragma unroll
    for (int step = 0; step < STEPS; step++)
        columns[step] = offset_of(image.columns, image.border, patch.column + lane + step * WARP);
#pragma unroll 1
    for (int y = warp; y < patch.rows; y += warps, target += warps * pitch) {
        const int64_t row = offset_of(image.rows, image.border, patch.row + y);
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if (lane + step * WARP >= patch.columns)
                continue;
            if (row == RL_FILLED || columns[step] == RL_FILLED)
                target[step * WARP] = (T)image.fill;
            else
                copy_async(target + step * WARP,
                           reinterpret_cast<const T *>(patch.plane + row + columns[step]));
        }
    }
}

/* Fills the tile's top left corner with the patch, which is at most WIDTH wide and may reach
 * beyond the image's edges. Every thread of the block calls it, and then sync_copies. */
template <int WIDTH, typename T>
DEVICE void load_tile(T *tile, int pitch, const rl_image &image, const Patch &patch) {
    if (image.type == TYPE_OF<T>)
        return load_unconverted<WIDTH>(tile, pitch, image, patch);
    with_pixel_type<T>(image.type, [&](auto pixel) {
        if constexpr (sizeof pixel < sizeof(T))
            load_any<WIDTH, decltype(pixel)>(tile, pitch, image, patch);
    });
}

/* Calls write(address, x, y) for each pixel of the patch, which lies inside the image. */
template <int WIDTH, typename Write>
DEVICE void for_each_pixel(const rl_image &image, const Patch &patch, Write write) {
    constexpr int STEPS = (WIDTH + WARP - 1) / WARP;
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
    char *target = patch.plane + (patch.row - image.rows.first + warp) * image.rows.stride +
                   (patch.column - image.columns.first + lane) * image.columns.stride;
#pragma unroll 1
    for (int y = warp; y < patch.rows; y += warps, target += warps * image.rows.stride)
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            if (lane + step * WARP < patch.columns)
                write(target + step * WARP * image.columns.stride, lane + step * WARP, y);
}

/* Whether the patch's rows are whole packets of T. */
template <typename T> DEVICE bool has_packets(const rl_image &image, const Patch &patch) {
    const uint64_t bits = (uint64_t)patch.plane | (uint64_t)image.rows.stride |
                          (patch.column - image.columns.first) * sizeof(T) |
                          patch.columns * sizeof(T);
    return image.type == TYPE_OF<T> && image.columns.stride == sizeof(T) && bits % 16 == 0;
}

/* Writes the tile's top left corner, at most WIDTH wide, to the patch. */
template <int WIDTH, typename T>
DEVICE void store_tile(const rl_image &image, const Patch &patch, const T *tile, int pitch,
                       bool away) {
    if (has_packets<T>(image, patch)) {
        constexpr int LENGTH = Packet<T>::length, PER_ROW = WIDTH / LENGTH;
        static_assert(WARP % PER_ROW == 0, "a thread keeps to one column");
        const int x = threadIdx.x % PER_ROW * LENGTH, top = threadIdx.x / PER_ROW;
        const int step = blockDim.x / PER_ROW;
        char *target = patch.plane + (patch.row - image.rows.first + top) * image.rows.stride +
                       (patch.column - image.columns.first + x) * sizeof(T);
        if (x >= patch.columns)
            return;
#pragma unroll 4
        for (int y = top; y < patch.rows; y += step, target += step * image.rows.stride)
            *reinterpret_cast<Packet<T> *>(target) =
                *reinterpret_cast<const Packet<T> *>(tile + y * pitch + x);
        return;
    }
    with_conversion<T>(image.type, away, [&](auto convert) {
        for_each_pixel<WIDTH>(image, patch, [&](char *address, int x, int y) {
            *reinterpret_cast<decltype(convert(T())) *>(address) = convert(tile[y * pitch + x]);
        });
    });
}

#endif
