/* ridge_conv: checks the arguments, and brings the kernel to the form that job.c or passes.c takes.
 */
#include "ops/conv/conv.h"

#include <inttypes.h>

typedef struct arguments {
    ridge_conv_options options;
    rl_sliding sliding;
    bool is_plain; /* A matrix over an image. */
    ridge_array kernel_shape;
} arguments;

static ridge_status read_options(ridge_context *context, const ridge_conv_options *given,
                                 ridge_conv_options *options) {
    RL_TRY(rl_read_sized(context, "options", options, sizeof *options, given));
    if ((unsigned)options->shape > RIDGE_SHAPE_VALID)
        return RL_REFUSE(context, "options->shape is %d, not a ridge_shape", (int)options->shape);
    if (options->border == RIDGE_BORDER_VALID)
        return RL_REFUSE(context, "options->border cannot be valid; set options->shape to that");
    return rl_read_border(context, RIDGE_BORDER_ZERO, options->fill, options->round,
                          &options->border);
}

static ridge_status read_kernel_shape(ridge_context *context, const ridge_array *kernel,
                                      arguments *a) {
    const int64_t count = a->sliding.axes.count;
    if (!kernel)
        return RL_REFUSE(context, "kernel is NULL");
    if (!a->options.separable) {
        if (!a->options.axes.count && kernel->ndim > 2)
            return RL_REFUSE(context,
                             "kernel has %" PRId64 " dimensions, so it is no matrix; name as many "
                             "axes of the image for it to slide along",
                             kernel->ndim);
        RL_TRY(rl_check_weights_of(context, "kernel", kernel, count));
        a->kernel_shape = *kernel;
        return RIDGE_OK;
    }
    a->kernel_shape = (ridge_array){.ndim = count};
    for (int i = 0; i < count; i++) {
        RL_TRY(rl_check_weights_of(context, "kernel", &kernel[i], 1));
        a->kernel_shape.shape[i] = kernel[i].shape[0];
    }
    return RIDGE_OK;
}

/* Sets the window's extent along its axis `i`, and changes *length from the image's to the
 * output's. */
static ridge_status place_kernel(ridge_context *context, const ridge_array *image, int i,
                                 arguments *a, int64_t *length) {
    const ridge_conv_options *options = &a->options;
    const int64_t size = a->sliding.size[i] = a->kernel_shape.shape[i];
    const int64_t anchor = !options->has_anchor  ? size / 2
                           : options->axes.count ? options->anchors[i]
                                                 : options->anchor[i];
    if (anchor < 0 || anchor >= size)
        return RL_REFUSE(
            context, "the anchor's %sindex is %" PRId64 ", outside the %s kernel; it counts from 0",
            options->axes.count ? ""
            : i                 ? "column "
                                : "row ",
            anchor, rl_format_shape(&a->kernel_shape).text);
    if (options->shape == RIDGE_SHAPE_SAME) {
        a->sliding.before[i] = options->flip ? size - 1 - anchor : anchor;
        return RIDGE_OK;
    }
    if (!*length)
        return RL_REFUSE(context, "image is empty: its shape is %s", rl_format_shape(image).text);
    a->sliding.before[i] = options->shape == RIDGE_SHAPE_FULL ? size - 1 : 0;
    *length += options->shape == RIDGE_SHAPE_FULL ? size - 1 : 1 - size;
    if (*length < 1)
        return RL_REFUSE(context,
                         "the valid shape needs the kernel's window, %s, to fit inside the "
                         "image, %s",
                         rl_format_shape(&a->kernel_shape).text, rl_format_shape(image).text);
    return RIDGE_OK;
}

/* Checks all that the output's shape depends on, and gives that shape. */
static ridge_status describe_output(ridge_context *context, const ridge_array *image,
                                    const ridge_array *kernel, const ridge_conv_options *given,
                                    arguments *a, ridge_array *out) {
    RL_TRY(rl_check_shape(context, "image", image));
    RL_TRY(read_options(context, given, &a->options));
    a->is_plain = !a->options.axes.count && !a->options.separable;
    RL_TRY(a->options.axes.count ? rl_check_pixel_type(context, "image", image->type)
                                 : rl_check_image(context, "image", image));
    RL_TRY(rl_read_axes(context, image, &a->options.axes, &a->sliding.axes));
    RL_TRY(read_kernel_shape(context, kernel, a));
    ridge_array result = *image;
    result.data = NULL;
    for (int i = 0; i < a->sliding.axes.count; i++)
        RL_TRY(place_kernel(context, image, i, a, &result.shape[a->sliding.axes.index[i]]));
    *out = result;
    return RIDGE_OK;
}

ridge_status ridge_conv_shape(ridge_context *context, const ridge_array *image,
                              const ridge_array *kernel, ridge_array *out,
                              const ridge_conv_options *options) {
    if (!context || !out)
        return RL_REFUSE(context, "out is NULL");
    arguments a;
    RL_TRY(describe_output(context, image, kernel, options, &a, out));
    RL_TRY(rl_check_shape(context, "out", out));
    rl_make_dense(out);
    return RIDGE_OK;
}

static int kernel_arrays(const arguments *a) {
    return a->options.separable ? (int)a->sliding.axes.count : 1;
}

static ridge_status check_arrays(ridge_context *context, const ridge_array *image,
                                 const ridge_array *kernel, const char *out_name,
                                 const ridge_array *out, const ridge_conv_options *options,
                                 arguments *a) {
    ridge_array expected;
    RL_TRY(describe_output(context, image, kernel, options, a, &expected));
    RL_TRY(rl_check_input(context, "image", image));
    for (int i = 0; i < kernel_arrays(a); i++)
        RL_TRY(rl_check_input(context, "kernel", &kernel[i]));
    RL_TRY(rl_check_input(context, out_name, out));
    RL_TRY(rl_check_same_shape(context, out_name, out, "the result", &expected));
    return rl_check_pixel_type(context, out_name, out->type);
}

static bool is_f64(const ridge_array *image, const ridge_array *out) {
    return rl_needs_f64(image->type) || rl_needs_f64(out->type);
}

static void set_plain_call(const ridge_array *image, const ridge_array *kernel,
                           const ridge_array *out, const arguments *a, rl_conv_call *call) {
    const bool transposed = rl_is_column_major(image);
    *call = (rl_conv_call){rl_job_image(image, transposed),
                           rl_job_image(out, transposed),
                           rl_point_extent(),
                           kernel,
                           .options = a->options,
                           .transposed = transposed,
                           .is_f64 = is_f64(image, out)};
    for (int i = 0; i < 2; i++) {
        call->window.size[RL_ROW + i] = a->sliding.size[i ^ transposed];
        call->window.before[RL_ROW + i] = a->sliding.before[i ^ transposed];
    }
}

ridge_status rl_conv_open(ridge_context *context, const ridge_array *image,
                          const ridge_array *kernel, const char *out_name, const ridge_array *out,
                          const ridge_conv_options *options, rl_conv_call *call) {
    arguments a;
    RL_TRY(check_arrays(context, image, kernel, out_name, out, options, &a));
    if (!a.is_plain)
        return RL_REFUSE(context, "only a matrix over an image has gradients; drop options->%s",
                         a.options.separable ? "separable" : "axes");
    set_plain_call(image, kernel, out, &a, call);
    return RIDGE_OK;
}

/* The window's axes from the outermost in the image's memory to the innermost. */
static void order_axes(const ridge_array *image, const rl_sliding *sliding, int *order) {
    int in_memory[RIDGE_MAX_DIMS];
    rl_memory_order(image, in_memory);
    for (int place = 0; place < image->ndim; place++)
        for (int i = 0; i < sliding->axes.count; i++)
            if (sliding->axes.index[i] == in_memory[place])
                *order++ = i;
}

static rl_factored_call factored_call(const ridge_array *image, const ridge_array *out,
                                      const rl_sliding *sliding, const int *order) {
    rl_factored_call call = {image, out, *sliding, .is_f64 = is_f64(image, out)};
    for (int i = 0; i < sliding->axes.count; i++) {
        call.sliding.axes.index[i] = sliding->axes.index[order[i]];
        call.sliding.size[i] = sliding->size[order[i]];
        call.sliding.before[i] = sliding->before[order[i]];
    }
    return call;
}

static ridge_status read_and_run(ridge_context *context, const ridge_array *kernel,
                                 const int *order, double *weights, rl_factored_call *call) {
    const bool flips = call->options.flip;
    if (!call->options.separable) {
        call->rest = weights;
        RL_TRY(rl_read_weights(context, "kernel", kernel, order, flips, call->is_f64, weights));
    }
    for (int i = 0; i < call->sliding.axes.count && !call->rest;
         weights += call->sliding.size[i++]) {
        call->factors[call->factor_count++] = weights;
        RL_TRY(rl_read_weights(context, "kernel", &kernel[order[i]],
                               (int[RIDGE_MAX_WINDOW_AXES]){0}, flips, call->is_f64, weights));
    }
    return rl_conv_run_passes(context, call);
}

ridge_status ridge_conv(ridge_context *context, const ridge_array *image, const ridge_array *kernel,
                        const ridge_array *out, const ridge_conv_options *options) {
    RL_TRY(rl_begin(context, "conv"));
    arguments a;
    RL_TRY(check_arrays(context, image, kernel, "out", out, options, &a));
    RL_TRY(rl_check_output(context, "out", out));
    RL_TRY(rl_check_apart(context, "out", out, "image", image));
    int64_t weights = 0;
    for (int i = 0; i < kernel_arrays(&a); i++) {
        RL_TRY(rl_check_apart(context, "out", out, "kernel", &kernel[i]));
        weights += rl_element_count(&kernel[i]);
    }
    if (a.is_plain) {
        rl_conv_call call;
        set_plain_call(image, kernel, out, &a, &call);
        return rl_conv_run(context, &call);
    }
    int order[RIDGE_MAX_WINDOW_AXES] = {0};
    order_axes(image, &a.sliding, order);
    rl_factored_call call = factored_call(image, out, &a.sliding, order);
    call.options = a.options;
    void *block;
    RL_TRY(rl_host_alloc(context, weights * (int64_t)sizeof(double), &block));
    const ridge_status status = read_and_run(context, kernel, order, block, &call);
    rl_host_free(context, block);
    return status;
}
