/* Writing PNG, through libpng. A batch becomes an APNG of whole frames. */
#include "io/image/png_chunks.h"
#include "os/streams.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

typedef struct png_job {
    rio_place place;
    FILE *file;
    const ridge_array *image;
    const rio_metadata *metadata;
    /* An APNG's latest frame as a still PNG, and the count of the chunks that are numbered. */
    rl_memory_stream still;
    uint32_t sequence;
} png_job;

static void fail_to_encode(png_structp png, const char *message) {
    const png_job *job = png_get_error_ptr(png);
    if (ferror(job->file))
        rio_write_failed(job->place);
    else
        rio_set_error(job->place, "cannot encode the PNG: %s", message);
    png_longjmp(png, 1);
}

static void set_resolution(png_structp png, png_infop info, rio_resolution resolution) {
    static const double scales[] = {
        [RIO_UNITLESS] = 1000, [RIO_INCH] = 1 / 0.0254, [RIO_CENTIMETRE] = 100};
    const double across = round(resolution.across * scales[resolution.unit]);
    const double down = round(resolution.down * scales[resolution.unit]);
    const bool has_unit = resolution.unit > RIO_UNITLESS;
    if (fmin(across, down) >= 1 && fmax(across, down) <= PNG_UINT_31_MAX &&
        (has_unit || across != down))
        png_set_pHYs(png, info, (png_uint_32)across, (png_uint_32)down,
                     has_unit ? PNG_RESOLUTION_METER : PNG_RESOLUTION_UNKNOWN);
}

static void write_info(png_structp png, png_infop info, const png_job *job) {
    const rio_metadata *metadata = job->metadata;
    const rio_page page =
        rio_page_to_write(metadata, 0, rio_channels(job->image) > 2 ? RIO_RGB : RIO_GREY);
    const rio_buffer *profile = &page.tags[RIO_TAG_ICC];
    png_set_benign_errors(png, 1); /* A damaged profile is left out. */
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    if (profile->size)
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, profile->data,
                     (png_uint_32)profile->size);
    set_resolution(png, info, page.resolution);
    if (metadata->has_sbit && job->image->type == RIDGE_U16 &&
        rio_samples_fit(job->image, metadata->alpha, metadata->range)) {
        const png_byte bits = (png_byte)lrint(log2(metadata->range + 1));
        png_set_sBIT(png, info, &(png_color_8){bits, bits, bits, bits, .alpha = 16});
    }
    png_write_info(png, info);
    for (size_t i = 0; i < RIO_COUNT(rio_png_colour_chunks); i++) {
        const rio_buffer *tag = &page.tags[RIO_TAG_GAMA + i];
        if (tag->size)
            png_write_chunk(png, (png_const_bytep)rio_png_colour_chunks[i], tag->data, tag->size);
    }
    const rio_exif exif = rio_make_exif(metadata->orientation, (rio_resolution){0});
    if (exif.size)
        png_write_chunk(png, (png_const_bytep) "eXIf", exif.bytes, exif.size);
}

static void write_animation_control(png_structp png, const png_job *job) {
    png_byte data[8];
    png_save_uint_32(data,
                     (png_uint_32)(rio_page_count(job->image) - job->metadata->has_default_image));
    png_save_uint_32(data + 4, job->metadata->plays);
    png_write_chunk(png, (png_const_bytep) "acTL", data, sizeof data);
}

static void write_frame_control(png_structp png, png_job *job, int64_t index) {
    rio_page page = rio_page_to_write(job->metadata, index, RIO_RGB);
    for (; page.delay > UINT16_MAX; page.delay /= 10) /* WebP's milliseconds have 24 bits. */
        page.delay_divisor /= 10;
    png_byte data[RIO_PNG_FRAME_CONTROL_BYTES] = {0};
    png_save_uint_32(data, job->sequence++);
    png_save_uint_32(data + 4, (png_uint_32)job->image->shape[2]);
    png_save_uint_32(data + 8, (png_uint_32)job->image->shape[1]);
    png_save_uint_16(data + 20, page.delay);
    png_save_uint_16(data + 22, page.delay_divisor);
    png_write_chunk(png, (png_const_bytep) "fcTL", data, sizeof data);
}

static bool run_job(png_job *job);

/* libpng compresses one image for each stream, so a later frame is taken from a stream of its own.
 */
static bool write_later_frame(png_structp png, png_job *job, int64_t index) {
    const ridge_array page = rio_page_view(job->image, index);
    free(job->still.bytes);
    if (!rl_open_memory_stream(&job->still))
        return RIO_FAIL(job->place, "out of memory");
    const bool encoded =
        run_job(&(png_job){job->place, job->still.file, &page, &(rio_metadata){0}});
    if (!rl_close_memory_stream(&job->still) || !encoded)
        return encoded && RIO_FAIL(job->place, "out of memory");
    write_frame_control(png, job, index);
    const rio_buffer still = {(unsigned char *)job->still.bytes, job->still.size};
    for (rio_png_chunk chunk = {0}; rio_next_png_chunk(&still, &chunk);) {
        if (!rio_chunk_is(chunk, "IDAT"))
            continue;
        png_byte sequence[4];
        png_save_uint_32(sequence, job->sequence++);
        png_write_chunk_start(png, (png_const_bytep) "fdAT",
                              (png_uint_32)(sizeof sequence + chunk.size));
        png_write_chunk_data(png, sequence, sizeof sequence);
        png_write_chunk_data(png, chunk.data, chunk.size);
        png_write_chunk_end(png);
    }
    return true;
}

static bool encode(png_structp png, png_infop info, png_job *job) {
    static const int color_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const ridge_array first = rio_page_view(job->image, 0);
    const int64_t pages = rio_page_count(job->image);
    png_init_io(png, job->file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)first.shape[1], (png_uint_32)first.shape[0],
                 first.type == RIDGE_U16 ? 16 : 8, color_types[first.shape[2] - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    /* Compressing takes longer than filtering, so try one predictor and search for no matches. */
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_level(png, Z_BEST_SPEED);
    png_set_compression_strategy(png, Z_RLE);
    write_info(png, info, job);
    if (pages > 1)
        write_animation_control(png, job);
    if (pages > 1 && !job->metadata->has_default_image)
        write_frame_control(png, job, 0);
    png_set_swap(png);
    for (int64_t row = 0; row < first.shape[0]; row++)
        png_write_row(png, rio_row(&first, row));
    for (int64_t index = 1; index < pages; index++)
        RIO_TRY(write_later_frame(png, job, index));
    png_write_end(png, NULL);
    return true;
}

static bool try_to_encode(png_structp png, png_infop info, png_job *job) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    return encode(png, info, job);
}

static bool run_job(png_job *job) {
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, job, fail_to_encode, rio_ignore_png_warning);
    png_infop info = png_create_info_struct(png);
    const bool encoded =
        info ? try_to_encode(png, info, job) : RIO_FAIL(job->place, "out of memory");
    png_destroy_write_struct(&png, &info);
    free(job->still.bytes);
    return encoded;
}

bool rio_encode_png(rio_place place, FILE *file, const ridge_array *image,
                    const rio_metadata *metadata) {
    return run_job(&(png_job){place, file, image, metadata});
}
