/* glTF's buffers, buffer views and accessors. */
#include "io/mesh/gltf.h"
#include "os/compat.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { BYTE = 5120, UNSIGNED_BYTE, SHORT, UNSIGNED_SHORT, UNSIGNED_INT = 5125, FLOAT };

int64_t rio_gltf_integer(const json_t *value, int64_t absent) {
    const double number = json_is_number(value) ? json_number_value(value) : -1;
    if (!value)
        return absent;
    return number >= 0 && number < 0x1p48 && number == floor(number) ? (int64_t)number : -1;
}

static int64_t integer_in(const json_t *object, const char *key, int64_t absent) {
    return rio_gltf_integer(json_object_get(object, key), absent);
}

json_t *rio_gltf_entry(const rio_gltf *gltf, const char *array, const json_t *index) {
    json_t *entry =
        json_array_get(json_object_get(gltf->root, array), (size_t)rio_gltf_integer(index, -1));
    if (json_is_object(entry))
        return entry;
    rio_set_error(gltf->scene.mesh->input.place, "an index into %s is missing or out of range",
                  array);
    return NULL;
}

static bool decode_data_uri(const rio_gltf *gltf, const char *uri, rio_buffer *buffer) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *text = strstr(uri, ";base64,");
    if (!text)
        return RIO_REFUSE_GLTF(gltf, "a buffer's data URI is not in base64");
    text += strlen(";base64,");
    const size_t length = strspn(text, digits);
    if (text[length + strspn(text + length, "=")])
        return RIO_REFUSE_GLTF(gltf, "a buffer's data URI has a character that is not base64");
    unsigned char values[256] = {0};
    for (int i = 0; i < 64; i++)
        values[(unsigned char)digits[i]] = (unsigned char)i;
    RIO_TRY(rio_allocate(gltf->scene.mesh->input.place, (double)length + 1, buffer));
    buffer->size = 0;
    for (size_t i = 0, bits = 0; i < length; i++) {
        bits = (bits & 0xff) << 6 | values[(unsigned char)text[i]];
        if (i % 4)
            buffer->data[buffer->size++] = (unsigned char)(bits >> (6 - 2 * (i % 4)));
    }
    return true;
}

/* Undoes percent-encoding. False unless the URI is a relative path that never goes up. */
static bool decode_path(const char *uri, char path[RL_PATH_MAX]) {
    size_t length = 0;
    RIO_TRY(uri[strcspn(uri, ":/")] != ':' && strlen(uri) < RL_PATH_MAX);
    for (; *uri; uri++) {
        char c = *uri;
        if (c == '%' && isxdigit((unsigned char)uri[1]) && isxdigit((unsigned char)uri[2])) {
            c = (char)strtol((char[]){uri[1], uri[2], '\0'}, NULL, 16);
            uri += 2;
        }
        RIO_TRY(c);
        path[length++] = c;
    }
    path[length] = '\0';
    rio_span rest = {path, path + length}, name;
    while (rio_next_word(&rest, RL_SEPARATORS, &name))
        RIO_TRY(!rio_word_is(name, ".."));
    return !strspn(path, RL_SEPARATORS);
}

static bool refuse_uri(const rio_gltf *gltf, const char *uri) {
    return RIO_REFUSE_GLTF(gltf,
                           "the buffer '%.200s' is not a file in the model's own folder; put "
                           "it there, or export a .glb",
                           uri);
}

static bool refuse_file(const rio_gltf *gltf, const char *uri) {
    return RIO_REFUSE_GLTF(gltf, "cannot read the buffer '%.200s': %s", uri, strerror(errno));
}

/* A model from a stranger must not read other files, so links out of its folder are refused too. */
static bool locate_file(const rio_gltf *gltf, const char *uri, char found[RL_PATH_MAX]) {
    const char *model = gltf->scene.mesh->path;
    char name[RL_PATH_MAX], folder[RL_PATH_MAX], path[2 * RL_PATH_MAX];
    if (!strcmp(model, "-"))
        return RIO_REFUSE_GLTF(gltf,
                               "the buffer '%.200s' is a file of its own; give the model's "
                               "path, or export a .glb",
                               uri);
    if (!decode_path(uri, name))
        return refuse_uri(gltf, uri);
    snprintf(path, sizeof path, "%.*s.", (int)(rl_file_name(model) - model), model);
    if (!rl_real_path(path, folder))
        return refuse_file(gltf, uri);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (!rl_real_path(path, found))
        return refuse_file(gltf, uri);
    const size_t length = strlen(folder) - !*rl_file_name(folder); /* A root ends with a slash. */
    return (!strncmp(found, folder, length) && found[length] == '/') || refuse_uri(gltf, uri);
}

/* Not through rio_load, since a buffer's first bytes may look like a compressed file's. */
static bool map_file(rio_gltf *gltf, const char *uri, rio_buffer *buffer) {
    char path[RL_PATH_MAX];
    rl_file_info info;
    RIO_TRY(locate_file(gltf, uri, path));
    if (!rl_stat(path, &info))
        return refuse_file(gltf, uri);
    if (info.kind != RL_FILE_REGULAR)
        return refuse_uri(gltf, uri);
    if (!info.size)
        return RIO_REFUSE_GLTF(gltf, "truncated: the buffer '%.200s' is empty", uri);
    const rl_file file = rl_open_file(path, false);
    if (file == RL_NO_FILE)
        return refuse_file(gltf, uri);
    void *data = rl_map_file(file, (size_t)info.size, false);
    rl_close_file(file);
    if (!data)
        return refuse_file(gltf, uri);
    *buffer = (rio_buffer){data, (size_t)info.size, RIO_MAPPED};
    /* Not their sum, or naming one file many times would lift the limit. */
    gltf->scene.source_bytes = fmax(gltf->scene.source_bytes, (double)info.size);
    return true;
}

static bool load_buffer(rio_gltf *gltf, const json_t *index, rio_span *bytes) {
    const json_t *entry = rio_gltf_entry(gltf, "buffers", index);
    RIO_TRY(entry);
    const char *uri = json_string_value(json_object_get(entry, "uri"));
    rio_buffer *buffer = &gltf->buffers[rio_gltf_integer(index, 0)];
    *bytes = gltf->chunk;
    if (!uri)
        return (buffer == gltf->buffers && bytes->begin) ||
               RIO_REFUSE_GLTF(gltf, "a buffer has neither a URI nor a binary chunk");
    if (!buffer->data)
        RIO_TRY(strncasecmp(uri, "data:", strlen("data:")) ? map_file(gltf, uri, buffer)
                                                           : decode_data_uri(gltf, uri, buffer));
    *bytes = rio_span_of(buffer);
    return true;
}

static int component_bytes(int64_t type) {
    return type == BYTE || type == UNSIGNED_BYTE     ? 1
           : type == SHORT || type == UNSIGNED_SHORT ? 2
           : type == UNSIGNED_INT || type == FLOAT   ? 4
                                                     : 0;
}

typedef struct elements {
    int64_t type, width, count;
    bool is_normalized;
    const char *first;
    int64_t stride;
} elements;

/* Sets where they lie, given what names their bufferView and byteOffset. */
static bool locate(rio_gltf *gltf, const json_t *owner, elements *e) {
    const json_t *view = rio_gltf_entry(gltf, "bufferViews", json_object_get(owner, "bufferView"));
    rio_span bytes;
    RIO_TRY(view && load_buffer(gltf, json_object_get(view, "buffer"), &bytes));
    const int64_t size = component_bytes(e->type) * e->width;
    const int64_t start = integer_in(view, "byteOffset", 0),
                  offset = integer_in(owner, "byteOffset", 0);
    const int64_t length = integer_in(view, "byteLength", -1),
                  stride = integer_in(view, "byteStride", 0);
    e->stride = stride ? stride : size;
    if (!size || start < 0 || length < 0 || offset < 0 || e->stride < size || e->stride > 4096)
        return RIO_REFUSE_GLTF(gltf, "an accessor has an invalid type, offset, length or stride");
    if (start + length > bytes.end - bytes.begin)
        return RIO_REFUSE_GLTF(gltf,
                               "truncated: a buffer ends at byte %td, within a view of it; "
                               "copy or export the model again",
                               bytes.end - bytes.begin);
    if (offset + (e->count ? (e->count - 1) * e->stride + size : 0) > length)
        return RIO_REFUSE_GLTF(gltf, "an accessor runs past the end of its buffer view");
    e->first = bytes.begin + start + offset;
    return true;
}

static void decode(const elements *e, int64_t index, double *values) {
    const char *at = e->first + index * e->stride;
    for (int64_t i = 0; i < e->width; i++, at += component_bytes(e->type)) {
#define DECODE(tag, c_type, one)                                                                   \
    if (e->type == (tag)) {                                                                        \
        c_type value;                                                                              \
        memcpy(&value, at, sizeof value);                                                          \
        values[i] = e->is_normalized && (tag) != FLOAT ? fmax((double)value / (one), -1) : value;  \
    }
        DECODE(BYTE, int8_t, INT8_MAX)
        DECODE(UNSIGNED_BYTE, uint8_t, UINT8_MAX)
        DECODE(SHORT, int16_t, INT16_MAX)
        DECODE(UNSIGNED_SHORT, uint16_t, UINT16_MAX)
        DECODE(UNSIGNED_INT, uint32_t, UINT32_MAX)
        DECODE(FLOAT, float, 1)
#undef DECODE
    }
}

static bool apply_sparse(rio_gltf *gltf, const json_t *sparse, elements values,
                         rio_accessor *accessor) {
    const json_t *owner = json_object_get(sparse, "indices");
    elements indices = {integer_in(owner, "componentType", -1), 1, integer_in(sparse, "count", -1)};
    values.count = indices.count;
    if (indices.count < 0 || indices.count > accessor->count)
        return RIO_REFUSE_GLTF(gltf, "a sparse accessor has an invalid count");
    RIO_TRY(locate(gltf, owner, &indices));
    RIO_TRY(locate(gltf, json_object_get(sparse, "values"), &values));
    for (int64_t i = 0; i < indices.count; i++) {
        double index = -1;
        decode(&indices, i, &index);
        if (!(index >= 0 && index < (double)accessor->count))
            return RIO_REFUSE_GLTF(gltf, "a sparse accessor has an index out of range");
        decode(&values, i, accessor->values + (int64_t)index * values.width);
    }
    return true;
}

bool rio_read_accessor(rio_gltf *gltf, const json_t *index, int width, rio_accessor *accessor) {
    *accessor = (rio_accessor){0};
    const json_t *entry = rio_gltf_entry(gltf, "accessors", index);
    RIO_TRY(entry);
    const char *type = json_string_value(json_object_get(entry, "type"));
    const char *expected = width == 1 ? "SCALAR" : width == 3 ? "VEC3" : "VEC4";
    elements e = {integer_in(entry, "componentType", -1), width, integer_in(entry, "count", -1),
                  json_is_true(json_object_get(entry, "normalized"))};
    if (!type || strcmp(type, expected) != 0 || e.count < 0)
        return RIO_REFUSE_GLTF(gltf, "accessor %" PRId64 " must be %s, and have a count",
                               rio_gltf_integer(index, 0), expected);
    /* Without a view its elements are zeros. */
    RIO_TRY(!json_object_get(entry, "bufferView") || locate(gltf, entry, &e));
    RIO_TRY(rio_check_expansion(&gltf->scene, gltf->decoded += (double)e.count));
    accessor->values = calloc((size_t)e.count + 1, (size_t)width * sizeof(double));
    if (!accessor->values)
        return RIO_REFUSE_GLTF(gltf, "out of memory");
    accessor->count = e.count;
    for (int64_t i = 0; i < e.count && e.first; i++)
        decode(&e, i, accessor->values + i * width);
    const json_t *sparse = json_object_get(entry, "sparse");
    return !sparse || apply_sparse(gltf, sparse, e, accessor);
}
