/* What the image formats share. A reader gives (rows, columns), (rows, columns, channels) or, for
 * several pages, (pages, rows, columns, channels). */
#ifndef RIDGE_IO_IMAGE_IMAGE_H
#define RIDGE_IO_IMAGE_IMAGE_H

#include "io/internal.h"

#include <string.h>

/* ---- Metadata (metadata.c) ------------------------------------------------------------------ */

/* Values that are carried from a file to a file as they were stored. */
typedef enum rio_tag {
    RIO_TAG_ICC,
    /* TIFF's. Text has its terminator. */
    RIO_TAG_DESCRIPTION,
    RIO_TAG_PIXEL_SCALE,
    RIO_TAG_TIEPOINTS,
    RIO_TAG_TRANSFORMATION,
    RIO_TAG_GEO_KEYS,
    RIO_TAG_GEO_DOUBLES,
    RIO_TAG_GEO_TEXT,
    RIO_TAG_RPC,
    RIO_TAG_GDAL_METADATA,
    RIO_TAG_GDAL_NODATA,
    /* PNG's, in the order of rio_png_colour_chunks. */
    RIO_TAG_GAMA,
    RIO_TAG_CHRM,
    RIO_TAG_SRGB,
    RIO_TAG_CICP,
    RIO_TAG_COUNT,
} rio_tag;

typedef enum rio_unit { RIO_UNITLESS = 1, RIO_INCH, RIO_CENTIMETRE } rio_unit; /* As in TIFF. */

/* Pixels for each unit. All is 0 if the file does not say. */
typedef struct rio_resolution {
    double across, down;
    rio_unit unit;
} rio_resolution;

typedef struct rio_page {
    rio_resolution resolution;
    uint32_t delay, delay_divisor; /* Seconds for which a frame is shown. No divisor if unknown. */
    rio_buffer tags[RIO_TAG_COUNT];
} rio_page;

/* Makes the count of pages at least `count`. The new ones say nothing. */
bool rio_add_pages(rio_place place, rio_metadata *metadata, int64_t count);

/* Keeps a copy, in place of any earlier one. */
bool rio_keep_tag(rio_place place, rio_page *page, rio_tag tag, const void *data, size_t size);
void rio_drop_tag(rio_metadata *metadata, rio_tag tag);

static inline bool rio_is_imagej_description(const char *text) {
    return !strncmp(text, "ImageJ=", strlen("ImageJ="));
}

/* Unless the values are absurd. */
void rio_set_resolution(rio_page *page, double across, double down, unsigned unit);

/* For writers. A page without a resolution or profile takes the first's, and one without a delay
 * gets a usual one. A profile that does not suit `colours` is left out. The tags are borrowed. */
rio_page rio_page_to_write(const rio_metadata *metadata, int64_t index, rio_colours colours);

/* ---- EXIF (exif.c) -------------------------------------------------------------------------- */

/* Takes the orientation, and the resolution if the first page has none. Ignores damage, as viewers
 * do. The bytes may begin with JPEG's prefix. */
void rio_read_exif(const unsigned char *bytes, size_t size, rio_metadata *metadata);

#define RIO_EXIF_PREFIX "Exif\0"

typedef struct rio_exif {
    unsigned char bytes[80];
    size_t size; /* 0 if there is nothing to say. */
} rio_exif;

/* Without that prefix. */
rio_exif rio_make_exif(int orientation, rio_resolution resolution);

/* ---- Samples (samples.c) -------------------------------------------------------------------- */

/* Row-major storage, with four axes only if there are several pages. */
bool rio_allocate_pages(rio_place place, ridge_type type, int64_t pages, int64_t rows,
                        int64_t columns, int64_t channels, rio_array *image);

static inline int64_t rio_page_count(const ridge_array *image) {
    return image->ndim == 4 ? image->shape[0] : 1;
}

/* Always (rows, columns, channels). */
ridge_array rio_page_view(const ridge_array *image, int64_t index);

/* Gives `image` the samples of `other`, which has no metadata. */
void rio_replace_samples(rio_array *image, const rio_array *other);

/* For a u8 or u16 page, interleaved or planar, whose pixels are counted row by row. */
static inline unsigned rio_get_sample(const ridge_array *page, int64_t pixel, int64_t channel) {
    const void *at = (char *)page->data + pixel * page->strides[1] + channel * page->strides[2];
    return page->type == RIDGE_U8 ? *(const uint8_t *)at : *(const uint16_t *)at;
}

static inline void rio_set_sample(const ridge_array *page, int64_t pixel, int64_t channel,
                                  unsigned value) {
    void *at = (char *)page->data + pixel * page->strides[1] + channel * page->strides[2];
    if (page->type == RIDGE_U8)
        *(uint8_t *)at = (uint8_t)value;
    else
        *(uint16_t *)at = (uint16_t)value;
}

static inline unsigned rio_largest_sample(ridge_type type) {
    return type == RIDGE_U8 ? UINT8_MAX : UINT16_MAX;
}

/* ---- Colours (colour.c), all on u8 or u16. Channels after the colours are kept -------------- */

bool rio_cmyk_to_rgb(rio_place place, rio_array *image);

/* In place, to sRGB. `is_signed` tells TIFF's CIELab from its ICCLab. */
void rio_lab_to_rgb(const ridge_array *page, bool is_signed);

/* Makes a copy with straight alpha, which then spans the whole type. */
bool rio_unpremultiply(rio_place place, const ridge_array *image, const rio_metadata *metadata,
                       rio_array *straight);

/* ---- Formats -------------------------------------------------------------------------------- */

rio_reader rio_read_webp;

/* As rio_writer. */
typedef bool rio_encoder(rio_place place, FILE *file, const ridge_array *image,
                         const rio_metadata *metadata);

rio_encoder rio_encode_jpeg, rio_encode_png, rio_encode_tiff, rio_encode_webp;

#endif
