/* A pass over the file ends early if a column turns out to have another type than its first rows
 * showed. The next starts afresh with the right one. */
#include "commands/query/query.h"
#include "os/streams.h"

#include <string.h>

static cli_status check(const query_run *run, bool done) {
    return done ? CLI_DONE : CLI_FAIL(CLI_FAILED, "%s", run->error.message);
}

static bool copies_as_written(const query_run *run) {
    return run->table.is_csv && (run->format == RIO_TABLE_CSV || run->format == RIO_TABLE_TSV);
}

static void set_needs(query_run *run) {
    const ridge_table *batch = &run->table.batch;
    for (int64_t i = 0; i < batch->column_count; i++) {
        const char *name = batch->columns[i].name;
        const int use = ridge_query_use(run->query, name);
        rio_need need = RIO_NEED_NOTHING;
        if (use == RIDGE_USE_PASSED && copies_as_written(run))
            need = run->escaping == RIO_ESCAPE_SIGNS ? RIO_NEED_KIND : RIO_NEED_SPELLING;
        else if (use)
            need = use & RIDGE_USE_COMPUTED ? RIO_NEED_OPERANDS : RIO_NEED_VALUES;
        const bool is_valid_flag = batch->valid && !strcmp(name, batch->valid);
        rio_set_need(&run->table, i, is_valid_flag ? RIO_NEED_OPERANDS : need,
                     need == RIO_NEED_OPERANDS ? query_use(run, name) : 0);
    }
}

static cli_status settle_types(query_run *run) {
    const double started = rl_now();
    const char *stage = cli_set_stage("checking column types");
    const bool done = rio_settle_types(&run->table);
    cli_set_stage(stage);
    run->session->read_seconds += rl_now() - started;
    return check(run, done);
}

static cli_status read_batch(query_run *run) {
    const double started = rl_now();
    const bool done = rio_next_batch(&run->table);
    run->session->read_seconds += rl_now() - started;
    cli_set_fraction(rio_fraction_read(&run->table));
    cli_set_count(run->table.first_row);
    return check(run, done);
}

static bool describe(query_run *run, ridge_query_info *info) {
    *info = (ridge_query_info){.size = sizeof *info};
    return !ridge_query_describe(run->query, &run->table.batch, info);
}

static bool other_types_would_do(query_run *run, ridge_query_info *info) {
    for (int64_t attempt = 0; rio_suppose_types(&run->table, attempt); attempt++)
        if (describe(run, info))
            return true;
    return false;
}

/* Whether the library's message is about this column's being text. */
static bool is_blamed(const query_run *run, int64_t column) {
    const char *name = run->table.batch.columns[column].name;
    char bare[128], quoted[128];
    snprintf(bare, sizeof bare, " %.100s is text", name);
    snprintf(quoted, sizeof quoted, "\"%.100s\" is text", name);
    return strstr(run->message, bare) || strstr(run->message, quoted) ||
           (rio_has_shown_values(&run->table, column) && strstr(run->message, name));
}

static cli_status refuse_query(const query_run *run) {
    const rio_table *table = &run->table;
    char cause[512];
    for (int64_t i = 0; i < table->batch.column_count; i++)
        if (is_blamed(run, i) && rio_explain_text(table, i, cause, sizeof cause))
            return CLI_FAIL(CLI_FAILED, "%s: %s; %s", table->name, run->message, cause);
    for (int64_t i = 0; i < table->batch.column_count; i++)
        if (rio_expects_times(table, i))
            return CLI_FAIL(
                CLI_FAILED,
                "%s: column '%s' holds numbers, such as a spreadsheet's day counts, but "
                "is compared with a date; save it as dates, or if it counts seconds "
                "since 1970, give the type timestamp[s] in --schema",
                table->name, table->batch.columns[i].name);
    return CLI_FAIL(CLI_FAILED, "%s: %s%s", table->name, run->message,
                    table->has_joined_names && strstr(run->message, "unknown column")
                        ? "; the header has two rows, so a repeated name has its group's before it "
                          "or its position after it"
                        : "");
}

/* A query that does not fit the guessed types may fit the true ones; and a column that holds only
 * NULL can have whichever type fits. A mistake that no types would cure costs no more reading. */
static cli_status type_query(query_run *run, ridge_query_info *info) {
    for (;;) {
        CLI_TRY(check(run, rio_start_table(&run->table)));
        if (describe(run, info))
            return CLI_DONE;
        snprintf(run->message, sizeof run->message, "%s", ridge_message(run->session->context));
        if (!other_types_would_do(run, info))
            return refuse_query(run);
        if (!rio_types_may_change(&run->table))
            return CLI_DONE;
        CLI_TRY(settle_types(run));
    }
}

static cli_status begin_pass(query_run *run) {
    ridge_query_info info;
    ridge_query_reset(run->query);
    CLI_TRY(type_query(run, &info));
    bool copies = false, computes = false;
    for (int64_t i = 0; i < info.column_count; i++)
        *(copies_as_written(run) && info.sources[i] >= 0 ? &copies : &computes) = true;
    run->options = (ridge_query_options){
        .size = sizeof run->options,
        .want = !copies ? RIDGE_WANT_COLUMNS
                        : RIDGE_WANT_INDICES | (computes ? RIDGE_WANT_COMPUTED : 0),
    };
    run->fetches_rows = copies && info.is_sorted && info.limit >= 0;
    if (run->fetches_rows)
        rio_expect_fetching(&run->table);
    else if (copies && info.is_sorted)
        rio_keep_rows(&run->table);
    const rio_table_layout layout = {
        run->format,
        info.column_count,
        info.columns,
        .origin = copies ? &run->table : NULL,
        .sources = info.sources,
        .escaping = run->escaping,
        .input = &run->table,
        .may_be_abandoned = rio_types_may_change(&run->table),
        .threads = run->threads,
    };
    const bool prints_now = run->session->output.is_stdout && rl_is_terminal(stdout) &&
                            !layout.may_be_abandoned && !info.is_grouped && !info.is_sorted;
    cli_set_stage(prints_now ? NULL : "querying");
    run->rows_written = 0;
    run->session->result = (cli_result){0};
    rio_free_table_writer(run->writer);
    return check(run, rio_begin_rows(&run->session->output, &layout, &run->writer, &run->error));
}

/* The library counts rows from 0, where a user looks for a line. */
static cli_status refuse_data(query_run *run) {
    char place[64] = "";
    if (run->failed_row >= 0) {
        rio_locate_row(&run->table, run->failed_row, place, sizeof place);
        char *row = strstr(run->message, " in row ");
        if (row)
            *row = '\0';
    }
    /* An integer that overflows may belong to a column of floats. */
    CLI_TRY(settle_types(run));
    if (run->table.was_retyped)
        return CLI_DONE;
    return CLI_FAIL(CLI_FAILED, "%s: %s%s%s", run->table.name, place, *place ? ": " : "",
                    run->message);
}

static cli_status fetch_rows(query_run *run) {
    const double started = rl_now();
    ridge_query_result *result = &run->result;
    const bool done = rio_fetch_rows(&run->table, result->indices, result->rows, &result->indices);
    run->session->read_seconds += rl_now() - started;
    return check(run, done);
}

static cli_status take_result(query_run *run) {
    if (run->status)
        return refuse_data(run);
    if (run->fetches_rows && run->result.rows)
        CLI_TRY(fetch_rows(run));
    const double started = rl_now();
    const bool done = rio_write_rows(run->writer, &run->result);
    run->session->write_seconds += rl_now() - started;
    run->rows_written += run->result.rows;
    return check(run, done);
}

static cli_status run_pass(query_run *run) {
    const rio_table *table = &run->table;
    CLI_TRY(begin_pass(run));
    do {
        CLI_TRY(read_batch(run));
        if (table->was_retyped)
            return CLI_DONE;
        CLI_TRY(query_feed(run));
        CLI_TRY(take_result(run));
        if (table->was_retyped)
            return CLI_DONE;
    } while (!table->is_last_batch && !run->result.is_complete);
    const bool has_seen_all = table->is_last_batch;
    CLI_TRY(query_finish(run));
    CLI_TRY(take_result(run));
    return has_seen_all || table->was_retyped ? CLI_DONE : settle_types(run);
}

static void note_unexpected_text(const rio_table *table) {
    char cause[512];
    for (int64_t i = 0; i < table->batch.column_count; i++)
        if (rio_is_unexpected_text(table, i) && rio_explain_text(table, i, cause, sizeof cause))
            cli_say("note: %s: %s", table->name, cause);
}

cli_status query_stream(query_run *run) {
    set_needs(run);
    do
        CLI_TRY(run_pass(run));
    while (run->table.was_retyped);

    /* The rows may go to the terminal. */
    cli_set_stage(run->session->output.is_stdout ? NULL : "writing");
    const double started = rl_now();
    const char *note;
    CLI_TRY(check(run, rio_finish_rows(run->writer, &note)));
    run->session->write_seconds += rl_now() - started;
    CLI_TRY(cli_commit_output(run->session));
    if (run->table.earlier_notes[0])
        cli_say("note: %s", run->table.earlier_notes);
    if (run->table.note[0])
        cli_say("note: %s: %s", run->table.name, run->table.note);
    note_unexpected_text(&run->table);
    if (note)
        cli_say("note: %s: %s", run->session->output.name, note);
    return CLI_DONE;
}
