/* Reading a column of both images. Types, strides, borders and opacity are dealt with here. */
#ifndef RL_OPS_SSIM_PIXELS_CUH
#define RL_OPS_SSIM_PIXELS_CUH

#include "ops/ssim/launch.h"
#include "window/column.cuh"

using Parameters = rl_ssim_parameters;

DEVICE unsigned block_channel(const Parameters &p) {
    return blockIdx.x % p.channels;
}

template <typename T>
DEVICE T value_at(const rl_image &image, unsigned channel, int64_t y, int64_t x) {
    const int64_t row = offset_of(image.rows, image.border, y);
    const int64_t column = offset_of(image.columns, image.border, x);
    T value = (T)image.fill;
    if (row != RL_FILLED && column != RL_FILLED)
        with_pixel_type<double>(image.type, [&](auto pixel) {
            const char *address = plane_of(image, blockIdx.z, channel) + row + column;
            value = (T)__ldg(reinterpret_cast<const decltype(pixel) *>(address));
        });
    return value;
}

template <typename T> struct Pair { T a, b; };

/* Any pixel at all, slowly. */
template <typename T>
static __device__ __noinline__ Pair<T> pair_at(const Parameters &p, int64_t y, int64_t x) {
    T values[2];
    for (int which = 0; which < 2; which++) {
        values[which] = value_at<T>(p.images.pixels[which], block_channel(p), y, x);
        if (!p.images.opacity[0].data)
            continue;
        const T opacity = value_at<T>(p.images.opacity[which], 0, y, x) / (T)p.params.opaque;
        values[which] = opacity * values[which] + (1 - opacity) * (T)p.params.background;
    }
    return {values[0], values[1]};
}

template <typename T> struct Column {
    const Parameters &p;
    const int64_t x;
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

    /* Loads every `step`th row from y on. Those more than `last` rows below y are zero. */
    template <int COUNT>
    __device__ void load(Pair<T> (&pairs)[COUNT], int64_t y, int step, int last) const {
        const rl_image &a = p.images.pixels[0], &b = p.images.pixels[1];
        if (p.images.opacity[0].data || y < b.rows.first ||
            !is_plain(a.rows, y, min((COUNT - 1) * step, last) + 1)) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                pairs[i] = i * step <= last ? pair_at<T>(p, y + i * step, x) : Pair<T>{};
            return;
        }
#pragma unroll
        for (Pair<T> &pair : pairs)
            pair = {};
        if (!tops[0])
            return;
        const char *first = tops[0] + (y - a.rows.first) * a.rows.stride;
        const char *second = tops[1] + (y - b.rows.first) * b.rows.stride;
        with_pixel_type<double>(a.type, [&](auto pixel) {
            using Pixel = decltype(pixel);
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                if (i * step <= last)
                    pairs[i] = {(T)__ldg(reinterpret_cast<const Pixel *>(first)),
                                (T)__ldg(reinterpret_cast<const Pixel *>(second))};
                first += step * a.rows.stride;
                second += step * b.rows.stride;
            }
        });
    }

    /* Whether load_plain can take any of these rows. */
    __device__ bool are_plain(int64_t y, int count) const {
        const rl_image &a = p.images.pixels[0], &b = p.images.pixels[1];
        return tops[0] && !p.images.opacity[0].data && y >= b.rows.first &&
               is_plain(a.rows, y, count) && a.rows.stride == (int32_t)a.rows.stride &&
               b.rows.stride == (int32_t)b.rows.stride;
    }

    template <int COUNT> __device__ void load_plain(Pair<T> (&pairs)[COUNT], int64_t y) const {
        const rl_image &a = p.images.pixels[0], &b = p.images.pixels[1];
        const int32_t strides[] = {(int32_t)a.rows.stride, (int32_t)b.rows.stride};
        const char *first = tops[0] + (y - a.rows.first) * strides[0];
        const char *second = tops[1] + (y - b.rows.first) * strides[1];
        with_pixel_type<double>(a.type, [&](auto pixel) {
            using Pixel = decltype(pixel);
            read_rows<Pixel, COUNT>(first, strides[0], [&](int i, Pixel v) { pairs[i].a = (T)v; });
            read_rows<Pixel, COUNT>(second, strides[1], [&](int i, Pixel v) { pairs[i].b = (T)v; });
        });
    }
};

#endif
