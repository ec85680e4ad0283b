/* What bench has measured. It is kept as the records that --json prints, so the picture can be
 * drawn from an earlier run's output. docs/json.md lists their keys. */
#ifndef RIDGE_CLI_BENCH_RESULTS_H
#define RIDGE_CLI_BENCH_RESULTS_H

#include "commands/bench/race.h"

/* In the order of warming up: by the time `auto` runs, the GPU is ready. */
typedef enum bench_way {
    BENCH_CPU,
    BENCH_GPU_RESIDENT,
    BENCH_GPU_HOST,
    BENCH_AUTO_HOST,
    BENCH_CPU_RESIDENT,
    BENCH_AUTO_RESIDENT,
    BENCH_WAYS,
    BENCH_SHOWN_WAYS = BENCH_AUTO_HOST, /* The first ones, which the table and picture have. */
} bench_way;

typedef struct bench_way_info {
    ridge_device device;
    ridge_memory memory;
    const char *key, *label;
} bench_way_info;

extern const bench_way_info bench_ways[BENCH_WAYS];

/* ---- Records (records.c) -------------------------------------------------------------------- */

/* Each returns NULL if memory ran out. An entry with a status is left out. */
json_t *bench_size_record(const bench_workload *work, const bench_entry entries[BENCH_WAYS]);
json_t *bench_crossover_record(const json_t *sizes);

/* These give 0 or "" for what is missing. */
double bench_number(const json_t *record, const char *key);
const char *bench_text(const json_t *record, const char *key);
double bench_figure(const json_t *size, bench_way way, const char *key);

/* The elements from which `way` beats the CPU at every size, interpolated; or 0. `sizes` holds one
 * operation's records in ascending order. */
double bench_crossover(const json_t *sizes, bench_way way);

/* ---- The table (table.c) -------------------------------------------------------------------- */

typedef struct bench_words {
    char text[96];
} bench_words;

bench_words bench_time_words(double seconds); /* "1.25 ms" */
bench_words bench_count_words(double count);  /* "2.5M" */
bench_words bench_shape_words(const bench_shape *shape);
bench_words bench_crossover_words(const json_t *sizes, bench_way way); /* "from 2.5M elements" */

cli_status bench_print_heading(const bench_workload *work, const bool *wanted);
cli_status bench_print_row(const bench_workload *work, const json_t *size, const bool *wanted);
cli_status bench_print_details(const bench_workload *work, const json_t *size);
cli_status bench_print_crossovers(const json_t *sizes);

/* ---- The picture (svg.c) -------------------------------------------------------------------- */

/* `series` is an array with each operation's array of sizes. */
void bench_draw(FILE *file, const json_t *machine, const json_t *series);

#endif
