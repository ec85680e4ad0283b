/* From bytes to text, lines and words. */
#include "io/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const rio_buffer *bytes, const char *prefix, size_t length) {
    return bytes->size >= length && !memcmp(bytes->data, prefix, length);
}

/* Without a byte-order mark the bytes pass as they are: numbers are ASCII in any code page. */
static const char *wide_encoding(const rio_buffer *bytes) {
    if (starts_with(bytes, "\xff\xfe\0\0", 4) || starts_with(bytes, "\0\0\xfe\xff", 4))
        return "UTF-32";
    if (starts_with(bytes, "\xff\xfe", 2) || starts_with(bytes, "\xfe\xff", 2))
        return "UTF-16";
    return NULL;
}

/* *length is the room at `text`, and then the bytes written there. */
static bool transcode(const rio_input *input, const char *encoding, char *text, size_t *length) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return RIO_FAIL(input->place, "iconv cannot read %s; save the file as UTF-8", encoding);
    char *source = (char *)input->bytes.data;
    size_t unread = input->bytes.size, room = *length;
    iconv(converter, &source, &unread, &text, &room);
    iconv_close(converter);
    *length -= room;
    if (unread)
        return RIO_FAIL(input->place, "byte %zu: invalid or truncated %s; save the file as UTF-8",
                        input->bytes.size - unread, encoding);
    return true;
}

static void simplify(char *text) {
    static const struct {
        const char *from, *to;
    } replacements[] = {
        {"\r\n", "\n"},  {"\r", "\n"},    {"\ufeff", ""},  {"\u200b", ""},  {"\u00a0", " "},
        {"\u2009", " "}, {"\u202f", " "}, {"\u2212", "-"}, {"\u2013", "-"}, {"\x1a", ""},
    };
    char *target = text;
    for (const char *source = text; *source;) {
        const bool is_plain = *source == '\n' || (*source >= ' ' && *source <= '~');
        size_t i = is_plain ? RIO_COUNT(replacements) : 0;
        while (i < RIO_COUNT(replacements) &&
               strncmp(source, replacements[i].from, strlen(replacements[i].from)) != 0)
            i++;
        if (i == RIO_COUNT(replacements)) {
            *target++ = *source++;
        } else {
            source += strlen(replacements[i].from);
            target = mempcpy(target, replacements[i].to, strlen(replacements[i].to));
        }
    }
    memcpy(target, "\n", 2);
}

static bool decode_into(const rio_input *input, const char *encoding, char *text, size_t length) {
    if (encoding)
        RIO_TRY(transcode(input, encoding, text, &length));
    else
        memcpy(text, input->bytes.data, length);
    if (memchr(text, '\0', length))
        return RIO_FAIL(input->place, "it is neither .npy nor text: it holds zero bytes; save it "
                                      "as .npy or as UTF-8 text");
    text[length] = '\0';
    simplify(text);
    return true;
}

bool rio_decode_text(const rio_input *input, char **text) {
    const char *encoding = wide_encoding(&input->bytes);
    /* Two bytes of UTF-16 make at most three of UTF-8. */
    const size_t room = input->bytes.size + (encoding ? input->bytes.size / 2 : 0);
    rio_buffer buffer;
    RIO_TRY(rio_allocate(input->place, (double)(room + sizeof "\n"), &buffer));
    const bool decoded = decode_into(input, encoding, (char *)buffer.data, room);
    if (!decoded)
        rio_free_buffer(&buffer);
    *text = (char *)buffer.data;
    return decoded;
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
    return overflowed ? ERANGE : 0;
}
