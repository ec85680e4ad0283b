/* What the commands that filter an image share. */
#ifndef RIDGE_CLI_FILTER_H
#define RIDGE_CLI_FILTER_H

#include "images.h"

/* A number for each axis, or one for all. */
typedef struct cli_list {
    int count;
    double values[RIDGE_MAX_WINDOW_AXES];
} cli_list;

cli_parser cli_parse_numbers; /* cli_list, from "1.5,2" or "3x5" */
cli_parser cli_parse_wholes;  /* The same, of whole numbers */

/* It comes first in a command's options. */
typedef struct cli_filter_options {
    cli_list axes;
    cli_axis channel_axis;
    ridge_border border;
    cli_number fill;
    ridge_type type;
    int rounding;
} cli_filter_options;

#define CLI_FILTER_OPTION(name, value, parse, field, help)                                         \
    { name, value, parse, offsetof(cli_filter_options, field), help }

/* Their rows of an option table, given what a command does without --border and --type. */
#define CLI_FILTER_OPTIONS(usual_border, usual_type)                                               \
    CLI_FILTER_OPTION("axes", "N,N...", cli_parse_wholes, axes,                                    \
                      "the axes to filter; pages come first (default: rows and columns)"),         \
        CLI_FILTER_OPTION("border", RL_CHOICES(RL_CONV_BORDERS), cli_parse_border, border,         \
                          "what lies beyond the edge (default: " usual_border ")"),                \
        CLI_FILTER_OPTION("fill", "V", cli_parse_number, fill,                                     \
                          "the border's value; implies --border constant"),                        \
        CLI_FILTER_OPTION("type", "u8|u16|i16|i32|f32|f64", cli_parse_type, type,                  \
                          "the output's type (default: " usual_type ")"),                          \
        CLI_FILTER_OPTION("round", "even|away", cli_parse_choice, rounding,                        \
                          "where integer outputs send ties (default: even)"),                      \
        CLI_FILTER_OPTION("channel-axis", "N", cli_parse_axis, channel_axis,                       \
                          CLI_CHANNEL_AXIS_HELP)

typedef struct cli_filter {
    rio_array file;
    cli_axes order;
    ridge_array image; /* As the library takes it. */
    ridge_axes axes;   /* Of `image`, from 0. None without --axes. */
    ridge_border border;
    ridge_rounding rounding;
    double fill;
} cli_filter;

/* Checks the command line and opens the output. */
cli_status cli_open_filter(cli_session *session, const cli_filter_options *given,
                           cli_filter *filter);

/* Reads the first operand. Without --axes, a window of `window_axes` takes all the axes of an array
 * that has as many. Release filter->file afterwards. */
cli_status cli_read_filtered(cli_session *session, const cli_filter_options *given,
                             int64_t window_axes, cli_filter *filter);

/* Gives each axis that the window slides along its number. A signal's row gets `neutral`. */
cli_status cli_spread_list(const char *option, const cli_list *list, const cli_filter *filter,
                           double neutral, double values[RIDGE_MAX_WINDOW_AXES]);

/* Gives weights or a footprint the window's number of axes, if only lengths of 1 are in the way. */
void cli_fit_to_axes(const cli_filter *filter, ridge_array *window);

/* Allocates the output as `out` describes it, runs the job from the image to that, and writes it.
 * Takes over `record`, the command's own JSON fields. */
cli_status cli_finish_filter(cli_session *session, cli_filter *filter, ridge_array out,
                             ridge_type type, cli_job job, json_t *record);

#endif
