/* What the files of `ridge map` share. */
#ifndef RIDGE_CLI_MAP_H
#define RIDGE_CLI_MAP_H

#include "images.h"

typedef struct map_inputs {
    int count; /* Of arrays. */
    rio_array *files;
    ridge_argument *arguments;
} map_inputs;

/* One result, and the file that it goes to if there is one. */
typedef struct map_output {
    cli_session *session; /* Whose output it is. */
    const char *path;
    ridge_argument result;
    rio_array *image; /* NULL, or a file in an image format that has the result's shape. */
} map_output;

/* ---- inputs.c ---- */

/* Cuts each operand NAME=VALUE in two, leaving the value after the name's terminator. */
cli_status map_split_operands(const cli_session *session);

/* Reads those arrays, and makes parameters of the numbers. */
cli_status map_read_inputs(cli_session *session, ridge_query *expression, map_inputs *inputs);
void map_free_inputs(map_inputs *inputs);

/* The first image of that shape that the expression uses, unless a later one has the only
 * georeference; or NULL. With `shape` NULL, any of `ndim` axes will do. */
rio_array *map_find_image(const map_inputs *inputs, const ridge_query *expression, int64_t ndim,
                          const int64_t *shape);

/* ---- outputs.c ---- */

/* Opens a file for each -o. Each but the first has a copy of the session. */
cli_status map_open_outputs(cli_session *session, map_output *outputs, int count);

/* `type` is 0 for the result's own. */
cli_status map_allocate_result(map_output *output, ridge_type type);

/* Puts no file in place until all are written. */
cli_status map_write_outputs(map_output *outputs, int count);
void map_discard_outputs(map_output *outputs, int count);

cli_status map_report(const cli_session *session, const map_output *outputs, int count);

#endif
