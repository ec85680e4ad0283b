/* An expression over arrays is a query over a table with a row for each element. */
#include "exec/exec.h"
#include "ops/query/query.h"

#include <string.h>

typedef struct mapping {
    ridge_query *query;
    ridge_context *context;
    const ridge_argument **used;
    ridge_column *columns;
    /* For each argument, and then for `out`. */
    ridge_array *copies; /* From ridge_alloc, where a kernel cannot reach the array itself. */
    ridge_array *uneven;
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
    RL_TRY(rl_reserve(context, &query->slice,
                      (count + 1) * (int64_t)(2 * sizeof(ridge_column) + 2 * sizeof(ridge_array) +
                                              sizeof(void *))));
    /* The first columns are left for a reduction to cut into slices. */
    m->columns = (ridge_column *)query->slice.data + count;
    m->copies = (ridge_array *)(m->columns + count);
    m->uneven = m->copies + count + 1;
    m->used = (const ridge_argument **)(m->uneven + count + 1);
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
        if (rl_mentions(query->stages[0].outputs.at->term, argument->name))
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

/* The step from each element to the next, with the axes in `order`; or 0 if there is no one step.
 */
static int64_t even_step(const ridge_array *array, const int *order) {
    int64_t step = 0, reach = 0;
    for (int64_t place = array->ndim; place-- > 0;) {
        const int axis = order[place];
        if (array->shape[axis] == 1)
            continue;
        if (!array->strides[axis] || (step && array->strides[axis] != reach))
            return 0;
        step = step ? step : array->strides[axis];
        reach = array->strides[axis] * array->shape[axis];
    }
    return step ? step : ridge_type_size(array->type);
}

static bool repeats(const ridge_array *array) {
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->strides[axis])
            return false;
    return true;
}

static ridge_array dense_like(const ridge_array *view, const int *order) {
    ridge_array dense = *view;
    for (int place = 0; place < view->ndim; place++)
        dense.strides[order[place]] = view->ndim - place;
    rl_make_dense(&dense);
    return dense;
}

static ridge_status allocate_like(const mapping *m, const ridge_array *view, const int *order,
                                  ridge_array *copy) {
    *copy = dense_like(view, order);
    copy->memory = m->table.memory == RIDGE_MEMORY_GPU ? RIDGE_MEMORY_GPU : RIDGE_MEMORY_HOST;
    copy->data = NULL;
    return ridge_alloc(m->context, copy);
}

/* Has the executor walk a host array in `order`, a piece at a time. */
static void walk_in_pieces(const ridge_array *view, const int *order, ridge_array *uneven,
                           ridge_column *column) {
    ridge_array dense = dense_like(view, order);
    *uneven = *view;
    rl_simplify_pair(uneven, &dense);
    column->reserved[RL_LAYOUT] = (intptr_t)uneven;
}

static ridge_status lay_out_inputs(mapping *m, const int *order) {
    bool any_on_gpu = false, any_pinned = false, all_pinned = true;
    for (int64_t i = 0; i < m->table.column_count; i++) {
        const ridge_array view = stretched(&m->used[i]->array, &m->model);
        ridge_column *column = &m->columns[i];
        column->data = view.data;
        column->stride = even_step(&view, order);
        column->reserved[RL_LAYOUT] = !column->stride && repeats(&view) ? RL_REPEATS : 0;
        any_on_gpu |= view.memory == RIDGE_MEMORY_GPU;
        any_pinned |= view.memory == RIDGE_MEMORY_PINNED;
        all_pinned &= view.memory == RIDGE_MEMORY_PINNED && column->stride;
    }
    m->table.memory = any_on_gpu   ? RIDGE_MEMORY_GPU
                      : all_pinned ? RIDGE_MEMORY_PINNED
                                   : RIDGE_MEMORY_HOST;
    /* The executor waits only for what it knows to be pinned. */
    if (any_pinned && m->table.memory == RIDGE_MEMORY_HOST)
        RL_TRY(rl_await_stream(m->context));
    const bool is_sliced = m->query->split.is_grouped && !rl_folds(m->query);
    for (int64_t i = 0; i < m->table.column_count && m->table.rows; i++) {
        ridge_column *column = &m->columns[i];
        const bool is_even = column->stride || rl_repeats(column);
        if (is_even && (m->used[i]->array.memory == RIDGE_MEMORY_GPU) == any_on_gpu)
            continue;
        ridge_array view = stretched(&m->used[i]->array, &m->model);
        if (!any_on_gpu && !is_sliced) {
            walk_in_pieces(&view, order, &m->uneven[i], column);
            continue;
        }
        if (rl_repeats(column))
            view.ndim = 0;
        RL_TRY(allocate_like(m, &view, order, &m->copies[i]));
        RL_TRY(rl_transfer(m->context, column->name, &view, &m->copies[i]));
        column->data = m->copies[i].data;
        column->stride = 0;
    }
    return RIDGE_OK;
}

static ridge_status reduce(mapping *m, const ridge_array *out) {
    ridge_query *query = m->query;
    const ridge_query_options options = {.want = RIDGE_WANT_COLUMNS};
    ridge_query_result result;
    query->is_streaming = false;
    RL_TRY(rl_feed(query, &m->table, &options, &result));
    RL_TRY(rl_finish_stream(query, &options, &result));
    ridge_column value = result.table->columns[0];
    if (value.nulls && value.nulls[0])
        return RL_FAIL(m->context, RIDGE_ERROR_DATA, "%s has no value: %s", value.name,
                       m->table.rows ? "an integer remainder by zero" : "there are no elements");
    value.nulls = NULL;
    const ridge_column target = {value.name, .type = out->type, out->data};
    const ridge_table from = rl_table_of(&value, 1, 1);
    const ridge_report report = m->context->report;
    const ridge_device device = m->context->settings.device;
    m->context->settings.device = RIDGE_DEVICE_CPU;
    const ridge_status status =
        rl_copy_table(m->context, &from, &(ridge_table){sizeof from, 1, 1, &target, out->memory});
    m->context->settings.device = device;
    m->context->report = report;
    return status;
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
    rl_request request = {.table = &m->table, .target_count = 1, .limit = INT64_MAX};
    RL_TRY(rl_check_output(m->context, "out", out));
    RL_TRY(rl_check_same_shape(m->context, "out", out, "the result",
                               reduces ? &(ridge_array){0} : &m->model));
    if (!reduces)
        RL_TRY(check_apart(m, out, &request.in_place));
    int order[RIDGE_MAX_DIMS] = {0};
    m->context->call.elements = reduces ? &m->model : out;
    rl_memory_order(m->context->call.elements, order);
    request.room = m->table.rows = rl_element_count(&m->model);
    RL_TRY(lay_out_inputs(m, order));
    if (reduces)
        return reduce(m, out);

    rl_target target = {{"out", .type = out->type, out->data, even_step(out, order)}, out->memory};
    ridge_array *copy = &m->copies[m->table.column_count];
    const bool is_uneven = !target.column.stride && m->table.rows;
    if (is_uneven && out->memory != RIDGE_MEMORY_GPU) {
        walk_in_pieces(out, order, &m->uneven[m->table.column_count], &target.column);
    } else if (is_uneven) {
        RL_TRY(allocate_like(m, out, order, copy));
        target.column.data = copy->data;
        target.memory = copy->memory;
    }
    request.targets = &target;
    int64_t kept;
    RL_TRY(rl_run_pass(m->last, &request, &kept));
    return copy->data ? rl_transfer(m->context, "out", copy, out) : RIDGE_OK;
}

ridge_status ridge_map(ridge_query *expression, const ridge_argument *arguments, int64_t count,
                       const ridge_array *out) {
    if (!expression)
        return RIDGE_ERROR_ARGUMENT;
    mapping m = {expression, expression->context};
    RL_TRY(rl_begin(m.context, "map"));
    RL_TRY(prepare(&m, arguments, count));
    for (int64_t i = 0; i <= m.table.column_count; i++)
        m.copies[i].data = NULL;
    ridge_status status = rl_finish(m.context, evaluate(&m, out), NULL);
    m.context->call.elements = NULL;
    /* Freeing waits for queued work, and so may be the first to hear that it failed. */
    for (int64_t i = 0; i <= m.table.column_count; i++) {
        const ridge_status freed = ridge_free(m.context, &m.copies[i]);
        status = status ? status : freed;
    }
    return status;
}
