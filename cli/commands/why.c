/* ridge why */
#include "why.h"
#include "commands/why/launch.h"
#include "commands/why/work.h"
#include "io/table/bytes.h"
#include "os/files.h"

#include <errno.h>

enum { OWN_FAILURE = 125 }; /* As for env and timeout: the usual statuses are the program's. */

typedef struct options {
    cli_number cpu_time;
    why_options analysis;
    const char *save, *trace, *html;
    bool inside;
} options;

#define FIELD(name) offsetof(options, name)

static const cli_option option_table[] = {
    {"inside", NULL, cli_parse_flag, FIELD(inside), "run it again, to look inside its kernels"},
    {"cpu-time", "SECONDS", cli_parse_number, FIELD(cpu_time),
     "what the job takes without the GPU"},
    {"work", "KERNEL:bytes=N,flops=N", why_parse_work, FIELD(analysis),
     "what one launch must move and compute"},
    {"save", "TRACE", cli_parse_text, FIELD(save), "keep the trace in this file"},
    {"trace", "TRACE", cli_parse_text, FIELD(trace),
     "report on a saved trace, or its .xz or .zst; needs no GPU"},
    {"html", "FILE", cli_parse_text, FIELD(html), "also write a page with the timeline"},
    {0},
};

static bool is_same_file(const char *a, const char *b) {
    rl_file_info first, second;
    return !strcmp(a, b) || (rl_stat(a, &first) && rl_stat(b, &second) &&
                             first.kind == RL_FILE_REGULAR && rl_is_same_file(&first, &second));
}

static cli_status check_usage(const cli_session *session, const options *given) {
    const cli_common_options *common = &session->common;
    if (!given->trace == !session->operand_count)
        return CLI_FAIL(CLI_USAGE, "why takes either a program, as in ridge why -- ./program, or "
                                   "--trace TRACE");
    if (given->trace && given->save)
        return CLI_FAIL(CLI_USAGE, "--save is for running a program; this trace is saved already");
    if (given->trace && given->inside)
        return CLI_FAIL(
            CLI_USAGE,
            "--inside is for running a program; a trace that was saved with it needs no option");
    if (given->cpu_time.given && !(given->cpu_time.value > 0 && given->cpu_time.value < 1e9))
        return CLI_FAIL(CLI_USAGE, "--cpu-time takes a number of seconds above 0, such as 0.25");
    if (common->device || common->repeat || common->gpu_memory || common->verify ||
        common->explain || common->format)
        return CLI_FAIL(CLI_USAGE, "why computes nothing itself; put the program's own options "
                                   "after --, as in ridge why -- ./program --device gpu");
    const char *read = given->trace && strcmp(given->trace, "-") != 0 ? given->trace : NULL;
    const char *paths[] = {read, given->save, given->html,
                           common->output || !given->trace ? common->output : "-"};
    for (size_t i = 0; i < CLI_COUNT(paths); i++)
        for (size_t j = 0; j < i; j++)
            if (paths[i] && paths[j] && is_same_file(paths[i], paths[j]))
                return CLI_FAIL(CLI_USAGE,
                                "'%s' would be written over; give the trace, the page "
                                "and the report a file each",
                                paths[i]);
    return CLI_DONE;
}

/* So that a wrong path costs no run. To open a pipe and close it would end its reader. */
static cli_status try_output(const char *path) {
    rl_file_info info;
    if (!path || (rl_stat(path, &info) && info.kind == RL_FILE_PIPE))
        return CLI_DONE;
    rio_output output;
    rio_error error;
    if (!rio_open_output(path, &output, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    rio_discard_output(&output);
    return CLI_DONE;
}

static void write_json(FILE *file, const json_t *report) {
    json_dumpf(report, file, JSON_COMPACT | JSON_REAL_PRECISION(12));
    fputc('\n', file);
}

static cli_status write_file(cli_session *session, const char *path, const json_t *report,
                             void (*write)(FILE *, const json_t *)) {
    CLI_TRY(cli_open_output(session, path));
    write(session->output.file, report);
    return cli_commit_output(session);
}

static cli_status show(cli_session *session, const options *given, json_t *report) {
    const json_t *verdict = json_object_get(report, "verdict");
    if (!strcmp(why_text(verdict, "id"), "not_traced"))
        return CLI_FAIL(CLI_FAILED, "%s", why_text(verdict, "text"));
    const cli_status paged =
        given->html ? write_file(session, given->html, report, why_write_html) : CLI_DONE;
    json_object_del(report, "timelines");
    json_object_del(report, "listings");
    void (*write)(FILE *, const json_t *) = session->common.json ? write_json : why_write_text;
    if (session->common.output)
        CLI_TRY(write_file(session, session->common.output, report, write));
    else if (!session->common.json && !strcmp(why_text(verdict, "id"), "no_cuda"))
        cli_say("%s", why_text(verdict, "text"));
    else
        write(given->trace ? stdout : stderr, report);
    return paged;
}

static cli_status analyse(cli_session *session, const options *given, FILE *file,
                          const char *name) {
    rio_error error;
    why_trace *trace = why_read(file, name, &error);
    if (!trace)
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    why_options analysis = given->analysis;
    analysis.cpu_seconds = given->cpu_time.value;
    analysis.wants_timeline = given->html != NULL;
    json_t *report = why_report(trace, &analysis);
    why_free(trace);
    if (!report)
        return CLI_FAIL(CLI_FAILED, "out of memory");
    const cli_status status = show(session, given, report);
    json_decref(report);
    return status;
}

static cli_status replay(cli_session *session, const options *given) {
    if (!strcmp(given->trace, "-"))
        return analyse(session, given, stdin, "standard input");
    FILE *file = rl_open_stream(given->trace);
    if (!file)
        return CLI_FAIL(CLI_FAILED, "%s: cannot read: %s", given->trace, strerror(errno));
    const cli_status status = analyse(session, given, file, given->trace);
    fclose(file);
    return status;
}

static cli_status save(cli_session *session, FILE *trace, const char *path) {
    CLI_TRY(cli_open_output(session, path));
    rewind(trace);
    char block[1 << 16];
    for (size_t size; (size = fread(block, 1, sizeof block, trace));)
        fwrite(block, 1, size, session->output.file);
    if (ferror(trace))
        return CLI_FAIL(CLI_FAILED, "%s: cannot read the trace back: %s", path, strerror(errno));
    return cli_commit_output(session);
}

static cli_status record_to(cli_session *session, const options *given, FILE *trace,
                            why_run_record *run) {
    CLI_TRY(why_record_program(session, given->inside, trace, run));
    rio_error error;
    if ((fflush(trace) || ferror(trace)) && !rio_temporary_failed((rio_place){"why", &error}))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    /* The run is worth a report even if it cannot be saved. */
    const cli_status saved = given->save ? save(session, trace, given->save) : CLI_DONE;
    rio_discard_output(&session->output);
    rewind(trace);
    CLI_TRY(analyse(session, given, trace, "the trace"));
    return saved;
}

static cli_status record(cli_session *session, const options *given, why_run_record *run) {
    CLI_TRY(try_output(given->save));
    CLI_TRY(try_output(given->html));
    CLI_TRY(try_output(session->common.output));
    FILE *trace;
    rio_error error;
    if (!rio_open_temporary((rio_place){"why", &error}, &trace))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    const cli_status status = record_to(session, given, trace, run);
    fclose(trace);
    return status;
}

static cli_status run_why(cli_session *session, const void *parsed) {
    const options *given = parsed;
    CLI_TRY(check_usage(session, given));
    if (given->trace)
        return replay(session, given);
    why_run_record run = {0};
    return (cli_status)(record(session, given, &run) ? OWN_FAILURE : run.exit_status);
}

const cli_command cli_why = {
    .name = "why",
    .summary = "why a CUDA program of your own is slow",
    .usage = "[--trace TRACE | -- PROGRAM ARGUMENTS...]",
    .description =
        "Runs any CUDA program unchanged, accounts for its time, and ranks what to fix.\n"
        "--inside runs it once or twice more, and names the slow lines in its longest kernels.\n"
        "The report goes to standard error or to -o; that of --trace, to standard output.\n"
        "The exit status is the program's, or 125 if tracing failed.\n"
        "Options go before the --. Of those of every command, only -o and --json apply.\n",
    .examples = "  ridge why -- ./program input.bin\n"
                "  ridge why --inside -- ./program input.bin\n"
                "  ridge why --html why.html --save run.trace -- python train.py\n"
                "  ridge why --trace run.trace --cpu-time 0.25 --work blur:bytes=3.4e7\n"
                "  ridge why --json -o report.json -- ./program\n",
    .max_operands = INT_MAX,
    .options = option_table,
    .options_size = sizeof(options),
    .run = run_why,
};
