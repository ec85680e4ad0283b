/* Reading WebP, through libwebp. */
#include "io/image/image.h"

#include <string.h>
#include <webp/demux.h>

static bool fail_to_decode(const rio_input *input) {
    enum { RIFF_HEADER_BYTES = 8 };
    uint32_t promised;
    memcpy(&promised, input->bytes.data + 4, sizeof promised);
    return RIO_FAIL(input->place, "cannot decode the WebP: it is %s; copy or save the file again",
                    promised > input->bytes.size - RIFF_HEADER_BYTES ? "truncated" : "damaged");
}

static bool read_metadata(rio_place place, const WebPDemuxer *file, rio_metadata *metadata) {
    WebPChunkIterator chunk;
    metadata->colours = RIO_RGB;
    if (WebPDemuxGetChunk(file, "EXIF", 1, &chunk))
        rio_read_exif(chunk.chunk.bytes, chunk.chunk.size, metadata);
    WebPDemuxReleaseChunkIterator(&chunk);
    const bool kept =
        !WebPDemuxGetChunk(file, "ICCP", 1, &chunk) ||
        rio_keep_tag(place, metadata->pages, RIO_TAG_ICC, chunk.chunk.bytes, chunk.chunk.size);
    WebPDemuxReleaseChunkIterator(&chunk);
    return kept;
}

static bool decode_still(const rio_input *input, rio_array *image) {
    const rio_buffer *bytes = &input->bytes, *pixels = &image->storage;
    return (image->metadata.alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
               bytes->data, bytes->size, pixels->data, pixels->size, (int)image->view.strides[0]) ||
           fail_to_decode(input);
}

static bool decode_frames(const rio_input *input, WebPAnimDecoder *decoder, rio_array *image) {
    int start = 0, end;
    for (int64_t i = 0; i < rio_page_count(&image->view); i++, start = end) {
        uint8_t *rgba;
        if (!WebPAnimDecoderGetNext(decoder, &rgba, &end))
            return fail_to_decode(input);
        image->metadata.pages[i].delay = (uint32_t)end - (uint32_t)start;
        image->metadata.pages[i].delay_divisor = 1000;
        const ridge_array page = rio_page_view(&image->view, i);
        const int64_t pixels = page.shape[0] * page.shape[1];
        if (image->metadata.alpha)
            memcpy(page.data, rgba, (size_t)(4 * pixels));
        else
            for (int64_t pixel = 0; pixel < pixels; pixel++)
                memcpy((uint8_t *)page.data + 3 * pixel, rgba + 4 * pixel, 3);
    }
    return true;
}

static bool decode(const rio_input *input, const WebPData *data, const WebPDemuxer *file,
                   rio_array *image) {
    WebPBitstreamFeatures features;
    const int64_t frames = WebPDemuxGetI(file, WEBP_FF_FRAME_COUNT);
    if (!frames || WebPGetFeatures(data->bytes, data->size, &features) != VP8_STATUS_OK)
        return fail_to_decode(input);
    image->metadata.alpha = features.has_alpha ? RIO_STRAIGHT_ALPHA : RIO_NO_ALPHA;
    RIO_TRY(rio_add_pages(input->place, &image->metadata, frames) &&
            read_metadata(input->place, file, &image->metadata) &&
            rio_allocate_pages(input->place, RIDGE_U8, frames, features.height, features.width,
                               features.has_alpha ? 4 : 3, image));
    if (!features.has_animation)
        return decode_still(input, image);
    image->metadata.plays = WebPDemuxGetI(file, WEBP_FF_LOOP_COUNT);
    WebPAnimDecoder *decoder = WebPAnimDecoderNew(data, NULL);
    const bool decoded = decoder ? decode_frames(input, decoder, image) : fail_to_decode(input);
    WebPAnimDecoderDelete(decoder);
    return decoded;
}

bool rio_read_webp(rio_input *input, rio_array *image) {
    const WebPData data = {input->bytes.data, input->bytes.size};
    WebPDemuxer *file = WebPDemux(&data);
    const bool decoded = file ? decode(input, &data, file, image) : fail_to_decode(input);
    WebPDemuxDelete(file);
    return decoded;
}
