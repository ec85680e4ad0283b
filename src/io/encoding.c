#include "io/encoding.h"

#include "os/compat.h"
#include "os/iconv.h"

const char *rio_marked_encoding(rio_span head) {
    if (RIO_BEGINS_WITH(head, "\xff\xfe\0\0") || RIO_BEGINS_WITH(head, "\0\0\xfe\xff"))
        return "UTF-32";
    return RIO_BEGINS_WITH(head, "\xff\xfe") || RIO_BEGINS_WITH(head, "\xfe\xff") ? "UTF-16" : NULL;
}

/* *length is the room at `text`, and then the bytes written there. */
static bool transcode(const rio_input *input, const char *encoding, char *text, size_t *length) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return RIO_FAIL(input->place, "iconv cannot read %s; save the file as UTF-8", encoding);
    char *source = (char *)input->bytes.data;
    size_t unread = input->bytes.size, capacity = *length;
    iconv(converter, &source, &unread, &text, &capacity);
    iconv_close(converter);
    *length -= capacity;
    if (unread)
        return RIO_FAIL(input->place, "byte %zu: invalid or truncated %s; save the file as UTF-8",
                        input->bytes.size - unread, encoding);
    return true;
}

typedef struct replacement {
    const char *from, *to;
} replacement;

static const replacement *replacement_at(rio_span rest) {
    static const replacement all[] = {
        {"\r\n", "\n"},  {"\r", "\n"},    {"\ufeff", ""},  {"\u200b", ""},  {"\u00a0", " "},
        {"\u2009", " "}, {"\u202f", " "}, {"\u2212", "-"}, {"\u2013", "-"}, {"\x1a", ""},
    };
    for (size_t i = 0; i < RIO_COUNT(all); i++)
        if (rio_begins_with(rest, all[i].from, strlen(all[i].from)))
            return &all[i];
    return NULL;
}

bool rio_has_typography(rio_span text) {
    for (; (text.begin = rio_skip_ascii(text)) < text.end; text.begin++)
        if (replacement_at(text))
            return true;
    return false;
}

static void simplify(char *text, size_t length) {
    char *target = text;
    for (rio_span rest = {text, text + length}; rest.begin < rest.end;) {
        const bool is_plain = *rest.begin == '\n' || (*rest.begin >= ' ' && *rest.begin <= '~');
        const replacement *found = is_plain ? NULL : replacement_at(rest);
        if (found) {
            rest.begin += strlen(found->from);
            target = mempcpy(target, found->to, strlen(found->to));
        } else {
            *target++ = *rest.begin++;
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
    simplify(text, length);
    return true;
}

bool rio_decode_text(const rio_input *input, char **text) {
    /* Without a byte-order mark the bytes pass as they are: numbers are ASCII in any code page. */
    const char *encoding = rio_marked_encoding(rio_span_of(&input->bytes));
    /* Two bytes of UTF-16 make at most three of UTF-8. */
    const size_t capacity = input->bytes.size + (encoding ? input->bytes.size / 2 : 0);
    rio_buffer buffer;
    RIO_TRY(rio_allocate(input->place, (double)(capacity + sizeof "\n"), &buffer));
    const bool decoded = decode_into(input, encoding, (char *)buffer.data, capacity);
    if (!decoded)
        rio_free_buffer(&buffer);
    *text = (char *)buffer.data;
    return decoded;
}
