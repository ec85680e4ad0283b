#ifndef RIDGE_CLI_BENCH_SWEEP_H
#define RIDGE_CLI_BENCH_SWEEP_H

#include "commands/bench/results.h"

typedef struct bench_options {
    bench_shape shape;
    bench_sizes sizes;
    ridge_type type;
    int64_t kernel;
    const char *svg, *from;
} bench_options;

/* Times one operation at the sizes asked for, prints each, and appends its record to `sizes`. */
cli_status bench_sweep(cli_session *session, const bench_options *options,
                       const bench_operation *operation, bool has_gpu, json_t *sizes);

#endif
