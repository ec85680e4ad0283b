/* PNG's chunks, for what libpng does not do: above all, the frames of an animated PNG (APNG). */
#ifndef RIDGE_IO_IMAGE_PNG_CHUNKS_H
#define RIDGE_IO_IMAGE_PNG_CHUNKS_H

#include "io/image/image.h"

#include <png.h>

enum { RIO_PNG_SIGNATURE_BYTES = 8, RIO_PNG_FRAME_CONTROL_BYTES = 26 };

/* Those of RIO_TAG_GAMA and the tags that follow it. */
static const char rio_png_colour_chunks[][5] = {"gAMA", "cHRM", "sRGB", "cICP"};

typedef struct rio_png_chunk {
    const unsigned char *type, *data; /* The type's four letters precede the data. */
    size_t size;
} rio_png_chunk;

static inline bool rio_chunk_is(rio_png_chunk chunk, const char *type) {
    return !memcmp(chunk.type, type, 4);
}

static inline void rio_ignore_png_warning(png_structp png, const char *message) {
    (void)png;
    (void)message;
}

/* Steps to the next chunk, from a zeroed one to the first. False at IEND or the end of the file. */
bool rio_next_png_chunk(const rio_buffer *file, rio_png_chunk *chunk);

/* Decodes the one image that libpng sees, with the metadata that libpng knows. */
bool rio_decode_png(const rio_input *input, rio_array *image);

/* If the file is an APNG, replaces its decoded first image with all the frames as they are shown.
 */
bool rio_read_apng_frames(const rio_input *input, rio_array *image);

#endif
