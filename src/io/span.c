#include "io/span.h"

#include "os/compat.h"

#include <errno.h>
#include <math.h>

enum { MAX_RESPELT_BYTES = 128, RUN = 128 };

rio_span rio_trim(rio_span span, const char *unwanted) {
    while (span.begin < span.end && strchr(unwanted, *span.begin))
        span.begin++;
    while (span.begin < span.end && strchr(unwanted, span.end[-1]))
        span.end--;
    return span;
}

int64_t rio_count_lines(rio_span text, char newline) {
    int64_t lines = 0;
    /* A count in one byte lets the compiler use whole vectors. */
    for (; rio_length(text) >= RUN; text.begin += RUN) {
        unsigned char in_run = 0;
        for (int i = 0; i < RUN; i++)
            in_run += text.begin[i] == newline;
        lines += in_run;
    }
    for (const char *at = text.begin; at < text.end; at++)
        lines += *at == newline;
    return lines;
}

rio_span rio_line_at(const char *begin) {
    return (rio_span){begin, strchrnul(begin, '\n')};
}

bool rio_next_word(rio_span *rest, const char *separators, rio_span *word) {
    while (rest->begin < rest->end && strchr(separators, *rest->begin))
        rest->begin++;
    word->begin = rest->begin;
    while (rest->begin < rest->end && !strchr(separators, *rest->begin))
        rest->begin++;
    word->end = rest->begin;
    return word->begin < word->end;
}

bool rio_span_has(rio_span span, const char *any_of) {
    for (; *any_of; any_of++)
        if (memchr(span.begin, *any_of, (size_t)(span.end - span.begin)))
            return true;
    return false;
}

int rio_parse_integer(rio_span word, int64_t *value) {
    const bool negative = word.begin < word.end && *word.begin == '-';
    const char *at = word.begin + (negative || (word.begin < word.end && *word.begin == '+'));
    bool overflowed = false;
    *value = 0;
    if (at == word.end)
        return EINVAL;
    for (; at < word.end; at++) {
        if (*at < '0' || *at > '9')
            return EINVAL;
        overflowed |= __builtin_mul_overflow(*value, 10, value) ||
                      __builtin_add_overflow(*value, negative ? '0' - *at : *at - '0', value);
    }
    if (overflowed)
        *value = negative ? INT64_MIN : INT64_MAX;
    return overflowed ? ERANGE : 0;
}

int rio_parse_real(rio_span word, double *value) {
    size_t length = rio_length(word);
    const int error = rio_parse_double(word.begin, length, value);
    if (error != EINVAL || length > MAX_RESPELT_BYTES)
        return error;
    length -= rio_span_has(word, ".e") && (word.end[-1] | 0x20) == 'f';
    char copy[MAX_RESPELT_BYTES] = "";
    for (size_t i = 0; i < length; i++)
        copy[i] = (word.begin[i] | 0x20) == 'd' ? 'e' : word.begin[i];
    return rio_parse_double(copy, length, value);
}

static int parse_number(rio_span word, double *value) {
    const size_t length = rio_length(word);
    const char *comma = memchr(word.begin, ',', length);
    if (!comma)
        return rio_parse_real(word, value);
    char copy[MAX_RESPELT_BYTES];
    if (length > sizeof copy || comma == word.begin || comma + 1 == word.end)
        return EINVAL;
    memcpy(copy, word.begin, length);
    copy[comma - word.begin] = '.';
    return rio_parse_double(copy, length, value);
}

int rio_parse_cell(rio_span cell, double *value) {
    const char *slash = memchr(cell.begin, '/', (size_t)(cell.end - cell.begin));
    int error = parse_number((rio_span){cell.begin, slash ? slash : cell.end}, value);
    if (error || !slash)
        return error;
    double divisor;
    error = parse_number((rio_span){slash + 1, cell.end}, &divisor);
    if (error)
        return error;
    *value /= divisor;
    return isfinite(*value) ? 0 : ERANGE;
}
