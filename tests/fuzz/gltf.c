/* glTF and GLB. From standard input, a model can name no other file. */
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!fuzz_begins_with(data, size, "{") && !fuzz_begins_with(data, size, "glTF"))
        return FUZZ_SKIP;
    fuzz_mesh(data, size);
    return 0;
}
