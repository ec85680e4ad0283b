/* Reading one page of a TIFF. Strips and tiles are both treated as blocks. */
#include "io/image/tiff_parts.h"

#include <math.h>
#include <stdlib.h>

typedef struct tiff_page {
    const rio_input *input;
    rio_tiff_stream *stream;
    TIFF *tiff;
    uint32_t rows, columns, block_rows, block_columns;
    uint16_t channels, bits, sample_format, photometric, compression;
    uint16_t planes; /* 1 if the channels are interleaved. */
    bool is_tiled;
    unsigned char fill[8]; /* The sample that stands in a block that the file leaves out. */
} tiff_page;

static bool fail_to_decode(const tiff_page *page) {
    return rio_tiff_failed(page->input->place, page->stream);
}

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static bool read_tags(tiff_page *page) {
    page->rows = rio_tiff_long(page->tiff, TIFFTAG_IMAGELENGTH, 0);
    page->columns = rio_tiff_long(page->tiff, TIFFTAG_IMAGEWIDTH, 0);
    page->channels = rio_tiff_short(page->tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    page->bits = rio_tiff_short(page->tiff, TIFFTAG_BITSPERSAMPLE, 1);
    page->sample_format = rio_tiff_short(page->tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    page->photometric = rio_tiff_short(page->tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    page->compression = rio_tiff_short(page->tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    const bool is_planar =
        rio_tiff_short(page->tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
    page->planes = is_planar ? page->channels : 1;
    page->is_tiled = TIFFIsTiled(page->tiff);
    if (page->is_tiled) {
        page->block_rows = rio_tiff_long(page->tiff, TIFFTAG_TILELENGTH, 0);
        page->block_columns = rio_tiff_long(page->tiff, TIFFTAG_TILEWIDTH, 0);
    } else {
        page->block_rows =
            smaller(rio_tiff_long(page->tiff, TIFFTAG_ROWSPERSTRIP, UINT32_MAX), page->rows);
        page->block_columns = page->columns;
    }
    if (page->photometric == PHOTOMETRIC_YCBCR && page->compression == COMPRESSION_JPEG &&
        !is_planar && TIFFSetField(page->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        page->photometric = PHOTOMETRIC_RGB;
    return (page->rows && page->columns && page->channels && page->block_rows &&
            page->block_columns && !page->stream->hit_end) ||
           fail_to_decode(page);
}

/* The type that holds a sample, or 0. Halves are held as their bits. */
static ridge_type sample_type(const tiff_page *page) {
    static const struct {
        uint16_t format, fewest_bits, most_bits;
        ridge_type type;
    } types[] = {
        {SAMPLEFORMAT_UINT, 1, 8, RIDGE_U8},      {SAMPLEFORMAT_UINT, 9, 16, RIDGE_U16},
        {SAMPLEFORMAT_UINT, 32, 32, RIDGE_U32},   {SAMPLEFORMAT_UINT, 64, 64, RIDGE_U64},
        {SAMPLEFORMAT_INT, 8, 8, RIDGE_I8},       {SAMPLEFORMAT_INT, 16, 16, RIDGE_I16},
        {SAMPLEFORMAT_INT, 32, 32, RIDGE_I32},    {SAMPLEFORMAT_INT, 64, 64, RIDGE_I64},
        {SAMPLEFORMAT_IEEEFP, 16, 16, RIDGE_U16}, {SAMPLEFORMAT_IEEEFP, 32, 32, RIDGE_F32},
        {SAMPLEFORMAT_IEEEFP, 64, 64, RIDGE_F64},
    };
    for (size_t i = 0; i < RIO_COUNT(types); i++)
        if (page->sample_format == types[i].format && page->bits >= types[i].fewest_bits &&
            page->bits <= types[i].most_bits)
            return types[i].type;
    return 0;
}

static bool has_known_colours(const tiff_page *page) {
    const bool is_unsigned = page->sample_format == SAMPLEFORMAT_UINT;
    const bool is_8_or_16 = page->bits == 8 || page->bits == 16;
    switch (page->photometric) {
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_RGB:
        return true;
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_PALETTE:
        return is_unsigned && page->bits <= 16;
    case PHOTOMETRIC_SEPARATED:
        return is_unsigned && is_8_or_16 && page->channels >= 4 &&
               rio_tiff_short(page->tiff, TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
        return is_unsigned && is_8_or_16 && page->channels >= 3;
    default:
        return false;
    }
}

static bool check_supported(const tiff_page *page) {
    const rio_place place = page->input->place;
    if (!sample_type(page))
        return RIO_FAIL(place,
                        "TIFF samples of %u bits in format %u are not supported; save "
                        "integers or real floats of 8, 16, 32 or 64 bits",
                        page->bits, page->sample_format);
    if (!has_known_colours(page))
        return RIO_FAIL(place,
                        "the TIFF's colours (photometric interpretation %u) are not supported; "
                        "convert it to grey or RGB",
                        page->photometric);
    if (!TIFFIsCODECConfigured(page->compression))
        return RIO_FAIL(place, "this libtiff lacks compression %u; save the file with another",
                        page->compression);
    if (rio_tiff_long(page->tiff, TIFFTAG_IMAGEDEPTH, 1) > 1)
        return RIO_FAIL(place, "the TIFF is a volume; save one slice, or save it as .npy");
    return true;
}

static double max_compression_ratio(const tiff_page *page) {
    switch (page->compression) {
    case COMPRESSION_NONE:
        return 1;
    case COMPRESSION_PACKBITS:
        return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return RIO_DEFLATE_MAX_RATIO;
    case COMPRESSION_LZW:
        return 4096; /* A code is longer than a byte, and stands for fewer than this. */
    default:
        return INFINITY;
    }
}

static int64_t block_row_bytes(const tiff_page *page) {
    return ((int64_t)page->block_columns * (page->channels / page->planes) * page->bits + 7) / 8;
}

/* A sparse file, as GDAL writes one, gives no bytes to a block that holds no data. */
static bool check_size(tiff_page *page, bool *is_sparse) {
    rio_tiff_stream *stream = page->stream;
    const uint32_t blocks =
        page->is_tiled ? TIFFNumberOfTiles(page->tiff) : TIFFNumberOfStrips(page->tiff);
    RIO_TRY(rio_check_promise(page->input, page->rows, page->columns, blocks));
    uint32_t stored = 0;
    for (uint32_t block = 0; block < blocks; block++) {
        const uint64_t offset = TIFFGetStrileOffset(page->tiff, block);
        const uint64_t length = TIFFGetStrileByteCount(page->tiff, block);
        stream->hit_end |= offset > stream->size || length > stream->size - offset;
        if (length ? !offset : stream->lacks_blocks)
            return fail_to_decode(page);
        stored += length > 0;
    }
    *is_sparse = stored < blocks;
    const double pixels =
        fmax((double)page->rows * page->columns, (double)page->block_rows * page->block_columns);
    /* Each plane's last strip may be short. */
    const double whole_blocks = (double)stored - (page->is_tiled ? 0 : page->planes);
    const double bytes = *is_sparse
                             ? (double)block_row_bytes(page) * page->block_rows * whole_blocks
                             : pixels * page->channels * page->bits / 8;
    RIO_TRY(rio_check_promise(page->input, page->rows, page->columns,
                              bytes / max_compression_ratio(page)));
    return (blocks && !stream->hit_end) || fail_to_decode(page);
}

/* GDAL's value for missing data, or else zero. */
static void choose_fill(tiff_page *page, const char *nodata) {
    double value;
    if (!nodata || page->bits % 8 || rio_parse_double(nodata, strlen(nodata), &value))
        return;
    const size_t size = page->bits / 8;
    if (page->sample_format != SAMPLEFORMAT_IEEEFP && value >= -0x1p63 && value < 0x1p63)
        memcpy(page->fill, &(int64_t){(int64_t)value}, size);
    else if (sample_type(page) == RIDGE_F32)
        memcpy(page->fill, &(float){(float)value}, size);
    else if (sample_type(page) == RIDGE_F64)
        memcpy(page->fill, &value, size);
}

/* Packed samples begin at each byte's highest bit. */
static void unpack_row(const unsigned char *source, int64_t count, int bits, void *target) {
    uint32_t window = 0;
    int held = 0;
    for (int64_t i = 0; i < count; i++) {
        for (; held < bits; held += 8)
            window = window << 8 | *source++;
        held -= bits;
        const uint32_t value = window >> held & ((1U << bits) - 1);
        if (bits < 8)
            ((uint8_t *)target)[i] = (uint8_t)value;
        else
            ((uint16_t *)target)[i] = (uint16_t)value;
    }
}

static void fill_row(const tiff_page *page, int64_t count, int64_t size, unsigned char *target) {
    for (int64_t i = 0; i < count * size; i++)
        target[i] = page->fill[i & (size - 1)];
}

static bool read_block(tiff_page *page, uint16_t plane, int64_t top, int64_t left,
                       unsigned char *block, const ridge_array *image) {
    TIFF *tiff = page->tiff;
    const int64_t rows = smaller(page->block_rows, page->rows - top);
    const int64_t columns = smaller(page->block_columns, page->columns - left);
    const int64_t row_bytes = block_row_bytes(page);
    const int64_t bytes = row_bytes * (page->is_tiled ? page->block_rows : rows);
    const uint32_t index = page->is_tiled ? TIFFComputeTile(tiff, left, top, 0, plane)
                                          : TIFFComputeStrip(tiff, top, plane);
    const bool is_empty = !TIFFGetStrileByteCount(tiff, index);
    if (!is_empty && ((page->is_tiled ? TIFFReadEncodedTile
                                      : TIFFReadEncodedStrip)(tiff, index, block, bytes) != bytes ||
                      page->stream->message[0]))
        return fail_to_decode(page);
    const int64_t samples = columns * (page->channels / page->planes);
    for (int64_t row = 0; row < rows; row++) {
        unsigned char *target =
            rio_row(image, top + row) + left * image->strides[1] + plane * image->strides[2];
        if (is_empty)
            fill_row(page, samples, ridge_type_size(image->type), target);
        else if (page->bits % 8)
            unpack_row(block + row * row_bytes, samples, page->bits, target);
        else
            memcpy(target, block + row * row_bytes, (size_t)(samples * page->bits / 8));
    }
    return true;
}

static bool read_samples(tiff_page *page, rio_array *image) {
    const rio_place place = page->input->place;
    ridge_array *view = &image->view;
    RIO_TRY(rio_allocate_image(place, sample_type(page), page->rows, page->columns, page->channels,
                               image));
    if (page->planes > 1) {
        view->strides[1] = ridge_type_size(view->type);
        view->strides[0] = view->strides[1] * page->columns;
        view->strides[2] = view->strides[0] * page->rows;
    }
    rio_buffer block;
    RIO_TRY(rio_allocate(place, (double)block_row_bytes(page) * page->block_rows, &block));
    page->stream->message[0] = '\0'; /* libtiff has recovered from any error in the tags. */
    page->stream->is_decoding = true;
    bool done = true;
    for (uint16_t plane = 0; plane < page->planes && done; plane++)
        for (int64_t top = 0; top < page->rows && done; top += page->block_rows)
            for (int64_t left = 0; left < page->columns && done; left += page->block_columns)
                done = read_block(page, plane, top, left, block.data, view);
    page->stream->is_decoding = false;
    rio_free_buffer(&block);
    return done;
}

static unsigned rescale(unsigned level, unsigned from, unsigned to) {
    return (level * to + from / 2) / from;
}

/* Makes 0 black, and spreads fewer than 8 bits over 0 to 255 as PNG does. */
static void normalise_levels(const tiff_page *page, const ridge_array *image) {
    const bool inverted = page->photometric == PHOTOMETRIC_MINISWHITE;
    if (!inverted && page->bits >= 8)
        return;
    const ridge_array levels = rio_page_view(image, 0);
    const unsigned white = (1U << page->bits) - 1;
    for (int64_t pixel = 0; pixel < levels.shape[0] * levels.shape[1]; pixel++)
        for (int channel = 0; channel < page->channels; channel++) {
            const unsigned stored = rio_get_sample(&levels, pixel, channel);
            const unsigned level = inverted && !channel ? white - stored : stored;
            rio_set_sample(&levels, pixel, channel,
                           page->bits < 8 ? rescale(level, white, UINT8_MAX) : level);
        }
}

static bool expand_palette(const tiff_page *page, rio_array *image) {
    const uint16_t *palette[3];
    if (!TIFFGetField(page->tiff, TIFFTAG_COLORMAP, &palette[0], &palette[1], &palette[2]))
        return fail_to_decode(page);
    /* Entries have 16 bits, but most hold an 8-bit colour times 256 or 257. */
    bool is_deep = page->channels > 1 && page->bits > 8;
    for (int channel = 0; channel < 3; channel++)
        for (int entry = 0; entry < 1 << page->bits; entry++)
            is_deep |= palette[channel][entry] % 256 && palette[channel][entry] % 257;
    rio_array expanded = {0};
    RIO_TRY(rio_allocate_image(page->input->place, is_deep ? RIDGE_U16 : RIDGE_U8, page->rows,
                               page->columns, page->channels + 2, &expanded));
    const ridge_array stored = rio_page_view(&image->view, 0), colours = expanded.view;
    for (int64_t pixel = 0; pixel < stored.shape[0] * stored.shape[1]; pixel++) {
        const unsigned index = rio_get_sample(&stored, pixel, 0);
        for (int channel = 0; channel < 3; channel++)
            rio_set_sample(&colours, pixel, channel, palette[channel][index] >> (is_deep ? 0 : 8));
        for (int extra = 1; extra < page->channels; extra++)
            rio_set_sample(&colours, pixel, extra + 2,
                           rescale(rio_get_sample(&stored, pixel, extra), (1U << page->bits) - 1,
                                   rio_largest_sample(colours.type)));
    }
    rio_replace_samples(image, &expanded);
    return true;
}

static rio_alpha read_alpha(const tiff_page *page) {
    uint16_t count;
    const uint16_t *meanings;
    if (page->channels == 1 || !TIFFGetField(page->tiff, TIFFTAG_EXTRASAMPLES, &count, &meanings) ||
        !count || meanings[count - 1] == EXTRASAMPLE_UNSPECIFIED)
        return RIO_NO_ALPHA;
    return meanings[count - 1] == EXTRASAMPLE_ASSOCALPHA ? RIO_PREMULTIPLIED_ALPHA
                                                         : RIO_STRAIGHT_ALPHA;
}

/* Some programs put the largest value that occurs in MaxSampleValue, so only 2^n - 1 is a depth. */
static double declared_range(const tiff_page *page, const rio_array *image) {
    if (page->sample_format != SAMPLEFORMAT_UINT || image->view.type != RIDGE_U16)
        return 0;
    const unsigned largest = rio_tiff_short(page->tiff, TIFFTAG_MAXSAMPLEVALUE, 0);
    if (largest && !(largest & (largest + 1)) && largest < 1U << page->bits &&
        rio_samples_fit(&image->view, image->metadata.alpha, largest))
        return largest;
    return page->bits < 16 ? (1 << page->bits) - 1 : 0;
}

static bool read_metadata(tiff_page *page, rio_metadata *metadata) {
    RIO_TRY(rio_add_pages(page->input->place, metadata, 1) &&
            rio_read_tiff_tags(page->input->place, page->tiff, metadata->pages));
    const int orientation = rio_tiff_short(page->tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    metadata->orientation = orientation >= 2 && orientation <= 8 ? orientation : 0;
    metadata->alpha = read_alpha(page);
    metadata->colours = page->photometric == PHOTOMETRIC_SEPARATED    ? RIO_CMYK
                        : page->photometric <= PHOTOMETRIC_MINISBLACK ? RIO_GREY
                                                                      : RIO_RGB;
    choose_fill(page, (const char *)metadata->pages->tags[RIO_TAG_GDAL_NODATA].data);
    return true;
}

static bool interpret_samples(const tiff_page *page, rio_array *image) {
    rio_metadata *metadata = &image->metadata;
    if (page->photometric == PHOTOMETRIC_PALETTE) {
        rio_forget_values(metadata);
        rio_drop_tag(metadata, RIO_TAG_DESCRIPTION);
        return expand_palette(page, image);
    }
    if (page->photometric == PHOTOMETRIC_CIELAB || page->photometric == PHOTOMETRIC_ICCLAB) {
        rio_lab_to_rgb(&image->view, page->photometric == PHOTOMETRIC_CIELAB);
        rio_drop_tag(metadata, RIO_TAG_ICC);
        rio_add_note(image->note, "Lab was converted to sRGB");
        return true;
    }
    const bool is_half = page->sample_format == SAMPLEFORMAT_IEEEFP && page->bits == 16;
    if (page->planes > 1 || page->bits % 8 || is_half)
        rio_forget_layout(metadata);
    if (is_half)
        return rio_widen_halves(page->input->place, image);
    normalise_levels(page, &image->view);
    metadata->range = declared_range(page, image);
    return true;
}

bool rio_read_tiff_page(const rio_input *input, rio_tiff_stream *stream, TIFF *tiff,
                        rio_array *image) {
    tiff_page page = {input, stream, tiff};
    bool is_sparse = false;
    RIO_TRY(read_tags(&page) && check_supported(&page) && check_size(&page, &is_sparse));
    RIO_TRY(read_metadata(&page, &image->metadata) && read_samples(&page, image));
    if (is_sparse)
        rio_add_note(image->note, "its empty tiles or strips were read as %s",
                     memcmp(page.fill, &(uint64_t){0}, sizeof page.fill) ? "the no-data value"
                                                                         : "0");
    return interpret_samples(&page, image);
}
