/* Records are used where they are read, as strided columns. */
#include "io/table/records.h"

#include "io/table/files.h"
#include "io/table/times.h"

/* Large enough to share among many threads, and to overlap the GPU's transfers with its work. */
enum { BATCH_BYTES = 32 << 20, MAX_TEXTS = 1 << 21, MAX_CHARS = 1 << 20 };

struct tab_records {
    rio_schema npy_schema;
    const rio_schema *schema;
    int64_t promised_rows; /* -1 for as many as there are. */
    int64_t batch_rows, text_count, time_count, next_row;
    bool has_ended;
    ridge_column *views;
    bool *is_needed;
    tab_logical *times; /* For each field. */
    /* The records, a vector of ridge_text for each UTF-32 field, and the nulls of each time. */
    rio_buffer buffer;
};

static bool refuse_size(const rio_table *table, int64_t bytes_held) {
    const tab_records *records = table->records;
    const int64_t size = records->schema->record_size;
    if (records->promised_rows >= 0)
        return RIO_FAIL(table->source->place,
                        "truncated: the header promises %" PRId64 " records, and %" PRId64
                        " follow; copy or save the file again",
                        records->promised_rows, bytes_held / size);
    return RIO_FAIL(table->source->place,
                    "byte %" PRId64 ": the last record is truncated, with %" PRId64
                    " of its %" PRId64 " bytes; check the file, and --schema's size=N",
                    bytes_held, bytes_held % size, size);
}

/* A regular file's size is known before any output is written. */
static bool check_size(rio_table *table) {
    tab_records *records = table->records;
    const int64_t size = records->schema->record_size;
    const int64_t held = table->source->size - table->source->offset;
    if (table->source->size < 0 || table->source->decompressor)
        return true;
    if (records->promised_rows < 0 ? held % size != 0 : held / size < records->promised_rows)
        return refuse_size(table, held);
    if (records->promised_rows < 0)
        records->promised_rows = held / size;
    if (held > records->promised_rows * size)
        rio_add_note(table->note, "%" PRId64 " bytes after the array were left out",
                     held - records->promised_rows * size);
    return true;
}

/* NumPy's "not a time" is the lowest i64. */
static bool may_be_nat(const rio_field *field) {
    return field->time.kind && field->type == RIDGE_I64;
}

static bool describe_columns(rio_table *table) {
    tab_records *records = table->records;
    const rio_schema *schema = records->schema;
    const int64_t record_bytes = (records->batch_rows * schema->record_size + 63) / 64 * 64;
    const int64_t text_bytes = records->batch_rows * (int64_t)sizeof(ridge_text);
    const int64_t bytes =
        record_bytes + records->text_count * text_bytes + records->time_count * records->batch_rows;
    RIO_TRY(rio_allocate(table->source->place, (double)bytes, &records->buffer));
    table->storage = ridge_dense(records->buffer.data, RIDGE_U8, 1, &bytes);
    unsigned char *texts = records->buffer.data + record_bytes;
    uint8_t *nulls = texts + records->text_count * text_bytes;
    for (int64_t i = 0; i < schema->count; i++) {
        const rio_field *field = &schema->fields[i];
        const bool is_text = field->form == RIDGE_FORM_TEXT;
        rio_time_type time = field->time;
        time.unit = time.unit ? time.unit : RIDGE_UNIT_MICROSECOND;
        records->views[i] = (ridge_column){
            field->name,
            field->form,
            field->type,
            .data = is_text ? texts : records->buffer.data + field->offset,
            .stride = is_text ? 0 : schema->record_size,
            .width = field->form == RIDGE_FORM_CHARS ? field->size : 0,
            .nulls = may_be_nat(field) ? nulls : NULL,
            .logical = tab_describe_time(&time, &records->times[i]),
        };
        nulls += may_be_nat(field) ? records->batch_rows : 0;
        texts += is_text ? text_bytes : 0;
    }
    table->batch.column_count = schema->count;
    table->batch.columns = records->views;
    return true;
}

bool tab_open_records(rio_table *table, const rio_schema *schema) {
    const rio_place place = table->source->place;
    tab_records *records = table->records = calloc(1, sizeof *records);
    if (!records)
        return TAB_NO_MEMORY(place);
    table->source->may_rewind = false;
    records->promised_rows = -1;
    RIO_TRY(schema ||
            tab_read_npy_fields(table->source, &records->npy_schema, &records->promised_rows));
    schema = records->schema = schema ? schema : &records->npy_schema;
    for (int64_t i = 0; i < schema->count; i++) {
        if (!schema->fields[i].size)
            return RIO_FAIL(place, "it is read as raw records, so '%s' must be char[N], not text",
                            schema->fields[i].name);
        if (schema->fields[i].form == RIDGE_FORM_CHARS && schema->fields[i].size > MAX_CHARS)
            return RIO_FAIL(place,
                            "field '%s' is char[%" PRId64 "], but the limit is 1 MiB, char[%d]",
                            schema->fields[i].name, schema->fields[i].size, MAX_CHARS);
        records->time_count += may_be_nat(&schema->fields[i]);
        records->text_count += schema->fields[i].form == RIDGE_FORM_TEXT;
    }
    RIO_TRY(check_size(table));
    records->batch_rows = BATCH_BYTES / schema->record_size;
    if (records->text_count)
        records->batch_rows = TAB_MIN(records->batch_rows, MAX_TEXTS / records->text_count);
    if (records->promised_rows >= 0)
        records->batch_rows = TAB_MAX(TAB_MIN(records->batch_rows, records->promised_rows), 1);
    records->views = calloc((size_t)schema->count + 1, sizeof *records->views);
    records->is_needed = calloc((size_t)schema->count + 1, sizeof *records->is_needed);
    records->times = calloc((size_t)schema->count + 1, sizeof *records->times);
    return records->views && records->is_needed && records->times ? describe_columns(table)
                                                                  : TAB_NO_MEMORY(place);
}

void tab_close_records(tab_records *records) {
    rio_free_schema(&records->npy_schema);
    rio_free_buffer(&records->buffer);
    free(records->views);
    free(records->is_needed);
    free(records->times);
    free(records);
}

void tab_set_record_need(tab_records *records, int64_t column, rio_need need) {
    records->is_needed[column] = need != RIO_NEED_NOTHING;
}

static void swap_bytes(unsigned char *bytes, int64_t size) {
    for (int64_t low = 0, high = size - 1; low < high; low++, high--) {
        const unsigned char byte = bytes[low];
        bytes[low] = bytes[high];
        bytes[high] = byte;
    }
}

/* In place: no character is longer in UTF-8. */
static ridge_text from_utf32(char *bytes, const rio_field *field) {
    char *end = bytes, *text_end = bytes;
    for (int64_t at = 0; at < field->size; at += 4) {
        uint32_t code;
        memcpy(&code, bytes + at, sizeof code);
        end = rio_encode_utf8(end, field->is_big_endian ? __builtin_bswap32(code) : code);
        text_end = code ? end : text_end;
    }
    return (ridge_text){bytes, text_end - bytes};
}

static void convert_column(const tab_records *records, int64_t column, int64_t rows) {
    const rio_field *field = &records->schema->fields[column];
    unsigned char *value = records->buffer.data + field->offset;
    ridge_text *texts = field->form == RIDGE_FORM_TEXT ? records->views[column].data : NULL;
    if (!texts && !(field->is_big_endian && field->form == RIDGE_FORM_NUMBER))
        return;
    for (int64_t row = 0; row < rows; row++, value += records->schema->record_size)
        if (texts)
            texts[row] = from_utf32((char *)value, field);
        else
            swap_bytes(value, field->size);
}

/* Finds NaT, and turns ticks of several units into those units. */
static bool convert_times(const rio_table *table, int64_t column, int64_t rows) {
    const tab_records *records = table->records;
    const rio_field *field = &records->schema->fields[column];
    uint8_t *nulls = records->views[column].nulls;
    unsigned char *value = records->buffer.data + field->offset;
    for (int64_t row = 0; nulls && row < rows; row++, value += records->schema->record_size) {
        int64_t ticks;
        memcpy(&ticks, value, sizeof ticks);
        nulls[row] = ticks == INT64_MIN;
        if (field->tick <= 1 || nulls[row])
            continue;
        if (__builtin_mul_overflow(ticks, field->tick, &ticks))
            return RIO_FAIL(table->source->place,
                            "record %" PRId64 ": the time in '%s' overflows 64 bits of the unit %s",
                            records->next_row + row + 1, field->name,
                            tab_unit_name(field->time.unit));
        memcpy(value, &ticks, sizeof ticks);
    }
    return true;
}

static bool is_same_field(const rio_field *a, const rio_field *b) {
    return !strcmp(a->name, b->name) && a->form == b->form && a->type == b->type &&
           (a->form != RIDGE_FORM_CHARS || a->size == b->size) && a->time.kind == b->time.kind &&
           a->time.unit == b->time.unit;
}

static bool follows_on(const rio_table *table, const tab_records *earlier) {
    const rio_schema *was = earlier->schema, *now = table->records->schema;
    const char *first = table->files->paths[0];
    if (now->count != was->count)
        return RIO_FAIL(table->source->place, "it has %" PRId64 " columns, but %s has %" PRId64,
                        now->count, first, was->count);
    for (int64_t i = 0; i < now->count; i++) {
        if (!is_same_field(&was->fields[i], &now->fields[i]))
            return RIO_FAIL(table->source->place,
                            "its column '%s' differs in its name or type from '%s' in %s",
                            now->fields[i].name, was->fields[i].name, first);
        table->records->is_needed[i] = earlier->is_needed[i];
    }
    return true;
}

static bool turn_to_next_file(rio_table *table) {
    tab_files *files = table->files;
    tab_records *earlier = table->records;
    files->first_row += earlier->next_row;
    table->records = NULL;
    const bool done = tab_turn_to_file(table, files->current + 1) &&
                      tab_open_records(table, files->options.schema) && follows_on(table, earlier);
    tab_close_records(earlier);
    return done;
}

bool tab_next_records(rio_table *table) {
    RIO_TRY(!table->records->has_ended || turn_to_next_file(table));
    tab_records *records = table->records;
    const int64_t size = records->schema->record_size;
    const bool is_counted = records->promised_rows >= 0;
    const int64_t wanted =
        is_counted ? TAB_MIN(records->batch_rows, records->promised_rows - records->next_row)
                   : records->batch_rows;
    size_t count;
    RIO_TRY(tab_read_source(table->source, (char *)records->buffer.data, (size_t)(wanted * size),
                            &count));
    const int64_t rows = (int64_t)count / size;
    if ((int64_t)count % size || (is_counted && rows < wanted))
        return refuse_size(table, records->next_row * size + (int64_t)count);
    for (int64_t i = 0; i < records->schema->count; i++)
        if (records->is_needed[i]) {
            convert_column(records, i, rows);
            RIO_TRY(convert_times(table, i, rows));
        }
    table->first_row = table->files->first_row + records->next_row;
    table->batch.rows = rows;
    records->next_row += rows;
    records->has_ended = rows < wanted || records->next_row == records->promised_rows;
    table->is_last_batch = records->has_ended && tab_is_last_file(table);
    /* The checksum follows the last record. */
    return !records->has_ended || !table->source->decompressor ||
           tab_read_source(table->source, &(char){0}, 1, &count);
}
