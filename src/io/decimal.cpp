// Decimal conversion. C has no parser that is exact, fast and free of the locale.
extern "C" {
#include "io/io.h"
}

#include <cerrno>
#include <charconv>

int rio_parse_double(const char *text, size_t length, double *value) {
    const char *end = text + length;
    if (length > 1 && text[0] == '+' && text[1] != '-')
        text++;
    const auto [stop, error] = std::from_chars(text, end, *value);
    if (stop != end || error == std::errc::invalid_argument)
        return EINVAL;
    return error == std::errc() ? 0 : ERANGE;
}
