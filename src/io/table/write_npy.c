/* Rows as a structured .npy. They are first packed with each text as its length and bytes, since
 * its field's width is known only at the end. */
#include "io/table/write.h"

#include "io/npy.h"
#include "os/compat.h"
#include "os/streams.h"

#include <math.h>

static bool is_float(const tab_out_column *column) {
    return column->view.form == RIDGE_FORM_NUMBER &&
           (column->view.type == RIDGE_F32 || column->view.type == RIDGE_F64);
}

/* Writes UTF-32 if `codes` is not NULL. Returns the number of characters. */
static int64_t to_utf32(rio_span text, char *codes) {
    int64_t count = 0;
    for (; text.begin < text.end; count++) {
        uint32_t code;
        const int length = rio_decode_utf8(text, &code);
        text.begin += length ? length : 1;
        if (codes)
            memcpy(codes + 4 * count, &(uint32_t){length ? code : RIO_REPLACEMENT}, 4);
    }
    return count;
}

static bool pack_text(tab_out_column *column, rio_span text, tab_bytes *out) {
    const size_t length = rio_length(text);
    int64_t longest = column->longest;
    const int64_t count = (int64_t)length > longest ? to_utf32(text, NULL) : 0;
    while (count > longest && !atomic_compare_exchange_weak(&column->longest, &longest, count)) {
    }
    return tab_append(out, &length, sizeof length) && tab_append(out, text.begin, length);
}

static bool pack_value(tab_out_column *column, int64_t row, tab_bytes *out) {
    static const char nothing[] = "";
    const bool is_null = tab_is_null(column, row);
    if (is_null && !column->had_null)
        column->had_null = true;
    if (column->view.form == RIDGE_FORM_TEXT)
        return pack_text(column, is_null ? (rio_span){nothing, nothing} : tab_text_at(column, row),
                         out);
    if (column->time.kind) /* The lowest i64 is NaT. */
        return tab_append(out, &(int64_t){is_null ? INT64_MIN : tab_ticks_at(column, row)},
                          sizeof(int64_t));
    const size_t size = (size_t)column->size;
    RIO_TRY(tab_reserve(out, size));
    char *value = out->data + out->size;
    out->size += size;
    if (is_null && is_float(column))
        memcpy(value, size == 4 ? (void *)&(float){NAN} : (void *)&(double){NAN}, size);
    else if (is_null)
        memset(value, 0, size);
    else if (column->view.form == RIDGE_FORM_CHARS) /* What follows the NUL is not text. */
        strncpy(value, tab_value_at(column, row), size);
    else if (column->view.form == RIDGE_FORM_BOOL)
        *value = *tab_value_at(column, row) != 0;
    else
        memcpy(value, tab_value_at(column, row), size);
    return true;
}

bool tab_pack_records(rio_table_writer *writer, int64_t first, int64_t end, tab_bytes *out) {
    for (int64_t row = first; row < end; row++)
        for (int64_t i = 0; i < writer->column_count; i++)
            RIO_TRY(pack_value(&writer->columns[i], row, out));
    return true;
}

static char kind_of(const tab_out_column *column) {
    const ridge_logical_kind time = column->time.kind;
    if (time)
        return time == RIDGE_LOGICAL_DATE || time == RIDGE_LOGICAL_TIMESTAMP ? 'M' : 'm';
    switch (column->view.form) {
    case RIDGE_FORM_NUMBER:
        return ridge_type_name(column->view.type)[0];
    case RIDGE_FORM_BOOL:
        return 'b';
    case RIDGE_FORM_CHARS:
        return 'S';
    default:
        return 'U';
    }
}

static int64_t width_of(const tab_out_column *column) {
    return kind_of(column) == 'U' ? TAB_MAX(column->longest, 1)
           : column->time.kind    ? 8
                                  : column->size;
}

static bool check_columns(const rio_table_writer *writer, const char **note) {
    bool loses_null = false, loses_zone = false;
    for (int64_t i = 0; i < writer->column_count; i++) {
        const tab_out_column *column = &writer->columns[i];
        if (column->had_null && strchr("iub", kind_of(column)))
            return RIO_FAIL(writer->place,
                            "column '%s' has NULL, which .npy cannot hold in %s; keep only rows "
                            "where it IS NOT NULL, or cast it with f64() to get NaN",
                            column->view.name, kind_of(column) == 'b' ? "a bool" : "an integer");
        loses_null |= column->had_null && !column->time.kind;
        loses_zone |= column->time.has_zone;
    }
#define NULL_NOTE "NULL was written as NaN in floats, and as empty in text"
#define ZONE_NOTE ".npy has no zones, so times with an offset were written in UTC"
    *note = loses_null   ? (loses_zone ? NULL_NOTE "; " ZONE_NOTE : NULL_NOTE)
            : loses_zone ? ZONE_NOTE
                         : NULL;
    return true;
}

static void print_name(FILE *stream, const char *name) {
    for (rio_span rest = {name, strchr(name, '\0')}; rest.begin < rest.end;) {
        uint32_t code;
        const int length = rio_decode_utf8(rest, &code);
        rest.begin += length ? length : 1;
        if (length == 1 && code >= ' ' && code < 0x7f && code != '\'' && code != '\\')
            fputc((int)code, stream);
        else
            fprintf(stream, "\\U%08x", length ? code : RIO_REPLACEMENT);
    }
}

static bool write_header(const rio_table_writer *writer) {
    rl_memory_stream header;
    RIO_TRY(rl_open_memory_stream(&header));
    FILE *stream = header.file;
    fputs("{'descr': [", stream);
    for (int64_t i = 0; i < writer->column_count; i++) {
        const tab_out_column *column = &writer->columns[i];
        fputs(i ? ", ('" : "('", stream);
        print_name(stream, column->view.name);
        fprintf(stream, "', '%c%c%" PRId64, kind_of(column) == 'S' || column->size == 1 ? '|' : '<',
                kind_of(column), width_of(column));
        if (column->time.kind)
            fprintf(stream, "[%s]", tab_unit_name(column->time.unit));
        fputs("')", stream);
    }
    fprintf(stream, "], 'fortran_order': False, 'shape': (%" PRId64 ",), }", writer->rows_written);
    RIO_TRY(rl_close_memory_stream(&header));
    rio_write_npy_header(writer->output->file, header.bytes, header.size);
    free(header.bytes);
    return true;
}

/* `scratch` has room for the widest field twice. */
static bool unpack_value(const rio_table_writer *writer, const tab_out_column *column,
                         char *scratch) {
    const bool is_text = kind_of(column) == 'U';
    const size_t size = (size_t)width_of(column) * (is_text ? 4 : 1);
    char *packed = is_text ? scratch + size : scratch;
    size_t length = size;
    if ((is_text && !fread_unlocked(&length, sizeof length, 1, writer->held)) || length > size ||
        fread_unlocked(packed, 1, length, writer->held) != length)
        return rio_temporary_failed(writer->place);
    if (is_text)
        to_utf32((rio_span){packed, packed + length}, memset(scratch, 0, size));
    return fwrite_unlocked(scratch, size, 1, writer->output->file) ||
           rio_write_failed(writer->place);
}

bool tab_finish_npy(rio_table_writer *writer, const char **note) {
    RIO_TRY(check_columns(writer, note));
    if (!write_header(writer))
        return TAB_NO_MEMORY(writer->place);
    int64_t widest = 1;
    bool has_text = false;
    for (int64_t i = 0; i < writer->column_count; i++) {
        widest = TAB_MAX(widest, width_of(&writer->columns[i]));
        has_text |= kind_of(&writer->columns[i]) == 'U';
    }
    if (!has_text)
        return rio_copy_temporary(writer->place, writer->held, writer->output->file);
    char *scratch = malloc(8 * (size_t)widest);
    bool done = scratch || TAB_NO_MEMORY(writer->place);
    for (int64_t row = 0; row < writer->rows_written && done; row++)
        for (int64_t i = 0; i < writer->column_count && done; i++)
            done = unpack_value(writer, &writer->columns[i], scratch);
    free(scratch);
    return done;
}
