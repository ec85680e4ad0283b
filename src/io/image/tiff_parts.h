/* The parts of reading and writing TIFF. Each works on libtiff's current directory. */
#ifndef RIDGE_IO_IMAGE_TIFF_PARTS_H
#define RIDGE_IO_IMAGE_TIFF_PARTS_H

#include "io/image/image.h"

#include <tiffio.h>

/* ---- libtiff on a stream or on bytes, with its errors kept (tiff_stream.c) ----------------- */

typedef struct rio_tiff_stream {
    FILE *file; /* To write to. Without it, `bytes` are read. */
    const unsigned char *bytes;
    uint64_t size, position;
    bool hit_end;      /* A read or a seek went past that size. */
    bool is_decoding;  /* Set by the reader: meanwhile, a codec's warning counts as an error. */
    bool lacks_blocks; /* A list of strips or tiles was short, and libtiff added empty ones. */
    char message[200]; /* The first error. */
} rio_tiff_stream;

/* `mode` is as for TIFFOpen. TIFFClose leaves stream->file open. */
TIFF *rio_open_tiff(rio_tiff_stream *stream, const char *mode);

/* Reports the stream's error, and returns false. */
bool rio_tiff_failed(rio_place place, const rio_tiff_stream *stream);

/* ---- Tags (tiff_tags.c) --------------------------------------------------------------------- */

uint16_t rio_tiff_short(TIFF *tiff, uint32_t tag, uint16_t otherwise);
uint32_t rio_tiff_long(TIFF *tiff, uint32_t tag, uint32_t otherwise);

bool rio_read_tiff_tags(rio_place place, TIFF *tiff, rio_page *page);
bool rio_write_tiff_tags(TIFF *tiff, const rio_page *page);

/* ---- One page (tiff_page.c) ----------------------------------------------------------------- */

/* Fills a zeroed array, which the caller frees on failure. Its metadata gets one page. */
bool rio_read_tiff_page(const rio_input *input, rio_tiff_stream *stream, TIFF *tiff,
                        rio_array *image);

#endif
