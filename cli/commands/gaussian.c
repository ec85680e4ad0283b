/* ridge gaussian */
#include "filter.h"

typedef struct gaussian_options {
    cli_filter_options filter;
    cli_list sigma;
    cli_number truncate;
} gaussian_options;

static const cli_option option_table[] = {
    {"sigma", "S,S...", cli_parse_numbers, offsetof(gaussian_options, sigma),
     "the standard deviation, or one for each axis"},
    {"truncate", "T", cli_parse_number, offsetof(gaussian_options, truncate),
     "how many of those the kernel reaches (default: 4)"},
    CLI_FILTER_OPTIONS("symmetric", "the image's"),
    {0},
};

typedef struct gaussian_call {
    cli_filter filter;
    double sigma[RIDGE_MAX_WINDOW_AXES];
    ridge_gaussian_options options;
} gaussian_call;

static ridge_status call_gaussian(ridge_context *context, const ridge_array *arrays,
                                  const void *user) {
    const gaussian_call *call = user;
    return ridge_gaussian(context, &arrays[0], call->sigma, &arrays[1], &call->options);
}

static cli_status filter_file(cli_session *session, const gaussian_options *given,
                              gaussian_call *call) {
    cli_filter *filter = &call->filter;
    if (!given->sigma.count)
        return CLI_FAIL(CLI_USAGE, "gaussian needs --sigma, such as --sigma 2");
    if (given->truncate.given && !(given->truncate.value > 0))
        return CLI_FAIL(CLI_USAGE, "--truncate takes a number above 0");
    CLI_TRY(cli_open_filter(session, &given->filter, filter));
    CLI_TRY(cli_read_filtered(session, &given->filter, given->sigma.count, filter));
    CLI_TRY(cli_spread_list("sigma", &given->sigma, filter, 0, call->sigma));
    call->options =
        (ridge_gaussian_options){sizeof call->options, filter->axes, filter->border,
                                 filter->rounding,     filter->fill, given->truncate.value};
    return cli_finish_filter(session, filter, filter->image,
                             given->filter.type ? given->filter.type : filter->image.type,
                             (cli_job){call_gaussian, call}, json_object());
}

static cli_status run_gaussian(cli_session *session, const void *options) {
    gaussian_call call = {0};
    const cli_status status = filter_file(session, options, &call);
    rio_free_array(&call.filter.file);
    return status;
}

const cli_command cli_gaussian = {
    .name = "gaussian",
    .summary = "smooth an image or a volume",
    .usage = "IMAGE --sigma S -o OUT",
    .description = "Filters with the Gaussian that scipy.ndimage.gaussian_filter uses.\n"
                   "An axis whose sigma is 0 is left alone. IMAGE and OUT are as for ridge conv.\n",
    .examples = "  ridge gaussian photo.png --sigma 3 -o blurred.png\n"
                "  ridge gaussian stack.tif --sigma 0.8,2,2 --axes 0,1,2 -o smooth.tif\n",
    .min_operands = 1,
    .max_operands = 1,
    .reads_files = true,
    .options = option_table,
    .options_size = sizeof(gaussian_options),
    .run = run_gaussian,
};
