/* iconv into UTF-8, on the system's code pages. */
#include "os/iconv.h"

#include "os/windows/win32.h"

#include <ctype.h>

/* The system's numbers for these, although it converts none of them. */
enum { UTF16_LE = 1200, UTF16_BE, UTF32_LE = 12000, UTF32_BE };

struct rl_decoder {
    UINT first_page, page;
    bool has_mark, is_at_start; /* A byte-order mark may come first, and then chooses the page. */
};

/* `name` has only small letters and digits. 0 if it is not known. */
static UINT page_named(const char *name) {
    static const struct {
        const char *name;
        UINT page;
    } names[] = {{"utf8", CP_UTF8},     {"utf16", UTF16_LE},  {"utf16le", UTF16_LE},
                 {"utf16be", UTF16_BE}, {"utf32", UTF32_LE},  {"utf32le", UTF32_LE},
                 {"utf32be", UTF32_BE}, {"latin1", 28591},    {"latin2", 28592},
                 {"latin9", 28605},     {"macintosh", 10000}, {"koi8r", 20866},
                 {"koi8u", 21866},      {"shiftjis", 932},    {"sjis", 932},
                 {"eucjp", 20932},      {"gb2312", 936},      {"gbk", 936},
                 {"gb18030", 54936},    {"euckr", 949},       {"big5", 950}},
      numbered[] = {{"cp", 0}, {"ibm", 0}, {"windows", 0}, {"iso8859", 28590}};
    for (size_t i = 0; i < ARRAYSIZE(names); i++)
        if (!strcmp(name, names[i].name))
            return names[i].page;
    for (size_t i = 0; i < ARRAYSIZE(numbered); i++) {
        const size_t length = strlen(numbered[i].name);
        char *end;
        if (strncmp(name, numbered[i].name, length) != 0)
            continue;
        const UINT page = numbered[i].page + strtoul(name + length, &end, 10);
        /* Pages with shift states refuse the flag, and EBCDIC has its letters elsewhere. */
        wchar_t letter = 0;
        if (!*end && page > CP_THREAD_ACP)
            MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, "A", 1, &letter, 1);
        return letter == L'A' ? page : 0;
    }
    return 0;
}

iconv_t iconv_open(const char *to, const char *from) {
    char name[32] = "";
    for (size_t length = 0; *from && length < sizeof name - 1; from++)
        if (isalnum((unsigned char)*from))
            name[length++] = (char)tolower((unsigned char)*from);
    const UINT page = strcmp(to, "UTF-8") ? 0 : page_named(name);
    errno = EINVAL;
    iconv_t decoder = page ? malloc(sizeof *decoder) : NULL;
    if (!decoder)
        return (iconv_t)-1;
    *decoder =
        (struct rl_decoder){page, page, !strcmp(name, "utf16") || !strcmp(name, "utf32"), true};
    return decoder;
}

int iconv_close(iconv_t decoder) {
    free(decoder);
    return 0;
}

static uint32_t unit_at(const unsigned char *bytes, size_t width, bool is_big_endian) {
    uint32_t unit = 0;
    for (size_t i = 0; i < width; i++)
        unit = unit << 8 | bytes[is_big_endian ? i : width - 1 - i];
    return unit;
}

/* These read one character as UTF-16, whose second unit may stay 0. They return its bytes, or the
 * negative of an errno. */

static int read_unicode(UINT page, const unsigned char *bytes, size_t size, wchar_t units[2]) {
    const size_t width = page >= UTF32_LE ? 4 : 2;
    if (size < width)
        return -EINVAL;
    const uint32_t code = unit_at(bytes, width, page & 1);
    units[0] = (wchar_t)code;
    if (width == 2 && IS_HIGH_SURROGATE(code)) {
        if (size < 4)
            return -EINVAL;
        units[1] = (wchar_t)unit_at(bytes + 2, 2, page & 1);
        return IS_LOW_SURROGATE(units[1]) ? 4 : -EILSEQ;
    }
    if (code > 0x10ffff || (code >= HIGH_SURROGATE_START && code <= LOW_SURROGATE_END))
        return -EILSEQ;
    if (code > 0xffff) {
        units[0] = (wchar_t)(HIGH_SURROGATE_START + ((code - 0x10000) >> 10));
        units[1] = (wchar_t)(LOW_SURROGATE_START + (code & 0x3ff));
    }
    return (int)width;
}

static int read_paged(UINT page, const unsigned char *bytes, size_t size, wchar_t units[2]) {
    enum { LONGEST = 4 };
    if (*bytes < 0x80) {
        units[0] = *bytes;
        return 1;
    }
    /* A longer try passes only if it is one character, since its first bytes alone have failed. */
    for (int length = 1; length <= LONGEST && (size_t)length <= size; length++)
        if (MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, (const char *)bytes, length, units, 2))
            return length;
    return size < LONGEST ? -EINVAL : -EILSEQ;
}

static void skip_mark(iconv_t decoder, char **in, size_t *in_left) {
    const size_t width = decoder->page >= UTF32_LE ? 4 : 2;
    if (*in_left < width)
        return;
    decoder->is_at_start = false;
    const bool is_big_endian = unit_at((unsigned char *)*in, width, true) == 0xfeff;
    if (is_big_endian || unit_at((unsigned char *)*in, width, false) == 0xfeff) {
        decoder->page += is_big_endian;
        *in += width;
        *in_left -= width;
    }
}

size_t iconv(iconv_t decoder, char **in, size_t *in_left, char **out, size_t *out_left) {
    if (!in) {
        decoder->page = decoder->first_page;
        decoder->is_at_start = true;
        return 0;
    }
    if (decoder->has_mark && decoder->is_at_start)
        skip_mark(decoder, in, in_left);
    const UINT page = decoder->page;
    const bool is_unicode = (page | 1) == UTF16_BE || (page | 1) == UTF32_BE;
    while (*in_left) {
        wchar_t units[2] = {0};
        const int taken =
            (is_unicode ? read_unicode : read_paged)(page, (unsigned char *)*in, *in_left, units);
        char text[6] = {(char)units[0]};
        const size_t length = units[0] < 0x80
                                  ? 1
                                  : (size_t)WideCharToMultiByte(CP_UTF8, 0, units, units[1] ? 2 : 1,
                                                                text, sizeof text, NULL, NULL);
        if (taken < 0 || length > *out_left) {
            errno = taken < 0 ? -taken : E2BIG;
            return (size_t)-1;
        }
        *out = (char *)memcpy(*out, text, length) + length;
        *out_left -= length;
        *in += taken;
        *in_left -= (size_t)taken;
    }
    return 0;
}
