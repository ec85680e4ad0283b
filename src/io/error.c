/* Errors and notes. */
#include "io/internal.h"
#include "os/streams.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

void rio_set_error(rio_place place, const char *format, ...) {
    char *message = place.error->message;
    const size_t size = sizeof place.error->message;
    const int used = snprintf(message, size, "%.*s: ", RL_PATH_MAX, place.name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, size - (size_t)used, format, arguments);
    va_end(arguments);
}

bool rio_read_failed(rio_place place) {
    return RIO_FAIL(place, "cannot read: %s", strerror(errno));
}

bool rio_write_failed(rio_place place) {
    return RIO_FAIL(place, "cannot write: %s", strerror(rl_write_errno()));
}

void rio_add_note(char note[RIO_NOTE_BYTES], const char *format, ...) {
    char text[RIO_NOTE_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const size_t used = strlen(note);
    if (!strstr(note, text))
        snprintf(note + used, RIO_NOTE_BYTES - used, "%s%s", used ? "; " : "", text);
}

bool rio_check_promise(const rio_input *input, int64_t rows, int64_t columns, double least_bytes) {
    if (least_bytes <= (double)input->bytes.size)
        return true;
    return RIO_FAIL(input->place,
                    "truncated: %zu bytes cannot hold the %" PRId64 " rows of %" PRId64
                    " pixels that the header promises; copy or save the file again",
                    input->bytes.size, rows, columns);
}
