/* Wavefront OBJ: the statements v and f. A face may name a vertex that comes after it, so the
 * vertices are read first. */
#include "io/mesh/reader.h"

#include <errno.h>
#include <string.h>

/* A statement ends at a comment, and goes on past a line that ends in a backslash. */
static bool next_argument(rio_mesh *mesh, rio_span *word) {
    while (rio_word_in_line(mesh, word) && *word->begin == '\\')
        if (!rio_is_at_end(mesh)) {
            rio_any_word(mesh, word);
            mesh->next = word->begin;
        }
    const char *comment = memchr(word->begin, '#', (size_t)(word->end - word->begin));
    if (comment) {
        word->end = comment;
        rio_skip_line(mesh);
    }
    if (word->begin < word->end && word->end[-1] == '\\')
        mesh->next = --word->end;
    return word->begin < word->end;
}

static bool read_vertex(rio_mesh *mesh) {
    rio_point point;
    for (int axis = 0; axis < 3; axis++) {
        rio_span word;
        next_argument(mesh, &word);
        RIO_TRY(rio_parse_coordinate(mesh, word, &point.at[axis]));
    }
    return rio_add_point(mesh, &mesh->vertices, point);
}

/* Negative indices count back from the last of the `earlier` vertices. */
static bool read_face(rio_mesh *mesh, int64_t earlier) {
    for (rio_span word; next_argument(mesh, &word);) {
        const char *slash = memchr(word.begin, '/', (size_t)(word.end - word.begin));
        const rio_span number = {word.begin, slash ? slash : word.end};
        int64_t index;
        if (rio_parse_integer(number, &index) == EINVAL)
            return rio_refuse_word(mesh, word, "a vertex's index");
        const int64_t vertex = index < 0 ? earlier + index : index - 1;
        if (vertex < 0 || vertex >= mesh->vertices.count)
            return RIO_FAIL_IN_LINE(
                mesh, "the index %.*s is out of range: there are %" PRId64 " vertices%s",
                RIO_QUOTE(number), index < 0 ? earlier : mesh->vertices.count,
                index < 0 ? " before it" : ", counted from 1");
        RIO_TRY(rio_add_point(mesh, &mesh->polygon, mesh->vertices.points[vertex]));
    }
    return rio_end_polygon(mesh, true);
}

bool rio_parse_obj(rio_mesh *mesh) {
    bool has_faces = false;
    for (rio_span word; rio_any_word(mesh, &word); rio_skip_line(mesh)) {
        has_faces |= rio_word_is(word, "f");
        if (rio_word_is(word, "v"))
            RIO_TRY(read_vertex(mesh));
        else if (rio_word_is(word, "surf"))
            return RIO_FAIL_IN_LINE(mesh, "curved surfaces are not read; export polygons");
    }
    if (!has_faces && mesh->vertices.count)
        return rio_refuse_point_cloud(mesh);
    if (!has_faces)
        return RIO_FAIL(mesh->input.place, "it is not " RIO_MESH_FORMATS ", or holds no mesh; "
                                           "convert it to one of those");
    mesh->next = mesh->content.begin;
    int64_t earlier = 0;
    for (rio_span word; rio_any_word(mesh, &word); rio_skip_line(mesh)) {
        earlier += rio_word_is(word, "v");
        if (rio_word_is(word, "f"))
            RIO_TRY(read_face(mesh, earlier));
    }
    return true;
}
