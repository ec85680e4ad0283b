/* Writing TIFF: uncompressed strips, which every program reads. */
#include "io/image/tiff_parts.h"

#include <math.h>
#include <stdlib.h>

enum { STRIP_BYTES = 1 << 20 };

static int sample_format(ridge_type type) {
    const char kind = ridge_type_name(type)[0];
    return kind == 'f' ? SAMPLEFORMAT_IEEEFP : kind == 'i' ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

static rio_colours colours_of(int64_t channels, const rio_metadata *metadata) {
    if (metadata->colours == RIO_CMYK)
        return RIO_CMYK;
    return channels == 3 || channels == 4 || (channels > 4 && metadata->colours == RIO_RGB)
               ? RIO_RGB
               : RIO_GREY;
}

static bool describe_channels(TIFF *tiff, int channels, rio_colours colours, rio_alpha alpha) {
    static const struct {
        int photometric, channels;
    } spaces[] = {[RIO_GREY] = {PHOTOMETRIC_MINISBLACK, 1},
                  [RIO_RGB] = {PHOTOMETRIC_RGB, 3},
                  [RIO_CMYK] = {PHOTOMETRIC_SEPARATED, 4}};
    static const uint16_t last_meanings[] = {[RIO_NO_ALPHA] = EXTRASAMPLE_UNSPECIFIED,
                                             [RIO_STRAIGHT_ALPHA] = EXTRASAMPLE_UNASSALPHA,
                                             [RIO_PREMULTIPLIED_ALPHA] = EXTRASAMPLE_ASSOCALPHA};
    const int extras = channels - spaces[colours].channels;
    RIO_TRY(TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, channels) &&
            TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, spaces[colours].photometric));
    if (!extras)
        return true;
    uint16_t *meanings = calloc((size_t)extras, sizeof *meanings);
    RIO_TRY(meanings);
    meanings[extras - 1] = last_meanings[alpha];
    const bool described = TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, extras, meanings);
    free(meanings);
    return described;
}

static bool write_samples(TIFF *tiff, const ridge_array *page) {
    const int64_t rows = page->shape[0], planes = rio_is_row_major(page) ? 1 : page->shape[2];
    const int64_t size = ridge_type_size(page->type);
    const int64_t row_bytes = page->shape[1] * page->shape[2] / planes * size;
    const int64_t strip_rows = (STRIP_BYTES + row_bytes - 1) / row_bytes;
    RIO_TRY(TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)rows) &&
            TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)page->shape[1]) &&
            TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, (int)size * 8) &&
            TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, sample_format(page->type)) &&
            TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
                         planes > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG) &&
            TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, (uint32_t)strip_rows));
    uint32_t strip = 0;
    for (int64_t plane = 0; plane < planes; plane++)
        for (int64_t row = 0; row < rows; row += strip_rows) {
            const int64_t bytes = (rows - row < strip_rows ? rows - row : strip_rows) * row_bytes;
            unsigned char *first = rio_row(page, row) + plane * page->strides[2];
            RIO_TRY(TIFFWriteRawStrip(tiff, strip++, first, bytes) == bytes);
        }
    return true;
}

static bool encode(TIFF *tiff, const ridge_array *image, const rio_metadata *metadata) {
    const int64_t channels = rio_channels(image);
    const rio_colours colours = colours_of(channels, metadata);
    const bool has_depth = image->type == RIDGE_U16 && metadata->range &&
                           rio_samples_fit(image, metadata->alpha, metadata->range);
    for (int64_t i = 0; i < rio_page_count(image); i++) {
        const ridge_array samples = rio_page_view(image, i);
        const rio_page page = rio_page_to_write(metadata, i, colours);
        RIO_TRY(describe_channels(tiff, (int)channels, colours, metadata->alpha));
        if (metadata->orientation)
            RIO_TRY(TIFFSetField(tiff, TIFFTAG_ORIENTATION, metadata->orientation));
        if (has_depth)
            RIO_TRY(TIFFSetField(tiff, TIFFTAG_MAXSAMPLEVALUE, (2 << ilogb(metadata->range)) - 1));
        RIO_TRY(rio_write_tiff_tags(tiff, &page) && write_samples(tiff, &samples) &&
                TIFFWriteDirectory(tiff));
    }
    return true;
}

/* Classic TIFF has 32-bit offsets. */
static bool needs_big_tiff(const ridge_array *image, const rio_metadata *metadata) {
    enum { DIRECTORY_BYTES = 1024, STRIP_LIST_BYTES = 1 << 24 };
    int64_t bytes = rio_element_count(image) * ridge_type_size(image->type) + STRIP_LIST_BYTES;
    for (int64_t i = 0; i < rio_page_count(image); i++) {
        const rio_page page =
            rio_page_to_write(metadata, i, colours_of(rio_channels(image), metadata));
        bytes += DIRECTORY_BYTES + 16 * rio_channels(image);
        for (rio_tag tag = 0; tag < RIO_TAG_COUNT; tag++)
            bytes += (int64_t)page.tags[tag].size;
    }
    return bytes > UINT32_MAX;
}

bool rio_encode_tiff(rio_place place, FILE *file, const ridge_array *image,
                     const rio_metadata *metadata) {
    rio_tiff_stream stream = {.file = file};
    TIFF *tiff = rio_open_tiff(&stream, needs_big_tiff(image, metadata) ? "w8" : "w");
    const bool encoded = tiff && encode(tiff, image, metadata);
    if (tiff)
        TIFFClose(tiff);
    if (stream.message[0])
        return RIO_FAIL(place, "cannot write: %s", stream.message);
    return encoded || rio_write_failed(place);
}
