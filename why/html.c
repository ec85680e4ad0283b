/* A report as a web page. All that comes from the report goes through write_escaped. */
#include "why.h"
#include "words.h"

#include <math.h>
#include <string.h>

enum { LABEL_WIDTH = 170, PLOT_WIDTH = 720, ROW_HEIGHT = 20, TICKS = 4 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta http-equiv='Content-Security-Policy' "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name='viewport' content='width=device-width'><title>ridge why</title>\n<style>\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:920px;margin:2em auto;padding:0 1em;"
    "color:#222;background:#fff;overflow-wrap:anywhere}\n"
    "h1{margin-bottom:0} h2{margin-top:1.6em;font-size:1.2em} h3{margin:0;font-size:1em}\n"
    "code{font:13px ui-monospace,monospace} p{margin:.4em 0} .quiet{color:#666}\n"
    ".verdict{font-size:1.2em;padding:.6em 1em;margin-top:1em;background:#eef3fa}\n"
    "section{border-left:4px solid #c44e52;padding:.2em 1em;margin:1em 0}\n"
    "section.aside{border-color:#999}\n"
    "table{border-collapse:collapse;width:100%} td,th{padding:2px 8px;text-align:right}\n"
    "td:first-child,th:first-child{text-align:left} td+td,th{white-space:nowrap}\n"
    "svg{width:100%;font-size:12px} .bar{width:55%} .bar div{height:12px;background:var(--c)}\n"
    "path{fill:var(--c)} .startup,.tracing{--c:#937860} .compilation{--c:#8172b3}\n"
    ".allocation{--c:#ccb974} .upload,.download,.gpu_copies{--c:#dd8452} .kernels{--c:#55a868}\n"
    ".calls{--c:#4c72b0} .host{--c:#8c8c8c}\n"
    "pre{font:13px ui-monospace,monospace;margin:.3em 0;padding:.4em "
    ".8em;background:#f4f4f4;overflow-x:auto}\n"
    ".listing{font:13px ui-monospace,monospace} .listing td{padding:0 8px;width:1%}\n"
    ".listing td:last-child{text-align:left;white-space:pre-wrap;width:auto} .listing "
    "td:first-child{white-space:nowrap}\n"
    "</style></head><body>\n<h1>ridge why</h1>\n";

static void write_escaped(FILE *file, const char *text) {
    for (; *text; text++)
        if (strchr("<>&'\"", *text))
            fprintf(file, "&#%d;", *text);
        else
            fputc(*text, file);
}

/* Writes nothing if `text` is empty. */
static void element(FILE *file, const char *open, const char *text, const char *close) {
    if (!*text)
        return;
    fputs(open, file);
    write_escaped(file, text);
    fprintf(file, "%s\n", close);
}

static void write_name(FILE *file, const char *name) {
    element(file, "<code title='", name, "'>");
    element(file, "", why_short_name(name).text, "</code>");
}

static void write_account(FILE *file, const json_t *report) {
    const double wall = why_number(report, "wall_seconds");
    fputs("<h2>Where the time went</h2>\n<table>\n", file);
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(report, "account"), key, value) {
        const double seconds = json_real_value(value), percent = 100 * seconds / wall;
        if (seconds)
            fprintf(
                file,
                "<tr><td>%s<td>%s<td>%.1f%%<td class='bar %s'><div style='width:%.1f%%'></div>\n",
                why_account_label(key), WHY_TIME(seconds), percent, key, percent);
    }
    fprintf(file, "<tr><th>in all<th>%s</table>\n", WHY_TIME(wall));
}

/* A row's height in each slice is its share of that slice. The least still shows. */
static void write_row(FILE *file, const char *key, const json_t *shares, int bottom) {
    const double width = (double)PLOT_WIDTH / (double)json_array_size(shares);
    fprintf(file,
            "<text y='%d'>%s</text><rect x='%d' y='%d' width='%d' height='%d' fill='#f4f4f4'/>"
            "<path class='%s' d='M%d %d",
            bottom - 4, why_account_label(key), LABEL_WIDTH, bottom - ROW_HEIGHT + 3, PLOT_WIDTH,
            ROW_HEIGHT - 3, key, LABEL_WIDTH, bottom);
    size_t i;
    json_t *value;
    json_array_foreach(shares, i, value) {
        const double share = json_real_value(value);
        fprintf(file, "V%.4gh%g", bottom - (share ? fmax(share * (ROW_HEIGHT - 3), 1) : 0), width);
    }
    fprintf(file, "V%dz'/>\n", bottom);
}

static void write_timeline(FILE *file, const char *title, const json_t *timeline,
                           const json_t *account) {
    const double start = why_number(timeline, "start"), span = why_number(timeline, "end") - start;
    if (span <= 0)
        return;
    json_t *rows = json_object_get(timeline, "shares"), *shares;
    const char *key;
    int bottom = 0;
    json_object_foreach(rows, key, shares) bottom += why_number(account, key) ? ROW_HEIGHT : 0;
    fprintf(file, "<p class='quiet'>%s, from %s</p>\n<svg viewBox='0 0 %d %d' role='img'>\n", title,
            WHY_TIME(start), LABEL_WIDTH + PLOT_WIDTH, bottom + ROW_HEIGHT);
    for (int i = 0; i <= TICKS; i++)
        fprintf(file, "<text x='%d' y='%d' fill='#666' text-anchor='%s'>%s</text>\n",
                LABEL_WIDTH + PLOT_WIDTH * i / TICKS, bottom + 15,
                !i          ? "start"
                : i < TICKS ? "middle"
                            : "end",
                WHY_TIME(span * i / TICKS));
    bottom = 0;
    json_object_foreach(rows, key, shares) {
        if (why_number(account, key))
            write_row(file, key, shares, bottom += ROW_HEIGHT);
    }
    fputs("</svg>\n", file);
}

static void write_place(FILE *file, const json_t *finding) {
    if (*why_text(finding, "file")) {
        fputs("<p><code>", file);
        write_escaped(file, why_text(finding, "file"));
        fprintf(file, ":%.0f</code></p>\n", why_number(finding, "line"));
    } else if (json_is_integer(json_object_get(finding, "offset"))) {
        fprintf(file, "<p><code>offset 0x%x</code></p>\n", (unsigned)why_number(finding, "offset"));
    }
    element(file, "<pre>", why_text(finding, "source"), "</pre>");
}

static void write_listing(FILE *file, const json_t *listing) {
    fputs("<h2>Each line's share of ", file);
    write_name(file, why_text(listing, "kernel"));
    fputs("</h2>\n", file);
    element(file, "<p class='quiet'>", why_text(listing, "file"), "</p>");
    fputs("<table class='listing'>\n", file);
    size_t i;
    json_t *line;
    json_array_foreach(json_object_get(listing, "lines"), i, line) {
        const double share = why_number(line, "share");
        fprintf(file, "<tr style='background:rgba(196,78,82,%.2f)'><td class='quiet'>%.0f<td>",
                share / 2, why_number(line, "line"));
        if (share >= 0.005)
            fprintf(file, "%.0f%%", 100 * share);
        fputs("<td>", file);
        write_escaped(file, why_text(line, "text"));
    }
    fputs("</table>\n", file);
}

static void write_findings(FILE *file, const char *title, const char *style, const json_t *list) {
    size_t i;
    json_t *finding;
    json_array_foreach(list, i, finding) {
        fprintf(file, "%s<section class='%s'>", i ? "" : title, style);
        element(file, "<h3>", why_text(finding, "title"), "</h3>");
        write_name(file, why_text(finding, "kernel"));
        write_name(file, why_text(finding, "call"));
        write_place(file, finding);
        element(file, "<p>", why_text(finding, "evidence"), "</p>");
        element(file, "<p><b>Fix:</b> ", why_text(finding, "fix"), "</p>");
        element(file, "<p class='quiet'>Before</p><pre>", why_text(finding, "before"), "</pre>");
        element(file, "<p class='quiet'>After</p><pre>", why_text(finding, "after"), "</pre>");
        const double saving = why_number(finding, "estimated_saving_seconds");
        element(file, "<p><b>Estimated saving:</b> ", saving ? WHY_TIME(saving) : "", "</p>");
        fputs("</section>\n", file);
    }
}

static void write_floors(FILE *file, const json_t *floors, const char *command) {
    size_t i;
    json_t *floor;
    json_array_foreach(floors, i, floor) {
        fprintf(file, "%s<section class='aside'>", i ? "" : "<h2>Distance from the floor</h2>\n");
        write_name(file, why_text(floor, "kernel"));
        element(file, "<p>", why_text(floor, "evidence"), "</p>");
        element(file, "<p>", why_text(floor, "advice"), "</p>");
        if (*why_text(floor, "ncu")) {
            element(file, "<p><b>Next:</b> <code>", why_text(floor, "ncu"), "");
            element(file, "", command, "");
            fputs("</code></p>\n", file);
        }
        fputs("</section>\n", file);
    }
}

static why_words dimensions(const json_t *kernel, const char *key) {
    uint32_t sizes[3];
    for (size_t i = 0; i < 3; i++)
        sizes[i] = (uint32_t)json_integer_value(json_array_get(json_object_get(kernel, key), i));
    return why_dimensions(sizes);
}

static void write_kernels(FILE *file, const json_t *kernels) {
    if (!json_array_size(kernels))
        return;
    fputs("<h2>The longest kernels</h2>\n<table><tr><th>Kernel<th>Time<th>Launches<th>Grid<th>Block"
          "<th>Registers<th>Shared\n",
          file);
    size_t i;
    json_t *kernel;
    json_array_foreach(kernels, i, kernel) {
        fputs("<tr><td>", file);
        write_name(file, why_text(kernel, "name"));
        fprintf(file, "<td>%s<td>%.0f<td>%s<td>%s<td>%.0f<td>%s\n",
                WHY_TIME(why_number(kernel, "seconds")), why_number(kernel, "launches"),
                dimensions(kernel, "grid").text, dimensions(kernel, "block").text,
                why_number(kernel, "registers"), WHY_SIZE(why_number(kernel, "shared_bytes")));
    }
    fputs("</table>\n", file);
}

void why_write_html(FILE *file, const json_t *report) {
    const json_t *timelines = json_object_get(report, "timelines");
    const json_t *account = json_object_get(report, "account");
    fputs(head, file);
    element(file, "<code>", why_text(report, "command"), "</code>");
    element(file, "<span class='quiet'>on ", why_text(report, "gpu"), "</span>");
    element(file, "<p class='verdict'>", why_text(json_object_get(report, "verdict"), "text"),
            "</p>");
    write_findings(file, "<h2>Findings</h2>\n", "", json_object_get(report, "findings"));
    write_findings(file, "<h2>Hints</h2>\n", "aside", json_object_get(report, "hints"));
    for (size_t i = 0; i < json_array_size(json_object_get(report, "listings")); i++)
        write_listing(file, json_array_get(json_object_get(report, "listings"), i));
    write_floors(file, json_object_get(report, "floors"), why_text(report, "command"));
    element(file, "<h2>Against the CPU</h2>\n<p>", why_text(json_object_get(report, "cpu"), "text"),
            "</p>");
    write_account(file, report);
    fputs("<h2>Timeline</h2>\n", file);
    write_timeline(file, "The whole run", json_array_get(timelines, 0), account);
    write_timeline(file, "The GPU's work", json_array_get(timelines, 1), account);
    write_kernels(file, json_object_get(report, "kernels"));
    size_t i;
    json_t *note;
    json_array_foreach(json_object_get(report, "notes"), i, note)
        element(file, "<p class='quiet'>Note: ", json_string_value(note), "</p>");
    element(file, "<p><b>To look inside its kernels:</b> <code>",
            why_text(json_object_get(report, "next"), "command"), "</code></p>");
    fputs("</body></html>\n", file);
}
