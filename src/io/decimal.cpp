// Decimal conversion. C has no parser or printer that is exact, fast and free of the locale.
#include "base/half.h"
#include "base/types.h"

extern "C" {
#include "io/io.h"
}

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace {

// For a number that is far from 1 either way: whether it is on the side of 0.
bool is_tiny(std::string_view number) {
    const size_t e = std::min(number.find_first_of("eE"), number.size());
    const auto point = static_cast<double>(std::min(number.find('.'), e));
    const auto first_digit = static_cast<double>(number.find_first_of("123456789"));
    double exponent = 0;
    for (const char c : number.substr(e))
        exponent = c >= '0' && c <= '9' ? 10 * exponent + (c - '0') : exponent;
    const bool is_negative = number.find('-', e) != std::string_view::npos;
    return point - first_digit + (is_negative ? -exponent : exponent) < 0;
}

template <typename Real> int parse(const char *text, size_t length, Real *value) {
    const char *end = text + length;
    if (length > 1 && text[0] == '+' && text[1] != '-')
        text++;
    const auto [stop, error] = std::from_chars(text, end, *value);
    if (stop != end || error == std::errc::invalid_argument)
        return EINVAL;
    if (error == std::errc())
        return 0;
    *value = *text == '-' ? -Real(0) : Real(0);
    return is_tiny({text, static_cast<size_t>(end - text)}) ? 0 : ERANGE;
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
#define PRINT(name, T, tag)                                                                        \
    case tag:                                                                                      \
        return print<T>(text, value);
#define PRINT_HALF(name, T, tag)                                                                   \
    case tag: {                                                                                    \
        T bits;                                                                                    \
        std::memcpy(&bits, value, sizeof bits);                                                    \
        const float widened = rl_from_##name(bits);                                                \
        return print<float>(text, &widened);                                                       \
    }
    switch (type) { RL_ALL_TYPES(PRINT) RL_HALF_TYPES(PRINT_HALF) }
#undef PRINT
#undef PRINT_HALF
    return text;
}
