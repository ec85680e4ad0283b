/* The comparisons of images. */
#include "base/names.h"
#include "gateway.h"

#include <string.h>

enum { IMAGE_AXES = 4, VOLUME_AXES = 5 };

/* Which dimensions, from 1, are the batch, any slices, the rows, the columns and the channels. */
typedef struct image_axes {
    int count;
    double dimensions[VOLUME_AXES];
} image_axes;

static ridge_array as_batch(ridge_array array, const image_axes *axes) {
    ridge_array batch = array;
    for (int axis = 0; axis < axes->count; axis++) {
        batch.shape[axis] = array.shape[(int)axes->dimensions[axis] - 1];
        batch.strides[axis] = array.strides[(int)axes->dimensions[axis] - 1];
    }
    return batch;
}

static ridge_array view_batch(const mxArray *value, const image_axes *axes) {
    return as_batch(gate_view(value, axes->count), axes);
}

/* Makes the array that as_batch turns into `batch`, and points `batch` at it. */
static mxArray *create_batch(ridge_array *batch, const image_axes *axes) {
    ridge_array array = *batch;
    for (int axis = 0; axis < axes->count; axis++)
        array.shape[(int)axes->dimensions[axis] - 1] = batch->shape[axis];
    mxArray *value = gate_create(&array);
    *batch = as_batch(array, axes);
    return value;
}

static image_axes read_axes(const gate_call *call) {
    image_axes axes = {gate_flag(call, "Volume") ? VOLUME_AXES : IMAGE_AXES, {4, 1, 2, 3}};
    gate_numbers(call, "Axes", axes.count, axes.dimensions);
    return axes;
}

static const ridge_array *read_window(gate_session *session, const gate_call *call,
                                      ridge_array *view) {
    const mxArray *window = gate_option(call, "Window");
    if (!window)
        return NULL;
    if (!mxIsChar(window)) {
        *view = gate_view(window, 2);
        if (view->ndim == 3) /* The slices are its last dimension. */
            *view = as_batch(*view, &(image_axes){3, {3, 1, 2}});
        return view;
    }
    char name[128];
    if (mxGetString(window, name, sizeof name))
        gate_refuse("Window is too long to be the name of one");
    gate_check(ridge_named_kernel(session->context, name, &session->window));
    return &session->window;
}

typedef struct comparison {
    image_axes axes;
    ridge_array a, b, window, map;
    ridge_ssim_options options;
} comparison;

static void read_comparison(gate_session *session, const gate_call *call, comparison *c) {
    static const char *const borders[] = {RL_SSIM_BORDERS(RL_NAME_AT_TAG)};
    static const char *const likes[] = {
        [RIDGE_LIKE_WANG] = "wang",     [RIDGE_LIKE_SKIMAGE] = "skimage",
        [RIDGE_LIKE_MATLAB] = "matlab", [RIDGE_LIKE_TORCHMETRICS] = "torchmetrics",
        [RIDGE_LIKE_FFMPEG] = "ffmpeg",
    };
    static const char *const covariances[] = {
        [RIDGE_COVARIANCE_POPULATION] = "population", [RIDGE_COVARIANCE_SAMPLE] = "sample"};
    static const char *const precisions[] = {[RIDGE_F32] = "single", [RIDGE_F64] = "double"};
    const mxArray *weights = gate_option(call, "ScaleWeights");
    c->axes = read_axes(call);
    c->a = view_batch(call->inputs[0], &c->axes);
    c->b = view_batch(call->inputs[1], &c->axes);
    c->options = (ridge_ssim_options){
        .size = sizeof c->options,
        .like = GATE_CHOICE(call, "Like", likes),
        .border = GATE_CHOICE(call, "Border", borders),
        .covariance = GATE_CHOICE(call, "Covariance", covariances),
        .precision = GATE_CHOICE(call, "Precision", precisions),
        .window = read_window(session, call, &c->window),
        .stride = gate_whole(call, "Stride", 1, RIDGE_MAX_SSIM_STRIDE),
        .range = gate_positive(call, "DynamicRange"),
        .c1 = gate_positive(call, "C1"),
        .c2 = gate_positive(call, "C2"),
        .volume = c->axes.count == VOLUME_AXES,
        .scales = gate_whole(call, "NumScales", 1, RIDGE_MAX_SSIM_SCALES),
    };
    if (weights &&
        (!mxIsDouble(weights) || (int64_t)mxGetNumberOfElements(weights) != c->options.scales))
        gate_refuse("ScaleWeights must have a number for each scale");
    c->options.scale_weights = weights ? mxGetData(weights) : NULL;
    gate_check(ridge_ssim_shape(session->context, &c->a, &c->map, &c->options));
    c->map.type = c->a.type == RIDGE_F32 ? RIDGE_F32 : RIDGE_F64;
}

/* Channels x batch. */
static mxArray *create_scores(const comparison *c) {
    return mxCreateDoubleMatrix((mwSize)c->a.shape[c->axes.count - 1], (mwSize)c->a.shape[0],
                                mxREAL);
}

/* Gives the score, each channel's, and the map. */
void gate_ssim(gate_session *session, const gate_call *call) {
    comparison c;
    read_comparison(session, call, &c);
    const bool wants_map = call->wanted > 2;
    if (wants_map)
        call->outputs[2] = create_batch(&c.map, &c.axes);
    ridge_ssim_result result = {.size = sizeof result};
    if (call->wanted > 1) {
        call->outputs[1] = create_scores(&c);
        result.channel_ssim = mxGetData(call->outputs[1]);
    }
    gate_check(
        ridge_ssim(session->context, &c.a, &c.b, wants_map ? &c.map : NULL, &result, &c.options));
    call->outputs[0] = mxCreateDoubleScalar(result.ssim);
}

/* Takes the images, and the map's weights or nothing. Gives the score, or with EachChannel each
 * channel's, and the gradients. */
void gate_ssim_gradient(gate_session *session, const gate_call *call) {
    comparison c;
    read_comparison(session, call, &c);
    const bool has_weights = !mxIsEmpty(call->inputs[2]), is_each = gate_flag(call, "EachChannel");
    const ridge_array weights =
        has_weights ? view_batch(call->inputs[2], &c.axes) : (ridge_array){0};
    call->outputs[0] = is_each ? create_scores(&c) : mxCreateDoubleScalar(0);
    ridge_array score = ridge_matrix(mxGetData(call->outputs[0]), RIDGE_F64, c.a.shape[0],
                                     c.a.shape[c.axes.count - 1]);
    score.ndim = is_each ? 2 : 0;
    ridge_array gradients[] = {c.a, c.b};
    for (int i = 0; i < 2 && i + 1 < call->wanted; i++) {
        gradients[i].type = c.map.type;
        call->outputs[i + 1] = create_batch(&gradients[i], &c.axes);
    }
    const ridge_ssim_outputs outputs = {sizeof outputs, &score,
                                        .gradient_a = call->wanted > 1 ? &gradients[0] : NULL,
                                        .gradient_b = call->wanted > 2 ? &gradients[1] : NULL};
    gate_check(ridge_ssim_loss(session->context, &c.a, &c.b, has_weights ? &weights : NULL,
                               &outputs, &c.options));
}
