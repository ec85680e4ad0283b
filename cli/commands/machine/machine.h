#ifndef RIDGE_CLI_MACHINE_H
#define RIDGE_CLI_MACHINE_H

#include "cli.h"

typedef struct machine_options {
    bool measure;
    int64_t elements, block, registers;
    const char *shared;
} machine_options;

void machine_print(const ridge_machine *machine);
json_t *machine_json(const ridge_machine *machine);

cli_status machine_print_launch(const ridge_machine *machine, const machine_options *options,
                                bool as_json);

#endif
