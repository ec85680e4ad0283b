/* OFF. */
#include "support/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!memmem(data, size, "OFF", 3))
        return FUZZ_SKIP;
    fuzz_mesh(data, size);
    return 0;
}
