/* ridge_conv_gradient. The image's is a convolution of the output's, with the kernel flipped. */
#include "ops/conv/gradient.h"

#include "cpu/detect.h"
#include "window/fold.h"

typedef struct gradient_call {
    ridge_context *context;
    rl_conv_call conv; /* Its `out` is the output's gradient. */
    const ridge_array *image_gradient, *kernel_gradient;
} gradient_call;

static ridge_status find_image_gradient(const gradient_call *g) {
    const rl_conv_call *forward = &g->conv;
    const ridge_array matrix = rl_conv_matrix(forward, forward->kernel);
    const ridge_array gradient = rl_job_volume(g->image_gradient, false, forward->transposed);
    rl_conv_call back = *forward;
    back.image = forward->out;
    back.is_f64 = back.image.type == RIDGE_F64 || gradient.type == RIDGE_F64;
    back.options = (ridge_conv_options){.flip = !forward->options.flip,
                                        .border = RIDGE_BORDER_ZERO,
                                        .kernel_in_place = forward->options.kernel_in_place};
    const int64_t *before = forward->window.before;
    int64_t *back_before = back.window.before;
    back_before[RL_ROW] = matrix.shape[0] - 1;
    back_before[RL_COLUMN] = matrix.shape[1] - 1;
    if (forward->options.border <= RIDGE_BORDER_CONSTANT ||
        forward->options.shape == RIDGE_SHAPE_VALID) {
        back_before[RL_ROW] -= before[RL_ROW];
        back_before[RL_COLUMN] -= before[RL_COLUMN];
        back.out = rl_job_image(g->image_gradient, forward->transposed);
        return rl_conv_step(g->context, &back);
    }
    const int64_t *n = back.image.shape;
    ridge_array padded =
        rl_planar(back.is_f64 ? RIDGE_F64 : RIDGE_F32,
                  (int64_t[]){n[RL_BATCH], n[RL_CHANNEL], n[RL_ROW] + back_before[RL_ROW],
                              n[RL_COLUMN] + back_before[RL_COLUMN], 1});
    RL_TRY(rl_temporaries(g->context, &padded, 1));
    back.has_temporaries = true;
    back.out = padded;
    back.out.ndim = RL_IMAGE_AXES;
    RL_TRY(rl_conv_step(g->context, &back));
    return rl_step_fold(g->context, &padded, forward->options.border, before, &gradient);
}

static ridge_status run_steps(void *argument) {
    const gradient_call *g = argument;
    rl_call *call = &g->context->call;
    call->progress_from = 0;
    call->progress_to = g->kernel_gradient ? 0.5 : 1;
    if (g->image_gradient)
        RL_TRY(find_image_gradient(g));
    call->progress_from = g->image_gradient ? 0.5 : 0;
    call->progress_to = 1;
    return g->kernel_gradient
               ? rl_conv_step_kernel_gradient(g->context, &g->conv, g->kernel_gradient)
               : RIDGE_OK;
}

/* Placement sees one job, with the caller's arrays and the arithmetic of all the steps. */
static ridge_status start(const gradient_call *g) {
    const rl_conv_call *conv = &g->conv;
    rl_operand operands[3] = {{.role = RL_INPUT, .array = conv->out}};
    rl_job job = {.operand_count = 1, .operands = operands, .is_f64 = conv->is_f64};
    if (g->image_gradient)
        operands[job.operand_count++] =
            (rl_operand){.role = RL_OUTPUT, .array = *g->image_gradient};
    if (g->kernel_gradient)
        operands[job.operand_count++] = (rl_operand){.role = RL_INPUT, .array = conv->image};
    job.flops = 2 * (double)rl_element_count(conv->kernel) * (double)rl_element_count(&conv->out) *
                (job.operand_count - 1);
    rl_conv_keeps_kernel(g->context, conv);
    return rl_start(g->context, &job, 1);
}

static ridge_status check_floats(ridge_context *context, const char *name,
                                 const ridge_array *array) {
    if (array->type != RIDGE_F32 && array->type != RIDGE_F64)
        return RL_REFUSE(context, "%s is %s; it must be f32 or f64", name,
                         ridge_type_name(array->type));
    return RIDGE_OK;
}

ridge_status ridge_conv_gradient(ridge_context *context, const ridge_array *image,
                                 const ridge_array *kernel, const ridge_array *out_gradient,
                                 const ridge_array *image_gradient,
                                 const ridge_array *kernel_gradient,
                                 const ridge_conv_options *options) {
    RL_TRY(rl_begin(context, "conv"));
    gradient_call g = {context, .image_gradient = image_gradient,
                       .kernel_gradient = kernel_gradient};
    RL_TRY(rl_conv_open(context, image, kernel, "out_gradient", out_gradient, options, &g.conv));
    RL_TRY(check_floats(context, "out_gradient", out_gradient));
    if (!image_gradient && !kernel_gradient)
        return RL_REFUSE(context, "image_gradient and kernel_gradient are both NULL");
    if (!rl_element_count(image))
        return RL_REFUSE(context, "image is empty: its shape is %s", rl_format_shape(image).text);
    enum { INPUTS = 3 };
    static const char *const names[] = {"image", "kernel", "out_gradient", "image_gradient",
                                        "kernel_gradient"};
    const ridge_array *arrays[] = {image, kernel, out_gradient, image_gradient, kernel_gradient};
    for (int i = INPUTS; i < RL_COUNT(arrays); i++) {
        if (!arrays[i])
            continue;
        RL_TRY(rl_check_output(context, names[i], arrays[i]));
        RL_TRY(check_floats(context, names[i], arrays[i]));
        RL_TRY(rl_check_same_shape(context, names[i], arrays[i], names[i - INPUTS],
                                   arrays[i - INPUTS]));
        for (int j = 0; j < i; j++)
            if (arrays[j])
                RL_TRY(rl_check_apart(context, names[i], arrays[i], names[j], arrays[j]));
    }
    RL_TRY(rl_detect_isa(context));
    RL_TRY(start(&g));
    return rl_finish(context, rl_run_stateful(context, run_steps, &g), NULL);
}
