/* Writing lossless WebP, through libwebp. A batch becomes an animation of whole frames. */
#include "io/image/image.h"

#include <math.h>
#include <webp/encode.h>
#include <webp/mux.h>

/* Compressing takes longer than filtering, so it gets the least effort. */
enum { EFFORT = 0, MAX_DELAY = (1 << 24) - 1 };

static void fill_picture(const ridge_array *page, WebPPicture *picture) {
    const int64_t channels = page->shape[2], step = channels > 2;
    for (int64_t row = 0; row < page->shape[0]; row++) {
        const uint8_t *pixel = rio_row(page, row);
        uint32_t *argb = picture->argb + row * picture->argb_stride;
        for (int64_t column = 0; column < page->shape[1]; column++, pixel += channels) {
            const uint32_t alpha = channels % 2 ? UINT8_MAX : pixel[channels - 1];
            argb[column] = alpha << 24 | pixel[0] << 16 | pixel[step] << 8 | pixel[2 * step];
        }
    }
}

static bool compress(const ridge_array *page, WebPMemoryWriter *bytes) {
    WebPConfig config;
    WebPPicture picture;
    RIO_TRY(WebPConfigInit(&config) && WebPConfigLosslessPreset(&config, EFFORT) &&
            WebPPictureInit(&picture));
    config.exact = true; /* Keeps the colours of transparent pixels. */
    picture.use_argb = true;
    picture.height = (int)page->shape[0];
    picture.width = (int)page->shape[1];
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = bytes;
    RIO_TRY(WebPPictureAlloc(&picture));
    fill_picture(page, &picture);
    const bool compressed = WebPEncode(&config, &picture);
    WebPPictureFree(&picture);
    return compressed;
}

static bool add_page(WebPMux *mux, const ridge_array *image, const rio_metadata *metadata,
                     int64_t index) {
    const ridge_array pixels = rio_page_view(image, index);
    const rio_page page = rio_page_to_write(metadata, index, RIO_RGB);
    WebPMemoryWriter bytes;
    WebPMemoryWriterInit(&bytes);
    bool added = compress(&pixels, &bytes);
    const WebPMuxFrameInfo frame = {
        .bitstream = {bytes.mem, bytes.size},
        .duration = (int)fmin(round(1000.0 * page.delay / page.delay_divisor), MAX_DELAY),
        .id = WEBP_CHUNK_ANMF,
        .blend_method = WEBP_MUX_NO_BLEND,
    };
    added = added && (rio_page_count(image) > 1
                          ? WebPMuxPushFrame(mux, &frame, true)
                          : WebPMuxSetImage(mux, &frame.bitstream, true)) == WEBP_MUX_OK;
    WebPMemoryWriterClear(&bytes);
    return added;
}

static bool add_chunk(WebPMux *mux, const char *name, const uint8_t *bytes, size_t size) {
    return !size || WebPMuxSetChunk(mux, name, &(WebPData){bytes, size}, true) == WEBP_MUX_OK;
}

static bool assemble(WebPMux *mux, const ridge_array *image, const rio_metadata *metadata,
                     WebPData *file) {
    const int64_t pages = rio_page_count(image);
    for (int64_t i = 0; i < pages; i++)
        RIO_TRY(add_page(mux, image, metadata, i));
    const WebPMuxAnimParams animation = {.loop_count = (int)fmin(metadata->plays, UINT16_MAX)};
    RIO_TRY(pages == 1 || WebPMuxSetAnimationParams(mux, &animation) == WEBP_MUX_OK);
    const rio_page first = rio_page_to_write(metadata, 0, RIO_RGB);
    const rio_exif exif = rio_make_exif(metadata->orientation, first.resolution);
    return add_chunk(mux, "ICCP", first.tags[RIO_TAG_ICC].data, first.tags[RIO_TAG_ICC].size) &&
           add_chunk(mux, "EXIF", exif.bytes, exif.size) &&
           WebPMuxAssemble(mux, file) == WEBP_MUX_OK;
}

bool rio_encode_webp(rio_place place, FILE *file, const ridge_array *image,
                     const rio_metadata *metadata) {
    WebPMux *mux = WebPMuxNew();
    WebPData bytes = {0};
    bool written = (mux && assemble(mux, image, metadata, &bytes)) ||
                   RIO_FAIL(place, "cannot encode the WebP: it needs more memory, or would pass "
                                   "4 GiB; write .png or .tif");
    if (written && fwrite(bytes.bytes, 1, bytes.size, file) != bytes.size)
        written = rio_write_failed(place);
    WebPDataClear(&bytes);
    WebPMuxDelete(mux);
    return written;
}
