/* Finding a column among thousands by its name. */
#ifndef RIDGE_IO_TABLE_NAMES_H
#define RIDGE_IO_TABLE_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* Empty when zeroed. */
typedef struct tab_names {
    void *tree;
    bool ignores_case; /* Of ASCII letters. */
} tab_names;

/* The name must be new, and is not copied. False if memory ran out. */
bool tab_add_name(tab_names *names, const char *name, int64_t column);

/* The column, or -1. */
int64_t tab_find_name(const tab_names *names, const char *name);

void tab_free_names(tab_names *names);

#endif
