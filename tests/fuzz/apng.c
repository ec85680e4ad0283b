/* PNG's chunks, and the frames of an animated one. */
#include "io/image/png_chunks.h"
#include "support/fuzz.h"

#include <stdlib.h>
#include <zlib.h>

/* Past this, deflate lets a small input fill the fuzzer's memory. */
enum { MAX_SIDE = 128, WIDTH_AT = 16, HEIGHT_AT = 20 };

/* Without this, a mutation would seldom get past its chunk's checksum. */
static void repair_checksums(const rio_buffer *file) {
    for (rio_png_chunk chunk = {0}; rio_next_png_chunk(file, &chunk);)
        png_save_uint_32((png_bytep)chunk.data + chunk.size,
                         crc32_z(0, chunk.type, 4 + chunk.size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!fuzz_begins_with(data, size, "\x89PNG") || size < HEIGHT_AT + 4 ||
        png_get_uint_32(data + WIDTH_AT) > MAX_SIDE || png_get_uint_32(data + HEIGHT_AT) > MAX_SIDE)
        return FUZZ_SKIP;
    const rio_buffer file = {malloc(size), size};
    FUZZ_CHECK(file.data);
    memcpy(file.data, data, size);
    repair_checksums(&file);
    rio_array image;
    rio_error error = {""};
    if (fuzz_outcome(rio_read_image(fuzz_input(file.data, size), &image, &error), &error)) {
        FUZZ_CHECK(image.metadata.page_count == rio_page_count(&image.view));
        fuzz_touch(&image.view);
    }
    rio_free_array(&image);
    free(file.data);
    return 0;
}
