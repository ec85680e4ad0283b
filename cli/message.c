/* Printing text that may come from users and their files. */
#include "cli.h"
#include "io/encoding.h"
#include "os/compat.h"
#include "os/streams.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Returns the length of the character at `text`, or 0 if it is not valid UTF-8. */
static size_t decode_utf8(const char *text, uint32_t *code) {
    return (size_t)rio_decode_utf8((rio_span){text, text + strnlen(text, 4)}, code);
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
        return CLI_FAIL(CLI_FAILED, "standard output: cannot write: %s",
                        strerror(rl_write_errno()));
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
