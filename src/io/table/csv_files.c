/* Several CSV files as one table. Each has its own header, encoding and totals, and the types of
 * the columns are those of all their rows together. */
#include "io/table/csv.h"

/* Rows are kept and copied as they are written, so they need one spelling of their separators. */
static bool follows_on(const tab_csv *csv, const tab_csv *next) {
    const rio_place place = next->source->place;
    const char *first = csv->files->paths[0];
    if (next->dialect.separator != csv->dialect.separator ||
        next->dialect.is_padded != csv->dialect.is_padded ||
        next->dialect.newline != csv->dialect.newline)
        return RIO_FAIL(place, "its separator or its line ends differ from those of %s", first);
    if (next->column_count != csv->column_count)
        return RIO_FAIL(place, "it has %" PRId64 " columns, but %s has %" PRId64,
                        next->column_count, first, csv->column_count);
    for (int64_t i = 0; i < csv->column_count; i++) {
        const char *name = next->views[i].name;
        bool is_same = !strcasecmp(name, csv->views[i].name);
        for (int64_t j = 0; j < csv->column_count && strcmp(name, csv->views[i].name) != 0; j++)
            is_same &= strcmp(name, csv->views[j].name) != 0;
        if (!is_same)
            return RIO_FAIL(place,
                            "its column %" PRId64 " is '%s', but that of %s is '%s'; the files "
                            "need the same columns in the same order",
                            i + 1, name, first, csv->views[i].name);
    }
    return true;
}

bool tab_turn_csv_to_file(tab_csv *csv, int64_t index) {
    const bool is_open = tab_turn_to_file(csv->table, index);
    csv->source = csv->table->source;
    RIO_TRY(is_open);
    tab_csv *next = rl_alloc_aligned(_Alignof(tab_csv), sizeof *next);
    if (!next)
        return TAB_NO_MEMORY(csv->source->place);
    *next = (tab_csv){.table = csv->table, .source = csv->source, .options = csv->options};
    const bool done = tab_read_header(next) && follows_on(csv, next);
    csv->dialect.tabs = next->dialect.tabs;
    csv->header_line = next->header_line;
    csv->lines_to_skip = next->lines_to_skip;
    csv->totals_line = 0;
    csv->has_checked_totals = false;
    tab_close_csv(next);
    return done;
}
