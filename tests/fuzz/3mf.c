/* 3MF: an archive, or else the XML of a model, which is put into one. A mutation within an archive
 * seldom passes its checksum. */
#include "support/fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static uint8_t *put(uint8_t *at, const void *bytes, size_t count) {
    memcpy(at, bytes, count);
    return at + count;
}

#define PUT(at, type, ...) put(at, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

/* The fields that a stored file's local header and its central one have in common. */
static uint8_t *put_entry(uint8_t *at, const uint8_t *data, uint32_t size, uint16_t name_length) {
    at = PUT(at, uint16_t, 20, 0, 0, 0, 0);
    at = PUT(at, uint32_t, (uint32_t)crc32(0, data, size), size, size);
    return PUT(at, uint16_t, name_length, 0);
}

static void fuzz_model(const uint8_t *data, uint32_t size) {
    static const char name[] = "3D/3dmodel.model";
    uint8_t *archive = malloc((size_t)size + 256), *at = archive;
    FUZZ_CHECK(archive);
    at = put_entry(put(at, "PK\3\4", 4), data, size, sizeof name - 1);
    uint8_t *directory = at = put(put(at, name, sizeof name - 1), data, size);
    at = put_entry(put(at, "PK\1\2\24\0", 6), data, size, sizeof name - 1);
    uint8_t *end = at = put(put(at, (char[14]){0}, 14), name, sizeof name - 1);
    at = PUT(put(at, "PK\5\6", 4), uint16_t, 0, 0, 1, 1);
    at = PUT(at, uint32_t, (uint32_t)(end - directory), (uint32_t)(directory - archive));
    fuzz_mesh(archive, (size_t)(PUT(at, uint16_t, 0) - archive));
    free(archive);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (fuzz_begins_with(data, size, "PK\3\4"))
        fuzz_mesh(data, size);
    else if (fuzz_begins_with(data, size, "<"))
        fuzz_model(data, (uint32_t)size);
    else
        return FUZZ_SKIP;
    return 0;
}
