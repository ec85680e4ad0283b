/* PNG, through libpng. Samples are taken as stored: no gamma, colour profile or sBIT. */
#include "io/internal.h"

#include <png.h>
#include <string.h>
#include <zlib.h>

typedef struct png_source {
    const rio_input *input;
    size_t offset;
} png_source;

static void ignore_warning(png_structp png, const char *message) {
    (void)png;
    (void)message;
}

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

static bool decode(png_structp png, png_infop info, png_source *source, rio_array *image) {
    png_set_read_fn(png, source, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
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
    image->has_alpha = png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA;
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

bool rio_read_png(rio_input *input, rio_array *image) {
    png_source source = {input, 0};
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &source, fail_to_decode, ignore_warning);
    png_infop info = png_create_info_struct(png);
    const bool decoded =
        info ? try_to_decode(png, info, &source, image) : RIO_FAIL(input->place, "out of memory");
    png_destroy_read_struct(&png, &info, NULL);
    return decoded;
}

static void fail_to_encode(png_structp png, const char *message) {
    const rio_place *place = png_get_error_ptr(png);
    FILE *file = png_get_io_ptr(png);
    if (file && ferror(file))
        rio_write_failed(*place);
    else
        rio_set_error(*place, "cannot encode the PNG: %s", message);
    png_longjmp(png, 1);
}

static void encode(png_structp png, png_infop info, FILE *file, const ridge_array *image) {
    static const int color_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)image->shape[1], (png_uint_32)image->shape[0],
                 image->type == RIDGE_U16 ? 16 : 8, color_types[rio_channels(image) - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    /* Compressing takes longer than filtering, so try one predictor and search for no matches. */
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_level(png, Z_BEST_SPEED);
    png_set_compression_strategy(png, Z_RLE);
    png_write_info(png, info);
    png_set_swap(png);
    for (int64_t row = 0; row < image->shape[0]; row++)
        png_write_row(png, rio_row(image, row));
    png_write_end(png, NULL);
}

static bool try_to_encode(png_structp png, png_infop info, FILE *file, const ridge_array *image) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    encode(png, info, file, image);
    return true;
}

bool rio_write_png(rio_place place, FILE *file, const ridge_array *array, bool has_alpha) {
    (void)has_alpha; /* PNG has no other use for a second or fourth channel. */
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, &place, fail_to_encode, ignore_warning);
    png_infop info = png_create_info_struct(png);
    const bool encoded =
        info ? try_to_encode(png, info, file, array) : RIO_FAIL(place, "out of memory");
    png_destroy_write_struct(&png, &info);
    return encoded;
}
