/* Convolution and the other sliding windows. The option Dimensions says, from 1, which to filter.
 */
#include "base/names.h"
#include "gateway.h"

#include <math.h>

typedef struct filter {
    ridge_array image;
    ridge_axes axes;
    ridge_border border;
    double fill;
} filter;

/* A number for each dimension that is filtered. */
static void read_wholes(const gate_call *call, const char *name, int64_t count, int64_t *values) {
    double numbers[RIDGE_MAX_WINDOW_AXES] = {0};
    gate_numbers(call, name, (int)count, numbers);
    for (int i = 0; i < count; i++) {
        if (!(fabs(numbers[i]) < 0x1p62) || numbers[i] != floor(numbers[i]))
            gate_refuse("%s must be whole numbers", name);
        values[i] = (int64_t)numbers[i];
    }
}

static filter read_filter(const gate_call *call) {
    static const char *const borders[] = {RL_CONV_BORDERS(RL_NAME_AT_TAG)};
    const mxArray *dimensions = gate_option(call, "Dimensions");
    filter f = {.axes.count = dimensions ? (int64_t)mxGetNumberOfElements(dimensions) : 0,
                .border = GATE_CHOICE(call, "Border", borders),
                .fill = gate_number(call, "Fill")};
    if (!f.axes.count || f.axes.count > RIDGE_MAX_WINDOW_AXES)
        gate_refuse("a window slides along 1 to %d dimensions", RIDGE_MAX_WINDOW_AXES);
    read_wholes(call, "Dimensions", f.axes.count, f.axes.index);
    int64_t ndim = 0;
    for (int i = 0; i < f.axes.count; i++) {
        if (f.axes.index[i] < 1 || f.axes.index[i] > RIDGE_MAX_DIMS)
            gate_refuse("Dimensions must be from 1 to %d", RIDGE_MAX_DIMS);
        for (int j = 0; j < i; j++)
            if (f.axes.index[j] == f.axes.index[i] - 1)
                gate_refuse("Dimensions has one of them twice");
        ndim = rl_max(ndim, f.axes.index[i]--);
    }
    f.image = gate_view(call->inputs[0], ndim);
    return f;
}

/* Along one dimension, a row is as good as a column. */
static ridge_array view_window(const mxArray *value, const ridge_axes *axes) {
    ridge_array window = gate_view(value, axes->count);
    if (axes->count == 1 && window.ndim == 2 && rl_min(window.shape[0], window.shape[1]) == 1)
        window =
            ridge_dense(window.data, window.type, 1, &(int64_t){window.shape[0] * window.shape[1]});
    return window;
}

static ridge_array create_output(const gate_call *call, ridge_array out) {
    out.type = gate_type(call, "Type");
    call->outputs[0] = gate_create(&out);
    return out;
}

/* Takes an image and a kernel. */
void gate_conv(gate_session *session, const gate_call *call) {
    static const char *const shapes[] = {
        [RIDGE_SHAPE_SAME] = "same", [RIDGE_SHAPE_FULL] = "full", [RIDGE_SHAPE_VALID] = "valid"};
    const filter f = read_filter(call);
    const ridge_array kernel = view_window(call->inputs[1], &f.axes);
    ridge_conv_options options = {
        .size = sizeof options,
        .flip = gate_flag(call, "Flip"),
        .shape = GATE_CHOICE(call, "Shape", shapes),
        .border = f.border,
        .round = RIDGE_ROUND_AWAY,
        .fill = f.fill,
        .has_anchor = gate_option(call, "Anchor") != NULL,
        .axes = f.axes,
    };
    read_wholes(call, "Anchor", f.axes.count, options.anchors);
    ridge_array out;
    gate_check(ridge_conv_shape(session->context, &f.image, &kernel, &out, &options));
    out = create_output(call, out);
    gate_check(ridge_conv(session->context, &f.image, &kernel, &out, &options));
}

void gate_gaussian(gate_session *session, const gate_call *call) {
    const filter f = read_filter(call);
    const ridge_gaussian_options options = {sizeof options, f.axes,
                                            f.border,       RIDGE_ROUND_AWAY,
                                            f.fill,         gate_positive(call, "Truncate")};
    double sigma[RIDGE_MAX_WINDOW_AXES] = {0};
    gate_numbers(call, "Sigma", (int)f.axes.count, sigma);
    const ridge_array out = create_output(call, f.image);
    gate_check(ridge_gaussian(session->context, &f.image, sigma, &out, &options));
}

void gate_window(gate_session *session, const gate_call *call) {
    static const char *const aggregates[] = {RL_AGGREGATES(RL_NAME_AT_TAG)};
    const filter f = read_filter(call);
    const mxArray *mask = gate_option(call, "Footprint");
    const ridge_array footprint = mask ? view_window(mask, &f.axes) : (ridge_array){0};
    ridge_window_options options = {
        .size = sizeof options,
        .axes = f.axes,
        .footprint = mask ? &footprint : NULL,
        .border = f.border,
        .round = RIDGE_ROUND_AWAY,
        .fill = f.fill,
        .percentile = gate_number(call, "Percentile"),
        .omit_nan = gate_flag(call, "OmitNaN"),
    };
    read_wholes(call, "Size", f.axes.count, options.lengths);
    const ridge_aggregate aggregate = GATE_CHOICE(call, "Aggregate", aggregates);
    const ridge_array out = create_output(call, f.image);
    gate_check(ridge_window(session->context, &f.image, aggregate, &out, &options));
}
