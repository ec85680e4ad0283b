/* Placing a batch that is to be grouped or sorted, and taking it through the GPU in slices. */
#include "ops/query/resident.h"

/* Slices are powers of two that divide RL_TERMS_PER_CARRY, and begin at their multiples within the
 * stream. */
static const int64_t most_slice_rows = (int64_t)1 << 28, least_slice_rows = 1 << 10;

/* For each row: as many as take as long, on the CPU and on the GPU. */
static const struct {
    double cpu, gpu;
    const char *path;
} ways[] = {[RL_AGGREGATES] = {80, 200, "hash aggregation"}, /* For each word of a group. */
            [RL_RANKS] = {40, 400, "top-k by a bound"},
            [RL_COLLECTS] = {12000, 6000, "radix sort"}};

enum { LAUNCHES = 40 };

const char *rl_gpu_obstacle(const ridge_query *query, const ridge_table *table) {
    const rl_gathering *g = query->gathering;
    if (g->way == RL_AGGREGATES)
        return rl_can_group_on_gpu(g) ? NULL
                                      : "grouping runs on the CPU for text, DISTINCT, quantiles, "
                                        "wide decimals and many keys";
    if (!rl_can_order_on_gpu(g))
        return "sorting runs on the CPU for text and many keys";
    if (g->way == RL_COLLECTS && (!query->is_whole || table->rows > RL_TERMS_PER_CARRY))
        return "sorting runs on the CPU for a stream, and past 2^30 rows";
    return NULL;
}

ridge_status rl_place_gathering(ridge_query *query, const ridge_table *table,
                                const ridge_query_options *options) {
    ridge_context *context = query->context;
    const rl_gathering *g = query->gathering;
    int64_t read = 0, written = 0;
    for (int64_t i = 0; i < table->column_count; i++)
        read += ridge_query_use(query, table->columns[i].name)
                    ? rl_element_bytes(&table->columns[i])
                    : 0;
    if (g->way != RL_AGGREGATES)
        written = rl_min(table->rows, g->top.wanted) * rl_row_bytes(&g->top.rows);
    const bool stays = table->memory == RIDGE_MEMORY_GPU && options->want & RIDGE_WANT_RESIDENT;
    rl_operand operands[] = {
        {.role = RL_INPUT, .array = {NULL, RIDGE_U8, table->memory, 2, {table->rows, read}}},
        {.role = RL_OUTPUT,
         .array = {NULL,
                   RIDGE_U8,
                   options->into ? options->into->memory
                   : stays       ? RIDGE_MEMORY_GPU
                                 : RIDGE_MEMORY_HOST,
                   1,
                   {written}}}};
    const double scale =
        (double)table->rows * (g->way == RL_AGGREGATES ? g->aggregation.groups.layout.words : 1);
    const bool is_host_batch = !query->is_whole && table->memory != RIDGE_MEMORY_GPU;
    const rl_job job = {
        .operand_count = RL_COUNT(operands),
        operands,
        ways[g->way].gpu * scale,
        .cpu.flops = ways[g->way].cpu * scale,
        .gpu = {.other_launches = LAUNCHES,
                .drawback =
                    is_host_batch
                        ? "the batches of a stream are merged on the CPU, so their rows stay there"
                        : NULL}};
    /* The steps count their own. */
    const double bytes = context->report.bytes, flops = context->report.flops;
    RL_TRY(rl_start(context, &job, 1));
    context->report.bytes = bytes;
    context->report.flops = flops;
    return RIDGE_OK;
}

typedef struct slice {
    rl_resident r;
    rl_found_groups groups;
    rl_rows rows;
    bool is_taken, is_too_large;
} slice;

/* It changes nothing that a failure would have to undo. */
static ridge_status run_kernels(void *argument) {
    slice *s = argument;
    rl_resident *r = &s->r;
    const rl_gathering *g = r->query->gathering;
    if (r->context->call.device != RIDGE_DEVICE_GPU)
        return RIDGE_OK;
    const int64_t count = g->output_count + 1;
    void *block;
    RL_TRY(
        rl_arena_alloc(&r->arena, count * (int64_t)(sizeof(ridge_column) + sizeof(bool)), &block));
    r->columns = block;
    r->is_needed = memset(r->columns + count, 0, (size_t)count);
    const ridge_status status =
        g->way == RL_AGGREGATES ? rl_group_on_gpu(r, &s->groups) : rl_order_on_gpu(r, &s->rows);
    s->is_taken = !status;
    s->is_too_large = status == RIDGE_ERROR_GPU_MEMORY;
    return s->is_too_large ? RIDGE_OK : status;
}

/* The consumer wants all the gathering's columns, of which twins are stored once. */
static ridge_status offer_rows(slice *s) {
    rl_gathering *g = s->r.query->gathering;
    const int64_t count = g->output_count + g->has_indices;
    for (int64_t i = 0; i < count; i++)
        s->r.columns[i] = s->rows.columns[g->places[i]];
    const ridge_table table = rl_table_of(s->r.columns, count, s->rows.count);
    const rl_consumer consumer = rl_top_consumer(&g->top);
    return rl_consume_table(s->r.context, &consumer, &table, s->r.first_row);
}

static ridge_status take_slice(slice *s) {
    rl_resident *r = &s->r;
    rl_gathering *g = r->query->gathering;
    if (g->way == RL_AGGREGATES)
        RL_TRY(rl_admit_rows(&g->aggregation.groups, g->columns, r->first_row));
    r->context->call.device = RIDGE_DEVICE_GPU;
    RL_TRY(rl_run_stateful(r->context, run_kernels, s));
    if (!s->is_taken || (r->result && r->result->is_complete))
        return RIDGE_OK;
    if (g->way == RL_AGGREGATES)
        return rl_merge_found_groups(&g->aggregation.groups, &s->groups, r->first_row);
    if (!g->is_in_order)
        return offer_rows(s);
    g->sorted = s->rows;
    s->rows = (rl_rows){0};
    return RIDGE_OK;
}

ridge_status rl_gather_on_gpu(ridge_query *query, const ridge_table *table,
                              const ridge_query_options *options, ridge_query_result *result,
                              int64_t *done) {
    ridge_context *context = query->context;
    const rl_gathering *g = query->gathering;
    const char *reason = context->report.reason;
    int64_t size = g->way == RL_COLLECTS ? RL_TERMS_PER_CARRY : most_slice_rows;
    while (*done < table->rows) {
        const int64_t first_row = query->rows_read + *done;
        const ridge_table part = rl_slice_table(
            table, *done, rl_min(size - first_row % size, table->rows - *done), query->slice.data);
        context->call.progress_from = (double)*done / (double)table->rows;
        context->call.progress_to = ((double)*done + (double)part.rows / 2) / (double)table->rows;
        slice s = {{context,
                    query,
                    &part,
                    first_row,
                    options,
                    query->is_whole && part.rows == table->rows ? result : NULL,
                    {context}}};
        const ridge_status status = take_slice(&s);
        rl_clear_rows(&s.groups.keys);
        rl_clear_rows(&s.rows);
        rl_arena_clear(&s.r.arena);
        RL_TRY(status);
        if (!s.is_taken && !s.is_too_large)
            return RIDGE_OK;
        context->report.reason = reason;
        if (s.is_taken) {
            *done += part.rows;
            context->report.path = ways[g->way].path;
            continue;
        }
        size = ((int64_t)1 << rl_bits_below((uint64_t)part.rows)) / 2;
        if (g->way == RL_COLLECTS || size < least_slice_rows) {
            context->report.reason = "the GPU's memory is too small to group or sort there";
            break;
        }
    }
    return RIDGE_OK;
}
