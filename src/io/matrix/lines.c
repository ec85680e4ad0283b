/* Matrices with a row on each line, as spreadsheets export them and people type them. */
#include "io/matrix/matrix.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

/* What the lines hold outside quotes, from which the separator follows. */
typedef struct survey {
    int64_t lines, tabs_per_line;
    bool uneven_tabs, inner_tab, inner_semicolon, bar;
    bool comma, comma_beside_non_digit; /* The latter cannot be a decimal mark. */
    bool bare_gap;                      /* Only blanks lie between two values. */
    bool bare_space;                    /* Only spaces do. */
} survey;

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static void survey_gap(survey *found, rio_span gap) {
    found->inner_tab |= rio_span_has(gap, "\t");
    found->inner_semicolon |= rio_span_has(gap, ";");
    found->bar |= rio_span_has(gap, "|");
    if (rio_span_has(gap, ",")) {
        found->comma = true;
        found->comma_beside_non_digit |= gap.end - gap.begin > 1 ||
                                         !isdigit((unsigned char)gap.begin[-1]) ||
                                         !isdigit((unsigned char)*gap.end);
    }
    found->bare_gap |= !rio_span_has(gap, ",;|");
    found->bare_space |= !rio_span_has(gap, ",;|\t");
}

static void survey_line(survey *found, rio_span line) {
    const char *value_end = NULL;
    int64_t tabs = 0;
    bool quoted = false;
    for (const char *at = line.begin; at < line.end; at++) {
        tabs += *at == '\t';
        quoted ^= *at == '"';
        if (!quoted && strchr(" \t,;|", *at))
            continue;
        if (value_end && value_end < at)
            survey_gap(found, (rio_span){value_end, at});
        value_end = at + 1;
    }
    if (!value_end)
        return;
    found->uneven_tabs |= found->lines && tabs != found->tabs_per_line;
    found->tabs_per_line = tabs;
    found->lines++;
}

/* A space stands for any run of blanks. */
static char choose_separator(const survey *found) {
    if (found->inner_semicolon)
        return ';';
    if (found->bar)
        return '|';
    if (found->comma && (found->comma_beside_non_digit || !found->bare_gap))
        return ',';
    /* A spreadsheet writes as many tabs on every line; people align with any number. */
    return found->tabs_per_line && !found->uneven_tabs && (found->inner_tab || !found->bare_space)
               ? '\t'
               : ' ';
}

static rio_span take_cell(rio_span *rest, char separator) {
    rio_span cell = {rest->begin, rest->begin};
    for (bool quoted = false; cell.end < rest->end; cell.end++) {
        quoted ^= *cell.end == '"';
        if (!quoted && (separator == ' ' ? is_blank(*cell.end) : *cell.end == separator))
            break;
    }
    rest->begin = cell.end + (cell.end < rest->end);
    return rio_trim(cell, " \t\"");
}

/* Empty columns beside the matrix are harmless, but a hole in it would shift the values. So every
 * row must fill the same columns, and only tabs may be doubled. */
typedef struct filled_columns {
    int64_t first;
    uint64_t hash;
} filled_columns;

static bool refuse_empty_cell(rio_rows *rows, const char *position) {
    return RIO_FAIL_AT(rows, position,
                       "a cell is empty here or in the first row; write 0 where zero is meant, "
                       "and remove any labels of rows or columns");
}

static bool read_row(rio_rows *rows, rio_span line, char separator, filled_columns *expected) {
    filled_columns filled = {0};
    int64_t previous = -1;
    rio_span rest = {line.begin, rio_trim(line, " \t,;").end};
    for (int64_t column = 0; rest.begin < rest.end; column++) {
        const rio_span cell = take_cell(&rest, separator);
        if (cell.begin == cell.end)
            continue;
        if (previous < 0)
            filled.first = column;
        else if (column > previous + 1 && !is_blank(separator))
            return refuse_empty_cell(rows, cell.begin);
        previous = column;
        filled.hash = filled.hash * 1000003 + (uint64_t)column;
        RIO_TRY(rio_add_cell(rows, cell));
    }
    if (previous < 0)
        return true;
    if (!rows->rows)
        *expected = filled;
    if (separator != ' ' && filled.first != expected->first)
        return refuse_empty_cell(rows, line.begin);
    RIO_TRY(rio_end_row(rows));
    return separator == ' ' || filled.hash == expected->hash || refuse_empty_cell(rows, line.begin);
}

/* "0,25" on every line is as likely one column of decimals as two of integers. */
static bool could_be_decimal_column(const rio_rows *rows, const survey *found) {
    if (rows->columns != 2 || found->comma_beside_non_digit || rows->point.begin ||
        rows->comma.begin)
        return false;
    for (int64_t row = 0; row < rows->rows; row++)
        if (rows->values[2 * row] != 0)
            return false;
    return true;
}

static bool check_ambiguities(rio_rows *rows, const survey *found, char separator) {
    /* A point groups thousands in some spreadsheets, but not in a program's fixed "%.3f". */
    const bool point_may_group =
        separator == ';' || (separator == '\t' && rows->marked_cells < rows->count);
    const rio_span marked = rows->point.begin && point_may_group ? rows->point : rows->comma;
    if (marked.begin && !rows->mark_is_decimal)
        return RIO_FAIL_AT(rows, marked.begin,
                           "the mark in '%.*s' could start decimals or group thousands; add a 0 "
                           "to decimals, or remove the thousands separators",
                           RIO_QUOTE(marked));
    if (separator == ',' && could_be_decimal_column(rows, found))
        return RIO_FAIL_AT(rows, rows->first_value,
                           "the comma could start decimals or separate two columns; use a decimal "
                           "point, or put a space after the comma");
    return true;
}

static bool check_header(rio_rows *rows, rio_span header, rio_span row, char separator) {
    /* The row's "\n" keeps an empty last cell in view. */
    row.end++;
    for (bool is_first = true; header.begin < header.end && row.begin < row.end; is_first = false) {
        const rio_span name = take_cell(&header, separator);
        const rio_span cell = rio_trim(take_cell(&row, separator), " \"\n");
        /* pandas and R leave the column of row numbers without a name. */
        if (is_first && name.begin == name.end && cell.begin < cell.end)
            return RIO_FAIL_AT(rows, name.begin,
                               "the first column has no name, so it seems to number the rows; "
                               "remove that column, or else this line");
        if (!is_first && name.begin < name.end && cell.begin == cell.end)
            return RIO_FAIL_AT(rows, name.begin, "the column '%.*s' is empty; fill or remove it",
                               RIO_QUOTE(name));
    }
    return true;
}

/* As in "1 2 1; 2 4 2", where the semicolons end rows. */
static bool read_single_line(rio_rows *rows, rio_span line) {
    for (rio_span row; rio_next_word(&line, ";", &row);) {
        for (rio_span cell; rio_next_word(&row, " \t", &cell);)
            RIO_TRY(rio_add_cell(rows, cell));
        RIO_TRY(rio_end_row(rows));
    }
    return true;
}

/* The number of cells, if they are 0, 1, 2 and so on, as pandas names unnamed columns; or 0. */
static int64_t count_column_numbers(rio_span line, char separator) {
    int64_t count = 0, value;
    for (rio_span rest = rio_trim(line, " \t,;"); rest.begin < rest.end;) {
        const rio_span cell = take_cell(&rest, separator);
        if (rio_length(cell) && (rio_parse_integer(cell, &value) || value != count++))
            return 0;
    }
    return count;
}

/* Sets a bit for each column that has a whole number; the 64th stands for the rest too. */
static uint64_t find_whole_columns(const char *first_line, char separator) {
    uint64_t columns = 0;
    for (rio_span line = rio_line_at(first_line); *line.begin; line = rio_line_at(line.end + 1)) {
        uint64_t bit = 1;
        for (rio_span rest = line; rest.begin < rest.end;) {
            const rio_span cell = take_cell(&rest, separator);
            if (!rio_length(cell))
                continue;
            columns |= rio_parse_integer(cell, &(int64_t){0}) == EINVAL ? 0 : bit;
            bit <<= bit >> 63 == 0;
        }
    }
    return columns;
}

/* pandas writes every float with its decimal mark, so those numbers stand out above floats. But
 * people type 0 1 above 0.5 0.5 too, and a single 0 may begin any vector. */
static bool skip_column_numbers(rio_rows *rows, const survey *found, char separator,
                                const char **first_line) {
    const rio_span line = rio_line_at(*first_line);
    const int64_t count = count_column_numbers(line, separator);
    const bool is_plausible = count == 1   ? rows->is_column
                              : count == 2 ? found->lines > 2 && separator != ' '
                                           : count > 2;
    if (!is_plausible || found->lines < 2)
        return true;
    const uint64_t whole = find_whole_columns(line.end + 1, separator);
    if (!whole && (separator != ' ' || count == 1)) {
        rio_add_note(rows->note,
                     "line %" PRId64 " numbers the columns, and was skipped as a header",
                     rio_line_number(rows, line.begin));
        *first_line = line.end + 1;
        return true;
    }
    const bool has_float_column = __builtin_popcountll(whole) < (count < 64 ? count : 64);
    if (!whole || (has_float_column && count > 2 && found->lines > 2 && separator != ' '))
        return RIO_FAIL_AT(rows, line.begin,
                           "0 1 2... above decimals could be values or the header that pandas "
                           "writes; remove the line, or write its first value as 0.0");
    return true;
}

bool rio_read_table(rio_rows *rows, const char *first_line, rio_span header) {
    survey found = {0};
    for (rio_span line = rio_line_at(first_line); *line.begin; line = rio_line_at(line.end + 1))
        survey_line(&found, line);
    const char separator = rows->is_column ? ' ' : choose_separator(&found);
    if (separator == ';' && found.lines == 1 && found.bare_gap && !found.comma)
        return read_single_line(rows, rio_line_at(first_line));

    /* A title with the separator in it may be the header already. */
    RIO_TRY(memchr(header.begin, separator, rio_length(header)) ||
            skip_column_numbers(rows, &found, separator, &first_line));
    filled_columns filled = {0};
    for (rio_span line = rio_line_at(first_line); *line.begin; line = rio_line_at(line.end + 1))
        RIO_TRY(read_row(rows, line, separator, &filled));
    if (separator != ' ' && header.begin < header.end)
        RIO_TRY(check_header(rows, header, rio_line_at(first_line), separator));
    return check_ambiguities(rows, &found, separator);
}
