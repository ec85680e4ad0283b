#include "io/table/write.h"

#include "base/pool.h"
#include "io/table/names.h"
#include "os/compat.h"
#include "os/streams.h"

enum { SHARE_VALUES = 8192, PENDING_BYTES = 1 << 20 };

rio_table_format rio_table_format_named(const char *extension) {
    static const struct {
        const char *extension;
        rio_table_format format;
    } formats[] = {
        {"csv", RIO_TABLE_CSV},           {"txt", RIO_TABLE_CSV},
        {"tsv", RIO_TABLE_TSV},           {"jsonl", RIO_TABLE_JSON_LINES},
        {"ndjson", RIO_TABLE_JSON_LINES}, {"json", RIO_TABLE_JSON_LINES},
        {"npy", RIO_TABLE_NPY},
    };
    for (size_t i = 0; i < RIO_COUNT(formats); i++)
        if (!strcasecmp(extension, formats[i].extension))
            return formats[i].format;
    return RIO_TABLE_UNKNOWN;
}

static bool put(FILE *file, const tab_bytes *bytes) {
    return !bytes->size || fwrite(bytes->data, bytes->size, 1, file);
}

static bool emit(rio_table_writer *writer, const tab_bytes *bytes) {
    if (!writer->must_hold)
        return put(writer->output->file, bytes) || rio_write_failed(writer->place);
    if (!writer->held && writer->pending.size + bytes->size < PENDING_BYTES)
        return !bytes->size || tab_append(&writer->pending, bytes->data, bytes->size) ||
               TAB_NO_MEMORY(writer->place);
    if (!writer->held) {
        RIO_TRY(rio_open_temporary(writer->place, &writer->held));
        put(writer->held, &writer->pending);
    }
    return (put(writer->held, bytes) && !ferror(writer->held)) ||
           rio_temporary_failed(writer->place);
}

/* A named zone, whose rules are not known here, is written as UTC. */
static rio_time_type time_type_of(const ridge_logical_type *logical) {
    rio_time_type time = {logical->kind, logical->unit, logical->zone != NULL};
    if (time.has_zone &&
        !tab_scan_offset((rio_span){logical->zone, strchr(logical->zone, '\0')}, &time.offset))
        time.offset = 0;
    return time;
}

/* Computed text may come from any column that has them, unless its name tells. */
static bool has_codes(const rio_table_layout *layout, int64_t column) {
    const tab_csv *csv = layout->input ? layout->input->csv : NULL;
    RIO_TRY(csv);
    if (layout->sources[column] >= 0)
        return csv->columns[layout->sources[column]].reading.has_codes;
    RIO_TRY(layout->columns[column].form == RIDGE_FORM_TEXT);
    bool has_any = false;
    for (int64_t i = 0; i < csv->column_count; i++) {
        if (!strcmp(csv->views[i].name, layout->columns[column].name))
            return csv->columns[i].reading.has_codes;
        has_any |= csv->columns[i].need && csv->columns[i].reading.has_codes;
    }
    return has_any;
}

static bool copy_columns(rio_table_writer *writer, const rio_table_layout *layout) {
    RIO_TRY(writer->columns = calloc((size_t)layout->column_count, sizeof *writer->columns));
    writer->column_count = layout->column_count;
    for (int64_t i = 0; i < layout->column_count; i++) {
        tab_out_column *column = &writer->columns[i];
        column->view = layout->columns[i];
        column->size = tab_element_size(&column->view);
        column->source = layout->origin ? layout->sources[i] : -1;
        column->has_codes = has_codes(layout, i);
        if (column->view.logical)
            column->time = time_type_of(column->view.logical);
        column->view.logical = tab_describe_time(&column->time, &column->logical);
        RIO_TRY(column->view.name = strdup(column->view.name));
    }
    return true;
}

/* Whoever reads JSON or .npy finds a column by its name. */
static bool check_names(rio_place place, const rio_table_layout *layout) {
    tab_names names = {0};
    bool done = true;
    for (int64_t i = 0; i < layout->column_count && done; i++) {
        const char *name = layout->columns[i].name;
        done = tab_find_name(&names, name) < 0
                   ? tab_add_name(&names, name, i) || TAB_NO_MEMORY(place)
                   : RIO_FAIL(place, "two columns are named '%s'; rename one with AS", name);
    }
    tab_free_names(&names);
    return done;
}

/* Truncating a file that is empty already would make ext4 flush it when it is closed. */
static bool empty_output(const rio_output *output) {
    return !output->temporary[0] || !ftello(output->file) || rl_empty_file(output->file);
}

bool rio_begin_rows(rio_output *output, const rio_table_layout *layout, rio_table_writer **result,
                    rio_error *error) {
    const rio_place place = {output->name, error};
    rio_table_writer *writer = *result =
        rl_alloc_aligned(_Alignof(rio_table_writer), sizeof *writer);
    if (!writer)
        return TAB_NO_MEMORY(place);
    /* A .npy begins with its length, and the widths of its text. */
    const bool is_npy = layout->format == RIO_TABLE_NPY;
    *writer = (rio_table_writer){
        .place = place,
        .output = output,
        .format = layout->format,
        .separator = layout->format == RIO_TABLE_TSV ? '\t' : ',',
        .escaping = layout->escaping,
        .must_hold = is_npy || (layout->may_be_abandoned && !output->temporary[0]),
        .threads = layout->threads,
        .origin = layout->origin ? layout->origin->csv : NULL,
    };
    RIO_TRY((!is_npy && layout->format != RIO_TABLE_JSON_LINES) || check_names(place, layout));
    if (!empty_output(output))
        return rio_write_failed(place);
    /* The header waits for the first rows, so that an early failure prints nothing. */
    return (copy_columns(writer, layout) && (is_npy || tab_begin_text(writer, &writer->header))) ||
           TAB_NO_MEMORY(place);
}

static bool emit_header(rio_table_writer *writer) {
    RIO_TRY(emit(writer, &writer->header));
    writer->header.size = 0;
    return true;
}

static void print_share(void *argument, int64_t index, int thread) {
    (void)thread;
    rio_table_writer *writer = argument;
    tab_row_printer *print = writer->format == RIO_TABLE_NPY          ? tab_pack_records
                             : writer->format == RIO_TABLE_JSON_LINES ? tab_print_json
                                                                      : tab_print_csv;
    const int64_t first = writer->first_row + index * writer->share_rows;
    tab_share *share = &writer->shares[index];
    share->bytes.size = 0;
    share->is_done =
        print(writer, first, TAB_MIN(first + writer->share_rows, writer->end_row), &share->bytes);
}

bool rio_write_rows(rio_table_writer *writer, const ridge_query_result *rows) {
    if (!rows->rows)
        return true;
    for (int64_t i = 0; i < writer->column_count; i++) {
        tab_out_column *column = &writer->columns[i];
        if (column->source >= 0)
            continue;
        const ridge_column *given = &rows->table->columns[i];
        column->view.data = given->data;
        column->view.nulls = given->nulls;
        column->view.stride = given->stride ? given->stride : column->size;
    }
    writer->indices = rows->indices;
    writer->end_row = rows->rows;
    writer->share_rows = TAB_MAX(SHARE_VALUES / writer->column_count, 1);
    RIO_TRY(emit_header(writer));
    for (writer->first_row = 0; writer->first_row < rows->rows;
         writer->first_row += TAB_WRITE_TASKS * writer->share_rows) {
        const int64_t count =
            TAB_MIN((rows->rows - writer->first_row - 1) / writer->share_rows + 1, TAB_WRITE_TASKS);
        rl_parallel(print_share, writer, count, writer->threads);
        for (int64_t i = 0; i < count; i++)
            RIO_TRY(writer->shares[i].is_done ? emit(writer, &writer->shares[i].bytes)
                                              : TAB_NO_MEMORY(writer->place));
    }
    writer->rows_written += rows->rows;
    return true;
}

bool rio_finish_rows(rio_table_writer *writer, const char **note) {
    *note = writer->has_escaped && writer->escaping == RIO_ESCAPE_FORMULAS
                ? "text that a spreadsheet would run as a formula got a ' before it; --verbatim "
                  "leaves it as it is"
                : NULL;
    RIO_TRY(emit_header(writer));
    if (!writer->must_hold)
        return true;
    if (!writer->held &&
        !(tab_reserve(&writer->pending, 1) &&
          (writer->held = rl_open_bytes(writer->pending.data, writer->pending.size))))
        return TAB_NO_MEMORY(writer->place);
    if (fseeko(writer->held, 0, SEEK_SET))
        return rio_temporary_failed(writer->place);
    return writer->format == RIO_TABLE_NPY
               ? tab_finish_npy(writer, note)
               : rio_copy_temporary(writer->place, writer->held, writer->output->file);
}

void rio_free_table_writer(rio_table_writer *writer) {
    if (!writer)
        return;
    if (writer->held)
        fclose(writer->held);
    for (int64_t i = 0; i < writer->column_count; i++) {
        free((char *)writer->columns[i].view.name);
        free(writer->columns[i].key.data);
    }
    for (int i = 0; i < TAB_WRITE_TASKS; i++)
        free(writer->shares[i].bytes.data);
    free(writer->columns);
    free(writer->header.data);
    free(writer->pending.data);
    rl_free_aligned(writer);
}
