/* Finding the fields and rows in a piece of CSV text. */
#ifndef RIDGE_IO_TABLE_SCAN_H
#define RIDGE_IO_TABLE_SCAN_H

#include "io/table/bytes.h"

/* This many bytes before and after a piece must be readable. */
enum { TAB_PADDING = 64 };

typedef struct tab_dialect {
    char separator;
    char newline;   /* '\n', with or without '\r' before it; or '\r'. */
    char decimal;   /* 0 if it is up to each column. */
    bool is_padded; /* Spaces around unquoted text are not part of it. */
    /* Between tabs: the number in a row, by which quotes that are text are known. Else 0. */
    int64_t tabs;
} tab_dialect;

typedef enum tab_flaw {
    TAB_NO_FLAW,
    TAB_FLAW_QUOTE, /* More text follows the quote that should end a field. */
    TAB_FLAW_RAGGED,
    TAB_FLAW_ENCODING,
    TAB_FLAW_VALUE, /* A field is not of its column's type. */
    TAB_FLAW_MEMORY,
} tab_flaw;

/* Whole lines, of which the first begins a row. Threads write neighbouring pieces. */
typedef struct tab_piece {
    _Alignas(64) const char *text;
    const char *limit; /* The end of the text in memory, in which lines may follow the piece's. */
    bool ends_file;    /* That is the file's end. */
    int32_t size;
    int32_t used;           /* Less than `size` if the last row's quotes are still open. */
    const char *open_quote; /* In that row. */
    /* Offsets in `text`: just past each field, and just before each row. */
    int32_t *ends, *befores;
    int32_t end_count, rows, lines; /* Within `used`. */
    bool has_quotes, has_high_bytes, has_empty_rows;
    bool has_text_quotes; /* A field begins with a quote that is part of it. */
    tab_flaw flaw;        /* The first. */
    const char *flaw_at;
    int64_t flaw_detail; /* The row's number of fields, or the value's place among `ends`. */
    int64_t first_row, first_line;
    tab_bytes index, unquoted; /* Storage, kept from one batch to the next. */
} tab_piece;

/* Takes `text`, `limit`, `ends_file` and `size`. Lists every separator and newline outside quotes
 * in `ends`. */
void tab_find_fields(tab_piece *piece, const tab_dialect *dialect);

/* Whether the field that a quote closes ends at `after`, but for blanks. */
bool tab_ends_field(const tab_dialect *dialect, const char *after);

/* The next quote that is not one of a pair, or NULL. The byte at text.end must be readable. */
const char *tab_find_closing_quote(rio_span text);

/* Then drops the blank rows, and leaves `columns` ends for each of the others. */
void tab_find_rows(tab_piece *piece, const tab_dialect *dialect, int64_t columns);

/* The fields `first` to `last` of a row as they are written, quotes included. */
static inline rio_span tab_fields(const tab_piece *piece, int64_t columns, int64_t row,
                                  int64_t first, int64_t last) {
    const int32_t *ends = piece->ends + row * columns;
    return (rio_span){piece->text + (first ? ends[first - 1] : piece->befores[row]) + 1,
                      piece->text + ends[last]};
}

/* A field of a piece, and the steps to the one in the next row. */
typedef struct tab_cursor {
    const char *text;
    const int32_t *before, *end;
    int64_t before_step, end_step;
} tab_cursor;

static inline tab_cursor tab_first_field(const tab_piece *piece, int64_t columns, int64_t column) {
    const int32_t *end = piece->ends + column;
    return (tab_cursor){piece->text, column ? end - 1 : piece->befores, end, column ? columns : 1,
                        columns};
}

static inline void tab_advance(tab_cursor *at, int64_t rows) {
    at->before += rows * at->before_step;
    at->end += rows * at->end_step;
}

static inline rio_span tab_field_at(tab_cursor at) {
    return (rio_span){at.text + *at.before + 1, at.text + *at.end};
}

#endif
