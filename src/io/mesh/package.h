/* The XML parts of an Open Packaging Conventions package, which is a ZIP archive. */
#ifndef RIDGE_IO_MESH_PACKAGE_H
#define RIDGE_IO_MESH_PACKAGE_H

#include "io/zip.h"

/* A package's XML may inflate to this much, and no more. */
enum { RIO_FREE_XML_BYTES = 64 << 20, RIO_XML_BYTES_PER_BYTE = 200 };

typedef struct rio_package {
    rio_zip zip;
    void *parser;
    double inflated;
    bool has_failed;
} rio_package;

/* Names are "NAMESPACE NAME" or "NAME". Attributes are names and values in turn, up to a NULL. The
 * end of an element has none at all. False ends the parse, with the error set. */
typedef bool rio_xml_handler(void *user, const char *name, const char **attributes);

/* Parses the archive's present member. */
bool rio_parse_part(rio_package *package, rio_xml_handler *handler, void *user);

/* For a handler: reports a fault at the present line. Returns false. */
RIO_PRINTF(2) bool rio_refuse_xml(const rio_package *package, const char *format, ...);

#endif
