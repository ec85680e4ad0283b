/* A file or a pipe as a stream of bytes that can be read again from the start. */
#ifndef RIDGE_IO_TABLE_SOURCE_H
#define RIDGE_IO_TABLE_SOURCE_H

#include "io/compression.h"
#include "io/table/bytes.h"
#include "os/compat.h"
#include "os/iconv.h"

typedef struct tab_source {
    rio_place place;
    rl_file file;
    int threads;
    int64_t size;   /* Of a regular file, from `start` on; -1 for a pipe. */
    int64_t start;  /* Where standard input stood. */
    int64_t offset; /* Of the next byte, before decompression and decoding. */
    bool at_end;
    /* What a pipe has given: its first megabytes in memory, and the rest in a temporary file. */
    bool may_rewind, is_drained;
    tab_bytes head;
    FILE *spool;
    int64_t received;
    rio_decompressor *decompressor; /* NULL unless the bytes are compressed. */
    tab_bytes compressed;           /* The latest block of them, and what is left of it. */
    rio_span unread;
    bool is_last_block;
    const char *encoding; /* NULL unless the bytes are decoded. */
    iconv_t decoder;
    tab_bytes undecoded;
    int64_t decoded; /* Bytes that the decoder has taken. */
} tab_source;

/* Close the source after a failure too. */
bool tab_open_source(const char *path, int threads, tab_source *source, rio_error *error);
void tab_close_source(tab_source *source);

/* From now on, reads give what the file with this `head` holds in compressed form. */
bool tab_decompress_source(tab_source *source, rio_span head);

/* From now on, reads give UTF-8. */
bool tab_decode_source(tab_source *source, const char *encoding);

/* Fills all of `capacity`, but for part of a decoded character, unless it sets `at_end`. */
bool tab_read_source(tab_source *source, char *data, size_t capacity, size_t *count);

/* A pipe can do it only if `may_rewind` has never been cleared, or within its first megabytes. */
void tab_rewind_source(tab_source *source);
bool tab_can_rewind(const tab_source *source);

#endif
