/* The residual by iteration, as SVG. */
#ifndef RIDGE_CLI_SOLVE_PLOT_H
#define RIDGE_CLI_SOLVE_PLOT_H

#include "cli.h"

enum { SOLVE_PLOT_POINTS = 1024 };

/* A long solve is kept as the range of the residuals in each run of 2^halvings iterations. It
 * starts as zeros. */
typedef struct solve_history {
    int64_t iterations;
    int halvings;
    struct solve_range {
        double least, most;
    } runs[SOLVE_PLOT_POINTS];
} solve_history;

/* Its `user` is the history. */
ridge_solve_monitor solve_record;

void solve_draw(FILE *file, const solve_history *history, const ridge_solve_options *options,
                const ridge_solve_result *result);

#endif
