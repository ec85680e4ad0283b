/* The first lines of a CSV file, in which its header is sought. */
#ifndef RIDGE_IO_TABLE_CSV_SAMPLE_H
#define RIDGE_IO_TABLE_CSV_SAMPLE_H

#include "io/table/csv.h"

enum { TAB_SAMPLE_ROWS = 64 };

/* A row of the sample, as one separator would split it. */
typedef struct tab_line {
    int64_t first_end; /* Its first field, among the piece's ends. */
    int64_t fields;
    int64_t extent; /* As far as its last field that is not blank. */
    bool has_number, has_word;
    bool is_comment, is_phrase;
    bool follows_blank;
} tab_line;

typedef struct tab_sample {
    tab_piece piece;
    tab_dialect dialect;
    const char *nulls;
    tab_line lines[TAB_SAMPLE_ROWS]; /* None is blank. */
    int count, header;
    tab_names names;
} tab_sample;

/* Empty past the row's end. */
static inline rio_span tab_sample_field(const tab_sample *from, const tab_line *row,
                                        int64_t column) {
    const int32_t *end = from->piece.ends + row->first_end + TAB_MIN(column, row->fields - 1);
    const char *text = from->piece.text;
    return (rio_span){column >= row->fields     ? text + *end
                      : end == from->piece.ends ? text
                                                : text + end[-1] + 1,
                      text + *end};
}

/* ---- csv_layout.c: each looks at the first `columns` of the sample ---- */

/* Whether the row at `index` names groups of the columns that the next row names. */
bool tab_is_group_row(const tab_sample *from, int index, int64_t columns);

/* Whether the header looks like the rows below it. */
bool tab_is_header_data(const tab_sample *from, int64_t columns);

/* Whether the row below the header is not data either, but holds units or the like. */
bool tab_has_units_row(const tab_sample *from, int64_t columns);

#endif
