/* Tables in files, read and written in batches: CSV, structured .npy and raw records in; CSV,
 * JSON Lines and structured .npy out. The conventions are those of io.h. */
#ifndef RIDGE_IO_TABLE_TABLE_H
#define RIDGE_IO_TABLE_TABLE_H

#include "io/io.h"

/* ---- Schemas -------------------------------------------------------------------------------- */

typedef struct rio_time_type {
    ridge_logical_kind kind; /* 0 if it is no time. */
    ridge_time_unit unit;    /* In a schema, 0 if none is given. */
    bool has_zone, has_mixed_offsets;
    int32_t offset; /* The zone's seconds ahead of UTC. */
} rio_time_type;

typedef struct rio_field {
    char *name;
    ridge_form form;
    ridge_type type;
    int64_t offset, size; /* In bytes. RIDGE_FORM_TEXT is UTF-32 in a .npy, and has no size else. */
    bool is_big_endian;
    rio_time_type time;
    int64_t tick; /* In the time's units, as the 15 in NumPy's M8[15m]. 0 means 1. */
} rio_field;

typedef struct rio_schema {
    rio_field *fields;
    int64_t count, record_size;
} rio_schema;

/* Parses "a:i32,name:char[16]@8,size=32". Free the schema after a failure too. */
bool rio_parse_schema(const char *text, rio_schema *schema, rio_error *error);
void rio_free_schema(rio_schema *schema);

/* ---- Reading -------------------------------------------------------------------------------- */

typedef enum rio_date_order { RIO_DAY_FIRST = 1, RIO_MONTH_FIRST, RIO_YEAR_FIRST } rio_date_order;

/* What to do with a last row that is labelled Total or the like. */
typedef enum rio_totals { RIO_TOTALS_CHECKED, RIO_TOTALS_KEPT, RIO_TOTALS_SKIPPED } rio_totals;

/* The schema and the strings must outlive the table. */
typedef struct rio_table_options {
    const rio_schema *schema; /* Or NULL. */
    char separator, decimal;  /* 0 to find out. */
    const char *encoding;     /* NULL for UTF-8, or what a byte-order mark says. */
    int64_t skip;             /* Lines above the header, or -1 to find out. */
    int threads;
    const char *names; /* NULL, or those of a file without a header, with commas between them. */
    const char *nulls; /* NULL, or likewise the only spellings of NULL but an empty field. */
    rio_date_order date_order; /* 0 to find out. */
    rio_totals totals;
} rio_table_options;

/* How much of a CSV column the caller needs. The rest is never converted. */
typedef enum rio_need {
    RIO_NEED_NOTHING,
    RIO_NEED_SPELLING, /* Its fields are copied as written. */
    RIO_NEED_KIND,     /* The same, but numbers must be told from text. */
    RIO_NEED_VALUES,
    RIO_NEED_OPERANDS, /* The same, and their type decides what the query means. */
} rio_need;

/* What is done with operands. Text cannot stand in for numbers or times in all of these. */
enum {
    RIO_USE_ORDER = 1,
    RIO_USE_EQUALITY = 2, /* With anything but quoted text. */
    RIO_USE_ISO_DATE = 4, /* They are compared with quoted text that is one. */
    RIO_USE_TIME = 8,     /* Or with quoted text that is any other time. */
    RIO_USE_PATTERN = 16, /* Their spelling is matched, so they must be text. */
};

/* Whether a CSV field with this text would be a time. */
bool rio_is_time(ridge_text text, bool *is_iso_date);

typedef struct rio_table {
    ridge_table batch;   /* The names are set from the start, and the types by rio_start_table. */
    ridge_array storage; /* A u8 vector that holds every `data` and `nulls` of the batch. */
    int64_t first_row;   /* Of the batch, in the table. */
    bool is_last_batch;
    /* Nothing in the batch is valid: a column has turned out to have another type. Start again. */
    bool was_retyped;
    bool is_csv;
    bool has_joined_names;              /* Some are made from the two rows of its header. */
    const char *name;                   /* Of the present file, for messages. */
    char note[RIO_NOTE_BYTES];          /* What was left out, for the user to see. Usually empty. */
    char earlier_notes[RIO_NOTE_BYTES]; /* The same of the other files, with their names. */
    struct tab_files *files;
    struct tab_source *source;
    struct tab_csv *csv;
    struct tab_records *records;
} rio_table;

/* Opens the rows of one or more files that have the same columns, and reads as far as the first
 * one's names. The paths must outlive the table. Every later failure also goes to `error`. Close
 * the table after a failure too. */
bool rio_open_table(const char *const *paths, int64_t count, const rio_table_options *options,
                    rio_table *table, rio_error *error);
void rio_close_table(rio_table *table);

/* Call these before the first rio_start_table. The spelling differs only in letter case. */
void rio_respell_column(rio_table *table, int64_t column, const char *spelling);
void rio_set_need(rio_table *table, int64_t column, rio_need need, unsigned use);

/* Goes to the first row, and types the columns by what has been seen of them. Call it again only
 * after a type has changed. */
bool rio_start_table(rio_table *table);

/* Until the next start, a CSV table keeps its rows in memory, so any can be copied as written. */
void rio_keep_rows(rio_table *table);

/* The other way to copy rows as written, for a few. Call the first after rio_start_table. After the
 * last batch, the second reads the file again for those distinct rows, and gives the indices that
 * now stand for them, which last until the table is closed. */
void rio_expect_fetching(rio_table *table);
bool rio_fetch_rows(rio_table *table, const int64_t *rows, int64_t count, const int64_t **places);

/* Gives at least one batch, even of no rows. Their sizes depend on the file alone. */
bool rio_next_batch(rio_table *table);

/* Whether rows not yet read may change the type of a column that is needed. */
bool rio_types_may_change(const rio_table *table);

/* Reads the whole file to be sure of those types, and sets `was_retyped` if one changed. No batch
 * follows it until rio_start_table. */
bool rio_settle_types(rio_table *table);

/* Sets other types in `batch`, for a caller that cannot use the present ones: a combination for
 * each `attempt` from 0, until it returns false. It varies the operands whose type may change; once
 * the types are settled, those that hold only NULL. */
bool rio_suppose_types(rio_table *table, int64_t attempt);

/* For a needed column that is text: writes which field made it so, with any way out, and returns
 * true. */
bool rio_explain_text(const rio_table *table, int64_t column, char *text, size_t size);

/* Whether that column has also shown numbers or times; and whether it is so much like them that the
 * user should be told. */
bool rio_has_shown_values(const rio_table *table, int64_t column);
bool rio_is_unexpected_text(const rio_table *table, int64_t column);

/* Whether a column of plain numbers is compared with a quoted date. */
bool rio_expects_times(const rio_table *table, int64_t column);

/* Writes "line N" or "record N" for a row of the table in the present file, which counts from 0. */
void rio_locate_row(const rio_table *table, int64_t row, char *text, size_t size);

/* From 0 to 1, or negative if the file's size is unknown. */
double rio_fraction_read(const rio_table *table);

/* ---- Writing -------------------------------------------------------------------------------- */

typedef enum rio_table_format {
    RIO_TABLE_UNKNOWN,
    RIO_TABLE_CSV,
    RIO_TABLE_TSV,
    RIO_TABLE_JSON_LINES,
    RIO_TABLE_NPY,
} rio_table_format;

/* The format of an extension such as "csv", in any letter case. */
rio_table_format rio_table_format_named(const char *extension);

/* Which text gets an apostrophe in CSV and TSV, so that no spreadsheet runs it. */
typedef enum rio_escaping {
    RIO_ESCAPE_FORMULAS, /* What begins with =, or with +, - or @ and holds a call or DDE. */
    RIO_ESCAPE_SIGNS,    /* Also all that begins with one of those, a tab or a return. */
    RIO_ESCAPE_NOTHING,
} rio_escaping;

typedef struct rio_table_layout {
    rio_table_format format;
    int64_t column_count;
    const ridge_column *columns; /* Names and types. */
    /* NULL, or a CSV table and, for each column, -1 or the one of its own to copy as written. */
    const rio_table *origin;
    const int64_t *sources;
    rio_escaping escaping;
    bool may_be_abandoned; /* Nothing may reach a pipe before the finish. */
    int threads;
    const rio_table *input; /* NULL, or the table that the columns come from. */
} rio_table_layout;

typedef struct rio_table_writer rio_table_writer;

/* Replaces what an abandoned writer left in the output. The layout's arrays are copied, and every
 * later failure also goes to `error`. Free the writer after a failure too. */
bool rio_begin_rows(rio_output *output, const rio_table_layout *layout, rio_table_writer **writer,
                    rio_error *error);

/* Takes dense host columns, and with an origin, the indices of its rows. */
bool rio_write_rows(rio_table_writer *writer, const ridge_query_result *rows);

/* Leaves the output ready for rio_commit_output. *note is NULL, or for the user to see. */
bool rio_finish_rows(rio_table_writer *writer, const char **note);

/* NULL is allowed. */
void rio_free_table_writer(rio_table_writer *writer);

#endif
