#include "commands/query/query.h"

#include <stdlib.h>

typedef struct batch_call {
    query_run *run;
    bool is_fed;
    ridge_column *moved; /* Room for the columns, as they lie in a copy of the storage. */
} batch_call;

static ridge_report latest_report(const query_run *run) {
    ridge_report report = {.size = sizeof report};
    ridge_get_report(run->session->context, &report);
    return report;
}

/* Returns the status if it is not the data's fault. */
static ridge_status keep_status(query_run *run, ridge_status status) {
    run->status = status;
    if (status != RIDGE_ERROR_DATA)
        return status;
    snprintf(run->message, sizeof run->message, "%s", ridge_message(run->session->context));
    run->failed_row = latest_report(run).failed_row;
    return RIDGE_OK;
}

static void *move(const void *pointer, const ridge_array *from, const ridge_array *to) {
    return pointer ? (char *)to->data + ((const char *)pointer - (const char *)from->data) : NULL;
}

static ridge_status repeat_batch(const batch_call *call, const ridge_array *storage) {
    const query_run *run = call->run;
    ridge_table batch = run->table.batch;
    for (int64_t i = 0; i < batch.column_count; i++) {
        ridge_column *column = &call->moved[i];
        *column = batch.columns[i];
        column->data = move(column->data, &run->table.storage, storage);
        column->nulls = move(column->nulls, &run->table.storage, storage);
        /* The bytes of such text are not in the storage, so the batch cannot stay there. */
        if (storage->memory == RIDGE_MEMORY_GPU && column->form == RIDGE_FORM_TEXT &&
            ridge_query_use(run->query, column->name) & RIDGE_USE_COMPUTED)
            return RIDGE_ERROR_GPU_MEMORY;
    }
    batch.columns = call->moved;
    batch.memory = storage->memory;
    ridge_query_result result = {.size = sizeof result};
    const ridge_status status = ridge_query_run(run->twin, &batch, &result, &run->options);
    /* A batch's own sum may overflow where the whole file's does not. */
    return status == RIDGE_ERROR_DATA ? RIDGE_OK : status;
}

static ridge_status call_batch(ridge_context *context, const ridge_array *arrays,
                               const void *user) {
    (void)context;
    batch_call *call = (batch_call *)user;
    query_run *run = call->run;
    if (call->is_fed)
        return run->status ? RIDGE_OK : repeat_batch(call, arrays);
    call->is_fed = true;
    run->result = (ridge_query_result){.size = sizeof run->result};
    return keep_status(
        run, ridge_query_feed(run->query, &run->table.batch, &run->result, &run->options));
}

cli_status query_feed(query_run *run) {
    batch_call call = {run};
    if (run->twin &&
        !(call.moved = calloc((size_t)run->table.batch.column_count, sizeof *call.moved)))
        return CLI_FAIL(CLI_FAILED, "out of memory");
    const cli_status status =
        cli_run_part(run->session, &(cli_job){call_batch, &call, 1, 0, {run->table.storage}});
    free(call.moved);
    return status;
}

cli_status query_finish(query_run *run) {
    cli_session *session = run->session;
    const ridge_settings settings = cli_settings(session);
    CLI_TRY(cli_check(session, ridge_configure(session->context, &settings)));
    run->result = (ridge_query_result){.size = sizeof run->result};
    const ridge_status status =
        keep_status(run, ridge_query_finish(run->query, &run->result, &run->options));
    /* Most queries have nothing left to do. */
    return status || latest_report(run).device ? cli_add_call(session, status) : CLI_DONE;
}
