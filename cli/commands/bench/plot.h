/* Plots with logarithmic axes, as SVG. */
#ifndef RIDGE_CLI_BENCH_PLOT_H
#define RIDGE_CLI_BENCH_PLOT_H

#include "commands/bench/results.h"

typedef struct bench_axis {
    double from, to;  /* In pixels. */
    double low, high; /* The values there. Zero until the axis covers something. */
} bench_axis;

typedef struct bench_plot {
    FILE *file;
    bench_axis x, y;
} bench_plot;

/* Whether a logarithmic axis of a sane length can show it. */
bool bench_is_plottable(double value);

/* Widens the axis to whole powers of ten around `value`, if that is plottable. */
void bench_cover(bench_axis *axis, double value);

double bench_pixel(const bench_axis *axis, double value);

/* The text is escaped. `attributes` are more of the element's, or "". */
CLI_PRINTF(5)
void bench_label(FILE *file, double x, double y, const char *attributes, const char *format, ...);

/* `attributes` give the stroke. */
void bench_line(FILE *file, double x1, double y1, double x2, double y2, const char *attributes);

/* The frame, the grid, and the labels of both axes. */
void bench_draw_axes(const bench_plot *plot, const char *x_title, bench_words (*x_words)(double),
                     bench_words (*y_words)(double));

#endif
