/* What market.c and coordinates.c share. The text need not be terminated. */
#ifndef RIDGE_IO_MATRIX_MARKET_H
#define RIDGE_IO_MATRIX_MARKET_H

#include "io/matrix/matrix.h"

enum { RIO_MARKET_WORDS = 5 };

typedef struct rio_market {
    const rio_rows *file;
    bool is_quiet; /* A failure leaves no message, which would cost a count of the lines. */
    bool is_coordinate;
    ridge_type type; /* i32 for a pattern. */
    enum { RIO_GENERAL, RIO_SYMMETRIC, RIO_SKEW } symmetry;
    int64_t shape[2], entries;

    rio_span rest, line; /* What is still to be read, the latest line, and its words. */
    rio_span words[RIO_MARKET_WORDS];
    int word_count;
} rio_market;

#define RIO_MARKET_FAIL(m, ...)                                                                    \
    (!(m)->is_quiet && RIO_FAIL_AT((m)->file, (m)->line.begin, __VA_ARGS__))

typedef union rio_market_value {
    double real;
    int64_t integer;
} rio_market_value;

static inline bool rio_is_market_space(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

/* Moves to the next line that has words. At the end, stays on the last such line. */
bool rio_next_market_line(rio_market *m);

/* The same for the line of an entry, after `done` others. */
bool rio_next_market_entry(rio_market *m, int64_t done);

bool rio_read_market_value(rio_market *m, rio_span word, rio_market_value *value);

/* The value of the mirror image of the entry in that place, counting from 0. */
bool rio_mirror_market_value(rio_market *m, int64_t row, int64_t column, rio_market_value *value);

/* Fails if another entry follows. */
bool rio_end_market(rio_market *m);

/* Reads all the entries into a sparse array. */
bool rio_read_coordinates(rio_market *m, int threads, rio_array *array);

#endif
