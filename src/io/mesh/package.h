/* The XML parts of an Open Packaging Conventions package, which is a ZIP archive. */
#ifndef RIDGE_IO_MESH_PACKAGE_H
#define RIDGE_IO_MESH_PACKAGE_H

#include "io/span.h"

/* A package's XML may inflate to this much, and no more. */
enum { RIO_FREE_XML_BYTES = 64 << 20, RIO_XML_BYTES_PER_BYTE = 200, RIO_PART_NAME_BYTES = 1024 };

typedef struct rio_package {
    const rio_input *input;
    char part[RIO_PART_NAME_BYTES]; /* The present one's name, as from rio_part_name. */
    void *archive, *parser;
    size_t position;
    double inflated;
    bool has_begun, has_failed;
} rio_package;

/* Names are "NAMESPACE NAME" or "NAME". Attributes are names and values in turn, up to a NULL. The
 * end of an element has none at all. False ends the parse, with the error set. */
typedef bool rio_xml_handler(void *user, const char *name, const char **attributes);

/* Close it whatever the result. It must not move. */
bool rio_open_package(const rio_input *input, rio_package *package);
void rio_close_package(rio_package *package);

/* Moves to the next part, or else sets *is_found to false and starts over. */
bool rio_next_part(rio_package *package, bool *is_found);

bool rio_parse_part(rio_package *package, rio_xml_handler *handler, void *user);

/* For a handler: reports a fault at the present line. Returns false. */
RIO_PRINTF(2) bool rio_refuse_xml(const rio_package *package, const char *format, ...);

/* In the form that compares: lower case, and without the leading slash. */
void rio_part_name(const char *given, char name[RIO_PART_NAME_BYTES]);

#endif
