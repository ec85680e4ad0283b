/* From instructions to source lines, and their text. A trace holds no source, and may come from
 * anyone, so only a file that is named like source is ever read. */
#include "sample.h"

#include "os/compat.h"
#include "os/files.h"

enum { MOST_FILE_BYTES = 1 << 24, MOST_LINE_BYTES = 240, MOST_LISTED_LINES = 300 };

static int compare_places(const void *a, const void *b) {
    const why_line *first = a, *second = b;
    if (first->file != second->file)
        return first->file < second->file ? -1 : 1;
    if (first->line != second->line)
        return first->line < second->line ? -1 : 1;
    return (first->heaviest > second->heaviest) - (first->heaviest < second->heaviest);
}

static int compare_weights(const void *a, const void *b) {
    const why_line *first = a, *second = b;
    if (first->weight != second->weight)
        return first->weight > second->weight ? -1 : 1;
    return compare_places(a, b);
}

bool why_weigh_lines(const why_model *model, why_cause cause, tab_bytes *lines) {
    WHY_EACH(const why_instruction, each, model->sample->code) {
        /* Of all that tiling saves, the loads are what to show. */
        if (cause == WHY_REPEATED_LOADS && each->accesses.type != WHY_GLOBAL_LOAD)
            continue;
        const double rest = cause == WHY_AS_IT_IS ? 0 : why_cost_of(model, each, cause);
        const why_line line = {each->record.file, each->record.line,
                               why_cost_of(model, each, WHY_AS_IT_IS) - rest, each};
        RIO_TRY(!(line.weight > 0) || tab_append(lines, &line, sizeof line));
    }
    if (!lines->size)
        return true;
    why_line *first = WHY_AT(*lines, why_line, 0), *last = first;
    const size_t count = WHY_LENGTH(*lines, why_line);
    qsort(first, count, sizeof *first, compare_places);
    double most = first->weight;
    for (const why_line *each = first + 1; each < first + count; each++) {
        if (!each->line || each->line != last->line || each->file != last->file) {
            most = each->weight;
            *++last = *each;
            continue;
        }
        last->weight += each->weight;
        last->heaviest = each->weight > most ? each->heaviest : last->heaviest;
        most = TAB_MAX(most, each->weight);
    }
    lines->size = (size_t)(last + 1 - first) * sizeof *first;
    qsort(first, WHY_LENGTH(*lines, why_line), sizeof *first, compare_weights);
    return true;
}

static bool is_named_like_source(const char *path) {
    static const char *const extensions[] = {"cu", "cuh", "h",   "hpp", "hxx", "inl",
                                             "c",  "cc",  "cpp", "cxx", "py"};
    for (size_t i = 0; i < RIO_COUNT(extensions); i++)
        if (!strcasecmp(rio_extension(path), extensions[i]))
            return true;
    return false;
}

/* Where it was compiled; or, if its size can vouch for it, under the current folder by any end of
 * that path, as in another checkout. */
static FILE *open_source(const char *path, uint64_t bytes) {
    for (const char *tail = is_named_like_source(path) ? path : NULL; tail;) {
        rl_file_info info;
        if (rl_stat(tail, &info) && info.kind == RL_FILE_REGULAR && info.size <= MOST_FILE_BYTES &&
            (!bytes || (uint64_t)info.size == bytes))
            return rl_open_stream(tail);
        tail = bytes ? strchr(tail, '/') : NULL;
        tail = tail ? tail + 1 : NULL;
    }
    return NULL;
}

/* False at the end of the file. */
static bool read_line(FILE *file, char text[MOST_LINE_BYTES]) {
    int length = 0, c;
    while ((c = getc_unlocked(file)) != EOF && c != '\n')
        for (int i = 0; i < (c == '\t' ? 4 : c != '\r') && length + 1 < MOST_LINE_BYTES; i++)
            text[length++] = (char)(c == '\t' ? ' ' : c);
    text[length] = '\0';
    why_clean_text(text);
    return length || c != EOF;
}

json_t *why_read_source(const why_trace *trace, const why_instruction *instruction, uint32_t first,
                        uint32_t last) {
    json_t *lines = json_array();
    FILE *file = open_source(why_name_at(trace, instruction->record.file)->text,
                             instruction->record.file_bytes);
    char text[MOST_LINE_BYTES];
    for (uint32_t line = 1; file && line <= last && read_line(file, text); line++)
        if (line >= first)
            json_array_append_new(lines, json_string(text));
    if (file)
        fclose(file);
    return lines;
}

/* The heaviest line's file, over the span of its lines that cost anything. Without the source, only
 * those lines are listed. */
static json_t *list_lines(why_analysis *analysis, const tab_bytes *lines) {
    const why_line *top = WHY_AT(*lines, why_line, 0);
    const uint32_t from = top->line - TAB_MIN(top->line, MOST_LISTED_LINES / 2);
    double total = 0, weights[MOST_LISTED_LINES] = {0};
    uint32_t first = top->line, last = top->line;
    WHY_EACH(const why_line, each, *lines) {
        total += each->weight;
        if (each->file != top->file || !each->line || each->line < from ||
            each->line - from >= MOST_LISTED_LINES)
            continue;
        weights[each->line - from] = each->weight;
        first = TAB_MIN(first, each->line);
        last = TAB_MAX(last, each->line);
    }
    json_t *source = why_read_source(analysis->trace, top->heaviest, first, last),
           *rows = json_array();
    for (uint32_t i = 0; i <= last - first; i++) {
        const char *text = json_string_value(json_array_get(source, i));
        const double weight = weights[first - from + i];
        if (text || weight)
            why_append(analysis, rows,
                       json_pack("{sI sf ss}", "line", (json_int_t)first + i, "share",
                                 weight / total, "text", text ? text : ""));
    }
    json_decref(source);
    return rows;
}

json_t *why_listing(why_analysis *analysis, const why_model *model) {
    const why_trace *trace = analysis->trace;
    tab_bytes lines = {0};
    analysis->is_out_of_memory |= !why_weigh_lines(model, WHY_AS_IT_IS, &lines);
    const why_line *top = lines.size ? WHY_AT(lines, why_line, 0) : NULL;
    json_t *listing = NULL;
    if (top && top->line)
        listing = json_pack(
            "{ss ss so}", "kernel", why_name_at(trace, model->sample->record.kernel)->text, "file",
            why_name_at(trace, top->file)->text, "lines", list_lines(analysis, &lines));
    free(lines.data);
    return listing;
}
