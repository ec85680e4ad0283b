/* Geomview's OFF, with any of the prefixes for colours, normals and texture coordinates. */
#include "io/mesh/reader.h"

#include <errno.h>

static bool next_word(rio_mesh *mesh, bool crosses_lines, rio_span *word) {
    while (crosses_lines ? rio_any_word(mesh, word) : rio_word_in_line(mesh, word)) {
        const char *comment = memchr(word->begin, '#', rio_length(*word));
        if (comment) {
            word->end = comment;
            rio_skip_line(mesh);
        }
        if (word->begin < word->end)
            return true;
    }
    return false;
}

/* Moves past the keyword, which some writers join to the first count. False if there is none. */
static bool take_keyword(rio_mesh *mesh, rio_span *prefix) {
    rio_span word;
    mesh->next = mesh->content.begin;
    next_word(mesh, true, &word);
    const char *at = word.begin;
    while (at < word.end && strchr("STCNstcn4", *at))
        at++;
    const bool is_found = word.end - at >= 3 && rio_word_is((rio_span){at, at + 3}, "off") &&
                          (word.end - at == 3 || (at[3] >= '0' && at[3] <= '9'));
    *prefix = (rio_span){word.begin, is_found ? at : word.begin};
    mesh->next = is_found ? at + 3 : word.begin;
    return is_found;
}

bool rio_is_off(rio_mesh *mesh) {
    rio_span prefix;
    return take_keyword(mesh, &prefix);
}

static bool read_count(rio_mesh *mesh, bool crosses_lines, const char *what, int64_t *count) {
    rio_span word;
    next_word(mesh, crosses_lines, &word);
    if (rio_word_is(word, "binary"))
        return RIO_FAIL_IN_LINE(mesh, "binary OFF is not read; export it as text");
    return (rio_parse_integer(word, count) != EINVAL && *count >= 0) ||
           rio_refuse_word(mesh, word, what);
}

static bool read_vertex(rio_mesh *mesh) {
    rio_point point;
    for (int axis = 0; axis < 3; axis++) {
        rio_span word;
        next_word(mesh, !axis, &word);
        RIO_TRY(rio_parse_coordinate(mesh, word, &point.at[axis]));
    }
    rio_skip_line(mesh);
    return rio_add_point(mesh, &mesh->vertices, point);
}

static bool read_face(rio_mesh *mesh) {
    int64_t corners, index;
    RIO_TRY(read_count(mesh, true, "a face's count of corners", &corners));
    for (int64_t i = 0; i < corners; i++) {
        RIO_TRY(read_count(mesh, false, "a vertex's index", &index));
        if (index >= mesh->vertices.count)
            return RIO_FAIL_IN_LINE(mesh,
                                    "the index %" PRId64 " is out of range: there are %" PRId64
                                    " vertices, counted from 0",
                                    index, mesh->vertices.count);
        if (corners > 2) /* The format allows points and lines. */
            RIO_TRY(rio_add_point(mesh, &mesh->polygon, mesh->vertices.points[index]));
    }
    rio_skip_line(mesh);
    return corners < 3 || rio_end_polygon(mesh, true);
}

/* Some writers list the edges last. A longer line is a face that the header did not count. */
static bool check_rest(rio_mesh *mesh) {
    for (rio_span word; next_word(mesh, true, &word);)
        for (int words = 1; next_word(mesh, false, &word);)
            if (++words > 3)
                return RIO_FAIL_IN_LINE(mesh, "there are more faces than the header counts");
    return true;
}

bool rio_parse_off(rio_mesh *mesh) {
    rio_span prefix;
    int64_t vertices, faces;
    take_keyword(mesh, &prefix);
    if (rio_span_has(prefix, "4") || (rio_span_has(prefix, "n") && *prefix.end == 'O'))
        return RIO_FAIL_IN_LINE(mesh, "only OFF in three dimensions is read");
    RIO_TRY(read_count(mesh, true, "the count of vertices", &vertices));
    RIO_TRY(read_count(mesh, true, "the count of faces", &faces));
    rio_skip_line(mesh);
    for (int64_t i = 0; i < vertices; i++)
        RIO_TRY(read_vertex(mesh));
    for (int64_t i = 0; i < faces; i++)
        RIO_TRY(read_face(mesh));
    RIO_TRY(check_rest(mesh));
    return faces || !vertices || rio_refuse_point_cloud(mesh);
}
