/* EXIF data is a TIFF header and directory: a count, then entries of a tag, a type, a count of
 * values, and the value itself if it fits in four bytes or else its offset. */
#include "io/image/image.h"

#include <math.h>
#include <string.h>

enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, RATIONAL_BYTES = 8 };
enum { ORIENTATION = 0x112, X_RESOLUTION = 0x11a, Y_RESOLUTION = 0x11b, RESOLUTION_UNIT = 0x128 };
enum { SHORT = 3, LONG = 4, RATIONAL = 5 };

typedef struct exif_data {
    const unsigned char *bytes;
    uint64_t size;
} exif_data;

/* 0 past the end. */
static uint32_t integer_at(exif_data exif, uint64_t at, unsigned size) {
    uint32_t value = 0;
    for (unsigned i = 0; i < size && at + size <= exif.size; i++)
        value = value << 8 | exif.bytes[at + (exif.bytes[0] == 'M' ? i : size - 1 - i)];
    return value;
}

static double value_of(exif_data exif, unsigned tag, double otherwise) {
    const uint64_t directory = integer_at(exif, 4, 4);
    for (uint64_t i = 0, at = directory + 2;
         i < integer_at(exif, directory, 2) && at + ENTRY_BYTES <= exif.size;
         i++, at += ENTRY_BYTES) {
        if (integer_at(exif, at, 2) != tag)
            continue;
        const uint32_t type = integer_at(exif, at + 2, 2);
        const uint64_t field = integer_at(exif, at + 8, type == SHORT ? 2 : 4);
        if (type == SHORT || type == LONG)
            return (double)field;
        if (type == RATIONAL && integer_at(exif, field + 4, 4))
            return (double)integer_at(exif, field, 4) / integer_at(exif, field + 4, 4);
    }
    return otherwise;
}

void rio_read_exif(const unsigned char *bytes, size_t size, rio_metadata *metadata) {
    const size_t prefix = sizeof RIO_EXIF_PREFIX;
    const bool has_prefix = size >= prefix && !memcmp(bytes, RIO_EXIF_PREFIX, prefix);
    const exif_data exif =
        has_prefix ? (exif_data){bytes + prefix, size - prefix} : (exif_data){bytes, size};
    if (integer_at(exif, 2, 2) != 42)
        return;
    const double orientation = value_of(exif, ORIENTATION, 1);
    if (orientation >= 2 && orientation <= 8)
        metadata->orientation = (int)orientation;
    if (metadata->pages->resolution.unit <= RIO_UNITLESS)
        rio_set_resolution(metadata->pages, value_of(exif, X_RESOLUTION, 0),
                           value_of(exif, Y_RESOLUTION, 0),
                           (unsigned)value_of(exif, RESOLUTION_UNIT, RIO_INCH));
}

/* In the machine's order, which is the little-endian one that the header names. */
static void append(rio_exif *exif, uint32_t value, size_t size) {
    memcpy(exif->bytes + exif->size, &value, size);
    exif->size += size;
}

static void append_entry(rio_exif *exif, uint32_t tag, uint32_t type, uint32_t field) {
    append(exif, tag, 2);
    append(exif, type, 2);
    append(exif, 1, 4);
    append(exif, field, 4);
}

static void append_rational(rio_exif *exif, double value) {
    const double divisor = value == floor(value) || value > 1e5 ? 1 : 1e4;
    append(exif, (uint32_t)round(value * divisor), 4);
    append(exif, (uint32_t)divisor, 4);
}

rio_exif rio_make_exif(int orientation, rio_resolution resolution) {
    const bool has_resolution = resolution.unit > RIO_UNITLESS;
    const uint32_t entries = (orientation ? 1 : 0) + (has_resolution ? 3 : 0);
    if (!entries)
        return (rio_exif){0};
    const uint32_t rationals = HEADER_BYTES + 2 + entries * ENTRY_BYTES + 4;
    rio_exif exif = {{'I', 'I', 42, 0, HEADER_BYTES}, HEADER_BYTES};
    append(&exif, entries, 2);
    if (orientation)
        append_entry(&exif, ORIENTATION, SHORT, (uint32_t)orientation);
    if (has_resolution) {
        append_entry(&exif, X_RESOLUTION, RATIONAL, rationals);
        append_entry(&exif, Y_RESOLUTION, RATIONAL, rationals + RATIONAL_BYTES);
        append_entry(&exif, RESOLUTION_UNIT, SHORT, resolution.unit);
    }
    append(&exif, 0, 4); /* No directory follows. */
    if (has_resolution) {
        append_rational(&exif, resolution.across);
        append_rational(&exif, resolution.down);
    }
    return exif;
}
