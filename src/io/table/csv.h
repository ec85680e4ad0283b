/* The CSV reader. csv_header.c finds the dialect and the names, csv_batch.c cuts the file into
 * batches of rows, csv_columns.c types their columns and csv_values.c converts them. */
#ifndef RIDGE_IO_TABLE_CSV_H
#define RIDGE_IO_TABLE_CSV_H

#include "io/table/cells.h"
#include "io/table/names.h"
#include "io/table/source.h"

#include <stdatomic.h>

enum { TAB_PIECES = 32 };

typedef struct tab_csv_column {
    rio_need need;
    const rio_field *declared; /* Or NULL. */
    _Atomic unsigned seen;     /* TAB_SAW_ bits. */
    tab_reading reading;       /* RIDGE_FORM_TEXT for text. */
    bool is_converted, is_surveyed;
    bool is_doubtful; /* Its mark may be decimal or may group thousands. */
    atomic_bool has_nulls;
    uint8_t *nulls;
    /* The first text found, and its line or 0. */
    char first_text[48];
    int64_t first_text_line;
} tab_csv_column;

typedef struct tab_csv {
    tab_piece pieces[TAB_PIECES];
    rio_table *table;
    tab_source *source;
    int64_t column_count;
    tab_csv_column *columns;
    ridge_column *views;
    int64_t header_line;   /* From 1; 0 without a header. */
    int64_t lines_to_skip; /* Above the first row. */
    /* The text in memory, of which `unread` follows the batch. */
    tab_bytes buffer;
    rio_span unread;
    int64_t next_row, next_line;
    int64_t batch_number; /* From 0. */
    tab_bytes values;
    /* Copies of rows, numbered from 0 in their order. Each piece owns its index alone. */
    tab_piece **kept;
    int64_t kept_count, kept_capacity, kept_rows;
    bool keeps_rows;
    bool is_settled;      /* The whole file has been surveyed. */
    bool is_batch_unseen; /* rio_next_batch has yet to give it. */
    tab_dialect dialect;
} tab_csv;

/* ---- csv_header.c --------------------------------------------------------------------------- */

/* Sets the dialect, the columns and their names, and the lines to skip. */
bool tab_read_header(tab_csv *csv, const rio_table_options *options);

/* ---- csv_batch.c ---------------------------------------------------------------------------- */

/* Makes `unread` the start of the file, after any byte-order mark. */
bool tab_load_start(tab_csv *csv);

/* Moves `unread` to the start of this line, from 1, and fills the buffer behind it. */
bool tab_skip_to_line(tab_csv *csv, int64_t line);

/* Each fills `pieces`. The first does nothing if they hold the first batch already. */
bool tab_scan_first_batch(tab_csv *csv);
bool tab_scan_next_batch(tab_csv *csv);

bool tab_is_last_batch(const tab_csv *csv);

/* The piece with this row, among those kept or else of the file; NULL if it is no longer held. */
const tab_piece *tab_piece_of_row(const tab_csv *csv, int64_t row);

int64_t tab_line_at(const tab_csv *csv, const tab_piece *piece, const char *position);

/* `row` counts from the piece's first. */
int64_t tab_line_of_row(const tab_csv *csv, const tab_piece *piece, int64_t row);

void tab_free_batches(tab_csv *csv);

/* ---- csv_schema.c --------------------------------------------------------------------------- */

/* Gives the columns, which `header` names, their declared types. A schema that has a field for each
 * column, and none of those names, names them instead: the file then has no header. */
bool tab_apply_schema(tab_csv *csv, const tab_names *header, const rio_schema *schema,
                      bool *has_header);

/* ---- csv_kept.c ----------------------------------------------------------------------------- */

/* Copies those rows of the file from their piece, or with NULL its first `count`. */
bool tab_keep_rows(tab_csv *csv, const tab_piece *piece, const int64_t *rows, int64_t count);
const tab_piece *tab_kept_piece(const tab_csv *csv, int64_t row);
void tab_forget_rows(tab_csv *csv);

/* ---- csv_values.c --------------------------------------------------------------------------- */

/* Fills `views` from `pieces`. A field that is not of its column's type is its piece's flaw. */
bool tab_convert_batch(tab_csv *csv);

/* ---- csv_columns.c: the CSV side of table.h ------------------------------------------------- */

bool tab_open_csv(rio_table *table, const rio_table_options *options);
void tab_close_csv(tab_csv *csv);
void tab_set_csv_need(tab_csv *csv, int64_t column, rio_need need);
bool tab_start_csv(tab_csv *csv);
bool tab_next_csv_batch(tab_csv *csv);

#endif
