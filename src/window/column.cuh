/* One thread's column of pixels, between global memory and registers. Types, strides and borders
 * are dealt with here. */
#ifndef RL_WINDOW_COLUMN_CUH
#define RL_WINDOW_COLUMN_CUH

#include "window/tile.cuh"

/* At an edge, so many offsets are found before any pixel is awaited. */
constexpr int COLUMN_BATCH = 4;

/* For a column that crosses an edge or stops short. Out of line, to leave its caller registers. */
template <typename T>
static __device__ __noinline__ void load_any_column(T *values, int length, const rl_image &image,
                                                    const char *column, int64_t y, int step,
                                                    int count) {
#pragma unroll 1
    for (int first = 0; first < length; first += COLUMN_BATCH) {
        int64_t rows[COLUMN_BATCH];
        T batch[COLUMN_BATCH];
#pragma unroll
        for (int i = 0; i < COLUMN_BATCH; i++) {
            rows[i] = !column || first + i >= count
                          ? RL_FILLED
                          : offset_of(image.rows, image.border, y + (first + i) * step);
            batch[i] = first + i < count ? (T)image.fill : 0;
        }
        with_pixel_type<T>(image.type, [&](auto pixel) {
#pragma unroll
            for (int i = 0; i < COLUMN_BATCH; i++)
                if (rows[i] != RL_FILLED)
                    batch[i] =
                        (T)__ldg(reinterpret_cast<const decltype(pixel) *>(column + rows[i]));
        });
#pragma unroll
        for (int i = 0; i < COLUMN_BATCH; i++)
            values[first + i] = batch[i];
    }
}

/* Calls put(i, pixel) for COUNT pixels. With a stride of 32 bits, an address is one instruction. */
template <typename Pixel, int COUNT, typename Put>
DEVICE void read_rows(const char *first, int32_t stride, Put put) {
    const Pixel *source = reinterpret_cast<const Pixel *>(first);
#pragma unroll
    for (int i = 0; i < COUNT; i++, source += stride / (int32_t)sizeof(Pixel))
        put(i, __ldg(source));
}

/* Loads the rows y, y + STEP and so on. Those after the first `count` are not read, but zero. */
template <int STEP, typename T, int COUNT>
DEVICE void load_column(T (&values)[COUNT], const rl_image &image, const char *plane, int64_t y,
                        int64_t x, int count) {
    const int64_t column = count > 0 ? offset_of(image.columns, image.border, x) : RL_FILLED;
    const int32_t stride = (int32_t)(STEP * image.rows.stride);
    if (column == RL_FILLED && (count <= 0 || count >= COUNT)) {
#pragma unroll
        for (T &value : values)
            value = count > 0 ? (T)image.fill : 0;
    } else if (count >= COUNT && stride == STEP * image.rows.stride &&
               is_plain(image.rows, y, (COUNT - 1) * STEP + 1)) {
        const char *source = plane + column + (y - image.rows.first) * image.rows.stride;
        with_pixel_type<T>(image.type, [&](auto pixel) {
            read_rows<decltype(pixel), COUNT>(source, stride,
                                              [&](int i, auto value) { values[i] = (T)value; });
        });
    } else {
        T spilt[(COUNT + COLUMN_BATCH - 1) / COLUMN_BATCH * COLUMN_BATCH];
        load_any_column(spilt, COUNT, image, column == RL_FILLED ? nullptr : plane + column, y,
                        STEP, min(count, COUNT));
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = spilt[i];
    }
}

/* Stores values[i] in the row y + i * STEP, for those i that `wanted` has a bit for. */
template <int STEP, typename T, int COUNT>
DEVICE void store_column(const rl_image &image, char *plane, int64_t y, int64_t x,
                         const T (&values)[COUNT], unsigned wanted, bool away) {
    int64_t offset = (y - image.rows.first) * image.rows.stride +
                     (x - image.columns.first) * image.columns.stride;
    with_conversion<T>(image.type, away, [&](auto convert) {
#pragma unroll
        for (int i = 0; i < COUNT; i++, offset += STEP * image.rows.stride)
            if (wanted >> i & 1)
                *reinterpret_cast<decltype(convert(T())) *>(plane + offset) = convert(values[i]);
    });
}

#endif
