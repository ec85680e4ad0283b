#include "io/table/names.h"

#include "os/compat.h"

#include <stdlib.h>
#include <string.h>

typedef struct named {
    const char *name;
    int64_t column;
} named;

static int compare_names(const void *left, const void *right) {
    return strcmp(((const named *)left)->name, ((const named *)right)->name);
}

static int compare_letters(const void *left, const void *right) {
    return strcasecmp(((const named *)left)->name, ((const named *)right)->name);
}

bool tab_add_name(tab_names *names, const char *name, int64_t column) {
    named *added = malloc(sizeof *added);
    if (!added)
        return false;
    *added = (named){name, column};
    if (tsearch(added, &names->tree, names->ignores_case ? compare_letters : compare_names))
        return true;
    free(added);
    return false;
}

int64_t tab_find_name(const tab_names *names, const char *name) {
    const named *const *found =
        tfind(&(named){name}, &names->tree, names->ignores_case ? compare_letters : compare_names);
    return found ? (*found)->column : -1;
}

void tab_free_names(tab_names *names) {
    tdestroy(names->tree, free);
    names->tree = NULL;
}
