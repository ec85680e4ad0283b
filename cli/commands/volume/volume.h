/* What the parts of ridge volume share. */
#ifndef RIDGE_CLI_VOLUME_H
#define RIDGE_CLI_VOLUME_H

#include "cli.h"

typedef struct volume_options {
    const char *each;
    int each_as;
    double origin[3];
    cli_number density, scale, weld;
    bool reorient, soup, is_signed;
    ridge_type raw;
} volume_options;

/* What was found in one file. */
typedef struct volume_findings {
    const char *path;
    const char *unit; /* Of the results, or NULL if it is not known. */
    int64_t triangles;
    ridge_mesh_properties properties; /* Without --soup. Its bodies are the context's. */
    ridge_tetrahedra_result sums;     /* With it. */
    ridge_repair_result repairs;
} volume_findings;

/* Reads findings->path, fills the rest, and writes the output if one is open. */
cli_status volume_measure(cli_session *session, const volume_options *options,
                          volume_findings *findings);

/* Prints the file's line, and any warning. */
cli_status volume_print(const cli_session *session, const volume_options *options,
                        const volume_findings *findings);

const char *volume_file_name(const char *path);

#endif
