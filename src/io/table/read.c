/* Telling a table's format, and passing each call to its reader. */
#include "io/npy.h"
#include "io/table/csv.h"
#include "io/table/files.h"
#include "io/table/records.h"
#include "os/compat.h"

#include <string.h>

enum { HEAD_BYTES = 4096 };

static bool has_extension(const char *path, const char *const *extensions) {
    while (*extensions && !rio_has_extension(path, *extensions))
        extensions++;
    return *extensions;
}

/* With a schema, the file may be either. Its name or the options tell, or else its first bytes. */
static bool holds_text(const char *path, const rio_table_options *options, rio_span head) {
    if (options->separator || options->decimal || options->encoding || options->skip >= 0 ||
        options->names || options->nulls || options->date_order || options->totals ||
        has_extension(path, (const char *[]){"csv", "tsv", "tab", "txt", NULL}))
        return true;
    RIO_TRY(!has_extension(path, (const char *[]){"bin", "raw", NULL}));
    for (const char *at = head.begin; at < head.end; at++)
        RIO_TRY((unsigned char)*at >= ' ' || *at == '\t' || *at == '\r' || *at == '\n');
    const char *invalid = rio_find_invalid_utf8(head);
    return rio_span_has(head, "\r\n") && (!invalid || invalid > head.begin + HEAD_BYTES - 4);
}

static const char *other_format(rio_span head) {
    if (RIO_BEGINS_WITH(head, "\x1f\x8b") || RIO_BEGINS_WITH(head, "\x28\xb5\x2f\xfd"))
        return "it is compressed twice, or its compressed data is damaged";
    if (RIO_BEGINS_WITH(head, "\3757zXZ") ||
        (RIO_BEGINS_WITH(head, "BZh") && memmem(head.begin, rio_length(head), "1AY&SY", 6)))
        return "it is compressed, but not by gzip or zstd; pipe it in, as in xzcat FILE | ridge "
               "query - QUERY";
    if (RIO_BEGINS_WITH(head, "PK\3\4") || RIO_BEGINS_WITH(head, "\xd0\xcf\x11\xe0"))
        return "it is a workbook or a zip archive; save the table as CSV";
    if (RIO_BEGINS_WITH(head, "{\"") || RIO_BEGINS_WITH(head, "[{") ||
        RIO_BEGINS_WITH(head, "[\n") || RIO_BEGINS_WITH(head, "{\n"))
        return "it is JSON; save the table as CSV";
    return RIO_BEGINS_WITH(head, "PAR1\x15") ? "it is Parquet; save the table as CSV or .npy"
                                             : NULL;
}

static bool peek(tab_source *source, char bytes[HEAD_BYTES], rio_span *head) {
    size_t count;
    RIO_TRY(tab_read_source(source, bytes, HEAD_BYTES, &count));
    tab_rewind_source(source);
    *head = (rio_span){bytes, bytes + count};
    return true;
}

static bool open_file(const tab_files *files, const char *path, tab_source *source,
                      tab_format *format) {
    const rio_table_options *options = &files->options;
    char bytes[HEAD_BYTES];
    rio_span head;
    RIO_TRY(tab_open_source(path, options->threads, source, files->error) &&
            peek(source, bytes, &head));
    if (rio_is_compressed(path, head))
        RIO_TRY(tab_decompress_source(source, head) && peek(source, bytes, &head));
    *format = RIO_BEGINS_WITH(head, RIO_NPY_MAGIC)                  ? TAB_NPY
              : options->schema && !holds_text(path, options, head) ? TAB_RAW
                                                                    : TAB_CSV;
    if (*format == TAB_NPY && options->schema)
        return RIO_FAIL(source->place, "a .npy describes its own fields; drop --schema");
    if (*format != TAB_CSV)
        return true;
    if (other_format(head))
        return RIO_FAIL(source->place, "%s", other_format(head));
    const char *encoding = options->encoding ? options->encoding : rio_marked_encoding(head);
    return !encoding || tab_decode_source(source, encoding);
}

static void close_file(tab_source *source) {
    if (source->place.name)
        tab_close_source(source);
    *source = (tab_source){0};
}

bool tab_turn_to_file(rio_table *table, int64_t index) {
    tab_files *files = table->files;
    tab_source *left = table->source;
    if (left && table->note[0])
        rio_add_note(table->earlier_notes, "%s: %s", table->name, table->note);
    table->note[0] = '\0';
    if (left && left->size >= 0 && strcmp(files->paths[files->current], "-") != 0)
        close_file(left);
    files->current = index;
    tab_source *source = table->source = &files->sources[index];
    tab_format format = files->format;
    if (source->place.name)
        tab_rewind_source(source);
    else
        RIO_TRY(open_file(files, files->paths[index], source, &format));
    table->name = source->place.name;
    files->format = left ? files->format : format;
    return format == files->format ||
           RIO_FAIL(source->place, "it is not of the same format as %s", files->paths[0]);
}

bool rio_open_table(const char *const *paths, int64_t count, const rio_table_options *options,
                    rio_table *table, rio_error *error) {
    *table =
        (rio_table){.batch.size = sizeof table->batch,
                    .files = calloc(1, sizeof(tab_files) + (size_t)count * sizeof(tab_source))};
    tab_files *files = table->files;
    if (!files)
        return TAB_NO_MEMORY(((rio_place){paths[0], error}));
    *files = (tab_files){*options, paths, count, .error = error, .sources = (void *)(files + 1)};
    RIO_TRY(tab_turn_to_file(table, 0));
    table->is_csv = files->format == TAB_CSV;
    return table->is_csv ? tab_open_csv(table, options) : tab_open_records(table, options->schema);
}

void rio_close_table(rio_table *table) {
    if (table->csv)
        tab_close_csv(table->csv);
    if (table->records)
        tab_close_records(table->records);
    for (int64_t i = 0; table->files && i < table->files->count; i++)
        close_file(&table->files->sources[i]);
    free(table->files);
    *table = (rio_table){0};
}

void rio_respell_column(rio_table *table, int64_t column, const char *spelling) {
    char *name = (char *)table->batch.columns[column].name;
    memcpy(name, spelling, strlen(name) + 1);
    rio_add_note(table->note, "a column's name took the letter case that was asked for");
}

void rio_set_need(rio_table *table, int64_t column, rio_need need, unsigned use) {
    if (table->csv)
        tab_set_csv_need(table->csv, column, need, use);
    else
        tab_set_record_need(table->records, column, need);
}

bool rio_start_table(rio_table *table) {
    RIO_TRY(!table->csv || tab_start_csv(table->csv));
    table->was_retyped = table->is_last_batch = false;
    return true;
}

bool rio_next_batch(rio_table *table) {
    return table->csv ? tab_next_csv_batch(table->csv) : tab_next_records(table);
}

void rio_locate_row(const rio_table *table, int64_t row, char *text, size_t size) {
    const tab_piece *piece =
        table->csv && row >= table->first_row ? tab_piece_of_row(table->csv, row) : NULL;
    if (piece)
        snprintf(text, size, "line %" PRId64,
                 tab_line_of_row(table->csv, piece, row - piece->first_row));
    else
        snprintf(text, size, "record %" PRId64, row - table->files->first_row + 1);
}

double rio_fraction_read(const rio_table *table) {
    const tab_source *source = table->source;
    const tab_files *files = table->files;
    if (source->size <= 0)
        return -1;
    return ((double)files->current + (double)source->offset / (double)source->size) /
           (double)files->count;
}
