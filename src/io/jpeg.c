/* JPEG, through libjpeg-turbo. */
#include "io/internal.h"

#include <jpeglib.h>
#include <setjmp.h>
#include <string.h>

#include <jerror.h>

enum { QUALITY = 95 };

typedef struct jpeg_errors {
    struct jpeg_error_mgr manager; /* First, so that libjpeg's pointer to it leads here. */
    rio_place place;
    jmp_buf escape;
} jpeg_errors;

static void fail(j_common_ptr codec) {
    jpeg_errors *errors = (jpeg_errors *)codec->err;
    char message[JMSG_LENGTH_MAX];
    if (codec->err->msg_code == JERR_FILE_WRITE) {
        rio_write_failed(errors->place);
    } else {
        codec->err->format_message(codec, message);
        if (codec->is_decompressor)
            rio_set_error(errors->place, "cannot decode the JPEG: %s; copy or save the file again",
                          codec->err->msg_code == JWRN_JPEG_EOF ? "it is truncated" : message);
        else
            rio_set_error(errors->place, "cannot encode the JPEG: %s", message);
    }
    longjmp(errors->escape, 1);
}

/* After most warnings libjpeg makes up the missing pixels. These few leave the image whole. */
static void fail_on_damage(j_common_ptr codec, int level) {
    const int code = codec->err->msg_code;
    const bool padded_header = code == JWRN_EXTRANEOUS_DATA && codec->is_decompressor &&
                               !((j_decompress_ptr)codec)->input_scan_number;
    if (level < 0 && !padded_header && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL)
        fail(codec);
}

static struct jpeg_error_mgr *prepare_errors(jpeg_errors *errors, rio_place place) {
    jpeg_std_error(&errors->manager);
    errors->manager.error_exit = fail;
    errors->manager.emit_message = fail_on_damage;
    errors->place = place;
    return &errors->manager;
}

static uint32_t exif_integer(const JOCTET *bytes, int size, bool big_endian) {
    uint32_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

/* EXIF data is a TIFF header and directory. Returns 0 if there is no orientation in it. */
static unsigned exif_orientation(jpeg_saved_marker_ptr marker) {
    enum { PREFIX_BYTES = 6, HEADER_BYTES = 8, ENTRY_BYTES = 12, ORIENTATION_TAG = 0x112 };
    if (marker->data_length < PREFIX_BYTES + HEADER_BYTES ||
        memcmp(marker->data, "Exif\0", PREFIX_BYTES) != 0)
        return 0;
    const JOCTET *tiff = marker->data + PREFIX_BYTES;
    const uint64_t size = marker->data_length - PREFIX_BYTES;
    const bool big_endian = tiff[0] == 'M';
    const uint64_t directory = exif_integer(tiff + 4, 4, big_endian);
    for (uint64_t i = 0, at = directory + 2;
         at + ENTRY_BYTES <= size && i < exif_integer(tiff + directory, 2, big_endian);
         i++, at += ENTRY_BYTES)
        if (exif_integer(tiff + at, 2, big_endian) == ORIENTATION_TAG)
            return exif_integer(tiff + at + 8, 2, big_endian);
    return 0;
}

static bool decode(j_decompress_ptr codec, const rio_input *input, rio_array *image) {
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, input->bytes.data, input->bytes.size);
    jpeg_save_markers(codec, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(codec, TRUE);
    for (jpeg_saved_marker_ptr marker = codec->marker_list; marker; marker = marker->next)
        rio_note_orientation(image, exif_orientation(marker));
    if (codec->out_color_space != JCS_GRAYSCALE && codec->out_color_space != JCS_RGB)
        return RIO_FAIL(input->place,
                        "the JPEG is neither grey nor RGB (perhaps CMYK); convert it");
    const int64_t rows = codec->image_height, columns = codec->image_width;
    /* Huffman coding spends at least a bit on each block of 8 x 8; arithmetic coding need not. */
    if (!codec->arith_code)
        RIO_TRY(rio_check_promise(input, rows, columns, (double)(rows * columns) / 64 / 8));
    RIO_TRY(
        rio_allocate_image(input->place, RIDGE_U8, rows, columns, codec->num_components, image));
    jpeg_start_decompress(codec);
    while (codec->output_scanline < codec->output_height)
        jpeg_read_scanlines(codec, &(JSAMPROW){rio_row(&image->view, codec->output_scanline)}, 1);
    jpeg_finish_decompress(codec);
    return true;
}

static bool try_to_decode(j_decompress_ptr codec, const rio_input *input, rio_array *image) {
    if (setjmp(((jpeg_errors *)codec->err)->escape))
        return false;
    return decode(codec, input, image);
}

bool rio_read_jpeg(rio_input *input, rio_array *image) {
    jpeg_errors errors;
    struct jpeg_decompress_struct codec = {.err = prepare_errors(&errors, input->place)};
    const bool decoded = try_to_decode(&codec, input, image);
    jpeg_destroy_decompress(&codec);
    return decoded;
}

static void encode(j_compress_ptr codec, FILE *file, const ridge_array *image) {
    jpeg_create_compress(codec);
    jpeg_stdio_dest(codec, file);
    codec->image_height = (JDIMENSION)image->shape[0];
    codec->image_width = (JDIMENSION)image->shape[1];
    codec->input_components = (int)rio_channels(image);
    codec->in_color_space = codec->input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, QUALITY, TRUE);
    /* Subsampling the colours would blur what the user has just filtered. */
    codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(codec, TRUE);
    while (codec->next_scanline < codec->image_height)
        jpeg_write_scanlines(codec, &(JSAMPROW){rio_row(image, codec->next_scanline)}, 1);
    jpeg_finish_compress(codec);
}

static bool try_to_encode(j_compress_ptr codec, FILE *file, const ridge_array *image) {
    if (setjmp(((jpeg_errors *)codec->err)->escape))
        return false;
    encode(codec, file, image);
    return true;
}

bool rio_write_jpeg(rio_place place, FILE *file, const ridge_array *array, bool has_alpha) {
    (void)has_alpha;
    jpeg_errors errors;
    struct jpeg_compress_struct codec = {.err = prepare_errors(&errors, place)};
    const bool encoded = try_to_encode(&codec, file, array);
    jpeg_destroy_compress(&codec);
    return encoded;
}
