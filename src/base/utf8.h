/* Strict UTF-8: no overlong forms, no surrogates, nothing past U+10FFFF. */
#ifndef RL_BASE_UTF8_H
#define RL_BASE_UTF8_H

#include "base/common.h"

static inline bool rl_is_character(uint32_t code) {
    return code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
}

static inline int rl_utf8_length(uint32_t code) {
    return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

/* Returns the length of the character that begins text that is not empty, or 0 if none does. */
static inline int rl_decode_utf8(ridge_text text, uint32_t *code) {
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    const int length = __builtin_clz(~(*code << 24));
    if (length < 2 || length > 4 || length > text.length)
        return 0;
    *code &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    return rl_utf8_length(*code) == length && rl_is_character(*code) ? length : 0;
}

static inline bool rl_is_utf8(ridge_text text) {
    for (int length; text.length; text.bytes += length, text.length -= length)
        if (!(length = rl_decode_utf8(text, &(uint32_t){0})))
            return false;
    return true;
}

#endif
