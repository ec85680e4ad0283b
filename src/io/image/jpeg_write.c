/* Writing JPEG, through libjpeg-turbo. */
#include "io/image/jpeg_errors.h"

#include <math.h>
#include <string.h>

enum { QUALITY = 95 };

static void fail(j_common_ptr codec) {
    rio_jpeg_errors *errors = (rio_jpeg_errors *)codec->err;
    char message[JMSG_LENGTH_MAX];
    if (codec->err->msg_code == JERR_FILE_WRITE) {
        rio_write_failed(errors->place);
    } else {
        codec->err->format_message(codec, message);
        rio_set_error(errors->place, "cannot encode the JPEG: %s", message);
    }
    longjmp(errors->escape, 1);
}

/* JFIF's densities are whole numbers, and 118.11 to the centimetre is 300 to the inch. */
static void set_density(j_compress_ptr codec, rio_resolution resolution) {
    const bool is_whole =
        resolution.across == floor(resolution.across) && resolution.down == floor(resolution.down);
    const bool to_inches = resolution.unit == RIO_CENTIMETRE && !is_whole;
    const double scale = to_inches ? 2.54 : 1;
    const double across = round(resolution.across * scale), down = round(resolution.down * scale);
    if (fmin(across, down) < 1 || fmax(across, down) > UINT16_MAX)
        return;
    codec->density_unit = (UINT8)((to_inches ? RIO_INCH : resolution.unit) - RIO_UNITLESS);
    codec->X_density = (UINT16)across;
    codec->Y_density = (UINT16)down;
}

static void write_markers(j_compress_ptr codec, int orientation, const rio_page *page) {
    enum { MAX_PROFILE_BYTES = 255 * 65519 }; /* Markers, and the bytes in each. */
    const bool has_density = codec->write_JFIF_header && codec->density_unit;
    const rio_exif exif =
        rio_make_exif(orientation, has_density ? (rio_resolution){0} : page->resolution);
    if (exif.size) {
        JOCTET marker[sizeof RIO_EXIF_PREFIX + sizeof exif.bytes] = RIO_EXIF_PREFIX;
        memcpy(marker + sizeof RIO_EXIF_PREFIX, exif.bytes, exif.size);
        jpeg_write_marker(codec, JPEG_APP0 + 1, marker, sizeof RIO_EXIF_PREFIX + exif.size);
    }
    const rio_buffer *profile = &page->tags[RIO_TAG_ICC];
    if (profile->size && profile->size <= MAX_PROFILE_BYTES)
        jpeg_write_icc_profile(codec, profile->data, profile->size);
}

static void write_rows(j_compress_ptr codec, const ridge_array *page) {
    const JDIMENSION samples = codec->image_width * codec->input_components;
    JSAMPARRAY inverted = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, samples, 1);
    while (codec->next_scanline < codec->image_height) {
        JSAMPROW row = rio_row(page, codec->next_scanline);
        if (codec->in_color_space == JCS_CMYK) { /* Stored as Adobe does, with 0 for full ink. */
            for (JDIMENSION i = 0; i < samples; i++)
                inverted[0][i] = (JSAMPLE)~row[i];
            row = inverted[0];
        }
        jpeg_write_scanlines(codec, &row, 1);
    }
}

static void encode(j_compress_ptr codec, FILE *file, const ridge_array *image,
                   const rio_metadata *metadata) {
    static const J_COLOR_SPACE spaces[] = {
        [RIO_GREY] = JCS_GRAYSCALE, [RIO_RGB] = JCS_RGB, [RIO_CMYK] = JCS_CMYK};
    const ridge_array pixels = rio_page_view(image, 0);
    const int64_t channels = pixels.shape[2];
    const rio_colours colours = channels == 1 ? RIO_GREY : channels == 3 ? RIO_RGB : RIO_CMYK;
    const rio_page page = rio_page_to_write(metadata, 0, colours);
    jpeg_create_compress(codec);
    jpeg_stdio_dest(codec, file);
    codec->image_height = (JDIMENSION)pixels.shape[0];
    codec->image_width = (JDIMENSION)pixels.shape[1];
    codec->input_components = (int)channels;
    codec->in_color_space = spaces[colours];
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, QUALITY, TRUE);
    /* Subsampling the colours would blur what the user has just filtered. */
    codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
    set_density(codec, page.resolution);
    jpeg_start_compress(codec, TRUE);
    write_markers(codec, metadata->orientation, &page);
    write_rows(codec, &pixels);
    jpeg_finish_compress(codec);
}

static bool try_to_encode(j_compress_ptr codec, FILE *file, const ridge_array *image,
                          const rio_metadata *metadata) {
    if (setjmp(((rio_jpeg_errors *)codec->err)->escape))
        return false;
    encode(codec, file, image, metadata);
    return true;
}

bool rio_encode_jpeg(rio_place place, FILE *file, const ridge_array *image,
                     const rio_metadata *metadata) {
    rio_jpeg_errors errors = {.place = place};
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors.manager)};
    errors.manager.error_exit = fail;
    const bool encoded = try_to_encode(&codec, file, image, metadata);
    jpeg_destroy_compress(&codec);
    return encoded;
}
