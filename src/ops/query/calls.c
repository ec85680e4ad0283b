/* The calls that run a query: their arguments checked, and their results handed over. */
#include "ops/query/query.h"

typedef struct call {
    ridge_query_options options;
    ridge_table table, into;
    ridge_query_result result;
} call;

static const char *flaw_of(const ridge_query *query, const ridge_query_options *options) {
    const bool has_indices = options->indices || options->want & RIDGE_WANT_INDICES;
    const bool is_plain =
        !rl_gathers(query) && query->split.limit == INT64_MAX && !query->split.offset;
    const ridge_array *indices = options->indices;
    if (rl_is_expression(query))
        return "this is an expression, which is for ridge_map";
    if ((unsigned)options->want >= 2 * RIDGE_WANT_RESIDENT)
        return "options->want has an unknown bit";
    if ((unsigned)options->transfer > RIDGE_TRANSFER_MAPPED)
        return "options->transfer is not a ridge_transfer";
    if (has_indices && query->split.is_grouped)
        return "groups have no indices";
    if (indices && (indices->ndim != 1 || indices->type != RIDGE_I64))
        return "indices must be a vector of i64";
    if ((options->mask || options->want & RIDGE_WANT_MASK) && !is_plain)
        return "there is no mask with a reduction, GROUP BY, ORDER BY, LIMIT or OFFSET";
    if (options->keep_places && (!is_plain || has_indices || !options->into))
        return "keep_places needs into, and no indices, reduction, GROUP BY, ORDER BY, LIMIT or "
               "OFFSET";
    return NULL;
}

static ridge_status begin(ridge_query *query, const ridge_query_options *options,
                          ridge_query_result *result, call *c) {
    ridge_context *context = query->context;
    RL_TRY(rl_begin(context, "query"));
    c->result = (ridge_query_result){0};
    RL_TRY(rl_write_sized(context, "result", &c->result, sizeof c->result, result));
    RL_TRY(rl_read_sized(context, "options", &c->options, sizeof c->options, options));
    const char *flaw = flaw_of(query, &c->options);
    if (flaw)
        return RL_REFUSE(context, "%s", flaw);
    if (!c->options.want && !c->options.into && !c->options.indices && !c->options.mask)
        c->options.want = RIDGE_WANT_COLUMNS;
    if (c->options.indices)
        RL_TRY(rl_check_output(context, "indices", c->options.indices));
    if (c->options.into) {
        RL_TRY(rl_read_table(context, "into", c->options.into, true, &c->into));
        c->options.into = &c->into;
    }
    context->call.must_wait = true;
    return RIDGE_OK;
}

static ridge_status begin_batch(ridge_query *query, const ridge_table *table,
                                const ridge_query_options *options, ridge_query_result *result,
                                call *c) {
    RL_TRY(begin(query, options, result, c));
    RL_TRY(rl_read_table(query->context, "table", table, true, &c->table));
    return rl_feed(query, &c->table, &c->options, &c->result);
}

static ridge_status end(ridge_query *query, ridge_status status, const call *c,
                        ridge_query_result *result) {
    status = rl_finish(query->context, status, NULL);
    query->is_streaming &= !status;
    if (status)
        return status;
    return rl_write_sized(query->context, "result", &c->result, sizeof c->result, result);
}

ridge_status ridge_query_feed(ridge_query *query, const ridge_table *batch,
                              ridge_query_result *result, const ridge_query_options *options) {
    if (!query)
        return RIDGE_ERROR_ARGUMENT;
    call c;
    return end(query, begin_batch(query, batch, options, result, &c), &c, result);
}

ridge_status ridge_query_finish(ridge_query *query, ridge_query_result *result,
                                const ridge_query_options *options) {
    if (!query)
        return RIDGE_ERROR_ARGUMENT;
    call c;
    const ridge_status status = begin(query, options, result, &c);
    return end(query, status ? status : rl_finish_stream(query, &c.options, &c.result), &c, result);
}

ridge_status ridge_query_run(ridge_query *query, const ridge_table *table,
                             ridge_query_result *result, const ridge_query_options *options) {
    if (!query)
        return RIDGE_ERROR_ARGUMENT;
    call c;
    query->is_streaming = false;
    query->is_whole = true;
    ridge_status status = begin_batch(query, table, options, result, &c);
    if (!status && rl_gathers(query) && !c.result.is_complete)
        status = rl_finish_stream(query, &c.options, &c.result);
    query->is_streaming = query->is_whole = false;
    return end(query, status, &c, result);
}
