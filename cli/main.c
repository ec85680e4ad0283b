/* The `ridge` command: finds the subcommand and gives it a session. */
#include "cli.h"
#include "commands.h"
#include "os/process.h"

#include <stdlib.h>
#include <string.h>

#define DECLARE(name) extern const cli_command cli_##name;
#define ADDRESS(name) &cli_##name,
CLI_COMMANDS(DECLARE)
static const cli_command *const commands[] = {CLI_COMMANDS(ADDRESS) NULL};

static void print_overview(void) {
    puts("Usage: ridge COMMAND ARGUMENTS... [OPTIONS]\n\n"
         "Array operations at the limit of the CPU or the NVIDIA GPU.\n\n"
         "Commands:");
    for (size_t i = 0; commands[i]; i++)
        printf("  %-10s%s\n", commands[i]->name, commands[i]->summary);
    puts("\nExamples:\n"
         "  ridge conv photo.png gaussian:15:3 -o blurred.png\n"
         "  ridge conv --help\n"
         "  ridge --version\n\n"
         "Exit status: 0 done; 1 bad input or failure; 2 wrong usage; 3 the result is undefined.");
}

static cli_status find_command(const char *name, const cli_command **command) {
    for (size_t i = 0; commands[i]; i++)
        if (!strcmp(name, commands[i]->name)) {
            *command = commands[i];
            return CLI_DONE;
        }
    if (name[0] == '-')
        return CLI_FAIL(CLI_USAGE, "a command must come before '%s'; see ridge --help", name);
    return CLI_FAIL(CLI_USAGE, "there is no command '%s'; see ridge --help", name);
}

static cli_status run_session(cli_session *session, void *options, int argc, char **argv) {
    CLI_TRY(cli_parse_arguments(session, options, argc, argv));
    if (session->common.help) {
        cli_print_help(session->command);
        return CLI_DONE;
    }
    const ridge_status created = ridge_create(&session->context, NULL);
    if (created)
        return CLI_FAIL(CLI_FAILED, "%s", ridge_status_text(created));
    cli_start_progress();
    const cli_status status = session->command->run(session, options);
    cli_stop_progress();
    rio_discard_output(&session->output);
    ridge_destroy(session->context);
    return status;
}

static cli_status run_command(int argc, char **argv) {
    static cli_session session; /* A signal handler may look at its output until the very end. */
    CLI_TRY(find_command(argv[0], &session.command));
    void *options = calloc(1, session.command->options_size);
    if (!options)
        return CLI_FAIL(CLI_FAILED, "out of memory");
    const cli_status status = run_session(&session, options, argc, argv);
    cli_free_arguments(&session);
    free(options);
    return status;
}

static cli_status dispatch(int argc, char **argv) {
    if (argc < 2)
        return CLI_FAIL(CLI_USAGE, "a command is needed, such as conv; see ridge --help");
    if (!strcmp(argv[1], "--version")) {
        printf("ridge %s\n", ridge_version());
        return CLI_DONE;
    }
    if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0 &&
        strcmp(argv[1], "help") != 0)
        return run_command(argc - 1, argv + 1);
    if (argc == 2) {
        print_overview();
        return CLI_DONE;
    }
    const cli_command *command;
    CLI_TRY(find_command(argv[2], &command));
    cli_print_help(command);
    return CLI_DONE;
}

int main(int argc, char **argv) {
    if (!rl_start_command(&argc, &argv))
        return CLI_FAIL(CLI_FAILED, "out of memory");
    rl_catch_io_faults("ridge: ", CLI_FAILED);
    const cli_status status = dispatch(argc, argv);
    if ((status == CLI_DONE || status == CLI_UNDEFINED) && cli_flush())
        return CLI_FAILED;
    return (int)status;
}
