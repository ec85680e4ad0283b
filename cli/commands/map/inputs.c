/* The arrays and numbers that `ridge map` is given. */
#include "commands/map/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

cli_status map_split_operands(const cli_session *session) {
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

static cli_status add_array(cli_session *session, map_inputs *inputs, const char *name,
                            const char *path) {
    rio_array *file = &inputs->files[inputs->count];
    rio_error error;
    cli_set_stage("reading");
    const double started = rl_now();
    if (!rio_read_array(path, file, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    session->read_seconds += rl_now() - started;
    if (file->note[0])
        cli_say("note: %s: %s", path, file->note);
    inputs->arguments[inputs->count++] = (ridge_argument){name, file->view, file->is_bool};
    return CLI_DONE;
}

static cli_status add_operand(cli_session *session, ridge_query *expression, map_inputs *inputs,
                              const char *name) {
    const char *value = name + strlen(name) + 1;
    double real;
    const int why_not_number = rio_parse_double(value, strlen(value), &real);
    if (why_not_number == EINVAL)
        return add_array(session, inputs, name, value);
    char *end;
    errno = 0;
    const int64_t integer = strtoll(value, &end, 10);
    if (why_not_number || (!*end && errno))
        return CLI_FAIL(CLI_USAGE, "%s=%s would overflow or underflow 64 bits", name, value);
    return cli_check(session, *end ? ridge_query_set_real(expression, name, real)
                                   : ridge_query_set_integer(expression, name, integer));
}

static bool is_used_image(const map_inputs *inputs, const ridge_query *expression, int i) {
    return inputs->files[i].metadata.page_count &&
           ridge_query_use(expression, inputs->arguments[i].name);
}

/* Images that are stored in different orientations are lined up as they are shown. */
static void settle_orientations(map_inputs *inputs, const ridge_query *expression) {
    unsigned seen = 0;
    for (int i = 0; i < inputs->count; i++)
        if (is_used_image(inputs, expression, i))
            seen |= 1U << inputs->files[i].metadata.orientation;
    for (int i = 0; i < inputs->count && __builtin_popcount(seen) > 1; i++) {
        rio_metadata *metadata = &inputs->files[i].metadata;
        inputs->arguments[i].array =
            rio_orient(&inputs->files[i].view, metadata->page_count > 1, metadata->orientation);
        rio_forget_orientation(metadata);
    }
}

cli_status map_read_inputs(cli_session *session, ridge_query *expression, map_inputs *inputs) {
    inputs->files = calloc((size_t)session->operand_count, sizeof *inputs->files);
    inputs->arguments = calloc((size_t)session->operand_count, sizeof *inputs->arguments);
    if (!inputs->files || !inputs->arguments)
        return CLI_FAIL(CLI_FAILED, "out of memory");
    for (int i = 1; i < session->operand_count; i++)
        CLI_TRY(add_operand(session, expression, inputs, session->operands[i]));
    settle_orientations(inputs, expression);
    return CLI_DONE;
}

void map_free_inputs(map_inputs *inputs) {
    for (int i = 0; i < inputs->count; i++)
        rio_free_array(&inputs->files[i]);
    free(inputs->files);
    free(inputs->arguments);
}

rio_array *map_find_image(const map_inputs *inputs, const ridge_query *expression, int64_t ndim,
                          const int64_t *shape) {
    rio_array *found = NULL;
    for (int i = 0; i < inputs->count; i++) {
        rio_array *file = &inputs->files[i];
        const ridge_array *array = &inputs->arguments[i].array;
        if (is_used_image(inputs, expression, i) && array->ndim == ndim &&
            (!shape || !memcmp(array->shape, shape, (size_t)ndim * sizeof *shape)) &&
            (!found ||
             (rio_is_georeferenced(&file->metadata) && !rio_is_georeferenced(&found->metadata))))
            found = file;
    }
    return found;
}
