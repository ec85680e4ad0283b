/* ridge map */
#include "cli.h"
#include "io/npy.h"
#include "io/table/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct map_options {
    ridge_type type;
} map_options;

static const cli_option option_table[] = {
    {"type", "u8|i8|u16|i16|u32|i32|u64|i64|f32|f64", cli_parse_type, offsetof(map_options, type),
     "the output's type (default: the expression's)"},
    {0},
};

typedef struct map_call {
    ridge_query *expression;
    int count; /* Of arrays. */
    rio_array *files;
    ridge_argument *arguments;
    ridge_argument *placed; /* The same, wherever the job has put them. */
    ridge_argument out;
} map_call;

/* The first arguments are among the job's arrays, and so can stay on the GPU. */
static int job_inputs(const map_call *call) {
    return call->count < CLI_MAX_ARRAYS ? call->count : CLI_MAX_ARRAYS - 1;
}

static ridge_status call_map(ridge_context *context, const ridge_array *arrays, const void *user) {
    (void)context;
    const map_call *call = user;
    memcpy(call->placed, call->arguments, (size_t)call->count * sizeof *call->placed);
    for (int i = 0; i < job_inputs(call); i++)
        call->placed[i].array = arrays[i];
    return ridge_map(call->expression, call->placed, call->count, &arrays[job_inputs(call)]);
}

/* Cuts each NAME=VALUE in two, leaving the value after the name's terminator. */
static cli_status split_operands(const cli_session *session) {
    bool reads_stdin = false;
    for (int i = 1; i < session->operand_count; i++) {
        char *name = session->operands[i], *equals = strchr(name, '=');
        if (!equals || equals == name || !equals[1])
            return CLI_FAIL(CLI_USAGE, "'%s' is neither NAME=FILE nor NAME=NUMBER, such as a=a.npy",
                            name);
        *equals = '\0';
        for (int j = 1; j < i; j++)
            if (!strcmp(name, session->operands[j]))
                return CLI_FAIL(CLI_USAGE, "'%s' is given twice", name);
        if (reads_stdin && !strcmp(equals + 1, "-"))
            return CLI_FAIL(CLI_USAGE, "only one array can be standard input");
        reads_stdin |= !strcmp(equals + 1, "-");
    }
    return CLI_DONE;
}

static cli_status add_array(cli_session *session, map_call *call, const char *name,
                            const char *path) {
    rio_array *file = &call->files[call->count];
    rio_error error;
    cli_set_stage("reading");
    const double started = cli_now();
    if (!rio_read_array(path, file, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->read_seconds += cli_now() - started;
    const bool is_bool = rio_holds_bools(file);
    if (file->note[0] && !is_bool)
        cli_say("note: %s: %s", path, file->note);
    call->arguments[call->count++] = (ridge_argument){name, file->view, is_bool};
    return CLI_DONE;
}

static cli_status add_operand(cli_session *session, map_call *call, const char *name) {
    const char *value = name + strlen(name) + 1;
    double real;
    const int why_not_number = rio_parse_double(value, strlen(value), &real);
    if (why_not_number == EINVAL)
        return add_array(session, call, name, value);
    char *end;
    errno = 0;
    const int64_t integer = strtoll(value, &end, 10);
    if (why_not_number || (!*end && errno))
        return CLI_FAIL(CLI_USAGE, "%s=%s would overflow or underflow 64 bits", name, value);
    return cli_check(session, *end ? ridge_query_set_real(call->expression, name, real)
                                   : ridge_query_set_integer(call->expression, name, integer));
}

static cli_status write_array(cli_session *session, const map_call *call) {
    if (!call->out.is_bool || session->format != rio_format_named("npy")) {
        bool has_alpha = false;
        for (int i = 0; i < call->count; i++)
            has_alpha |= call->files[i].has_alpha && call->out.array.ndim == 3;
        return cli_write_output(session, &call->out.array, has_alpha);
    }
    rio_error error;
    const double started = cli_now();
    if (!rio_write_bools(&session->output, &call->out.array, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->write_seconds += cli_now() - started;
    return cli_commit_output(session);
}

/* Prints a result that has no axes, or puts it in the record. */
static cli_status show_value(const cli_session *session, const ridge_argument *out,
                             json_t *record) {
    char text[RIO_NUMBER_BYTES + 1];
    *rio_print_number(text, out->array.type, out->array.data) = '\0';
    if (out->is_bool)
        snprintf(text, sizeof text, "%s", *(const char *)out->array.data ? "true" : "false");
    if (!session->common.json)
        return session->common.output ? CLI_DONE : cli_print("%s", text);
    /* JSON has no number that is not finite, and Jansson none past 63 bits. */
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    json_object_set_new(record, "value", value ? value : json_string(text));
    return CLI_DONE;
}

static cli_status report(const cli_session *session, const ridge_argument *out) {
    const char *output = session->common.output;
    json_t *record =
        json_pack("{so so? so ss}", "expression", cli_json_text(session->operands[0]), "output",
                  output ? cli_json_text(output) : NULL, "shape", cli_json_shape(&out->array),
                  "type", out->is_bool ? "bool" : ridge_type_name(out->array.type));
    const cli_status status = out->array.ndim ? CLI_DONE : show_value(session, out, record);
    if (status)
        json_decref(record);
    return status ? status : cli_report(session, record);
}

static cli_status allocate_result(cli_session *session, ridge_type type, ridge_argument *out) {
    out->is_bool &= !type;
    type = type ? type : out->array.type;
    if (session->common.output)
        return cli_allocate_output(session, type, &out->array);
    if (out->array.ndim)
        return CLI_FAIL(CLI_USAGE, "the result is an array, so map needs an output file; add -o "
                                   "OUT, such as -o out.npy");
    out->array.type = type;
    return cli_check(session, ridge_alloc(session->context, &out->array));
}

static cli_status map_files(cli_session *session, ridge_type type, map_call *call) {
    CLI_TRY(split_operands(session));
    if (ridge_map_parse(session->context, session->operands[0], &call->expression))
        return CLI_FAIL(CLI_USAGE, "%s", ridge_message(session->context));
    if (session->common.output)
        CLI_TRY(cli_open_array_output(session, session->common.output));
    for (int i = 1; i < session->operand_count; i++)
        CLI_TRY(add_operand(session, call, session->operands[i]));
    CLI_TRY(cli_check(session,
                      ridge_map_shape(call->expression, call->arguments, call->count, &call->out)));
    CLI_TRY(allocate_result(session, type, &call->out));

    cli_job job = {call_map, call, job_inputs(call), 1};
    for (int i = 0; i < job.inputs; i++)
        job.arrays[i] = call->arguments[i].array;
    job.arrays[job.inputs] = call->out.array;
    CLI_TRY(cli_run(session, &job));
    if (session->common.output)
        CLI_TRY(write_array(session, call));
    return report(session, &call->out);
}

static cli_status run_map(cli_session *session, const void *options) {
    const size_t room = (size_t)session->operand_count;
    map_call call = {.files = calloc(room, sizeof *call.files),
                     .arguments = calloc(room, sizeof *call.arguments),
                     .placed = calloc(room, sizeof *call.placed)};
    const cli_status status = call.files && call.arguments && call.placed
                                  ? map_files(session, ((const map_options *)options)->type, &call)
                                  : CLI_FAIL(CLI_FAILED, "out of memory");
    ridge_query_free(call.expression);
    for (int i = 0; i < call.count; i++)
        rio_free_array(&call.files[i]);
    free(call.files);
    free(call.arguments);
    free(call.placed);
    return status;
}

const cli_command cli_map = {
    .name = "map",
    .summary = "compute an expression for each element of arrays, in one pass",
    .usage = "EXPRESSION NAME=FILE... [NAME=NUMBER...] [-o OUT]",
    .description = "Evaluates EXPRESSION for each element. The arrays broadcast as in NumPy.\n"
                   "A reduction such as sum(a*b) is printed, and needs no -o.\n"
                   "\n"
                   "FILE is a .npy, an image, or a text file of numbers. - is standard input.\n"
                   "OUT is .npy, or TIFF, PNG or JPEG if the result is an image.\n"
                   "An expression that starts with a minus goes in brackets, or after --.\n",
    .examples = "  ridge map 'sqrt(a*a + b*b)' a=a.npy b=b.npy -o length.npy\n"
                "  ridge map 'where(x > 0, x, k*x)' x=x.npy k=0.01 -o y.npy --explain\n"
                "  ridge map 'max(abs(a - b))' a=photo.png b=copy.jpg\n",
    .min_operands = 1,
    .max_operands = INT_MAX,
    .options = option_table,
    .options_size = sizeof(map_options),
    .run = run_map,
};
