/* A session's output file. */
#include "cli.h"
#include "os/process.h"
#include "os/streams.h"

cli_status cli_open_output(cli_session *session, const char *path) {
    rl_occupy_standard_streams();
    rl_remove_on_signals(session->output.temporary);
    rio_error error;
    if (!rio_open_output(path, &session->output, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    return CLI_DONE;
}

cli_status cli_commit_output(cli_session *session) {
    const double started = rl_now();
    rio_error error;
    if (!(session->holds_output ? rio_flush_output : rio_commit_output)(&session->output, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->write_seconds += rl_now() - started;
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
    if (session->output.is_stdout && rl_is_terminal(stdout))
        return CLI_FAIL(CLI_USAGE, "standard output is a terminal; redirect it, or name a file");
    return CLI_DONE;
}

cli_status cli_allocate_output(cli_session *session, ridge_type type, ridge_array *array) {
    rio_error error;
    if (!rio_plan_array(&session->output, session->format, type, array, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    const double started = rl_now();
    CLI_TRY(cli_check(session, ridge_alloc(session->context, array)));
    session->allocation_seconds += rl_now() - started;
    return CLI_DONE;
}

cli_status cli_write_output(cli_session *session, const ridge_array *array, bool has_alpha) {
    cli_set_stage("writing");
    const double started = rl_now();
    rio_error error;
    if (!rio_write_array(&session->output, session->format, array, has_alpha, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->write_seconds += rl_now() - started;
    return cli_commit_output(session);
}
