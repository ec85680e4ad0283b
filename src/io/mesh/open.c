/* Telling the mesh formats apart. */
#include "io/encoding.h"
#include "io/mesh/reader.h"
#include "io/npy.h"
#include "os/compat.h"

#include <stdlib.h>
#include <string.h>

static bool is_named_stl(const char *path) {
    return rio_has_extension(path, "stl");
}

static bool open_raw(rio_mesh *mesh, ridge_type type) {
    const int64_t size = (int64_t)mesh->input.bytes.size, record = 9 * ridge_type_size(type);
    if (size % record)
        return RIO_FAIL(mesh->input.place,
                        "byte %" PRId64 ": truncated: the size is no multiple of %" PRId64
                        ", which nine %s numbers take; check the type",
                        size, record, ridge_type_name(type));
    mesh->array.view = ridge_matrix(mesh->content.begin, type, size / record, 9);
    return true;
}

static bool open_npy(rio_mesh *mesh) {
    const unsigned char *bytes = mesh->input.bytes.data;
    RIO_TRY(rio_read_npy(&mesh->input, &mesh->array));
    const ridge_array *view = &mesh->array.view;
    if (view->type == RIDGE_F16)
        RIO_TRY(rio_widen_halves(mesh->input.place, &mesh->array));
    if (!(view->ndim == 3 && view->shape[1] == 3 && view->shape[2] == 3) &&
        !(view->ndim == 2 && view->shape[1] == 9))
        return RIO_FAIL(mesh->input.place, "the array's shape is not (n, 3, 3) or (n, 9); for an "
                                           "indexed mesh, save vertices[faces]");
    if (view->type != RIDGE_F32 && view->type != RIDGE_F64)
        return RIO_FAIL(mesh->input.place, "the array is %s; save it as float32 or float64",
                        ridge_type_name(view->type));
    if (mesh->array.storage.data != bytes)
        mesh->file_start = NULL;
    return true;
}

/* A binary STL's first 80 bytes may be anything, even "solid", and a text one's may be padded with
 * zeros. The count and the records after them are sure to hold bytes that text does not. */
static bool is_binary(const rio_buffer *bytes) {
    for (size_t i = bytes->size > 80 ? 80 : 0; i < bytes->size && i < 1024; i++)
        if (bytes->data[i] < '\t')
            return true;
    return false;
}

/* Text that was copied from a page may have typographic spaces, which would hide its keywords. */
static bool needs_decoding(rio_span file) {
    return rio_marked_encoding(file) ||
           (!memchr(file.begin, '\0', rio_length(file)) && rio_has_typography(file) &&
            !memmem(file.begin, rio_length(file), "format binary_", strlen("format binary_")));
}

static bool begins_with_digit(const rio_mesh *mesh) {
    return mesh->next < mesh->content.end && *mesh->next >= '0' && *mesh->next <= '9';
}

static void choose_parser(rio_mesh *mesh, const char *path) {
    rio_span word;
    mesh->next = mesh->content.begin;
    rio_any_word(mesh, &word);
    if (rio_word_is(word, "ply"))
        mesh->parse = rio_parse_ply;
    else if (RIO_BEGINS_WITH(word, "{"))
        mesh->parse = rio_parse_gltf;
    else if (rio_is_off(mesh) || (rio_has_extension(path, "off") && begins_with_digit(mesh)))
        mesh->parse = rio_parse_off;
    else if (rio_word_is(word, "solid") || rio_word_is(word, "facet") || is_named_stl(path))
        mesh->parse = rio_parse_text_stl;
    else
        mesh->parse = rio_parse_obj;
}

static bool open_content(rio_mesh *mesh, const char *path) {
    const rio_buffer *bytes = &mesh->input.bytes;
    if (RIO_BEGINS_WITH(mesh->content, RIO_NPY_MAGIC))
        return open_npy(mesh);
    if (rio_has_stl_size(bytes, true))
        return rio_open_binary_stl(mesh);
    /* A version follows GLB's magic, where an STL's header that begins so would have text. */
    const bool is_glb =
        RIO_BEGINS_WITH(mesh->content, RIO_GLB_MAGIC) && (bytes->size < 5 || bytes->data[4] < '\t');
    if (is_glb || RIO_BEGINS_WITH(mesh->content, "PK\3\4")) {
        mesh->parse = is_glb ? rio_parse_gltf : rio_parse_3mf;
        return true;
    }
    if (needs_decoding(mesh->content)) {
        char *text;
        RIO_TRY(rio_decode_text(&mesh->input, &text));
        mesh->content = (rio_span){mesh->decoded = text, strchr(text, '\0')};
    }
    choose_parser(mesh, path);
    if (mesh->decoded || mesh->parse == rio_parse_ply ||
        (mesh->parse == rio_parse_off && !is_named_stl(path)) || !is_binary(bytes))
        return true;
    mesh->parse = NULL;
    if (is_named_stl(path) || !strcmp(path, "-") || rio_has_stl_size(bytes, false))
        return rio_open_binary_stl(mesh);
    return RIO_FAIL(mesh->input.place, "it is not " RIO_MESH_FORMATS "; convert it to one of "
                                       "those, or for bare records add --raw f32 or --raw f64");
}

bool rio_open_mesh(const char *path, ridge_type raw, rio_mesh **opened, rio_error *error) {
    rio_input input;
    *opened = NULL;
    RIO_TRY(rio_load(path, &input, error));
    rio_mesh *mesh = calloc(1, sizeof *mesh);
    if (!mesh) {
        rio_free_buffer(&input.bytes);
        return RIO_FAIL(input.place, "out of memory");
    }
    mesh->path = path;
    mesh->input = input;
    mesh->file_start = (const char *)input.bytes.data;
    mesh->content = rio_span_of(&input.bytes);
    if (raw ? open_raw(mesh, raw) : open_content(mesh, path))
        *opened = mesh;
    else
        rio_close_mesh(mesh);
    return *opened;
}

void rio_close_mesh(rio_mesh *mesh) {
    if (!mesh)
        return;
    rio_free_buffer(&mesh->input.bytes);
    rio_free_array(&mesh->array);
    free(mesh->decoded);
    free(mesh->vertices.points);
    free(mesh->polygon.points);
    free(mesh->corners.points);
    free(mesh);
}
