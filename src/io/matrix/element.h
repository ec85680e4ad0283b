#ifndef RIDGE_IO_MATRIX_ELEMENT_H
#define RIDGE_IO_MATRIX_ELEMENT_H

#include "ridgeline.h"

enum { RIO_NUMBER_BYTES = 32 };

/* Writes an element in the fewest digits that read back as it, with no terminator, and returns the
 * end. A float never looks like an integer. */
char *rio_format_element(char text[RIO_NUMBER_BYTES], const void *address, ridge_type type);

#endif
