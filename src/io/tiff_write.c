/* Writing TIFF: uncompressed strips, which every program reads. */
#include "io/tiff_stream.h"

#include <stdlib.h>

enum { STRIP_BYTES = 1 << 20 };

/* Classic TIFF has 32-bit offsets. The margin is for the directory. */
static const int64_t classic_limit = UINT32_MAX - (1 << 24);

static int sample_format(ridge_type type) {
    const char kind = ridge_type_name(type)[0];
    return kind == 'f' ? SAMPLEFORMAT_IEEEFP : kind == 'i' ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

static bool describe_channels(TIFF *tiff, int channels, bool has_alpha) {
    const bool is_rgb = channels == 3 || channels == 4;
    const int extras = channels - (is_rgb ? 3 : 1);
    RIO_TRY(TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, channels));
    RIO_TRY(
        TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK));
    if (!extras)
        return true;
    uint16_t *meanings = calloc((size_t)extras, sizeof *meanings);
    RIO_TRY(meanings);
    meanings[extras - 1] = has_alpha ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED;
    const bool described = TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, extras, meanings);
    free(meanings);
    return described;
}

static bool encode(TIFF *tiff, const ridge_array *image, bool has_alpha) {
    const int64_t rows = image->shape[0], size = ridge_type_size(image->type);
    const int64_t row_bytes = image->shape[1] * rio_channels(image) * size;
    const int64_t strip_rows = (STRIP_BYTES + row_bytes - 1) / row_bytes;
    RIO_TRY(TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)rows) &&
            TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)image->shape[1]) &&
            TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, (int)size * 8) &&
            TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, sample_format(image->type)) &&
            TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
            TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, (uint32_t)strip_rows) &&
            describe_channels(tiff, (int)rio_channels(image), has_alpha));
    for (int64_t row = 0; row < rows; row += strip_rows) {
        const int64_t bytes = (rows - row < strip_rows ? rows - row : strip_rows) * row_bytes;
        RIO_TRY(TIFFWriteRawStrip(tiff, (uint32_t)(row / strip_rows), rio_row(image, row), bytes) ==
                bytes);
    }
    return TIFFWriteDirectory(tiff);
}

bool rio_write_tiff(rio_place place, FILE *file, const ridge_array *array, bool has_alpha) {
    rio_tiff_stream stream = {.file = file};
    const bool is_big = rio_element_count(array) * ridge_type_size(array->type) > classic_limit;
    TIFF *tiff = rio_open_tiff(&stream, is_big ? "w8" : "w");
    const bool encoded = tiff && encode(tiff, array, has_alpha);
    if (tiff)
        TIFFClose(tiff);
    if (stream.message[0])
        return RIO_FAIL(place, "cannot write: %s", stream.message);
    return encoded || rio_write_failed(place);
}
