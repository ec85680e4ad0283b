/* ridge query: query.c takes the command line, spelling.c fits the header to it, uses.c finds what
 * is done with each column, stream.c runs the file through the query, and batch.c makes the
 * library's calls. */
#ifndef RIDGE_CLI_QUERY_H
#define RIDGE_CLI_QUERY_H

#include "cli.h"
#include "io/table/table.h"

typedef struct query_run {
    cli_session *session;
    rio_table_format format;
    rio_escaping escaping;
    int threads;
    const char *text;
    ridge_query *query;
    ridge_query *twin; /* For --repeat, which must not disturb the stream. */
    rio_table table;
    rio_table_writer *writer;
    rio_error error;
    ridge_query_options options;
    int64_t rows_written;
    bool fetches_rows; /* The result's rows are read again from the file, to be copied. */
    /* Of the latest call. */
    ridge_status status;
    ridge_query_result result;
    char message[1024];
    int64_t failed_row;
} query_run;

/* Gives a CSV column the letter case that the query or --valid uses, unless two columns fit. */
cli_status query_match_letter_case(query_run *run);

/* The RIO_USE_ bits of an input column. */
unsigned query_use(const query_run *run, const char *name);

/* Reads the open table and writes the whole result to the session's output. */
cli_status query_stream(query_run *run);

/* Each leaves the library's status in `run`, with its result or its message. A failure that other
 * column types cannot cure is printed and returned instead. */
cli_status query_feed(query_run *run);
cli_status query_finish(query_run *run);

#endif
