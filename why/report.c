/* The report as JSON, from which the text and the page are made. */
#include "analysis.h"

enum { LISTED_KERNELS = 20 };

static const double dwarfs = 3;

/* The account's lines, in the order shown. */
static const struct {
    const char *key, *label;
    why_phase phase, also;
} lines[] = {
    {"startup", "CUDA start-up and exit", WHY_STARTUP, WHY_PHASES},
    {"compilation", "compilation", WHY_COMPILATION, WHY_PHASES},
    {"allocation", "allocation", WHY_ALLOCATION, WHY_PHASES},
    {"upload", "copies to the GPU", WHY_UPLOADS, WHY_STAGING_UP},
    {"kernels", "kernels", WHY_KERNELS, WHY_PHASES},
    {"gpu_copies", "copies within the GPU", WHY_GPU_COPIES, WHY_PHASES},
    {"download", "copies from the GPU", WHY_DOWNLOADS, WHY_STAGING_DOWN},
    {"calls", "other CUDA calls", WHY_CALLS, WHY_PHASES},
    {"host", "the host alone", WHY_HOST, WHY_PHASES},
    {"tracing", "starting the tracer", WHY_TRACING, WHY_PHASES},
};

const char *why_account_label(const char *key) {
    for (size_t i = 0; i < RIO_COUNT(lines); i++)
        if (!strcmp(key, lines[i].key))
            return lines[i].label;
    return key;
}

static double line_of(const double phases[WHY_PHASES], size_t line) {
    return phases[lines[line].phase] +
           (lines[line].also < WHY_PHASES ? phases[lines[line].also] : 0);
}

static void set(why_analysis *analysis, json_t *object, const char *key, json_t *value) {
    analysis->is_out_of_memory |= json_object_set_new(object, key, value) != 0;
}

static json_t *account(why_analysis *analysis) {
    json_t *seconds = json_object();
    for (size_t i = 0; i < RIO_COUNT(lines); i++)
        set(analysis, seconds, lines[i].key, json_real(line_of(analysis->survey->seconds, i)));
    return seconds;
}

static json_t *timeline(why_analysis *analysis, const double (*slices)[WHY_PHASES], int64_t first,
                        int64_t last) {
    json_t *rows = json_object();
    for (size_t line = 0; line < RIO_COUNT(lines); line++) {
        json_t *shares = json_array();
        for (int i = 0; i < WHY_SLICES; i++)
            why_append(analysis, shares, json_real(line_of(slices[i], line)));
        set(analysis, rows, lines[line].key, shares);
    }
    return json_pack("{sf sf so}", "start", 1e-9 * (double)first, "end", 1e-9 * (double)last,
                     "shares", rows);
}

static json_t *triple(const uint32_t sizes[3]) {
    return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}

static json_t *kernels(why_analysis *analysis) {
    const why_name *longest[LISTED_KERNELS + 1];
    int count = 0;
    WHY_EACH(why_name *const, name, analysis->trace->names) {
        if (!(*name)->launches.count)
            continue;
        int place = count;
        for (; place && longest[place - 1]->launches.seconds < (*name)->launches.seconds; place--)
            longest[place] = longest[place - 1];
        longest[place] = *name;
        count += count < LISTED_KERNELS;
    }
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        const why_shape *shape = longest[i]->main_shape;
        why_append(analysis, list,
                   json_pack("{ss sI sf so so sI sI sI}", "name", longest[i]->text, "launches",
                             (json_int_t)longest[i]->launches.count, "seconds",
                             longest[i]->launches.seconds, "grid", triple(shape->grid), "block",
                             triple(shape->key.block), "registers",
                             (json_int_t)shape->key.registers, "shared_bytes",
                             (json_int_t)shape->key.shared_bytes, "local_bytes",
                             (json_int_t)shape->key.local_bytes));
    }
    return list;
}

static json_t *verdict_of(const char *id, json_t *text) {
    return json_pack("{ss so}", "id", id, "text", text);
}

/* What happens once gets no finding, but must not go unnamed behind a far smaller one. */
static json_t *lead_with(const why_analysis *analysis, const json_t *finding) {
    static const struct {
        why_phase phase;
        const char *words;
    } others[] = {{WHY_HOST, "to the host alone, such as on imports and input"},
                  {WHY_COMPILATION, "to compiling"},
                  {WHY_STARTUP, "to starting CUDA"}};
    const double *spent = analysis->survey->seconds;
    const double saving = why_number(finding, "estimated_saving_seconds");
    size_t most = 0;
    for (size_t i = 1; i < RIO_COUNT(others); i++)
        most = spent[others[i].phase] > spent[others[most].phase] ? i : most;
    if (!saving || spent[others[most].phase] < dwarfs * saving)
        return json_sprintf("%s.", why_text(finding, "title"));
    return json_sprintf("%s. That is worth %s, but in this run %s go %s.",
                        why_text(finding, "title"), WHY_TIME(saving),
                        WHY_TIME(spent[others[most].phase]), others[most].words);
}

static json_t *verdict(const why_analysis *analysis, const char *obstacle, const json_t *floors) {
    const double *spent = analysis->survey->seconds, work = analysis->survey->steady_seconds;
    const double once = spent[WHY_STARTUP] + spent[WHY_COMPILATION];
    const json_t *first = json_array_get(analysis->findings, 0), *floor = json_array_get(floors, 0);
    if (obstacle)
        return verdict_of("not_traced", json_sprintf("nothing was traced: %s", obstacle));
    if (!analysis->trace->processes.size)
        return verdict_of("no_cuda",
                          json_string("the program never started CUDA, so there is nothing to "
                                      "explain; if it should have, see that it finds the GPU"));
    if (first)
        return verdict_of("findings", lead_with(analysis, first));
    if (!analysis->trace->work.size)
        return verdict_of("no_work", json_string("CUDA was started, but no kernel or copy was "
                                                 "recorded."));
    if (once > dwarfs * work && once >= spent[WHY_HOST])
        return verdict_of("startup",
                          json_sprintf("Starting CUDA%s takes %s, and the work itself %s. That is "
                                       "paid once in each process: give one process more to do, or "
                                       "stay on the CPU.",
                                       spent[WHY_COMPILATION] > once / 10 ? " and compiling" : "",
                                       WHY_TIME(once), WHY_TIME(work)));
    if (spent[WHY_HOST] > dwarfs * work)
        return verdict_of("host",
                          json_sprintf("The host works alone for %s, such as on imports and input, "
                                       "and the GPU's work takes %s. Look at the host first.",
                                       WHY_TIME(spent[WHY_HOST]), WHY_TIME(work)));
    if (floor && !strcmp(why_text(floor, "standing"), "far"))
        return verdict_of("kernel", json_string("The launches and copies look sound, but a kernel "
                                                "is far from its floor."));
    return verdict_of("healthy", json_string("Nothing that a trace can show is wrong."));
}

static json_t *analyse(why_analysis *analysis) {
    const why_trace *trace = analysis->trace;
    const why_survey *survey = analysis->survey;
    char storage[256];
    const char *obstacle = why_check_coverage(analysis, WHY_SPACE(storage));
    analysis->framework = why_framework_of(trace);
    why_check_failures(analysis);
    why_check_inside(analysis);
    why_check_launches(analysis);
    why_check_copies(analysis);
    why_check_host(analysis);
    json_t *floors = why_floors(analysis);
    json_t *next = why_next_step(analysis, floors);
    json_t *judged = verdict(analysis, obstacle, floors);
    const why_gpu *gpu = why_main_gpu(trace);

    json_t *report =
        json_pack("{ss sI sI sI ss? sf so sI sI so sO sO so so so sO so}", "command",
                  why_name_at(trace, trace->run.command)->text, "exit_status",
                  (json_int_t)trace->run.exit_status, "signal", (json_int_t)trace->run.signal,
                  "processes", (json_int_t)WHY_LENGTH(trace->processes, why_process), "gpu",
                  gpu ? gpu->record.name : NULL, "wall_seconds", 1e-9 * (double)trace->duration,
                  "account", account(analysis), "launches", (json_int_t)survey->launches.count,
                  "dropped_records", (json_int_t)TAB_MIN(survey->dropped, 0x1p62), "verdict",
                  judged, "findings", analysis->findings, "hints", analysis->hints, "floors",
                  floors, "cpu", why_compare_with_cpu(analysis), "kernels", kernels(analysis),
                  "notes", analysis->notes, "next", next);
    if (analysis->options->wants_timeline)
        set(analysis, report, "listings", why_listings(analysis));
    if (analysis->options->wants_timeline)
        set(analysis, report, "timelines",
            json_pack(
                "[oo]", timeline(analysis, survey->run_slices, 0, trace->duration),
                timeline(analysis, survey->work_slices, survey->first_work, survey->last_work)));
    return report;
}

json_t *why_report(why_trace *trace, const why_options *options) {
    why_survey *survey = why_take_survey(trace);
    why_analysis analysis = {trace, survey, options, json_array(), json_array(), json_array()};
    json_t *report = survey ? analyse(&analysis) : NULL;
    free(survey);
    json_decref(analysis.findings);
    json_decref(analysis.hints);
    json_decref(analysis.notes);
    if (!analysis.is_out_of_memory)
        return report;
    json_decref(report);
    return NULL;
}
