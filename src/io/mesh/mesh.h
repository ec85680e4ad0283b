/* Triangle meshes from STL, OBJ, PLY, OFF, 3MF, glTF, .npy and raw records, told apart by content.
 * A file is mapped, and its triangles are handed on in pieces, so only the vertices of an indexed
 * format, and the faces of a scene's objects, take memory in proportion to it. */
#ifndef RIDGE_IO_MESH_MESH_H
#define RIDGE_IO_MESH_MESH_H

#include "io/io.h"

typedef struct rio_mesh rio_mesh;

/* `raw` is 0, or the type of a file of bare records of nine numbers. Later calls on the mesh
 * report to `error` too. On failure *mesh is NULL. */
bool rio_open_mesh(const char *path, ridge_type raw, rio_mesh **mesh, rio_error *error);
void rio_close_mesh(rio_mesh *mesh);

/* Takes f32 or f64 corners of the shape (n, 9) or (n, 3, 3), which last until it returns, and the
 * share of the file that has been read. False stops the reading, and leaves the error as it is. */
typedef bool rio_mesh_sink(void *user, const ridge_array *corners, double fraction);

/* Reads from the start, and calls `sink` at least once. Each piece but the last is a multiple of
 * RIDGE_MESH_BLOCK triangles. Coordinates that are used where they lie in the file are not
 * checked; all others are finite. */
bool rio_stream_mesh(rio_mesh *mesh, rio_mesh_sink *sink, void *user);

/* The same in one piece, which lasts until the mesh is read again or closed. */
bool rio_read_whole_mesh(rio_mesh *mesh, ridge_array *corners);

/* Once it has been read: its unit of length, such as "millimeter", or NULL if it states none. The
 * text outlasts the mesh. */
const char *rio_mesh_unit(const rio_mesh *mesh);

/* Whether the corners are f32 values that have been transformed. */
bool rio_mesh_was_f32(const rio_mesh *mesh);

/* What was odd about the file, for the user to see once it has been read. Usually empty. */
const char *rio_mesh_note(const rio_mesh *mesh);

/* Sets the error for a triangle, counted from 0, whose volume is not finite. */
void rio_blame_triangle(const rio_mesh *mesh, int64_t triangle);

#endif
