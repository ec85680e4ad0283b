/* A session's input files. */
#include "cli.h"
#include "commands/matvec/vectors.h"
#include "os/compat.h"
#include "os/streams.h"

#include <errno.h>
#include <string.h>

typedef enum content { IMAGE, ARRAY, MATRIX } content;

static cli_status read_file(cli_session *session, content what, const char *path,
                            rio_array *array) {
    const bool is_stdin = !strcmp(path, "-");
    /* Progress would be drawn over what the user is typing. */
    cli_set_stage(is_stdin && rl_is_terminal(stdin) ? NULL : "reading");
    const double started = rl_now();
    rio_error error;
    if (!(what == IMAGE   ? rio_read_image_for(path, session->format, array, &error)
          : what == ARRAY ? rio_read_array(path, array, &error)
                          : rio_read_matrix(path, cli_thread_limit(session), array, &error)))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->read_seconds += rl_now() - started;
    if (array->note[0])
        cli_say("note: %s: %s", is_stdin ? "standard input" : path, array->note);
    return CLI_DONE;
}

cli_status cli_read_image(cli_session *session, const char *path, rio_array *image) {
    return read_file(session, IMAGE, path, image);
}

cli_status cli_read_matrix(cli_session *session, const char *path, rio_array *matrix) {
    return read_file(session, MATRIX, path, matrix);
}

static bool is_sized_name(const char *name) {
    return !strncasecmp(name, "box:", strlen("box:")) ||
           !strncasecmp(name, "gaussian:", strlen("gaussian:")) || !strcasecmp(name, "box") ||
           !strcasecmp(name, "gaussian");
}

cli_status cli_read_weights(cli_session *session, const char *path, rio_array *weights) {
    CLI_TRY(read_file(session, ARRAY, path, weights));
    ridge_array *view = &weights->view;
    if (view->ndim == 1)
        *view = ridge_matrix(view->data, view->type, 1, view->shape[0]);
    return CLI_DONE;
}

cli_status cli_read_kernel(cli_session *session, const char *name, cli_kernel_maker *make,
                           rio_array *kernel) {
    rl_file_info info;
    const int why_no_file = !rl_stat(name, &info)         ? errno
                            : info.kind == RL_FILE_FOLDER ? EISDIR
                                                          : 0;
    if (why_no_file && strcmp(name, "-") != 0) {
        *kernel = (rio_array){0};
        if (!(is_sized_name(name) ? make : ridge_named_kernel)(session->context, name,
                                                               &kernel->view))
            return CLI_DONE;
        if (is_sized_name(name))
            return CLI_FAIL(CLI_FAILED, "%s: %s", name, ridge_message(session->context));
        return CLI_FAIL(CLI_FAILED, "%s: %s, and %s", name, strerror(why_no_file),
                        ridge_message(session->context));
    }
    return cli_read_weights(session, name, kernel);
}
