/* ridge conv */
#include "images.h"

#include <string.h>

typedef struct conv_options {
    bool flip;
    int shape, rounding;
    ridge_border border;
    cli_position anchor;
    cli_number fill;
    cli_axis channel_axis;
    ridge_type type;
} conv_options;

#define FIELD(name) offsetof(conv_options, name)

/* Choices are listed in the order of the library's enums. */
static const cli_option option_table[] = {
    {"flip", NULL, cli_parse_flag, FIELD(flip), "convolve (default: correlate)"},
    {"shape", "same|full|valid", cli_parse_choice, FIELD(shape),
     "the output's size (default: same)"},
    {"anchor", "ROW,COL", cli_parse_position, FIELD(anchor),
     "the kernel's centre, from 0 (default: size/2)"},
    {"border", RL_CHOICES(RL_CONV_BORDERS), cli_parse_border, FIELD(border),
     "what lies beyond the edge (default: zero)"},
    {"fill", "V", cli_parse_number, FIELD(fill), "the border's value; implies --border constant"},
    {"type", "u8|u16|i16|i32|f32|f64", cli_parse_type, FIELD(type),
     "the output's type (default: the image's; signed for a derivative)"},
    {"round", "even|away", cli_parse_choice, FIELD(rounding),
     "where integer outputs send ties (default: even)"},
    {"channel-axis", "N", cli_parse_axis, FIELD(channel_axis), CLI_CHANNEL_AXIS_HELP},
    {0},
};

typedef struct conv_call {
    ridge_conv_options options;
    rio_array image;
    rio_array kernel; /* The library reads it on the host, so it is not among the job's arrays. */
} conv_call;

static cli_status check_usage(const cli_session *session, const conv_options *given) {
    if (!session->common.output)
        return CLI_FAIL(CLI_USAGE, "conv needs an output file; add -o OUT, such as -o out.png");
    if (!strcmp(session->operands[0], "-") && !strcmp(session->operands[1], "-"))
        return CLI_FAIL(CLI_USAGE, "the image and the kernel cannot both be standard input");
    if (given->fill.given && given->border && given->border != RIDGE_BORDER_CONSTANT)
        return CLI_FAIL(CLI_USAGE, "only the constant border has a fill; drop --fill or --border");
    return CLI_DONE;
}

static ridge_conv_options library_options(const conv_options *given) {
    return (ridge_conv_options){
        .size = sizeof(ridge_conv_options),
        .flip = given->flip,
        .shape = given->shape ? (ridge_shape)(given->shape - 1) : RIDGE_SHAPE_SAME,
        .border = given->border,
        .round = given->rounding ? (ridge_rounding)(given->rounding - 1) : RIDGE_ROUND_EVEN,
        .fill = given->fill.value,
        .has_anchor = given->anchor.given,
        .anchor = {given->anchor.row, given->anchor.column},
    };
}

static ridge_status call_conv(ridge_context *context, const ridge_array *arrays, const void *user) {
    const conv_call *call = user;
    return ridge_conv(context, &arrays[0], &call->kernel.view, &arrays[1], &call->options);
}

/* Of the named kernels, those whose weights add up to 0. */
static bool is_derivative(const rio_array *kernel) {
    if (!cli_is_named_kernel(kernel))
        return false;
    const double *weights = kernel->view.data;
    double sum = 0;
    for (int64_t i = 0; i < kernel->view.shape[0] * kernel->view.shape[1]; i++)
        sum += weights[i];
    return sum == 0;
}

static cli_status choose_type(const cli_session *session, const conv_call *call, ridge_type *type) {
    const ridge_type stored = *type = call->image.view.type;
    if (!is_derivative(&call->kernel) || (stored != RIDGE_U8 && stored != RIDGE_U16))
        return CLI_DONE;
    *type = stored == RIDGE_U8 ? RIDGE_I16 : RIDGE_I32;
    if (rio_format_holds(session->format, *type))
        return CLI_DONE;
    return CLI_FAIL(CLI_FAILED,
                    "%s: %s gives negative values, which this format cannot hold; write .tif or "
                    ".npy, or add --type u8%s to clip them to 0",
                    session->output.name, session->operands[1],
                    stored == RIDGE_U16 && rio_format_holds(session->format, stored) ? " or u16"
                                                                                     : "");
}

/* Along an axis: where the output's first pixel lies among those that the shape `same` gives. */
static int64_t first_pixel(const conv_call *call, int axis) {
    const ridge_conv_options *options = &call->options;
    if (options->shape == RIDGE_SHAPE_SAME)
        return 0;
    const int64_t size = call->kernel.view.shape[axis];
    const int64_t anchor = options->has_anchor ? options->anchor[axis] : size / 2;
    const int64_t before = options->flip ? size - 1 - anchor : anchor;
    return options->shape == RIDGE_SHAPE_VALID ? before : before - (size - 1);
}

static void fit_metadata(conv_call *call, ridge_type type) {
    rio_metadata *metadata = &call->image.metadata;
    rio_move_origin(metadata, first_pixel(call, 0), first_pixel(call, 1));
    if (call->options.shape != RIDGE_SHAPE_SAME || type != call->image.view.type)
        rio_forget_layout(metadata);
    if (call->image.view.type != RIDGE_U16) /* The range of a bool or an i8 is no depth. */
        metadata->range = 0;
    if (is_derivative(&call->kernel))
        rio_forget_values(metadata);
}

static cli_status read_inputs(cli_session *session, cli_axis channel_axis, conv_call *call,
                              cli_axes *axes, ridge_array *image) {
    const char *image_path = session->operands[0], *kernel_name = session->operands[1];
    CLI_TRY(cli_read_kernel(session, kernel_name, &call->kernel));
    CLI_TRY(cli_read_image(session, image_path, &call->image));
    CLI_TRY(cli_arrange_axes(strcmp(image_path, "-") ? image_path : "standard input", &call->image,
                             channel_axis, axes, image));
    if (axes->is_signal)
        return cli_fit_kernel_to_signal(kernel_name, &call->kernel);
    /* In an image format, channels that come first are planes, and the slices of a stack pages. */
    call->image.metadata.is_planar = axes->ndim && axes->channel_axis == axes->ndim - 3;
    if (call->image.metadata.is_planar && image->ndim == 3 &&
        image->shape[2] > CLI_MAX_IMPLIED_CHANNELS && !cli_writes(session, "npy"))
        *image = cli_channels_as_batch(image);
    return CLI_DONE;
}

static cli_status filter_file(cli_session *session, const conv_options *given, conv_call *call) {
    const char *image_path = session->operands[0], *kernel_name = session->operands[1];
    cli_axes axes;
    ridge_array image, out;
    CLI_TRY(cli_open_array_output(session, session->common.output));
    CLI_TRY(read_inputs(session, given->channel_axis, call, &axes, &image));
    if (ridge_conv_shape(session->context, &image, &call->kernel.view, &out, &call->options))
        return CLI_FAIL(CLI_FAILED, "%s: %s", kernel_name, ridge_message(session->context));
    ridge_type type = given->type;
    if (!type)
        CLI_TRY(choose_type(session, call, &type));
    fit_metadata(call, type);
    session->output.metadata = &call->image.metadata;
    CLI_TRY(cli_allocate_image(session, &axes, type, &out));
    CLI_TRY(cli_run(session, &(cli_job){call_conv, call, 1, 1, {image, out}}));
    CLI_TRY(cli_write_image(session, &axes, &out));
    const ridge_array written =
        out.ndim == 4 && axes.ndim == 3 ? out : cli_restore_axes(&axes, &out);
    return cli_report(session,
                      json_pack("{so so so so ss}", "image", cli_json_text(image_path), "kernel",
                                cli_json_text(kernel_name), "output",
                                cli_json_text(session->common.output), "shape",
                                cli_json_shape(&written), "type", ridge_type_name(out.type)));
}

static cli_status run_conv(cli_session *session, const void *options) {
    const conv_options *given = options;
    CLI_TRY(check_usage(session, given));
    conv_call call = {.options = library_options(given)};
    const cli_status status = filter_file(session, given, &call);
    rio_free_array(&call.image);
    rio_free_array(&call.kernel);
    return status;
}

const cli_command cli_conv = {
    .name = "conv",
    .summary = "filter an image with a kernel",
    .usage = "IMAGE KERNEL -o OUT",
    .description =
        "Filters each channel of IMAGE alone:\n"
        "  out[i] = sum over j of kernel[j] * image[i + j - anchor]\n"
        "or, with --flip, of kernel[j] * image[i - j + anchor]. Integer outputs saturate.\n"
        "Beyond the edge of abc, symmetric gives ba|abc and mirror gives cb|abc.\n"
        "\n"
        "IMAGE and OUT are PNG, JPEG, TIFF, WebP or .npy (rows, columns, optional channels).\n"
        "Every page or frame is filtered, and the orientation, profile and the like are kept.\n"
        "KERNEL is a .npy, a text file of numbers, or a name: gaussian:SIZE:SIGMA,\n"
        "box:SIZE, sobel-x, sobel-y, laplacian or sharpen. - is standard input.\n",
    .examples = "  ridge conv photo.png gaussian:15:3 --border mirror -o blurred.png\n"
                "  ridge conv photo.png sobel-x -o edges.tif\n"
                "  ridge conv field.npy kernel.txt --flip --shape full -o out.npy --explain\n"
                "  echo '[1 2 1; 2 4 2; 1 2 1] / 16' | ridge conv photo.jpg - -o soft.jpg\n",
    .min_operands = 2,
    .max_operands = 2,
    .options = option_table,
    .options_size = sizeof(conv_options),
    .run = run_conv,
};
