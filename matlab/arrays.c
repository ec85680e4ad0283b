/* The operations on images and matrices. */
#include "base/names.h"
#include "gateway.h"

#include <string.h>

enum { IMAGE_AXES = 4 };

/* `axes` says which dimensions, from 1, are the batch, the rows, the columns and the channels. */
static ridge_array as_batch(ridge_array array, const double *axes) {
    ridge_array batch = array;
    for (int axis = 0; axis < IMAGE_AXES; axis++) {
        batch.shape[axis] = array.shape[(int)axes[axis] - 1];
        batch.strides[axis] = array.strides[(int)axes[axis] - 1];
    }
    return batch;
}

/* Makes the array that as_batch turns into `batch`, and points `batch` at it. */
static mxArray *create_batch(ridge_array *batch, const double *axes) {
    ridge_array array = *batch;
    for (int axis = 0; axis < IMAGE_AXES; axis++)
        array.shape[(int)axes[axis] - 1] = batch->shape[axis];
    mxArray *value = gate_create(&array);
    *batch = as_batch(array, axes);
    return value;
}

static void read_axes(const gate_call *call, double *axes) {
    memcpy(axes, (const double[IMAGE_AXES]){4, 1, 2, 3}, IMAGE_AXES * sizeof *axes);
    gate_numbers(call, "Axes", IMAGE_AXES, axes);
}

/* Takes an image of up to four dimensions, and a kernel. */
void gate_conv(gate_session *session, const gate_call *call) {
    static const char *const borders[] = {RL_CONV_BORDERS(RL_BORDER_NAME)};
    static const char *const shapes[] = {
        [RIDGE_SHAPE_SAME] = "same", [RIDGE_SHAPE_FULL] = "full", [RIDGE_SHAPE_VALID] = "valid"};
    double axes[IMAGE_AXES], anchor[2] = {0};
    read_axes(call, axes);
    const ridge_array image = as_batch(gate_view(call->inputs[0], IMAGE_AXES), axes);
    const ridge_array kernel = gate_view(call->inputs[1], 2);
    gate_numbers(call, "Anchor", 2, anchor);
    const ridge_conv_options options = {
        .size = sizeof options,
        .flip = gate_flag(call, "Flip"),
        .shape = GATE_CHOICE(call, "Shape", shapes),
        .border = GATE_CHOICE(call, "Border", borders),
        .round = RIDGE_ROUND_AWAY,
        .fill = gate_number(call, "Fill"),
        .has_anchor = gate_option(call, "Anchor") != NULL,
        .anchor = {(int64_t)anchor[0], (int64_t)anchor[1]},
    };
    ridge_array out;
    gate_check(ridge_conv_shape(session->context, &image, &kernel, &out, &options));
    out.type = gate_type(call, "Type");
    call->outputs[0] = create_batch(&out, axes);
    gate_check(ridge_conv(session->context, &image, &kernel, &out, &options));
}

static const ridge_array *read_window(gate_session *session, const gate_call *call,
                                      ridge_array *view) {
    const mxArray *window = gate_option(call, "Window");
    if (!window)
        return NULL;
    if (!mxIsChar(window)) {
        *view = gate_view(window, 2);
        return view;
    }
    char name[128];
    if (mxGetString(window, name, sizeof name))
        gate_refuse("Window is too long to be the name of one");
    gate_check(ridge_named_kernel(session->context, name, &session->window));
    return &session->window;
}

/* Gives the score, each channel's as channels x batch, and the map. */
void gate_ssim(gate_session *session, const gate_call *call) {
    static const char *const borders[] = {RL_SSIM_BORDERS(RL_BORDER_NAME)};
    static const char *const likes[] = {
        [RIDGE_LIKE_WANG] = "wang",     [RIDGE_LIKE_SKIMAGE] = "skimage",
        [RIDGE_LIKE_MATLAB] = "matlab", [RIDGE_LIKE_TORCHMETRICS] = "torchmetrics",
        [RIDGE_LIKE_FFMPEG] = "ffmpeg",
    };
    static const char *const covariances[] = {
        [RIDGE_COVARIANCE_POPULATION] = "population", [RIDGE_COVARIANCE_SAMPLE] = "sample"};
    static const char *const precisions[] = {[RIDGE_F32] = "single", [RIDGE_F64] = "double"};
    double axes[IMAGE_AXES];
    read_axes(call, axes);
    const ridge_array a = as_batch(gate_view(call->inputs[0], IMAGE_AXES), axes);
    const ridge_array b = as_batch(gate_view(call->inputs[1], IMAGE_AXES), axes);
    ridge_array window, map;
    const ridge_ssim_options options = {
        .size = sizeof options,
        .like = GATE_CHOICE(call, "Like", likes),
        .border = GATE_CHOICE(call, "Border", borders),
        .covariance = GATE_CHOICE(call, "Covariance", covariances),
        .precision = GATE_CHOICE(call, "Precision", precisions),
        .window = read_window(session, call, &window),
        .stride = gate_whole(call, "Stride", 1, RIDGE_MAX_SSIM_STRIDE),
        .range = gate_positive(call, "DynamicRange"),
        .c1 = gate_positive(call, "C1"),
        .c2 = gate_positive(call, "C2"),
    };
    gate_check(ridge_ssim_shape(session->context, &a, &map, &options));
    const bool wants_map = call->wanted > 2;
    if (wants_map) {
        map.type = a.type == RIDGE_F32 ? RIDGE_F32 : RIDGE_F64;
        call->outputs[2] = create_batch(&map, axes);
    }
    ridge_ssim_result result = {.size = sizeof result};
    if (call->wanted > 1) {
        call->outputs[1] = mxCreateDoubleMatrix((mwSize)a.shape[3], (mwSize)a.shape[0], mxREAL);
        result.channel_ssim = mxGetData(call->outputs[1]);
    }
    gate_check(ridge_ssim(session->context, &a, &b, wants_map ? &map : NULL, &result, &options));
    call->outputs[0] = mxCreateDoubleScalar(result.ssim);
}

void gate_matvec(gate_session *session, const gate_call *call) {
    const ridge_array a = gate_view(call->inputs[0], 2), x = gate_view(call->inputs[1], 2);
    const ridge_matvec_options options = {.size = sizeof options,
                                          .transpose = gate_flag(call, "Transpose")};
    ridge_array y;
    gate_check(ridge_matvec_shape(session->context, &a, &x, &y, &options));
    y.type = gate_type(call, "Type");
    call->outputs[0] = gate_create(&y);
    gate_check(ridge_matvec(session->context, &a, &x, &y, &options));
}
