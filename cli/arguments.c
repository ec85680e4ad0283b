/* The command line and its help, both from the tables of options. */
#include "cli.h"
#include "os/compat.h"
#include "os/folders.h"

#include <assert.h>
#include <string.h>

#define FIELD(name) offsetof(cli_common_options, name)

static cli_status parse_output(const cli_option *option, const char *text, void *field) {
    cli_common_options *common = field;
    if (common->output_count == RIDGE_MAX_RESULTS)
        return CLI_FAIL(CLI_USAGE, "there can be at most %d outputs", RIDGE_MAX_RESULTS);
    common->outputs[common->output_count++] = text;
    return cli_parse_text(option, text, &common->output);
}

static const cli_option common_options[] = {
    {"output", "FILE", parse_output, 0, "where to write; - is standard output"},
    {"format", "EXTENSION", cli_parse_text, FIELD(format),
     "the output's format (default: from its name)"},
    {"device", "auto|cpu|gpu", cli_parse_choice, FIELD(device),
     "where to compute (default: auto, the faster)"},
    {"threads", "N", cli_parse_count, FIELD(threads),
     "at most N CPU threads (default: all allowed)"},
    {"gpu-memory", "SIZE", cli_parse_size, FIELD(gpu_memory),
     "at most this much GPU memory, such as 512M or 2G"},
    {"repeat", "N", cli_parse_count, FIELD(repeat), "run N times with the inputs resident"},
    {"verify", NULL, cli_parse_flag, FIELD(verify), "compare with the plain reference"},
    {"explain", NULL, cli_parse_flag, FIELD(explain),
     "show the device, why, and each phase's time"},
    {"json", NULL, cli_parse_flag, FIELD(json), "print the results as JSON Lines"},
    {"help", NULL, cli_parse_flag, FIELD(help), "show this help"},
    {0},
};

enum {
    MAX_OPTIONS = 48,
    FIRST_LONG_CODE = 256, /* Above any letter. */
    OPERAND_CODE = 1,      /* From getopt_long, when its letters begin with '-'. */
    HELP_COLUMN = 28,
};

static int letter_of(const cli_option *option) {
    return !strcmp(option->name, "output") ? 'o' : !strcmp(option->name, "help") ? 'h' : 0;
}

/* The command's options and the common ones, as getopt_long takes them. */
typedef struct option_table {
    int count;
    struct option getopt[MAX_OPTIONS + 1];
    const cli_option *options[MAX_OPTIONS];
    void *fields[MAX_OPTIONS];
} option_table;

static void add_options(option_table *table, const cli_option *options, void *fields) {
    for (const cli_option *option = options; option->name; option++) {
        const int i = table->count++;
        assert(i < MAX_OPTIONS);
        table->getopt[i] =
            (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                            letter_of(option) ? letter_of(option) : FIRST_LONG_CODE + i};
        table->options[i] = option;
        table->fields[i] = (char *)fields + option->offset;
    }
}

static int find_code(const option_table *table, int code) {
    for (int i = 0; i < table->count; i++)
        if (table->getopt[i].val == code)
            return i;
    return -1;
}

static cli_status refuse_option(const option_table *table, const char *command, const char *word) {
    const int known = find_code(table, optopt);
    if (known < 0)
        return CLI_FAIL(CLI_USAGE, "unknown or ambiguous option '%s'; see ridge %s --help", word,
                        command);
    const cli_option *option = table->options[known];
    if (option->value)
        return CLI_FAIL(CLI_USAGE, "%s needs a value: %s", word, option->value);
    return CLI_FAIL(CLI_USAGE, "--%s takes no value", option->name);
}

static bool add_operand(void *user, const char *path, int error) {
    cli_session *session = user;
    if (error)
        return !CLI_FAIL(CLI_FAILED, "%s: cannot read: %s", path, strerror(error));
    const size_t count = (size_t)session->operand_count;
    char **grown = reallocarray(session->expanded, count + 1, sizeof(char *));
    if (grown)
        session->operands = session->expanded = grown;
    if (!grown || !(grown[count] = strdup(path)))
        return !CLI_FAIL(CLI_FAILED, "out of memory");
    session->operand_count++;
    return true;
}

static cli_status expand_operands(cli_session *session) {
    char *const *words = session->operands;
    const int count = session->operand_count;
    session->operand_count = 0;
    for (int i = 0; i < count; i++)
        if (!(i == count - 1 && session->command->ends_with_text
                  ? add_operand(session, words[i], 0)
                  : rl_expand_wildcards(words[i], add_operand, session)))
            return CLI_FAILED;
    return CLI_DONE;
}

void cli_free_arguments(cli_session *session) {
    for (int i = 0; session->expanded && i < session->operand_count; i++)
        free(session->expanded[i]);
    free(session->expanded);
}

static cli_status check_operands(const cli_session *session) {
    const cli_command *command = session->command;
    if (session->operand_count < command->min_operands)
        return CLI_FAIL(CLI_USAGE, "too few arguments; the usage is ridge %s %s", command->name,
                        command->usage);
    if (session->operand_count > command->max_operands)
        return CLI_FAIL(CLI_USAGE, "'%s' is one argument too many; the usage is ridge %s %s",
                        session->operands[command->max_operands], command->name, command->usage);
    return CLI_DONE;
}

static cli_status check_limit(const char *name, int64_t value, int limit) {
    return value <= limit ? CLI_DONE : CLI_FAIL(CLI_USAGE, "--%s is at most %d", name, limit);
}

cli_status cli_parse_arguments(cli_session *session, void *options, int argc, char **argv) {
    option_table table = {0};
    add_options(&table, session->command->options, options);
    add_options(&table, common_options, &session->common);

    /* The operands are gathered over words that getopt_long has finished with. */
    session->operands = argv + 1;
    for (;;) {
        const char *word = argv[optind];
        const int code = getopt_long(argc, argv, "-:o:h", table.getopt, NULL);
        if (code == -1)
            break;
        const int known = find_code(&table, code);
        if (code == OPERAND_CODE)
            session->operands[session->operand_count++] = optarg;
        else if (known < 0)
            return refuse_option(&table, session->command->name, word);
        else
            CLI_TRY(table.options[known]->parse(table.options[known], optarg, table.fields[known]));
    }
    while (optind < argc)
        session->operands[session->operand_count++] = argv[optind++];
    if (session->common.help)
        return CLI_DONE;
    CLI_TRY(check_limit("threads", session->common.threads, 1024));
    CLI_TRY(check_limit("repeat", session->common.repeat, 10000000));
    if (session->command->reads_files)
        CLI_TRY(expand_operands(session));
    return check_operands(session);
}

static void print_options(const char *heading, const cli_option *options) {
    printf("\n%s:\n", heading);
    for (const cli_option *option = options; option->name; option++) {
        int width = letter_of(option) ? printf("  -%c, ", letter_of(option)) : printf("  ");
        width += printf("--%s", option->name);
        if (option->value)
            width += printf(" %s", option->value);
        if (width + 2 > HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
}

void cli_print_help(const cli_command *command) {
    printf("Usage: ridge %s %s [OPTIONS]\n\n%s", command->name, command->usage,
           command->description);
    print_options("Options", command->options);
    print_options("Options of every command", common_options);
    printf("\nExamples:\n%s", command->examples);
}
