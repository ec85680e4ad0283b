#include "io/table/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

bool tab_grow(tab_bytes *bytes, size_t more) {
    const size_t capacity = TAB_MAX(bytes->size + more + 1, 2 * bytes->capacity);
    char *grown = realloc(bytes->data, capacity);
    RIO_TRY(grown);
    bytes->data = grown;
    bytes->capacity = capacity;
    return true;
}

void tab_add_note(rio_table *table, const char *format, ...) {
    char text[sizeof table->note];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const size_t used = strlen(table->note);
    if (!strstr(table->note, text))
        snprintf(table->note + used, sizeof table->note - used, "%s%.*s", used ? "; " : "",
                 (int)sizeof text / 2, text);
}

static bool is_character(uint32_t code) {
    return code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
}

static int encoded_length(uint32_t code) {
    return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

int tab_decode_utf8(rio_span text, uint32_t *code) {
    const unsigned char *bytes = (const unsigned char *)text.begin;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    const int length = __builtin_clz(~(*code << 24));
    if (length < 2 || length > 4 || (size_t)length > tab_length(text))
        return 0;
    *code &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    return encoded_length(*code) == length && is_character(*code) ? length : 0;
}

char *tab_encode_utf8(char *text, uint32_t code) {
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (!is_character(code))
        code = TAB_REPLACEMENT;
    const int length = encoded_length(code);
    for (int i = length - 1; i > 0; i--, code >>= 6)
        text[i] = (char)(0x80 | (code & 0x3f));
    text[0] = (char)(leads[length] | code);
    return text + length;
}

const char *tab_find_invalid_utf8(rio_span text) {
    while (text.begin < text.end) {
        uint64_t word = UINT64_MAX;
        if (tab_length(text) >= sizeof word)
            memcpy(&word, text.begin, sizeof word);
        uint32_t code;
        const int length = word & 0x8080808080808080 ? tab_decode_utf8(text, &code) : 8;
        if (!length)
            return text.begin;
        text.begin += length;
    }
    return NULL;
}

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

bool tab_temporary_failed(rio_place place) {
    return RIO_FAIL(place,
                    "cannot keep a temporary file in %s: %s; set TMPDIR to a folder with room",
                    temporary_folder(), strerror(errno));
}

/* Not tmpfile, which ignores TMPDIR: these files can be as large as the input. */
bool tab_open_temporary(rio_place place, FILE **file) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/ridge-XXXXXX", temporary_folder());
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return tab_temporary_failed(place);
    unlink(path);
    *file = fdopen(descriptor, "w+b");
    if (!*file)
        close(descriptor);
    return *file || tab_temporary_failed(place);
}
