/* Running a query over batches. One table is a stream of one batch. */
#include "ops/query/query.h"

#include <stdio.h>
#include <string.h>

/* What goes through the first pass at once on its way to be grouped or sorted. */
static const int64_t slice_rows = (int64_t)1 << 20;

void ridge_query_reset(ridge_query *query) {
    if (!query)
        return;
    query->is_streaming = false;
    query->rows_read = query->rows_given = 0;
    if (!rl_gathers(query))
        return;
    rl_clear_groups(&query->groups);
    rl_clear_rows(&query->gathered);
    rl_clear_rows(&query->sorted);
}

static void fill_result(ridge_query *query, int64_t rows, ridge_query_result *result) {
    rl_results *results = &query->results;
    results->table.rows = rows;
    result->rows = rows;
    result->table = results->table.size ? &results->table : NULL;
    result->indices = results->indices;
    result->mask = results->mask;
}

/* A result without rows, but with its columns. */
static ridge_status give_nothing(ridge_query *query, const rl_pass *last,
                                 const ridge_query_options *options, ridge_query_result *result) {
    rl_request request = {.table = &(ridge_table){0}};
    const ridge_query_options wanted = {.want = options->want, .into = options->into};
    RL_TRY(rl_bind_results(&query->results, last, last->output_count - query->split.order.count,
                           &wanted, RIDGE_MEMORY_HOST, &request));
    fill_result(query, 0, result);
    return RIDGE_OK;
}

static ridge_status pass_on(ridge_query *query, const ridge_table *table,
                            const ridge_query_options *options, ridge_query_result *result) {
    const int64_t limit = query->split.limit;
    rl_request request = {.table = table,
                          .first_row = query->rows_read,
                          .limit = limit == INT64_MAX ? limit : limit - query->rows_given};
    RL_TRY(rl_bind_results(&query->results, &query->first, query->first.output_count, options,
                           table->memory == RIDGE_MEMORY_GPU ? table->memory : RIDGE_MEMORY_HOST,
                           &request));
    int64_t kept;
    RL_TRY(rl_run_pass(&query->first, &request, &kept));
    query->rows_given += kept;
    fill_result(query, kept, result);
    if (options->keep_places)
        query->results.table.rows = table->rows;
    result->is_complete = query->rows_given == limit;
    return RIDGE_OK;
}

static ridge_status start_gathering(ridge_query *query, const ridge_query_options *options) {
    const rl_split *split = &query->split;
    const rl_pass *first = &query->first;
    if (split->is_grouped)
        return rl_start_groups(&query->groups, first->columns, split->key_count, split->reductions,
                               split->reduction_count);
    const int64_t count = first->output_count;
    RL_TRY(
        rl_reserve(query->context, &query->described, (count + 1) * (int64_t)sizeof(ridge_column)));
    ridge_column *columns = query->described.data;
    memcpy(columns, first->columns, count * sizeof *columns);
    columns[count] = rl_column_of_kind("indices", RL_INTEGER);
    query->has_indices = options->indices || options->want & RIDGE_WANT_INDICES;
    return rl_start_rows(&query->gathered, columns, count + query->has_indices);
}

static ridge_status check_same_outputs(const ridge_query *query) {
    const rl_pass *first = &query->first;
    const rl_groups *groups = &query->groups;
    const rl_rows *rows = query->split.is_grouped ? &groups->keys : &query->gathered;
    const int64_t keys = rows->column_count - (query->has_indices && !query->split.is_grouped);
    bool are_same = first->output_count == keys + groups->reduction_count;
    for (int64_t i = 0; i < first->output_count && are_same; i++) {
        const ridge_column *known = i < keys ? &rows->columns[i] : &groups->arguments[i - keys];
        are_same = rl_same_type(&first->columns[i], known);
        if (!are_same && rl_is_category(known->logical))
            return RL_REFUSE(query->context, "the ordered categories of this batch differ from the "
                                             "first one's; give all the batches one dictionary");
    }
    if (!are_same)
        return RL_REFUSE(query->context, "the columns of this batch differ from the first one's");
    return RIDGE_OK;
}

/* Whether a typed query's reductions can be folded in the pass itself, on either device. If not,
 * its input is cut into slices. */
static bool folds(const ridge_query *query) {
    const rl_split *split = &query->split;
    for (int i = 0; i < split->reduction_count && !split->key_count; i++)
        if (!rl_can_fold(&query->first.outputs[i], split->reductions[i]))
            return false;
    return split->is_grouped && !split->key_count;
}

static ridge_status gather_slice(ridge_query *query, const ridge_table *table, int64_t first_row,
                                 ridge_transfer transfer) {
    rl_results *results = &query->results;
    const int64_t count = query->first.output_count;
    const bool has_indices = query->has_indices && !query->split.is_grouped;
    const ridge_query_options options = {
        .want = RIDGE_WANT_COLUMNS | (has_indices ? RIDGE_WANT_INDICES : 0), .transfer = transfer};
    rl_request request = {.table = table, .first_row = first_row, .limit = INT64_MAX};
    RL_TRY(rl_bind_results(results, &query->first, count, &options, RIDGE_MEMORY_HOST, &request));
    RL_TRY(rl_run_pass(&query->first, &request, &results->table.rows));
    if (query->split.is_grouped)
        return rl_add_to_groups(&query->groups, &results->table);
    if (has_indices)
        results->columns[count] = results->targets[count].column;
    const rl_split *split = &query->split;
    return rl_keep_first_rows(&query->gathered, results->columns, results->table.rows,
                              count - split->order.count, &split->order, split->limit);
}

static void note_gathering(ridge_query *query) {
    ridge_context *context = query->context;
    if (context->report.device != RIDGE_DEVICE_GPU)
        return;
    char reason[RL_MESSAGE_BYTES];
    snprintf(reason, sizeof reason, "%s", context->report.reason);
    snprintf(context->reason, sizeof context->reason, "%s; %s on the CPU", reason,
             query->split.is_grouped ? "grouping runs" : "sorting runs");
    context->report.reason = context->reason;
}

static ridge_status gather(ridge_query *query, const ridge_table *table, ridge_transfer transfer) {
    ridge_context *context = query->context;
    if (folds(query)) {
        const rl_request request = {table,
                                    query->rows_read,
                                    .capacity = INT64_MAX,
                                    .limit = INT64_MAX,
                                    .transfer = transfer,
                                    .reductions = query->split.reductions,
                                    .totals = query->groups.totals};
        int64_t kept;
        return rl_run_pass(&query->first, &request, &kept);
    }
    RL_TRY(rl_reserve(context, &query->slice, table->column_count * (int64_t)sizeof(ridge_column)));
    ridge_column *columns = query->slice.data;
    ridge_table slice = *table;
    slice.columns = columns;
    for (int64_t first = 0; first < table->rows; first += slice_rows) {
        slice.rows = rl_min(slice_rows, table->rows - first);
        for (int64_t i = 0; i < table->column_count; i++)
            columns[i] = rl_column_from(&table->columns[i], first);
        context->call.progress_from = (double)first / (double)table->rows;
        context->call.progress_to = (double)(first + slice.rows) / (double)table->rows;
        RL_TRY(gather_slice(query, &slice, query->rows_read + first, transfer));
    }
    note_gathering(query);
    return RIDGE_OK;
}

ridge_status rl_feed(ridge_query *query, const ridge_table *table,
                     const ridge_query_options *options, ridge_query_result *result) {
    if (!query->is_streaming)
        ridge_query_reset(query);
    rl_pass *last;
    RL_TRY(rl_type_query(query, table, &last));
    if (!rl_gathers(query)) {
        RL_TRY(pass_on(query, table, options, result));
    } else {
        RL_TRY(query->is_streaming ? check_same_outputs(query) : start_gathering(query, options));
        RL_TRY(gather(query, table, options->transfer));
        RL_TRY(give_nothing(query, last, options, result));
    }
    query->is_streaming = true;
    query->rows_read += table->rows;
    return RIDGE_OK;
}

/* Computes the outputs from the groups, in the result buffers. */
static ridge_status finish_groups(ridge_query *query) {
    rl_results *results = &query->results;
    ridge_table groups;
    RL_TRY(rl_finish_groups(&query->groups, &groups));
    rl_request request = {.table = &groups, .limit = INT64_MAX};
    RL_TRY(rl_bind_results(results, &query->second, query->second.output_count,
                           &(ridge_query_options){.want = RIDGE_WANT_COLUMNS}, RIDGE_MEMORY_HOST,
                           &request));
    const ridge_status status = rl_run_pass(&query->second, &request, &results->table.rows);
    if (status == RIDGE_ERROR_DATA)
        return RL_FAIL(query->context, status, "integer overflow in what is computed from a group");
    return status;
}

static ridge_status deliver(ridge_query *query, const rl_pass *last,
                            const ridge_query_options *options, ridge_query_result *result) {
    rl_rows *sorted = &query->sorted;
    rl_results *results = &query->results;
    const int64_t count = last->output_count - query->split.order.count;
    const bool has_indices = sorted->column_count > last->output_count;
    if (!has_indices && (options->indices || options->want & RIDGE_WANT_INDICES))
        return RL_REFUSE(query->context, "indices must be wanted from the first batch on");
    RL_TRY(give_nothing(query, last, options, result));
    for (int64_t i = 0; i < count; i++)
        if (!last->columns[i].nulls && !memchr(sorted->columns[i].nulls, 1, (size_t)sorted->count))
            sorted->columns[i].nulls = NULL;
    const ridge_table table = rl_table_of(sorted->columns, count, sorted->count);
    if (options->into)
        RL_TRY(rl_copy_table(query->context, &table, options->into));
    for (int64_t i = 0; i < count && results->table.size && !options->into; i++)
        if (results->columns[i].data)
            results->columns[i] = sorted->columns[i];
    ridge_column *indices = &sorted->columns[last->output_count];
    if (has_indices) {
        indices->nulls = NULL;
        results->indices = options->indices ? options->indices->data : indices->data;
    }
    if (options->indices) {
        const ridge_array *to = options->indices;
        const ridge_column column = {"indices", .type = RIDGE_I64, to->data, to->strides[0]};
        const ridge_table from = rl_table_of(indices, 1, sorted->count);
        RL_TRY(rl_copy_table(query->context, &from,
                             &(ridge_table){sizeof from, to->shape[0], 1, &column, to->memory}));
    }
    fill_result(query, sorted->count, result);
    return RIDGE_OK;
}

typedef struct finishing {
    ridge_query *query;
    const ridge_query_options *options;
    ridge_query_result *result;
} finishing;

static ridge_status finish_gathering(void *argument) {
    const finishing *f = argument;
    ridge_query *query = f->query;
    const rl_split *split = &query->split;
    const rl_pass *last = split->is_grouped ? &query->second : &query->first;
    const rl_rows *gathered = &query->gathered;
    ridge_table table = rl_table_of(gathered->columns, gathered->column_count, gathered->count);
    if (split->is_grouped) {
        RL_TRY(finish_groups(query));
        table = query->results.table;
    }
    RL_TRY(rl_sort_rows(&table, last->output_count - split->order.count, &split->order,
                        split->limit, &query->sorted));
    return deliver(query, last, f->options, f->result);
}

ridge_status rl_finish_stream(ridge_query *query, const ridge_query_options *options,
                              ridge_query_result *result) {
    ridge_context *context = query->context;
    if (!query->is_streaming || !query->first.is_typed ||
        (query->split.is_grouped && !query->second.is_typed))
        return RL_REFUSE(context, "no batch has been fed; feed one, even if it has no rows");
    query->is_streaming = false;
    result->is_complete = true;
    if (!rl_gathers(query))
        return give_nothing(query, &query->first, options, result);
    RL_TRY(check_same_outputs(query));
    if (context->report.device == RIDGE_DEVICE_AUTO)
        context->report.reason = "grouping and sorting run on the CPU";
    return rl_run_aside(context, finish_gathering, &(finishing){query, options, result});
}
