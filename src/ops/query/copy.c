/* Copying a table is the query GET ALL, with the caller's memory for its result. */
#include "ops/query/query.h"

#include <inttypes.h>

ridge_status rl_copy_table(ridge_context *context, const ridge_table *source,
                           const ridge_table *target) {
    ridge_table every_row = *source;
    every_row.valid = NULL;
    rl_pass pass;
    rl_init_copying_pass(&pass, context);
    rl_results results = {0};
    rl_request request = {.table = &every_row, .limit = INT64_MAX};
    int64_t kept;
    ridge_status status = rl_type_pass(&pass, &every_row);
    if (!status)
        status = rl_bind_results(&results, &pass, pass.output_count,
                                 &(ridge_query_options){.into = target}, target->memory, &request);
    if (!status)
        status = rl_run_pass(&pass, &request, &kept);
    rl_free_results(context, &results);
    rl_forget_pass(&pass);
    return status;
}

ridge_status ridge_table_copy(ridge_context *context, const ridge_table *source,
                              const ridge_table *target) {
    RL_TRY(rl_begin(context, "table copy"));
    ridge_table from, to;
    RL_TRY(rl_read_table(context, "source", source, true, &from));
    RL_TRY(rl_read_table(context, "target", target, true, &to));
    if (from.rows != to.rows)
        return RL_REFUSE(context, "target has %" PRId64 " rows, but source has %" PRId64, to.rows,
                         from.rows);
    return rl_finish(context, rl_copy_table(context, &from, &to), NULL);
}
