/* An expression over arrays is a query over a table with a row for each element. */
#include "ops/query/query.h"

#include <string.h>

typedef struct mapping {
    ridge_query *query;
    ridge_context *context;
    const ridge_argument **used;
    ridge_column *columns;
    ridge_array *layouts; /* Of the columns. */
    ridge_table table;
    ridge_array model; /* The broadcast shape, with the largest argument's memory and strides. */
    rl_pass *last;
} mapping;

/* The array with the model's shape, repeating where it has no such axis. */
static ridge_array stretched(const ridge_array *array, const ridge_array *model) {
    ridge_array view = {array->data, array->type, array->memory, model->ndim};
    for (int64_t axis = 0, own = array->ndim - model->ndim; axis < model->ndim; axis++, own++) {
        view.shape[axis] = model->shape[axis];
        view.strides[axis] = own >= 0 && array->shape[own] != 1 ? array->strides[own] : 0;
    }
    return view;
}

static ridge_status broadcast(mapping *m) {
    ridge_array *model = &m->model;
    const ridge_argument *largest = NULL;
    *model = (ridge_array){.type = RIDGE_U8};
    for (int64_t i = 0; i < m->table.column_count; i++) {
        const ridge_array *array = &m->used[i]->array;
        model->ndim = rl_max(model->ndim, array->ndim);
        if (!largest || rl_element_count(array) > rl_element_count(&largest->array))
            largest = m->used[i];
    }
    for (int64_t axis = 0; axis < model->ndim; axis++) {
        const ridge_argument *decider = NULL;
        model->shape[axis] = 1;
        for (int64_t i = 0; i < m->table.column_count; i++) {
            const ridge_array *array = &m->used[i]->array;
            const int64_t own = axis - (model->ndim - array->ndim);
            if (own < 0 || array->shape[own] == 1)
                continue;
            if (decider && array->shape[own] != model->shape[axis])
                return RL_REFUSE(m->context, "%s has the shape %s, which does not go with %s of %s",
                                 m->used[i]->name, rl_format_shape(array).text,
                                 rl_format_shape(&decider->array).text, decider->name);
            decider = m->used[i];
            model->shape[axis] = array->shape[own];
        }
    }
    if (largest)
        *model = stretched(&largest->array, model);
    if (largest && rl_element_count(&largest->array) != rl_element_count(model))
        memset(model->strides, 0, sizeof model->strides);
    return rl_check_shape(m->context, "the result", model);
}

static ridge_status prepare(mapping *m, const ridge_argument *arguments, int64_t count) {
    ridge_query *query = m->query;
    ridge_context *context = m->context;
    m->last = &query->first;
    if (!query->is_expression)
        return RL_REFUSE(context, "this is a query, not an expression from ridge_map_parse");
    if (count < 0 || count > RIDGE_MAX_COLUMNS || (count && !arguments))
        return RL_REFUSE(context, "arguments is NULL, or count is not from 0 to %d",
                         RIDGE_MAX_COLUMNS);
    RL_TRY(rl_reserve(
        context, &query->slice,
        (count + 1) * (int64_t)(2 * sizeof(ridge_column) + sizeof(ridge_array) + sizeof(void *))));
    /* The first columns are left for a reduction to cut into slices. */
    m->columns = (ridge_column *)query->slice.data + count;
    m->layouts = (ridge_array *)(m->columns + count);
    m->used = (const ridge_argument **)(m->layouts + count);
    int64_t used = 0;
    for (const ridge_argument *argument = arguments; argument < arguments + count; argument++) {
        if (!argument->name)
            return RL_REFUSE(context, "an argument has no name");
        RL_TRY(rl_check_input(context, argument->name, &argument->array));
        if (argument->is_bool && argument->array.type != RIDGE_U8)
            return RL_REFUSE(context, "%s holds truth values, so it must be u8", argument->name);
        m->columns[argument - arguments] =
            (ridge_column){argument->name, argument->is_bool ? RIDGE_FORM_BOOL : RIDGE_FORM_NUMBER,
                           argument->array.type};
        if (rl_mentions(query->stages[0].outputs.at->ast, argument->name))
            m->used[used++] = argument;
    }
    const bool uses_all = used == count;
    m->table = rl_table_of(m->columns, count, 0);
    /* With every name at hand, a misspelt one gets its suggestion. */
    if (!uses_all && !query->first.is_typed)
        RL_TRY(rl_type_query(query, &m->table, &m->last));
    for (int64_t i = 0; i < used && !uses_all; i++)
        m->columns[i] = m->columns[m->used[i] - arguments];
    m->table.column_count = used;
    RL_TRY(rl_type_query(query, &m->table, &m->last));
    if (rl_kind_of(m->last->columns) == RL_TEXT)
        return RL_REFUSE(context, "the expression gives text, which an array cannot hold");
    return broadcast(m);
}

ridge_status ridge_map_shape(ridge_query *expression, const ridge_argument *arguments,
                             int64_t count, ridge_argument *out) {
    if (!expression)
        return RIDGE_ERROR_ARGUMENT;
    mapping m = {expression, expression->context};
    if (!out)
        return RL_REFUSE(m.context, "out is NULL");
    RL_TRY(prepare(&m, arguments, count));
    const ridge_column *column = m.last->columns;
    *out = (ridge_argument){expression->stages[0].outputs.at->name, m.model,
                            column->form == RIDGE_FORM_BOOL};
    out->array.data = NULL;
    out->array.type = out->is_bool ? RIDGE_U8 : column->type;
    if (expression->split.is_grouped)
        out->array.ndim = 0;
    rl_make_dense(&out->array);
    return RIDGE_OK;
}

static ridge_array dense_like(const ridge_array *view, const int *order) {
    ridge_array dense = *view;
    for (int place = 0; place < view->ndim; place++)
        dense.strides[order[place]] = view->ndim - place;
    rl_make_dense(&dense);
    return dense;
}

/* The view's elements in `order`, with as few axes as possible. */
static ridge_array layout_of(const ridge_array *view, const int *order) {
    if (view->ndim == 1 && view->shape[0] > 1)
        return *view;
    ridge_array layout = *view, dense = dense_like(view, order);
    rl_simplify_pair(&layout, &dense);
    return layout;
}

/* Replaces a view by a dense array where the table is, and gives that its layout. */
static ridge_status allocate_like(const mapping *m, const int *order, ridge_array *view,
                                  ridge_array *layout) {
    *view = dense_like(view, order);
    view->memory = m->table.memory == RIDGE_MEMORY_GPU ? RIDGE_MEMORY_GPU : RIDGE_MEMORY_HOST;
    RL_TRY(rl_alloc_for_call(m->context, view));
    *layout = layout_of(view, order);
    return RIDGE_OK;
}

static bool is_sliced(const ridge_query *query) {
    return query->split.is_grouped && !rl_folds(query);
}

/* Copies an input that a kernel could not read where it is. One that repeats stays one element. */
static ridge_status copy_input(const mapping *m, const int *order, int64_t index) {
    ridge_array *layout = &m->layouts[index];
    const bool repeats = layout->ndim == 1 && !layout->strides[0] && !is_sliced(m->query);
    ridge_array view = stretched(&m->used[index]->array, &m->model);
    view.ndim = repeats ? 0 : view.ndim;
    ridge_array copy = view;
    RL_TRY(allocate_like(m, order, &copy, layout));
    if (repeats)
        layout->strides[0] = 0;
    return rl_transfer(m->context, m->columns[index].name, &view, &copy);
}

static ridge_status lay_out_inputs(mapping *m, const int *order) {
    bool any_on_gpu = false, any_pinned = false, all_pinned = true;
    for (int64_t i = 0; i < m->table.column_count; i++) {
        const ridge_array view = stretched(&m->used[i]->array, &m->model);
        const ridge_array *layout = &m->layouts[i];
        m->layouts[i] = layout_of(&view, order);
        any_on_gpu |= view.memory == RIDGE_MEMORY_GPU;
        any_pinned |= view.memory == RIDGE_MEMORY_PINNED;
        all_pinned &= view.memory == RIDGE_MEMORY_PINNED && layout->ndim == 1 && layout->strides[0];
    }
    m->table.memory = any_on_gpu   ? RIDGE_MEMORY_GPU
                      : all_pinned ? RIDGE_MEMORY_PINNED
                                   : RIDGE_MEMORY_HOST;
    /* The executor waits only for what it knows to be pinned. */
    if (any_pinned && m->table.memory == RIDGE_MEMORY_HOST)
        RL_TRY(rl_await_stream(m->context));
    for (int64_t i = 0; i < m->table.column_count; i++) {
        const ridge_array *layout = &m->layouts[i];
        const bool is_usable =
            !any_on_gpu || (layout->memory == RIDGE_MEMORY_GPU && layout->ndim == 1);
        if (m->table.rows && (!is_usable || is_sliced(m->query)))
            RL_TRY(copy_input(m, order, i));
        m->columns[i].data = layout->data;
    }
    return RIDGE_OK;
}

typedef struct storing {
    ridge_context *context;
    ridge_table from, to;
} storing;

static ridge_status store_value(void *argument) {
    const storing *s = argument;
    return rl_copy_table(s->context, &s->from, &s->to);
}

static ridge_status reduce(mapping *m, const ridge_array *out) {
    ridge_query *query = m->query;
    const ridge_query_options options = {.want = RIDGE_WANT_COLUMNS};
    ridge_query_result result;
    query->is_streaming = false;
    RL_TRY(rl_feed(query, &m->table, is_sliced(query) ? NULL : m->layouts, &options, &result));
    RL_TRY(rl_finish_stream(query, &options, &result));
    ridge_column value = result.table->columns[0];
    if (value.nulls && value.nulls[0])
        return RL_FAIL(m->context, RIDGE_ERROR_DATA, "%s has no value: %s", value.name,
                       m->table.rows ? "an integer remainder by zero" : "there are no elements");
    value.nulls = NULL;
    const ridge_column target = {value.name, .type = out->type, out->data};
    storing s = {m->context, rl_table_of(&value, 1, 1), rl_table_of(&target, 1, 1)};
    s.to.memory = out->memory;
    return rl_run_aside(m->context, store_value, &s);
}

/* *in_place says whether `out` is one of the arguments. */
static ridge_status check_apart(const mapping *m, const ridge_array *out, bool *in_place) {
    for (int64_t i = 0; i < m->table.column_count; i++) {
        const ridge_array *array = &m->used[i]->array;
        if (array->data == out->data && array->ndim == out->ndim &&
            ridge_type_size(array->type) == ridge_type_size(out->type) &&
            !memcmp(array->shape, out->shape, out->ndim * sizeof(int64_t)) &&
            !memcmp(array->strides, out->strides, out->ndim * sizeof(int64_t)))
            *in_place = true;
        else
            RL_TRY(rl_check_apart(m->context, "out", out, m->used[i]->name, array));
    }
    return RIDGE_OK;
}

static ridge_status evaluate(mapping *m, const ridge_array *out) {
    const bool reduces = m->query->split.is_grouped;
    rl_request request = {&m->table, m->layouts, .target_count = 1, .limit = INT64_MAX};
    RL_TRY(rl_check_output(m->context, "out", out));
    RL_TRY(rl_check_same_shape(m->context, "out", out, "the result",
                               reduces ? &(ridge_array){0} : &m->model));
    if (!reduces)
        RL_TRY(check_apart(m, out, &request.in_place));
    int order[RIDGE_MAX_DIMS] = {0};
    m->context->call.elements = reduces ? &m->model : out;
    rl_memory_order(m->context->call.elements, order);
    request.capacity = m->table.rows = rl_element_count(&m->model);
    RL_TRY(lay_out_inputs(m, order));
    if (reduces)
        return reduce(m, out);

    ridge_array written = *out, layout = layout_of(out, order);
    if (layout.ndim > 1 && m->table.rows && out->memory == RIDGE_MEMORY_GPU)
        RL_TRY(allocate_like(m, order, &written, &layout));
    const rl_target target = {
        {"out", .type = out->type, written.data}, written.memory, .layout = &layout};
    request.targets = &target;
    int64_t kept;
    RL_TRY(rl_run_pass(m->last, &request, &kept));
    return written.data != out->data ? rl_transfer(m->context, "out", &written, out) : RIDGE_OK;
}

ridge_status ridge_map(ridge_query *expression, const ridge_argument *arguments, int64_t count,
                       const ridge_array *out) {
    if (!expression)
        return RIDGE_ERROR_ARGUMENT;
    mapping m = {expression, expression->context};
    RL_TRY(rl_begin(m.context, "map"));
    RL_TRY(prepare(&m, arguments, count));
    const ridge_status status = rl_finish(m.context, evaluate(&m, out), NULL);
    m.context->call.elements = NULL;
    return status;
}
