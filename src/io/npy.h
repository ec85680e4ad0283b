/* What npy.c shares with the code for structured arrays and for arrays of truth values. */
#ifndef RIDGE_IO_NPY_H
#define RIDGE_IO_NPY_H

#include "io/span.h"

#define RIO_NPY_MAGIC "\x93NUMPY"

typedef struct rio_npy_header {
    const unsigned char *next, *end;
    int version;
    char descr[32];
    const unsigned char *fields; /* Of a structured array: what follows the list's bracket. */
    bool has_order, has_shape, fortran_order;
    int64_t ndim; /* May exceed RIDGE_MAX_DIMS, unlike `shape`. */
    int64_t shape[RIDGE_MAX_DIMS];
} rio_npy_header;

/* `input` need hold no more than the header. Leaves header->end at the first value. */
bool rio_read_npy_header(const rio_input *input, rio_npy_header *header);

/* Each skips spaces, and then takes one thing at header->next. A string keeps its escapes. */
bool rio_npy_take(rio_npy_header *header, const char *word);
bool rio_npy_take_string(rio_npy_header *header, rio_span *text);
bool rio_npy_take_shape(rio_npy_header *header);

/* The type that holds the bits of a code such as "i4", or 0. */
ridge_type rio_npy_type(const char *code);

/* Writes all that precedes the values. The caller checks the stream. */
void rio_write_npy_header(FILE *file, const char *dictionary, size_t length);

/* Marks the array as bool, and makes 1 of any byte but 0. */
bool rio_normalise_bools(rio_place place, rio_array *array);

/* rio_write_array for .npy, but marks u8 values as NumPy's bool. */
bool rio_write_bools(rio_output *output, const ridge_array *array, rio_error *error);

#endif
