/* lower, upper and length of one text. A byte that is not UTF-8 stays, and counts as a character.
 */
#ifndef RL_EXPR_LETTERS_H
#define RL_EXPR_LETTERS_H

#include "base/utf8.h"
#include "os/letters.h"

#include <string.h>

#define RL_NO_CASES "lower and upper need the locale C.UTF-8 for text beyond ASCII; install it"

/* No character's other case takes more than half as many bytes again. */
static inline int64_t rl_recased_bytes(int64_t length) {
    return length + length / 2;
}

#define RL_EACH_BYTE(value) (0x0101010101010101 * (uint64_t)(value))

/* Whether eight bytes of ASCII follow, which *word then holds. */
static inline bool rl_has_ascii_word(ridge_text text, int64_t at, uint64_t *word) {
    if (at + (int64_t)sizeof *word > text.length)
        return false;
    memcpy(word, text.bytes + at, sizeof *word);
    return !(*word & RL_EACH_BYTE(0x80));
}

/* The sums carry into a byte's top bit from the first letter on, and from past the last. */
static inline uint64_t rl_change_ascii_case(uint64_t word, bool to_upper) {
    const int first = to_upper ? 'a' : 'A';
    const uint64_t from_first = word + RL_EACH_BYTE(0x80 - first);
    const uint64_t past_last = word + RL_EACH_BYTE(0x80 - first - 26);
    return word ^ (from_first & ~past_last & RL_EACH_BYTE(0x80)) >> 2;
}

/* Returns the length that it wrote, or -1 for RL_NO_CASES. */
static inline int64_t rl_change_case(ridge_text text, bool to_upper, char *target) {
    char *next = target;
    for (int64_t at = 0; at < text.length;) {
        uint64_t word;
        if (rl_has_ascii_word(text, at, &word)) {
            word = rl_change_ascii_case(word, to_upper);
            next = (char *)memcpy(next, &word, sizeof word) + sizeof word;
            at += sizeof word;
            continue;
        }
        uint32_t code;
        const int length = rl_decode_utf8((ridge_text){text.bytes + at, text.length - at}, &code);
        if (length < 2) {
            const unsigned char byte = (unsigned char)text.bytes[at++];
            *next++ = (char)(byte ^ ((unsigned)(byte - (to_upper ? 'a' : 'A')) < 26) << 5);
            continue;
        }
        if (!rl_map_case(&code, to_upper))
            return -1;
        const int size = rl_utf8_length(code);
        for (int i = size - 1; i > 0; i--, code >>= 6)
            next[i] = (char)(0x80 | (code & 0x3f));
        *next = (char)(size > 1 ? 0xff00U >> size | code : code);
        next += size;
        at += length;
    }
    return next - target;
}

static inline int64_t rl_count_characters(ridge_text text) {
    int64_t at = 0;
    for (uint64_t word; rl_has_ascii_word(text, at, &word);)
        at += sizeof word;
    int64_t count = at;
    for (; at < text.length; count++)
        at += rl_max(
            rl_decode_utf8((ridge_text){text.bytes + at, text.length - at}, &(uint32_t){0}), 1);
    return count;
}

#endif
