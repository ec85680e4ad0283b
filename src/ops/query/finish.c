/* The result of a query that gathers, on the CPU: the groups, what is computed from them, DISTINCT,
 * the order, and LIMIT. */
#include "ops/query/gathering.h"

typedef struct finishing {
    ridge_query *query;
    rl_gathering *g;
    const ridge_query_options *options;
    ridge_query_result *result;
    const rl_pass *last;
    int64_t visible; /* The result's columns, which come first at every step. */
} finishing;

static ridge_status take_columns(rl_gathering *g, int64_t count, ridge_column **columns) {
    void *block;
    RL_TRY(rl_arena_alloc(&g->arena, count * (int64_t)sizeof **columns, &block));
    *columns = block;
    return RIDGE_OK;
}

static ridge_status write_totals(rl_gathering *g) {
    RL_TRY(rl_start_group_rows(&g->arena, &g->grouping, 1, &g->groups));
    for (int i = 0; i < g->grouping.reduction_count; i++) {
        const ridge_column *column = &g->groups.columns[i];
        if (column->nulls)
            *column->nulls = !g->totals[i].count;
        if (!rl_write_total(&g->totals[i], g->grouping.calls[i]->detail, &g->columns[i], column, 0))
            return rl_refuse_total(g->arena.context, column);
    }
    return RIDGE_OK;
}

static ridge_status deduplicate(const finishing *f, ridge_table *table) {
    ridge_context *context = f->query->context;
    rl_gathering *g = f->g;
    const ridge_table given = *table;
    const rl_grouping grouping = {given.columns, (int)given.column_count};
    RL_TRY(rl_start_aggregation(context, &g->deduplication, &grouping));
    const rl_consumer consumer = rl_aggregation_consumer(&g->deduplication);
    RL_TRY(rl_consume_table(context, &consumer, &given, 0));
    RL_TRY(rl_finish_aggregation(&g->deduplication, &g->distinct));
    *table = rl_table_of_rows(&g->distinct);
    return context->settings.verify ? rl_check_groups(context, &grouping, &given, table) : RIDGE_OK;
}

static ridge_status decode_keys(const ridge_query *query, rl_rows *groups) {
    for (int i = 0; i < rl_key_count(query); i++) {
        const rl_code_book *book = rl_book_of_key(query, i);
        ridge_column *column = &groups->columns[i];
        if (!book)
            continue;
        void *block;
        RL_TRY(rl_host_alloc(query->context, groups->count * (int64_t)sizeof(ridge_text), &block));
        uint32_t *codes = column->data;
        *column =
            (ridge_column){column->name, RIDGE_FORM_TEXT, .data = block, .nulls = column->nulls};
        ridge_status status = RIDGE_OK;
        for (int64_t row = 0; row < groups->count && !status; row++) {
            ((ridge_text *)block)[row] =
                column->nulls[row] ? (ridge_text){"", 0} : book->texts[codes[row]];
            status = rl_poll_at(query->context, row, RL_ROWS_PER_POLL);
        }
        rl_host_free(query->context, codes);
        RL_TRY(status);
    }
    return RIDGE_OK;
}

ridge_status rl_blame_groups(ridge_context *context, ridge_status status) {
    if (status == RIDGE_ERROR_DATA && context->report.failed_row >= 0)
        return RL_FAIL(context, status, "integer overflow in what is computed from a group");
    return status;
}

/* One that only picks columns need not copy them. */
static ridge_status run_second_pass(ridge_query *query, const ridge_table *groups,
                                    ridge_table *table) {
    rl_pass *pass = &query->second;
    rl_results *computed = &query->gathering->computed;
    ridge_column *columns;
    RL_TRY(take_columns(query->gathering, pass->output_count, &columns));
    *table = rl_table_of(columns, pass->output_count, groups->rows);
    bool only_picks = pass->keep == RL_ALWAYS;
    for (int64_t i = 0; i < pass->output_count && only_picks; i++) {
        only_picks = pass->outputs[i].source;
        columns[i] = groups->columns[rl_max(pass->outputs[i].source - 1, 0)];
        columns[i].name = pass->columns[i].name;
    }
    if (only_picks)
        return RIDGE_OK;
    rl_request request = {.table = groups, .limit = INT64_MAX};
    RL_TRY(rl_bind_results(computed, pass, pass->output_count,
                           &(ridge_query_options){.want = RIDGE_WANT_COLUMNS}, RIDGE_MEMORY_HOST,
                           &request));
    const ridge_status status = rl_run_pass(pass, &request, &computed->table.rows);
    *table = computed->table;
    return rl_blame_groups(query->context, status);
}

/* Gives the second pass's outputs. */
static ridge_status compute_from_groups(const finishing *f, ridge_table *table) {
    ridge_query *query = f->query;
    rl_gathering *g = f->g;
    if (!g->has_groups)
        RL_TRY(g->way == RL_FOLDS ? write_totals(g)
                                  : rl_finish_aggregation(&g->aggregation, &g->groups));
    const ridge_table groups = rl_table_of_rows(&g->groups), rows = rl_table_of_rows(&g->witness);
    if (g->is_witnessed)
        RL_TRY(rl_check_groups(query->context, &g->grouping, &rows, &groups));
    RL_TRY(decode_keys(query, &g->groups));
    RL_TRY(run_second_pass(query, &groups, table));
    return query->split.deduplicates ? deduplicate(f, table) : RIDGE_OK;
}

/* The result's columns among those that are stored: the visible ones, and then any indices. */
static ridge_status pick_result(const finishing *f, const ridge_column *stored, int64_t rows,
                                ridge_table *table) {
    rl_gathering *g = f->g;
    const rl_split *split = &f->query->split;
    const int64_t first = rl_min(split->offset, rows), count = f->visible + g->has_indices;
    ridge_column *columns;
    RL_TRY(take_columns(g, count, &columns));
    for (int64_t i = 0; i < count; i++)
        columns[i] =
            rl_column_from(&stored[i < f->visible ? i : g->places[g->output_count]], first);
    *table = rl_table_of(columns, count, rl_min(rows - first, split->limit));
    return RIDGE_OK;
}

/* Sorts as far as LIMIT asks. The keys are set, and g->sorted gets the first `count` columns. */
static ridge_status sort_first_rows(const finishing *f, const ridge_table *given, int64_t count,
                                    const rl_sort_key *keys, int64_t key_count,
                                    ridge_table *table) {
    ridge_context *context = f->query->context;
    rl_rows *sorted = &f->g->sorted;
    const int64_t rows = rl_min(given->rows, rl_rows_wanted(&f->query->split));
    RL_TRY(rl_start_rows(context, sorted, given->columns, NULL, count));
    RL_TRY(rl_reserve_rows(sorted, rows, given->columns, NULL));
    rl_ranked *order;
    ridge_status status = rl_sort(context, keys, key_count, given->rows, rows, &order);
    if (!status)
        status = rl_take_rows(context, given->columns, sorted->columns, count, order, rows);
    rl_host_free(context, order);
    return status ? status : pick_result(f, sorted->columns, rows, table);
}

static ridge_status check_order(const finishing *f, const ridge_table *all,
                                const ridge_table *table) {
    const rl_split *split = &f->query->split;
    return rl_check_order(f->query->context, all, f->visible, &split->order, split->offset,
                          split->limit, table);
}

static ridge_status finish_groups(const finishing *f, ridge_table *table) {
    const rl_items *order = &f->query->split.order;
    ridge_table all;
    RL_TRY(compute_from_groups(f, &all));
    if (!order->count)
        return pick_result(f, all.columns, all.rows, table);
    void *block;
    RL_TRY(rl_arena_alloc(&f->g->arena, order->count * (int64_t)sizeof(rl_sort_key), &block));
    rl_sort_key *keys = block;
    for (int64_t i = 0; i < order->count; i++)
        keys[i] = (rl_sort_key){all.columns[f->visible + i], order->at[i].descends,
                                order->at[i].nulls_first};
    RL_TRY(sort_first_rows(f, &all, f->visible, keys, order->count, table));
    return f->query->context->settings.verify ? check_order(f, &all, table) : RIDGE_OK;
}

ridge_status rl_can_sort_into(ridge_query *query, const ridge_table *rows, const ridge_table *into,
                              bool *can) {
    *can = into && into->memory == rows->memory && into->column_count == rows->column_count &&
           rows->rows <= into->rows;
    if (!*can)
        return RIDGE_OK;
    rl_results *results = &query->results;
    RL_TRY(rl_bind_results(results, &query->first, rows->column_count,
                           &(ridge_query_options){.into = into}, rows->memory,
                           &(rl_request){.table = &(ridge_table){.rows = rows->rows}}));
    for (int64_t i = 0; i < rows->column_count; i++) {
        const ridge_column *from = &rows->columns[i], *to = &into->columns[i];
        *can &= results->targets[i].takes == i && rl_same_element(from, to) &&
                rl_stride(to) == rl_element_bytes(to) && (to->nulls || !from->nulls);
    }
    return RIDGE_OK;
}

/* Where *is_placed, the visible columns are in the caller's table already. */
static ridge_status sort_all_rows(const finishing *f, ridge_table *table, bool *is_placed) {
    rl_gathering *g = f->g;
    const rl_rows *rows = &g->top.rows;
    RL_TRY(rl_check_sort_fits(rows, rows->count));
    const ridge_table visible = rl_table_of(rows->columns, f->visible, rows->count);
    if (!f->query->split.offset)
        RL_TRY(rl_can_sort_into(f->query, &visible, f->options->into, is_placed));
    const int64_t placed = *is_placed ? f->visible : 0;
    RL_TRY(rl_start_rows(rows->context, &g->sorted, rows->columns + placed, NULL,
                         rows->column_count - placed));
    RL_TRY(rl_reserve_rows(&g->sorted, rows->count, rows->columns + placed, NULL));
    ridge_column *to;
    RL_TRY(take_columns(g, rows->column_count, &to));
    for (int64_t i = 0; i < rows->column_count; i++)
        to[i] = i < placed ? f->options->into->columns[i] : g->sorted.columns[i - placed];
    RL_TRY(rl_sort_table(rows, to, g->top.keys, g->top.key_columns, g->top.key_count));
    return pick_result(f, to, rows->count, table);
}

static ridge_status finish_rows(const finishing *f, ridge_table *table, bool *is_placed) {
    rl_gathering *g = f->g;
    rl_top *top = &g->top;
    RL_TRY(rl_reserve_rows(&top->rows, 0, g->columns, top->picks));
    rl_point_keys_at_rows(top);
    const ridge_table kept = rl_table_of_rows(&top->rows), all = rl_table_of_rows(&g->witness);
    RL_TRY(g->is_in_order          ? pick_result(f, g->sorted.columns, g->sorted.count, table)
           : g->way == RL_COLLECTS ? sort_all_rows(f, table, is_placed)
                                   : sort_first_rows(f, &kept, kept.column_count - 1, top->keys,
                                                     top->key_count, table));
    return g->is_witnessed ? check_order(f, &all, table) : RIDGE_OK;
}

static ridge_status deliver(const finishing *f, ridge_table table, bool is_placed) {
    ridge_query *query = f->query;
    const ridge_query_options *options = f->options;
    rl_results *results = &query->results;
    ridge_column *columns = (ridge_column *)table.columns;
    RL_TRY(rl_give_nothing(query, f->last, options, f->result));
    for (int64_t i = 0; i < f->visible && !is_placed; i++)
        if (columns[i].nulls && !f->last->columns[i].nulls &&
            !memchr(columns[i].nulls, 1, (size_t)table.rows))
            columns[i].nulls = NULL;
    table.column_count = f->visible;
    if (options->into && !is_placed)
        RL_TRY(rl_copy_table(query->context, &table, options->into));
    for (int64_t i = 0; i < f->visible && results->table.size && !options->into; i++)
        if (results->columns[i].data)
            results->columns[i] = columns[i];
    if (f->g->has_indices)
        results->indices = options->indices ? options->indices->data : columns[f->visible].data;
    if (options->indices) {
        const ridge_array *to = options->indices;
        const ridge_column column = {"indices", .type = RIDGE_I64, to->data, to->strides[0]};
        const ridge_table from = rl_table_of(&columns[f->visible], 1, table.rows);
        RL_TRY(rl_copy_table(query->context, &from,
                             &(ridge_table){sizeof from, to->shape[0], 1, &column, to->memory}));
    }
    rl_fill_result(query, table.rows, f->result);
    return RIDGE_OK;
}

static ridge_status finish(void *argument) {
    const finishing *f = argument;
    ridge_table table;
    bool is_placed = false;
    RL_TRY(f->query->split.is_grouped ? finish_groups(f, &table)
                                      : finish_rows(f, &table, &is_placed));
    rl_clear_rows(&f->g->witness);
    return deliver(f, table, is_placed);
}

ridge_status rl_finish_gathering(ridge_query *query, const ridge_query_options *options,
                                 ridge_query_result *result) {
    ridge_context *context = query->context;
    const rl_pass *last = query->split.is_grouped ? &query->second : &query->first;
    if (!query->gathering->has_indices && (options->indices || options->want & RIDGE_WANT_INDICES))
        return RL_REFUSE(context, "indices must be wanted from the first batch on");
    if (context->report.device == RIDGE_DEVICE_AUTO)
        context->report.reason = "the groups or the order are completed on the CPU";
    return rl_run_aside(context, finish,
                        &(finishing){query, query->gathering, options, result, last,
                                     last->output_count - query->split.order.count});
}
