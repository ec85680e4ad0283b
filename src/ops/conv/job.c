/* One pass of convolution: reads its weights, chooses each device's method, and runs it. */
#include "cpu/detect.h"
#include "ops/conv/conv.h"
#include "window/slide.h"

#include <math.h>
#include <string.h>

RL_VARIANTS(rl_conv_cpu, rl_conv_kernels);
RL_VARIANTS_F64(rl_conv_spectrum_cpu, rl_conv_spectrum_kernels);

/* Below this an output is likely to be read again from the cache. */
static const int64_t streaming_bytes = 32 * RL_MIB;

typedef struct conv_pass {
    ridge_context *context;
    const rl_conv_call *call;
    rl_conv_plan plan;
    rl_operand operands[RL_CONV_OPERANDS];
    rl_job job;
    double cpu_flops; /* For the report. */
} conv_pass;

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
    if (!call->options.kernel_in_place || kernel->memory != RIDGE_MEMORY_GPU)
        return false;
    const int64_t reach = rl_abs(kernel->strides[0]) * (kernel->shape[0] - 1) +
                          rl_abs(kernel->strides[1]) * (kernel->shape[1] - 1);
    if (reach > INT32_MAX || kernel->type != (call->is_f64 ? RIDGE_F64 : RIDGE_F32) ||
        context->settings.verify || context->settings.device == RIDGE_DEVICE_CPU)
        return false;
    context->call.bound_device = RIDGE_DEVICE_GPU;
    return true;
}

rl_image rl_conv_input(const rl_job *job, const rl_view *views, const rl_box *box, int64_t plane) {
    const rl_conv_plan *plan = job->plan;
    const rl_stack stack = rl_stack_in(job, RL_CONV_IMAGE, views, box, plan->fill);
    return rl_plane_under(&stack, &plan->window, box->first, plane);
}

rl_image rl_conv_output(const rl_job *job, const rl_view *views, const rl_box *box) {
    const rl_stack stack = rl_stack_in(job, RL_CONV_OUT, views, box, 0);
    return rl_plane_at(&stack, box->first);
}

static ridge_status read_kernel(ridge_context *context, const rl_conv_call *call,
                                rl_conv_plan *plan) {
    const int64_t rows = call->window.size[RL_ROW], columns = call->window.size[RL_COLUMN];
    if (rl_conv_keeps_kernel(context, call)) {
        plan->resident = rl_conv_matrix(call, call->kernel);
        plan->kernel = (rl_weights){rows, columns, .count = rows * columns};
        return RIDGE_OK;
    }
    if (!call->kernel)
        return rl_prepare_factors(context, call->column, rows, call->row, columns, call->is_f64,
                                  &plan->kernel);
    const rl_weights_use use = {
        call->transposed, call->options.flip, call->is_f64,
        plan->planes > 1 ? rl_conv_volume_bytes(&call->window)
                         : rl_conv_size_fft(plan, rows, columns, call->out.shape[RL_ROW]),
        .stays_whole = plan->planes > 1};
    RL_TRY(rl_prepare_weights(context, "kernel", call->kernel, use, &plan->kernel));
    plan->kernel.rows = rows;
    return RIDGE_OK;
}

static bool is_box(const rl_conv_plan *plan, ridge_type type) {
    return plan->planes == 1 &&
           plan->kernel.rows + plan->kernel.columns > (rl_is_integer(type) ? 12 : 22) &&
           rl_is_uniform(&plan->kernel);
}

/* job->cpu is ready for the shared job, whose cost is the one to beat. */
static void choose_cpu_method(conv_pass *pass) {
    const rl_conv_call *call = pass->call;
    rl_conv_plan *plan = &pass->plan;
    rl_job *job = &pass->job;
    const double outputs = (double)rl_element_count(&call->out);
    pass->cpu_flops = plan->cpu_fft_fmas ? plan->fft_flops * outputs : job->flops;
    if (plan->is_narrow)
        return;
    if (is_box(plan, call->image.type)) {
        plan->method = RL_BOX_SUMS;
        job->cpu.flops = 2 * 40 * outputs;
        pass->cpu_flops = 8 * outputs;
    } else if (!plan->kernel.separable) {
        const double flops = 2 * rl_plan_overlap_save(job, pass->context->isa) * outputs;
        if (!(flops < 0.9 * job->cpu.flops))
            return;
        plan->method = RL_OVERLAP_SAVE;
        plan->tiles.directly = rl_conv_kernels[pass->context->isa][call->is_f64]->directly;
        job->cpu.flops = flops;
        pass->cpu_flops = plan->tiles.flops;
    } else if (rl_wants_two_passes(plan->kernel.rows, plan->kernel.columns) &&
               !call->has_temporaries) {
        plan->method = RL_TWO_PASSES;
        job->cpu.flops = fmin(job->cpu.flops, 2 * 500 * outputs);
    }
}

static ridge_status describe(ridge_context *context, const rl_conv_call *call, conv_pass *pass) {
    rl_conv_plan *plan = &pass->plan;
    rl_job *job = &pass->job;
    const int64_t outputs = rl_element_count(&call->out);
    pass->context = context;
    pass->call = call;
    *plan = (rl_conv_plan){
        .window = call->window,
        .planes = rl_plane_count(&call->window),
        .above = call->window.before[RL_ROW],
        .left = call->window.before[RL_COLUMN],
        .fill = call->options.fill,
        .rounding = call->options.round,
        .streams_output = outputs * rl_size_of(call->out.type) >= streaming_bytes,
        .unit_rows = 1,
        .unit_columns = 1,
    };
    RL_TRY(rl_detect_isa(context));
    RL_TRY(read_kernel(context, call, plan));
    const bool has_cpu_kernel = !plan->resident.data && outputs;
    if (has_cpu_kernel)
        rl_conv_plan_fft(plan, context->isa, call->out.shape[RL_ROW], call->is_f64);

    const int64_t units[RIDGE_MAX_DIMS] = {1, 1, plan->unit_rows, plan->unit_columns, 1, 1, 1, 1};
    *job = rl_window_job(&call->image, &call->out, &call->window, call->options.border, units,
                         pass->operands);
    job->plan = plan;
    job->flops = 2 * (double)plan->kernel.count * (double)outputs;
    job->is_f64 = call->is_f64;
    job->knobs = rl_knobs(context);
    job->check = rl_conv_check;
    pass->cpu_flops = job->flops;
    if (has_cpu_kernel) {
        rl_conv_plan_narrow(plan, call->image.type, call->out.type);
        rl_conv_kernels[context->isa][call->is_f64]->prepare(job, plan);
        choose_cpu_method(pass);
    }
    rl_conv_prepare_gpu(job);
    if (plan->gpu_uses_fft)
        job->flops = plan->fft_flops * (double)outputs;
    return RIDGE_OK;
}

/* Floats take their weight first, so that only a result can overflow. Integers are summed as they
 * are, which is exact for all but the largest boxes, and so a tie stays one. */
static ridge_status step_box(const conv_pass *pass) {
    const rl_conv_call *call = pass->call;
    const double weight = rl_weight_at(&pass->plan.kernel, 0, 0);
    const double count = (double)(pass->plan.kernel.rows * pass->plan.kernel.columns);
    const double fill = pass->plan.fill;
    const double largest = fmax(ldexp(1, 8 * rl_size_of(call->image.type)), fabs(fill));
    const bool sums_first = rl_is_integer(call->image.type) && largest <= 0x1p32;
    const bool divides = sums_first && rl_is_integer(call->out.type) && fmod(count, 2) == 0 &&
                         fabs(weight * count - 1) < 0x1p-50;
    rl_slide slide = {
        rl_sum_semigroup(pass->context->isa, call->is_f64),
        call->window,
        pass->plan.fill,
        pass->plan.rounding,
        .pixel_scale = sums_first ? 1 : weight,
        .scale = sums_first && !divides ? weight : 1,
        .divisor = divides ? count : 1,
        .largest_whole = sums_first && fill == floor(fill) ? largest : INFINITY,
    };
    rl_operand operands[RL_CONV_OPERANDS];
    rl_job job = rl_window_job(&call->image, &call->out, &call->window, call->options.border, NULL,
                               operands);
    job.is_f64 = call->is_f64;
    rl_prepare_slide(&slide, NULL, 0, NULL, &job);
    job.flops = job.cpu.flops;
    return rl_step(pass->context, &job);
}

static ridge_status step_two_passes(const conv_pass *pass) {
    const rl_conv_call *call = pass->call;
    const rl_weights *kernel = &pass->plan.kernel;
    void *block;
    RL_TRY(rl_host_alloc(pass->context, kernel->count * (int64_t)sizeof(double), &block));
    double *factors = block;
    for (int64_t i = 0; i < kernel->count; i++)
        factors[i] = rl_value_at(kernel, call->is_f64, i);
    const ridge_status status = rl_conv_step_passes(
        pass->context, &(rl_factored_call){&call->image,
                                           &call->out,
                                           {{2, {RL_ROW, RL_COLUMN}},
                                            {kernel->rows, kernel->columns},
                                            {pass->plan.above, pass->plan.left}},
                                           2,
                                           {factors, factors + kernel->rows},
                                           .options = call->options,
                                           .is_f64 = call->is_f64});
    rl_host_free(pass->context, block);
    return status;
}

static ridge_status step(void *argument) {
    conv_pass *pass = argument;
    ridge_context *context = pass->context;
    const rl_conv_plan *plan = &pass->plan;
    switch (context->call.device == RIDGE_DEVICE_CPU ? plan->method : RL_SHARED_JOB) {
    case RL_BOX_SUMS:
        return step_box(pass);
    case RL_OVERLAP_SAVE:
        return rl_step_overlap_save(context, &pass->job);
    case RL_TWO_PASSES:
        return step_two_passes(pass);
    default:
        if (plan->cpu_fft_fmas)
            rl_conv_spectrum_kernels[context->isa]->compute(plan, pass->call->is_f64);
        return rl_step(context, &pass->job);
    }
}

/* Two passes have replaced the weights, and are each checked alone. */
static const rl_job *checked_job(const conv_pass *pass) {
    const bool is_split =
        pass->plan.method == RL_TWO_PASSES && pass->context->call.device == RIDGE_DEVICE_CPU;
    return is_split ? NULL : &pass->job;
}

ridge_status rl_conv_run(ridge_context *context, const rl_conv_call *call) {
    conv_pass pass;
    RL_TRY(describe(context, call, &pass));
    if (!rl_element_count(&call->out))
        return RIDGE_OK;
    RL_TRY(rl_start(context, &pass.job, 1));
    const ridge_status status =
        pass.plan.method ? rl_run_stateful(context, step, &pass) : step(&pass);
    if (context->call.device == RIDGE_DEVICE_CPU)
        context->report.flops = pass.cpu_flops;
    return rl_finish(context, status, checked_job(&pass));
}

ridge_status rl_conv_step(ridge_context *context, const rl_conv_call *call) {
    conv_pass pass;
    RL_TRY(describe(context, call, &pass));
    RL_TRY(step(&pass));
    return checked_job(&pass) ? rl_verify_step(context, &pass.job) : RIDGE_OK;
}
