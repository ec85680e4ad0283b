/* Input that gzip or zstd has compressed, through zlib and libzstd. */
#ifndef RIDGE_IO_COMPRESSION_H
#define RIDGE_IO_COMPRESSION_H

#include "io/span.h"

/* Whether a file with this name and these first bytes is compressed. Raw numbers can begin with any
 * signature, so unless the name says so too, the bytes must also decompress as far as they go. */
bool rio_is_compressed(const char *path, rio_span head);

typedef struct rio_decompressor rio_decompressor;

/* `head` has passed rio_is_compressed. Free the decompressor after a failure too. */
bool rio_open_decompressor(rio_place place, rio_span head, rio_decompressor **opened);

/* NULL is allowed. */
void rio_free_decompressor(rio_decompressor *stream);

/* Readies it for the file's first byte. */
void rio_reset_decompressor(rio_decompressor *stream);

/* Takes bytes from *input, and writes up to `capacity`. Members or frames that follow one another
 * give one stream. *count is less than `capacity` only if the input is used up; if that `is_last`,
 * and ends within a member, the call fails. */
bool rio_decompress(rio_decompressor *stream, rio_span *input, bool is_last, char *data,
                    size_t capacity, size_t *count);

#endif
