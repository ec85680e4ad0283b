/* One pixel of a volume, of any type. */
#ifndef RL_WINDOW_PIXELWISE_CUH
#define RL_WINDOW_PIXELWISE_CUH

#include "base/half.h"
#include "window/pixelwise.h"
#include "window/tile.cuh"

/* with_pixel_type, with the 16-bit floats too. It calls visit(pixel, widen). */
template <typename Visit> DEVICE void with_stored_type(ridge_type type, Visit visit) {
    if (type == RIDGE_F32)
        return visit(float(), [](float v) { return v; });
    if (type == RIDGE_F16)
        return visit(uint16_t(), [](uint16_t bits) { return rl_from_f16(bits); });
    if (type == RIDGE_BF16)
        return visit(uint16_t(), [](uint16_t bits) { return rl_from_bf16(bits); });
    with_pixel_type<double>(type,
                            [&](auto pixel) { visit(pixel, [](decltype(pixel) v) { return v; }); });
}

/* These two are for f32 and f64. */
template <typename T> DEVICE T load_float(const char *address, ridge_type type) {
    return type == RIDGE_F32 ? (T)__ldg(reinterpret_cast<const float *>(address))
                             : (T)__ldg(reinterpret_cast<const double *>(address));
}

template <typename T> DEVICE void store_float(char *address, ridge_type type, T value) {
    if (type == RIDGE_F32)
        *reinterpret_cast<float *>(address) = (float)value;
    else
        *reinterpret_cast<double *>(address) = value;
}

/* Of indices inside the volume, in the block's image of the batch. */
DEVICE char *address_of(const rl_image &image, unsigned channel, int64_t z, int64_t y, int64_t x) {
    return plane_of(image, blockIdx.z, channel) + rl_inner_offset(&image.slices, z) +
           rl_inner_offset(&image.rows, y) + rl_inner_offset(&image.columns, x);
}

/* A thread's pixels in a launch from rl_launch_pixelwise. */
struct OwnPixels {
    unsigned channel;
    int64_t z, y, x;
    int rows; /* From y on. There may be none. */

    __device__ explicit OwnPixels(const rl_pixelwise &box) {
        const unsigned across = blockIdx.x / box.channels;
        const unsigned row =
            blockIdx.y * RL_PIXELWISE_ROWS + threadIdx.x / RL_PIXELWISE_COLUMNS * RL_PIXELWISE_RUN;
        const unsigned column =
            across % box.column_blocks * RL_PIXELWISE_COLUMNS + threadIdx.x % RL_PIXELWISE_COLUMNS;
        channel = blockIdx.x % box.channels;
        z = box.first_slice + across / box.column_blocks;
        y = box.first_row + row;
        x = box.first_column + column;
        rows = row < box.rows && column < box.columns
                   ? min((int)(box.rows - row), (int)RL_PIXELWISE_RUN)
                   : 0;
    }
};

#endif
