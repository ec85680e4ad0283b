/* A query as an Arrow stream that draws on another. */
#include "base/utf8.h"
#include "interop/arrow.h"
#include "ops/query/query.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

typedef struct flow {
    ridge_query *query;
    struct ArrowArrayStream input;
    struct ArrowSchema schema, result;
    rl_arena arena; /* Holds this struct, and what it points at. */
    int *uses;
    rl_arrow_origin origin;
    /* The batches that are still needed: the present one, and for a grouped or sorted result the
     * first if it has ordered categories, or all if it has opaque values. */
    struct ArrowArray *batches;
    int64_t *first_rows, rows, most_batches;
    bool has_fed, has_ended;
    int error; /* Once it is set, every call gives it. */
    char message[RL_MESSAGE_BYTES];
} flow;

static ridge_status input_status(flow *f, int error) {
    if (!error)
        return RIDGE_OK;
    const char *text = f->input.get_last_error(&f->input);
    f->error = error;
    return RL_FAIL(f->query->context, RIDGE_ERROR_DATA, "the Arrow stream failed: %s",
                   text ? text : strerror(error));
}

static int errno_of(ridge_status status) {
    switch (status) {
    case RIDGE_ERROR_MEMORY:
        return ENOMEM;
    case RIDGE_ERROR_NO_GPU:
        return ENODEV;
    case RIDGE_ERROR_GPU_MEMORY:
        return ENOBUFS;
    case RIDGE_ERROR_GPU:
        return ENXIO;
    case RIDGE_ERROR_VERIFY:
        return EBADMSG;
    case RIDGE_ERROR_CANCELLED:
        return ECANCELED;
    default:
        return EINVAL;
    }
}

static int error_of(flow *f, ridge_status status) {
    if (!status)
        return 0;
    snprintf(f->message, sizeof f->message, "%s", ridge_message(f->query->context));
    if (!f->error)
        f->error = errno_of(status);
    return f->error;
}

static ridge_status export_rows(flow *f, const ridge_query_result *result,
                                struct ArrowArray *array) {
    if (!result->rows)
        return RIDGE_OK;
    return rl_export_array(f->query->context, result->table, &f->origin, &f->result, array);
}

/* The query can compare categories between batches only if it has their values. */
static ridge_status check_dictionaries(const flow *f, const ridge_table *table,
                                       const struct ArrowArray *batch) {
    for (int64_t i = 0; i < table->column_count && batch && rl_gathers(f->query); i++) {
        const ridge_logical_type *type = table->columns[i].logical;
        if (rl_is_category(type) && !type->categories &&
            !rl_same_arrow_array(f->schema.children[type->tag - 1]->dictionary,
                                 f->batches->children[type->tag - 1]->dictionary,
                                 batch->children[type->tag - 1]->dictionary))
            return RL_REFUSE(
                f->query->context,
                "the batches do not share one ordered dictionary for \"%.100s\"; combine them",
                table->columns[i].name);
    }
    return RIDGE_OK;
}

/* Feeds `batch`, or with NULL an empty one, and exports what that gives if it is any rows. */
static ridge_status feed(flow *f, const struct ArrowArray *batch, struct ArrowArray *array) {
    rl_arena arena = {.context = f->query->context};
    ridge_table table;
    ridge_query_result result = {.size = sizeof result};
    ridge_status status = rl_import_arrow(&arena, &f->schema, batch, f->uses, f->rows, &table);
    if (!status)
        status = check_dictionaries(f, &table, batch);
    if (!status)
        status = ridge_query_feed(f->query, &table, &result, NULL);
    if (!status)
        status = export_rows(f, &result, array);
    rl_arena_clear(&arena);
    f->has_fed = true;
    f->has_ended = result.is_complete;
    return status;
}

static void ensure_capacity(void *argument) {
    flow *f = argument;
    const int64_t count = f->origin.batch_count;
    f->origin.batches = f->batches = rl_extend(&f->arena, f->batches, count, sizeof *f->batches);
    f->origin.first_rows = f->first_rows =
        rl_extend(&f->arena, f->first_rows, count, sizeof *f->first_rows);
}

static void keep_batches(flow *f, int64_t count) {
    while (f->origin.batch_count > count) {
        struct ArrowArray *batch = &f->batches[--f->origin.batch_count];
        batch->release(batch);
    }
}

static ridge_status advance(flow *f, struct ArrowArray *array) {
    struct ArrowArray *batch = &f->batches[f->origin.batch_count];
    batch->release = NULL;
    RL_TRY(input_status(f, f->input.get_next(&f->input, batch)));
    if (batch->release) {
        const int64_t rows = batch->length, place = f->origin.batch_count++;
        f->first_rows[place] = f->rows;
        const ridge_status status = rows ? feed(f, batch, array) : RIDGE_OK;
        f->rows += rows;
        keep_batches(f, rows ? f->most_batches : place);
        return status || f->origin.batch_count == place ? status
                                                        : rl_attempt(&f->arena, ensure_capacity, f);
    }
    if (!f->has_fed)
        RL_TRY(feed(f, NULL, array));
    f->has_ended = true;
    ridge_query_result result = {.size = sizeof result};
    RL_TRY(ridge_query_finish(f->query, &result, NULL));
    return export_rows(f, &result, array);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    flow *f = stream->private_data;
    array->release = NULL;
    while (!f->error && !f->has_ended && !array->release)
        error_of(f, advance(f, array));
    return f->error;
}

typedef struct copying {
    rl_arena arena;
    const struct ArrowSchema *model;
    struct ArrowSchema *copy;
} copying;

static void copy_schema(void *argument) {
    copying *c = argument;
    rl_copy_arrow_schema(&c->arena, c->model, c->copy);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    flow *f = stream->private_data;
    copying c = {{.context = f->query->context}, &f->result, schema};
    schema->release = NULL;
    const ridge_status status = rl_attempt(&c.arena, copy_schema, &c);
    if (status && schema->release)
        schema->release(schema);
    return error_of(f, status);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const flow *f = stream->private_data;
    return f->error ? f->message : NULL;
}

static void free_flow(flow *f) {
    if (f->schema.release)
        f->schema.release(&f->schema);
    if (f->result.release)
        f->result.release(&f->result);
    ridge_query_reset(f->query);
    rl_arena arena = f->arena;
    rl_arena_clear(&arena);
}

static void release(struct ArrowArrayStream *stream) {
    flow *f = stream->private_data;
    keep_batches(f, 0);
    f->input.release(&f->input);
    free_flow(f);
    stream->release = NULL;
}

/* The place among the schema's children of a column that the query was given. */
static int64_t child_of_input(const flow *f, int64_t input) {
    int64_t child = 0;
    while (!f->uses[child] || input--)
        child++;
    return child;
}

/* The child whose type an output of the last pass has: it is that column, or a key or an extreme of
 * it. Otherwise -1. A plain number's extreme may be wider than its column. */
static int64_t child_of_output(const flow *f, const rl_pass *last, int64_t output) {
    const ridge_query *query = f->query;
    const ridge_column *column = &last->columns[output];
    if (rl_is_category(column->logical))
        return column->logical->tag - 1;
    int64_t source = last->outputs[output].source - 1;
    if (source >= 0 && query->split.is_grouped) {
        const int64_t reduction = source - query->split.key_count;
        const bool keeps_type =
            reduction < 0 || query->split.reductions[reduction] >= RL_REDUCE_MIN;
        source = keeps_type ? query->first.sources[source] : -1;
    }
    return source >= 0 && rl_same_element(column, &query->first.inputs[source])
               ? child_of_input(f, source)
               : -1;
}

static bool is_binary_input(const flow *f, int64_t input) {
    const struct ArrowSchema *field = f->schema.children[child_of_input(f, input)];
    while (field->dictionary)
        field = field->dictionary;
    return rl_parse_arrow_format(field->format).is_binary;
}

/* For each output of a pass, whether its text may be other than UTF-8. `inputs` says so of the
 * pass's own, unless those are the stream's. */
static bool *find_binary(flow *f, const rl_pass *pass, const bool *inputs) {
    bool *nodes = RL_TAKE(&f->arena, bool, pass->program.count);
    bool *outputs = RL_TAKE(&f->arena, bool, pass->output_count);
    for (int i = 0; i < pass->program.count; i++) {
        const rl_node *node = &pass->program.nodes[i];
        if (node->dtype != RL_DTYPE_TEXT)
            continue;
        if (node->op == RL_OP_LOAD)
            nodes[i] = inputs ? inputs[node->detail / 2] : is_binary_input(f, node->detail / 2);
        else if (node->op == RL_OP_CONSTANT)
            nodes[i] = !rl_is_utf8(node->constant.text);
        else
            nodes[i] = nodes[node->arguments[1]] || nodes[node->arguments[2]];
    }
    for (int64_t i = 0; i < pass->output_count; i++)
        outputs[i] = nodes[pass->outputs[i].node];
    return outputs;
}

/* With `all`, every column is given, so that a misspelt name gets its suggestion. */
static void describe(flow *f, bool all, ridge_query_info *info) {
    ridge_table table;
    rl_arena arena = {.context = f->query->context};
    for (int64_t i = 0; i < f->schema.n_children; i++) {
        const char *name = f->schema.children[i]->name;
        f->uses[i] = ridge_query_use(f->query, name ? name : "") | (all ? RIDGE_USE_PASSED : 0);
    }
    ridge_status status = rl_import_arrow(&arena, &f->schema, NULL, f->uses, 0, &table);
    if (!status)
        status = ridge_query_describe(f->query, &table, info);
    rl_arena_clear(&arena);
    rl_check_in_attempt(&f->arena, status);
}

static void plan(void *argument) {
    flow *f = argument;
    ridge_query *query = f->query;
    ridge_query_info info = {.size = sizeof info};
    f->uses = RL_TAKE(&f->arena, int, f->schema.n_children);
    describe(f, true, &info);
    describe(f, false, &info);
    const rl_pass *last = info.is_grouped ? &query->second : &query->first;
    const bool *are_binary = find_binary(f, &query->first, NULL);
    int64_t *children = RL_TAKE(&f->arena, int64_t, info.column_count);
    for (int64_t i = 0; i < info.column_count; i++) {
        children[i] = child_of_output(f, last, i);
        if (rl_is_opaque(info.columns[i].logical) && rl_gathers(query))
            f->most_batches = INT64_MAX;
    }
    for (int64_t i = 0; i < query->first.input_count && rl_gathers(query); i++)
        f->most_batches = rl_max(f->most_batches, rl_is_category(query->first.inputs[i].logical));
    f->origin = (rl_arrow_origin){&f->schema, children,
                                  info.is_grouped ? find_binary(f, last, are_binary) : are_binary};
    ensure_capacity(f);
    const ridge_table result = rl_table_of(info.columns, info.column_count, 0);
    rl_check_in_attempt(&f->arena,
                        rl_export_schema(query->context, &result, &f->origin, &f->result));
}

static ridge_status start(flow *f) {
    RL_TRY(input_status(f, f->input.get_schema(&f->input, &f->schema)));
    RL_TRY(rl_check_arrow_schema(f->query->context, &f->schema));
    return rl_attempt(&f->arena, plan, f);
}

ridge_status ridge_query_arrow(ridge_query *query, struct ArrowArrayStream *input,
                               struct ArrowArrayStream *output) {
    if (!query)
        return RIDGE_ERROR_ARGUMENT;
    if (!input || !input->release || !output)
        return RL_REFUSE(query->context, "input or output is NULL, or input has been released");
    ridge_query_reset(query);
    rl_arena arena = {.context = query->context};
    void *block;
    RL_TRY(rl_arena_alloc(&arena, sizeof(flow), &block));
    flow *f = block;
    *f = (flow){query, *input, .arena = arena};
    const ridge_status status = start(f);
    *input = f->input;
    if (status) {
        free_flow(f);
        return status;
    }
    input->release = NULL;
    *output = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, f};
    return RIDGE_OK;
}
