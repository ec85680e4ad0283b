/* Output files that appear whole or not at all. */
#include "io/internal.h"
#include "os/streams.h"

#include <string.h>

bool rio_open_output(const char *path, rio_output *output, rio_error *error) {
    *output = (rio_output){.name = strcmp(path, "-") ? path : "standard output"};
    output->file = rl_open_output(path, &output->is_stdout, output->target, output->temporary);
    if (output->file)
        return true;
    rio_write_failed((rio_place){output->name, error});
    rio_discard_output(output);
    return false;
}

bool rio_flush_output(rio_output *output, rio_error *error) {
    return (!fflush(output->file) && !ferror(output->file)) ||
           rio_write_failed((rio_place){output->name, error});
}

bool rio_commit_output(rio_output *output, rio_error *error) {
    const bool written = !ferror(output->file);
    const bool closed = !fclose(output->file);
    output->file = NULL;
    if (written && closed &&
        (!output->temporary[0] || rl_rename_file(output->temporary, output->target))) {
        output->temporary[0] = '\0';
        return true;
    }
    rio_write_failed((rio_place){output->name, error});
    rio_discard_output(output);
    return false;
}

void rio_discard_output(rio_output *output) {
    if (output->file)
        fclose(output->file);
    if (output->temporary[0])
        remove(output->temporary);
    output->file = NULL;
    output->temporary[0] = '\0';
}
