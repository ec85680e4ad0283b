/* Tables of fixed-size records: raw, or in a structured .npy. */
#ifndef RIDGE_IO_TABLE_RECORDS_H
#define RIDGE_IO_TABLE_RECORDS_H

#include "io/table/source.h"

enum { TAB_MAX_RECORD_BYTES = 16 << 20 };

/* Takes over field.name, which is NULL if memory ran out. */
bool tab_add_field(rio_place place, rio_schema *schema, rio_field field);

/* Reads the header from the start of `source`, and no further. */
bool tab_read_npy_fields(tab_source *source, rio_schema *schema, int64_t *rows);

typedef struct tab_records tab_records;

/* Without a schema, the file is a .npy. */
bool tab_open_records(rio_table *table, const rio_schema *schema);
void tab_close_records(tab_records *records);
bool tab_next_records(rio_table *table);
void tab_set_record_need(tab_records *records, int64_t column, rio_need need);

#endif
