/* ridge window */
#include "filter.h"

#include <string.h>

typedef struct window_options {
    cli_filter_options filter;
    cli_list size;
    const char *footprint;
    cli_number percentile;
    int nan;
} window_options;

#define FIELD(name) offsetof(window_options, name)

static const cli_option option_table[] = {
    {"size", "N,N...", cli_parse_wholes, FIELD(size), "the window's length, or one for each axis"},
    {"footprint", "FILE", cli_parse_text, FIELD(footprint),
     "instead of --size, a mask whose non-zero elements are the window"},
    {"percentile", "P", cli_parse_number, FIELD(percentile), "from 0 to 100, for that aggregate"},
    {"nan", "propagate|omit", cli_parse_choice, FIELD(nan),
     "whether a NaN in the window gives NaN (the default), or is left out"},
    CLI_FILTER_OPTIONS("symmetric", "the image's; f64 for a statistic of integers"),
    {0},
};

typedef struct window_call {
    cli_filter filter;
    rio_array footprint;
    ridge_aggregate aggregate;
    ridge_window_options options;
} window_call;

static cli_status read_aggregate(const cli_session *session, const window_options *given,
                                 ridge_aggregate *aggregate) {
    static const char *const names[] = {RL_AGGREGATES(RL_NAME_AT_TAG)};
    for (size_t i = RIDGE_WINDOW_MIN; i < CLI_COUNT(names); i++)
        if (!strcasecmp(session->operands[1], names[i]))
            *aggregate = (ridge_aggregate)i;
    if (!*aggregate)
        return CLI_FAIL(CLI_USAGE, "the aggregate is one of %s, not '%s'",
                        RL_CHOICES(RL_AGGREGATES), session->operands[1]);
    if ((*aggregate == RIDGE_WINDOW_PERCENTILE) != given->percentile.given)
        return CLI_FAIL(CLI_USAGE, "the aggregate percentile goes with --percentile, such as "
                                   "--percentile 25, and no other does");
    if (given->filter.type && !rl_is_statistic(*aggregate))
        return CLI_FAIL(CLI_USAGE, "%s gives the image's own values; drop --type",
                        names[*aggregate]);
    if (!given->size.count == !given->footprint)
        return CLI_FAIL(CLI_USAGE, "give either --size, such as --size 5, or --footprint");
    if (given->footprint && !strcmp(given->footprint, "-") && !strcmp(session->operands[0], "-"))
        return CLI_FAIL(CLI_USAGE, "the image and the footprint cannot both be standard input");
    return CLI_DONE;
}

static ridge_status call_window(ridge_context *context, const ridge_array *arrays,
                                const void *user) {
    const window_call *call = user;
    return ridge_window(context, &arrays[0], call->aggregate, &arrays[1], &call->options);
}

/* A mean has the image's range, so it may take that type where the format has no floats. */
static ridge_type usual_type(const cli_session *session, const window_call *call) {
    const ridge_type own = call->filter.image.type;
    if (!rl_is_statistic(call->aggregate) || !rl_is_integer(own))
        return own;
    const bool rounds =
        call->aggregate == RIDGE_WINDOW_MEAN && !rio_format_holds(session->format, RIDGE_F64);
    return rounds ? own : RIDGE_F64;
}

static cli_status filter_file(cli_session *session, const window_options *given,
                              window_call *call) {
    cli_filter *filter = &call->filter;
    ridge_array *footprint = &call->footprint.view;
    CLI_TRY(read_aggregate(session, given, &call->aggregate));
    CLI_TRY(cli_open_filter(session, &given->filter, filter));
    if (given->footprint)
        CLI_TRY(cli_read_weights(session, given->footprint, &call->footprint));
    CLI_TRY(cli_read_filtered(session, &given->filter,
                              given->footprint ? footprint->ndim : given->size.count, filter));
    call->options = (ridge_window_options){sizeof call->options,
                                           filter->axes,
                                           .footprint = given->footprint ? footprint : NULL,
                                           .border = filter->border,
                                           .round = filter->rounding,
                                           .fill = filter->fill,
                                           .percentile = given->percentile.value,
                                           .omit_nan = given->nan == 2};
    double lengths[RIDGE_MAX_WINDOW_AXES] = {0};
    if (given->footprint)
        cli_fit_to_axes(filter, footprint);
    else
        CLI_TRY(cli_spread_list("size", &given->size, filter, 1, lengths));
    for (int i = 0; i < RIDGE_MAX_WINDOW_AXES; i++)
        call->options.lengths[i] = (int64_t)lengths[i];
    if (rl_is_statistic(call->aggregate) && call->aggregate != RIDGE_WINDOW_MEAN)
        rio_forget_values(&filter->file.metadata);
    return cli_finish_filter(session, filter, filter->image,
                             given->filter.type ? given->filter.type : usual_type(session, call),
                             (cli_job){call_window, call},
                             json_pack("{so}", "aggregate", cli_json_text(session->operands[1])));
}

static cli_status run_window(cli_session *session, const void *options) {
    window_call call = {0};
    const cli_status status = filter_file(session, options, &call);
    rio_free_array(&call.filter.file);
    rio_free_array(&call.footprint);
    return status;
}

const cli_command cli_window = {
    .name = "window",
    .summary = "take a median, minimum or other aggregate under a sliding window",
    .usage = "IMAGE AGGREGATE --size N -o OUT",
    .description =
        "Gives each element the aggregate of the window around it, as scipy.ndimage does.\n"
        "AGGREGATE is min, max, median, percentile, sum, mean, var, std, open or close.\n"
        "A median of an even count is the upper of the middle two.\n"
        "\n"
        "IMAGE and OUT are as for ridge conv. A footprint is a .npy, an image or a text file.\n",
    .examples =
        "  ridge window photo.png median --size 5 -o clean.png\n"
        "  ridge window stack.tif max --size 3 --axes 0,1,2 -o grown.tif\n"
        "  ridge window field.npy std --size 7 --nan omit -o roughness.npy\n"
        "  echo '0 1 0; 1 1 1; 0 1 0' | ridge window mask.png open --footprint - -o m.png\n",
    .min_operands = 2,
    .max_operands = 2,
    .reads_files = true,
    .ends_with_text = true,
    .options = option_table,
    .options_size = sizeof(window_options),
    .run = run_window,
};
