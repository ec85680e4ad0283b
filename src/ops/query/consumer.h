/* What a pass's rows go into, to be grouped or ranked. The rows come in rounds. Within a round,
 * every thread gives blocks to the sink, which has all the memory that it could need. Between
 * rounds the calling thread allocates, since the context's allocator need not serve any other. */
#ifndef RL_OPS_QUERY_CONSUMER_H
#define RL_OPS_QUERY_CONSUMER_H

#include "ops/query/rows.h"

typedef struct rl_consumer {
    rl_sink sink;
    bool takes_views; /* All text comes as RIDGE_FORM_TEXT. */
    /* Makes room for *rows rows from the stream's `first_row` on, or lowers their number. `columns`
     * say which can be NULL. */
    ridge_status (*begin)(void *state, const ridge_column *columns, int64_t first_row,
                          int64_t *rows);
    /* Afterwards it no longer points at the round's text. */
    ridge_status (*end)(void *state);
} rl_consumer;

/* Gives it the outputs of a pass that is typed for a host table, and then their indices if they
 * are wanted. The call's device is not bound to be the GPU. */
ridge_status rl_consume_pass(const rl_consumer *consumer, rl_pass *pass, const ridge_table *table,
                             int64_t first_row, bool with_indices);

/* Gives it a host table's columns, in a minor step. */
ridge_status rl_consume_table(ridge_context *context, const rl_consumer *consumer,
                              const ridge_table *table, int64_t first_row);

#endif
