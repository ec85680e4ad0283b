#include "commands/bench/plot.h"

#include <stdarg.h>
#include <string.h>

bool bench_is_plottable(double value) {
    return value > 1e-12 && value < 1e21;
}

void bench_cover(bench_axis *axis, double value) {
    if (!bench_is_plottable(value))
        return;
    /* A value a little past a power of ten may lie on the frame. */
    const double low = pow(10, floor(log10(value) + 0.02)),
                 high = pow(10, ceil(log10(value) - 0.02));
    axis->low = axis->low ? fmin(axis->low, low) : low;
    axis->high = fmax(fmax(axis->high, high), 10 * axis->low);
}

double bench_pixel(const bench_axis *axis, double value) {
    return axis->from +
           (axis->to - axis->from) * log(value / axis->low) / log(axis->high / axis->low);
}

void bench_label(FILE *file, double x, double y, const char *attributes, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(file, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    /* Names of processors and operations are ASCII, and XML forbids some of the rest. */
    for (const char *at = text; *at; at++)
        if (strchr("<>&", *at))
            fprintf(file, "&#%d;", *at);
        else
            fputc(*at >= ' ' && *at <= '~' ? *at : '?', file);
    fputs("</text>\n", file);
}

void bench_line(FILE *file, double x1, double y1, double x2, double y2, const char *attributes) {
    fprintf(file, "<path d='M%.1f %.1fL%.1f %.1f' %s/>\n", x1, y1, x2, y2, attributes);
}

static int decades(const bench_axis *axis) {
    return (int)lround(log10(axis->high / axis->low));
}

void bench_draw_axes(const bench_plot *plot, const char *x_title, bench_words (*x_words)(double),
                     bench_words (*y_words)(double)) {
    static const char grid[] = "stroke='#e6e6e6'";
    static const char below[] = "text-anchor='middle' font-size='11' fill='#555'";
    static const char beside[] = "text-anchor='end' font-size='11' fill='#555'";
    const bench_axis *x = &plot->x, *y = &plot->y;
    const int labelled = 1 + (int)(34 * decades(x) / (x->to - x->from));
    for (int i = 0; i <= decades(x); i++) {
        const double value = x->low * pow(10, i), at = bench_pixel(x, value);
        bench_line(plot->file, at, y->from, at, y->to, grid);
        if (i % labelled == 0)
            bench_label(plot->file, at, y->from + 15, below, "%s", x_words(value).text);
    }
    for (int i = 0; i <= decades(y); i++) {
        const double value = y->low * pow(10, i), at = bench_pixel(y, value);
        bench_line(plot->file, x->from, at, x->to, at, grid);
        bench_label(plot->file, x->from - 5, at + 4, beside, "%s", y_words(value).text);
    }
    bench_label(plot->file, (x->from + x->to) / 2, y->from + 30, below, "%s", x_title);
    fprintf(plot->file, "<path d='M%.1f %.1fH%.1fV%.1fH%.1fz' fill='none' stroke='#999'/>\n",
            x->from, y->from, x->to, y->to, x->from);
}
