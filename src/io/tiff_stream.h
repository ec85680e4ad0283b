/* libtiff on a stdio stream, with its errors kept instead of printed. */
#ifndef RIDGE_IO_TIFF_STREAM_H
#define RIDGE_IO_TIFF_STREAM_H

#include "io/internal.h"

#include <tiffio.h>

typedef struct rio_tiff_stream {
    FILE *file;
    uint64_t size;     /* Of a file being read. */
    bool hit_end;      /* A read or a seek went past that size. */
    bool is_decoding;  /* Set by the reader: from here on, a codec's warning counts as an error. */
    char message[200]; /* The first error. */
} rio_tiff_stream;

/* `mode` is as for TIFFOpen. TIFFClose leaves stream->file open. */
TIFF *rio_open_tiff(rio_tiff_stream *stream, const char *mode);

#endif
