/* Telling a header, of one row or two, from the data below it. */
#include "io/table/csv_sample.h"

/* What the sample holds below some field. */
typedef struct profile {
    int numbers, times, bools, words;
    int years, fractions; /* Among the numbers. */
} profile;

static unsigned cell_at(const tab_sample *from, int index, int64_t column, tab_cell *cell) {
    return tab_classify(tab_sample_field(from, &from->lines[index], column), from->nulls, cell);
}

static bool is_empty(const tab_cell *cell) {
    return !rio_length(cell->text);
}

static bool is_whole(const tab_cell *cell, int64_t *value) {
    return cell->seen == TAB_SAW_NUMBER && !rio_parse_integer(cell->text, value);
}

static bool is_year(const tab_cell *cell) {
    int64_t value;
    return is_whole(cell, &value) && value >= 1800 && value <= 2100;
}

/* "1st" and "7d" are as often names as values. */
static bool is_number(const tab_cell *cell) {
    return cell->seen & TAB_SAW_NUMERAL && !(cell->seen & TAB_SAW_NAN) &&
           (!(cell->seen & TAB_SAW_MEASURE) || cell->text.end[-1] == '%');
}

static profile profile_below(const tab_sample *from, int index, int64_t column) {
    profile found = {0};
    while (++index < from->count) {
        tab_cell cell;
        const unsigned seen = cell_at(from, index, column, &cell);
        found.numbers += (seen & TAB_SAW_NUMERAL) != 0;
        found.times += seen == TAB_SAW_TIME;
        found.bools += seen == TAB_SAW_BOOL;
        found.words += (seen & TAB_SAW_TEXT) != 0;
        found.years += is_year(&cell);
        found.fractions += (seen & (TAB_SAW_FLOAT | TAB_SAW_LONE_POINT | TAB_SAW_NAN)) != 0;
    }
    return found;
}

static bool has_values(profile below) {
    return below.numbers + below.times + below.bools > below.words;
}

static bool has_years(profile below) {
    return 2 * below.years > below.numbers;
}

static bool is_same(rio_span a, rio_span b) {
    return rio_length(a) == rio_length(b) && !memcmp(a.begin, b.begin, rio_length(a));
}

/* ---- No header ------------------------------------------------------------------------------ */

/* Whether the header's field comes again in its column, other than in a repeat of the header. */
static bool recurs(const tab_sample *from, int64_t column, const bool *is_repeat) {
    const rio_span name = tab_trim(tab_sample_field(from, &from->lines[from->header], column));
    for (int i = from->header + 1; i < from->count; i++)
        if (!is_repeat[i] &&
            is_same(name, tab_trim(tab_sample_field(from, &from->lines[i], column))))
            return true;
    return false;
}

static bool is_address(rio_span text) {
    const char *at = memchr(text.begin, '@', rio_length(text));
    return (at && at > text.begin && rio_span_has((rio_span){at, text.end}, ".") &&
            !rio_span_has(text, " ")) ||
           RIO_BEGINS_WITH(text, "http://") || RIO_BEGINS_WITH(text, "https://");
}

/* Text above text shows only by its spelling that it is data. */
static bool is_text_data(const tab_sample *from, int64_t columns) {
    bool is_repeat[TAB_SAMPLE_ROWS];
    for (int i = from->header + 1; i < from->count; i++) {
        is_repeat[i] = true;
        for (int64_t column = 0; column < columns && is_repeat[i]; column++)
            is_repeat[i] =
                is_same(tab_trim(tab_sample_field(from, &from->lines[i], column)),
                        tab_trim(tab_sample_field(from, &from->lines[from->header], column)));
    }
    int64_t recurring = 0;
    for (int64_t column = 0; column < columns; column++) {
        tab_cell name, next;
        if (!(cell_at(from, from->header, column, &name) & TAB_SAW_TEXT))
            continue;
        if (from->header + 1 < from->count && cell_at(from, from->header + 1, column, &next) &&
            is_address(name.text) && is_address(next.text))
            return true;
        recurring += rio_length(name.text) > 1 && recurs(from, column, is_repeat);
    }
    return 2 * recurring >= columns;
}

/* Rising whole numbers are names if fractions stand below them, as wavelengths do above spectra,
 * and pandas' 0,1,2 above floats. */
typedef struct numbering {
    int64_t count, last, above_fractions;
    bool is_broken, counts_from_zero;
} numbering;

static void add_number(numbering *names, const tab_cell *cell, profile below) {
    int64_t value = 0;
    names->is_broken |= !is_whole(cell, &value) || (names->count && value <= names->last);
    names->counts_from_zero &= value == names->count;
    names->above_fractions += below.numbers && below.fractions == below.numbers;
    names->last = value;
    names->count++;
}

bool tab_is_header_data(const tab_sample *from, int64_t columns) {
    numbering names = {.counts_from_zero = true};
    int64_t alike = 0;
    bool has_corner = false;
    for (int64_t column = 0; column < columns; column++) {
        tab_cell cell;
        const unsigned seen = cell_at(from, from->header, column, &cell);
        const profile below = profile_below(from, from->header, column);
        const int kin = is_number(&cell)       ? below.numbers
                        : seen == TAB_SAW_TIME ? below.times
                        : seen == TAB_SAW_BOOL ? below.bools
                                               : 0;
        const bool is_value = is_number(&cell) || seen == TAB_SAW_TIME || seen == TAB_SAW_BOOL;
        const int all = below.numbers + below.times + below.bools + below.words;
        has_corner |= !column && is_empty(&cell);
        if (!is_value) {
            RIO_TRY(!(seen & TAB_SAW_TEXT && has_values(below)));
            continue;
        }
        /* A name may be a date above numbers, or a year above anything but years. */
        RIO_TRY(!all || kin);
        RIO_TRY(!is_year(&cell) || has_years(below));
        if (is_number(&cell))
            add_number(&names, &cell, below);
        alike++;
    }
    if (!alike)
        return is_text_data(from, columns);
    if (names.count < alike || names.is_broken)
        return true;
    if (names.counts_from_zero && (has_corner || (names.count > 1 && names.above_fractions)))
        return false;
    return names.count < 2 || names.above_fractions < names.count;
}

/* ---- Two rows ------------------------------------------------------------------------------- */

/* Whether the row holds names alone, above several columns of values: one could be a stray. */
static bool names_values(const tab_sample *from, int index, int64_t columns) {
    int64_t named = 0;
    for (int64_t column = 0; column < columns; column++) {
        tab_cell cell;
        const unsigned seen = cell_at(from, index, column, &cell);
        const profile below = profile_below(from, index, column);
        const bool is_name = seen & TAB_SAW_TEXT || (is_year(&cell) && !has_years(below));
        RIO_TRY(is_name || is_empty(&cell));
        named += is_name && has_values(below);
    }
    return named > 1;
}

/* A merged cell is saved as a name followed by empty fields, or as the name repeated. */
bool tab_is_group_row(const tab_sample *from, int index, int64_t columns) {
    RIO_TRY(index + 1 < from->count && !from->lines[index + 1].follows_blank &&
            !from->lines[index].is_comment && from->lines[index].extent > 1);
    bool has_merge = false, has_gap = false;
    tab_cell before = {0}, cell;
    for (int64_t column = 0; column < columns; column++, before = cell) {
        cell_at(from, index, column, &cell);
        has_gap |= is_empty(&cell) && column < from->lines[index].fields;
        has_merge |=
            column && (is_empty(&cell) || (!is_empty(&before) && is_same(cell.text, before.text)));
    }
    /* A title with a comma in it is narrower than the table, and has no gap. */
    RIO_TRY(from->lines[index].fields >= columns || has_gap);
    return has_merge && (index < from->header || names_values(from, index + 1, columns));
}

/* One stray field, or one word all along the row, is more likely a missing value. */
bool tab_has_units_row(const tab_sample *from, int64_t columns) {
    const int index = from->header + 1;
    RIO_TRY(index + 2 < from->count);
    rio_span unit = {0};
    bool units_differ = false, has_gap = false, has_text = false;
    for (int64_t column = 0; column < columns; column++) {
        tab_cell cell;
        const unsigned seen = cell_at(from, index, column, &cell);
        const profile below = profile_below(from, index, column);
        RIO_TRY(!(seen & TAB_SAW_VALUE));
        tab_cell name;
        cell_at(from, from->header, column, &name);
        has_gap |= is_empty(&cell) || is_empty(&name);
        if (!(seen & TAB_SAW_TEXT) || is_empty(&name))
            continue;
        if (!has_values(below) || below.words) {
            has_text = true;
            continue;
        }
        units_differ |= unit.begin && !is_same(unit, cell.text);
        unit = cell.text;
    }
    return units_differ || (unit.begin && has_gap && !has_text);
}
