// Elements as text. C cannot print the shortest form that reads back exactly.
extern "C" {
#include "io/matrix/element.h"
}

#include <algorithm>
#include <charconv>
#include <cstring>

template <typename T> static char *format(char *text, const void *address) {
    T value;
    std::memcpy(&value, address, sizeof value);
    char *end = std::to_chars(text, text + RIO_NUMBER_BYTES, value).ptr;
    if (std::is_floating_point_v<T> && std::all_of(text, end, [](char c) { return c <= '9'; }) &&
        std::find(text, end, '.') == end)
        return std::copy_n(".0", 2, end);
    return end;
}

char *rio_format_element(char text[RIO_NUMBER_BYTES], const void *address, ridge_type type) {
    static constexpr char *(*formats[])(char *, const void *) = {
        format<uint8_t>, format<int8_t>,   format<uint16_t>, format<int16_t>, format<uint32_t>,
        format<int32_t>, format<uint64_t>, format<int64_t>,  format<float>,   format<double>};
    return formats[type - RIDGE_U8](text, address);
}
