/* Writing rows. write.c shares them among threads and keeps their order; write_text.c and
 * write_npy.c turn them into bytes. */
#ifndef RIDGE_IO_TABLE_WRITE_H
#define RIDGE_IO_TABLE_WRITE_H

#include "io/table/csv.h"

enum { TAB_WRITE_TASKS = 32 };

typedef struct tab_out_column {
    ridge_column view; /* Owns its name. The rest is that of the rows being written. */
    int64_t size;      /* Of an element. */
    bool has_codes;    /* NA would be read back as one of them. */
    rio_time_type time;
    tab_logical logical; /* Of the view, if it holds times. */
    int64_t source;      /* The origin's column to copy, or -1. */
    /* How many columns from this one on can be copied with their separators; 0 if this one's
     * fields must be looked at. */
    int64_t run;
    tab_bytes key;           /* For JSON: what precedes the value. */
    _Atomic int64_t longest; /* For .npy: the most characters in a text. */
    atomic_bool had_null;
} tab_out_column;

/* Threads write neighbouring ones. */
typedef struct tab_share {
    _Alignas(64) tab_bytes bytes;
    bool is_done;
} tab_share;

struct rio_table_writer {
    tab_share shares[TAB_WRITE_TASKS];
    rio_place place;
    rio_output *output;
    FILE *held; /* What is written goes here first, if the output cannot take it yet. */
    rio_table_format format;
    char separator;
    rio_escaping escaping;
    bool must_hold;
    atomic_bool may_have_formulas; /* Fields are then looked at before they are copied. */
    atomic_bool has_escaped;
    int threads;
    const tab_csv *origin;
    int64_t column_count, rows_written;
    tab_out_column *columns;
    tab_bytes header;
    tab_bytes pending; /* Less than a megabyte, which may save `held` from being made. */
    /* The rows being written. */
    const int64_t *indices;
    int64_t first_row, end_row, share_rows;
};

/* Each appends the rows from `first` to before `end`. False if memory ran out. */
typedef bool tab_row_printer(rio_table_writer *writer, int64_t first, int64_t end, tab_bytes *out);
tab_row_printer tab_print_csv, tab_print_json, tab_pack_records;

/* Readies the columns, and appends the header if the format has one. False if memory ran out. */
bool tab_begin_text(rio_table_writer *writer, tab_bytes *header);

/* Writes the header, and the records that are packed in `held`, to the output. */
bool tab_finish_npy(rio_table_writer *writer, const char **note);

/* ---- formulas.c ---- */

/* Whether a spreadsheet would run the text of a field. */
bool tab_is_formula(rio_span text);

/* Quickly: false only if no field in this CSV text is one. */
bool tab_may_have_formula(rio_span text);

static inline bool tab_is_null(const tab_out_column *column, int64_t row) {
    return column->view.nulls && column->view.nulls[row];
}

static inline const char *tab_value_at(const tab_out_column *column, int64_t row) {
    return (const char *)column->view.data + row * column->view.stride;
}

static inline int64_t tab_ticks_at(const tab_out_column *column, int64_t row) {
    int32_t narrow;
    int64_t wide;
    if (column->size == sizeof narrow)
        return *(int32_t *)memcpy(&narrow, tab_value_at(column, row), sizeof narrow);
    return *(int64_t *)memcpy(&wide, tab_value_at(column, row), sizeof wide);
}

static inline rio_span tab_text_at(const tab_out_column *column, int64_t row) {
    const char *value = tab_value_at(column, row);
    if (column->view.form == RIDGE_FORM_CHARS)
        return (rio_span){value, value + strnlen(value, (size_t)column->size)};
    ridge_text text;
    memcpy(&text, value, sizeof text);
    const char *bytes = text.length ? text.bytes : "";
    return (rio_span){bytes, bytes + text.length};
}

#endif
