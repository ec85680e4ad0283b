/* ridge map */
#include "images.h"
#include "io/npy.h"
#include "io/table/table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct map_options {
    ridge_type type;
} map_options;

static const cli_option option_table[] = {
    {"type", RL_CHOICES(RL_ALL_TYPES), cli_parse_type, offsetof(map_options, type),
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
    ridge_array elements; /* The shape that the arguments broadcast to. */
    rio_array *image;     /* NULL, or a file in an image format that has that shape. */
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
    const double started = rl_now();
    if (!rio_read_array(path, file, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->read_seconds += rl_now() - started;
    if (file->note[0])
        cli_say("note: %s: %s", path, file->note);
    call->arguments[call->count++] = (ridge_argument){name, file->view, file->is_bool};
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

static bool is_used(const map_call *call, int i) {
    return ridge_query_use(call->expression, call->arguments[i].name);
}

static bool is_used_image(const map_call *call, int i) {
    return call->files[i].metadata.page_count && is_used(call, i);
}

/* Images that are stored in different orientations are lined up as they are shown. */
static void settle_orientations(map_call *call) {
    unsigned seen = 0;
    for (int i = 0; i < call->count; i++)
        if (is_used_image(call, i))
            seen |= 1U << call->files[i].metadata.orientation;
    for (int i = 0; i < call->count && __builtin_popcount(seen) > 1; i++) {
        rio_metadata *metadata = &call->files[i].metadata;
        call->arguments[i].array =
            rio_orient(&call->files[i].view, metadata->page_count > 1, metadata->orientation);
        rio_forget_orientation(metadata);
    }
}

static bool same_shape(const ridge_array *a, const ridge_array *b) {
    return a->ndim == b->ndim && !memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape);
}

static ridge_array broadcast_shape(const map_call *call) {
    ridge_array elements = {.type = RIDGE_U8};
    for (int i = 0; i < call->count; i++)
        if (is_used(call, i) && call->arguments[i].array.ndim > elements.ndim)
            elements.ndim = call->arguments[i].array.ndim;
    for (int i = 0; i < call->count; i++) {
        const ridge_array *array = &call->arguments[i].array;
        int64_t *shape = elements.shape + elements.ndim - array->ndim;
        for (int64_t axis = 0; axis < array->ndim && is_used(call, i); axis++)
            shape[axis] = shape[axis] > array->shape[axis] ? shape[axis] : array->shape[axis];
    }
    return elements;
}

/* The first image of that shape, unless a later one has the only georeference. */
static rio_array *find_image(const map_call *call, const ridge_array *elements) {
    rio_array *found = NULL;
    for (int i = 0; i < call->count; i++) {
        rio_array *file = &call->files[i];
        if (is_used_image(call, i) && same_shape(&call->arguments[i].array, elements) &&
            (!found ||
             (rio_is_georeferenced(&file->metadata) && !rio_is_georeferenced(&found->metadata))))
            found = file;
    }
    return found;
}

/* Gives the axes of an image or a matrix their names. */
static cli_status blame_element(const void *user, const char *message) {
    const map_call *call = user;
    const char *index = strstr(message, "index [");
    const bool has_pages = call->image && call->image->metadata.page_count > 1;
    if (!index || call->elements.ndim > (call->image ? 3 + has_pages : 2))
        return CLI_FAIL(CLI_FAILED, "%s", message);
    static const char *const axis_names[] = {"page", "row", "column", "channel"};
    char position[32 * RIDGE_MAX_DIMS], *end = position, *next = strchr(index, '[');
    for (int64_t axis = 0; axis < call->elements.ndim; axis++)
        end += snprintf(end, 32, "%s%s %lld", axis ? ", " : "", axis_names[axis + !has_pages],
                        strtoll(next + 1, &next, 10));
    return CLI_FAIL(CLI_FAILED, "%.*s%s%s", (int)(index - message), message, position, next + 1);
}

/* To an image format, grey pages have a last axis of one channel. */
static ridge_array as_written(const cli_session *session, const map_call *call) {
    ridge_array array = call->out.array;
    if (call->image && call->image->metadata.page_count > 1 && array.ndim == 3 &&
        !cli_writes(session, "npy")) {
        array.shape[array.ndim] = 1;
        array.strides[array.ndim++] = ridge_type_size(array.type);
    }
    return array;
}

static cli_status write_array(cli_session *session, const map_call *call) {
    const ridge_array array = as_written(session, call);
    if (!call->out.is_bool || !cli_writes(session, "npy"))
        return cli_write_image(session, &(cli_axes){0}, &array);
    rio_error error;
    const double started = rl_now();
    if (!rio_write_bools(&session->output, &call->out.array, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->write_seconds += rl_now() - started;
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

static cli_status allocate_result(cli_session *session, ridge_type type, map_call *call) {
    ridge_argument *out = &call->out;
    out->is_bool &= !type;
    type = type ? type : out->array.type;
    if (call->image && out->array.ndim) {
        rio_forget_layout(&call->image->metadata);
        rio_forget_values(&call->image->metadata);
        session->output.metadata = &call->image->metadata;
    }
    if (session->common.output) {
        const int64_t ndim = out->array.ndim;
        out->array = as_written(session, call);
        CLI_TRY(cli_allocate_output(session, type, &out->array));
        out->array.ndim = ndim;
        return CLI_DONE;
    }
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
    settle_orientations(call);
    CLI_TRY(cli_check(session,
                      ridge_map_shape(call->expression, call->arguments, call->count, &call->out)));
    call->elements = broadcast_shape(call);
    call->image = find_image(call, &call->elements);
    CLI_TRY(allocate_result(session, type, call));

    cli_job job = {call_map, call, job_inputs(call), 1, .blame = blame_element};
    for (int i = 0; i < job.inputs; i++)
        job.arrays[i] = call->arguments[i].array;
    job.arrays[job.inputs] = call->out.array;
    CLI_TRY(cli_run(session, &job));
    if (session->common.output)
        CLI_TRY(write_array(session, call));
    return report(session, &call->out);
}

static cli_status run_map(cli_session *session, const void *options) {
    const size_t capacity = (size_t)session->operand_count;
    map_call call = {.files = calloc(capacity, sizeof *call.files),
                     .arguments = calloc(capacity, sizeof *call.arguments),
                     .placed = calloc(capacity, sizeof *call.placed)};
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
                   "OUT is .npy, or TIFF, PNG, JPEG or WebP if the result is an image.\n"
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
