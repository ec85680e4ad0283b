// Decimal conversion. C has no parser or printer that is exact, fast and free of the locale.
extern "C" {
#include "io/io.h"
}

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <type_traits>

namespace {

template <typename Real> int parse(const char *text, size_t length, Real *value) {
    const char *end = text + length;
    if (length > 1 && text[0] == '+' && text[1] != '-')
        text++;
    const auto [stop, error] = std::from_chars(text, end, *value);
    if (stop != end || error == std::errc::invalid_argument)
        return EINVAL;
    return error == std::errc() ? 0 : ERANGE;
}

template <typename Number> char *print(char *text, const void *bytes) {
    Number value;
    std::memcpy(&value, bytes, sizeof value);
    char *const limit = text + RIO_NUMBER_BYTES;
    if constexpr (std::is_integral_v<Number>) {
        return std::to_chars(text, limit, value).ptr;
    } else {
        if (std::isnan(value))
            return std::copy_n("nan", 3, text);
        const Number size = std::abs(value);
        if (size != 0 && (size < Number(1e-4) || size >= Number(1e16)))
            return std::to_chars(text, limit, value, std::chars_format::scientific).ptr;
        char *end = std::to_chars(text, limit, value, std::chars_format::fixed).ptr;
        return std::find(text, end, '.') == end ? std::copy_n(".0", 2, end) : end;
    }
}

} // namespace

int rio_parse_double(const char *text, size_t length, double *value) {
    return parse(text, length, value);
}

int rio_parse_float(const char *text, size_t length, float *value) {
    return parse(text, length, value);
}

char *rio_print_number(char *text, ridge_type type, const void *value) {
    static constexpr decltype(&print<float>) printers[] = {
        print<uint8_t>, print<int8_t>,   print<uint16_t>, print<int16_t>, print<uint32_t>,
        print<int32_t>, print<uint64_t>, print<int64_t>,  print<float>,   print<double>};
    return printers[type - RIDGE_U8](text, value);
}
