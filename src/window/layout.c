#include "window/layout.h"

#include <inttypes.h>

/* More would leave too few pixels in a tile's row. */
enum { MOST_CHANNELS_TOGETHER = 8 };

ridge_status rl_check_image(ridge_context *context, const char *name, const ridge_array *image) {
    const ridge_type type = image->type;
    if (type == RIDGE_I8 || type == RIDGE_U32 || type == RIDGE_U64 || type == RIDGE_I64)
        return RL_REFUSE(context, "%s is %s; an image is u8, u16, i16, i32, f32 or f64", name,
                         ridge_type_name(type));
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
        .type = operand->array.type,
        .border = operand->border,
        .fill = fill,
    };
}
