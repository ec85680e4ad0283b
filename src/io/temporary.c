/* Files without a name, for bytes that must wait. */
#include "io/internal.h"
#include "os/streams.h"

#include <errno.h>
#include <string.h>

bool rio_temporary_failed(rio_place place) {
    return RIO_FAIL(place,
                    "cannot keep a temporary file in %s: %s; set TMPDIR to a folder with room",
                    rl_temporary_folder(), strerror(errno));
}

bool rio_open_temporary(rio_place place, FILE **file) {
    *file = rl_open_nameless_file();
    return *file || rio_temporary_failed(place);
}

bool rio_copy_temporary(rio_place place, FILE *file, FILE *target) {
    char block[65536];
    if (fseeko(file, 0, SEEK_SET))
        return rio_temporary_failed(place);
    for (size_t size; (size = fread(block, 1, sizeof block, file));)
        if (!fwrite(block, size, 1, target))
            return rio_write_failed(place);
    return !ferror(file) || rio_temporary_failed(place);
}
