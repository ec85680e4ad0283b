/* What matvec and solve share: each reads a matrix and a vector, and gives a vector. */
#ifndef RIDGE_CLI_VECTORS_H
#define RIDGE_CLI_VECTORS_H

#include "cli.h"

typedef struct cli_operands {
    rio_array matrix, vector;
} cli_operands;

typedef cli_status cli_vector_command(cli_session *session, const cli_operands *operands,
                                      const void *options);

/* Opens the output, reads the two operands, and runs `command` on them. Without -o the result goes
 * to standard output as text, or with --json into the record. */
cli_status cli_with_operands(cli_session *session, cli_vector_command *command,
                             const void *options);

/* With --repeat, analyses the matrix once. The analysis goes with the context. */
cli_status cli_prepare_repeats(cli_session *session, ridge_sparse *a, bool transpose);

/* Blames the library's latest refusal on the two files. */
cli_status cli_refuse_operands(const cli_session *session);

cli_status cli_allocate_vector(cli_session *session, ridge_type type, ridge_array *vector);

/* Writes the result and reports the run. Takes over `record`, as cli_report does. */
cli_status cli_deliver_vector(cli_session *session, const ridge_array *vector, json_t *record);

#endif
