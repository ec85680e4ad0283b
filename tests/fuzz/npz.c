/* SciPy's sparse .npz. A mutation within an archive seldom passes its checksum, so those of stored
 * members are put right first. */
#include "support/fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { LOCAL_BYTES = 30, LOCAL_CRC = 14, LOCAL_NAME = 26 };
enum { CENTRAL_BYTES = 46, CENTRAL_CRC = 16, CENTRAL_SIZE = 20, CENTRAL_OFFSET = 42 };

static size_t field(const uint8_t *at, size_t bytes) {
    size_t value = 0;
    memcpy(&value, at, bytes);
    return value;
}

static void mend_checksum(uint8_t *archive, size_t size, uint8_t *central) {
    const size_t local = field(central + CENTRAL_OFFSET, 4),
                 held = field(central + CENTRAL_SIZE, 4);
    if (local + LOCAL_BYTES > size)
        return;
    const uint8_t *lengths = archive + local + LOCAL_NAME;
    const size_t start = local + LOCAL_BYTES + field(lengths, 2) + field(lengths + 2, 2);
    if (start + held > size || field(archive + local + 8, 2) != 0)
        return;
    const uint32_t sum = (uint32_t)crc32(0, archive + start, (uInt)held);
    memcpy(archive + local + LOCAL_CRC, &sum, sizeof sum);
    memcpy(central + CENTRAL_CRC, &sum, sizeof sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!fuzz_begins_with(data, size, "PK\3\4"))
        return FUZZ_SKIP;
    uint8_t *archive = malloc(size);
    FUZZ_CHECK(archive);
    memcpy(archive, data, size);
    for (size_t at = 0; at + CENTRAL_BYTES <= size; at++)
        if (!memcmp(archive + at, "PK\1\2", 4))
            mend_checksum(archive, size, archive + at);
    fuzz_matrix(archive, size);
    free(archive);
    return 0;
}
