/* The picture: a roofline, and under it each operation's times over its sizes. */
#include "commands/bench/plot.h"

enum {
    WIDTH = 1000,
    MARGIN = 24,
    AXIS_SPACE = 46, /* For the labels left of a plot. */
    LINE = 15,       /* Of small text. */
    ROOFLINE_TOP = 116,
    ROOFLINE_BOTTOM = 480,
    PANELS_TOP = 566,
    PANEL_HEIGHT = 280,
    PANEL_COLUMNS = 4,
};

static const char heading[] = "font-size='15' font-weight='bold'";

/* These stay distinct with the common kinds of colour blindness. */
static const char *const colours[BENCH_SHOWN_WAYS] = {"#0072b2", "#00875f", "#d55e00"};

static bench_words in_colour(const char *property, bench_way way, const char *more) {
    bench_words words;
    snprintf(words.text, sizeof words.text, "%s='%s' %s", property, colours[way], more);
    return words;
}

static void draw_dot(FILE *file, double x, double y, double radius, bench_way way) {
    fprintf(file, "<circle cx='%.1f' cy='%.1f' r='%g' fill='%s'/>\n", x, y, radius, colours[way]);
}

/* ---- The roofline ---- */

typedef struct roof {
    double bandwidth, f32, f64;
} roof;

/* The roofline has the two ways that use one device alone. */
enum { DEVICES = BENCH_GPU_RESIDENT + 1 };

static const json_t *device_of(const json_t *machine, bench_way way) {
    return json_object_get(machine, way == BENCH_CPU ? "cpu" : "gpu");
}

static bool find_roof(const json_t *machine, bench_way way, roof *found) {
    const json_t *roofs = json_object_get(device_of(machine, way), "roofs");
    *found = (roof){fmax(bench_number(roofs, "read_bytes_per_second"),
                         bench_number(roofs, "copy_bytes_per_second")),
                    bench_number(roofs, "f32_flops_per_second"),
                    bench_number(roofs, "f64_flops_per_second")};
    return bench_is_plottable(found->bandwidth) && bench_is_plottable(found->f32) &&
           bench_is_plottable(found->f64);
}

typedef struct point {
    double intensity, rate;
} point;

/* At the largest size that was measured in that way. */
static bool find_point(const json_t *sizes, bench_way way, point *found) {
    for (size_t i = json_array_size(sizes); i--;) {
        const json_t *size = json_array_get(sizes, i);
        const double flops = bench_figure(size, way, "flops");
        *found = (point){flops / bench_figure(size, way, "bytes"),
                         flops / bench_figure(size, way, "seconds")};
        if (bench_is_plottable(found->intensity) && bench_is_plottable(found->rate))
            return true;
    }
    return false;
}

static bench_words giga_words(double rate) {
    return bench_count_words(rate / 1e9);
}

/* The f32 label goes above its line and the f64 one below, since the two may be close. */
static void draw_ceiling(const bench_plot *plot, bench_way way, const roof *r, bool is_f64) {
    const double rate = is_f64 ? r->f64 : r->f32, y = bench_pixel(&plot->y, rate);
    const char *stroke = is_f64 ? "stroke-width='2' stroke-dasharray='6 4'" : "stroke-width='2'";
    bench_line(plot->file, bench_pixel(&plot->x, rate / r->bandwidth), y, plot->x.to, y,
               in_colour("stroke", way, stroke).text);
    bench_label(plot->file, plot->x.to - 6, y + (is_f64 ? LINE : -6),
                in_colour("fill", way, "text-anchor='end'").text, "%s %s: %.0f GFLOP/s",
                way == BENCH_CPU ? "CPU" : "GPU", is_f64 ? "f64" : "f32", rate / 1e9);
}

static void draw_roof(const bench_plot *plot, bench_way way, const roof *r) {
    const double top = fmax(r->f32, r->f64);
    const double x = plot->x.from, y = bench_pixel(&plot->y, plot->x.low * r->bandwidth);
    const double ridge_x = bench_pixel(&plot->x, top / r->bandwidth);
    const double ridge_y = bench_pixel(&plot->y, top);
    bench_line(plot->file, x, y, ridge_x, ridge_y,
               in_colour("stroke", way, "stroke-width='2'").text);
    fprintf(plot->file, "<g transform='translate(%.1f %.1f) rotate(%.1f)'>", x, y,
            atan2(ridge_y - y, ridge_x - x) * 180 / M_PI);
    bench_label(plot->file, 8, -7, in_colour("fill", way, "").text, "%s memory: %.0f GB/s",
                way == BENCH_CPU ? "CPU" : "GPU", r->bandwidth / 1e9);
    fputs("</g>\n", plot->file);
    draw_ceiling(plot, way, r, false);
    draw_ceiling(plot, way, r, true);
}

static bool find_any_point(const json_t *sizes, point *found) {
    return find_point(sizes, BENCH_CPU, found) || find_point(sizes, BENCH_GPU_RESIDENT, found);
}

/* Points crowd together, so their names are spread evenly above the plot, with lines to them. */
static void draw_points(const bench_plot *plot, const json_t *series, const json_t *sizes) {
    point own, other;
    if (!find_any_point(sizes, &own))
        return;
    int rank = 0;
    bool is_earlier = true;
    for (size_t i = 0; i < json_array_size(series); i++) {
        is_earlier &= json_array_get(series, i) != sizes;
        if (find_any_point(json_array_get(series, i), &other))
            rank +=
                other.intensity < own.intensity || (other.intensity == own.intensity && is_earlier);
    }
    const double x = bench_pixel(&plot->x, own.intensity);
    const double slot = (plot->x.to - plot->x.from) / (double)json_array_size(series);
    const double name_x = plot->x.from + (rank + 0.5) * slot, name_y = plot->y.to - 2 * LINE;
    const json_t *first = json_array_get(sizes, 0);
    bench_label(plot->file, name_x, name_y, "text-anchor='middle'", "%s %s",
                bench_text(first, "operation"), bench_text(first, "type"));
    bench_line(plot->file, name_x, name_y + 5, x, plot->y.to, "stroke='#888'");
    bench_line(plot->file, x, plot->y.to, x, bench_pixel(&plot->y, own.rate),
               "stroke='#888' stroke-dasharray='2 3'");
    for (int way = 0; way < DEVICES; way++)
        if (find_point(sizes, way, &own))
            draw_dot(plot->file, bench_pixel(&plot->x, own.intensity),
                     bench_pixel(&plot->y, own.rate), 5, way);
}

static void draw_roofline(FILE *file, const json_t *machine, const json_t *series) {
    bench_plot plot = {
        file,
        {MARGIN + AXIS_SPACE, WIDTH - MARGIN},
        {ROOFLINE_BOTTOM, ROOFLINE_TOP + 3 * LINE},
    };
    roof r;
    point p;
    /* The margins keep points and ridges clear of the roofs' labels. */
    for (int way = 0; way < DEVICES; way++) {
        for (size_t i = 0; i < json_array_size(series); i++)
            if (find_point(json_array_get(series, i), way, &p)) {
                bench_cover(&plot.x, p.intensity / 4);
                bench_cover(&plot.x, p.intensity * 5);
                bench_cover(&plot.y, p.rate);
            }
        if (find_roof(machine, way, &r)) {
            bench_cover(&plot.x, r.f64 / r.bandwidth / 10);
            bench_cover(&plot.x, r.f32 / r.bandwidth * 3);
            bench_cover(&plot.y, r.f32 * 2);
        }
    }
    for (int way = 0; way < DEVICES; way++)
        if (find_roof(machine, way, &r))
            bench_cover(&plot.y, plot.x.low * r.bandwidth);
    if (!plot.x.low || !plot.y.low)
        return;
    bench_label(file, MARGIN, ROOFLINE_TOP - 12, heading,
                "GFLOP/s at the largest size, under the measured roofs");
    bench_draw_axes(&plot, "operations for each byte of memory traffic", bench_count_words,
                    giga_words);
    for (int way = 0; way < DEVICES; way++)
        if (find_roof(machine, way, &r))
            draw_roof(&plot, way, &r);
    for (size_t i = 0; i < json_array_size(series); i++)
        draw_points(&plot, series, json_array_get(series, i));
}

/* ---- The curves ---- */

static bool find_time(const json_t *size, bench_way way, double *elements, double *seconds) {
    *elements = bench_number(size, "elements");
    *seconds = bench_figure(size, way, "seconds");
    return bench_is_plottable(*elements) && bench_is_plottable(*seconds);
}

/* Returns whether it has any point. */
static bool draw_curve(const bench_plot *plot, const json_t *sizes, bench_way way) {
    double elements, seconds, last_x = 0, last_y = 0;
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        if (!find_time(json_array_get(sizes, i), way, &elements, &seconds))
            continue;
        const double x = bench_pixel(&plot->x, elements), y = bench_pixel(&plot->y, seconds);
        if (last_x)
            bench_line(plot->file, last_x, last_y, x, y,
                       in_colour("stroke", way, "stroke-width='2'").text);
        draw_dot(plot->file, x, y, 2.2, way);
        last_x = x, last_y = y;
    }
    return last_x;
}

static void draw_crossover(const bench_plot *plot, const json_t *sizes, bench_way way, double top) {
    bench_label(plot->file, plot->x.from - AXIS_SPACE + 8, top + LINE * way,
                in_colour("fill", way, "").text, "%s %s",
                way == BENCH_GPU_RESIDENT ? "resident:" : "host to host:",
                bench_crossover_words(sizes, way).text);
    const double from = bench_crossover(sizes, way);
    if (!bench_is_plottable(from))
        return;
    const double x = bench_pixel(&plot->x, from);
    bench_line(plot->file, x, plot->y.from, x, plot->y.to,
               in_colour("stroke", way, "stroke-dasharray='4 3'").text);
}

static void draw_panel(FILE *file, const json_t *sizes, double left, double top, double width) {
    bench_plot plot = {
        file,
        {left + AXIS_SPACE, left + width - 12},
        {top + PANEL_HEIGHT - 62, top + 3 * LINE},
    };
    double elements, seconds;
    for (size_t i = 0; i < json_array_size(sizes); i++)
        for (int way = 0; way < BENCH_SHOWN_WAYS; way++)
            if (find_time(json_array_get(sizes, i), way, &elements, &seconds)) {
                bench_cover(&plot.x, elements);
                bench_cover(&plot.y, seconds);
            }
    if (!plot.x.low)
        return;
    const json_t *first = json_array_get(sizes, 0);
    const double kernel = bench_number(first, "kernel");
    char side[64] = "";
    if (kernel)
        snprintf(side, sizeof side, ", kernel %gx%g", kernel, kernel);
    bench_label(file, left + 8, top, "font-size='13' font-weight='bold'", "%s %s%s",
                bench_text(first, "operation"), bench_text(first, "type"), side);
    bench_draw_axes(&plot, "elements", bench_count_words, bench_time_words);
    const bool has_cpu = draw_curve(&plot, sizes, BENCH_CPU);
    for (int way = BENCH_GPU_RESIDENT; way < BENCH_SHOWN_WAYS; way++)
        if (draw_curve(&plot, sizes, way) && has_cpu)
            draw_crossover(&plot, sizes, way, top + 2);
}

static void draw_legend(FILE *file, const json_t *machine, const json_t *series) {
    const json_t *cpu = device_of(machine, BENCH_CPU);
    const json_t *gpu = device_of(machine, BENCH_GPU_RESIDENT);
    const json_t *first = json_array_get(json_array_get(series, 0), 0);
    bench_label(file, MARGIN, 32, "font-size='19' font-weight='bold'", "ridge bench");
    bench_label(file, MARGIN, 54, "font-size='13'", "%s, %g threads; %s", bench_text(cpu, "name"),
                bench_number(cpu, "threads"),
                json_is_object(gpu) ? bench_text(gpu, "name") : "no GPU");
    double x = MARGIN + 5;
    for (int way = 0; way < BENCH_SHOWN_WAYS; way++)
        if (bench_figure(first, way, "seconds")) {
            draw_dot(file, x, 72, 5, way);
            bench_label(file, x + 10, 76, in_colour("fill", way, "font-size='13'").text, "%s",
                        bench_ways[way].label);
            x += way == BENCH_CPU ? 70 : 130;
        }
}

void bench_draw(FILE *file, const json_t *machine, const json_t *series) {
    const size_t count = json_array_size(series);
    const size_t columns = count < PANEL_COLUMNS ? count : PANEL_COLUMNS;
    const size_t rows = (count + PANEL_COLUMNS - 1) / PANEL_COLUMNS;
    const size_t height = PANELS_TOP + rows * PANEL_HEIGHT - LINE;
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' viewBox='0 0 %d %zu' "
            "font-family='Helvetica, Arial, sans-serif' font-size='12' fill='#222'>\n"
            "<rect width='100%%' height='100%%' fill='#fff'/>\n",
            WIDTH, height, WIDTH, height);
    draw_legend(file, machine, series);
    draw_roofline(file, machine, series);
    bench_label(file, MARGIN, PANELS_TOP - 26, heading, "Time for one call");
    for (size_t i = 0; i < count; i++) {
        const double width = (WIDTH - 2.0 * MARGIN + 20) / (double)columns;
        const size_t row = i / columns;
        draw_panel(file, json_array_get(series, i), MARGIN - 8 + width * (double)(i % columns),
                   (double)(PANELS_TOP + row * PANEL_HEIGHT), width);
    }
    fputs("</svg>\n", file);
}
