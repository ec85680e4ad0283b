#include "analysis.h"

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

static json_t *describe(const why_finding *finding) {
    return json_pack("{ss ss ss? ss? sI so ss ss}", "id", finding->id, "title", finding->title,
                     "kernel", finding->kernel, "call", finding->call, "count",
                     (json_int_t)finding->count, "estimated_saving_seconds",
                     finding->saving > 0 ? json_real(finding->saving) : json_null(), "evidence",
                     finding->evidence, "fix", finding->fix);
}

static double rank_of(const json_t *finding) {
    const json_t *saving = json_object_get(finding, "estimated_saving_seconds");
    return json_is_real(saving) ? json_real_value(saving) : INFINITY;
}

void why_add_finding(why_analysis *analysis, const why_finding *finding) {
    json_t *described = describe(finding);
    size_t place = json_array_size(analysis->findings);
    while (place && rank_of(json_array_get(analysis->findings, place - 1)) < rank_of(described))
        place--;
    analysis->is_out_of_memory |= json_array_insert_new(analysis->findings, place, described) != 0;
}

void why_add_hint(why_analysis *analysis, const why_finding *hint) {
    why_append(analysis, analysis->hints, describe(hint));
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
