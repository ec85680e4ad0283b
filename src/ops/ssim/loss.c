/* ridge_ssim_loss: checks its arguments. */
#include "ops/ssim/loss.h"

#include <inttypes.h>

enum { WORKSPACE_ALIGNMENT = 16 };

static ridge_status prepare(ridge_context *context, rl_ssim_call *call, rl_ssim_plan *plan) {
    if (call->convention.opaque)
        return RL_REFUSE(context, "a loss takes no background; lay the images over it first");
    RL_TRY(rl_ssim_factor_window(context, &call->convention));
    return rl_ssim_prepare(context, call, call->convention.is_f64, plan);
}

ridge_status ridge_ssim_workspace(ridge_context *context, const ridge_array *image,
                                  int64_t gradients, ridge_array *workspace,
                                  const ridge_ssim_options *options) {
    RL_TRY(rl_begin(context, "ssim"));
    if (!workspace)
        return RL_REFUSE(context, "workspace is NULL");
    if (gradients < 0 || gradients > 2)
        return RL_REFUSE(context, "gradients is %" PRId64 "; it must be 0, 1 or 2", gradients);
    rl_ssim_call call;
    rl_ssim_plan plan;
    ridge_status status = rl_ssim_open_shape(context, image, options, &call);
    if (!status && !rl_element_count(image))
        status = RL_REFUSE(context, "image is empty: its shape is %s", rl_format_shape(image).text);
    if (!status)
        status = prepare(context, &call, &plan);
    if (!status) {
        const int64_t bytes =
            rl_ssim_workspace_bytes(&(rl_ssim_loss){&call, &plan, (int)gradients});
        *workspace = (ridge_array){NULL, RIDGE_U8, image->memory, 1, {bytes}, {1}};
    }
    rl_ssim_release(context, &call.convention);
    return status;
}

static ridge_status check_apart(ridge_context *context, const rl_ssim_call *call,
                                const ridge_ssim_outputs *given, const ridge_array *weights) {
    static const char *const names[] = {"score", "map", "gradient_a", "gradient_b", "workspace"};
    const ridge_array *outputs[] = {given->score, given->map, given->gradient_a, given->gradient_b,
                                    given->workspace};
    for (int i = 0; i < RL_COUNT(outputs); i++) {
        if (!outputs[i])
            continue;
        RL_TRY(rl_ssim_check_output(context, call, names[i], outputs[i]));
        if (i < RL_COUNT(outputs) - 1)
            RL_TRY(rl_ssim_check_floats(context, names[i], outputs[i]));
        if (weights)
            RL_TRY(rl_check_apart(context, names[i], outputs[i], "weights", weights));
        for (int j = 0; j < i; j++)
            if (outputs[j])
                RL_TRY(rl_check_apart(context, names[i], outputs[i], names[j], outputs[j]));
    }
    return RIDGE_OK;
}

static ridge_status take_weights(ridge_context *context, const ridge_array *weights,
                                 rl_ssim_loss *loss) {
    if (loss->call->convention.scales > 1)
        return RL_REFUSE(context, "multi-scale SSIM has no map to give weights to");
    RL_TRY(rl_check_any_input(context, "weights", weights));
    RL_TRY(rl_ssim_check_floats(context, "weights", weights));
    RL_TRY(rl_check_same_shape(context, "weights", weights, "the map", &loss->call->windows));
    loss->weights = rl_ssim_arrange(loss->call, weights);
    return RIDGE_OK;
}

static ridge_status take_score(ridge_context *context, const ridge_array *score,
                               rl_ssim_loss *loss) {
    const int64_t *planes = loss->call->images[0].shape;
    loss->scores = (ridge_array){score->data, score->type, score->memory, 2, {1, 1}};
    for (int axis = 0; axis < score->ndim; axis++) {
        if (axis > RL_CHANNEL || score->shape[axis] != planes[axis])
            return RL_REFUSE(context,
                             "score has the shape %s; it must have no axes, or be %" PRId64
                             " for the batch, or %" PRId64 "x%" PRId64 " for its channels",
                             rl_format_shape(score).text, planes[0], planes[0], planes[1]);
        loss->scores.shape[axis] = planes[axis];
        loss->scores.strides[axis] = score->strides[axis];
    }
    return RIDGE_OK;
}

static ridge_status take_workspace(ridge_context *context, const ridge_array *workspace,
                                   rl_ssim_loss *loss) {
    const int64_t bytes = rl_ssim_workspace_bytes(loss);
    if (workspace->type != RIDGE_U8 || workspace->ndim != 1 || workspace->strides[0] != 1 ||
        workspace->shape[0] < bytes || (uintptr_t)workspace->data % WORKSPACE_ALIGNMENT)
        return RL_REFUSE(context,
                         "workspace must be a dense vector of at least %" PRId64
                         " u8, aligned to %d bytes",
                         bytes, WORKSPACE_ALIGNMENT);
    loss->workspace = *workspace;
    return RIDGE_OK;
}

/* SSIM is symmetric, so the kernels need only know the gradient of a, and of both. */
static void swap_images(rl_ssim_call *call) {
    const ridge_array a = call->images[0];
    call->images[0] = call->images[1];
    call->images[1] = a;
}

static ridge_status run_opened(ridge_context *context, rl_ssim_call *call,
                               const ridge_array *weights, const ridge_ssim_outputs *outputs) {
    rl_ssim_plan plan;
    rl_ssim_loss loss = {call, &plan};
    if (weights)
        RL_TRY(take_weights(context, weights, &loss));
    RL_TRY(check_apart(context, call, outputs, weights));
    if (outputs->score)
        RL_TRY(take_score(context, outputs->score, &loss));
    for (int i = 0; i < 2; i++) {
        const ridge_array *gradient = i ? outputs->gradient_b : outputs->gradient_a;
        if (!gradient)
            continue;
        RL_TRY(rl_check_same_shape(context, i ? "gradient_b" : "gradient_a", gradient, "a",
                                   call->given[0]));
        loss.gradients[loss.gradient_count++] = rl_ssim_arrange(call, gradient);
    }
    if (outputs->gradient_b && !outputs->gradient_a)
        swap_images(call);
    RL_TRY(prepare(context, call, &plan));
    if (outputs->workspace)
        RL_TRY(take_workspace(context, outputs->workspace, &loss));
    return rl_finish(context, rl_ssim_run_loss(context, &loss), NULL);
}

ridge_status ridge_ssim_loss(ridge_context *context, const ridge_array *a, const ridge_array *b,
                             const ridge_array *weights, const ridge_ssim_outputs *given,
                             const ridge_ssim_options *options) {
    RL_TRY(rl_begin(context, "ssim"));
    ridge_ssim_outputs outputs;
    RL_TRY(rl_read_sized(context, "outputs", &outputs, sizeof outputs, given));
    if (!outputs.score && !outputs.map && !outputs.gradient_a && !outputs.gradient_b)
        return RL_REFUSE(context, "outputs names no score, map or gradient");
    rl_ssim_call call;
    ridge_status status = rl_ssim_open(context, a, b, outputs.map, options, &call);
    if (!status)
        status = run_opened(context, &call, weights, &outputs);
    rl_ssim_release(context, &call.convention);
    return status;
}
