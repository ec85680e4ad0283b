/* What one CSV field means. Each function takes the field as it is written, within a piece. */
#ifndef RIDGE_IO_TABLE_CELLS_H
#define RIDGE_IO_TABLE_CELLS_H

#include "io/table/scan.h"
#include "io/table/times.h"

/* What a field shows, besides the bits of a numeral. A field that is always NULL shows nothing. */
enum {
    TAB_SAW_BOOL = 1 << 15,
    TAB_SAW_TIME = 1 << 16,
    TAB_SAW_CODE = 1 << 17,  /* Two or three capitals without quotes, such as DE. */
    TAB_SAW_WORD = 1 << 18,  /* Any other text. */
    TAB_SAW_BLANK = 1 << 19, /* "", N/A or the like: NULL among values, and text among text. */

    TAB_SAW_TEXT = TAB_SAW_CODE | TAB_SAW_WORD,
    TAB_SAW_VALUE = TAB_SAW_NUMERAL | TAB_SAW_BOOL | TAB_SAW_TIME,
};

typedef struct tab_cell {
    unsigned seen;
    rio_span text; /* Without quotes or blanks. */
    tab_numeral number;
    tab_time time; /* Its traits are 0 unless it is one. */
} tab_cell;

/* `nulls` is as in rio_table_options. Returns cell->seen. */
unsigned tab_classify(rio_span field, const char *nulls, tab_cell *cell);

static inline rio_span tab_trim(rio_span text) {
    while (text.begin < text.end && (*text.begin == ' ' || *text.begin == '\t'))
        text.begin++;
    while (text.begin < text.end &&
           (text.end[-1] == ' ' || text.end[-1] == '\t' || text.end[-1] == '\r'))
        text.end--;
    return text;
}

/* Whether every quote in the text is one of a pair. */
bool tab_has_paired_quotes(rio_span text);

/* What lies between the field's quotes, with inner ones still doubled. False if it has none, or if
 * they are text, as they can be between tabs. */
static inline bool tab_strip_quotes(rio_span field, rio_span *inside) {
    while (field.begin < field.end && *field.begin == ' ')
        field.begin++;
    RIO_TRY(field.begin < field.end && *field.begin == '"');
    field = tab_trim(field);
    RIO_TRY(rio_length(field) >= 2 && field.end[-1] == '"');
    field = (rio_span){field.begin + 1, field.end - 1};
    RIO_TRY(tab_has_paired_quotes(field));
    *inside = field;
    return true;
}

/* Whether text without quotes stands for NULL by default. */
static inline bool tab_means_null(rio_span text) {
    return text.begin == text.end || (rio_length(text) == 2 && !memcmp(text.begin, "NA", 2));
}

/* YES is left out, so that NA among YES and NO is a missing answer. */
static inline bool tab_is_code(rio_span text) {
    const size_t length = rio_length(text);
    RIO_TRY(length == 2 || length == 3);
    return (unsigned)(text.begin[0] - 'A') < 26 && (unsigned)(text.begin[1] - 'A') < 26 &&
           (unsigned)(text.end[-1] - 'A') < 26 && !RIO_BEGINS_WITH(text, "YES");
}

/* Returns whether it had quotes. Text that had doubled quotes goes to *spare, which has room for
 * the field, and moves on. */
bool tab_read_text(rio_span field, bool is_padded, char **spare, rio_span *text);

/* How a column's fields are to be read. */
typedef struct tab_reading {
    ridge_form form;
    ridge_type type;
    const char *nulls; /* As in rio_table_options. */
    /* A field that shows any other bit could change the column's type, and is not read. For text,
     * 0 accepts all. */
    unsigned accepted, accepted_traits;
    bool is_declared; /* Then 1 is true, and a whole number is ticks if the unit is given. */
    char decimal;     /* 0 if no mark is allowed. */
    uint64_t currency;
    rio_time_type time;
    rio_date_order date_order;
    bool has_ticks;
    bool has_codes;  /* In text: NA is one too. */
    bool has_values; /* In text: most fields are values, among which N/A is NULL. */
} tab_reading;

static inline size_t tab_value_size(const tab_reading *reading) {
    return reading->form == RIDGE_FORM_BOOL ? 1 : (size_t)ridge_type_size(reading->type);
}

/* Writes a value of the reading's type, which for NULL is 0. False if the field is not one. */
bool tab_read_value(rio_span field, const tab_reading *reading, void *value, uint8_t *is_null);

/* Whether what tab_read_text gave is NULL in a column of text. */
bool tab_is_null_text(rio_span text, bool is_quoted, const tab_reading *reading);

/* ---- cells_quick.c ---- */

/* Converts a column of a piece into dense values. Sets `nulls` only where a value is NULL, and
 * then *has_nulls too. Returns the first row that is not of the type, or -1. */
int64_t tab_read_values(const tab_piece *piece, int64_t columns, int64_t column,
                        const tab_reading *reading, char *values, uint8_t *nulls, bool *has_nulls);

/* ---- cells_wide.c ---- */

/* Converts plain integers of up to 8 bytes for as long as it can. Returns how many, perhaps 0. */
int64_t tab_read_short_integers(tab_cursor at, int64_t rows, int64_t *values);

#endif
