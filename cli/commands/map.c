/* ridge map */
#include "commands/map/map.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct update_names {
    const char *names[RIDGE_MAX_RESULTS];
    int count;
} update_names;

typedef struct map_options {
    ridge_type type;
    ridge_border border;
    cli_number fill;
    int64_t steps;
    update_names update;
} map_options;

/* It cuts the command line's own word at its commas. */
static cli_status parse_update(const cli_option *option, const char *text, void *field) {
    update_names *update = field;
    CLI_TRY(cli_parse_text(option, text, &(const char *){NULL}));
    for (char *name = strtok((char *)text, ", "); name; name = strtok(NULL, ", ")) {
        if (update->count == RIDGE_MAX_RESULTS)
            return CLI_FAIL(CLI_USAGE, "--update takes at most %d names", RIDGE_MAX_RESULTS);
        update->names[update->count++] = name;
    }
    return CLI_DONE;
}

#define FIELD(name) offsetof(map_options, name)
#define TYPES(X) RL_ALL_TYPES(X) X(f16, uint16_t, RIDGE_F16)

static const cli_option option_table[] = {
    {"type", RL_CHOICES(TYPES), cli_parse_type, FIELD(type),
     "the output's type (default: the expression's)"},
    {"border", RL_CHOICES(RL_MAP_BORDERS), cli_parse_border, FIELD(border),
     "what a neighbour past the edge is (default: zero)"},
    {"fill", "V", cli_parse_number, FIELD(fill), "the border's value; implies --border constant"},
    {"update", "NAME,...", parse_update, FIELD(update),
     "the array that each result replaces in a step"},
    {"steps", "N", cli_parse_count, FIELD(steps), "how many such steps to take (default: 1)"},
    {0},
};

typedef struct map_call {
    ridge_query *expression;
    ridge_map_options options;
    map_inputs inputs;
    ridge_argument *placed; /* The arguments, wherever the job has put them. */
    map_output outputs[RIDGE_MAX_RESULTS];
    int output_count;
} map_call;

/* The first arguments are among the job's arrays, and so can stay on the GPU. */
static int job_inputs(const map_call *call) {
    return (int)rl_min(call->inputs.count, CLI_MAX_ARRAYS - call->output_count);
}

static ridge_status call_map(ridge_context *context, const ridge_array *arrays, const void *user) {
    (void)context;
    const map_call *call = user;
    memcpy(call->placed, call->inputs.arguments, (size_t)call->inputs.count * sizeof *call->placed);
    for (int i = 0; i < job_inputs(call); i++)
        call->placed[i].array = arrays[i];
    return ridge_map_run(call->expression, call->placed, call->inputs.count,
                         &arrays[job_inputs(call)], call->output_count, &call->options);
}

/* Gives the axes of an image or a matrix their names. */
static cli_status blame_element(const void *user, const char *message, const ridge_report *report) {
    const map_call *call = user;
    const rio_array *image =
        map_find_image(&call->inputs, call->expression, report->failed_ndim, NULL);
    const bool has_pages = image && image->metadata.page_count > 1;
    if (report->failed_ndim < 2 || report->failed_ndim > (image ? 3 + has_pages : 2))
        return CLI_FAIL(CLI_FAILED, "%s", message);
    static const char *const axis_names[] = {"page", "row", "column", "channel"};
    char position[32 * RIDGE_MAX_DIMS], *end = position;
    for (int64_t axis = 0; axis < report->failed_ndim; axis++)
        end += snprintf(end, 32, "%s %" PRId64 ", ", axis_names[axis + !has_pages],
                        report->failed_index[axis]);
    return CLI_FAIL(CLI_FAILED, "%.*s%scounting from 0",
                    (int)(strstr(message, "index [") - message), message, position);
}

static cli_status read_options(const map_options *given, int results, ridge_map_options *options) {
    const int updates = given->update.count;
    if (given->fill.given && given->border && given->border != RIDGE_BORDER_CONSTANT)
        return CLI_FAIL(CLI_USAGE, "only the constant border has a fill; drop --fill or --border");
    if (!updates && (given->steps || given->border == RIDGE_BORDER_KEEP))
        return CLI_FAIL(CLI_USAGE, "%s needs --update NAME, the array that the result replaces",
                        given->steps ? "--steps" : "--border keep");
    if (updates && updates != results)
        return CLI_FAIL(CLI_USAGE,
                        "--update must name an array for each result, of which there are %d",
                        results);
    *options = (ridge_map_options){
        sizeof *options,   given->fill.given ? RIDGE_BORDER_CONSTANT : given->border,
        given->fill.value, given->update.names,
        updates,           given->steps};
    return CLI_DONE;
}

static cli_status allocate_results(cli_session *session, ridge_type type, map_call *call) {
    ridge_argument results[RIDGE_MAX_RESULTS];
    CLI_TRY(cli_check(session, ridge_map_describe(call->expression, call->inputs.arguments,
                                                  call->inputs.count, results, call->output_count,
                                                  &call->options)));
    for (int i = 0; i < call->output_count; i++) {
        map_output *output = &call->outputs[i];
        output->result = results[i];
        output->image = map_find_image(&call->inputs, call->expression, results[i].array.ndim,
                                       results[i].array.shape);
        CLI_TRY(map_allocate_result(output, type));
    }
    return CLI_DONE;
}

static cli_status map_files(cli_session *session, const map_options *given, map_call *call) {
    CLI_TRY(map_split_operands(session));
    if (ridge_map_parse(session->context, session->operands[0], &call->expression))
        return CLI_FAIL(CLI_USAGE, "%s", ridge_message(session->context));
    call->output_count = (int)ridge_map_result_count(call->expression);
    CLI_TRY(read_options(given, call->output_count, &call->options));
    CLI_TRY(map_open_outputs(session, call->outputs, call->output_count));
    CLI_TRY(map_read_inputs(session, call->expression, &call->inputs));
    CLI_TRY(allocate_results(session, given->type, call));

    cli_job job = {call_map, call, job_inputs(call), call->output_count, .blame = blame_element};
    for (int i = 0; i < job.inputs; i++)
        job.arrays[i] = call->inputs.arguments[i].array;
    for (int i = 0; i < job.outputs; i++)
        job.arrays[job.inputs + i] = call->outputs[i].result.array;
    CLI_TRY(cli_run(session, &job));
    CLI_TRY(map_write_outputs(call->outputs, call->output_count));
    return map_report(session, call->outputs, call->output_count);
}

static cli_status run_map(cli_session *session, const void *options) {
    map_call call = {.placed = calloc((size_t)session->operand_count, sizeof *call.placed)};
    const cli_status status =
        call.placed ? map_files(session, options, &call) : CLI_FAIL(CLI_FAILED, "out of memory");
    map_discard_outputs(call.outputs, call.output_count);
    ridge_query_free(call.expression);
    map_free_inputs(&call.inputs);
    free(call.placed);
    return status;
}

const cli_command cli_map = {
    .name = "map",
    .summary = "compute an expression, a stencil or a reduction over arrays",
    .usage = "EXPRESSION NAME=FILE... [NAME=NUMBER...] [-o OUT]...",
    .description = "Evaluates EXPRESSION for each element. The arrays broadcast as in NumPy.\n"
                   "u[-1,0] is a neighbour, sum(x, axis=1) a reduction, 't = a+b; t*t' a\n"
                   "temporary, and (a, b) two results, which take an -o each.\n"
                   "A single number such as sum(a*b) is printed, and needs no -o.\n"
                   "\n"
                   "FILE is a .npy, an image, or a text file of numbers. - is standard input.\n"
                   "OUT is .npy, or TIFF, PNG, JPEG or WebP if the result is an image.\n"
                   "An expression that starts with a minus goes in brackets, or after --.\n",
    .examples = "  ridge map 'sqrt(a*a + b*b)' a=a.npy b=b.npy -o length.npy\n"
                "  ridge map 'where(x > 0, x, k*x)' x=x.npy k=0.01 -o y.npy --explain\n"
                "  ridge map 'max(abs(a - b))' a=photo.png b=copy.jpg\n"
                "  ridge map '(u[-1,0] + u[1,0] + u[0,-1] + u[0,1]) / 4' u=a.npy \\\n"
                "      --border keep --update u --steps 1000 -o smooth.npy\n",
    .min_operands = 1,
    .max_operands = INT_MAX,
    .options = option_table,
    .options_size = sizeof(map_options),
    .run = run_map,
};
