/* What the mesh readers share. */
#ifndef RIDGE_IO_MESH_READER_H
#define RIDGE_IO_MESH_READER_H

#include "io/mesh/mesh.h"
#include "io/span.h"

/* ---- collect.c: triangles on their way to the sink ---- */

typedef struct rio_point {
    double at[3];
} rio_point;

typedef struct rio_points {
    rio_point *points;
    int64_t count, capacity;
} rio_points;

struct rio_mesh {
    const char *path;
    rio_input input;
    rio_array array;        /* Holds the note, and a format's triangles if it has no `parse`. */
    const char *file_start; /* NULL if those triangles are a converted copy. */
    bool (*parse)(rio_mesh *mesh); /* Reads `content` from `next` on. */
    char *decoded;
    rio_span content;
    const char *next;
    bool has_decimal_comma, was_f32;
    const char *unit;

    rio_points vertices, polygon, corners;
    rio_mesh_sink *sink; /* NULL to keep every triangle. */
    void *user;
};

/* Grows a list, if it is full, of items of `size` bytes. */
bool rio_ensure_capacity(const rio_mesh *mesh, void **items, int64_t count, int64_t *capacity,
                         size_t size);

bool rio_add_point(const rio_mesh *mesh, rio_points *list, rio_point point);
bool rio_add_triangle(rio_mesh *mesh, const rio_point *a, const rio_point *b, const rio_point *c);

/* Refuses a file of vertices alone. Returns false. */
bool rio_refuse_point_cloud(const rio_mesh *mesh);

/* ---- polygon.c ---- */

enum { RIO_MAX_FOLDED_CORNERS = 10000 };

/* Adds mesh->polygon as triangles, and empties it. `is_text` says how errors name the place. */
bool rio_end_polygon(rio_mesh *mesh, bool is_text);

/* ---- words.c: text, with any kind of line end ---- */

/* Reports a fault at mesh->next, by its line or its byte. */
RIO_PRINTF(3) void rio_set_mesh_error(const rio_mesh *mesh, bool is_text, const char *format, ...);
#define RIO_FAIL_IN_MESH(...) (rio_set_mesh_error(__VA_ARGS__), false)
#define RIO_FAIL_IN_LINE(mesh, ...) RIO_FAIL_IN_MESH(mesh, true, __VA_ARGS__)

/* The next word of this line, or of any. At the end they give false, and an empty word. */
bool rio_word_in_line(rio_mesh *mesh, rio_span *word);
bool rio_any_word(rio_mesh *mesh, rio_span *word);

/* Moves to the line's end. */
void rio_skip_line(rio_mesh *mesh);

/* Whether only blank space is left. */
bool rio_is_at_end(const rio_mesh *mesh);

/* Reports that `word`, which is empty at the end of a line, is not what was `expected`. */
bool rio_refuse_word(const rio_mesh *mesh, rio_span word, const char *expected);

bool rio_parse_coordinate(rio_mesh *mesh, rio_span word, double *value);

/* ---- The formats ---- */

/* Describes the records of a binary STL as mesh->array. */
bool rio_open_binary_stl(rio_mesh *mesh);

/* Whether the file's size is that of a binary STL, with the count that it gives if `exactly`. */
bool rio_has_stl_size(const rio_buffer *bytes, bool exactly);

bool rio_parse_text_stl(rio_mesh *mesh);
bool rio_parse_obj(rio_mesh *mesh);
bool rio_parse_ply(rio_mesh *mesh);
bool rio_parse_off(rio_mesh *mesh);
bool rio_parse_3mf(rio_mesh *mesh);
bool rio_parse_gltf(rio_mesh *mesh);

/* Whether the content begins with OFF's keyword. Moves mesh->next. */
bool rio_is_off(rio_mesh *mesh);

#define RIO_GLB_MAGIC "glTF"
#define RIO_MESH_FORMATS "STL, OBJ, PLY, OFF, 3MF, glTF or .npy"

#endif
