#include "io/mesh/package.h"

#include <expat.h>
#include <minizip/unzip.h>
#include <stdarg.h>

enum { CHUNK_BYTES = 1 << 16 };

/* ---- minizip's view of the bytes in memory ---- */

static void *open_bytes(void *package, const void *name, int mode) {
    (void)name, (void)mode;
    return package;
}

static uLong read_bytes(void *unused, void *stream, void *target, uLong count) {
    (void)unused;
    rio_package *package = stream;
    const rio_buffer *bytes = &package->input->bytes;
    if (count > bytes->size - package->position)
        count = bytes->size - package->position;
    memcpy(target, bytes->data + package->position, count);
    package->position += count;
    return count;
}

static ZPOS64_T tell(void *unused, void *stream) {
    (void)unused;
    return ((const rio_package *)stream)->position;
}

static long seek(void *unused, void *stream, ZPOS64_T offset, int origin) {
    (void)unused;
    rio_package *package = stream;
    const size_t size = package->input->bytes.size;
    const size_t from = origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                        : origin == ZLIB_FILEFUNC_SEEK_CUR ? package->position
                                                           : size;
    if (offset > size - from)
        return -1;
    package->position = from + offset;
    return 0;
}

static int succeed(void *unused, void *stream) {
    (void)unused, (void)stream;
    return 0;
}

static bool refuse_archive(const rio_package *package) {
    return RIO_FAIL(package->input->place,
                    "the ZIP archive is truncated, damaged or encrypted; copy or export it again");
}

bool rio_open_package(const rio_input *input, rio_package *package) {
    *package = (rio_package){input};
    zlib_filefunc64_def access = {open_bytes, read_bytes, NULL,    tell,
                                  seek,       succeed,    succeed, package};
    package->archive = unzOpen2_64("", &access);
    return package->archive || refuse_archive(package);
}

void rio_close_package(rio_package *package) {
    if (package->archive)
        unzClose(package->archive);
}

void rio_part_name(const char *given, char name[RIO_PART_NAME_BYTES]) {
    snprintf(name, RIO_PART_NAME_BYTES, "%s", given + (*given == '/'));
    for (; *name; name++)
        *name = *name >= 'A' && *name <= 'Z' ? (char)(*name - 'A' + 'a') : *name;
}

bool rio_next_part(rio_package *package, bool *is_found) {
    const int status = (package->has_begun ? unzGoToNextFile : unzGoToFirstFile)(package->archive);
    *is_found = package->has_begun = status == UNZ_OK;
    if (status == UNZ_END_OF_LIST_OF_FILE)
        return true;
    char name[RIO_PART_NAME_BYTES] = "";
    if (status ||
        unzGetCurrentFileInfo64(package->archive, NULL, name, sizeof name - 1, NULL, 0, NULL, 0))
        return refuse_archive(package);
    rio_part_name(name, package->part);
    return true;
}

bool rio_refuse_xml(const rio_package *package, const char *format, ...) {
    char cause[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return RIO_FAIL(package->input->place, "%.200s: line %lu: %s", package->part,
                    (unsigned long)XML_GetCurrentLineNumber(package->parser), cause);
}

typedef struct parse {
    rio_package *package;
    rio_xml_handler *handler;
    void *user;
} parse;

static void stop(rio_package *package) {
    package->has_failed = true;
    XML_StopParser(package->parser, XML_FALSE);
}

static void start_element(void *user, const char *name, const char **attributes) {
    const parse *p = user;
    if (!p->package->has_failed && !p->handler(p->user, name, attributes))
        stop(p->package);
}

static void end_element(void *user, const char *name) {
    start_element(user, name, NULL);
}

/* The conventions forbid one, since its entities can expand without bound. */
static void refuse_doctype(void *user, const char *name, const char *system, const char *public,
                           int has_subset) {
    (void)name, (void)system, (void)public, (void)has_subset;
    rio_package *package = ((const parse *)user)->package;
    rio_refuse_xml(package, "a DOCTYPE is not allowed");
    stop(package);
}

static bool feed_parser(rio_package *package) {
    const rio_place place = package->input->place;
    const double limit =
        RIO_FREE_XML_BYTES + RIO_XML_BYTES_PER_BYTE * (double)package->input->bytes.size;
    for (int count = 1; count;) {
        void *chunk = XML_GetBuffer(package->parser, CHUNK_BYTES);
        if (!chunk)
            return RIO_FAIL(place, "out of memory");
        count = unzReadCurrentFile(package->archive, chunk, CHUNK_BYTES);
        if (count < 0)
            return refuse_archive(package);
        if ((package->inflated += count) > limit)
            return RIO_FAIL(place,
                            "it inflates to more than %.0f bytes, which is the limit for a "
                            "file of its size",
                            limit);
        if (XML_ParseBuffer(package->parser, count, !count) != XML_STATUS_OK)
            return !package->has_failed &&
                   rio_refuse_xml(package, "%s",
                                  XML_ErrorString(XML_GetErrorCode(package->parser)));
    }
    return true;
}

bool rio_parse_part(rio_package *package, rio_xml_handler *handler, void *user) {
    if (unzOpenCurrentFile(package->archive))
        return refuse_archive(package);
    parse p = {package, handler, user};
    XML_Parser parser = package->parser = XML_ParserCreateNS(NULL, ' ');
    if (!parser)
        return RIO_FAIL(package->input->place, "out of memory");
    XML_SetUserData(parser, &p);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetStartDoctypeDeclHandler(parser, refuse_doctype);
    const bool is_parsed = feed_parser(package);
    XML_ParserFree(parser);
    /* This checks the CRC. */
    return is_parsed && (!unzCloseCurrentFile(package->archive) || refuse_archive(package));
}
