/* What each output format can hold. write_array.c lists them. */
#ifndef RIDGE_IO_FORMAT_H
#define RIDGE_IO_FORMAT_H

#include "io/image/image.h"

struct rio_format {
    const char *name;
    const char *extensions[4];
    rio_writer *write;   /* For text and .npy. */
    rio_encoder *encode; /* For images, to which the rest applies. */
    bool is_text, seeks;
    bool holds_pages, holds_alpha, holds_cmyk;
    bool holds_tiff_tags; /* And so premultiplied alpha, planes and a georeference. */
    int64_t max_side, max_channels;
    ridge_type types[2]; /* Zeros for any type. */
    const char *type_names;
};

#endif
