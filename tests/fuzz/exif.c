/* EXIF data, which must also read the same after it has been written again. */
#include "io/image/image.h"
#include "support/fuzz.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rio_page pages[2] = {0};
    rio_metadata first = {.page_count = 1, .pages = &pages[0]};
    rio_metadata second = {.page_count = 1, .pages = &pages[1]};
    rio_read_exif(data, size, &first);
    FUZZ_CHECK(!first.orientation || (first.orientation >= 2 && first.orientation <= 8));
    const rio_resolution before = pages[0].resolution;
    const rio_exif exif = rio_make_exif(first.orientation, before);
    rio_read_exif(exif.bytes, exif.size, &second);
    FUZZ_CHECK(second.orientation == first.orientation);
    if (before.unit > RIO_UNITLESS && fmin(before.across, before.down) >= 1)
        FUZZ_CHECK(fabs(pages[1].resolution.across / before.across - 1) < 1e-4);
    return 0;
}
