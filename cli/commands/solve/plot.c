#include "commands/solve/plot.h"

#include "commands/bench/plot.h"

#include <inttypes.h>

enum { WIDTH = 720, HEIGHT = 440, LEFT = 64, RIGHT = WIDTH - 32, TOP = 64, BOTTOM = HEIGHT - 48 };
enum { MOST_TICKS = 10 };

static const char grid[] = "stroke='#e6e6e6'";

void solve_record(void *user, int64_t iteration, double residual) {
    solve_history *history = user;
    struct solve_range *runs = history->runs;
    if (iteration == 1)
        history->halvings = 0;
    if ((iteration - 1) >> history->halvings == SOLVE_PLOT_POINTS) {
        for (size_t i = 0; i < SOLVE_PLOT_POINTS / 2; i++)
            runs[i] = (struct solve_range){fmin(runs[2 * i].least, runs[2 * i + 1].least),
                                           fmax(runs[2 * i].most, runs[2 * i + 1].most)};
        history->halvings++;
    }
    struct solve_range *run = &runs[(iteration - 1) >> history->halvings];
    if ((iteration - 1) % ((int64_t)1 << history->halvings) == 0)
        *run = (struct solve_range){residual, residual};
    *run = (struct solve_range){fmin(run->least, residual), fmax(run->most, residual)};
    history->iterations = iteration;
}

typedef struct axes {
    double iterations;
    double low, high; /* Powers of ten. */
} axes;

/* A residual of 0 lies on the lower edge. */
static void cover(axes *a, double residual) {
    if (!(residual > 0 && isfinite(residual)))
        return;
    a->low = fmin(a->low, floor(log10(residual)));
    a->high = fmax(a->high, ceil(log10(residual)));
}

static double x_of(const axes *a, double iteration) {
    return LEFT + (RIGHT - LEFT) * fmin(iteration / a->iterations, 1);
}

static double y_of(const axes *a, double residual) {
    const double power = fmax(fmin(log10(residual), a->high), a->low);
    return BOTTOM + (TOP - BOTTOM) * (power - a->low) / (a->high - a->low);
}

/* 1, 2 or 5 times a power of ten. */
static int64_t tick_step(double length) {
    int64_t step = 1;
    for (int i = 0; (double)step * MOST_TICKS < length; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    return step;
}

static void draw_axes(FILE *file, const axes *a) {
    static const char below[] = "text-anchor='middle' font-size='11' fill='#555'";
    static const char beside[] = "text-anchor='end' font-size='11' fill='#555'";
    for (int64_t at = 0; (double)at <= a->iterations; at += tick_step(a->iterations)) {
        bench_line(file, x_of(a, (double)at), TOP, x_of(a, (double)at), BOTTOM, grid);
        bench_label(file, x_of(a, (double)at), BOTTOM + 15, below, "%" PRId64, at);
    }
    for (int power = (int)a->high; power >= a->low; power -= (int)tick_step(a->high - a->low)) {
        const double y = y_of(a, pow(10, power));
        bench_line(file, LEFT, y, RIGHT, y, grid);
        bench_label(file, LEFT - 5, y + 4, beside, "1e%d", power);
    }
    bench_label(file, (LEFT + RIGHT) / 2.0, BOTTOM + 34, below, "iteration");
    fprintf(file, "<path d='M%d %dH%dV%dH%dz' fill='none' stroke='#999'/>\n", LEFT, TOP, RIGHT,
            BOTTOM, LEFT);
}

void solve_draw(FILE *file, const solve_history *history, const ridge_solve_options *options,
                const ridge_solve_result *result) {
    const int64_t run = (int64_t)1 << history->halvings;
    const int64_t points = (history->iterations + run - 1) / run;
    const double rtol = options->rtol != 0 ? options->rtol : 1e-8;
    axes a = {fmax((double)history->iterations, 1), -1, 0};
    cover(&a, rtol);
    cover(&a, result->residual);
    for (int64_t i = 0; i < points; i++) {
        cover(&a, history->runs[i].least);
        cover(&a, history->runs[i].most);
    }
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='Helvetica, Arial, sans-serif' font-size='12' fill='#222'>\n"
            "<rect width='100%%' height='100%%' fill='#fff'/>\n",
            WIDTH, HEIGHT, WIDTH, HEIGHT);
    bench_label(file, LEFT, 28, "font-size='15' font-weight='bold'",
                "%s: %s %" PRId64 " iteration%s",
                options->method == RIDGE_METHOD_CG ? "Conjugate gradient" : "BiCGSTAB",
                result->outcome == RIDGE_SOLVE_CONVERGED ? "converged in" : "no convergence after",
                result->iterations, result->iterations == 1 ? "" : "s");
    bench_label(file, LEFT, 48, "fill='#555'",
                "|B - A X| / |B| as updated. The dot is the true one, %.3g, and the dashes are the "
                "tolerance.",
                result->residual);
    draw_axes(file, &a);
    bench_line(file, LEFT, y_of(&a, rtol), RIGHT, y_of(&a, rtol),
               "stroke='#555' stroke-dasharray='5 4'");
    fprintf(file,
            "<polyline fill='none' stroke='#0072b2' stroke-width='1.5' "
            "stroke-linejoin='round' points='%d,%.1f",
            LEFT, y_of(&a, 1));
    for (int64_t i = 0; i < points; i++) {
        const double x = x_of(&a, (double)((i + 1) * run));
        if (run > 1)
            fprintf(file, " %.1f,%.1f", x, y_of(&a, history->runs[i].most));
        fprintf(file, " %.1f,%.1f", x, y_of(&a, history->runs[i].least));
    }
    fprintf(file, "'/>\n<circle cx='%.1f' cy='%.1f' r='4' fill='#d55e00'/>\n</svg>\n",
            x_of(&a, (double)history->iterations), y_of(&a, result->residual));
}
