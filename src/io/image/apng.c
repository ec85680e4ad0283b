/* The frames of an APNG. An fcTL chunk places each on the canvas, and its fdAT chunks hold what
 * IDAT would, so each is rewrapped as a still PNG for libpng and then composited. */
#include "io/image/png_chunks.h"
#include "os/streams.h"

#include <stdlib.h>
#include <zlib.h>

enum { LENGTH_BYTES = 4, TYPE_BYTES = 4, CRC_BYTES = 4, SEQUENCE_BYTES = 4, HEADER_BYTES = 13 };
enum { DISPOSE_NONE, DISPOSE_BACKGROUND, DISPOSE_PREVIOUS };
enum { BLEND_SOURCE, BLEND_OVER };

bool rio_next_png_chunk(const rio_buffer *file, rio_png_chunk *chunk) {
    const size_t at = chunk->data ? (size_t)(chunk->data - file->data) + chunk->size + CRC_BYTES
                                  : RIO_PNG_SIGNATURE_BYTES;
    const size_t framing = LENGTH_BYTES + TYPE_BYTES + CRC_BYTES;
    RIO_TRY(at + framing <= file->size);
    const unsigned char *type = file->data + at + LENGTH_BYTES;
    *chunk = (rio_png_chunk){type, type + TYPE_BYTES, png_get_uint_32(file->data + at)};
    return chunk->size <= file->size - at - framing && !rio_chunk_is(*chunk, "IEND");
}

typedef struct frame {
    rio_png_chunk control; /* Its fcTL. */
    int64_t rows, columns, top, left;
    int dispose, blend;
} frame;

typedef struct animation {
    const rio_input *input;
    rio_png_chunk header, palette, transparency, control;
    int64_t frames;
    bool has_default_image; /* IDAT is not the first frame. */
    const rio_array *still; /* What IDAT holds. */
} animation;

static bool refuse(const animation *apng, rio_png_chunk chunk, const char *cause) {
    return RIO_FAIL(apng->input->place,
                    "byte %td: cannot decode the animated PNG: %s; copy or save the file again",
                    chunk.type - LENGTH_BYTES - apng->input->bytes.data, cause);
}

static bool check_chunk(const animation *apng, rio_png_chunk chunk, size_t least_bytes) {
    if (chunk.size < least_bytes ||
        crc32_z(0, chunk.type, TYPE_BYTES + chunk.size) != png_get_uint_32(chunk.data + chunk.size))
        return refuse(apng, chunk, "a chunk is damaged");
    return true;
}

static frame frame_of(rio_png_chunk control) {
    const unsigned char *data = control.data;
    return (frame){control,
                   .columns = png_get_uint_32(data + 4),
                   .rows = png_get_uint_32(data + 8),
                   .left = png_get_uint_32(data + 12),
                   .top = png_get_uint_32(data + 16),
                   .dispose = data[24],
                   .blend = data[25]};
}

static bool check_frame(const animation *apng, rio_png_chunk control, bool is_idat) {
    const frame f = frame_of(control);
    const int64_t *canvas = apng->still->view.shape;
    if (!f.rows || !f.columns || f.top + f.rows > canvas[0] || f.left + f.columns > canvas[1] ||
        (is_idat && (f.rows != canvas[0] || f.columns != canvas[1])))
        return refuse(apng, control, "a frame does not fit the image");
    return (f.dispose <= DISPOSE_PREVIOUS && f.blend <= BLEND_OVER) ||
           refuse(apng, control, "a frame has an unknown operation");
}

/* Finds the chunks that all frames share, and checks the frames' own. */
static bool survey(animation *apng) {
    bool is_past_idat = false;
    uint32_t sequence = 0;
    for (rio_png_chunk chunk = {0}; rio_next_png_chunk(&apng->input->bytes, &chunk);) {
        const bool is_control = rio_chunk_is(chunk, "fcTL");
        rio_png_chunk *shared = rio_chunk_is(chunk, "IHDR")   ? &apng->header
                                : rio_chunk_is(chunk, "PLTE") ? &apng->palette
                                : rio_chunk_is(chunk, "tRNS") ? &apng->transparency
                                                              : NULL;
        if (shared && !shared->data && !is_past_idat)
            *shared = chunk;
        if (!is_past_idat && rio_chunk_is(chunk, "IDAT")) {
            is_past_idat = true;
            apng->has_default_image = !apng->frames;
        }
        if (!is_control && !rio_chunk_is(chunk, "fdAT"))
            continue;
        RIO_TRY(
            check_chunk(apng, chunk, is_control ? RIO_PNG_FRAME_CONTROL_BYTES : SEQUENCE_BYTES));
        if (png_get_uint_32(chunk.data) != sequence++ || (!is_past_idat && sequence > 1))
            return refuse(apng, chunk, "a chunk is missing or out of order");
        if (is_control)
            RIO_TRY(check_frame(apng, chunk, !is_past_idat));
        apng->frames += is_control;
    }
    RIO_TRY(check_chunk(apng, apng->control, 8));
    if (!apng->header.data)
        return refuse(apng, apng->control, "it has no header");
    return apng->frames == png_get_uint_32(apng->control.data) ||
           refuse(apng, apng->control, "it does not have the frames that it promises");
}

static void write_chunk(FILE *file, const char *type, const unsigned char *data, size_t size) {
    unsigned char length[LENGTH_BYTES], crc[CRC_BYTES];
    png_save_uint_32(length, (png_uint_32)size);
    png_save_uint_32(crc, crc32_z(crc32_z(0, (const Bytef *)type, TYPE_BYTES), data, size));
    fwrite(length, 1, sizeof length, file);
    fwrite(type, 1, TYPE_BYTES, file);
    fwrite(data, 1, size, file);
    fwrite(crc, 1, sizeof crc, file);
}

static void write_still(const animation *apng, const frame *f, FILE *file) {
    unsigned char header[HEADER_BYTES];
    memcpy(header, apng->header.data, sizeof header);
    png_save_uint_32(header, (png_uint_32)f->columns);
    png_save_uint_32(header + 4, (png_uint_32)f->rows);
    fwrite(apng->input->bytes.data, 1, RIO_PNG_SIGNATURE_BYTES, file);
    write_chunk(file, "IHDR", header, sizeof header);
    if (apng->palette.data)
        write_chunk(file, "PLTE", apng->palette.data, apng->palette.size);
    if (apng->transparency.data)
        write_chunk(file, "tRNS", apng->transparency.data, apng->transparency.size);
    for (rio_png_chunk chunk = f->control;
         rio_next_png_chunk(&apng->input->bytes, &chunk) && !rio_chunk_is(chunk, "fcTL");)
        if (rio_chunk_is(chunk, "fdAT"))
            write_chunk(file, "IDAT", chunk.data + SEQUENCE_BYTES, chunk.size - SEQUENCE_BYTES);
    write_chunk(file, "IEND", header, 0);
}

static bool decode_frame(const animation *apng, const frame *f, int64_t number, rio_array *patch) {
    char name[RL_PATH_MAX + 32];
    snprintf(name, sizeof name, "%.*s: frame %" PRId64, RL_PATH_MAX, apng->input->place.name,
             number);
    rio_input still = {{name, apng->input->place.error}};
    rl_memory_stream png;
    if (!rl_open_memory_stream(&png))
        return RIO_FAIL(still.place, "out of memory");
    write_still(apng, f, png.file);
    if (!rl_close_memory_stream(&png))
        return RIO_FAIL(still.place, "out of memory");
    still.bytes = (rio_buffer){(unsigned char *)png.bytes, png.size};
    const bool decoded = rio_decode_png(&still, patch);
    free(png.bytes);
    return decoded && (rio_channels(&patch->view) == rio_channels(&apng->still->view) ||
                       refuse(apng, apng->header, "its tRNS chunk is damaged"));
}

/* Porter and Duff's "over", for straight alpha. */
static void blend_pixel(const ridge_array *patch, int64_t from, const ridge_array *canvas,
                        int64_t to) {
    const int64_t last = canvas->shape[2] - 1;
    const uint64_t opaque = rio_largest_sample(canvas->type);
    const uint64_t alpha = rio_get_sample(patch, from, last);
    if (!alpha)
        return;
    const uint64_t front = alpha * opaque,
                   back = (opaque - alpha) * rio_get_sample(canvas, to, last);
    const uint64_t total = front + back;
    for (int64_t channel = 0; channel < last; channel++) {
        const uint64_t sum = front * rio_get_sample(patch, from, channel) +
                             back * rio_get_sample(canvas, to, channel);
        rio_set_sample(canvas, to, channel, (unsigned)((sum + total / 2) / total));
    }
    rio_set_sample(canvas, to, last, (unsigned)((total + opaque / 2) / opaque));
}

static unsigned char *region_row(const ridge_array *canvas, const frame *f, int64_t row) {
    return rio_row(canvas, f->top + row) + f->left * canvas->strides[1];
}

static void draw(const rio_array *image, const frame *f, const ridge_array *canvas) {
    const ridge_array patch = rio_page_view(&image->view, 0);
    for (int64_t row = 0; row < f->rows; row++)
        if (f->blend == BLEND_SOURCE || !image->metadata.alpha)
            memcpy(region_row(canvas, f, row), rio_row(&patch, row), (size_t)patch.strides[0]);
        else
            for (int64_t column = 0; column < f->columns; column++)
                blend_pixel(&patch, row * f->columns + column, canvas,
                            (f->top + row) * canvas->shape[1] + f->left + column);
}

/* Draws a frame over the one before, which is on `page` already, and readies the next page. */
static void show_frame(const rio_array *patch, const frame *f, const ridge_array *pages,
                       int64_t page) {
    const ridge_array canvas = rio_page_view(pages, page);
    if (page + 1 == rio_page_count(pages)) {
        draw(patch, f, &canvas);
        return;
    }
    const ridge_array next = rio_page_view(pages, page + 1);
    if (f->dispose == DISPOSE_PREVIOUS)
        memcpy(next.data, canvas.data, (size_t)pages->strides[0]);
    draw(patch, f, &canvas);
    if (f->dispose != DISPOSE_PREVIOUS)
        memcpy(next.data, canvas.data, (size_t)pages->strides[0]);
    for (int64_t row = 0; f->dispose == DISPOSE_BACKGROUND && row < f->rows; row++)
        memset(region_row(&next, f, row), 0, (size_t)(f->columns * next.strides[1]));
}

static bool show_frames(const animation *apng, const ridge_array *pages, rio_metadata *metadata) {
    const size_t page_bytes = apng->still->storage.size;
    int64_t page = apng->has_default_image;
    if (apng->has_default_image)
        memcpy(pages->data, apng->still->view.data, page_bytes);
    memset(rio_page_view(pages, page).data, 0, page_bytes);
    for (rio_png_chunk chunk = {0}; rio_next_png_chunk(&apng->input->bytes, &chunk);) {
        if (!rio_chunk_is(chunk, "fcTL"))
            continue;
        frame f = frame_of(chunk);
        if (page == apng->has_default_image)
            f.blend = BLEND_SOURCE; /* There is nothing under it. */
        const uint32_t divisor = png_get_uint_16(chunk.data + 22);
        metadata->pages[page].delay = png_get_uint_16(chunk.data + 20);
        metadata->pages[page].delay_divisor = divisor ? divisor : 100;
        rio_array patch = {0};
        const bool decoded = !page || decode_frame(apng, &f, page + 1, &patch);
        if (decoded)
            show_frame(page ? &patch : apng->still, &f, pages, page);
        rio_free_array(&patch);
        RIO_TRY(decoded);
        page++;
    }
    return true;
}

bool rio_read_apng_frames(const rio_input *input, rio_array *image) {
    animation apng = {input, .still = image};
    do {
        if (!rio_next_png_chunk(&input->bytes, &apng.control) || rio_chunk_is(apng.control, "IDAT"))
            return true;
    } while (!rio_chunk_is(apng.control, "acTL"));
    RIO_TRY(survey(&apng));
    const int64_t count = apng.frames + apng.has_default_image;
    if (count == 1)
        return true;
    const ridge_array *still = &image->view;
    rio_array pages = {0};
    const bool shown = rio_add_pages(input->place, &image->metadata, count) &&
                       rio_allocate_pages(input->place, still->type, count, still->shape[0],
                                          still->shape[1], rio_channels(still), &pages) &&
                       show_frames(&apng, &pages.view, &image->metadata);
    image->metadata.has_default_image = apng.has_default_image;
    image->metadata.plays = png_get_uint_32(apng.control.data + 4);
    rio_replace_samples(image, &pages);
    return shown;
}
