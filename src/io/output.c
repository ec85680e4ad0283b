/* Output files that appear whole or not at all. */
#include "io/internal.h"
#include "os/files.h"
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

/* Returns the file's name within its folder, or NULL if the folder is gone. */
static const char *locate(const char *path, rl_file_info *folder) {
    const char *name = rl_file_name(path);
    char parent[RL_PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s.", (int)(name - path), path);
    return rl_stat(parent, folder) ? name : NULL;
}

bool rio_is_same_output(const rio_output *a, const rio_output *b) {
    if (!a->temporary[0] || !b->temporary[0])
        return a->is_stdout && b->is_stdout;
    rl_file_info folders[2];
    const char *first = locate(a->target, &folders[0]), *second = locate(b->target, &folders[1]);
    return first && second && rl_is_same_name(first, second) &&
           rl_is_same_file(&folders[0], &folders[1]);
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
        rl_remove_file(output->temporary);
    output->file = NULL;
    output->temporary[0] = '\0';
}
