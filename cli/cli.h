/* What the commands of `ridge` share. A command is one file in commands/ that defines a
 * cli_command. */
#ifndef RIDGE_CLI_CLI_H
#define RIDGE_CLI_CLI_H

#include "base/names.h"
#include "io/io.h"
#include "os/clock.h"

#include <jansson.h>

#define CLI_COUNT(array) (sizeof(array) / sizeof *(array))
#define CLI_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* The exit status. A function that returns a failure has printed its one line already. */
typedef enum cli_status {
    CLI_DONE = 0,
    CLI_FAILED = 1,    /* Bad input, or something went wrong. */
    CLI_USAGE = 2,     /* The command line is wrong, whatever the files hold. */
    CLI_UNDEFINED = 3, /* The input is valid but has no result. */
} cli_status;

#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        const cli_status status_ = (call);                                                         \
        if (status_)                                                                               \
            return status_;                                                                        \
    } while (0)

/* ---- Messages (message.c) ------------------------------------------------------------------- */

/* Prints one line on standard error, with control characters and invalid UTF-8 escaped. */
CLI_PRINTF(1) void cli_say(const char *format, ...);
#define CLI_FAIL(status, ...) (cli_say(__VA_ARGS__), (status))

/* Prints and flushes one line of results on standard output, escaped in the same way. */
CLI_PRINTF(1) cli_status cli_print(const char *format, ...);

/* Reports a write to standard output that failed. */
cli_status cli_flush(void);

/* Text from anywhere as a JSON string: each byte that is not UTF-8 becomes U+FFFD. */
json_t *cli_json_text(const char *text);

/* ---- Options (values.c) --------------------------------------------------------------------- */

typedef struct cli_option cli_option;

/* Stores the value of `text` in `field`. */
typedef cli_status cli_parser(const cli_option *option, const char *text, void *field);

struct cli_option {
    const char *name;  /* Without the dashes. NULL ends a table. */
    const char *value; /* As --help shows it. NULL for a flag. */
    cli_parser *parse;
    size_t offset; /* Of the field, in a struct that starts out zeroed. */
    const char *help;
};

typedef struct cli_number {
    bool given;
    double value;
} cli_number;

cli_parser cli_parse_flag;   /* bool */
cli_parser cli_parse_text;   /* const char *, not empty */
cli_parser cli_parse_choice; /* int: which of the option's "a|b|c" it is, from 1 */
cli_parser cli_parse_border; /* The same, for the names of borders */
cli_parser cli_parse_count;  /* int64_t, from 1 */
cli_parser cli_parse_whole;  /* int64_t, from 0 */
cli_parser cli_parse_size;   /* int64_t bytes, from a number and K, M, G or T */
cli_parser cli_parse_number; /* cli_number */
cli_parser cli_parse_type;   /* ridge_type: one of the option's "u8|f32|..." */

/* ---- Commands (main.c, arguments.c) --------------------------------------------------------- */

/* The options that every command takes. */
typedef struct cli_common_options {
    int device;
    int64_t threads, repeat, gpu_memory;
    bool json, explain, verify, help;
    const char *output, *format;
    const char *outputs[RIDGE_MAX_RESULTS]; /* Each -o, of which `output` is the last. */
    int output_count;
} cli_common_options;

/* What the jobs so far have done. Zero it to start again. */
typedef struct cli_result {
    int64_t jobs, gpu_jobs;
    /* The sum of each job's first call, with the worst of the differences. The device and the
     * strings, which point to the copies below, are those of the job with the most bytes. */
    ridge_report first;
    char processor[256], path[128], reason[512], advice[512];
    double most_bytes;
    /* Of the calls after the first, summed over the jobs. */
    double median_seconds, median_kernel_seconds;
    ridge_limit repeated_limit;
    double repeated_roof_seconds;
    bool was_resident;
} cli_result;

typedef struct cli_command cli_command;

/* One run of one command. main.c releases the context, with its arrays, and the output. */
typedef struct cli_session {
    const cli_command *command;
    cli_common_options common;
    char **operands;
    char **expanded; /* Holds the operands, and owns them, if they are files. */
    int operand_count;
    bool holds_output; /* cli_commit_output only flushes, so that several can appear together. */
    ridge_context *context;
    rio_output output;
    const rio_format *format;
    double read_seconds, allocation_seconds, write_seconds;
    cli_result result;
} cli_session;

struct cli_command {
    const char *name;
    const char *summary; /* One line. */
    const char *usage;   /* What follows the name. */
    const char *description, *examples;
    int min_operands, max_operands;
    /* Whether its operands are files, so that wildcards in them are expanded where the shell does
     * not do that; but for the last, if that is text such as a query. */
    bool reads_files, ends_with_text;
    const cli_option *options;
    size_t options_size; /* Of the struct that their offsets refer to. */
    cli_status (*run)(cli_session *session, const void *options);
};

/* Fills the session's common options and operands, and the command's own `options`. argv[0] is the
 * command's name. */
cli_status cli_parse_arguments(cli_session *session, void *options, int argc, char **argv);

void cli_free_arguments(cli_session *session);

void cli_print_help(const cli_command *command);

/* ---- Inputs (files.c) ----------------------------------------------------------------------- */

/* Each reader prints the file's note, if it has one. Release the result with rio_free_array. An
 * image is read for the session's output format. */
cli_status cli_read_image(cli_session *session, const char *path, rio_array *image);
cli_status cli_read_matrix(cli_session *session, const char *path, rio_array *matrix);

/* An array of weights, with a vector as one row. */
cli_status cli_read_weights(cli_session *session, const char *path, rio_array *weights);

/* The file of that name if there is one, or else a named kernel. `make` is ridge_named_kernel or
 * ridge_named_factor, for a box or a Gaussian. */
typedef ridge_status cli_kernel_maker(ridge_context *context, const char *name, ridge_array *made);
cli_status cli_read_kernel(cli_session *session, const char *name, cli_kernel_maker *make,
                           rio_array *kernel);

/* Such a kernel's weights are f64, and belong to the context. */
static inline bool cli_is_named_kernel(const rio_array *kernel) {
    return !kernel->storage.data;
}

/* ---- The output (output.c) ------------------------------------------------------------------ */

/* Opens session->output for any bytes; "-" is standard output. Call it before the work, so that a
 * wrong path costs nothing. A failure or an interrupt removes the temporary file. */
cli_status cli_open_output(cli_session *session, const char *path);

/* Reports any write that failed, and puts the file in place. */
cli_status cli_commit_output(cli_session *session);

/* cli_open_output for an array, in the format that --format or the extension gives. */
cli_status cli_open_array_output(cli_session *session, const char *path);

/* Allocates the array described, as `type`, from the context, if the output can hold it. */
cli_status cli_allocate_output(cli_session *session, ridge_type type, ridge_array *array);

/* Writes that array and puts the file in place. */
cli_status cli_write_output(cli_session *session, const ridge_array *array, bool has_alpha);

/* ---- Running (run.c) ------------------------------------------------------------------------ */

enum { CLI_MAX_ARRAYS = 8 + RIDGE_MAX_RESULTS };

/* One call of the library, which can be repeated on copies of its arrays on the GPU. */
typedef struct cli_job {
    ridge_status (*call)(ridge_context *context, const ridge_array *arrays, const void *user);
    const void *user;
    int inputs, outputs;
    ridge_array arrays[CLI_MAX_ARRAYS]; /* On the host: the inputs, then the outputs. */
    /* NULL, or what reports RIDGE_ERROR_DATA, given the library's message. */
    cli_status (*blame)(const void *user, const char *message, const ridge_report *report);
} cli_job;

/* Turns a failure of the library into a message. */
cli_status cli_check(const cli_session *session, ridge_status status);

/* Runs the job as the common options say, and replaces session->result. */
cli_status cli_run(cli_session *session, const cli_job *job);

/* The same for one job of many: adds to session->result, and leaves progress to the caller. */
cli_status cli_run_part(cli_session *session, const cli_job *job);

/* For calls that are no cli_job: what the common options ask of ridge_configure. Progress goes to
 * cli_set_fraction. */
ridge_settings cli_settings(const cli_session *session);

/* --threads, or else as many as can run at once. */
int cli_thread_limit(const cli_session *session);

/* Takes the status of such a call. Turns a failure, --verify's included, into a message, or else
 * adds the call's report to session->result. */
cli_status cli_add_call(cli_session *session, ridge_status status);

/* ---- The machine (profile.c) ---------------------------------------------------------------- */

/* The profile, measured and saved first if there is none or `again` is set. */
cli_status cli_measured_machine(cli_session *session, bool again, ridge_machine *machine);

/* ---- Reporting (report.c) ------------------------------------------------------------------- */

/* A number, or "nan", "inf" or "-inf". */
json_t *cli_json_number(double value);
json_t *cli_json_shape(const ridge_array *array);
const char *cli_limit_name(ridge_limit limit);

/* Prints `record` alone as a line of standard output, and takes it over. NULL means that memory
 * ran out. */
cli_status cli_print_json(json_t *record);

/* Prints what --verify, --explain and --json ask for. Takes over `record`, the command's own JSON
 * fields, and adds those of the run. */
cli_status cli_report(const cli_session *session, json_t *record);

/* ---- Progress (progress.c) ------------------------------------------------------------------ */

/* Between these, work longer than a second is shown if standard error is a terminal. */
void cli_start_progress(void);
void cli_stop_progress(void);

/* Names the work under way, with a string that lasts. NULL erases the line and shows nothing.
 * Returns the previous name. */
const char *cli_set_stage(const char *stage);

void cli_set_fraction(double fraction);

/* For work of unknown length: how many items are done. */
void cli_set_count(int64_t count);

/* Between these, the progress line keeps out of the way of what is printed on `stream`. Call
 * nothing else of this section meanwhile. */
void cli_hold_progress(FILE *stream);
void cli_release_progress(void);

#endif
