/* Reading a column of both images. Types, strides, borders and opacity are dealt with here. */
#ifndef RL_OPS_SSIM_PIXELS_CUH
#define RL_OPS_SSIM_PIXELS_CUH

#include "ops/ssim/launch.h"
#include "window/column.cuh"
#include "window/pixelwise.cuh"

using Parameters = rl_ssim_parameters;

template <typename T> DEVICE const auto &numbers(const Parameters &p) {
    if constexpr (sizeof(T) == 8)
        return p.numbers.f64;
    else
        return p.numbers.f32;
}

DEVICE unsigned block_channel(const Parameters &p) {
    return blockIdx.x % p.channels;
}

DEVICE int64_t block_row(const Parameters &p) {
    return p.first_block_row + blockIdx.y;
}

DEVICE int64_t block_column(const Parameters &p) {
    return p.first_block_column + blockIdx.x / p.channels % p.block_columns;
}

DEVICE int64_t block_slice(const Parameters &p) {
    return p.first_slice + blockIdx.x / p.channels / p.block_columns;
}

template <typename T>
DEVICE T value_at(const rl_image &image, unsigned channel, int64_t z, int64_t y, int64_t x) {
    const int64_t slice = offset_of(image.slices, image.border, z);
    const int64_t row = offset_of(image.rows, image.border, y);
    const int64_t column = offset_of(image.columns, image.border, x);
    T value = (T)image.fill;
    if (slice != RL_FILLED && row != RL_FILLED && column != RL_FILLED)
        with_stored_type(image.type, [&](auto pixel, auto widen) {
            const char *address = plane_of(image, blockIdx.z, channel) + slice + row + column;
            value = (T)widen(__ldg(reinterpret_cast<const decltype(pixel) *>(address)));
        });
    return value;
}

template <typename T> struct Pair { T a, b; };

/* Any pixel at all, slowly. */
template <typename T>
static __device__ __noinline__ Pair<T> pair_at(const Parameters &p, int64_t z, int64_t y,
                                               int64_t x) {
    T values[2];
    for (int which = 0; which < 2; which++) {
        values[which] = value_at<T>(p.images.pixels[which], block_channel(p), z, y, x);
        if (!p.images.opacity[0].data)
            continue;
        const T opacity = value_at<T>(p.images.opacity[which], 0, z, y, x) / (T)p.params.opaque;
        values[which] = opacity * values[which] + (1 - opacity) * (T)p.params.background;
    }
    return {values[0], values[1]};
}

/* As it is made, it is of an image. A volume's must first be put in a slice. */
template <typename T> struct Column {
    const Parameters &p;
    const int64_t x;
    int64_t z = 0;
    const char *tops[2]; /* NULL in a zero border. */

    __device__ Column(const Parameters &p, int64_t x) : p(p), x(x) {
        for (int which = 0; which < 2; which++) {
            const rl_image &image = p.images.pixels[which];
            const int64_t offset = offset_of(image.columns, image.border, x);
            tops[which] = offset == RL_FILLED
                              ? nullptr
                              : plane_of(image, blockIdx.z, block_channel(p)) + offset;
        }
    }

    __device__ Column in_slice(int64_t slice) const {
        Column moved = *this;
        moved.z = slice;
        for (int which = 0; which < 2; which++) {
            const rl_image &image = p.images.pixels[which];
            const int64_t offset = offset_of(image.slices, image.border, slice);
            moved.tops[which] = offset == RL_FILLED || !tops[0] ? nullptr : tops[which] + offset;
        }
        return moved;
    }

    /* Loads every `step`th row from y on. Those more than `last` rows below y are zero. */
    template <int COUNT>
    __device__ void load(Pair<T> (&pairs)[COUNT], int64_t y, int step, int last) const {
        const rl_image &a = p.images.pixels[0], &b = p.images.pixels[1];
        if (p.images.opacity[0].data ||
            (a.border != RIDGE_BORDER_ZERO &&
             (y < b.rows.first || !is_plain(a.rows, y, min((COUNT - 1) * step, last) + 1)))) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                pairs[i] = i * step <= last ? pair_at<T>(p, z, y + i * step, x) : Pair<T>{};
            return;
        }
#pragma unroll
        for (Pair<T> &pair : pairs)
            pair = {};
        if (!tops[0])
            return;
        const int skipped = (int)rl_max(-y, 0);
        last = (int)rl_min(last, a.rows.length - 1 - y);
        const char *first = tops[0] + (y - a.rows.first) * a.rows.stride;
        const char *second = tops[1] + (y - b.rows.first) * b.rows.stride;
        with_stored_type(a.type, [&](auto pixel, auto widen) {
            using Pixel = decltype(pixel);
            Pixel values[COUNT][2] = {};
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                if (i * step >= skipped && i * step <= last) {
                    values[i][0] = __ldg(reinterpret_cast<const Pixel *>(first));
                    values[i][1] = __ldg(reinterpret_cast<const Pixel *>(second));
                }
                first += step * a.rows.stride;
                second += step * b.rows.stride;
            }
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                pairs[i] = {(T)widen(values[i][0]), (T)widen(values[i][1])};
        });
    }

    /* Whether load_plain can take any rows that are inside the image. */
    __device__ bool is_simple() const {
        const rl_image &a = p.images.pixels[0], &b = p.images.pixels[1];
        return tops[0] && !p.images.opacity[0].data && a.rows.stride == (int32_t)a.rows.stride &&
               b.rows.stride == (int32_t)b.rows.stride;
    }

    template <int COUNT> __device__ void load_plain(Pair<T> (&pairs)[COUNT], int64_t y) const {
        const rl_image &a = p.images.pixels[0], &b = p.images.pixels[1];
        const int32_t strides[] = {(int32_t)a.rows.stride, (int32_t)b.rows.stride};
        const char *first = tops[0] + (y - a.rows.first) * strides[0];
        const char *second = tops[1] + (y - b.rows.first) * strides[1];
        with_stored_type(a.type, [&](auto pixel, auto widen) {
            using Pixel = decltype(pixel);
            read_rows<Pixel, COUNT>(first, strides[0],
                                    [&](int i, Pixel v) { pairs[i].a = (T)widen(v); });
            read_rows<Pixel, COUNT>(second, strides[1],
                                    [&](int i, Pixel v) { pairs[i].b = (T)widen(v); });
        });
    }
};

/* Which rows of a block that starts at `top` load_plain can take from a column. */
struct PlainRows {
    int64_t top;
    int first, end, count;

    __device__ PlainRows(const Parameters &p, bool is_simple, int64_t top, int count)
        : top(top), count(count) {
        const rl_image &a = p.images.pixels[0], &b = p.images.pixels[1];
        first = (int)rl_clamp(rl_max(a.rows.first, b.rows.first) - top, 0, count);
        end = is_simple ? (int)rl_clamp(a.rows.length - top, 0, count) : 0;
    }

    __device__ bool are_plain(int y, int rows) const {
        return y >= first && y + rows <= end;
    }

    /* Loads the block's rows from y on. Those past its end are zero. */
    template <typename T, int COUNT>
    __device__ void load(Pair<T> (&pairs)[COUNT], const Column<T> &column, int y) const {
        if (are_plain(y, COUNT))
            column.load_plain(pairs, top + y);
        else
            column.load(pairs, top + y, 1, count - 1 - y);
    }
};

#endif
