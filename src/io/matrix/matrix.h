/* Matrices and vectors as text. text.c finds where the numbers begin, and lines.c or brackets.c
 * splits them into cells for rows.c. market.c and coordinates.c read Matrix Market. */
#ifndef RIDGE_IO_MATRIX_MATRIX_H
#define RIDGE_IO_MATRIX_MATRIX_H

#include "io/span.h"

/* A matrix being collected from a text. */
typedef struct rio_rows {
    rio_place place;
    const char *text;
    double *values;
    /* While `keeps_integers` holds, every cell has been a whole number, and is here too. */
    int64_t *integers;
    bool keeps_integers;
    rio_span huge_integer; /* The first that i64 cannot hold. */
    int64_t count, capacity;
    int64_t rows, columns;   /* Of the finished rows. */
    const char *first_value; /* Positions in `text`. */
    const char *last_end;
    /* The first cell with each decimal mark, and whether any could not be grouping thousands. */
    rio_span point, comma;
    bool mark_is_decimal;
    int64_t marked_cells;
    bool is_column; /* The text is known to have one value on each line. */
    char *note;     /* The array's. */
} rio_rows;

int64_t rio_line_number(const rio_rows *rows, const char *position);

#define RIO_FAIL_AT(rows, position, format, ...)                                                   \
    RIO_FAIL((rows)->place, "line %" PRId64 ": " format, rio_line_number(rows, position),          \
             ##__VA_ARGS__)

bool rio_add_cell(rio_rows *rows, rio_span cell);

/* Does nothing if the row is empty. */
bool rio_end_row(rio_rows *rows);

/* Reads a row from each line, from `first_line` on. `header` is the title above it, or empty. */
bool rio_read_table(rio_rows *rows, const char *first_line, rio_span header);

/* Reads a matrix in MATLAB's, Python's or C's notation, given its first bracket. */
bool rio_read_brackets(rio_rows *rows, const char *bracket);

/* The first line that begins as a Matrix Market header does, or NULL. */
const char *rio_find_market_header(const char *text);

/* Reads from that line on. Fills a zeroed array, which the caller frees on failure. */
bool rio_read_market(const rio_rows *file, rio_span text, int threads, rio_array *array);

/* Describes `count` entries in the array's three buffers, whose indices are i32. */
void rio_make_coo(const int64_t shape[2], ridge_type type, int64_t count, rio_array *array);

/* Reads a file again as a single column, for a caller whose other operand says that it is one: a
 * comma is then decimal, and a 0 above decimals is pandas' header. As rio_read_matrix otherwise,
 * but false if the file is not regular or not such a text. */
bool rio_read_column(const char *path, rio_array *column);

rio_writer rio_write_market, rio_write_spaced, rio_write_csv, rio_write_tsv;

#endif
