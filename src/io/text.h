/* Matrices written as text. text.c decodes the bytes and text_matrix.c finds where the numbers
 * begin. Then text_table.c or text_brackets.c splits them into cells for text_rows.c. */
#ifndef RIDGE_IO_TEXT_H
#define RIDGE_IO_TEXT_H

#include "io/internal.h"

/* Gives the file as a string to be freed, with every line ended by "\n", and with the typographic
 * spaces and minus signs of UTF-8 turned to ASCII. */
bool rio_decode_text(const rio_input *input, char **text);

typedef struct rio_span {
    const char *begin, *end;
} rio_span;

/* For "%.*s": as much of a span as a message should quote. */
#define RIO_QUOTE(span)                                                                            \
    (int)((span).end - (span).begin < 40 ? (span).end - (span).begin : 40), (span).begin

/* The line that begins at `begin`, without its "\n". */
rio_span rio_line_at(const char *begin);

/* Skips `separators`, then takes what precedes the next one from `rest`. False at its end. */
bool rio_next_word(rio_span *rest, const char *separators, rio_span *word);

bool rio_span_has(rio_span span, const char *any_of);

/* Digits with an optional sign. Returns 0, EINVAL or ERANGE. */
int rio_parse_integer(rio_span word, int64_t *value);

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
} rio_rows;

int64_t rio_line_number(const rio_rows *rows, const char *position);

#define RIO_FAIL_AT(rows, position, format, ...)                                                   \
    RIO_FAIL((rows)->place, "line %" PRId64 ": " format, rio_line_number(rows, position),          \
             ##__VA_ARGS__)

/* A number or a fraction, with either decimal mark. Returns 0, EINVAL or ERANGE. */
int rio_parse_cell(rio_span cell, double *value);

bool rio_add_cell(rio_rows *rows, rio_span cell);

/* Does nothing if the row is empty. */
bool rio_end_row(rio_rows *rows);

/* Reads a row from each line, from `first_line` on. `header` is the title above it, or empty. */
bool rio_read_table(rio_rows *rows, const char *first_line, rio_span header);

/* Reads a matrix in MATLAB's, Python's or C's notation, given its first bracket. */
bool rio_read_brackets(rio_rows *rows, const char *bracket);

#endif
