/* A trace's bytes, from a file that xz, zstd or gzip may have compressed. */
#ifndef RIDGE_WHY_INPUT_H
#define RIDGE_WHY_INPUT_H

#include "io/span.h"

typedef struct why_input {
    FILE *file;
    struct why_decoder *decoder; /* NULL for a plain file. */
    bool has_failed;             /* In decoding, with the message set. */
} why_input;

bool why_is_compressed(rio_span head);

/* `head` is what has been read of the file, at most 64 bytes. Close it after a failure too. */
bool why_start_decoding(why_input *input, rio_place place, rio_span head);
void why_stop_decoding(why_input *input);

/* Returns less than `size` only at the end, or after a failure. */
size_t why_read_bytes(why_input *input, void *data, size_t size);

#endif
