/* Printing text that may come from users and their files. */
#include "cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Returns the length of the character at `text`, or 0 if it is not valid UTF-8. */
static size_t decode_utf8(const char *text, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code >= 0xf8)
        return 0;
    const size_t length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= smallest[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
}

static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029;
}

__attribute__((format(printf, 3, 0))) static void
print_line(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    char text[2 * sizeof(rio_error)], line[4 * sizeof text];
    vsnprintf(text, sizeof text, format, arguments);

    char *end = line;
    for (const char *at = text; *at;) {
        uint32_t code;
        const size_t length = decode_utf8(at, &code);
        if (length && !is_control(code)) {
            end = mempcpy(end, at, length);
            at += length;
        } else {
            end += snprintf(end, sizeof "\\xff", "\\x%02x", (unsigned char)*at++);
        }
    }
    cli_hold_progress(stream);
    fprintf(stream, "%s%.*s\n", prefix, (int)(end - line), line);
    cli_release_progress();
}

void cli_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "ridge: ", format, arguments);
    va_end(arguments);
}

cli_status cli_print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, "", format, arguments);
    va_end(arguments);
    return cli_flush();
}

cli_status cli_flush(void) {
    if (fflush(stdout) || ferror(stdout))
        return CLI_FAIL(CLI_FAILED, "standard output: cannot write: %s", strerror(errno));
    return CLI_DONE;
}

json_t *cli_json_text(const char *text) {
    static const char replacement[] = "\ufffd";
    char *valid = malloc(strlen(text) * strlen(replacement) + 1);
    if (!valid)
        return NULL;
    char *end = valid;
    while (*text) {
        uint32_t code;
        const size_t length = decode_utf8(text, &code);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    json_t *string = json_stringn(valid, (size_t)(end - valid));
    free(valid);
    return string;
}
