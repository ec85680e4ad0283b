/* Taking a batch into groups, or towards a sort. On the CPU the first pass hands its rows straight
 * to a consumer. If it runs on the GPU, which cannot do the rest, they come to the host in slices.
 */
#include "ops/query/gathering.h"

#include <stdio.h>

/* It divides RL_TERMS_PER_CARRY, and slices begin at its multiples within the stream. */
static const int64_t slice_rows = (int64_t)1 << 20;

/* ---- Starting ---- */

static bool folds(const ridge_query *query) {
    const rl_split *split = &query->split;
    bool can_fold = !rl_key_count(query);
    for (int i = 0; i < split->reduction_count && can_fold; i++)
        can_fold = split->calls[i]->form == RL_OF_ALL && split->reductions[i] <= RL_REDUCE_MAX &&
                   rl_can_fold(&query->first.outputs[i], split->reductions[i]);
    return can_fold;
}

static void start_grouping(ridge_query *query) {
    rl_gathering *g = query->gathering;
    const rl_split *split = &query->split;
    double *fractions = RL_TAKE(&g->arena, double, split->reduction_count);
    for (int i = 0; i < split->reduction_count; i++)
        if (split->reductions[i] == RL_REDUCE_QUANTILE)
            fractions[i] = rl_fraction_of(query, split->calls[i]);
    g->grouping = (rl_grouping){g->columns, rl_key_count(query), split->reduction_count,
                                split->calls, fractions};
    g->way = folds(query) ? RL_FOLDS : RL_AGGREGATES;
    if (g->way == RL_FOLDS)
        g->totals = RL_TAKE(&g->arena, rl_total, split->reduction_count);
    else
        rl_check_in_attempt(&g->arena,
                            rl_start_aggregation(query->context, &g->aggregation, &g->grouping));
}

static void start_sorting(ridge_query *query) {
    rl_gathering *g = query->gathering;
    const rl_items *order = &query->split.order;
    const int64_t *sources = query->first.sources, first_key = g->output_count - order->count;
    int *picks = RL_TAKE(&g->arena, int, g->output_count + 2), stored = 0;
    int *key_columns = RL_TAKE(&g->arena, int, order->count + 1);
    g->places = RL_TAKE(&g->arena, int, g->output_count + 1);
    for (int i = 0; i < g->output_count + g->has_indices; i++) {
        int twin = i >= first_key && i < g->output_count && sources[i] >= 0 ? 0 : i;
        while (twin < i && sources[twin] != sources[i])
            twin++;
        g->places[i] = twin < i ? g->places[twin] : stored;
        if (twin == i)
            picks[stored++] = i;
    }
    g->top = (rl_top){.picks = picks,
                      .keys = RL_TAKE(&g->arena, rl_sort_key, order->count + 1),
                      .key_columns = key_columns,
                      .key_count = order->count,
                      .wanted = rl_rows_wanted(&query->split)};
    for (int i = 0; i < order->count; i++) {
        key_columns[i] = g->places[first_key + i];
        g->top.keys[i].descends = order->at[i].descends;
        g->top.keys[i].nulls_first = order->at[i].nulls_first;
    }
    g->way = g->top.wanted < INT64_MAX ? RL_RANKS : RL_COLLECTS;
    if (g->way == RL_RANKS) {
        key_columns[g->top.key_count++] = stored;
        picks[stored++] = RL_SEQUENCE;
    }
    rl_check_in_attempt(&g->arena,
                        rl_start_rows(query->context, &g->top.rows, g->columns, picks, stored));
}

static void start(void *argument) {
    ridge_query *query = argument;
    rl_gathering *g = query->gathering;
    g->output_count = query->first.output_count;
    g->columns = RL_TAKE(&g->arena, ridge_column, g->output_count + 1);
    for (int64_t i = 0; i < g->output_count; i++)
        rl_check_in_attempt(&g->arena,
                            rl_keep_type(&g->arena, &query->first.columns[i], &g->columns[i]));
    g->columns[g->output_count] = rl_column_of_kind("indices", RL_INTEGER);
    (query->split.is_grouped ? start_grouping : start_sorting)(query);
    g->is_witnessed = query->context->settings.verify && g->way != RL_FOLDS;
    if (g->is_witnessed)
        rl_check_in_attempt(&g->arena, rl_start_rows(query->context, &g->witness, g->columns, NULL,
                                                     g->output_count + g->has_indices));
}

ridge_status rl_start_gathering(ridge_query *query, bool with_indices) {
    void *block;
    RL_TRY(rl_host_alloc(query->context, sizeof(rl_gathering), &block));
    rl_gathering *g = query->gathering = block;
    *g = (rl_gathering){{query->context}, .has_indices = with_indices};
    rl_init_copying_pass(&g->copying, query->context);
    return rl_attempt(&g->arena, start, query);
}

void rl_stop_gathering(ridge_query *query) {
    rl_gathering *g = query->gathering;
    if (!g)
        return;
    rl_rows *const rows[] = {&g->top.rows, &g->witness, &g->groups, &g->distinct, &g->sorted};
    for (int i = 0; i < RL_COUNT(rows); i++)
        rl_clear_rows(rows[i]);
    rl_clear_aggregation(&g->aggregation);
    rl_clear_aggregation(&g->deduplication);
    rl_free_results(query->context, &g->computed);
    rl_forget_pass(&g->copying);
    rl_arena_clear(&g->arena);
    rl_host_free(query->context, g);
    query->gathering = NULL;
}

ridge_status rl_check_same_outputs(const ridge_query *query) {
    const rl_pass *first = &query->first;
    const rl_gathering *g = query->gathering;
    bool are_same = first->output_count == g->output_count;
    for (int64_t i = 0; i < first->output_count && are_same; i++) {
        are_same = rl_same_type(&first->columns[i], &g->columns[i]);
        if (!are_same && rl_is_category(g->columns[i].logical))
            return RL_REFUSE(query->context, "the ordered categories of this batch differ from the "
                                             "first one's; give all the batches one dictionary");
    }
    if (!are_same)
        return RL_REFUSE(query->context, "the columns of this batch differ from the first one's");
    return RIDGE_OK;
}

/* ---- Batches ---- */

/* Some rows of a batch. */
typedef struct part {
    ridge_query *query;
    const ridge_table *table;
    int64_t first_row; /* Within the stream. */
    ridge_transfer transfer;
} part;

static rl_consumer consumer_of(rl_gathering *g) {
    return g->way == RL_RANKS ? rl_top_consumer(&g->top) : rl_aggregation_consumer(&g->aggregation);
}

/* The pass writes the rows where they will wait for the sort. */
static ridge_status collect(const part *p) {
    ridge_query *query = p->query;
    rl_gathering *g = query->gathering;
    rl_rows *rows = &g->top.rows;
    const int64_t first = rows->count;
    RL_TRY(rl_check_sort_fits(rows, first));
    RL_TRY(rl_reserve_rows(rows, p->table->rows, g->columns, g->top.picks));
    RL_TRY(rl_reserve(query->context, &query->described,
                      rows->column_count * (int64_t)sizeof(rl_target)));
    rl_target *targets = query->described.data;
    for (int64_t i = 0; i < rows->column_count; i++)
        targets[i] =
            (rl_target){rl_column_from(&rows->columns[i], first), RIDGE_MEMORY_HOST,
                        g->top.picks[i] < g->output_count ? g->top.picks[i] : RL_TAKES_INDEX};
    const rl_request request = {
        p->table,  p->first_row,           targets, (int)rows->column_count, p->table->rows,
        INT64_MAX, .transfer = p->transfer};
    int64_t kept;
    RL_TRY(rl_run_pass(&query->first, &request, &kept));
    rows->count += kept;
    return rl_own_text(rows, first);
}

static ridge_status write_to_host(const part *p, ridge_table *kept) {
    ridge_query *query = p->query;
    rl_gathering *g = query->gathering;
    rl_results *results = &query->results;
    const ridge_query_options options = {.want = RIDGE_WANT_COLUMNS |
                                                 (g->has_indices ? RIDGE_WANT_INDICES : 0),
                                         .transfer = p->transfer};
    rl_request request = {.table = p->table, .first_row = p->first_row, .limit = INT64_MAX};
    RL_TRY(rl_bind_results(results, &query->first, g->output_count, &options, RIDGE_MEMORY_HOST,
                           &request));
    RL_TRY(rl_run_pass(&query->first, &request, &results->table.rows));
    *kept = results->table;
    if (g->has_indices)
        results->columns[kept->column_count++] = results->targets[g->output_count].column;
    return RIDGE_OK;
}

static ridge_status witness(const part *p) {
    ridge_table kept;
    p->query->context->call.progress_from = p->query->context->call.progress_to = 0;
    RL_TRY(write_to_host(p, &kept));
    return rl_append_rows(&p->query->gathering->witness, &kept, NULL);
}

static ridge_status stage(const part *p) {
    ridge_table kept;
    RL_TRY(write_to_host(p, &kept));
    const rl_consumer consumer = consumer_of(p->query->gathering);
    return rl_consume_table(p->query->context, &consumer, &kept, p->first_row);
}

static ridge_status fuse(const part *p) {
    rl_gathering *g = p->query->gathering;
    const rl_consumer consumer = consumer_of(g);
    return rl_consume_pass(&consumer, &p->query->first, p->table, p->first_row, g->has_indices);
}

/* The rows from `first` to `end`, of which `before` count as done. */
static ridge_status take_part(const part *whole, ridge_status (*take)(const part *), int64_t first,
                              int64_t end, int64_t before) {
    ridge_query *query = whole->query;
    rl_call *call = &query->context->call;
    const ridge_table slice = rl_slice_table(whole->table, first, end - first, query->slice.data);
    call->progress_from = (double)before / (double)whole->table->rows;
    call->progress_to = (double)(before + slice.rows) / (double)whole->table->rows;
    return take(&(part){query, &slice, whole->first_row + first, whole->transfer});
}

static ridge_status take_slices(const part *whole, ridge_status (*take)(const part *)) {
    for (int64_t first = 0, end; first < whole->table->rows; first = end) {
        end = rl_min(first + slice_rows - (whole->first_row + first) % slice_rows,
                     whole->table->rows);
        RL_TRY(take_part(whole, take, first, end, first));
    }
    return RIDGE_OK;
}

/* Where the best rows come last, as the latest of a log do, each would beat all before it. So the
 * end of the batch goes first. An overflow there is the lowest only if the rest has none. */
static ridge_status rank(const part *whole) {
    const int64_t rows = whole->table->rows, tail = rl_first_round(&whole->query->gathering->top);
    if (rows < 4 * tail)
        return fuse(whole);
    const ridge_status status = take_part(whole, fuse, rows - tail, rows, 0);
    if (status)
        return status == RIDGE_ERROR_DATA ? fuse(whole) : status;
    return take_part(whole, fuse, 0, rows - tail, tail);
}

static ridge_status gather_on_cpu(const part *whole) {
    ridge_query *query = whole->query;
    rl_gathering *g = query->gathering;
    if (g->way == RL_COLLECTS && query->first.keep == RL_ALWAYS) {
        RL_TRY(rl_check_sort_fits(&g->top.rows, g->top.rows.count + whole->table->rows));
        RL_TRY(rl_reserve_rows(&g->top.rows, whole->table->rows, g->columns, g->top.picks));
    }
    if (g->way == RL_COLLECTS)
        return take_slices(whole, collect);
    if (rl_needs_gpu(query->context) || whole->table->memory == RIDGE_MEMORY_GPU ||
        rl_gpu_is_captured(query->context))
        return take_slices(whole, stage);
    return (g->way == RL_RANKS ? rank : fuse)(whole);
}

/* Where the GPU has run the first pass alone, the report says why. */
static void explain(ridge_context *context, const char *obstacle) {
    if (context->report.device != RIDGE_DEVICE_GPU) {
        if (!context->settings.device && context->report.reason != context->reason)
            context->report.reason = obstacle;
        return;
    }
    char reason[RL_MESSAGE_BYTES];
    snprintf(reason, sizeof reason, "%s", context->report.reason);
    snprintf(context->reason, sizeof context->reason, "%s; %s", reason, obstacle);
    context->report.reason = context->reason;
}

static ridge_status place_and_gather(const part *whole, const ridge_query_options *options,
                                     ridge_query_result *result) {
    ridge_query *query = whole->query;
    ridge_context *context = query->context;
    const ridge_table *table = whole->table;
    const char *obstacle = rl_gpu_obstacle(query, table);
    int64_t done = 0;
    if (!obstacle && table->rows && !rl_gpu_is_captured(context)) {
        RL_TRY(rl_place_gathering(query, table, options));
        if (context->call.device == RIDGE_DEVICE_GPU)
            RL_TRY(rl_gather_on_gpu(query, table, options, result, &done));
        if (done == table->rows)
            return RIDGE_OK;
        obstacle = context->report.reason;
    }
    const ridge_table rest = rl_slice_table(
        table, done, table->rows - done, (ridge_column *)query->slice.data + table->column_count);
    RL_TRY(gather_on_cpu(&(part){query, &rest, whole->first_row + done, whole->transfer}));
    if (obstacle == context->reason)
        context->report.reason = obstacle;
    else if (obstacle)
        explain(context, obstacle);
    return RIDGE_OK;
}

ridge_status rl_gather(ridge_query *query, const ridge_table *table,
                       const ridge_query_options *options, ridge_query_result *result) {
    ridge_context *context = query->context;
    rl_gathering *g = query->gathering;
    if (g->way == RL_FOLDS) {
        const rl_request request = {table,
                                    query->rows_read,
                                    .capacity = INT64_MAX,
                                    .limit = INT64_MAX,
                                    .transfer = options->transfer,
                                    .reductions = query->split.reductions,
                                    .totals = g->totals};
        int64_t kept;
        return rl_run_pass(&query->first, &request, &kept);
    }
    RL_TRY(rl_reserve(context, &query->slice,
                      2 * table->column_count * (int64_t)sizeof(ridge_column)));
    for (int64_t i = 0; i < g->output_count; i++)
        g->columns[i].nulls = query->first.columns[i].nulls;
    const part whole = {query, table, query->rows_read, options->transfer};
    g->is_witnessed &= context->settings.verify != 0;
    if (g->is_witnessed)
        RL_TRY(take_slices(&whole, witness));
    return place_and_gather(&whole, options, result);
}
