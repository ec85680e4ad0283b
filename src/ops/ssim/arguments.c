/* Checking the images and the map, for ridge_ssim and ridge_ssim_loss. */
#include "ops/ssim/ssim.h"

#include <inttypes.h>

static ridge_status check_length(ridge_context *context, const rl_ssim_convention *convention,
                                 int axis, int64_t length) {
    static const char *const names[] = {"slices", "rows", "columns"};
    const char *what = convention->is_volume ? "volume" : "image";
    const int64_t size = convention->sizes[axis];
    /* Halving rounds up. */
    const int64_t least = ((size - 1) << (convention->scales - 1)) + 1;
    if (length < least && convention->scales > 1)
        return RL_REFUSE(context,
                         "the %s has %" PRId64 " %s, but %d scales of a window of %" PRId64
                         " need at least %" PRId64 "; use fewer scales, or a smaller window",
                         what, length, names[axis], convention->scales, size, least);
    if (length < least && convention->border == RIDGE_BORDER_VALID)
        return RL_REFUSE(context,
                         "the %s has %" PRId64 " %s, fewer than the window's %" PRId64
                         "; use a smaller window, or a border other than valid",
                         what, length, names[axis], size);
    return RIDGE_OK;
}

static ridge_status describe_map(ridge_context *context, const ridge_array *image,
                                 const rl_ssim_convention *convention, ridge_array *map) {
    *map = *image;
    map->data = NULL;
    map->type = convention->is_f64 ? RIDGE_F64 : RIDGE_F32;
    if (convention->opaque)
        map->shape[image->ndim - 1]--;
    const int slice = convention->is_volume ? rl_slice_axis(image) : rl_row_axis(image) - 1;
    for (int axis = !convention->is_volume; axis < 3; axis++) {
        int64_t *length = &map->shape[slice + axis];
        RL_TRY(check_length(context, convention, axis, *length));
        if (convention->border == RIDGE_BORDER_VALID)
            *length -= convention->sizes[axis] - 1;
        *length = rl_ceil_div(*length, convention->stride);
    }
    return RIDGE_OK;
}

static ridge_status open_image(ridge_context *context, const char *name, const ridge_array *image,
                               const ridge_ssim_options *options, rl_ssim_call *call) {
    RL_TRY(rl_ssim_read_options(context, name, image, options, &call->convention));
    RL_TRY(describe_map(context, image, &call->convention, &call->windows));
    const ridge_array plane = call->convention.is_volume ? rl_first_slice(image) : *image;
    call->transposed = rl_is_column_major(&plane);
    call->given[0] = call->given[1] = image;
    call->images[0] = call->images[1] = rl_ssim_arrange(call, image);
    call->is_interleaved = rl_channels_together(call->images) > 1;
    call->map.data = NULL;
    return RIDGE_OK;
}

ridge_status rl_ssim_open_shape(ridge_context *context, const ridge_array *image,
                                const ridge_ssim_options *options, rl_ssim_call *call) {
    call->convention.owns_window = false;
    RL_TRY(rl_check_any_shape(context, "image", image));
    return open_image(context, "image", image, options, call);
}

ridge_status rl_ssim_check_floats(ridge_context *context, const char *name,
                                  const ridge_array *array) {
    if (array->type != RIDGE_F32 && array->type != RIDGE_F64)
        return RL_REFUSE(context, "%s is %s; it must be f32 or f64", name,
                         ridge_type_name(array->type));
    return RIDGE_OK;
}

ridge_status rl_ssim_check_output(ridge_context *context, const rl_ssim_call *call,
                                  const char *name, const ridge_array *output) {
    RL_TRY(rl_check_any_output(context, name, output));
    RL_TRY(rl_check_apart(context, name, output, "a", call->given[0]));
    RL_TRY(rl_check_apart(context, name, output, "b", call->given[1]));
    return rl_check_apart(context, name, output, "window", &call->convention.window);
}

static ridge_status open_map(ridge_context *context, const ridge_array *map, rl_ssim_call *call) {
    if (call->convention.scales > 1)
        return RL_REFUSE(context, "multi-scale SSIM has no map");
    RL_TRY(rl_ssim_check_output(context, call, "map", map));
    RL_TRY(rl_check_same_shape(context, "map", map, "the result", &call->windows));
    RL_TRY(rl_ssim_check_floats(context, "map", map));
    call->map = rl_ssim_arrange(call, map);
    return RIDGE_OK;
}

ridge_status rl_ssim_open(ridge_context *context, const ridge_array *a, const ridge_array *b,
                          const ridge_array *map, const ridge_ssim_options *options,
                          rl_ssim_call *call) {
    call->convention.owns_window = false;
    RL_TRY(rl_check_any_input(context, "a", a));
    RL_TRY(rl_check_any_input(context, "b", b));
    RL_TRY(rl_check_same_shape(context, "b", b, "a", a));
    if (a->type != b->type)
        return RL_REFUSE(context, "a is %s, but b is %s; convert one to the other's type and scale",
                         ridge_type_name(a->type), ridge_type_name(b->type));
    if (!rl_element_count(a))
        return RL_REFUSE(context, "a is empty: its shape is %s", rl_format_shape(a).text);
    RL_TRY(open_image(context, "a", a, options, call));
    call->given[1] = b;
    call->images[1] = rl_ssim_arrange(call, b);
    return map ? open_map(context, map, call) : RIDGE_OK;
}

ridge_status ridge_ssim_shape(ridge_context *context, const ridge_array *image, ridge_array *map,
                              const ridge_ssim_options *options) {
    if (!context || !map)
        return RL_REFUSE(context, "map is NULL");
    rl_ssim_call call;
    const ridge_status status = rl_ssim_open_shape(context, image, options, &call);
    if (!status) {
        *map = call.windows;
        rl_make_dense(map);
    }
    rl_ssim_release(context, &call.convention);
    return status;
}
