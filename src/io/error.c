/* Errors and notes. */
#include "io/internal.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

void rio_set_error(rio_place place, const char *format, ...) {
    char *message = place.error->message;
    const size_t size = sizeof place.error->message;
    const int used = snprintf(message, size, "%.*s: ", PATH_MAX, place.name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, size - (size_t)used, format, arguments);
    va_end(arguments);
}

bool rio_write_failed(rio_place place) {
    return RIO_FAIL(place, "cannot write: %s", strerror(errno));
}

void rio_add_note(rio_array *array, const char *format, ...) {
    if (array->note[0])
        strncat(array->note, "; ", sizeof array->note - strlen(array->note) - 1);
    const size_t used = strlen(array->note);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(array->note + used, sizeof array->note - used, format, arguments);
    va_end(arguments);
}

void rio_note_orientation(rio_array *image, unsigned orientation) {
    if (orientation > 1)
        rio_add_note(image, "orientation %u was not applied, so the result may look turned",
                     orientation);
}

bool rio_check_promise(const rio_input *input, int64_t rows, int64_t columns, double least_bytes) {
    if (least_bytes <= (double)input->bytes.size)
        return true;
    return RIO_FAIL(input->place,
                    "truncated: %zu bytes cannot hold the %" PRId64 " rows of %" PRId64
                    " pixels that the header promises; copy or save the file again",
                    input->bytes.size, rows, columns);
}
