/* Timing one operation over its sizes. */
#include "commands/bench/sweep.h"

#include "os/memory.h"

/* Many short rounds, because a shared core changes speed every few milliseconds. */
enum { LEAST_ROUNDS = 5, ROUNDS = 21 };

/* Where sizes stop growing. Half a decade more takes up to this many times as long. */
static const double budget_seconds = 14, growth = 4, most_bytes = 4e9;

typedef struct sweep {
    cli_session *session;
    const bench_options *options;
    const bench_operation *operation;
    bool wanted[BENCH_WAYS];
    json_t *sizes;
} sweep;

static bench_workload plan(const sweep *run, int64_t elements) {
    const bench_options *options = run->options;
    bench_workload work = bench_default(run->session, run->operation, elements);
    if (options->shape.axes)
        work.shape = options->shape;
    if (options->type)
        work.type = options->type;
    if (options->kernel && work.kernel)
        work.kernel = options->kernel;
    return work;
}

/* A way that the GPU is unable to run is left out; any other failure ends the run. */
static cli_status race(const sweep *run, bench_workload *work, bench_entry *entries) {
    /* To work on resident arrays, the CPU needs copies of its own. */
    const bool can_copy = bench_bytes(work) < rl_available_memory() / 2;
    for (int way = 0; way < BENCH_WAYS; way++) {
        entries[way] = (bench_entry){bench_ways[way].device, bench_ways[way].memory};
        if (!run->wanted[way] || (way == BENCH_CPU_RESIDENT && !can_copy))
            entries[way].status = RIDGE_ERROR_CANCELLED;
    }
    bench_race(run->session, work, entries, BENCH_WAYS, LEAST_ROUNDS, ROUNDS);
    const bench_words shape = bench_shape_words(&work->shape);
    for (int way = 0; way < BENCH_WAYS; way++) {
        const bench_entry *entry = &entries[way];
        if (entry->failure[0] && !bench_was_unable(entry))
            return CLI_FAIL(CLI_FAILED, "%s %s (%s): %s", work->operation->name, shape.text,
                            bench_ways[way].label, entry->failure);
        if (entry->failure[0] && way < BENCH_SHOWN_WAYS && !json_array_size(run->sizes))
            cli_say("note: %s was left out: %s", bench_ways[way].label, entry->failure);
        else if (run->session->common.explain && run->wanted[way])
            cli_say("%s %s (%s): %s%s%s", work->operation->name, shape.text, bench_ways[way].label,
                    entry->path, entry->path[0] ? "; " : "",
                    entry->status ? entry->failure : entry->reason);
    }
    return CLI_DONE;
}

static json_t *plain_record(bench_workload *work) {
    bool is_extrapolated;
    const double seconds = bench_time_plain(work, &is_extrapolated);
    return json_pack("{sf sb}", "seconds", seconds, "extrapolated", is_extrapolated);
}

static cli_status measure(const sweep *run, bench_workload *work) {
    bench_entry entries[BENCH_WAYS];
    CLI_TRY(bench_create(run->session, work));
    CLI_TRY(race(run, work, entries));
    const bool is_own_shape = run->options->shape.axes;
    json_t *record = bench_size_record(work, entries);
    if (json_array_append_new(run->sizes, record) ||
        (is_own_shape && json_object_set_new(record, "plain", plain_record(work))))
        return CLI_FAIL(CLI_FAILED, "out of memory");
    if (run->session->common.json)
        return cli_print_json(json_incref(record));
    if (is_own_shape)
        return bench_print_details(work, record);
    if (json_array_size(run->sizes) == 1)
        CLI_TRY(bench_print_heading(work, run->wanted));
    return bench_print_row(work, record, run->wanted);
}

static cli_status measure_size(const sweep *run, bench_workload work) {
    const cli_status status = measure(run, &work);
    bench_release(&work);
    return status;
}

static cli_status grow(const sweep *run) {
    const double started = rl_now(), capacity = fmin(most_bytes, rl_available_memory() / 4);
    double last_seconds = 0;
    for (int64_t step = 0, decade = 1000;; decade *= step++ % 2 ? 10 : 1) {
        const bench_workload work = plan(run, step % 2 ? 3 * decade : decade);
        const double now = rl_now();
        if (step && (now - started + growth * last_seconds > budget_seconds ||
                     bench_bytes(&work) > capacity))
            return CLI_DONE;
        CLI_TRY(measure_size(run, work));
        last_seconds = rl_now() - now;
    }
}

cli_status bench_sweep(cli_session *session, const bench_options *options,
                       const bench_operation *operation, bool has_gpu, json_t *sizes) {
    sweep run = {session, options, operation, .sizes = sizes};
    const ridge_device device = cli_settings(session).device;
    for (int way = 0; way < BENCH_WAYS; way++) {
        const bench_way_info *info = &bench_ways[way];
        const bool needs_gpu = info->device == RIDGE_DEVICE_GPU || info->memory == RIDGE_MEMORY_GPU;
        run.wanted[way] = (has_gpu || !needs_gpu) && (!device || device == info->device);
    }
    cli_set_stage(operation->name);
    if (options->shape.axes)
        return measure_size(&run, plan(&run, 1));
    if (!options->sizes.count)
        CLI_TRY(grow(&run));
    for (int i = 0; i < options->sizes.count; i++)
        CLI_TRY(measure_size(&run, plan(&run, options->sizes.elements[i])));
    if (!has_gpu || device || json_array_size(sizes) < 2)
        return CLI_DONE;
    return session->common.json ? cli_print_json(bench_crossover_record(sizes))
                                : bench_print_crossovers(sizes);
}
