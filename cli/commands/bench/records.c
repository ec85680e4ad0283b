#include "commands/bench/results.h"

const bench_way_info bench_ways[BENCH_WAYS] = {
    {RIDGE_DEVICE_CPU, RIDGE_MEMORY_HOST, "cpu", "CPU"},
    {RIDGE_DEVICE_GPU, RIDGE_MEMORY_GPU, "gpu_resident", "GPU, resident"},
    {RIDGE_DEVICE_GPU, RIDGE_MEMORY_HOST, "gpu_host", "GPU, host to host"},
    {RIDGE_DEVICE_AUTO, RIDGE_MEMORY_HOST, "auto_host", "auto, host data"},
    {RIDGE_DEVICE_CPU, RIDGE_MEMORY_GPU, "cpu_resident", "CPU, resident data"},
    {RIDGE_DEVICE_AUTO, RIDGE_MEMORY_GPU, "auto_resident", "auto, resident data"},
};

static json_t *entry_record(const bench_entry *entry) {
    const ridge_report *report = &entry->report;
    return json_pack("{sf sf sI ss si so so sf sf ss sf s{so so}}", "seconds", entry->seconds,
                     "spread", entry->spread, "calls", (json_int_t)entry->calls, "device",
                     report->device == RIDGE_DEVICE_GPU ? "gpu" : "cpu", "threads", report->threads,
                     "path", cli_json_text(entry->path), "reason", cli_json_text(entry->reason),
                     "flops", report->flops, "bytes", report->bytes, "limit",
                     cli_limit_name(report->limit), "share_of_roof",
                     report->roof_seconds / entry->seconds, "predicted_seconds", "cpu",
                     cli_json_number(report->predicted_cpu_seconds), "gpu",
                     cli_json_number(report->predicted_gpu_seconds));
}

json_t *bench_size_record(const bench_workload *work, const bench_entry entries[BENCH_WAYS]) {
    const ridge_array shaped = bench_shaped(work);
    json_t *record =
        json_pack("{ss ss ss so sI so*}", "kind", "size", "operation", work->operation->name,
                  "type", ridge_type_name(work->type), "shape", cli_json_shape(&shaped), "elements",
                  (json_int_t)bench_elements(&work->shape), "kernel",
                  work->kernel ? json_integer(work->kernel) : NULL);
    for (int way = 0; way < BENCH_WAYS; way++)
        if (!entries[way].status &&
            json_object_set_new(record, bench_ways[way].key, entry_record(&entries[way]))) {
            json_decref(record);
            return NULL;
        }
    return record;
}

double bench_number(const json_t *record, const char *key) {
    return json_number_value(json_object_get(record, key));
}

const char *bench_text(const json_t *record, const char *key) {
    const char *text = json_string_value(json_object_get(record, key));
    return text ? text : "";
}

double bench_figure(const json_t *size, bench_way way, const char *key) {
    return bench_number(json_object_get(size, bench_ways[way].key), key);
}

double bench_crossover(const json_t *sizes, bench_way way) {
    double from = 0, lead = 0;
    for (size_t i = json_array_size(sizes); i--;) {
        const json_t *size = json_array_get(sizes, i);
        const double cpu = bench_figure(size, BENCH_CPU, "seconds");
        const double gpu = bench_figure(size, way, "seconds");
        if (cpu <= 0 || gpu <= 0)
            continue;
        const double elements = bench_number(size, "elements"), here = log(cpu / gpu);
        if (here <= 0)
            return from ? from * pow(elements / from, lead / (lead - here)) : 0;
        from = elements;
        lead = here;
    }
    return from;
}

static json_t *crossover_value(const json_t *sizes, bench_way way) {
    const double elements = bench_crossover(sizes, way);
    return elements ? json_integer(llround(elements)) : json_null();
}

json_t *bench_crossover_record(const json_t *sizes) {
    return json_pack("{ss ss so so}", "kind", "crossover", "operation",
                     bench_text(json_array_get(sizes, 0), "operation"),
                     bench_ways[BENCH_GPU_RESIDENT].key, crossover_value(sizes, BENCH_GPU_RESIDENT),
                     bench_ways[BENCH_GPU_HOST].key, crossover_value(sizes, BENCH_GPU_HOST));
}
