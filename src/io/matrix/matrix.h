/* What the readers and writers of matrices and vectors share. */
#ifndef RIDGE_IO_MATRIX_MATRIX_H
#define RIDGE_IO_MATRIX_MATRIX_H

#include "io/text.h"

/* The first line that begins as a Matrix Market header does, or NULL. */
const char *rio_find_market_header(const char *text);

/* Reads from that line on. Fills a zeroed array, which the caller frees on failure. */
bool rio_read_market(rio_rows *file, const char *header, rio_array *array);

rio_writer rio_write_market, rio_write_spaced, rio_write_csv, rio_write_tsv;

#endif
