/* A PLY header: a list of elements, each a table whose columns are its properties. */
#ifndef RIDGE_IO_MESH_PLY_H
#define RIDGE_IO_MESH_PLY_H

#include "io/mesh/reader.h"

enum { RIO_PLY_MAX_ELEMENTS = 64, RIO_PLY_MAX_PROPERTIES = 1024 };

typedef enum rio_ply_role {
    RIO_PLY_X,
    RIO_PLY_Y,
    RIO_PLY_Z,
    RIO_PLY_CORNERS,
    RIO_PLY_UNUSED
} rio_ply_role;

typedef struct rio_ply_property {
    ridge_type type;
    ridge_type count_type; /* 0 unless it is a list. */
    rio_ply_role role;
} rio_ply_property;

typedef struct rio_ply_element {
    int64_t rows;
    const rio_ply_property *properties;
    int property_count;
    unsigned roles; /* A bit for each that it has. */
} rio_ply_element;

typedef struct rio_ply_header {
    bool is_text, is_big_endian;
    const rio_ply_element *vertices, *faces;
    rio_ply_element elements[RIO_PLY_MAX_ELEMENTS];
    rio_ply_property properties[RIO_PLY_MAX_PROPERTIES];
    int element_count, property_count;
} rio_ply_header;

/* Fills a zeroed header, which then has vertices and faces, and leaves mesh->next at the data. */
bool rio_read_ply_header(rio_mesh *mesh, rio_ply_header *header);

#endif
