#include "io/mesh/ply.h"

#include <errno.h>

static bool read_format(rio_mesh *mesh, rio_ply_header *header) {
    rio_span word;
    rio_word_in_line(mesh, &word);
    header->is_text = rio_word_is(word, "ascii");
    header->is_big_endian = rio_word_is(word, "binary_big_endian");
    return header->is_text || header->is_big_endian || rio_word_is(word, "binary_little_endian") ||
           rio_refuse_word(mesh, word, "ascii, binary_little_endian or binary_big_endian");
}

static bool read_element(rio_mesh *mesh, rio_ply_header *header) {
    if (header->element_count == RIO_PLY_MAX_ELEMENTS)
        return RIO_FAIL_IN_LINE(mesh, "the limit is %d elements", RIO_PLY_MAX_ELEMENTS);
    rio_ply_element *element = &header->elements[header->element_count++];
    element->properties = &header->properties[header->property_count];
    rio_span name, count;
    rio_word_in_line(mesh, &name);
    rio_word_in_line(mesh, &count);
    if (rio_parse_integer(count, &element->rows) == EINVAL || element->rows < 0)
        return rio_refuse_word(mesh, count, "the element's count");
    if (rio_word_is(name, "tristrips") && element->rows)
        return RIO_FAIL_IN_LINE(mesh, "triangle strips are not read; export faces");
    const rio_ply_element **known = rio_word_is(name, "vertex") ? &header->vertices
                                    : rio_word_is(name, "face") ? &header->faces
                                                                : NULL;
    if (known && *known)
        return RIO_FAIL_IN_LINE(mesh, "there is a second element '%.*s'", RIO_QUOTE(name));
    if (known)
        *known = element;
    return true;
}

static bool parse_type(const rio_mesh *mesh, rio_span word, ridge_type *type) {
    static const char *const names[][2] = {
        [RIDGE_U8] = {"uchar", "uint8"},    [RIDGE_I8] = {"char", "int8"},
        [RIDGE_U16] = {"ushort", "uint16"}, [RIDGE_I16] = {"short", "int16"},
        [RIDGE_U32] = {"uint", "uint32"},   [RIDGE_I32] = {"int", "int32"},
        [RIDGE_U64] = {"uint64", "uint64"}, [RIDGE_I64] = {"int64", "int64"},
        [RIDGE_F32] = {"float", "float32"}, [RIDGE_F64] = {"double", "float64"},
    };
    for (*type = 0; *type < RIO_COUNT(names); ++*type)
        if (names[*type][0] &&
            (rio_word_is(word, names[*type][0]) || rio_word_is(word, names[*type][1])))
            return true;
    return rio_refuse_word(mesh, word, "a type such as float or int");
}

static rio_ply_role role_of(const rio_ply_header *header, const rio_ply_element *element,
                            bool is_list, rio_span name) {
    static const char *const axes[] = {"x", "y", "z"};
    for (int axis = 0; axis < 3; axis++)
        if (element == header->vertices && !is_list && rio_word_is(name, axes[axis]))
            return (rio_ply_role)axis;
    const bool are_corners =
        rio_word_is(name, "vertex_indices") || rio_word_is(name, "vertex_index");
    return element == header->faces && is_list && are_corners ? RIO_PLY_CORNERS : RIO_PLY_UNUSED;
}

static bool read_property(rio_mesh *mesh, rio_ply_header *header) {
    if (!header->element_count)
        return RIO_FAIL_IN_LINE(mesh, "a property comes before any element");
    if (header->property_count == RIO_PLY_MAX_PROPERTIES)
        return RIO_FAIL_IN_LINE(mesh, "the limit is %d properties", RIO_PLY_MAX_PROPERTIES);
    rio_ply_element *element = &header->elements[header->element_count - 1];
    rio_ply_property *property = &header->properties[header->property_count++];
    element->property_count++;
    rio_span word;
    if (rio_word_in_line(mesh, &word) && rio_word_is(word, "list")) {
        rio_word_in_line(mesh, &word);
        RIO_TRY(parse_type(mesh, word, &property->count_type));
        rio_word_in_line(mesh, &word);
    }
    RIO_TRY(parse_type(mesh, word, &property->type));
    rio_word_in_line(mesh, &word);
    property->role = role_of(header, element, property->count_type, word);
    if (property->role != RIO_PLY_UNUSED && element->roles & 1U << property->role)
        return RIO_FAIL_IN_LINE(mesh, "there is a second property '%.*s'", RIO_QUOTE(word));
    element->roles |= 1U << property->role;
    return true;
}

static bool check_header(const rio_mesh *mesh, const rio_ply_header *header) {
    const unsigned position = 1U << RIO_PLY_X | 1U << RIO_PLY_Y | 1U << RIO_PLY_Z;
    if (!header->vertices || (header->vertices->roles & position) != position)
        return RIO_FAIL_IN_LINE(mesh, "the header has no element 'vertex' with x, y and z");
    if (!header->faces || (!header->faces->rows && header->vertices->rows))
        return rio_refuse_point_cloud(mesh);
    if (!(header->faces->roles & 1U << RIO_PLY_CORNERS))
        return RIO_FAIL_IN_LINE(mesh, "the header's element 'face' has no list 'vertex_indices'");
    return true;
}

bool rio_read_ply_header(rio_mesh *mesh, rio_ply_header *header) {
    bool has_format = false, has_bare_returns = false;
    rio_span word;
    for (; rio_any_word(mesh, &word) && !rio_word_is(word, "end_header"); rio_skip_line(mesh)) {
        has_bare_returns = word.begin > mesh->content.begin && word.begin[-1] == '\r';
        has_format |= rio_word_is(word, "format");
        if (rio_word_is(word, "format"))
            RIO_TRY(read_format(mesh, header));
        else if (rio_word_is(word, "element"))
            RIO_TRY(read_element(mesh, header));
        else if (rio_word_is(word, "property"))
            RIO_TRY(read_property(mesh, header));
    }
    if (word.begin == word.end)
        return rio_refuse_word(mesh, word, "'end_header'");
    if (!has_format)
        return RIO_FAIL_IN_LINE(mesh, "the header has no line 'format'");
    RIO_TRY(check_header(mesh, header));
    rio_skip_line(mesh);
    const char *end = mesh->content.end;
    mesh->next += mesh->next < end && *mesh->next == '\r';
    mesh->next += mesh->next < end && *mesh->next == '\n' && !has_bare_returns;
    return true;
}
