/* ridge query */
#include "commands/query/query.h"

#include "os/compat.h"
#include "os/streams.h"

#include <ctype.h>
#include <string.h>

typedef struct line_count {
    bool given;
    int64_t value;
} line_count;

typedef struct null_list {
    bool given;
    char text[1024];
} null_list;

typedef struct query_options {
    const char *schema, *valid, *encoding, *names;
    null_list nulls;
    int date_order, totals;
    char separator, decimal;
    line_count skip;
    bool for_spreadsheet, verbatim;
} query_options;

static cli_status parse_separator(const cli_option *option, const char *text, void *field) {
    const bool is_tab = !strcasecmp(text, "tab") || !strcmp(text, "\\t") || !strcmp(text, "\t");
    const unsigned char mark = (unsigned char)*text;
    *(char *)field = is_tab ? '\t' : *text;
    if (is_tab || (mark && !text[1] && mark < 0x80 && !isalnum(mark) && !strchr("\"\r\n", mark)))
        return CLI_DONE;
    return CLI_FAIL(CLI_USAGE, "--%s takes one character such as ';', or tab, not '%s'",
                    option->name, text);
}

static cli_status parse_decimal(const cli_option *option, const char *text, void *field) {
    *(char *)field = *text;
    if (!strcmp(text, ".") || !strcmp(text, ","))
        return CLI_DONE;
    return CLI_FAIL(CLI_USAGE, "--%s takes '.' or ',', not '%s'", option->name, text);
}

static cli_status parse_lines(const cli_option *option, const char *text, void *field) {
    line_count *lines = field;
    lines->given = true;
    CLI_TRY(cli_parse_whole(option, text, &lines->value));
    return lines->value < INT64_MAX ? CLI_DONE : CLI_FAIL(CLI_USAGE, "--skip is too large");
}

/* The option may be repeated. */
static cli_status parse_nulls(const cli_option *option, const char *text, void *field) {
    null_list *list = field;
    const size_t used = strlen(list->text), capacity = sizeof list->text - used;
    list->given = true;
    if ((size_t)snprintf(list->text + used, capacity, "%s,", text) < capacity)
        return CLI_DONE;
    return CLI_FAIL(CLI_USAGE, "--%s takes at most %zu bytes in all", option->name,
                    sizeof list->text - 2);
}

#define FIELD(name) offsetof(query_options, name)

static const cli_option option_table[] = {
    {"schema", "SPEC", cli_parse_text, FIELD(schema),
     "the fields of raw records, or the types of CSV columns"},
    {"valid", "FIELD", cli_parse_text, FIELD(valid), "leave out the rows where FIELD is 0"},
    {"separator", "C", parse_separator, FIELD(separator),
     "between the input's fields (default: found)"},
    {"decimal", "C", parse_decimal, FIELD(decimal), "the input's decimal mark (default: found)"},
    {"encoding", "NAME", cli_parse_text, FIELD(encoding),
     "such as windows-1252 (default: UTF-8, or as marked)"},
    {"skip", "N", parse_lines, FIELD(skip), "lines above the header (default: found)"},
    {"names", "A,B,...", cli_parse_text, FIELD(names), "the columns of a file without a header"},
    {"null", "A,B,...", parse_nulls, FIELD(nulls), "the spellings of NULL (default: NA, N/A, ...)"},
    {"date-order", "dmy|mdy|ymd", cli_parse_choice, FIELD(date_order),
     "of dates such as 01/02/2024 (default: found)"},
    {"totals", "auto|keep|skip", cli_parse_choice, FIELD(totals),
     "a last row of totals (default: skip true sums)"},
    {"verbatim", NULL, cli_parse_flag, FIELD(verbatim), "put no ' before text that is a formula"},
    {"for-spreadsheet", NULL, cli_parse_flag, FIELD(for_spreadsheet),
     "put ' before all text that starts with =, +, - or @"},
    {0},
};

static cli_status choose_format(query_run *run, const char *path) {
    const cli_common_options *common = &run->session->common;
    const char *dot = strrchr(rl_file_name(path), '.');
    const char *extension = common->format ? common->format : dot ? dot + 1 : NULL;
    const bool prints_json = common->json && run->session->output.is_stdout;
    run->format = extension     ? rio_table_format_named(extension)
                  : prints_json ? RIO_TABLE_JSON_LINES
                                : RIO_TABLE_CSV;
    if (!run->format && common->format)
        return CLI_FAIL(CLI_USAGE, "--format takes csv|tsv|jsonl|npy, not '%s'", extension);
    if (!run->format)
        return CLI_FAIL(CLI_USAGE,
                        "cannot tell a format from the name '%s'; end it in .csv, .tsv, .jsonl or "
                        ".npy, or give one of those to --format",
                        path);
    if (prints_json && run->format != RIO_TABLE_JSON_LINES)
        return CLI_FAIL(CLI_USAGE, "--json and %s cannot both go to standard output", extension);
    if (run->format == RIO_TABLE_NPY && run->session->output.is_stdout && rl_is_terminal(stdout))
        return CLI_FAIL(CLI_USAGE, "standard output is a terminal; redirect it, or name a file");
    if (run->escaping == RIO_ESCAPE_SIGNS && run->format != RIO_TABLE_CSV &&
        run->format != RIO_TABLE_TSV)
        return CLI_FAIL(CLI_USAGE, "--for-spreadsheet applies only to CSV and TSV output");
    return CLI_DONE;
}

static cli_status parse_query(query_run *run) {
    cli_session *session = run->session;
    const char *text = run->text = session->operands[session->operand_count - 1];
    if (ridge_query_parse(session->context, text, &run->query) ||
        (session->common.repeat > 1 && ridge_query_parse(session->context, text, &run->twin)))
        return CLI_FAIL(CLI_USAGE, "%s", ridge_message(session->context));
    const ridge_settings settings = cli_settings(session);
    CLI_TRY(cli_check(session, ridge_configure(session->context, &settings)));
    run->threads = cli_thread_limit(session);
    return CLI_DONE;
}

static cli_status open_table(query_run *run, const query_options *given, const rio_schema *schema) {
    const rio_table_options options = {
        .schema = given->schema ? schema : NULL,
        .separator = given->separator,
        .decimal = given->decimal,
        .encoding = given->encoding,
        .skip = given->skip.given ? given->skip.value : -1,
        .threads = run->threads,
        .names = given->names,
        .nulls = given->nulls.given ? given->nulls.text : NULL,
        .date_order = given->date_order,
        .totals = given->totals ? given->totals - 1 : RIO_TOTALS_CHECKED,
    };
    const double started = rl_now();
    if (!rio_open_table((const char *const *)run->session->operands,
                        run->session->operand_count - 1, &options, &run->table, &run->error))
        return CLI_FAIL(CLI_FAILED, "%s", run->error.message);
    run->session->read_seconds += rl_now() - started;
    run->table.batch.valid = given->valid;
    return CLI_DONE;
}

static cli_status query_file(query_run *run, const query_options *given, rio_schema *schema) {
    cli_session *session = run->session;
    const char *output = session->common.output ? session->common.output : "-";
    if (given->schema && !rio_parse_schema(given->schema, schema, &run->error))
        return CLI_FAIL(CLI_USAGE, "%s", run->error.message);
    CLI_TRY(parse_query(run));
    CLI_TRY(cli_open_output(session, output));
    CLI_TRY(choose_format(run, output));
    CLI_TRY(open_table(run, given, schema));
    CLI_TRY(query_match_letter_case(run));
    CLI_TRY(query_stream(run));
    /* There the rows are the JSON. */
    session->common.json &= !session->output.is_stdout;
    json_t *inputs = json_array();
    for (int i = 0; i < session->operand_count - 1; i++)
        json_array_append_new(inputs, cli_json_text(session->operands[i]));
    return cli_report(session,
                      json_pack("{so so so so sI}", "input", cli_json_text(session->operands[0]),
                                "inputs", inputs, "query", cli_json_text(run->text), "output",
                                cli_json_text(output), "rows", (json_int_t)run->rows_written));
}

static cli_status run_query(cli_session *session, const void *options) {
    const query_options *given = options;
    if (given->verbatim && given->for_spreadsheet)
        return CLI_FAIL(CLI_USAGE, "--verbatim and --for-spreadsheet contradict each other");
    query_run run = {session, .escaping = given->verbatim          ? RIO_ESCAPE_NOTHING
                                          : given->for_spreadsheet ? RIO_ESCAPE_SIGNS
                                                                   : RIO_ESCAPE_FORMULAS};
    for (int i = 0, pipes = 0; i < session->operand_count - 1; i++)
        if ((pipes += !strcmp(session->operands[i], "-")) > 1)
            return CLI_FAIL(CLI_USAGE, "standard input can be read only once");
    rio_schema schema = {0};
    const cli_status status = query_file(&run, given, &schema);
    rio_free_table_writer(run.writer);
    rio_close_table(&run.table);
    rio_free_schema(&schema);
    ridge_query_free(run.twin);
    ridge_query_free(run.query);
    return status;
}

const cli_command cli_query = {
    .name = "query",
    .summary = "filter, compute, group and sort the rows of a table",
    .usage = "FILE... QUERY [-o OUT]",
    .description =
        "Runs QUERY over the rows of each FILE, in their order:\n"
        "  GET [DISTINCT] ALL | expr [AS name], ... FROM input [WHEN condition]\n"
        "      [GROUP BY columns] [HAVING condition]\n"
        "      [ORDER BY column [DESC] [NULLS FIRST], ...] [LIMIT n] [OFFSET n]\n"
        "Text goes in 'single quotes', and an unusual column name in \"double quotes\".\n"
        "\n"
        "FILE is CSV, a structured .npy, or raw records with --schema, and may be\n"
        "compressed by gzip or zstd. - is standard input. Several files need the same\n"
        "columns.\n"
        "The result is printed as CSV, or with --json as an object for each row.\n"
        "OUT is .csv, .tsv, .jsonl or .npy.\n"
        "\n"
        "SPEC is NAME:TYPE[@OFFSET],...[,size=BYTES]. The types are i8 to i64, u8 to u64,\n"
        "f32, f64, bool, char[N], date, timestamp[UNIT,ZONE], time[UNIT] and\n"
        "duration[UNIT], laid out as in C; for CSV, also text.\n",
    .examples =
        "  ridge query data.csv 'GET ALL FROM input WHEN a<1000 & b>2 & c%2==0' -o kept.csv\n"
        "  ridge query penguins.csv 'GET species, mean(body_mass_g) FROM input GROUP BY species'\n"
        "  ridge query log.csv.gz \"GET path FROM input WHEN time >= '2024-06-01'\" --json\n"
        "  ridge query rows.bin 'GET sum(a) FROM input' --schema a:i32,ok:i32 --valid ok\n",
    .min_operands = 2,
    .max_operands = INT_MAX,
    .reads_files = true,
    .ends_with_text = true,
    .options = option_table,
    .options_size = sizeof(query_options),
    .run = run_query,
};
