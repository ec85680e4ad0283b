#include "window/layout.h"

#include <inttypes.h>

/* More would leave too few pixels in a tile's row. */
enum { MOST_CHANNELS_TOGETHER = 8 };

ridge_status rl_check_pixel_type(ridge_context *context, const char *name, ridge_type type) {
    if (type == RIDGE_I8 || type == RIDGE_U32 || type == RIDGE_U64 || type == RIDGE_I64)
        return RL_REFUSE(context, "%s is %s; an image is u8, u16, i16, i32, f32 or f64", name,
                         ridge_type_name(type));
    return RIDGE_OK;
}

ridge_status rl_check_image(ridge_context *context, const char *name, const ridge_array *image) {
    RL_TRY(rl_check_pixel_type(context, name, image->type));
    if (image->ndim < 2 || image->ndim > 4)
        return RL_REFUSE(context,
                         "%s has %" PRId64 " dimension(s); an image is (rows, columns), (rows, "
                         "columns, channels) or (batch, rows, columns, channels)",
                         name, image->ndim);
    if (!image->shape[rl_row_axis(image)] || !image->shape[rl_row_axis(image) + 1])
        return RL_REFUSE(context, "%s is empty: its shape is %s", name,
                         rl_format_shape(image).text);
    return RIDGE_OK;
}

bool rl_is_column_major(const ridge_array *image) {
    const int row = rl_row_axis(image), column = row + 1;
    if (image->shape[row] == 1 || image->shape[column] == 1)
        return image->shape[row] > 1;
    return rl_abs(image->strides[row]) < rl_abs(image->strides[column]);
}

ridge_array rl_job_image(const ridge_array *image, bool transposed) {
    const int row = rl_row_axis(image);
    const int sources[RL_IMAGE_AXES] = {
        [RL_BATCH] = row - 1,
        [RL_CHANNEL] = row + 2,
        [RL_ROW] = row + transposed,
        [RL_COLUMN] = row + !transposed,
    };
    ridge_array arranged = {image->data, image->type, image->memory, RL_IMAGE_AXES, {0}, {0}};
    for (int axis = 0; axis < RL_IMAGE_AXES; axis++) {
        const bool given = sources[axis] >= 0 && sources[axis] < image->ndim;
        arranged.shape[axis] = given ? image->shape[sources[axis]] : 1;
        arranged.strides[axis] = given ? image->strides[sources[axis]] : 0;
    }
    return arranged;
}

ridge_array rl_first_slice(const ridge_array *volume) {
    ridge_array image = *volume;
    image.ndim--;
    for (int axis = rl_slice_axis(volume); axis < image.ndim; axis++) {
        image.shape[axis] = volume->shape[axis + 1];
        image.strides[axis] = volume->strides[axis + 1];
    }
    return image;
}

ridge_array rl_job_volume(const ridge_array *array, bool is_volume, bool transposed) {
    const ridge_array image = is_volume ? rl_first_slice(array) : *array;
    ridge_array arranged = rl_job_image(&image, transposed);
    arranged.ndim = RL_VOLUME_AXES;
    arranged.shape[RL_SLICE] = is_volume ? array->shape[rl_slice_axis(array)] : 1;
    arranged.strides[RL_SLICE] = is_volume ? array->strides[rl_slice_axis(array)] : 0;
    return arranged;
}

ridge_array rl_planar(ridge_type type, const int64_t *shape) {
    static const int inner_first[] = {RL_COLUMN, RL_ROW, RL_SLICE, RL_CHANNEL, RL_BATCH};
    ridge_array array = {.type = type, .ndim = RL_VOLUME_AXES};
    int64_t stride = rl_size_of(type);
    for (int i = 0; i < RL_VOLUME_AXES; i++) {
        array.shape[inner_first[i]] = shape[inner_first[i]];
        array.strides[inner_first[i]] = stride;
        stride *= shape[inner_first[i]];
    }
    return array;
}

double rl_read_pixel(const rl_image *image, int64_t channel, int64_t z, int64_t y, int64_t x) {
    const int64_t slice = rl_border_offset(&image->slices, image->border, z);
    const int64_t row = rl_border_offset(&image->rows, image->border, y);
    const int64_t column = rl_border_offset(&image->columns, image->border, x);
    if (slice == RL_FILLED || row == RL_FILLED || column == RL_FILLED)
        return image->fill;
    return rl_read_element(image->data + channel * image->channel_stride + slice + row + column,
                           image->type);
}

int64_t rl_channels_together(const ridge_array *image) {
    if (image->shape[RL_CHANNEL] <= 1 ||
        rl_abs(image->strides[RL_CHANNEL]) >= rl_abs(image->strides[RL_COLUMN]))
        return 1;
    return rl_even_piece(image->shape[RL_CHANNEL], MOST_CHANNELS_TOGETHER);
}

rl_image rl_image_in(const rl_operand *operand, const rl_view *view, const rl_box *box,
                     double fill) {
    const int64_t *shape = operand->array.shape, *first = view->first, *strides = view->strides;
    return (rl_image){
        .data = view->data + (box->first[RL_BATCH] - first[RL_BATCH]) * strides[RL_BATCH] +
                (box->first[RL_CHANNEL] - first[RL_CHANNEL]) * strides[RL_CHANNEL],
        .batch_stride = strides[RL_BATCH],
        .channel_stride = strides[RL_CHANNEL],
        .rows = {shape[RL_ROW], first[RL_ROW], strides[RL_ROW]},
        .columns = {shape[RL_COLUMN], first[RL_COLUMN], strides[RL_COLUMN]},
        .slices = operand->array.ndim > RL_SLICE
                      ? (rl_image_axis){shape[RL_SLICE], first[RL_SLICE], strides[RL_SLICE]}
                      : (rl_image_axis){1, 0, 0},
        .type = operand->array.type,
        .border = operand->border,
        .fill = fill,
    };
}
