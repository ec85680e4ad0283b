/* The CSV reader. csv_header.c finds the dialect and the names, and csv_batch.c cuts the file into
 * batches of rows. csv_survey.c tallies what their columns hold, csv_types.c chooses types from
 * that, csv_values.c converts the fields, and csv_columns.c starts again when one does not fit. */
#ifndef RIDGE_IO_TABLE_CSV_H
#define RIDGE_IO_TABLE_CSV_H

#include "io/table/cells.h"
#include "io/table/files.h"
#include "io/table/names.h"

#include <stdatomic.h>

enum { TAB_PIECES = 32 };

/* The least and the greatest of some keys above 0. Both are 0 until there is one. */
typedef struct tab_range {
    uint64_t low, high;
} tab_range;

/* The first field of each sort is kept for messages. Those before TAB_KINDS are also counted. */
typedef enum tab_sort {
    TAB_NUMBERS,
    TAB_INSTANTS,
    TAB_SPANS,
    TAB_BOOLS,
    TAB_WORDS,
    TAB_KINDS,
    TAB_ODD_NUMBERS = TAB_KINDS, /* Those that make the column text for good. */
    TAB_LONG_NUMBERS,
    TAB_POINTS,
    TAB_COMMAS,
    TAB_LOCAL_TIMES,
    TAB_ZONED_TIMES,
    TAB_SWAPPABLE_DATES,
    TAB_MONTH_FIRST_DATES,
    TAB_DAY_FIRST_DATES,
    TAB_VAGUE_TIMES,
    TAB_SORTS,
} tab_sort;

typedef struct tab_example {
    int64_t file, line; /* The second is 0 if there is none. */
    char text[48];
} tab_example;

/* What has been seen of a column. */
typedef struct tab_tally {
    unsigned seen, traits; /* TAB_SAW_ and TAB_TIME_ bits. */
    int64_t counts[TAB_KINDS], codes;
    tab_range words;   /* Their hashes. */
    tab_range widths;  /* Of the numerals. */
    tab_range offsets; /* Plus a day. */
    tab_range currencies;
    unsigned unfit_units; /* A bit for each that would lose some of a time, or overflow. */
    /* Of dates such as 24/01/31, a bit for each number below 32 that stands at either end. */
    uint32_t first_parts, last_parts;
} tab_tally;

/* Why a column is text. */
typedef enum tab_obstacle {
    TAB_NO_OBSTACLE,
    /* More rows may clear these. */
    TAB_ONLY_BLANKS,
    TAB_PHONES,
    TAB_WEAK_NUMBERS,
    TAB_COMMAS_IN_COMMAS,
    TAB_LONE_MARKS,
    TAB_UNKNOWN_DATE_ORDER,
    /* These stay. */
    TAB_STRAYS,
    TAB_MIXED_KINDS,
    TAB_ODD_NUMERALS,
    TAB_LONG_AMONG_FLOATS,
    TAB_MIXED_CURRENCIES,
    TAB_MIXED_MARKS,
    TAB_MIXED_DATE_ORDERS,
    TAB_MIXED_ZONES,
    TAB_VAGUE,
    TAB_NO_UNIT_FITS,
    TAB_MATCHED,
} tab_obstacle;

typedef struct tab_csv_column {
    rio_need need;
    unsigned use;
    const rio_field *declared; /* Or NULL. */
    tab_tally tally;
    tab_example examples[TAB_SORTS];
    tab_obstacle obstacle;
    tab_reading reading; /* RIDGE_FORM_TEXT for text. */
    tab_logical logical;
    bool is_converted, is_surveyed;
    bool has_decimal_comma; /* Which a copy of its fields turns into a point. */
    atomic_bool has_nulls;
    uint8_t *nulls;
} tab_csv_column;

typedef struct tab_csv {
    tab_piece pieces[TAB_PIECES];
    rio_table *table;
    tab_source *source;
    tab_files *files; /* NULL to read the source alone. */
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
    bool is_settled;      /* Every file has been surveyed. */
    bool is_batch_unseen; /* rio_next_batch has yet to give it. */
    tab_dialect dialect;
    rio_table_options options;
    int64_t totals_line; /* Of a last row that has been found to hold totals, or 0. */
    bool has_checked_totals;
} tab_csv;

/* ---- csv_header.c --------------------------------------------------------------------------- */

/* Sets the dialect, the columns and their names, and the lines to skip. */
bool tab_read_header(tab_csv *csv);

/* ---- csv_files.c ---------------------------------------------------------------------------- */

/* Turns to one of the table's files, and sets its dialect and its lines to skip. */
bool tab_turn_csv_to_file(tab_csv *csv, int64_t index);

/* ---- csv_batch.c ---------------------------------------------------------------------------- */

/* Makes `unread` the start of the file, after any byte-order mark. */
bool tab_load_start(tab_csv *csv);

/* Moves `unread` to the start of this line, from 1, and fills the buffer behind it. */
bool tab_skip_to_line(tab_csv *csv, int64_t line);

/* Each fills `pieces`. The first does nothing if they hold the first batch already. */
bool tab_scan_first_batch(tab_csv *csv);
bool tab_scan_next_batch(tab_csv *csv);

/* Whether the batch is the last of its file, and of the table. */
bool tab_ends_file(const tab_csv *csv);
bool tab_is_last_batch(const tab_csv *csv);

/* The piece with this row, among those kept or else of the file; NULL if it is no longer held. */
const tab_piece *tab_piece_of_row(const tab_csv *csv, int64_t row);

int64_t tab_line_at(const tab_csv *csv, const tab_piece *piece, const char *position);

/* `row` counts from the piece's first. */
int64_t tab_line_of_row(const tab_csv *csv, const tab_piece *piece, int64_t row);

/* The piece with the batch's last row, or NULL if it has no rows. */
tab_piece *tab_last_piece(tab_csv *csv);

/* Takes that row out of the batch, and returns its start. */
const char *tab_drop_last_row(tab_csv *csv);

void tab_free_batches(tab_csv *csv);

/* ---- csv_totals.c --------------------------------------------------------------------------- */

/* Drops the file's last row from a new batch if it holds totals. A row that may turn out to be that
 * one is left for the next batch. */
bool tab_leave_out_totals(tab_csv *csv);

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

/* ---- csv_survey.c --------------------------------------------------------------------------- */

/* Adds a piece's rows to the column's tally. Threads may do so at once. */
void tab_survey_column(tab_csv *csv, const tab_piece *piece, int64_t column);

/* Whether the fields are numbers or times, but for a few. */
bool tab_has_few_strays(const tab_tally *tally);

/* Whether there are enough other fields that no more need be counted. */
bool tab_is_plain_text(const tab_tally *tally);

/* Whether nearly all are codes such as DE. */
bool tab_has_codes(const tab_tally *tally);

/* ---- csv_types.c ---------------------------------------------------------------------------- */

/* Sets the column's obstacle, and returns its reading. `marks` are the decimal marks that any
 * column is sure of. */
tab_reading tab_choose_reading(const tab_csv *csv, tab_csv_column *column, unsigned marks);

/* Whether more rows can tell anything about a needed column, since its reading was chosen. */
bool tab_is_open(const tab_csv *csv, const tab_csv_column *column);

/* Whether conversion would never find out that the reading is wrong. */
bool tab_is_unchecked(const tab_csv *csv, const tab_csv_column *column);

/* ---- csv_text.c ----------------------------------------------------------------------------- */

/* Fails if the column is text, and would give wrong results in its use. */
bool tab_check_text(const tab_csv *csv, int64_t column);

/* ---- csv_values.c --------------------------------------------------------------------------- */

/* Fills `views` from `pieces`. A field that is not of its column's type is its piece's flaw. */
bool tab_convert_batch(tab_csv *csv);

/* ---- csv_columns.c: the CSV side of table.h ------------------------------------------------- */

bool tab_open_csv(rio_table *table, const rio_table_options *options);
void tab_close_csv(tab_csv *csv);
void tab_set_csv_need(tab_csv *csv, int64_t column, rio_need need, unsigned use);
bool tab_start_csv(tab_csv *csv);
bool tab_next_csv_batch(tab_csv *csv);

#endif
