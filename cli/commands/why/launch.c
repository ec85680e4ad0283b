#include "commands/why/launch.h"

#include "io/table/bytes.h"
#include "os/folders.h"
#include "os/process.h"
#include "why.h"

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
#define TRACER_NAME "libridgeline_trace.so"

static cli_status find_tracer(char path[PATH_MAX]) {
    char own[PATH_MAX] = "";
    char *slash = rl_program_path(own) ? strrchr(own, '/') : NULL;
    static const char *const folders[] = {".", TRACER_FOLDER};
    for (size_t i = 0; slash && i < CLI_COUNT(folders); i++) {
        char guess[2 * PATH_MAX];
        snprintf(guess, sizeof guess, "%.*s/%s/" TRACER_NAME, (int)(slash - own), own, folders[i]);
        if (rl_real_path(guess, path))
            return CLI_DONE;
    }
    return CLI_FAIL(CLI_FAILED, TRACER_NAME " is missing, so only --trace works; build Ridgeline "
                                            "where the CUDA toolkit has CUPTI's headers");
}

static cli_status run_program(char **words, why_run_record *run) {
    rl_child child;
    const uint64_t start = rl_nanoseconds();
    const int error = rl_run_child(words, &child);
    if (error)
        return CLI_FAIL(CLI_FAILED, "%s: cannot run: %s", words[0], strerror(error));
    *run = (why_run_record){.start = start,
                            .end = rl_nanoseconds(),
                            .pid = child.id,
                            .exit_status = child.exit_status,
                            .signal = (uint32_t)child.signal};
    return CLI_DONE;
}

/* As a shell would take it. NULL if memory ran out. */
static char *quote_command(char **words) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+./:,@%=";
    char *command = NULL;
    FILE *file = open_memstream(&command, &(size_t){0});
    for (char **word = words; file && *word; word++) {
        const char *quote = **word && !(*word)[strspn(*word, plain)] ? "" : "'";
        fprintf(file, "%s%s", word == words ? "" : " ", quote);
        for (const char *at = *word; *at; at++)
            if (*at == '\'')
                fputs("'\\''", file);
            else
                fputc(*at, file);
        fputs(quote, file);
    }
    if (file)
        fclose(file);
    return command;
}

/* Measuring takes seconds, which someone who has pressed Ctrl+C does not want to wait. */
static const ridge_machine *find_machine(void *user) {
    static ridge_machine machine = {.size = sizeof machine};
    cli_session *session = user;
    const bool is_found = rl_was_interrupted() ? !ridge_get_machine(session->context, &machine)
                                               : !cli_measured_machine(session, false, &machine);
    cli_set_stage(NULL);
    return is_found ? &machine : NULL;
}

static cli_status record_in(cli_session *session, char **words, const char *folder, FILE *trace,
                            why_run_record *run) {
    char tracer[PATH_MAX];
    CLI_TRY(find_tracer(tracer));
    if (!rl_set_variable(INJECTION_VARIABLE, tracer) ||
        !rl_set_variable(WHY_FOLDER_VARIABLE, folder))
        return CLI_FAIL(CLI_FAILED, "out of memory");
    CLI_TRY(run_program(words, run));
    rl_set_variable(INJECTION_VARIABLE, NULL); /* Measuring starts CUDA in this process. */

    char *command = quote_command(words);
    if (!command)
        return CLI_FAIL(CLI_FAILED, "out of memory");
    rio_error error;
    const bool is_gathered =
        why_gather(&(why_recording){folder, command, *run, find_machine, session}, trace, &error);
    free(command);
    return is_gathered ? CLI_DONE : CLI_FAIL(CLI_FAILED, "%s", error.message);
}

/* The path is absolute, because the program may change its folder. */
static cli_status make_folder(char folder[PATH_MAX]) {
    if (rl_make_temporary_folder("ridge-why-", folder))
        return CLI_DONE;
    rio_error error;
    rio_temporary_failed((rio_place){"why", &error});
    return CLI_FAIL(CLI_FAILED, "%s", error.message);
}

cli_status why_record_program(cli_session *session, FILE *trace, why_run_record *run) {
    const char *other = getenv(INJECTION_VARIABLE);
    if (other && *other)
        return CLI_FAIL(
            CLI_FAILED,
            "another profiler is attached: " INJECTION_VARIABLE " is %s; run without it", other);
    char folder[PATH_MAX];
    CLI_TRY(make_folder(folder));
    rl_start_passing_signals();

    /* The operands lie in argv, over words that are done with. */
    session->operands[session->operand_count] = NULL;
    const cli_status status = record_in(session, session->operands, folder, trace, run);
    rl_remove_folder(folder);
    rl_stop_passing_signals();
    return status;
}
