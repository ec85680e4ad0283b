/* The results of `ridge map`, in files and on standard output. */
#include "commands/map/map.h"
#include "io/npy.h"
#include "io/table/table.h"

#include <string.h>

static cli_status check_apart(const map_output *outputs, int latest) {
    for (int i = 0; i < latest; i++)
        if (!strcmp(outputs[i].path, outputs[latest].path) ||
            rio_is_same_output(&outputs[i].session->output, &outputs[latest].session->output))
            return CLI_FAIL(CLI_USAGE, "two results cannot both go to '%s'", outputs[latest].path);
    return CLI_DONE;
}

cli_status map_open_outputs(cli_session *session, map_output *outputs, int count) {
    static cli_session others[RIDGE_MAX_RESULTS]; /* A signal handler may look at their outputs. */
    const int given = session->common.output_count;
    if (given && given != count)
        return CLI_FAIL(
            CLI_USAGE,
            "the expression has %d result%s, but -o is given %d time%s; give one for each", count,
            count > 1 ? "s" : "", given, given > 1 ? "s" : "");
    session->holds_output = true;
    for (int i = 0; i < count; i++) {
        others[i] = *session;
        outputs[i] = (map_output){i ? &others[i] : session, session->common.outputs[i]};
    }
    for (int i = 0; i < given; i++) {
        CLI_TRY(cli_open_array_output(outputs[i].session, outputs[i].path));
        CLI_TRY(check_apart(outputs, i));
    }
    return CLI_DONE;
}

/* To an image format, grey pages have a last axis of one channel. */
static ridge_array as_written(const map_output *output) {
    ridge_array array = output->result.array;
    if (output->image && output->image->metadata.page_count > 1 && array.ndim == 3 &&
        !cli_writes(output->session, "npy")) {
        array.shape[array.ndim] = 1;
        array.strides[array.ndim++] = ridge_type_size(array.type);
    }
    return array;
}

cli_status map_allocate_result(map_output *output, ridge_type type) {
    cli_session *session = output->session;
    ridge_array *array = &output->result.array;
    output->result.is_bool &= !type;
    type = type ? type : array->type;
    if (output->image) {
        rio_forget_layout(&output->image->metadata);
        rio_forget_values(&output->image->metadata);
        session->output.metadata = &output->image->metadata;
    }
    if (output->path) {
        const int64_t ndim = array->ndim;
        *array = as_written(output);
        CLI_TRY(cli_allocate_output(session, type, array));
        array->ndim = ndim;
        return CLI_DONE;
    }
    if (array->ndim)
        return CLI_FAIL(
            CLI_USAGE,
            "the result is an array, so map needs an output file; add -o OUT, such as -o out.npy");
    array->type = type;
    return cli_check(session, ridge_alloc(session->context, array));
}

static cli_status write_array(const map_output *output) {
    cli_session *session = output->session;
    const ridge_array array = as_written(output);
    if (!output->result.is_bool || !cli_writes(session, "npy"))
        return cli_write_image(session, &(cli_axes){0}, &array);
    rio_error error;
    const double started = rl_now();
    if (!rio_write_bools(&session->output, &array, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->write_seconds += rl_now() - started;
    return cli_commit_output(session);
}

cli_status map_write_outputs(map_output *outputs, int count) {
    for (int i = 0; i < count && outputs[i].path; i++)
        CLI_TRY(write_array(&outputs[i]));
    for (int i = 0; i < count && outputs[i].path; i++) {
        cli_session *session = outputs[i].session;
        session->holds_output = false;
        CLI_TRY(cli_commit_output(session));
        outputs->session->write_seconds += i ? session->write_seconds : 0;
    }
    return CLI_DONE;
}

void map_discard_outputs(map_output *outputs, int count) {
    for (int i = 0; i < count && outputs[i].session; i++)
        rio_discard_output(&outputs[i].session->output);
}

/* Prints a result that has no axes, or puts it in the record. */
static cli_status show_value(const map_output *output, json_t *record) {
    const ridge_array *array = &output->result.array;
    char text[RIO_NUMBER_BYTES + 1];
    *rio_print_number(text, array->type, array->data) = '\0';
    if (output->result.is_bool)
        snprintf(text, sizeof text, "%s", *(const char *)array->data ? "true" : "false");
    if (!output->session->common.json)
        return output->path ? CLI_DONE : cli_print("%s", text);
    /* JSON has no number that is not finite, and Jansson none past 63 bits. */
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    json_object_set_new(record, "value", value ? value : json_string(text));
    return CLI_DONE;
}

static json_t *record_of(const map_output *output, const char *text) {
    const ridge_argument *result = &output->result;
    return json_pack("{so so? so ss}", "expression", cli_json_text(text), "output",
                     output->path ? cli_json_text(output->path) : NULL, "shape",
                     cli_json_shape(&result->array), "type",
                     result->is_bool ? "bool" : ridge_type_name(result->array.type));
}

cli_status map_report(const cli_session *session, const map_output *outputs, int count) {
    const char *text = session->operands[0];
    json_t *record = count == 1
                         ? record_of(outputs, text)
                         : json_pack("{so s[]}", "expression", cli_json_text(text), "results");
    cli_status status = CLI_DONE;
    for (int i = 0; i < count && !status; i++) {
        json_t *own = count == 1 ? record : record_of(&outputs[i], outputs[i].result.name);
        status = outputs[i].result.array.ndim ? CLI_DONE : show_value(&outputs[i], own);
        if (count > 1)
            json_array_append_new(json_object_get(record, "results"), own);
    }
    if (status)
        json_decref(record);
    return status ? status : cli_report(session, record);
}
