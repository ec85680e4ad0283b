#include "ops/query/consumer.h"

typedef struct consuming {
    const rl_consumer *consumer;
    rl_pass *pass;
    const ridge_table *table;
    int64_t first_row;
    bool with_indices;
} consuming;

static ridge_status run_rounds(const consuming *c, rl_target *targets, ridge_column *outputs,
                               ridge_column *inputs) {
    const rl_consumer *consumer = c->consumer;
    rl_pass *pass = c->pass;
    rl_call *call = &pass->context->call;
    const int count = (int)pass->output_count + c->with_indices;
    for (int i = 0; i < count; i++) {
        const bool is_index = i == pass->output_count;
        outputs[i] = is_index ? rl_column_of_kind("indices", RL_INTEGER) : pass->columns[i];
        if (consumer->takes_views && rl_kind_of(&outputs[i]) == RL_TEXT)
            outputs[i].form = RIDGE_FORM_TEXT;
        targets[i] = (rl_target){outputs[i], .takes = is_index ? RL_TAKES_INDEX : i};
    }
    const double from = call->progress_from, share = call->progress_to - from;
    for (int64_t done = 0, rows, kept; done < c->table->rows; done += rows) {
        rows = c->table->rows - done;
        call->progress_to = call->progress_from;
        RL_TRY(consumer->begin(consumer->sink.state, outputs, c->first_row + done, &rows));
        const ridge_table slice = rl_slice_table(c->table, done, rows, inputs);
        const rl_request request = {&slice,    c->first_row + done,    targets, count, INT64_MAX,
                                    INT64_MAX, .sink = &consumer->sink};
        call->progress_to = from + share * (double)(done + rows) / (double)c->table->rows;
        RL_TRY(rl_run_pass(pass, &request, &kept));
        call->progress_from = call->progress_to;
        RL_TRY(consumer->end(consumer->sink.state));
    }
    return RIDGE_OK;
}

static ridge_status consume(void *argument) {
    const consuming *c = argument;
    const int64_t count = c->pass->output_count + 1;
    void *block;
    RL_TRY(rl_host_alloc(c->pass->context,
                         count * (int64_t)sizeof(rl_target) +
                             (count + c->table->column_count) * (int64_t)sizeof(ridge_column),
                         &block));
    ridge_column *columns = (ridge_column *)((rl_target *)block + count);
    const ridge_status status = run_rounds(c, block, columns, columns + count);
    rl_host_free(c->pass->context, block);
    return status;
}

ridge_status rl_consume_pass(const rl_consumer *consumer, rl_pass *pass, const ridge_table *table,
                             int64_t first_row, bool with_indices) {
    return consume(&(consuming){consumer, pass, table, first_row, with_indices});
}

ridge_status rl_consume_table(ridge_context *context, const rl_consumer *consumer,
                              const ridge_table *table, int64_t first_row) {
    rl_pass pass;
    rl_init_copying_pass(&pass, context);
    ridge_status status = rl_type_pass(&pass, table);
    if (!status)
        status = rl_run_aside(context, consume, &(consuming){consumer, &pass, table, first_row});
    rl_forget_pass(&pass);
    return status;
}
