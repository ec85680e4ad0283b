/* The results as text. */
#include "commands/bench/results.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

CLI_PRINTF(3) static void append(char *text, size_t size, const char *format, ...) {
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}
#define APPEND(text, ...) append(text, sizeof(text), __VA_ARGS__)

static bench_words with_unit(double value, const char *const units[4]) {
    int unit = 0;
    for (; value >= 999.5 && unit < 3; unit++)
        value /= 1000;
    bench_words words = {0};
    APPEND(words.text, "%.3g%s", value, units[unit]);
    return words;
}

bench_words bench_time_words(double seconds) {
    return with_unit(1e9 * seconds, (const char *[]){" ns", " us", " ms", " s"});
}

bench_words bench_count_words(double count) {
    return with_unit(count, (const char *[]){"", "k", "M", "G"});
}

bench_words bench_shape_words(const bench_shape *shape) {
    bench_words words = {0};
    for (int axis = 0; axis < shape->axes; axis++)
        APPEND(words.text, "%s%" PRId64, axis ? "x" : "", shape->length[axis]);
    return words;
}

bench_words bench_crossover_words(const json_t *sizes, bench_way way) {
    const double from = bench_crossover(sizes, way);
    double largest = 0;
    for (size_t i = 0; i < json_array_size(sizes); i++)
        if (bench_figure(json_array_get(sizes, i), way, "seconds") > 0)
            largest = bench_number(json_array_get(sizes, i), "elements");
    bench_words words = {0};
    if (!largest)
        APPEND(words.text, "was not measured");
    else if (!from)
        APPEND(words.text, "does not win at %s", bench_count_words(largest).text);
    else if (from == bench_number(json_array_get(sizes, 0), "elements"))
        APPEND(words.text, "wins at every size");
    else
        APPEND(words.text, "wins from %s", bench_count_words(from).text);
    return words;
}

static cli_status print_title(const bench_workload *work, const char *shape) {
    char kernel[64] = "";
    if (work->kernel)
        APPEND(kernel, "kernel %" PRId64 "x%" PRId64 ", ", work->kernel, work->kernel);
    return cli_print("%s %s%s%s: %s%s", work->operation->name, shape, *shape ? " " : "",
                     ridge_type_name(work->type), kernel, work->operation->summary);
}

static cli_status print_trimmed(const char *line) {
    int length = (int)strlen(line);
    while (length && line[length - 1] == ' ')
        length--;
    return cli_print("%.*s", length, line);
}

cli_status bench_print_heading(const bench_workload *work, const bool *wanted) {
    CLI_TRY(print_title(work, ""));
    char names[256] = "", columns[256] = "";
    for (int way = 0; way < BENCH_SHOWN_WAYS; way++)
        if (wanted[way]) {
            APPEND(names, "    %-23s", bench_ways[way].label);
            APPEND(columns, "  %9s %4s %-10s", "time", "roof", "limit");
        }
    char line[512] = "";
    APPEND(line, "%12s%s", "", names);
    CLI_TRY(print_trimmed(line));
    line[0] = 0;
    APPEND(line, "%12s%s%s", "shape", columns, wanted[BENCH_AUTO_RESIDENT] ? "  auto" : "");
    return print_trimmed(line);
}

static const char *text_of(const json_t *size, bench_way way, const char *key) {
    return bench_text(json_object_get(size, bench_ways[way].key), key);
}

cli_status bench_print_row(const bench_workload *work, const json_t *size, const bool *wanted) {
    char line[512] = "";
    APPEND(line, "%12s", bench_shape_words(&work->shape).text);
    for (int way = 0; way < BENCH_SHOWN_WAYS; way++) {
        const double seconds = bench_figure(size, way, "seconds");
        if (seconds)
            APPEND(line, "  %9s %3.0f%% %-10s", bench_time_words(seconds).text,
                   100 * bench_figure(size, way, "share_of_roof"), text_of(size, way, "limit"));
        else if (wanted[way])
            APPEND(line, "  %9s%16s", "left out", "");
    }
    if (wanted[BENCH_AUTO_RESIDENT])
        APPEND(line, "  %s", text_of(size, BENCH_AUTO_HOST, "device"));
    return print_trimmed(line);
}

cli_status bench_print_details(const bench_workload *work, const json_t *size) {
    CLI_TRY(print_title(work, bench_shape_words(&work->shape).text));
    const json_t *plain = json_object_get(size, "plain");
    const double plain_seconds = bench_number(plain, "seconds");
    const bool is_part = json_is_true(json_object_get(plain, "extrapolated"));
    CLI_TRY(cli_print("  %-23s%9s%s", "plain loop, one thread",
                      bench_time_words(plain_seconds).text,
                      is_part ? "  (extrapolated from a part)" : ""));
    for (int way = 0; way < BENCH_SHOWN_WAYS; way++) {
        const double seconds = bench_figure(size, way, "seconds");
        if (seconds)
            CLI_TRY(cli_print("  %-23s%9s %9.*fx as fast  %3.0f%% of the %s roof",
                              bench_ways[way].label, bench_time_words(seconds).text,
                              plain_seconds < 100 * seconds ? 2 : 0, plain_seconds / seconds,
                              100 * bench_figure(size, way, "share_of_roof"),
                              text_of(size, way, "limit")));
    }
    if (!bench_figure(size, BENCH_AUTO_HOST, "seconds"))
        return CLI_DONE;
    return cli_print("  For host data, auto picks the %s: %s.",
                     !strcmp(text_of(size, BENCH_AUTO_HOST, "device"), "gpu") ? "GPU" : "CPU",
                     text_of(size, BENCH_AUTO_HOST, "reason"));
}

cli_status bench_print_crossovers(const json_t *sizes) {
    return cli_print("In elements, the GPU %s with resident data, and %s with transfers.",
                     bench_crossover_words(sizes, BENCH_GPU_RESIDENT).text,
                     bench_crossover_words(sizes, BENCH_GPU_HOST).text);
}
