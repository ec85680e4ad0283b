/* From cells of text to rows of numbers. */
#include "io/matrix/matrix.h"
#include "os/compat.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t rio_line_number(const rio_rows *rows, const char *position) {
    return 1 + rio_count_lines((rio_span){rows->text, position}, '\n');
}

/* As in 1,234 and 12.500, but not 0,125 or 1,5. */
static bool could_group_thousands(rio_span cell) {
    const char *first = cell.begin + (*cell.begin == '-' || *cell.begin == '+');
    const size_t leading = strspn(first, "0123456789");
    return leading >= 1 && leading <= 3 && *first != '0' && first + leading + 4 == cell.end &&
           strspn(first + leading + 1, "0123456789") == 3;
}

static bool track_decimal_mark(rio_rows *rows, rio_span cell) {
    const bool has_comma = rio_span_has(cell, ",");
    if (!has_comma && !rio_span_has(cell, "."))
        return true;
    rio_span *first = has_comma ? &rows->comma : &rows->point;
    if (!first->begin)
        *first = cell;
    rows->marked_cells++;
    rows->mark_is_decimal = rows->mark_is_decimal || !could_group_thousands(cell);
    if (rows->comma.begin && rows->point.begin)
        return RIO_FAIL_AT(rows, cell.begin,
                           "'%.*s' has a comma and '%.*s' a point; use one decimal mark and no "
                           "thousands separators",
                           RIO_QUOTE(rows->comma), RIO_QUOTE(rows->point));
    return true;
}

/* Splitting 1,000 or 0,05 at the comma, or 1 000 at the space, leaves a piece such as this. */
static bool looks_split(const rio_rows *rows, rio_span cell) {
    return cell.begin == rows->last_end + 1 && strchr(", ", *rows->last_end) &&
           cell.begin[0] == '0' && strspn(cell.begin, "0123456789") > 1;
}

static bool grow(rio_rows *rows) {
    rows->capacity = 2 * rows->capacity + 256;
    double *values = reallocarray(rows->values, (size_t)rows->capacity, sizeof *values);
    RIO_TRY(values);
    rows->values = values;
    if (!rows->keeps_integers)
        return true;
    int64_t *integers = reallocarray(rows->integers, (size_t)rows->capacity, sizeof *integers);
    RIO_TRY(integers);
    rows->integers = integers;
    return true;
}

static void keep_integer(rio_rows *rows, rio_span cell) {
    const int error = rio_parse_integer(cell, &rows->integers[rows->count]);
    rows->keeps_integers = error != EINVAL;
    if (error == ERANGE && !rows->huge_integer.begin)
        rows->huge_integer = cell;
}

bool rio_add_cell(rio_rows *rows, rio_span cell) {
    double value;
    const int error = rio_parse_cell(cell, &value);
    if (error == ERANGE)
        return RIO_FAIL_AT(rows, cell.begin, "'%.*s' is outside the finite range of f64",
                           RIO_QUOTE(cell));
    if (error)
        return RIO_FAIL_AT(rows, cell.begin,
                           "'%.*s' is not a number; write plain numbers such as -1.5, 2e-3 or "
                           "1/9, and put # before a comment",
                           RIO_QUOTE(cell));
    if (rows->count && looks_split(rows, cell))
        return RIO_FAIL_AT(rows, cell.begin,
                           "'%.*s' looks like the end of the number before it; use decimal "
                           "points, and no thousands separators or leading zeros",
                           RIO_QUOTE(cell));
    RIO_TRY(track_decimal_mark(rows, cell));
    if (rows->count == rows->capacity && !grow(rows))
        return RIO_FAIL_AT(rows, cell.begin, "out of memory");
    if (rows->keeps_integers)
        keep_integer(rows, cell);
    if (!rows->count)
        rows->first_value = cell.begin;
    rows->last_end = cell.end;
    rows->values[rows->count++] = value;
    return true;
}

bool rio_end_row(rio_rows *rows) {
    const int64_t length = rows->count - rows->rows * rows->columns;
    if (!length)
        return true;
    if (rows->rows && length != rows->columns)
        return RIO_FAIL_AT(rows, rows->last_end,
                           "this row has length %" PRId64 ", but the first, on line %" PRId64
                           ", has %" PRId64 "; give every row the same number of values",
                           length, rio_line_number(rows, rows->first_value), rows->columns);
    rows->columns = length;
    rows->rows++;
    return true;
}
