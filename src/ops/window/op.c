/* ridge_window: checks the arguments, and runs its one or two passes. */
#include "base/names.h"
#include "cpu/detect.h"
#include "ops/window/window.h"

#include <inttypes.h>
#include <math.h>

typedef struct window_call {
    ridge_context *context;
    ridge_window_options options;
    rl_window_pass whole;
    /* The latest pass that was described. */
    rl_window_plan plan;
    rl_operand operands[RL_WINDOW_OPERANDS];
    rl_job job;
} window_call;

static ridge_status read_lengths(ridge_context *context, const ridge_window_options *options,
                                 rl_window_pass *pass) {
    const ridge_array *footprint = options->footprint;
    const int64_t count = pass->sliding.axes.count;
    if (footprint) {
        RL_TRY(rl_check_input(context, "footprint", footprint));
        if (options->lengths[0])
            return RL_REFUSE(context, "the window has both a size and a footprint; drop one");
        if (footprint->ndim != count)
            return RL_REFUSE(context,
                             "the footprint is %s, but the window slides along %" PRId64 " axes",
                             rl_format_shape(footprint).text, count);
    }
    pass->elements = 1;
    for (int i = 0; i < count; i++) {
        const int64_t length = footprint ? footprint->shape[i] : options->lengths[i];
        if (length < 1)
            return RL_REFUSE(context,
                             "the window's length along axis %" PRId64 " is %" PRId64
                             "; it must be at least 1",
                             pass->sliding.axes.index[i], length);
        if (length > RIDGE_MAX_WINDOW_ELEMENTS / pass->elements)
            return RL_REFUSE(context, "the window is too large; the limit is %d elements",
                             RIDGE_MAX_WINDOW_ELEMENTS);
        pass->elements *= pass->sliding.size[i] = length;
    }
    return RIDGE_OK;
}

static ridge_status read_percentile(ridge_context *context, ridge_window_options *options,
                                    rl_window_pass *pass) {
    if (pass->aggregate != RIDGE_WINDOW_PERCENTILE && options->percentile != 0)
        return RL_REFUSE(context, "only the aggregate percentile takes a percentile");
    if (!(fabs(options->percentile) <= 100))
        return RL_REFUSE(context, "the percentile is %g; it must be from -100 to 100",
                         options->percentile);
    options->percentile += options->percentile < 0 ? 100 : 0;
    if (pass->aggregate == RIDGE_WINDOW_MEDIAN) {
        pass->aggregate = RIDGE_WINDOW_PERCENTILE;
        options->percentile = 50;
    }
    if (pass->aggregate == RIDGE_WINDOW_PERCENTILE && pass->elements > RIDGE_MAX_RANKED_ELEMENTS)
        return RL_REFUSE(context,
                         "the window has %" PRId64
                         " elements; the limit for a median or a percentile is %d",
                         pass->elements, RIDGE_MAX_RANKED_ELEMENTS);
    return RIDGE_OK;
}

static ridge_status check_types(ridge_context *context, const rl_window_pass *pass) {
    const ridge_type type = pass->image->type;
    if (rl_is_statistic(pass->aggregate)) {
        RL_TRY(rl_check_pixel_type(context, "image", type));
        return rl_check_pixel_type(context, "out", pass->out->type);
    }
    if (pass->out->type != type)
        return RL_REFUSE(context, "out is %s, but this aggregate picks values of the image, %s",
                         ridge_type_name(pass->out->type), ridge_type_name(type));
    const double fill = pass->options->fill;
    const double end = ldexp(1, 8 * rl_size_of(type) - rl_is_signed_integer(type));
    if (rl_is_integer(type) &&
        !(fill == floor(fill) && fill < end && fill >= (rl_is_signed_integer(type) ? -end : 0)))
        return RL_REFUSE(context, "fill is %g, which an image of %s cannot hold", fill,
                         ridge_type_name(type));
    return RIDGE_OK;
}

static ridge_status check_arguments(window_call *call, const ridge_window_options *given) {
    ridge_context *context = call->context;
    ridge_window_options *options = &call->options;
    rl_window_pass *pass = &call->whole;
    RL_TRY(rl_read_sized(context, "options", options, sizeof *options, given));
    if (pass->aggregate < RIDGE_WINDOW_MIN || pass->aggregate > RIDGE_WINDOW_CLOSE)
        return RL_REFUSE(context, "aggregate is %d, not a ridge_aggregate", (int)pass->aggregate);
    RL_TRY(rl_check_input(context, "image", pass->image));
    RL_TRY(rl_check_output(context, "out", pass->out));
    RL_TRY(rl_check_same_shape(context, "out", pass->out, "image", pass->image));
    RL_TRY(rl_check_apart(context, "out", pass->out, "image", pass->image));
    RL_TRY(rl_read_axes(context, pass->image, &options->axes, &pass->sliding.axes));
    RL_TRY(rl_read_border(context, RIDGE_BORDER_SYMMETRIC, options->fill, options->round,
                          &options->border));
    RL_TRY(read_lengths(context, options, pass));
    if (options->footprint)
        RL_TRY(rl_check_apart(context, "out", pass->out, "footprint", options->footprint));
    RL_TRY(read_percentile(context, options, pass));
    return check_types(context, pass);
}

static int64_t count_set(const ridge_array *footprint, int axis, const char *start) {
    if (axis == footprint->ndim)
        return rl_read_element(start, footprint->type) != 0;
    int64_t count = 0;
    for (int64_t i = 0; i < footprint->shape[axis]; i++)
        count += count_set(footprint, axis + 1, start + i * footprint->strides[axis]);
    return count;
}

static bool has_two_passes(const window_call *call) {
    return call->whole.aggregate >= RIDGE_WINDOW_OPEN;
}

/* An opening erodes and then dilates, and a closing does the reverse. */
static rl_window_pass pass_of(const window_call *call, bool is_second) {
    rl_window_pass pass = call->whole;
    if (has_two_passes(call)) {
        pass.is_reversed = (pass.aggregate == RIDGE_WINDOW_OPEN) == is_second;
        pass.aggregate = pass.is_reversed ? RIDGE_WINDOW_MAX : RIDGE_WINDOW_MIN;
    }
    return pass;
}

static ridge_status step(window_call *call, const rl_window_pass *pass) {
    ridge_context *context = call->context;
    RL_TRY(rl_describe_window(context, pass, context->call.device, &call->plan, call->operands,
                              &call->job));
    return rl_step_and_verify(context, &call->job);
}

static ridge_status run_passes(void *argument) {
    window_call *call = argument;
    rl_call *progress = &call->context->call;
    /* Placement has described the CPU's job, which stands until the GPU's replaces it. */
    if (!has_two_passes(call))
        return progress->device == RIDGE_DEVICE_CPU && call->job.cpu.run
                   ? rl_step_and_verify(call->context, &call->job)
                   : step(call, &call->whole);
    ridge_array between = *call->whole.image;
    RL_TRY(rl_temporaries(call->context, &between, 1));
    for (int i = 0; i < 2; i++) {
        rl_window_pass pass = pass_of(call, i);
        *(i ? &pass.image : &pass.out) = &between;
        progress->progress_from = 0.5 * i;
        progress->progress_to = 0.5 * (i + 1);
        RL_TRY(step(call, &pass));
    }
    return RIDGE_OK;
}

static ridge_status place_and_run(window_call *call) {
    ridge_context *context = call->context;
    rl_window_pass *whole = &call->whole;
    if (whole->footprint) {
        const int64_t places = whole->elements;
        whole->elements = count_set(whole->footprint, 0, whole->footprint->data);
        if (!whole->elements)
            return RL_REFUSE(context, "the footprint is all zeros, so the window is empty");
        if (whole->elements == places)
            whole->footprint = NULL;
    }
    if (!rl_element_count(whole->out))
        return RIDGE_OK;
    RL_TRY(rl_detect_isa(context));
    const rl_window_pass first = pass_of(call, false);
    RL_TRY(rl_describe_window(context, &first, RIDGE_DEVICE_CPU, &call->plan, call->operands,
                              &call->job));
    const int passes = 1 + has_two_passes(call);
    rl_job both = call->job;
    both.flops = passes * rl_window_gpu_flops(&both);
    both.cpu.flops *= passes;
    RL_TRY(rl_start(context, &both, 1));
    const ridge_status status = rl_run_stateful(context, run_passes, call);
    context->report.flops = passes * call->job.flops;
    return rl_finish(context, status, NULL);
}

ridge_status ridge_window(ridge_context *context, const ridge_array *image,
                          ridge_aggregate aggregate, const ridge_array *out,
                          const ridge_window_options *options) {
    RL_TRY(rl_begin(context, "window"));
    window_call call;
    call.context = context;
    call.whole = (rl_window_pass){image, out, .aggregate = aggregate, .options = &call.options};
    RL_TRY(check_arguments(&call, options));
    const ridge_array *footprint = call.options.footprint;
    if (!footprint)
        return place_and_run(&call);
    ridge_array host;
    if (footprint->memory == RIDGE_MEMORY_PINNED)
        RL_TRY(rl_await_stream(context));
    RL_TRY(rl_mirror(context, "footprint", footprint, &host));
    call.whole.footprint = &host;
    const ridge_status status = place_and_run(&call);
    rl_release_mirror(context, footprint, &host);
    return status;
}
