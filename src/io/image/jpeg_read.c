/* Reading JPEG, through libjpeg-turbo. */
#include "io/image/jpeg_errors.h"

#include <stdlib.h>
#include <string.h>

typedef struct jpeg_reader {
    rio_jpeg_errors errors; /* First, so that libjpeg's pointer to it leads here. */
    const rio_input *input;
    rio_array *image;
    bool hit_end; /* libjpeg has since been reading an end marker of its own making. */
} jpeg_reader;

static void fail(j_common_ptr codec) {
    jpeg_reader *reader = (jpeg_reader *)codec->err;
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    rio_set_error(reader->errors.place, "cannot decode the JPEG: %s; copy or save the file again",
                  reader->hit_end ? "it is truncated" : message);
    longjmp(reader->errors.escape, 1);
}

/* Whether the bytes that were left over before a marker are padding. Damage also leaves bytes over,
 * since it ends a scan early, and so does a tail of zeros in place of lost data. But padding is one
 * value repeated, and none of it was decoded. */
static bool is_padding(j_decompress_ptr codec, const jpeg_reader *reader) {
    enum { LOOKAHEAD = 9 }; /* The bit reader's, which makes the count of bytes inexact. */
    const rio_buffer *file = &reader->input->bytes;
    const JOCTET *end = reader->hit_end ? file->data + file->size : codec->src->next_input_byte;
    const JOCTET *run = end - 1;
    while (run > file->data && run[-1] == *run)
        run--;
    return llabs(end - run - codec->err->msg_parm.i[0]) <= LOOKAHEAD;
}

/* After most warnings libjpeg makes up the missing pixels. These few leave the image whole. */
static void fail_on_damage(j_common_ptr common, int level) {
    j_decompress_ptr codec = (j_decompress_ptr)common;
    jpeg_reader *reader = (jpeg_reader *)codec->err;
    const int code = codec->err->msg_code;
    if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
        code == JWRN_BOGUS_ICC || (code == JWRN_EXTRANEOUS_DATA && !codec->input_scan_number))
        return;
    if (code == JWRN_JPEG_EOF) {
        reader->hit_end = true;
        /* Huffman decoding warns again if it needs more. Arithmetic decoding takes zeros. */
        if (codec->input_scan_number && !codec->arith_code)
            return;
    } else if (code == JWRN_EXTRANEOUS_DATA && is_padding(codec, reader)) {
        rio_add_note(reader->image->note, "stray bytes after the image's data were left out");
        return;
    }
    fail(common);
}

/* A file may have been cut just where a scan ends. */
static bool has_every_scan(j_decompress_ptr codec) {
    for (int component = 0; component < codec->num_components; component++) {
        RIO_TRY(codec->comp_info[component].quant_table);
        for (int i = 0; codec->progressive_mode && i < DCTSIZE2; i++)
            RIO_TRY(!codec->coef_bits[component][i]);
    }
    return true;
}

static bool read_metadata(j_decompress_ptr codec, rio_place place, rio_metadata *metadata) {
    RIO_TRY(rio_add_pages(place, metadata, 1));
    metadata->colours = codec->out_color_space == JCS_GRAYSCALE ? RIO_GREY
                        : codec->out_color_space == JCS_RGB     ? RIO_RGB
                                                                : RIO_CMYK;
    if (codec->density_unit || codec->X_density != codec->Y_density)
        rio_set_resolution(metadata->pages, codec->X_density, codec->Y_density,
                           RIO_UNITLESS + codec->density_unit);
    for (jpeg_saved_marker_ptr marker = codec->marker_list; marker; marker = marker->next)
        if (marker->marker == JPEG_APP0 + 1)
            rio_read_exif(marker->data, marker->data_length, metadata);
    JOCTET *profile;
    unsigned size;
    if (jpeg_read_icc_profile(codec, &profile, &size))
        metadata->pages->tags[RIO_TAG_ICC] = (rio_buffer){profile, size};
    return true;
}

static bool decode(j_decompress_ptr codec, jpeg_reader *reader) {
    const rio_input *input = reader->input;
    rio_array *image = reader->image;
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, input->bytes.data, input->bytes.size);
    jpeg_save_markers(codec, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_save_markers(codec, JPEG_APP0 + 2, UINT16_MAX);
    jpeg_read_header(codec, TRUE);
    if (codec->out_color_space == JCS_UNKNOWN)
        return RIO_FAIL(input->place, "the JPEG is not grey, RGB or CMYK; convert it");
    RIO_TRY(read_metadata(codec, input->place, &image->metadata));
    const int64_t rows = codec->image_height, columns = codec->image_width;
    /* Huffman coding spends at least a bit on each block of 8 x 8; arithmetic coding need not. */
    if (!codec->arith_code)
        RIO_TRY(rio_check_promise(input, rows, columns, (double)(rows * columns) / 64 / 8));
    RIO_TRY(
        rio_allocate_image(input->place, RIDGE_U8, rows, columns, codec->num_components, image));
    jpeg_start_decompress(codec); /* If there are several scans, this reads them all. */
    if (reader->hit_end && !has_every_scan(codec))
        fail((j_common_ptr)codec);
    while (codec->output_scanline < codec->output_height)
        jpeg_read_scanlines(codec, &(JSAMPROW){rio_row(&image->view, codec->output_scanline)}, 1);
    jpeg_finish_decompress(codec);
    if (reader->hit_end)
        rio_add_note(image->note, "the end marker is missing, but the image's data is whole");
    /* Adobe's programs store 0 for full ink, and all others follow them. */
    for (size_t i = 0; image->metadata.colours == RIO_CMYK && i < image->storage.size; i++)
        image->storage.data[i] ^= UINT8_MAX;
    return true;
}

static bool try_to_decode(j_decompress_ptr codec, jpeg_reader *reader) {
    if (setjmp(reader->errors.escape))
        return false;
    return decode(codec, reader);
}

bool rio_read_jpeg(rio_input *input, rio_array *image) {
    jpeg_reader reader = {.errors.place = input->place, .input = input, .image = image};
    struct jpeg_decompress_struct codec = {.err = jpeg_std_error(&reader.errors.manager)};
    codec.err->error_exit = fail;
    codec.err->emit_message = fail_on_damage;
    const bool decoded = try_to_decode(&codec, &reader);
    jpeg_destroy_decompress(&codec);
    return decoded;
}
