/* NumPy's .npy, versions 1 to 3. The header is a Python dictionary such as
 *     {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), } */
#include "io/npy.h"

#include "io/span.h"

#include <ctype.h>
#include <string.h>

enum { MAGIC_BYTES = sizeof RIO_NPY_MAGIC - 1, DATA_ALIGNMENT = 64 };

static const struct {
    const char *code;
    ridge_type type;
} dtypes[] = {
    {"u1", RIDGE_U8},  {"i1", RIDGE_I8},  {"u2", RIDGE_U16}, {"i2", RIDGE_I16},
    {"u4", RIDGE_U32}, {"i4", RIDGE_I32}, {"u8", RIDGE_U64}, {"i8", RIDGE_I64},
    {"f4", RIDGE_F32}, {"f8", RIDGE_F64}, {"b1", RIDGE_U8},  {"f2", RIDGE_F16},
};

static void skip_spaces(rio_npy_header *header) {
    while (header->next < header->end && isspace(*header->next))
        header->next++;
}

bool rio_npy_take(rio_npy_header *header, const char *word) {
    skip_spaces(header);
    const size_t length = strlen(word);
    RIO_TRY((size_t)(header->end - header->next) >= length && !memcmp(header->next, word, length));
    header->next += length;
    return true;
}

bool rio_npy_take_string(rio_npy_header *header, rio_span *text) {
    RIO_TRY(rio_npy_take(header, "'") || rio_npy_take(header, "\""));
    const unsigned char *first = header->next;
    while (header->next < header->end && *header->next != first[-1])
        header->next += *header->next == '\\' && header->next + 1 < header->end ? 2 : 1;
    RIO_TRY(header->next < header->end);
    *text = (rio_span){(const char *)first, (const char *)header->next++};
    return true;
}

static bool take_string(rio_npy_header *header, char *text, size_t size) {
    rio_span span;
    RIO_TRY(rio_npy_take_string(header, &span) && (size_t)(span.end - span.begin) < size);
    snprintf(text, size, "%.*s", (int)(span.end - span.begin), span.begin);
    return true;
}

/* Passes over the rest of a list. */
static bool skip_list(rio_npy_header *header) {
    rio_span unused;
    for (int64_t depth = 1; depth;) {
        if (rio_npy_take_string(header, &unused))
            continue;
        RIO_TRY(header->next < header->end);
        depth += (*header->next == '[') - (*header->next == ']');
        header->next++;
    }
    return true;
}

static bool take_length(rio_npy_header *header, int64_t *length) {
    skip_spaces(header);
    const unsigned char *first = header->next;
    while (header->next < header->end && isdigit(*header->next))
        header->next++;
    RIO_TRY(
        !rio_parse_integer((rio_span){(const char *)first, (const char *)header->next}, length));
    rio_npy_take(header, "L"); /* Python 2's long. */
    return true;
}

bool rio_npy_take_shape(rio_npy_header *header) {
    RIO_TRY(rio_npy_take(header, "("));
    header->has_shape = true;
    for (header->ndim = 0; !rio_npy_take(header, ")");) {
        RIO_TRY(take_length(header, &header->shape[header->ndim++ % RIDGE_MAX_DIMS]));
        if (!rio_npy_take(header, ","))
            return rio_npy_take(header, ")");
    }
    return true;
}

static bool take_entry(rio_npy_header *header) {
    char key[16];
    RIO_TRY(take_string(header, key, sizeof key) && rio_npy_take(header, ":"));
    if (!strcmp(key, "shape"))
        return rio_npy_take_shape(header);
    if (!strcmp(key, "descr")) {
        header->fields = rio_npy_take(header, "[") ? header->next : NULL;
        return header->fields ? skip_list(header)
                              : take_string(header, header->descr, sizeof header->descr);
    }
    RIO_TRY(!strcmp(key, "fortran_order"));
    header->has_order = true;
    header->fortran_order = rio_npy_take(header, "True");
    return header->fortran_order || rio_npy_take(header, "False");
}

static bool take_dictionary(rio_npy_header *header) {
    RIO_TRY(rio_npy_take(header, "{"));
    while (!rio_npy_take(header, "}")) {
        RIO_TRY(take_entry(header));
        rio_npy_take(header, ",");
    }
    return (header->descr[0] || header->fields) && header->has_order && header->has_shape;
}

bool rio_read_npy_header(const rio_input *input, rio_npy_header *header) {
    const unsigned char *bytes = input->bytes.data;
    const size_t size = input->bytes.size;
    const int version = size > MAGIC_BYTES ? bytes[MAGIC_BYTES] : 1;
    if (version < 1 || version > 3)
        return RIO_FAIL(input->place, "it is a .npy of version %d; only 1 to 3 are known", version);
    const size_t length_bytes = version == 1 ? 2 : 4, start = MAGIC_BYTES + 2 + length_bytes;
    size_t length = 0;
    if (size >= start)
        memcpy(&length, bytes + start - length_bytes, length_bytes);
    if (size < start + length)
        return RIO_FAIL(input->place,
                        "byte %zu: truncated inside the header; copy or save the file again", size);

    *header = (rio_npy_header){bytes + start, bytes + start + length, .version = version};
    if (!take_dictionary(header))
        return RIO_FAIL(input->place,
                        "byte %td: the .npy header is damaged; save the array again with np.save",
                        header->next - bytes);
    if (header->ndim > RIDGE_MAX_DIMS)
        return RIO_FAIL(input->place, "the array has %" PRId64 " axes; the limit is %d",
                        header->ndim, RIDGE_MAX_DIMS);
    return true;
}

static bool describe_values(const rio_input *input, const rio_npy_header *header, ridge_type type,
                            ridge_array *view) {
    *view = (ridge_array){.data = (void *)header->end, .type = type, .ndim = header->ndim};
    int64_t stride = ridge_type_size(type);
    for (int64_t i = 0; i < header->ndim; i++) {
        const int64_t axis = header->fortran_order ? i : header->ndim - 1 - i;
        view->shape[axis] = header->shape[axis];
        view->strides[axis] = stride;
        /* The margin leaves room to widen the values. */
        if (__builtin_mul_overflow(stride, view->shape[axis] ? view->shape[axis] : 1, &stride) ||
            stride > INT64_MAX / 8)
            return RIO_FAIL(input->place, "the header's shape makes the array's size overflow; "
                                          "save the array again with np.save");
    }
    const int64_t promised = rio_element_count(view) * ridge_type_size(type);
    const int64_t held = input->bytes.data + input->bytes.size - header->end;
    if (held < promised)
        return RIO_FAIL(input->place,
                        "byte %zu: truncated: the header promises %" PRId64 " bytes of values, "
                        "and %" PRId64 " follow; copy or save the file again",
                        input->bytes.size, promised, held);
    return true;
}

ridge_type rio_npy_type(const char *code) {
    for (size_t i = 0; i < RIO_COUNT(dtypes); i++)
        if (!strcmp(code, dtypes[i].code))
            return dtypes[i].type;
    return 0;
}

bool rio_read_npy(rio_input *input, rio_array *array) {
    rio_npy_header header;
    RIO_TRY(rio_read_npy_header(input, &header));
    if (header.fields)
        return RIO_FAIL(input->place, "the array has named fields; save one field by itself");
    const char *code = header.descr + (strchr("<>|=", header.descr[0]) != NULL);
    const ridge_type type = rio_npy_type(code);
    if (!type)
        return RIO_FAIL(input->place,
                        "dtype '%s'%s is not supported; save integers or real floats of up to 64 "
                        "bits",
                        header.descr, code[0] == 'O' ? " (pickled objects)" : "");
    RIO_TRY(describe_values(input, &header, type, &array->view));

    const int64_t value_bytes = rio_element_count(&array->view) * ridge_type_size(array->view.type);
    const int64_t spare = input->bytes.data + input->bytes.size - header.end - value_bytes;
    if (spare)
        rio_add_note(array->note, "%" PRId64 " bytes after the array were left out", spare);
    array->storage = input->bytes;
    input->bytes = (rio_buffer){0};
    if (header.descr[0] == '>')
        RIO_TRY(rio_swap_bytes(input->place, array));
    return strcmp(code, "b1") != 0 || rio_normalise_bools(input->place, array);
}

void rio_write_npy_header(FILE *file, const char *dictionary, size_t length) {
    bool is_ascii = true;
    for (size_t i = 0; i < length; i++)
        is_ascii &= (unsigned char)dictionary[i] < 0x80;
    const int version = !is_ascii ? 3 : length < UINT16_MAX - DATA_ALIGNMENT ? 1 : 2;
    const size_t length_bytes = version == 1 ? 2 : 4, start = MAGIC_BYTES + 2 + length_bytes;
    const size_t padded = ((start + length) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT - start;
    fprintf(file, "%s%c%c", RIO_NPY_MAGIC, version, 0);
    fwrite(&padded, 1, length_bytes, file);
    fprintf(file, "%-*.*s\n", (int)padded - 1, (int)length, dictionary);
}

static bool write_as(rio_place place, FILE *file, const ridge_array *array, char kind) {
    const int64_t size = ridge_type_size(array->type);
    char text[128 + 24 * RIDGE_MAX_DIMS];
    int length = snprintf(text, sizeof text, "{'descr': '%c%c%d', 'fortran_order': %s, 'shape': (",
                          size == 1 ? '|' : '<', kind, (int)size,
                          rio_is_row_major(array) ? "False" : "True");
    for (int64_t axis = 0; axis < array->ndim; axis++)
        length += snprintf(text + length, sizeof text - (size_t)length, "%s%" PRId64,
                           axis ? ", " : "", array->shape[axis]);
    length += snprintf(text + length, sizeof text - (size_t)length, "%s), }",
                       array->ndim == 1 ? "," : "");
    rio_write_npy_header(file, text, (size_t)length);
    const size_t count = (size_t)rio_element_count(array);
    return fwrite(array->data, (size_t)size, count, file) == count || rio_write_failed(place);
}

bool rio_write_npy(rio_place place, FILE *file, const ridge_array *array, bool has_alpha) {
    (void)has_alpha;
    return write_as(place, file, array, ridge_type_name(array->type)[0]);
}

bool rio_write_bools(rio_output *output, const ridge_array *array, rio_error *error) {
    return write_as((rio_place){output->name, error}, output->file, array, 'b');
}
