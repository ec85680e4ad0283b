/* Between the axes of an image's file and those that the library takes. */
#ifndef RIDGE_CLI_IMAGES_H
#define RIDGE_CLI_IMAGES_H

#include "cli.h"

/* --channel-axis. */
typedef struct cli_axis {
    bool given;
    int64_t value; /* From the end if negative. */
} cli_axis;

cli_parser cli_parse_axis;

#define CLI_CHANNEL_AXIS_HELP "which axis of a .npy holds channels or slices (default: the last)"

enum { CLI_MAX_IMPLIED_CHANNELS = 4 };

/* How a .npy's axes differ from the library's. Zeroed, they do not. */
typedef struct cli_axes {
    bool is_signal; /* It has one axis, which the library sees as a row. */
    int64_t ndim;   /* Not 0 if the channels are where `channel_axis` says. */
    int64_t channel_axis;
} cli_axes;

/* Gives the file's samples as an image of the library's. */
cli_status cli_arrange_axes(const char *name, const rio_array *file, cli_axis channel_axis,
                            cli_axes *axes, ridge_array *image);

/* The reverse, for a result. */
ridge_array cli_restore_axes(const cli_axes *axes, const ridge_array *image);

/* An image's channels, as a batch of grey images. */
ridge_array cli_channels_as_batch(const ridge_array *image);

/* Makes a kernel one row, to go with a signal. */
cli_status cli_fit_kernel_to_signal(const char *name, rio_array *kernel);

/* cli_allocate_output and cli_write_output, such that a .npy gets the input's order of axes. */
cli_status cli_allocate_image(cli_session *session, const cli_axes *axes, ridge_type type,
                              ridge_array *image);
cli_status cli_write_image(cli_session *session, const cli_axes *axes, const ridge_array *image);

static inline bool cli_writes(const cli_session *session, const char *extension) {
    return session->format == rio_format_named(extension);
}

#endif
