#include "io/zip.h"

#include <minizip/unzip.h>

/* ---- minizip's view of the bytes in memory ---- */

static void *open_bytes(void *zip, const void *name, int mode) {
    (void)name, (void)mode;
    return zip;
}

static uLong read_bytes(void *unused, void *stream, void *target, uLong count) {
    (void)unused;
    rio_zip *zip = stream;
    const rio_buffer *bytes = &zip->input->bytes;
    if (count > bytes->size - zip->position)
        count = bytes->size - zip->position;
    memcpy(target, bytes->data + zip->position, count);
    zip->position += count;
    return count;
}

static ZPOS64_T tell(void *unused, void *stream) {
    (void)unused;
    return ((const rio_zip *)stream)->position;
}

static long seek(void *unused, void *stream, ZPOS64_T offset, int origin) {
    (void)unused;
    rio_zip *zip = stream;
    const size_t size = zip->input->bytes.size;
    const size_t from = origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                        : origin == ZLIB_FILEFUNC_SEEK_CUR ? zip->position
                                                           : size;
    if (offset > size - from)
        return -1;
    zip->position = from + offset;
    return 0;
}

static int succeed(void *unused, void *stream) {
    (void)unused, (void)stream;
    return 0;
}

bool rio_refuse_zip(const rio_zip *zip) {
    return RIO_FAIL(zip->input->place,
                    "the ZIP archive is truncated, damaged or encrypted; copy or export it again");
}

bool rio_open_zip(const rio_input *input, rio_zip *zip) {
    *zip = (rio_zip){input};
    zlib_filefunc64_def access = {open_bytes, read_bytes, NULL, tell, seek, succeed, succeed, zip};
    zip->archive = unzOpen2_64("", &access);
    return zip->archive || rio_refuse_zip(zip);
}

void rio_close_zip(rio_zip *zip) {
    if (zip->archive)
        unzClose(zip->archive);
}

void rio_member_name(const char *given, char name[RIO_MEMBER_NAME_BYTES]) {
    snprintf(name, RIO_MEMBER_NAME_BYTES, "%s", given + (*given == '/'));
    for (; *name; name++)
        *name = *name >= 'A' && *name <= 'Z' ? (char)(*name - 'A' + 'a') : *name;
}

bool rio_next_member(rio_zip *zip, bool *is_found) {
    const int status = (zip->has_begun ? unzGoToNextFile : unzGoToFirstFile)(zip->archive);
    *is_found = zip->has_begun = status == UNZ_OK;
    if (status == UNZ_END_OF_LIST_OF_FILE)
        return true;
    char name[RIO_MEMBER_NAME_BYTES] = "";
    if (status ||
        unzGetCurrentFileInfo64(zip->archive, NULL, name, sizeof name - 1, NULL, 0, NULL, 0))
        return rio_refuse_zip(zip);
    rio_member_name(name, zip->member);
    return true;
}

bool rio_load_member(rio_zip *zip, rio_buffer *bytes) {
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(zip->archive, &info, NULL, 0, NULL, 0, NULL, 0) ||
        info.uncompressed_size / RIO_DEFLATE_MAX_RATIO > zip->input->bytes.size ||
        unzOpenCurrentFile(zip->archive))
        return rio_refuse_zip(zip);
    RIO_TRY(rio_allocate(zip->input->place, (double)info.uncompressed_size, bytes));
    for (size_t done = 0; done < bytes->size;) {
        const int count =
            unzReadCurrentFile(zip->archive, bytes->data + done,
                               (unsigned)rl_min((int64_t)(bytes->size - done), 1 << 30));
        if (count <= 0)
            return rio_refuse_zip(zip);
        done += (size_t)count;
    }
    /* This checks the CRC. */
    return !unzCloseCurrentFile(zip->archive) || rio_refuse_zip(zip);
}
