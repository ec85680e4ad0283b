/* ridge bench */
#include "commands/bench/sweep.h"
#include "commands/machine/machine.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(name) offsetof(bench_options, name)

enum { LARGEST_KERNEL = 1024 };

static const cli_option option_table[] = {
    {"shape", "ROWSxCOLUMNS", bench_parse_shape, FIELD(shape),
     "time this size alone, beside the plain loop"},
    {"elements", "N[,N...]", bench_parse_sizes, FIELD(sizes),
     "time these sizes (default: from 1,000 up)"},
    {"type", "u8|i32|f32|f64", cli_parse_type, FIELD(type), "(default: each operation's own)"},
    {"kernel", "SIDE", cli_parse_count, FIELD(kernel), "conv's kernel (default: 15)"},
    {"svg", "FILE", cli_parse_text, FIELD(svg), "draw the roofline and the crossovers"},
    {"from", "FILE", cli_parse_text, FIELD(from), "draw from earlier --json output instead"},
    {0},
};

static bool takes_shape(const bench_operation *operation, const bench_shape *shape) {
    const int64_t rows = shape->length[0], columns = shape->length[1];
    return shape->axes >= operation->least_axes && shape->axes <= operation->most_axes &&
           rows >= operation->least_length && columns >= operation->least_length &&
           (!operation->is_square || rows == columns);
}

static cli_status check_options(const cli_session *session, const bench_options *options) {
    CLI_TRY(bench_check_common(session));
    if (options->from && (!options->svg || session->operand_count || options->shape.axes ||
                          options->sizes.count || options->type || options->kernel))
        return CLI_FAIL(CLI_USAGE, "--from measures nothing; give it --svg FILE alone");
    if (options->shape.axes && options->sizes.count)
        return CLI_FAIL(CLI_USAGE, "give --shape or --elements, not both");
    if (options->shape.axes && !session->operand_count)
        return CLI_FAIL(CLI_USAGE, "--shape needs an operation, as in ridge bench conv");
    if (options->kernel > LARGEST_KERNEL)
        return CLI_FAIL(CLI_USAGE, "--kernel is at most %d", LARGEST_KERNEL);
    bool takes_kernel = false;
    for (size_t i = 0; bench_operations[i]; i++) {
        const bench_operation *operation = bench_operations[i];
        if (!bench_is_selected(session, operation))
            continue;
        takes_kernel |= operation->kernel != 0;
        if (options->type && !bench_takes_type(operation, options->type))
            return CLI_FAIL(CLI_USAGE, "%s takes --type %s", operation->name, operation->types);
        if (options->shape.axes && !takes_shape(operation, &options->shape))
            return CLI_FAIL(CLI_USAGE, "%s's --shape is %s", operation->name, operation->shapes);
    }
    if (options->kernel && !takes_kernel)
        return CLI_FAIL(CLI_USAGE, "only conv takes --kernel");
    return CLI_DONE;
}

static cli_status measure_all(cli_session *session, const bench_options *options, json_t *machine,
                              json_t *series) {
    /* Measuring comes first, since only a process's first use of CUDA shows its start-up. */
    ridge_machine profile;
    bool has_gpu;
    CLI_TRY(cli_measured_machine(session, false, &profile));
    CLI_TRY(bench_find_gpu(session, "showing the CPU alone", &has_gpu));
    if (json_object_set_new(machine, "kind", json_string("machine")) ||
        json_object_update_new(machine, machine_json(&profile)))
        return CLI_FAIL(CLI_FAILED, "out of memory");
    if (session->common.json)
        CLI_TRY(cli_print_json(json_incref(machine)));
    for (size_t i = 0; bench_operations[i]; i++) {
        if (!bench_is_selected(session, bench_operations[i]))
            continue;
        if (json_array_size(series) && !session->common.json)
            CLI_TRY(cli_print("%s", ""));
        json_t *sizes = json_array();
        if (json_array_append_new(series, sizes))
            return CLI_FAIL(CLI_FAILED, "out of memory");
        CLI_TRY(bench_sweep(session, options, bench_operations[i], has_gpu, sizes));
    }
    return CLI_DONE;
}

/* Returns non-zero if memory ran out. A series ends where the operation changes or sizes fall. */
static int add_record(json_t *record, json_t *machine, json_t *series) {
    if (!strcmp(bench_text(record, "kind"), "machine"))
        return json_object_update(machine, record);
    if (strcmp(bench_text(record, "kind"), "size") != 0)
        return 0;
    json_t *sizes = json_array_get(series, json_array_size(series) - 1);
    const json_t *last = json_array_get(sizes, json_array_size(sizes) - 1);
    if (last && !strcmp(bench_text(last, "operation"), bench_text(record, "operation")) &&
        bench_number(last, "elements") <= bench_number(record, "elements"))
        return json_array_append(sizes, record);
    return json_array_append_new(series, json_pack("[O]", record));
}

static cli_status read_lines(FILE *file, const char *path, json_t *machine, json_t *series) {
    char line[1 << 15];
    for (int number = 1; fgets(line, sizeof line, file); number++) {
        if (!line[strspn(line, " \t\r\n")])
            continue;
        json_error_t error;
        json_t *record = json_loads(line, 0, &error);
        if (!record)
            return CLI_FAIL(CLI_FAILED, "%s: line %d: %s; give the output of ridge bench --json",
                            path, number, error.text);
        const int failed = add_record(record, machine, series);
        json_decref(record);
        if (failed)
            return CLI_FAIL(CLI_FAILED, "out of memory");
    }
    if (!json_object_size(machine) || !json_array_size(series))
        return CLI_FAIL(CLI_FAILED, "%s: no results; give the whole output of ridge bench --json",
                        path);
    return CLI_DONE;
}

static cli_status read_results(const char *path, json_t *machine, json_t *series) {
    if (!strcmp(path, "-"))
        return read_lines(stdin, "standard input", machine, series);
    FILE *file = rl_open_stream(path);
    if (!file)
        return CLI_FAIL(CLI_FAILED, "%s: cannot open: %s", path, strerror(errno));
    const cli_status status = read_lines(file, path, machine, series);
    fclose(file);
    return status;
}

static cli_status run_bench(cli_session *session, const void *given) {
    const bench_options *options = given;
    CLI_TRY(check_options(session, options));
    if (options->svg)
        CLI_TRY(cli_open_output(session, options->svg));
    if (session->output.is_stdout && !options->from)
        return CLI_FAIL(CLI_USAGE, "the results go to standard output; name a file for --svg");
    json_t *machine = json_object(), *series = json_array();
    cli_status status = options->from ? read_results(options->from, machine, series)
                                      : measure_all(session, options, machine, series);
    if (!status && options->svg) {
        bench_draw(session->output.file, machine, series);
        status = cli_commit_output(session);
    }
    json_decref(machine);
    json_decref(series);
    return status;
}

const cli_command cli_bench = {
    .name = "bench",
    .summary = "each operation against its roof, and where the GPU starts to win",
    .usage = "[OP...] [--svg FILE] [--shape ROWSxCOLUMNS]",
    .description =
        "Times conv, ssim, volume, matvec, solve, map and query on random data: on the\n"
        "CPU, on the GPU with resident arrays, and on the GPU from host to host. Outputs\n"
        "are checked. Each operation takes under 20 seconds. --device limits what is\n"
        "timed, and --repeat sets the number of rounds.\n",
    .examples = "  ridge bench --svg bench.svg\n"
                "  ridge bench conv --shape 1300x1300 --type f64 --kernel 15\n"
                "  ridge bench map query --elements 1e3,1e6,1e8 --json > results.jsonl\n"
                "  ridge bench --from results.jsonl --svg bench.svg\n",
    .max_operands = INT_MAX,
    .options = option_table,
    .options_size = sizeof(bench_options),
    .run = run_bench,
};
