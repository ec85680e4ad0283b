/* Rows as CSV and as JSON Lines. */
#include "io/table/write.h"
#include "os/compat.h"

#include <ctype.h>

enum { SCALAR_BYTES = TAB_MAX((int)RIO_NUMBER_BYTES, (int)TAB_TIME_BYTES) };

/* Each put_ function writes into room that is reserved, and returns the end. */

static char *put_span(char *out, rio_span text) {
    return mempcpy(out, text.begin, rio_length(text));
}

static char *put_scalar(char *out, const tab_out_column *column, int64_t row) {
    const char *value = tab_value_at(column, row);
    if (column->view.form == RIDGE_FORM_BOOL)
        return stpcpy(out, *value ? "true" : "false");
    if (column->time.kind)
        return tab_print_time(out, column->view.logical, column->time.offset,
                              tab_ticks_at(column, row));
    return rio_print_number(out, column->view.type, value);
}

static bool is_text(const tab_out_column *column) {
    return column->view.form == RIDGE_FORM_TEXT || column->view.form == RIDGE_FORM_CHARS;
}

static char *reserve(tab_bytes *out, size_t size) {
    return tab_reserve(out, size) ? out->data + out->size : NULL;
}

static bool advance(tab_bytes *out, const char *end) {
    out->size = (size_t)(end - out->data);
    return true;
}

/* ---- CSV: each value is followed by a separator, and the row's last is then replaced --------- */

static bool needs_apostrophe(rio_table_writer *writer, rio_span text) {
    const bool has_sign = writer->escaping == RIO_ESCAPE_SIGNS && rio_length(text) && *text.begin &&
                          strchr("=+-@\t\r", *text.begin);
    RIO_TRY(has_sign || (writer->escaping != RIO_ESCAPE_NOTHING && tab_is_formula(text)));
    if (!writer->has_escaped)
        writer->has_escaped = true;
    return true;
}

static bool needs_quotes(rio_span text, char separator) {
    bool needs = false;
    for (const char *at = text.begin; at < text.end; at++)
        needs |= (*at == separator) | (*at == '"') | (*at == '\n') | (*at == '\r');
    return needs;
}

static bool print_csv_text(rio_table_writer *writer, rio_span text, bool is_quoted,
                           tab_bytes *out) {
    char *end = reserve(out, 2 * rio_length(text) + sizeof "\"'\",");
    RIO_TRY(end);
    is_quoted |= needs_quotes(text, writer->separator);
    if (is_quoted)
        *end++ = '"';
    if (needs_apostrophe(writer, text))
        *end++ = '\'';
    if (is_quoted) {
        for (const char *at = text.begin; at < text.end; *end++ = *at++)
            if (*at == '"')
                *end++ = '"';
        *end++ = '"';
    } else {
        end = put_span(end, text);
    }
    *end++ = writer->separator;
    return advance(out, end);
}

static bool print_csv_value(rio_table_writer *writer, const tab_out_column *column, int64_t row,
                            tab_bytes *out) {
    if (is_text(column) && !tab_is_null(column, row)) {
        const rio_span text = tab_text_at(column, row);
        return print_csv_text(writer, text, tab_means_null(tab_trim(text)), out);
    }
    char *end = reserve(out, SCALAR_BYTES + 1);
    RIO_TRY(end);
    if (!tab_is_null(column, row))
        end = put_scalar(end, column, row);
    *end++ = writer->separator;
    return advance(out, end);
}

/* Text in a piece has padding, so most copies need neither a call nor a length. */
static inline bool copy_fields(rio_span text, char separator, tab_bytes *out) {
    enum { SHORT = 32 };
    const size_t length = rio_length(text);
    RIO_TRY(tab_reserve(out, length + SHORT));
    char *end = out->data + out->size;
    memcpy(end, text.begin, SHORT);
    if (length > SHORT)
        memcpy(end + SHORT, text.begin + SHORT, length - SHORT);
    end[length] = separator;
    out->size += length + 1;
    return true;
}

/* Turns the comma into a point, so the points that group thousands have to go. */
static bool respell_number(rio_span field, char separator, tab_bytes *out) {
    char *end = reserve(out, rio_length(field) + 1);
    RIO_TRY(end);
    for (const char *at = field.begin; at < field.end; at++)
        if (*at != '.')
            *end++ = *at == ',' ? '.' : *at;
    *end++ = separator;
    return advance(out, end);
}

/* Changes no more than the output's dialect and the escaping demand. */
static bool respell_field(rio_table_writer *writer, const tab_csv_column *column, rio_span field,
                          tab_bytes *out) {
    if (column->has_decimal_comma && (!column->reading.nulls || rio_span_has(field, "0123456789")))
        return respell_number(tab_trim(field), writer->separator, out);
    /* Unless its kind was needed, a column may be text whatever its first rows showed. */
    const bool is_number = writer->escaping == RIO_ESCAPE_SIGNS && column->is_converted &&
                           column->reading.form != RIDGE_FORM_TEXT;
    rio_span inside = field;
    const bool is_quoted = tab_strip_quotes(field, &inside);
    if (is_quoted || is_number || writer->origin->dialect.is_padded)
        field = tab_trim(field);
    if (!is_quoted && !is_number)
        return print_csv_text(writer, field, false, out);
    char *end = reserve(out, rio_length(field) + sizeof "\"\",");
    RIO_TRY(end);
    if (!is_number && needs_apostrophe(writer, inside))
        end = put_span(stpcpy(end, "\"'"), (rio_span){inside.begin, field.end});
    else if (!is_quoted && needs_quotes(field, writer->separator))
        end = stpcpy(put_span(stpcpy(end, "\""), field), "\"");
    else
        end = put_span(end, field);
    *end++ = writer->separator;
    return advance(out, end);
}

static bool needs_change(const rio_table_writer *writer, const tab_piece *piece, rio_span field) {
    rio_span text = field;
    if (piece->has_text_quotes && !tab_strip_quotes(field, &text) && rio_span_has(field, "\""))
        return true;
    const char *start = field.begin;
    while (start < field.end && ((unsigned char)*start <= ' ' || *start == '"'))
        start++;
    RIO_TRY(writer->escaping != RIO_ESCAPE_NOTHING &&
            (*start == '=' || *start == '+' || *start == '-' || *start == '@'));
    tab_strip_quotes(field, &text);
    return tab_is_formula(text);
}

/* Copies a column's field, or its run of them, looking at each. */
__attribute__((noinline)) static bool copy_warily(rio_table_writer *writer, const tab_piece *piece,
                                                  int64_t row, const tab_out_column *first,
                                                  tab_bytes *out) {
    const tab_csv *origin = writer->origin;
    for (int64_t i = first->source; i < first->source + TAB_MAX(first->run, 1); i++) {
        const rio_span field = tab_fields(piece, origin->column_count, row, i, i);
        RIO_TRY(!first->run || needs_change(writer, piece, field)
                    ? respell_field(writer, &origin->columns[i], field, out)
                    : copy_fields(field, writer->separator, out));
    }
    return true;
}

/* A row of empty fields would be read as a blank line. */
static bool spell_nulls(const rio_table_writer *writer, size_t start, tab_bytes *out) {
    out->size = start;
    for (int64_t i = 0; i < writer->column_count; i++)
        RIO_TRY(tab_append(out, writer->columns[i].has_codes ? "\\N" : "NA", 2) &&
                tab_append(out, &writer->separator, 1));
    return true;
}

static inline bool end_csv_row(const rio_table_writer *writer, size_t start, tab_bytes *out) {
    RIO_TRY(out->size - start != (size_t)writer->column_count || spell_nulls(writer, start, out));
    out->data[out->size - 1] = '\n';
    return true;
}

static bool print_rows(rio_table_writer *writer, int64_t first, int64_t end, bool is_wary,
                       tab_bytes *out) {
    const tab_csv *origin = writer->origin;
    const tab_piece *piece = NULL;
    const tab_out_column *columns_end = writer->columns + writer->column_count;
    for (int64_t row = first; row < end; row++) {
        const int64_t index = origin ? writer->indices[row] : 0;
        if (origin && (!piece || (uint64_t)(index - piece->first_row) >= (uint64_t)piece->rows)) {
            piece = tab_piece_of_row(origin, index);
            is_wary |= piece->has_text_quotes;
        }
        const size_t start = out->size;
        for (const tab_out_column *column = writer->columns; column < columns_end;) {
            const int64_t source = column->source, run = column->run;
            if (!piece || source < 0)
                RIO_TRY(print_csv_value(writer, column, row, out));
            else if (run && !is_wary)
                RIO_TRY(copy_fields(tab_fields(piece, origin->column_count,
                                               index - piece->first_row, source, source + run - 1),
                                    writer->separator, out));
            else
                RIO_TRY(copy_warily(writer, piece, index - piece->first_row, column, out));
            column += TAB_MAX(run, 1);
        }
        RIO_TRY(end_csv_row(writer, start, out));
    }
    return true;
}

/* Few tables hold anything like a formula, so rows are copied blindly until one search of the
 * result finds such a thing. */
bool tab_print_csv(rio_table_writer *writer, int64_t first, int64_t end, tab_bytes *out) {
    const size_t start = out->size;
    if (!writer->may_have_formulas) {
        RIO_TRY(print_rows(writer, first, end, false, out));
        if (!writer->origin || writer->escaping != RIO_ESCAPE_FORMULAS ||
            !tab_may_have_formula((rio_span){out->data + start, out->data + out->size}))
            return true;
        writer->may_have_formulas = true;
        out->size = start;
    }
    return print_rows(writer, first, end, true, out);
}

/* ---- JSON: written here, because a tree for each row costs ten times what the query does ---- */

static char *put_json_text(char *out, rio_span text) {
    *out++ = '"';
    while (text.begin < text.end) {
        uint32_t code = (unsigned char)*text.begin;
        const int length = code < 0x80 ? 1 : rio_decode_utf8(text, &code);
        text.begin += length ? length : 1;
        if (!length || code >= 0x80) {
            /* Some readers of lines also split at these. */
            const bool ends_line = code == 0x85 || code == 0x2028 || code == 0x2029;
            out = length && ends_line ? out + sprintf(out, "\\u%04x", code)
                                      : rio_encode_utf8(out, length ? code : RIO_REPLACEMENT);
        } else if (code == '"' || code == '\\' || code == '\n' || code == '\t') {
            *out++ = '\\';
            *out++ = (char)(code == '\n' ? 'n' : code == '\t' ? 't' : code);
        } else if (code < ' ') {
            out += sprintf(out, "\\u%04x", code);
        } else {
            *out++ = (char)code;
        }
    }
    *out++ = '"';
    return out;
}

static size_t json_capacity(rio_span text) {
    return 6 * rio_length(text) + SCALAR_BYTES + sizeof "\"\"}\n";
}

static char *put_json_scalar(char *out, const tab_out_column *column, int64_t row) {
    char *end = put_scalar(out, column, row);
    if (!column->time.kind &&
        (column->view.form == RIDGE_FORM_BOOL || isdigit((unsigned char)end[-1])))
        return end;
    memmove(out + 1, out, (size_t)(end - out));
    *out = end[1] = '"';
    return end + 2;
}

bool tab_print_json(rio_table_writer *writer, int64_t first, int64_t end, tab_bytes *out) {
    for (int64_t row = first; row < end; row++) {
        for (int64_t i = 0; i < writer->column_count; i++) {
            const tab_out_column *column = &writer->columns[i];
            const bool is_null = tab_is_null(column, row);
            const rio_span text =
                is_text(column) && !is_null ? tab_text_at(column, row) : (rio_span){0};
            char *at = reserve(out, column->key.size + json_capacity(text));
            RIO_TRY(at);
            at = mempcpy(at, column->key.data, column->key.size);
            advance(out, is_null      ? stpcpy(at, "null")
                         : text.begin ? put_json_text(at, text)
                                      : put_json_scalar(at, column, row));
        }
        RIO_TRY(tab_append(out, "}\n", 2));
    }
    return true;
}

/* ---- Headers -------------------------------------------------------------------------------- */

static void find_runs(rio_table_writer *writer) {
    const tab_csv *origin = writer->origin;
    if (!origin || origin->dialect.separator != writer->separator || origin->dialect.is_padded ||
        origin->dialect.newline != '\n' || writer->escaping == RIO_ESCAPE_SIGNS)
        return;
    for (int64_t i = writer->column_count - 1; i >= 0; i--) {
        tab_out_column *column = &writer->columns[i];
        if (column->source < 0 || origin->columns[column->source].has_decimal_comma)
            continue;
        const bool continues =
            i + 1 < writer->column_count && column[1].source == column->source + 1;
        column->run = 1 + (continues ? column[1].run : 0);
    }
}

bool tab_begin_text(rio_table_writer *writer, tab_bytes *header) {
    const bool is_json = writer->format == RIO_TABLE_JSON_LINES;
    find_runs(writer);
    for (int64_t i = 0; i < writer->column_count; i++) {
        tab_out_column *column = &writer->columns[i];
        const rio_span name = {column->view.name, strchr(column->view.name, '\0')};
        if (is_json) {
            char *at = reserve(&column->key, json_capacity(name));
            RIO_TRY(at);
            advance(&column->key, stpcpy(put_json_text(stpcpy(at, i ? ", " : "{"), name), ": "));
        } else {
            /* Another separator in the header could mislead whoever reads the file. */
            RIO_TRY(print_csv_text(writer, name, rio_span_has(name, ",;\t|"), header));
        }
    }
    return is_json || end_csv_row(writer, 0, header);
}
