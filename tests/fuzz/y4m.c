/* Y4M video, and the names of raw pixel formats with frames in them. */
#include "io/video/video.h"
#include "support/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void read_video(const uint8_t *data, size_t size, const rio_video_format *raw) {
    const char *path = fuzz_input(data, size);
    rio_video video;
    rio_array frame = {0};
    rio_error error = {""};
    FUZZ_CHECK(!size || rio_peek_video(path) != RIO_CONTENT_UNKNOWN);
    FUZZ_CHECK(rio_open_video(path, raw, &video, &error));
    for (bool ended;
         fuzz_outcome(rio_read_frame(&video, &frame, &ended, &error), &error) && !ended;) {
        const ridge_array chroma = rio_chroma(&video.format, &frame);
        fuzz_touch(&frame.view);
        fuzz_touch(&chroma);
    }
    rio_free_array(&frame);
    rio_close_video(&video);
}

/* Raw video is given as a pixel format, a zero byte, a byte for each side, and the frames. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *name = fuzz_text(data, size);
    const size_t start = strlen(name) + 3;
    rio_video_format raw;
    if (start <= size &&
        rio_describe_raw_video(name, data[start - 2] + 1, data[start - 1] + 1, &raw))
        read_video(data + start, size - start, &raw);
    else
        read_video(data, size, NULL);
    free(name);
    return 0;
}
