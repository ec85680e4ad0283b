/* The members of a ZIP archive in memory, through minizip. */
#ifndef RIDGE_IO_ZIP_H
#define RIDGE_IO_ZIP_H

#include "io/span.h"

enum { RIO_MEMBER_NAME_BYTES = 1024 };

typedef struct rio_zip {
    const rio_input *input;
    char member[RIO_MEMBER_NAME_BYTES]; /* The present one's name, as from rio_member_name. */
    void *archive;
    size_t position;
    bool has_begun;
} rio_zip;

/* Close it whatever the result. It must not move. */
bool rio_open_zip(const rio_input *input, rio_zip *zip);
void rio_close_zip(rio_zip *zip);

/* Moves to the next member, or else sets *is_found to false and starts over. */
bool rio_next_member(rio_zip *zip, bool *is_found);

/* Inflates all of the present one. The caller frees the zeroed `bytes`, after a failure too. */
bool rio_load_member(rio_zip *zip, rio_buffer *bytes);

/* Says that the archive is damaged, and returns false. */
bool rio_refuse_zip(const rio_zip *zip);

/* In the form that compares: lower case, and without the leading slash. */
void rio_member_name(const char *given, char name[RIO_MEMBER_NAME_BYTES]);

#endif
