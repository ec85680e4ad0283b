/* A session's output file. */
#include "cli.h"
#include "signals.h"

#include <fcntl.h>
#include <unistd.h>

/* If standard error is closed, the next file would take its number, and the notes with it. */
static void occupy_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

cli_status cli_open_output(cli_session *session, const char *path) {
    occupy_standard_descriptors();
    cli_remove_on_signals(session->output.temporary);
    rio_error error;
    if (!rio_open_output(path, &session->output, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    return CLI_DONE;
}

cli_status cli_commit_output(cli_session *session) {
    const double started = cli_now();
    rio_error error;
    if (!rio_commit_output(&session->output, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->write_seconds += cli_now() - started;
    return CLI_DONE;
}

cli_status cli_open_array_output(cli_session *session, const char *path) {
    const char *format = session->common.format;
    session->format = format ? rio_format_named(format) : rio_format_of_path(path);
    if (!session->format && format)
        return CLI_FAIL(CLI_USAGE, "--format takes png|jpg|tif|npy, not '%s'", format);
    if (!session->format)
        return CLI_FAIL(CLI_USAGE,
                        "cannot tell a format from the name '%s'; end it in .png, .jpg, .tif or "
                        ".npy, or give one of those to --format",
                        path);
    CLI_TRY(cli_open_output(session, path));
    if (session->output.is_stdout && session->common.json)
        return CLI_FAIL(CLI_USAGE, "--json and the result cannot both go to standard output");
    if (session->output.is_stdout && isatty(STDOUT_FILENO))
        return CLI_FAIL(CLI_USAGE, "standard output is a terminal; redirect it, or name a file");
    return CLI_DONE;
}

cli_status cli_allocate_output(cli_session *session, ridge_type type, ridge_array *array) {
    rio_error error;
    if (!rio_plan_array(&session->output, session->format, type, array, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    const double started = cli_now();
    CLI_TRY(cli_check(session, ridge_alloc(session->context, array)));
    session->allocation_seconds += cli_now() - started;
    return CLI_DONE;
}

cli_status cli_write_output(cli_session *session, const ridge_array *array, bool has_alpha) {
    cli_set_stage("writing");
    const double started = cli_now();
    rio_error error;
    if (!rio_write_array(&session->output, session->format, array, has_alpha, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->write_seconds += cli_now() - started;
    return cli_commit_output(session);
}
