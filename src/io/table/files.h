/* The files of a table, of which one at a time is its `source`. */
#ifndef RIDGE_IO_TABLE_FILES_H
#define RIDGE_IO_TABLE_FILES_H

#include "io/table/source.h"
#include "io/table/table.h"

typedef enum tab_format { TAB_CSV, TAB_NPY, TAB_RAW } tab_format;

typedef struct tab_files {
    rio_table_options options;
    const char *const *paths;
    int64_t count, current;
    int64_t first_row; /* Of the current one, in the table. */
    tab_format format;
    rio_error *error;
    tab_source *sources; /* Zero while closed. A pipe stays open, since it keeps what it gave. */
} tab_files;

/* Makes a file the source, at its start. Any but the first must be of the first one's format. */
bool tab_turn_to_file(rio_table *table, int64_t index);

static inline bool tab_is_last_file(const rio_table *table) {
    return table->files->current + 1 == table->files->count;
}

#endif
