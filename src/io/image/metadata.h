/* What an image file says about its samples, in a form that any format's writer can take. */
#ifndef RIDGE_IO_IMAGE_METADATA_H
#define RIDGE_IO_IMAGE_METADATA_H

#include "ridgeline.h"

#include <stdbool.h>

typedef enum rio_colours { RIO_COLOURS_UNKNOWN, RIO_GREY, RIO_RGB, RIO_CMYK } rio_colours;

/* Of the last channel. */
typedef enum rio_alpha { RIO_NO_ALPHA, RIO_STRAIGHT_ALPHA, RIO_PREMULTIPLIED_ALPHA } rio_alpha;

/* Zeroed, it says nothing, as for a .npy. */
typedef struct rio_metadata {
    rio_colours colours;
    rio_alpha alpha;
    int orientation; /* 2 to 8 as in TIFF and EXIF, or 0 if the image is shown as it is stored. */
    /* The span of possible values, if the file declares a depth or its type was widened; else 0. */
    double range;
    bool has_sbit;          /* That depth is from PNG's sBIT, over samples that were not scaled. */
    bool has_default_image; /* The first page is an APNG's still image, outside the animation. */
    bool is_planar;         /* Asks a writer to put each channel by itself, if its format can. */
    uint32_t plays;         /* Of an animation; 0 is for ever. */
    int64_t page_count;     /* 0 unless it is from an image format. */
    struct rio_page *pages;
} rio_metadata;

void rio_free_metadata(rio_metadata *metadata);

/* A view of the image as it is shown. `row_axis` is followed by the axis of columns. */
ridge_array rio_orient(const ridge_array *image, int row_axis, int orientation);

/* Makes the metadata fit that view. A georeference is dropped. */
void rio_forget_orientation(rio_metadata *metadata);

bool rio_is_georeferenced(const rio_metadata *metadata);

/* Makes the metadata fit an image whose first pixel lies at this row and column of the old one. */
void rio_move_origin(rio_metadata *metadata, int64_t row, int64_t column);

/* Drops the descriptions that may spell out the old image's size and type. */
void rio_forget_layout(rio_metadata *metadata);

/* Drops those that may count the old pages too. */
void rio_forget_page_count(rio_metadata *metadata);

/* Drops what holds only for the old values: their depth, scale and mark for missing data. */
void rio_forget_values(rio_metadata *metadata);

/* False only if both have a colour profile, and those differ. */
bool rio_same_profile(const rio_metadata *a, const rio_metadata *b);

/* Whether no sample of a u16, i16 or i32 image, alpha aside, is further from 0 than `limit`. */
bool rio_samples_fit(const ridge_array *image, bool has_alpha, double limit);

/* The alpha that is opaque, if the declared depth applies to alpha too; else 0. */
double rio_declared_opaque(const ridge_array *image, const rio_metadata *metadata);

#endif
