/* An image as the kernels of both devices see it. */
#ifndef RL_WINDOW_IMAGE_H
#define RL_WINDOW_IMAGE_H

#include "base/types.h"
#include "core/border.h"

/* The axes of every image job. */
enum { RL_BATCH, RL_CHANNEL, RL_ROW, RL_COLUMN, RL_IMAGE_AXES };

/* A job that takes volumes has one more, whose length is 1 for images. */
enum { RL_SLICE = RL_IMAGE_AXES, RL_VOLUME_AXES };

/* X(tag, C type, lowest, highest) for each integer type that an image can have. */
#define RL_INTEGER_PIXELS(X)                                                                       \
    X(RIDGE_U8, uint8_t, 0, UINT8_MAX)                                                             \
    X(RIDGE_U16, uint16_t, 0, UINT16_MAX)                                                          \
    X(RIDGE_I16, int16_t, INT16_MIN, INT16_MAX)                                                    \
    X(RIDGE_I32, int32_t, INT32_MIN, INT32_MAX)

/* One of the axes that a window slides along. */
typedef struct rl_image_axis {
    int64_t length; /* In the whole image. */
    int64_t first;  /* The index that `data` stands at; see rl_view. */
    int64_t stride;
} rl_image_axis;

/* Batches and channels count from the box's first; the others from the image's. */
typedef struct rl_image {
    char *data;
    int64_t batch_stride, channel_stride;
    rl_image_axis rows, columns, slices;
    ridge_type type;
    ridge_border border;
    double fill;
} rl_image;

/* The same columns and channels of each row that a tile handles. */
typedef struct rl_strip {
    int64_t first_column, columns, channels;
} rl_strip;

/* No offset: the pixel is beyond the edge and has the fill value. */
#define RL_FILLED INT64_MIN

/* The byte offset of an index inside the image. */
RL_INLINE int64_t rl_inner_offset(const rl_image_axis *axis, int64_t index) {
    index -= axis->first;
    return (index < 0 ? index + axis->length : index) * axis->stride;
}

/* The byte offset of whatever stands at any index, or RL_FILLED. */
RL_INLINE int64_t rl_border_offset(const rl_image_axis *axis, ridge_border border, int64_t index) {
    index = rl_border_index(border, index, axis->length);
    return index < 0 ? RL_FILLED : rl_inner_offset(axis, index);
}

/* One slice of a volume as an image. Beyond a constant border it has no rows, and so is all fill.
 */
RL_INLINE rl_image rl_slice_of(const rl_image *volume, int64_t index) {
    rl_image slice = *volume;
    const int64_t offset = rl_border_offset(&volume->slices, volume->border, index);
    if (offset == RL_FILLED)
        slice.rows.length = 0;
    else
        slice.data += offset;
    return slice;
}

#endif
