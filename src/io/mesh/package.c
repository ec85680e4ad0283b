#include "io/mesh/package.h"

#include <expat.h>
#include <minizip/unzip.h>
#include <stdarg.h>

enum { CHUNK_BYTES = 1 << 16 };

bool rio_refuse_xml(const rio_package *package, const char *format, ...) {
    char cause[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return RIO_FAIL(package->zip.input->place, "%.200s: line %lu: %s", package->zip.member,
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
    const rio_place place = package->zip.input->place;
    const double limit =
        RIO_FREE_XML_BYTES + RIO_XML_BYTES_PER_BYTE * (double)package->zip.input->bytes.size;
    for (int count = 1; count;) {
        void *chunk = XML_GetBuffer(package->parser, CHUNK_BYTES);
        if (!chunk)
            return RIO_FAIL(place, "out of memory");
        count = unzReadCurrentFile(package->zip.archive, chunk, CHUNK_BYTES);
        if (count < 0)
            return rio_refuse_zip(&package->zip);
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
    if (unzOpenCurrentFile(package->zip.archive))
        return rio_refuse_zip(&package->zip);
    parse p = {package, handler, user};
    XML_Parser parser = package->parser = XML_ParserCreateNS(NULL, ' ');
    if (!parser)
        return RIO_FAIL(package->zip.input->place, "out of memory");
    XML_SetUserData(parser, &p);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetStartDoctypeDeclHandler(parser, refuse_doctype);
    const bool is_parsed = feed_parser(package);
    XML_ParserFree(parser);
    /* This checks the CRC. */
    return is_parsed &&
           (!unzCloseCurrentFile(package->zip.archive) || rio_refuse_zip(&package->zip));
}
