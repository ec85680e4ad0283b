/* ridge_conv: checks the arguments and describes the job. */
#include "cpu/detect.h"
#include "ops/conv/conv.h"

#include <inttypes.h>

RL_VARIANTS(rl_conv_cpu, rl_conv_kernels);

/* Below this an output is likely to be read again from the cache. */
static const int64_t streaming_bytes = 32 * RL_MIB;

static ridge_status read_options(ridge_context *context, const ridge_conv_options *given,
                                 const ridge_array *kernel, ridge_conv_options *options) {
    RL_TRY(rl_read_sized(context, "options", options, sizeof *options, given));
    if ((unsigned)options->shape > RIDGE_SHAPE_VALID)
        return RL_REFUSE(context, "options->shape is %d, not a ridge_shape", (int)options->shape);
    if (options->border == RIDGE_BORDER_VALID)
        return RL_REFUSE(context, "options->border cannot be valid; set options->shape to that");
    if ((unsigned)options->border > RIDGE_BORDER_WRAP)
        return RL_REFUSE(context, "options->border is %d, not a ridge_border",
                         (int)options->border);
    if ((unsigned)options->round > RIDGE_ROUND_AWAY)
        return RL_REFUSE(context, "options->round is %d, not a ridge_rounding",
                         (int)options->round);
    if (options->fill != 0 && options->border == RIDGE_BORDER_DEFAULT)
        options->border = RIDGE_BORDER_CONSTANT;
    if (options->fill != 0 && options->border != RIDGE_BORDER_CONSTANT)
        return RL_REFUSE(context, "fill is %g, but only the constant border has one",
                         options->fill);
    for (int axis = 0; axis < 2; axis++) {
        if (!options->has_anchor)
            options->anchor[axis] = kernel->shape[axis] / 2;
        if (options->anchor[axis] < 0 || options->anchor[axis] >= kernel->shape[axis])
            return RL_REFUSE(
                context,
                "the anchor's %s index is %" PRId64 ", outside the %s kernel; it counts from 0",
                axis ? "column" : "row", options->anchor[axis], rl_format_shape(kernel).text);
    }
    return RIDGE_OK;
}

/* Checks all that the output's shape depends on, and gives that shape. */
static ridge_status describe_output(ridge_context *context, const ridge_array *image,
                                    const ridge_array *kernel, const ridge_conv_options *given,
                                    ridge_conv_options *options, ridge_array *out) {
    RL_TRY(rl_check_shape(context, "image", image));
    RL_TRY(rl_check_image(context, "image", image));
    RL_TRY(rl_check_weights(context, "kernel", kernel));
    RL_TRY(read_options(context, given, kernel, options));
    ridge_array result = *image;
    result.data = NULL;
    for (int axis = 0; axis < 2; axis++) {
        int64_t *length = &result.shape[rl_row_axis(image) + axis];
        if (options->shape != RIDGE_SHAPE_SAME)
            *length += (kernel->shape[axis] - 1) * (options->shape == RIDGE_SHAPE_FULL ? 1 : -1);
        if (*length < 1)
            return RL_REFUSE(context,
                             "the valid shape needs the kernel's window, %s, to fit inside the "
                             "image, %s",
                             rl_format_shape(kernel).text, rl_format_shape(image).text);
    }
    *out = result;
    return RIDGE_OK;
}

ridge_status ridge_conv_shape(ridge_context *context, const ridge_array *image,
                              const ridge_array *kernel, ridge_array *out,
                              const ridge_conv_options *options) {
    if (!context || !out)
        return RL_REFUSE(context, "out is NULL");
    ridge_conv_options known;
    RL_TRY(describe_output(context, image, kernel, options, &known, out));
    RL_TRY(rl_check_shape(context, "out", out));
    rl_make_dense(out);
    return RIDGE_OK;
}

/* How many pixels before an output's own the window starts, along the caller's `axis`. */
static int64_t halo_before(const ridge_conv_options *options, const ridge_array *kernel, int axis) {
    const int64_t last = kernel->shape[axis] - 1;
    if (options->shape != RIDGE_SHAPE_SAME)
        return options->shape == RIDGE_SHAPE_FULL ? last : 0;
    return options->flip ? last - options->anchor[axis] : options->anchor[axis];
}

/* The job's flops are the GPU's, and the report's are those of the device that runs it. */
static ridge_status run_with_fft(ridge_context *context, rl_job *job) {
    const rl_conv_plan *plan = job->plan;
    const double flops =
        plan->fft_flops * (double)rl_element_count(&job->operands[RL_CONV_OUT].array);
    if (plan->gpu_uses_fft)
        job->flops = flops;
    RL_TRY(rl_start(context, job, 1));
    if (context->call.device == RIDGE_DEVICE_CPU)
        context->report.flops = flops;
    return rl_finish(context, rl_step(context, job), job);
}

ridge_array rl_conv_matrix(const rl_conv_call *call, const ridge_array *array) {
    ridge_array matrix = *array;
    for (int axis = 0; axis < 2; axis++) {
        matrix.shape[axis] = array->shape[axis ^ call->transposed];
        matrix.strides[axis] = matrix.shape[axis] > 1 ? array->strides[axis ^ call->transposed] : 0;
        if (!call->options.flip)
            continue;
        matrix.data = (char *)matrix.data + (matrix.shape[axis] - 1) * matrix.strides[axis];
        matrix.strides[axis] *= -1;
    }
    return matrix;
}

bool rl_conv_keeps_kernel(ridge_context *context, const rl_conv_call *call) {
    const ridge_array *kernel = call->kernel;
    const int64_t reach = rl_abs(kernel->strides[0]) * (kernel->shape[0] - 1) +
                          rl_abs(kernel->strides[1]) * (kernel->shape[1] - 1);
    if (!call->options.kernel_in_place || kernel->memory != RIDGE_MEMORY_GPU || reach > INT32_MAX ||
        kernel->type != (call->is_f64 ? RIDGE_F64 : RIDGE_F32) || context->settings.verify ||
        context->settings.device == RIDGE_DEVICE_CPU)
        return false;
    context->call.bound_device = RIDGE_DEVICE_GPU;
    return true;
}

static ridge_status read_kernel(ridge_context *context, const rl_conv_call *call,
                                rl_conv_plan *plan) {
    const ridge_array matrix = rl_conv_matrix(call, call->kernel);
    const int64_t rows = matrix.shape[0], columns = matrix.shape[1];
    if (rl_conv_keeps_kernel(context, call)) {
        plan->resident = matrix;
        plan->kernel = (rl_weights){rows, columns, .count = rows * columns};
        return RIDGE_OK;
    }
    const int64_t out_rows = call->out.shape[RL_ROW];
    const rl_weights_use use = {call->transposed, call->options.flip, call->is_f64,
                                rl_conv_size_fft(plan, rows, columns, out_rows)};
    RL_TRY(rl_prepare_weights(context, "kernel", call->kernel, use, &plan->kernel));
    if (rl_element_count(&call->out))
        rl_conv_plan_fft(plan, context->isa, out_rows, call->is_f64);
    return RIDGE_OK;
}

ridge_status rl_conv_describe(ridge_context *context, const rl_conv_call *call, rl_conv_plan *plan,
                              rl_operand operands[RL_CONV_OPERANDS], rl_job *job) {
    const ridge_array *out = &call->out;
    *plan = (rl_conv_plan){
        .above = call->above,
        .left = call->left,
        .fill = call->options.fill,
        .rounding = call->options.round,
        .streams_output = rl_dense_bytes(out) >= streaming_bytes,
        .unit_rows = 1,
        .unit_columns = 1,
    };
    RL_TRY(rl_detect_isa(context));
    RL_TRY(read_kernel(context, call, plan));

    const rl_halo same = {1, 0, 1};
    const int64_t rows = plan->unit_rows, columns = plan->unit_columns;
    operands[RL_CONV_IMAGE] =
        (rl_operand){"image",
                     RL_INPUT,
                     call->options.border,
                     call->image,
                     {same,
                      same,
                      {rows, -plan->above, rows + plan->kernel.rows - 1},
                      {columns, -plan->left, columns + plan->kernel.columns - 1}}};
    operands[RL_CONV_OUT] = (rl_operand){"out",
                                         RL_OUTPUT,
                                         RIDGE_BORDER_DEFAULT,
                                         *out,
                                         {same, same, {rows, 0, rows}, {columns, 0, columns}}};
    *job = (rl_job){
        .plan = plan,
        .axes = RL_IMAGE_AXES,
        .extent = {out->shape[RL_BATCH], out->shape[RL_CHANNEL],
                   rl_ceil_div(out->shape[RL_ROW], rows),
                   rl_ceil_div(out->shape[RL_COLUMN], columns)},
        .operand_count = 2,
        .operands = operands,
        .flops = 2 * (double)plan->kernel.count * (double)rl_element_count(out),
        .is_f64 = call->is_f64,
        .knobs = rl_knobs(context),
        .check = rl_conv_check,
    };
    if (!plan->resident.data)
        rl_conv_kernels[context->isa][call->is_f64]->prepare(job, plan);
    rl_conv_prepare_gpu(job);
    return RIDGE_OK;
}

ridge_status rl_conv_open(ridge_context *context, const ridge_array *image,
                          const ridge_array *kernel, const char *out_name, const ridge_array *out,
                          const ridge_conv_options *options, rl_conv_call *call) {
    ridge_array expected;
    RL_TRY(describe_output(context, image, kernel, options, &call->options, &expected));
    RL_TRY(rl_check_input(context, "image", image));
    RL_TRY(rl_check_input(context, "kernel", kernel));
    RL_TRY(rl_check_input(context, out_name, out));
    RL_TRY(rl_check_same_shape(context, out_name, out, "the result", &expected));
    RL_TRY(rl_check_image(context, out_name, out));
    call->transposed = rl_is_column_major(image);
    call->is_f64 = rl_needs_f64(image->type) || rl_needs_f64(out->type);
    call->image = rl_job_image(image, call->transposed);
    call->out = rl_job_image(out, call->transposed);
    call->kernel = kernel;
    call->above = halo_before(&call->options, kernel, call->transposed);
    call->left = halo_before(&call->options, kernel, !call->transposed);
    return RIDGE_OK;
}

ridge_status ridge_conv(ridge_context *context, const ridge_array *image, const ridge_array *kernel,
                        const ridge_array *out, const ridge_conv_options *options) {
    RL_TRY(rl_begin(context, "conv"));
    rl_conv_call call;
    RL_TRY(rl_conv_open(context, image, kernel, "out", out, options, &call));
    RL_TRY(rl_check_output(context, "out", out));
    RL_TRY(rl_check_apart(context, "out", out, "image", image));
    RL_TRY(rl_check_apart(context, "out", out, "kernel", kernel));
    rl_conv_plan plan;
    rl_operand operands[RL_CONV_OPERANDS];
    rl_job job;
    RL_TRY(rl_conv_describe(context, &call, &plan, operands, &job));
    return plan.cpu_fft_fmas ? run_with_fft(context, &job) : rl_run(context, &job);
}
