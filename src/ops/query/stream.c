/* Running a query over batches. One table is a stream of one batch. */
#include "ops/query/gathering.h"

/* The rows that OFFSET skips are found in slices of this many. */
static const int64_t skipped_slice_rows = (int64_t)1 << 22;

void ridge_query_reset(ridge_query *query) {
    if (!query)
        return;
    query->is_streaming = false;
    query->rows_read = query->rows_skipped = query->rows_given = 0;
    rl_stop_gathering(query);
    rl_arena_clear(&query->first.derived);
    rl_arena_clear(&query->second.derived);
}

void rl_fill_result(ridge_query *query, int64_t rows, ridge_query_result *result) {
    rl_results *results = &query->results;
    results->table.rows = rows;
    result->rows = rows;
    result->table = results->table.size ? &results->table : NULL;
    result->indices = results->indices;
    result->mask = results->mask;
}

ridge_status rl_give_nothing(ridge_query *query, const rl_pass *last,
                             const ridge_query_options *options, ridge_query_result *result) {
    rl_request request = {.table = &(ridge_table){0}};
    const ridge_query_options wanted = {.want = options->want, .into = options->into};
    RL_TRY(rl_bind_results(&query->results, last, last->output_count - query->split.order.count,
                           &wanted, RIDGE_MEMORY_HOST, &request));
    rl_fill_result(query, 0, result);
    return RIDGE_OK;
}

/* Finds the batch's first row after those that OFFSET skips. */
static ridge_status skip(ridge_query *query, const ridge_table *table, int64_t *first) {
    const int64_t offset = query->split.offset;
    if (query->first.keep == RL_ALWAYS) {
        *first = rl_min(offset - query->rows_skipped, table->rows);
        query->rows_skipped += *first;
        return RIDGE_OK;
    }
    for (*first = 0; *first < table->rows && query->rows_skipped < offset;) {
        const ridge_table slice = rl_slice_table(
            table, *first, rl_min(skipped_slice_rows, table->rows - *first), query->slice.data);
        rl_request request = {&slice, query->rows_read + *first,
                              .limit = offset - query->rows_skipped};
        int64_t kept;
        RL_TRY(rl_bind_results(&query->results, &query->first, 0,
                               &(ridge_query_options){.want = RIDGE_WANT_INDICES},
                               RIDGE_MEMORY_HOST, &request));
        query->context->call.progress_to = 0;
        RL_TRY(rl_run_pass(&query->first, &request, &kept));
        query->context->call.progress_to = 1;
        query->rows_skipped += kept;
        *first = kept == request.limit ? query->results.indices[kept - 1] + 1 - query->rows_read
                                       : *first + slice.rows;
    }
    return RIDGE_OK;
}

static ridge_status pass_on(ridge_query *query, const ridge_table *table,
                            const ridge_query_options *options, ridge_query_result *result) {
    const int64_t limit = query->split.limit;
    int64_t first = 0;
    ridge_table rest;
    if (query->rows_skipped < query->split.offset) {
        RL_TRY(rl_reserve(query->context, &query->slice,
                          table->column_count * (int64_t)sizeof(ridge_column)));
        RL_TRY(skip(query, table, &first));
        rest = rl_slice_table(table, first, table->rows - first, query->slice.data);
        table = &rest;
    }
    rl_request request = {.table = table,
                          .first_row = query->rows_read + first,
                          .limit = limit == INT64_MAX ? limit : limit - query->rows_given};
    RL_TRY(rl_bind_results(&query->results, &query->first, query->first.output_count, options,
                           table->memory == RIDGE_MEMORY_GPU ? table->memory : RIDGE_MEMORY_HOST,
                           &request));
    int64_t kept;
    RL_TRY(rl_run_pass(&query->first, &request, &kept));
    query->rows_given += kept;
    rl_fill_result(query, kept, result);
    if (options->keep_places)
        query->results.table.rows = table->rows;
    result->is_complete = query->rows_given == limit;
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
        const bool has_indices = options->indices || options->want & RIDGE_WANT_INDICES;
        RL_TRY(query->is_streaming ? rl_check_same_outputs(query)
                                   : rl_start_gathering(query, has_indices));
        RL_TRY(rl_gather(query, table, options, result));
        if (!result->is_complete)
            RL_TRY(rl_give_nothing(query, last, options, result));
    }
    query->is_streaming = true;
    query->rows_read += table->rows;
    return RIDGE_OK;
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
        return rl_give_nothing(query, &query->first, options, result);
    RL_TRY(rl_check_same_outputs(query));
    return rl_finish_gathering(query, options, result);
}
