#include "analysis.h"
#include "inside/sample.h"

#include <math.h>
#include <stdarg.h>

void why_append(why_analysis *analysis, json_t *list, json_t *item) {
    analysis->is_out_of_memory |= json_array_append_new(list, item) != 0;
}

void why_note(why_analysis *analysis, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    why_append(analysis, analysis->notes, json_vsprintf(format, arguments));
    va_end(arguments);
}

bool why_matters(const why_analysis *analysis, double saving, double least_seconds) {
    return saving >= least_seconds && saving >= 0.1 * analysis->survey->steady_seconds;
}

static json_t *quote_line(const why_trace *trace, const why_instruction *place) {
    json_t *lines = why_read_source(trace, place, place->record.line, place->record.line);
    const char *text = json_string_value(json_array_get(lines, 0));
    json_t *quoted = text ? json_string(text + strspn(text, " ")) : json_null();
    json_decref(lines);
    return quoted;
}

static json_t *describe(const why_trace *trace, const why_finding *finding) {
    const why_instruction *place = finding->place;
    const bool has_line = place && place->record.file && place->record.line;
    return json_pack("{ss ss ss? ss? sI so ss ss ss? so so so ss? ss?}", "id", finding->id, "title",
                     finding->title, "kernel", finding->kernel, "call", finding->call, "count",
                     (json_int_t)finding->count, "estimated_saving_seconds",
                     finding->saving > 0 ? json_real(finding->saving) : json_null(), "evidence",
                     finding->evidence, "fix", finding->fix, "file",
                     has_line ? why_name_at(trace, place->record.file)->text : NULL, "line",
                     has_line ? json_integer(place->record.line) : json_null(), "source",
                     has_line ? quote_line(trace, place) : json_null(), "offset",
                     place ? json_integer(finding->offset) : json_null(), "before", finding->before,
                     "after", finding->after);
}

static double rank_of(const json_t *finding) {
    const json_t *saving = json_object_get(finding, "estimated_saving_seconds");
    return json_is_real(saving) ? json_real_value(saving) : INFINITY;
}

void why_add_finding(why_analysis *analysis, const why_finding *finding) {
    json_t *described = describe(analysis->trace, finding);
    size_t place = json_array_size(analysis->findings);
    while (place && rank_of(json_array_get(analysis->findings, place - 1)) < rank_of(described))
        place--;
    analysis->is_out_of_memory |= json_array_insert_new(analysis->findings, place, described) != 0;
}

void why_add_hint(why_analysis *analysis, const why_finding *hint) {
    why_append(analysis, analysis->hints, describe(analysis->trace, hint));
}

why_framework why_framework_of(const why_trace *trace) {
    static const struct {
        const char *part;
        why_framework framework;
    } signs[] = {{"at::native::", WHY_PYTORCH},
                 {"triton_", WHY_PYTORCH},
                 {"cupy_", WHY_CUPY},
                 {"mutable, aligned>", WHY_NUMBA}};
    for (size_t i = 0; i < RIO_COUNT(signs); i++)
        WHY_EACH(why_name *const, name, trace->names) {
            if ((*name)->launches.count && strstr((*name)->text, signs[i].part))
                return signs[i].framework;
        }
    return WHY_CUDA_C;
}

const char *why_advice_for(const why_analysis *analysis, const char *const advice[WHY_FRAMEWORKS]) {
    return advice[advice[analysis->framework] ? analysis->framework : WHY_CUDA_C];
}

const why_name *why_longest_kernel(const why_trace *trace) {
    const why_name *longest = NULL;
    WHY_EACH(why_name *const, name, trace->names) {
        if ((*name)->launches.count &&
            (!longest || (*name)->launches.seconds > longest->launches.seconds))
            longest = *name;
    }
    return longest;
}

const why_gpu *why_main_gpu(const why_trace *trace) {
    const why_name *longest = why_longest_kernel(trace);
    const size_t number = longest ? longest->main_shape->key.gpu : 0;
    return why_gpu_at(trace, number ? number : trace->gpus.size > 0);
}

why_roofs why_roofs_of(const why_gpu *gpu) {
    const double assumed_link = 12e9; /* 16 lanes of PCIe 3. */
    const why_gpu_record *c = gpu ? &gpu->record : &(why_gpu_record){0};
    if (c->bandwidth && c->upload && c->download)
        return (why_roofs){true,
                           (double)c->bandwidth,
                           (double)c->f32_flops,
                           (double)c->f64_flops,
                           {(double)c->upload, (double)c->download}};
    const bool is_narrow = c->major == 7 || (!c->minor && (c->major == 6 || c->major == 8));
    const double f32_flops = 2e3 * c->kilohertz * c->multiprocessors * (is_narrow ? 64 : 128);
    return (why_roofs){false,
                       2e3 * c->memory_kilohertz * c->bus_bits / 8,
                       f32_flops,
                       c->f32_per_f64 ? f32_flops / c->f32_per_f64 : 0,
                       {assumed_link, assumed_link}};
}
