#include "commands/matvec/vectors.h"

#include "io/matrix/matrix.h"
#include "os/streams.h"

#include <string.h>

static cli_status open_output(cli_session *session) {
    const cli_common_options *common = &session->common;
    if (!common->output && common->json)
        return CLI_DONE;
    const char *path = common->output ? common->output : "-";
    session->format = rio_vector_format(common->format, !strcmp(path, "-") ? ".txt" : path);
    if (!session->format)
        return CLI_FAIL(CLI_USAGE,
                        "'%s' names no format for a vector; end the output's name in .npy, .mtx, "
                        ".txt or .csv, or give one of those to --format",
                        common->format ? common->format : path);
    CLI_TRY(cli_open_output(session, path));
    if (session->output.is_stdout && common->json)
        return CLI_FAIL(CLI_USAGE, "with --json, name a file or drop -o to get the values in JSON");
    if (session->output.is_stdout && session->format == rio_format_named("npy") &&
        rl_is_terminal(stdout))
        return CLI_FAIL(CLI_USAGE, ".npy cannot go to a terminal; redirect it, or drop --format");
    return CLI_DONE;
}

/* -1 if the array is no vector. */
static int64_t length_of(const ridge_array *vector) {
    if (vector->ndim == 1)
        return vector->shape[0];
    const bool is_vector = vector->ndim == 2 && (vector->shape[0] == 1 || vector->shape[1] == 1);
    return is_vector ? vector->shape[0] * vector->shape[1] : -1;
}

static bool has_side(const ridge_array *matrix, int64_t length) {
    return matrix->ndim == 2 && (matrix->shape[0] == length || matrix->shape[1] == length);
}

/* Lines such as 1,5 hold two values or one, and only the other operand can tell which. */
static void reread_as_column(const char *path, cli_operands *operands, bool is_matrix) {
    rio_array *operand = is_matrix ? &operands->matrix : &operands->vector, column;
    const ridge_array *view = &operand->view;
    if (operand->sparse.format || view->ndim != 2 || view->shape[1] > 2 ||
        !rio_read_column(path, &column))
        return;
    const int64_t length = length_of(is_matrix ? &operands->vector.view : &column.view);
    if (is_matrix ? length != 1 : !has_side(&operands->matrix.view, length)) {
        rio_free_array(&column);
        return;
    }
    cli_say("note: %s: it was read as one column of decimals, to fit the other operand%s%s", path,
            column.note[0] ? "; " : "", column.note);
    rio_free_array(operand);
    *operand = column;
}

static bool do_not_fit(const cli_operands *operands) {
    return !has_side(&operands->matrix.view, length_of(&operands->vector.view));
}

/* A sparse row or column, times a one, is the same vector with its zeros. */
static cli_status expand_vector(cli_session *session, const char *path, rio_array *vector) {
    static const float real_one = 1;
    static const int32_t one = 1;
    if (!vector->sparse.format || length_of(&vector->view) < 0)
        return CLI_DONE;
    ridge_context *context = session->context;
    const ridge_array x = vector->view.type == RIDGE_F32 ? ridge_matrix(&real_one, RIDGE_F32, 1, 1)
                                                         : ridge_matrix(&one, RIDGE_I32, 1, 1);
    const ridge_matvec_options options = {sizeof options, vector->view.shape[1] != 1};
    const ridge_settings on_cpu = {sizeof on_cpu, RIDGE_DEVICE_CPU, 1};
    if (ridge_configure(context, &on_cpu) ||
        ridge_sparse_matvec_shape(context, &vector->sparse, &x, &vector->view, &options) ||
        ridge_alloc(context, &vector->view) ||
        ridge_sparse_matvec(context, &vector->sparse, &x, &vector->view, &options))
        return CLI_FAIL(CLI_FAILED, "%s: %s", path, ridge_message(context));
    return CLI_DONE;
}

cli_status cli_with_operands(cli_session *session, cli_vector_command *command,
                             const void *options) {
    char **paths = session->operands;
    if (!strcmp(paths[0], "-") && !strcmp(paths[1], "-"))
        return CLI_FAIL(CLI_USAGE, "the matrix and the vector cannot both be standard input");
    CLI_TRY(open_output(session));
    cli_operands operands = {0};
    /* The vector is quick to read, and so to find fault with. */
    cli_status status = cli_read_matrix(session, paths[1], &operands.vector);
    if (!status)
        status = expand_vector(session, paths[1], &operands.vector);
    if (!status)
        status = cli_read_matrix(session, paths[0], &operands.matrix);
    if (!status && do_not_fit(&operands))
        reread_as_column(paths[1], &operands, false);
    if (!status && do_not_fit(&operands))
        reread_as_column(paths[0], &operands, true);
    if (!status)
        status = command(session, &operands, options);
    rio_free_array(&operands.matrix);
    rio_free_array(&operands.vector);
    return status;
}

cli_status cli_prepare_repeats(cli_session *session, ridge_sparse *a, bool transpose) {
    if (session->common.repeat < 2)
        return CLI_DONE;
    const ridge_settings settings = cli_settings(session);
    const ridge_analyse_options options = {sizeof options, transpose};
    cli_set_stage("analysing");
    CLI_TRY(cli_check(session, ridge_configure(session->context, &settings)));
    return cli_check(session, ridge_sparse_analyse(session->context, a, &options));
}

cli_status cli_refuse_operands(const cli_session *session) {
    return CLI_FAIL(CLI_FAILED, "%s and %s: %s", session->operands[0], session->operands[1],
                    ridge_message(session->context));
}

cli_status cli_allocate_vector(cli_session *session, ridge_type type, ridge_array *vector) {
    if (session->format)
        return cli_allocate_output(session, type, vector);
    vector->type = type;
    return cli_check(session, ridge_alloc(session->context, vector));
}

static json_t *json_element(const ridge_array *vector, int64_t i) {
    switch (vector->type) {
    case RIDGE_I32:
        return json_integer(((const int32_t *)vector->data)[i]);
    case RIDGE_I64:
        return json_integer(((const int64_t *)vector->data)[i]);
    case RIDGE_F32:
        return cli_json_number(((const float *)vector->data)[i]);
    default:
        return cli_json_number(((const double *)vector->data)[i]);
    }
}

static json_t *json_values(const ridge_array *vector) {
    json_t *values = json_array();
    for (int64_t i = 0; i < vector->shape[0]; i++)
        if (json_array_append_new(values, json_element(vector, i))) {
            json_decref(values);
            return NULL;
        }
    return values;
}

cli_status cli_deliver_vector(cli_session *session, const ridge_array *vector, json_t *record) {
    cli_status status = CLI_DONE;
    /* Progress would be drawn over the values. */
    if (session->output.is_stdout)
        cli_stop_progress();
    if (session->format)
        status = cli_write_output(session, vector, false);
    if (!status && session->common.json) {
        const char *output = session->common.output;
        json_t *fields =
            json_pack("{so so so ss so}", "matrix", cli_json_text(session->operands[0]), "vector",
                      cli_json_text(session->operands[1]), "shape", cli_json_shape(vector), "type",
                      ridge_type_name(vector->type), output ? "output" : "values",
                      output ? cli_json_text(output) : json_values(vector));
        if (json_object_update_new(record, fields))
            status = CLI_FAIL(CLI_FAILED, "out of memory");
    }
    if (!status)
        return cli_report(session, record);
    json_decref(record);
    return status;
}
