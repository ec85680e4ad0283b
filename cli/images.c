/* Between the axes of an image's file and those that the library takes. */
#include "images.h"

#include <inttypes.h>
#include <stdlib.h>

cli_status cli_parse_axis(const cli_option *option, const char *text, void *field) {
    char *end;
    const int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || value < -4 || value > 3)
        return CLI_FAIL(CLI_USAGE, "--%s takes an axis from 0 to 3, or from -1 to -4, not '%s'",
                        option->name, text);
    *(cli_axis *)field = (cli_axis){true, value};
    return CLI_DONE;
}

static ridge_array move_axis(const ridge_array *array, int64_t from, int64_t to) {
    ridge_array moved = *array;
    for (int64_t axis = 0, other = 0; axis < array->ndim; axis++) {
        other += other == from;
        const int64_t source = axis == to ? from : other++;
        moved.shape[axis] = array->shape[source];
        moved.strides[axis] = array->strides[source];
    }
    return moved;
}

static ridge_array arrange(const cli_axes *axes, const ridge_array *array) {
    if (axes->is_signal)
        return ridge_matrix(array->data, array->type, 1, array->shape[0]);
    return axes->ndim ? move_axis(array, axes->channel_axis, axes->ndim - 1) : *array;
}

ridge_array cli_restore_axes(const cli_axes *axes, const ridge_array *image) {
    if (axes->is_signal)
        return ridge_dense(image->data, image->type, 1, &image->shape[1]);
    return axes->ndim ? move_axis(image, axes->ndim - 1, axes->channel_axis) : *image;
}

static cli_status refuse_to_guess(const char *name, const ridge_array *array) {
    return CLI_FAIL(CLI_FAILED,
                    "%s: its last axis has length %" PRId64 ", so it may not hold channels; add "
                    "--channel-axis %s, or --channel-axis -1 if it does",
                    name, array->shape[array->ndim - 1],
                    array->ndim == 3 ? "0 for a (z, y, x) stack or a planar image"
                                     : "1 for an NCHW batch");
}

cli_status cli_arrange_axes(const char *name, const rio_array *file, cli_axis channel_axis,
                            cli_axes *axes, ridge_array *image) {
    const int64_t ndim = file->view.ndim, last = file->view.shape[ndim - 1];
    *axes = (cli_axes){.is_signal = ndim == 1};
    *image = file->view;
    if (file->metadata.page_count) /* An image format says what each axis is. */
        return CLI_DONE;
    if (channel_axis.given) {
        if (ndim < 3 || channel_axis.value >= ndim || channel_axis.value < -ndim)
            return CLI_FAIL(
                CLI_FAILED, "%s: the array is %" PRId64 "-D, so it has no %s", name, ndim,
                ndim < 3 ? "channels; drop --channel-axis" : "such axis as --channel-axis names");
        *axes = (cli_axes){.ndim = ndim, .channel_axis = (channel_axis.value + ndim) % ndim};
    } else if (ndim > 2 && last > CLI_MAX_IMPLIED_CHANNELS) {
        return refuse_to_guess(name, &file->view);
    }
    *image = arrange(axes, &file->view);
    if (!channel_axis.given && ndim == 3 && last == 1)
        image->ndim = 2;
    return CLI_DONE;
}

ridge_array cli_channels_as_batch(const ridge_array *image) {
    ridge_array batch = move_axis(image, 2, 0);
    batch.ndim = 4;
    batch.shape[3] = 1;
    batch.strides[3] = ridge_type_size(batch.type);
    return batch;
}

cli_status cli_fit_kernel_to_signal(const char *name, rio_array *kernel) {
    ridge_array *view = &kernel->view;
    if (view->ndim != 2 || view->shape[0] == 1)
        return CLI_DONE;
    if (view->shape[1] == 1) {
        *view = move_axis(view, 0, 1);
        return CLI_DONE;
    }
    /* A box or Gaussian is the outer product of its sums with themselves. */
    double *weights = view->data;
    const int64_t size = view->shape[1];
    bool is_smoothing = cli_is_named_kernel(kernel);
    for (int64_t i = 0; i < size * size && is_smoothing; i++)
        is_smoothing = weights[i] >= 0;
    if (!is_smoothing)
        return CLI_FAIL(CLI_FAILED,
                        "%s has %" PRId64 " rows, but the array is 1-D; give a vector of weights, "
                        "box:SIZE or gaussian:SIZE:SIGMA",
                        name, view->shape[0]);
    for (int64_t i = size; i < size * size; i++)
        weights[i % size] += weights[i];
    view->shape[0] = 1;
    return CLI_DONE;
}

cli_status cli_allocate_image(cli_session *session, const cli_axes *axes, ridge_type type,
                              ridge_array *image) {
    if (!cli_writes(session, "npy"))
        return cli_allocate_output(session, type, image);
    ridge_array stored = cli_restore_axes(axes, image);
    CLI_TRY(cli_allocate_output(session, type, &stored));
    *image = arrange(axes, &stored);
    return CLI_DONE;
}

cli_status cli_write_image(cli_session *session, const cli_axes *axes, const ridge_array *image) {
    const ridge_array stored = cli_writes(session, "npy") ? cli_restore_axes(axes, image) : *image;
    CLI_TRY(cli_write_output(session, &stored, false));
    char note[RIO_NOTE_BYTES] = "";
    rio_note_losses(&session->output, session->format, note);
    if (note[0])
        cli_say("note: %s: %s", session->output.name, note);
    return CLI_DONE;
}
