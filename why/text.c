/* A report for the terminal. */
#include "why.h"
#include "words.h"

#include <string.h>

enum { WIDTH = 80, INDENT = 3, LISTED_KERNELS = 5 };

/* `lead` begins the first line, and the others are indented. A long word is left whole. */
static void paragraph(FILE *file, int indent, const char *lead, const char *text) {
    int column = fprintf(file, "%-*s", indent, lead);
    for (bool is_first = true; *text; is_first = false) {
        const int length = (int)strcspn(text, " ");
        if (!is_first && column + 1 + length > WIDTH)
            column = fprintf(file, "\n%*s", indent, "") - 1;
        else if (!is_first)
            column += fprintf(file, " ");
        column += fprintf(file, "%.*s", length, text);
        text += length + strspn(text + length, " ");
    }
    fputc('\n', file);
}

static void write_account(FILE *file, const json_t *report) {
    const double wall = why_number(report, "wall_seconds");
    fputs("\nWhere the time went\n", file);
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(report, "account"), key, value) {
        const double seconds = json_real_value(value);
        if (seconds)
            fprintf(file, "   %-24s%12.3f ms %5.1f%%\n", why_account_label(key), 1e3 * seconds,
                    100 * seconds / wall);
    }
    fprintf(file, "   %-24s%12.3f ms\n", "in all", 1e3 * wall);
}

static void write_kernels(FILE *file, const json_t *kernels) {
    for (size_t i = 0; i < json_array_size(kernels) && i < LISTED_KERNELS; i++) {
        const json_t *kernel = json_array_get(kernels, i);
        fprintf(file, "%s   %10.3f ms %8.0f x  %s\n", i ? "" : "\nThe longest kernels\n",
                1e3 * why_number(kernel, "seconds"), why_number(kernel, "launches"),
                why_short_name(why_text(kernel, "name")).text);
    }
}

static void write_code(FILE *file, const char *label, const char *code) {
    for (size_t length; *code; code += length + (code[length] == '\n'), label = "") {
        length = strcspn(code, "\n");
        fprintf(file, "   %-8s%.*s\n", label, (int)length, code);
    }
}

static void write_place(FILE *file, const json_t *finding) {
    if (*why_text(finding, "file"))
        fprintf(file, "   At: %s:%.0f\n", why_text(finding, "file"), why_number(finding, "line"));
    else if (json_is_integer(json_object_get(finding, "offset")))
        fprintf(file, "   At: offset 0x%x\n", (unsigned)why_number(finding, "offset"));
    if (*why_text(finding, "source"))
        fprintf(file, "       %s\n", why_text(finding, "source"));
}

static void write_finding(FILE *file, const char *lead, const json_t *finding) {
    fprintf(file, "\n%s%s\n", lead, why_text(finding, "title"));
    if (*why_text(finding, "kernel"))
        fprintf(file, "   Kernel: %s\n", why_short_name(why_text(finding, "kernel")).text);
    if (*why_text(finding, "call"))
        fprintf(file, "   Call: %s\n", why_short_name(why_text(finding, "call")).text);
    write_place(file, finding);
    paragraph(file, INDENT, "", why_text(finding, "evidence"));
    paragraph(file, INDENT, "   Fix: ", why_text(finding, "fix"));
    write_code(file, "Before:", why_text(finding, "before"));
    write_code(file, "After:", why_text(finding, "after"));
    const double saving = why_number(finding, "estimated_saving_seconds");
    if (saving)
        fprintf(file, "   Estimated saving: %s\n", WHY_TIME(saving));
}

static void write_floor(FILE *file, const json_t *floor, const char *command) {
    fprintf(file, "\nThe floor of %s\n", why_short_name(why_text(floor, "kernel")).text);
    paragraph(file, INDENT, "", why_text(floor, "evidence"));
    paragraph(file, INDENT, "", why_text(floor, "advice"));
    if (*why_text(floor, "ncu"))
        fprintf(file, "   Next: %s %s\n", why_text(floor, "ncu"), command);
}

void why_write_text(FILE *file, const json_t *report) {
    const char *command = why_text(report, "command"), *gpu = why_text(report, "gpu");
    fprintf(file, "ridge why: %s%s%s%s\n\n", command, *gpu ? " (" : "", gpu, *gpu ? ")" : "");
    paragraph(file, INDENT, "Verdict: ", why_text(json_object_get(report, "verdict"), "text"));
    write_account(file, report);
    write_kernels(file, json_object_get(report, "kernels"));
    size_t i;
    json_t *item;
    json_array_foreach(json_object_get(report, "findings"), i, item) {
        char number[32];
        snprintf(number, sizeof number, "%zu. ", i + 1);
        write_finding(file, number, item);
    }
    json_array_foreach(json_object_get(report, "hints"), i, item)
        write_finding(file, "Hint: ", item);
    json_array_foreach(json_object_get(report, "floors"), i, item) write_floor(file, item, command);
    if (json_is_object(json_object_get(report, "cpu"))) {
        fputs("\nAgainst the CPU\n", file);
        paragraph(file, INDENT, "", why_text(json_object_get(report, "cpu"), "text"));
    }
    json_array_foreach(json_object_get(report, "notes"), i, item) {
        fputs(i ? "" : "\n", file);
        paragraph(file, INDENT, "Note: ", json_string_value(item));
    }
    const json_t *next = json_object_get(report, "next");
    if (json_is_object(next))
        fprintf(file, "\nTo look inside %s, which runs the program again:\n   %s\n",
                why_short_name(why_text(next, "kernel")).text, why_text(next, "command"));
}
