/* Reading PNG, through libpng. Samples are taken as stored: no gamma, profile or sBIT is applied.
 */
#include "io/image/png_chunks.h"

#include <math.h>
#include <stdlib.h>

typedef struct png_source {
    const rio_input *input;
    size_t offset;
} png_source;

static void fail_to_decode(png_structp png, const char *message) {
    const png_source *source = png_get_error_ptr(png);
    rio_set_error(source->input->place,
                  "byte %zu: cannot decode the PNG: %s; copy or save the file again",
                  source->offset, message);
    png_longjmp(png, 1);
}

static void read_bytes(png_structp png, png_bytep target, size_t count) {
    png_source *source = png_get_io_ptr(png);
    const rio_buffer *bytes = &source->input->bytes;
    if (count > bytes->size - source->offset) {
        source->offset = bytes->size;
        png_error(png, "it is truncated");
    }
    memcpy(target, bytes->data + source->offset, count);
    source->offset += count;
}

static bool read_metadata(png_structp png, png_infop info, rio_place place,
                          rio_metadata *metadata) {
    RIO_TRY(rio_add_pages(place, metadata, 1));
    const int colour_type = png_get_color_type(png, info);
    metadata->colours = colour_type & PNG_COLOR_MASK_COLOR ? RIO_RGB : RIO_GREY;
    metadata->alpha = colour_type & PNG_COLOR_MASK_ALPHA ? RIO_STRAIGHT_ALPHA : RIO_NO_ALPHA;
    png_color_8p bits;
    if (png_get_bit_depth(png, info) == 16 && png_get_sBIT(png, info, &bits))
        metadata->range =
            exp2(fmax(bits->gray, fmax(bits->red, fmax(bits->green, bits->blue)))) - 1;
    png_uint_32 across, down, size;
    int unit, compression;
    if (png_get_pHYs(png, info, &across, &down, &unit)) {
        const bool is_metric = unit == PNG_RESOLUTION_METER;
        const double divisor = is_metric ? 100 : 1;
        rio_set_resolution(metadata->pages, across / divisor, down / divisor,
                           is_metric ? RIO_CENTIMETRE : RIO_UNITLESS);
    }
    png_charp name;
    png_bytep profile;
    return !png_get_iCCP(png, info, &name, &compression, &profile, &size) ||
           rio_keep_tag(place, metadata->pages, RIO_TAG_ICC, profile, size);
}

static bool decode(png_structp png, png_infop info, png_source *source, rio_array *image) {
    png_set_read_fn(png, source, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_read_info(png, info);
    const int64_t rows = png_get_image_height(png, info), columns = png_get_image_width(png, info);
    const double stored_bytes = (double)rows * (double)png_get_rowbytes(png, info);
    RIO_TRY(rio_check_promise(source->input, rows, columns, stored_bytes / RIO_DEFLATE_MAX_RATIO));

    png_set_expand(png); /* Palettes to RGB, 1 to 4 bits to 8, and tRNS to alpha. */
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const ridge_type type = png_get_bit_depth(png, info) == 16 ? RIDGE_U16 : RIDGE_U8;
    RIO_TRY(rio_allocate_image(source->input->place, type, rows, columns,
                               png_get_channels(png, info), image));
    RIO_TRY(read_metadata(png, info, source->input->place, &image->metadata));
    for (int pass = 0; pass < passes; pass++)
        for (int64_t row = 0; row < rows; row++)
            png_read_row(png, rio_row(&image->view, row), NULL);
    png_read_end(png, NULL);
    return true;
}

static bool try_to_decode(png_structp png, png_infop info, png_source *source, rio_array *image) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    return decode(png, info, source, image);
}

bool rio_decode_png(const rio_input *input, rio_array *image) {
    png_source source = {input, 0};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &source, fail_to_decode,
                                             rio_ignore_png_warning);
    png_infop info = png_create_info_struct(png);
    const bool decoded =
        info ? try_to_decode(png, info, &source, image) : RIO_FAIL(input->place, "out of memory");
    png_destroy_read_struct(&png, &info, NULL);
    return decoded;
}

static bool read_other_chunks(const rio_input *input, rio_metadata *metadata) {
    for (rio_png_chunk chunk = {0}; rio_next_png_chunk(&input->bytes, &chunk);) {
        if (rio_chunk_is(chunk, "eXIf"))
            rio_read_exif(chunk.data, chunk.size, metadata);
        for (size_t i = 0; i < RIO_COUNT(rio_png_colour_chunks); i++)
            if (rio_chunk_is(chunk, rio_png_colour_chunks[i]))
                RIO_TRY(rio_keep_tag(input->place, metadata->pages, (rio_tag)(RIO_TAG_GAMA + i),
                                     chunk.data, chunk.size));
    }
    return true;
}

/* The standard has samples scaled up to 16 bits, by a shift alone or so that white is 65535, and
 * sBIT gives the depth that they had. Many programs declare the depth and do not scale. Even a dark
 * image shows which it is, in the low bits that scaling fills. */
static void settle_range(rio_array *image) {
    rio_metadata *metadata = &image->metadata;
    const uint32_t white = (uint32_t)metadata->range, step = (UINT16_MAX + 1) / (white + 1);
    const bool fits = rio_samples_fit(&image->view, metadata->alpha, white);
    const int64_t channels = rio_channels(&image->view), count = rio_element_count(&image->view);
    const uint16_t *samples = image->view.data;
    if (rio_samples_fit(&image->view, metadata->alpha, 0)) { /* Black shows nothing. */
        metadata->range = 0;
        return;
    }
    bool is_shifted = true;
    for (int64_t pixel = 0; pixel < count && (fits || is_shifted); pixel += channels)
        for (int64_t i = pixel; i < pixel + channels - (metadata->alpha ? 1 : 0); i++) {
            is_shifted &= !(samples[i] & (step - 1));
            if (fits && abs((int)(samples[i] / step * UINT16_MAX / white) - samples[i]) > 1 &&
                samples[i] & (step - 1)) {
                metadata->has_sbit = true;
                return;
            }
        }
    metadata->range = is_shifted ? white * step : UINT16_MAX;
}

bool rio_read_png(rio_input *input, rio_array *image) {
    RIO_TRY(rio_decode_png(input, image) && read_other_chunks(input, &image->metadata) &&
            rio_read_apng_frames(input, image));
    if (image->metadata.range)
        settle_range(image);
    return true;
}
