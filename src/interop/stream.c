/* A query as an Arrow stream that draws on another. */
#include "base/utf8.h"
#include "cpu/detect.h"
#include "interop/arrow.h"
#include "ops/query/query.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const int64_t slice_rows_per_thread = 1 << 17, least_rows_in_place = 1 << 20,
                     most_spare_room = 16;

typedef struct flow {
    ridge_query *query;
    struct ArrowArrayStream input;
    struct ArrowSchema schema, result;
    rl_arena arena;    /* Holds this struct, and what it points at. */
    rl_arena unpacked; /* What a batch's columns need. */
    int *uses;
    rl_code_book **books; /* For each column that is used, as the query has them. */
    int64_t book_count;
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

/* A table with room for all of a batch's rows, whose columns Arrow arrays can take over. */
typedef struct room {
    rl_arena *arena;
    const rl_pass *pass;
    ridge_table table;
    void **blocks;
} room;

static void make_room(void *argument) {
    room *r = argument;
    const int64_t count = r->pass->output_count, rows = r->table.rows;
    ridge_column *columns = RL_TAKE(r->arena, ridge_column, count);
    r->blocks = RL_TAKE(r->arena, void *, count);
    r->table = rl_table_of(columns, count, rows);
    for (int64_t i = 0; i < count; i++) {
        void *nulls = NULL;
        columns[i] = r->pass->columns[i];
        if (columns[i].nulls)
            rl_check_in_attempt(r->arena, rl_arena_alloc(r->arena, rows, &nulls));
        columns[i].nulls = nulls;
        columns[i].data =
            rl_new_arrow_buffer(r->arena, rows * rl_element_bytes(&columns[i]), &r->blocks[i]);
    }
}

/* The rows of a long batch are written where they will stay. The pages after them are never
 * touched, but still take addresses, so a few rows are copied out after all. */
static ridge_status feed_in_place(flow *f, rl_arena *arena, const ridge_table *table,
                                  ridge_query_result *result, struct ArrowArray *array) {
    rl_pass *pass;
    RL_TRY(rl_type_query(f->query, table, &pass));
    room r = {arena, pass, {.rows = rl_min(table->rows, f->query->split.limit)}};
    ridge_status status = rl_attempt(arena, make_room, &r);
    if (!status)
        status =
            ridge_query_feed(f->query, table, result,
                             &(ridge_query_options){sizeof(ridge_query_options), .into = &r.table});
    f->origin.buffers = result->rows >= r.table.rows / most_spare_room ? r.blocks : NULL;
    if (!status)
        status = export_rows(f, result, array);
    f->origin.buffers = NULL;
    for (int64_t i = 0; i < r.table.column_count; i++)
        rl_free_arrow_buffer(arena->context, r.blocks[i]);
    return status;
}

/* Feeds `batch`, or with NULL an empty one, and exports what that gives if it is any rows. */
static ridge_status feed(flow *f, const struct ArrowArray *batch, struct ArrowArray *array) {
    ridge_table table;
    ridge_query_result result = {.size = sizeof result};
    rl_arena_recycle(&f->unpacked);
    ridge_status status =
        rl_import_arrow(&f->unpacked, &f->schema, batch, f->uses, f->books, f->rows, &table);
    if (!status)
        status = check_dictionaries(f, &table, batch);
    if (!status && table.rows >= least_rows_in_place && !rl_gathers(f->query))
        status = feed_in_place(f, &f->unpacked, &table, &result, array);
    else if (!status && !(status = ridge_query_feed(f->query, &table, &result, NULL)))
        status = export_rows(f, &result, array);
    f->has_fed = true;
    f->has_ended = result.is_complete;
    return status;
}

/* Text, NULLs and dictionaries are unpacked for each row. A query that holds on to few rows takes a
 * long batch of those in slices, which stay in the cache. Each slice reads the dictionaries anew.
 */
static int64_t slice_rows(const flow *f, const struct ArrowArray *batch) {
    const rl_split *split = &f->query->split;
    int64_t rows = 0;
    for (int64_t i = 0; i < rl_min(batch->n_children, f->schema.n_children); i++) {
        const struct ArrowArray *child = batch->children[i];
        if (f->uses[i] && (child->n_buffers != 2 || child->null_count || child->dictionary))
            rows = rl_max(rows, child->dictionary
                                    ? 1 + 64 * rl_clamp(child->dictionary->length, 0, INT32_MAX)
                                    : 1);
    }
    if (!rows || !(split->is_grouped || (split->order.count && split->limit < INT64_MAX)))
        return batch->length;
    return rl_round_up(rl_max(rows, rl_thread_limit(f->query->context) * slice_rows_per_thread),
                       slice_rows_per_thread);
}

static ridge_status feed_slices(flow *f, const struct ArrowArray *batch, struct ArrowArray *array) {
    const int64_t most = slice_rows(f, batch);
    struct ArrowArray slice = *batch;
    for (int64_t left = batch->length; left; left -= slice.length, slice.offset += slice.length) {
        slice.length = rl_min(left, most);
        RL_TRY(feed(f, &slice, array));
        f->rows += slice.length;
    }
    return RIDGE_OK;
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
        const ridge_status status = rows ? feed_slices(f, batch, array) : RIDGE_OK;
        keep_batches(f, rows ? f->most_batches : place);
        return status || f->origin.batch_count == place ? status
                                                        : rl_attempt(&f->arena, ensure_capacity, f);
    }
    if (!f->has_fed)
        RL_TRY(feed(f, NULL, array));
    f->has_ended = true;
    rl_arena_clear(&f->unpacked);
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
    f->query->books = NULL;
    for (int64_t i = 0; i < f->book_count; i++)
        if (f->books[i])
            rl_arena_clear(&f->books[i]->arena);
    rl_arena_clear(&f->unpacked);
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
        const int64_t reduction = source - rl_key_count(query);
        const bool keeps_type = reduction < 0 || rl_is_extreme(query->split.reductions[reduction]);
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
        int64_t input = node->detail / 2;
        if (node->op == RL_OP_LOAD && input >= pass->input_count)
            input = pass->derivations[input - pass->input_count].origin;
        if (node->op == RL_OP_LOAD)
            nodes[i] = inputs ? inputs[input] : is_binary_input(f, input);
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
    ridge_status status = rl_import_arrow(&arena, &f->schema, NULL, f->uses, f->books, 0, &table);
    if (!status)
        status = ridge_query_describe(f->query, &table, info);
    rl_arena_clear(&arena);
    rl_check_in_attempt(&f->arena, status);
}

static bool has_dictionary_of_text(const struct ArrowSchema *field) {
    const struct ArrowSchema *values = field->dictionary;
    return values && !values->dictionary && !(field->flags & ARROW_FLAG_DICTIONARY_ORDERED) &&
           rl_parse_arrow_format(values->format).form == RIDGE_FORM_TEXT;
}

/* Once the outputs' types are known, which codes leave as they are. */
static void open_books(flow *f) {
    f->books = RL_TAKE(&f->arena, rl_code_book *, f->schema.n_children);
    for (int64_t i = 0; i < f->schema.n_children; i++) {
        const struct ArrowSchema *field = f->schema.children[i];
        if (!f->uses[i])
            continue;
        if (has_dictionary_of_text(field) &&
            rl_only_groups_by(f->query, field->name ? field->name : "")) {
            f->books[f->book_count] = RL_TAKE(&f->arena, rl_code_book, 1);
            f->books[f->book_count]->arena.context = f->arena.context;
        }
        f->book_count++;
    }
    f->query->books = f->books;
}

static void plan(void *argument) {
    flow *f = argument;
    ridge_query *query = f->query;
    ridge_query_info info = {.size = sizeof info};
    f->uses = RL_TAKE(&f->arena, int, f->schema.n_children);
    describe(f, true, &info);
    describe(f, false, &info);
    const rl_pass *last = info.is_grouped ? &query->second : &query->first;
    bool *are_binary = find_binary(f, &query->first, NULL);
    for (int i = 0; i < query->split.reduction_count; i++)
        are_binary[rl_key_count(query) + i] |= query->split.calls[i]->form == RL_TO_STATE;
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
    open_books(f);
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
    *f = (flow){query, *input, .arena = arena, .unpacked.context = query->context};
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
