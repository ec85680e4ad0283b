#include "base/utf8.h"
#include "io/encoding.h"

int rio_decode_utf8(rio_span text, uint32_t *code) {
    return rl_decode_utf8((ridge_text){text.begin, (int64_t)rio_length(text)}, code);
}

char *rio_encode_utf8(char *text, uint32_t code) {
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (!rl_is_character(code))
        code = RIO_REPLACEMENT;
    const int length = rl_utf8_length(code);
    for (int i = length - 1; i > 0; i--, code >>= 6)
        text[i] = (char)(0x80 | (code & 0x3f));
    text[0] = (char)(leads[length] | code);
    return text + length;
}

const char *rio_skip_ascii(rio_span text) {
    for (uint64_t word; rio_length(text) >= sizeof word; text.begin += sizeof word) {
        memcpy(&word, text.begin, sizeof word);
        if (word & 0x8080808080808080)
            break;
    }
    while (text.begin < text.end && !(*text.begin & 0x80))
        text.begin++;
    return text.begin;
}

const char *rio_find_invalid_utf8(rio_span text) {
    for (int length; (text.begin = rio_skip_ascii(text)) < text.end; text.begin += length)
        if (!(length = rio_decode_utf8(text, &(uint32_t){0})))
            return text.begin;
    return NULL;
}
