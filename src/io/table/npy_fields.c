/* The fields of a structured .npy, listed in its header as
 *     [('id', '<i4'), ('', '|V4'), ('at', [('x', '<f8'), ('y', '<f8')]), ('rgb', '|u1', (3,))]
 * That gives the columns id, at_x, at_y, rgb_0, rgb_1 and rgb_2. */
#include "io/table/records.h"

#include "io/npy.h"
#include "io/table/times.h"

#include <ctype.h>

enum { MAX_HEADER_BYTES = 4 << 20, MAX_DEPTH = 16, MAX_NAME_BYTES = 1024 };

/* A name that has passed the limit by one character, and its terminator. */
enum { NAME_SPACE = MAX_NAME_BYTES + 8 };

typedef struct field_list {
    rio_place place;
    rio_npy_header text;
    rio_schema *schema;
} field_list;

static bool damaged(const field_list *list) {
    return RIO_FAIL(list->place, "the .npy header's list of fields is damaged; save the array "
                                 "again with np.save");
}

/* Takes what follows a backslash in a Python string. */
static uint32_t unescape(rio_span *rest) {
    const char letter = *rest->begin++;
    const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (!digits || rio_length(*rest) < digits)
        return letter == 'n' ? '\n' : letter == 'r' ? '\r' : letter == 't' ? '\t' : (uint8_t)letter;
    char number[9] = "";
    memcpy(number, rest->begin, digits);
    rest->begin += digits;
    return (uint32_t)strtoul(number, NULL, 16);
}

/* Appends the name to `path`. Before version 3, headers are in Latin-1. */
static bool take_name(field_list *list, char *path) {
    rio_npy_header *text = &list->text;
    rio_span name;
    const bool has_title = rio_npy_take(text, "(");
    if ((has_title && !(rio_npy_take_string(text, &name) && rio_npy_take(text, ","))) ||
        !rio_npy_take_string(text, &name) || (has_title && !rio_npy_take(text, ")")))
        return damaged(list);
    char *end = path + strlen(path);
    if (end > path)
        *end++ = '_';
    while (name.begin < name.end && end <= path + MAX_NAME_BYTES) {
        const char byte = *name.begin++;
        if (byte == '\\' || text->version < 3)
            end = rio_encode_utf8(end, byte == '\\' ? unescape(&name) : (uint8_t)byte);
        else
            *end++ = byte;
    }
    *end = '\0';
    return end <= path + MAX_NAME_BYTES ||
           RIO_FAIL(list->place, "a field's name is longer than the limit of %d bytes",
                    MAX_NAME_BYTES);
}

/* Takes a code such as M8[ns] or m8[15m]. One without a unit holds NaT, or plain counts. */
static bool take_time_type(const char *code, rio_field *field) {
    rio_span rest = {code, strchr(code, '\0')};
    RIO_TRY(tab_take(&rest, "M8") || tab_take(&rest, "m8"));
    ridge_time_unit unit = RIDGE_UNIT_NANOSECOND;
    if (rio_length(rest)) {
        RIO_TRY(tab_take(&rest, "[") && rio_length(rest) && *--rest.end == ']');
        const rio_span digits = tab_take_digits(&rest);
        RIO_TRY(!rio_length(digits) || (!rio_parse_integer(digits, &field->tick) && field->tick));
        RIO_TRY(unit = tab_unit_named(rest));
    }
    field->time = (rio_time_type){*code == 'm'            ? RIDGE_LOGICAL_DURATION
                                  : unit > RIDGE_UNIT_DAY ? RIDGE_LOGICAL_TIMESTAMP
                                                          : RIDGE_LOGICAL_DATE,
                                  unit};
    return true;
}

/* Bytes of kind V are padding, and get no column. */
static bool add_value(field_list *list, const char *name, rio_span dtype) {
    char descr[32];
    snprintf(descr, sizeof descr, "%.*s", (int)TAB_MIN(rio_length(dtype), 31), dtype.begin);
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    const int64_t count = *code && isdigit((uint8_t)code[1]) ? strtoll(code + 1, NULL, 10) : 0;
    rio_field field = {.offset = list->schema->record_size,
                       .size = TAB_MIN(count, TAB_MAX_RECORD_BYTES + 1),
                       .is_big_endian = descr[0] == '>'};
    if (*code == 'S' || *code == 'U') {
        field.form = *code == 'S' ? RIDGE_FORM_CHARS : RIDGE_FORM_TEXT;
        field.size *= *code == 'S' ? 1 : 4;
    } else if (!strcmp(code, "b1")) {
        field.form = RIDGE_FORM_BOOL;
    } else if (take_time_type(code, &field)) {
        field.type = RIDGE_I64;
    } else if (*code != 'V' && (!strcmp(code, "f2") || !(field.type = rio_npy_type(code)))) {
        return RIO_FAIL(list->place,
                        "field '%s' has the dtype '%s'%s, which is not supported; save integers, "
                        "float32, float64, bools, times or strings",
                        name, descr, *code == 'O' ? " (pickled objects)" : "");
    }
    list->schema->record_size += field.size;
    if (*code == 'V' || !field.size)
        return true;
    field.name = strdup(name);
    return tab_add_field(list->place, list->schema, field);
}

/* Makes `copies` of the columns from `first` on, which began at the offset `start`. */
static bool repeat_fields(field_list *list, int64_t first, int64_t start, int64_t copies) {
    rio_schema *schema = list->schema;
    const int64_t count = schema->count - first, size = schema->record_size - start;
    if (!copies)
        return RIO_FAIL(list->place, "a field has no elements; save the array without it");
    for (int64_t i = count; i < count * copies; i++) {
        rio_field field = schema->fields[first + i % count];
        field.offset += i / count * size;
        field.name = strdup(field.name);
        RIO_TRY(tab_add_field(list->place, schema, field));
    }
    for (int64_t i = 0; i < count * copies; i++) {
        char **name = &schema->fields[first + i].name, *numbered;
        if (asprintf(&numbered, "%s_%" PRId64, *name, i / count) < 0)
            return TAB_NO_MEMORY(list->place);
        free(*name);
        *name = numbered;
    }
    schema->record_size = start + copies * size;
    return true;
}

static bool count_elements(const rio_npy_header *header, int64_t *count) {
    *count = 1;
    for (int64_t axis = 0; axis < header->ndim; axis++)
        RIO_TRY(axis < RIDGE_MAX_DIMS &&
                !__builtin_mul_overflow(*count, header->shape[axis], count));
    return true;
}

static bool check_record_size(const field_list *list) {
    return list->schema->record_size <= TAB_MAX_RECORD_BYTES ||
           RIO_FAIL(list->place, "a record is larger than the limit of 16 MiB");
}

static bool take_fields(field_list *list, const char *parent, int depth) {
    rio_npy_header *text = &list->text;
    if (depth > MAX_DEPTH)
        return RIO_FAIL(list->place, "the fields are nested more than %d deep", MAX_DEPTH);
    while (!rio_npy_take(text, "]")) {
        const int64_t first = list->schema->count, start = list->schema->record_size;
        char name[NAME_SPACE];
        snprintf(name, sizeof name, "%s", parent);
        RIO_TRY(rio_npy_take(text, "(") ? take_name(list, name) : damaged(list));
        if (!rio_npy_take(text, ","))
            return damaged(list);
        rio_span dtype;
        if (rio_npy_take(text, "["))
            RIO_TRY(take_fields(list, name, depth + 1));
        else
            RIO_TRY(rio_npy_take_string(text, &dtype) ? add_value(list, name, dtype)
                                                      : damaged(list));
        RIO_TRY(check_record_size(list));
        int64_t copies;
        if (rio_npy_take(text, ",") && rio_npy_take_shape(text))
            RIO_TRY(count_elements(text, &copies) && copies <= TAB_MAX_RECORD_BYTES
                        ? repeat_fields(list, first, start, copies) && check_record_size(list)
                        : damaged(list));
        if (!rio_npy_take(text, ")"))
            return damaged(list);
        rio_npy_take(text, ",");
    }
    return true;
}

static bool read_more(tab_source *source, tab_bytes *bytes, size_t wanted) {
    size_t count;
    if (!tab_reserve(bytes, wanted))
        return TAB_NO_MEMORY(source->place);
    RIO_TRY(tab_read_source(source, bytes->data + bytes->size, wanted, &count));
    bytes->size += count;
    return true;
}

static bool read_fields(tab_source *source, tab_bytes *bytes, rio_schema *schema, int64_t *rows) {
    const size_t start = sizeof RIO_NPY_MAGIC + 1;
    RIO_TRY(read_more(source, bytes, start));
    RIO_TRY(read_more(source, bytes, bytes->size == start && bytes->data[start - 2] > 1 ? 4 : 2));
    size_t length = 0;
    if (bytes->size > start)
        memcpy(&length, bytes->data + start, bytes->size - start);
    if (length > MAX_HEADER_BYTES)
        return RIO_FAIL(source->place, "the .npy header is larger than the limit of 4 MiB");
    RIO_TRY(read_more(source, bytes, length));

    field_list list = {source->place, .schema = schema};
    const rio_input input = {source->place, {(unsigned char *)bytes->data, bytes->size}};
    RIO_TRY(rio_read_npy_header(&input, &list.text));
    if (!list.text.fields)
        return RIO_FAIL(source->place, "the array has no named fields; save a structured array, or "
                                       "use ridge map");
    if (list.text.fortran_order && list.text.ndim > 1)
        return RIO_FAIL(source->place, "the records are in Fortran order; save them as a vector");
    if (!count_elements(&list.text, rows))
        return RIO_FAIL(source->place, "the header's shape makes the array's size overflow");
    list.text.next = list.text.fields;
    RIO_TRY(take_fields(&list, "", 0));
    return schema->count || RIO_FAIL(source->place, "the records have no field that holds values");
}

bool tab_read_npy_fields(tab_source *source, rio_schema *schema, int64_t *rows) {
    tab_bytes bytes = {0};
    const bool done = read_fields(source, &bytes, schema, rows);
    free(bytes.data);
    return done;
}
