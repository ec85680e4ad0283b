/* ridge conv */
#include "filter.h"

#include <inttypes.h>
#include <string.h>

typedef struct conv_options {
    cli_filter_options filter;
    bool flip;
    int shape;
    cli_list anchor;
} conv_options;

#define FIELD(name) offsetof(conv_options, name)

/* Choices are listed in the order of the library's enums. */
static const cli_option option_table[] = {
    {"flip", NULL, cli_parse_flag, FIELD(flip), "convolve (default: correlate)"},
    {"shape", "same|full|valid", cli_parse_choice, FIELD(shape),
     "the output's size (default: same)"},
    {"anchor", "ROW,COL", cli_parse_wholes, FIELD(anchor),
     "the kernel's centre along each axis, from 0 (default: size/2)"},
    CLI_FILTER_OPTIONS("zero", "the image's; signed for a derivative"),
    {0},
};

typedef struct conv_call {
    cli_filter filter;
    ridge_conv_options options;
    rio_array kernel; /* The library reads it on the host, so it is not among the job's arrays. */
    ridge_array weights[RIDGE_MAX_WINDOW_AXES]; /* That, or its factor for each axis. */
} conv_call;

static cli_status read_anchor(const conv_options *given, ridge_conv_options *options) {
    const cli_list *anchor = &given->anchor;
    const int axes = given->filter.axes.count;
    options->has_anchor = anchor->count;
    for (int i = 0; i < anchor->count; i++) {
        if (anchor->count != (axes ? axes : 2) || anchor->values[i] < 0)
            return CLI_FAIL(CLI_USAGE, "--anchor takes %s counted from 0, such as 1,2",
                            axes ? "an index for each of --axes," : "ROW,COL");
        (axes ? options->anchors : options->anchor)[i] = (int64_t)anchor->values[i];
    }
    return CLI_DONE;
}

static ridge_status call_conv(ridge_context *context, const ridge_array *arrays, const void *user) {
    const conv_call *call = user;
    return ridge_conv(context, &arrays[0], call->weights, &arrays[1], &call->options);
}

/* Of the named kernels, those whose weights add up to 0. */
static bool is_derivative(const rio_array *kernel) {
    if (!cli_is_named_kernel(kernel) || kernel->view.ndim != 2)
        return false;
    const double *weights = kernel->view.data;
    double sum = 0;
    for (int64_t i = 0; i < kernel->view.shape[0] * kernel->view.shape[1]; i++)
        sum += weights[i];
    return sum == 0;
}

static cli_status choose_type(const cli_session *session, const conv_call *call, ridge_type *type) {
    const ridge_type stored = *type = call->filter.image.type;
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

/* Along the rows (0) or the columns (1): where the output's first pixel lies among those that the
 * shape `same` gives. */
static int64_t first_pixel(const conv_call *call, int direction) {
    const ridge_conv_options *options = &call->options;
    int64_t own = options->axes.count ? -1 : direction;
    for (int i = 0; i < options->axes.count; i++)
        if (options->axes.index[i] == (call->filter.image.ndim == 4) + direction)
            own = i;
    if (options->shape == RIDGE_SHAPE_SAME || own < 0)
        return 0;
    const int64_t size =
        options->separable ? call->weights[own].shape[0] : call->weights[0].shape[own];
    const int64_t anchor = !options->has_anchor  ? size / 2
                           : options->axes.count ? options->anchors[own]
                                                 : options->anchor[own];
    const int64_t before = options->flip ? size - 1 - anchor : anchor;
    return options->shape == RIDGE_SHAPE_VALID ? before : before - (size - 1);
}

static cli_status fit_kernel(const char *name, conv_call *call) {
    static const double one = 1;
    const cli_filter *filter = &call->filter;
    for (int i = 0; i < RIDGE_MAX_WINDOW_AXES; i++)
        call->weights[i] = call->kernel.view;
    call->options.separable = call->kernel.view.ndim == 1;
    if (call->options.separable && filter->order.is_signal)
        call->weights[0] = ridge_dense(&one, RIDGE_F64, 1, &(int64_t){1});
    cli_fit_to_axes(filter, &call->weights[0]);
    if (filter->order.is_signal && call->weights[0].shape[0] > 1)
        return CLI_FAIL(CLI_FAILED,
                        "%s has %" PRId64 " rows, but the array is 1-D; give a vector of weights, "
                        "box:SIZE or gaussian:SIZE:SIGMA",
                        name, call->weights[0].shape[0]);
    return CLI_DONE;
}

static cli_status filter_file(cli_session *session, const conv_options *given, conv_call *call) {
    const char *kernel_name = session->operands[1];
    cli_filter *filter = &call->filter;
    ridge_conv_options *options = &call->options;
    if (!strcmp(session->operands[0], "-") && !strcmp(kernel_name, "-"))
        return CLI_FAIL(CLI_USAGE, "the image and the kernel cannot both be standard input");
    CLI_TRY(read_anchor(given, options));
    CLI_TRY(cli_open_filter(session, &given->filter, filter));
    CLI_TRY(cli_read_kernel(session, kernel_name, ridge_named_factor, &call->kernel));
    CLI_TRY(cli_read_filtered(session, &given->filter, 0, filter));
    CLI_TRY(fit_kernel(kernel_name, call));
    options->flip = given->flip;
    options->shape = given->shape ? (ridge_shape)(given->shape - 1) : RIDGE_SHAPE_SAME;
    options->border = filter->border;
    options->round = filter->rounding;
    options->fill = filter->fill;
    options->axes = filter->axes;
    ridge_array out;
    if (ridge_conv_shape(session->context, &filter->image, call->weights, &out, options))
        return CLI_FAIL(CLI_FAILED, "%s: %s", kernel_name, ridge_message(session->context));
    ridge_type type = given->filter.type;
    if (!type)
        CLI_TRY(choose_type(session, call, &type));
    rio_move_origin(&filter->file.metadata, first_pixel(call, 0), first_pixel(call, 1));
    if (is_derivative(&call->kernel))
        rio_forget_values(&filter->file.metadata);
    return cli_finish_filter(session, filter, out, type, (cli_job){call_conv, call},
                             json_pack("{so}", "kernel", cli_json_text(kernel_name)));
}

static cli_status run_conv(cli_session *session, const void *options) {
    conv_call call = {.options.size = sizeof call.options};
    const cli_status status = filter_file(session, options, &call);
    rio_free_array(&call.filter.file);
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
        "box:SIZE, sobel-x, sobel-y, laplacian or sharpen. - is standard input.\n"
        "With --axes, KERNEL has as many axes, and a box or a Gaussian takes them all.\n",
    .examples = "  ridge conv photo.png gaussian:15:3 --border mirror -o blurred.png\n"
                "  ridge conv photo.png sobel-x -o edges.tif\n"
                "  ridge conv field.npy kernel.txt --flip --shape full -o out.npy --explain\n"
                "  ridge conv stack.tif psf.npy --axes 0,1,2 --flip -o blurred.tif\n"
                "  echo '[1 2 1; 2 4 2; 1 2 1] / 16' | ridge conv photo.jpg - -o soft.jpg\n",
    .min_operands = 2,
    .max_operands = 2,
    .reads_files = true,
    .ends_with_text = true,
    .options = option_table,
    .options_size = sizeof(conv_options),
    .run = run_conv,
};
