/* Reading sort keys as words. */
#include "cpu/simd.h"
#include "ops/query/order.h"

#if SIMD_BITS == 64

enum { ROWS_AHEAD = 16 };

/* Narrower integers lie in the middle, away from NULL's words. */
#define WORD_OF_INTEGER(T, value)                                                                  \
    ((uint64_t)(value) ^ (sizeof(T) < 8 || (T)-1 < 1 ? RL_SIGN_BIT : 0))
#define WORD_OF_REAL(T, value) rl_ordered_bits(rl_canonical_bits(value))
#define WORD_OF_BOOL(T, value) (RL_SIGN_BIT + ((value) != 0))

/* The two ways to name rows and to give their words. */
typedef struct reading {
    int64_t first, count;
    uint64_t *words;
    rl_ranked *ranked;
} reading;

SIMD_INLINE int64_t row_at(reading r, int64_t i) {
    return r.ranked ? r.ranked[i].row : r.first + i;
}

SIMD_INLINE uint64_t *word_at(reading r, int64_t i) {
    return r.ranked ? &r.ranked[i].word : &r.words[i];
}

#define READ(T, data, step, WORD)                                                                  \
    for (int64_t i = 0; i < r.count; i++) {                                                        \
        T value;                                                                                   \
        if (r.ranked && i + ROWS_AHEAD < r.count)                                                  \
            __builtin_prefetch((data) + row_at(r, i + ROWS_AHEAD) * (step) * sizeof value);        \
        memcpy(&value, (data) + row_at(r, i) * (step) * sizeof value, sizeof value);               \
        *word_at(r, i) = WORD(T, value) ^ flip;                                                    \
    }
#define READ_INTEGERS(name, T, tag)                                                                \
    case tag:                                                                                      \
        READ(T, data, 1, WORD_OF_INTEGER) break;
#define READ_REALS(name, T, tag)                                                                   \
    case tag:                                                                                      \
        READ(T, data, 1, WORD_OF_REAL) break;

SIMD_INLINE uint64_t word_of_text(ridge_text text, int64_t word) {
    const int64_t left = rl_max(text.length - word * RL_TEXT_WORD_BYTES, 0);
    const char *bytes = text.bytes + (text.length - left);
    uint64_t head = 0;
    if (left > RL_TEXT_WORD_BYTES) {
        memcpy(&head, bytes, sizeof head);
        return (__builtin_bswap64(head) & ~(uint64_t)0xff) | RL_TEXT_GOES_ON;
    }
    for (int64_t i = 0; i < left; i++)
        head |= (uint64_t)(uint8_t)bytes[i] << (56 - 8 * i);
    return head | (uint64_t)(left + 1);
}

SIMD_INLINE void read_texts(const ridge_column *column, int64_t word, uint64_t flip, reading r) {
    const bool looks_ahead = r.ranked && column->form == RIDGE_FORM_TEXT;
    const ridge_text *texts = column->data;
    for (int64_t i = 0; i < r.count; i++) {
        if (looks_ahead && i + 2 * ROWS_AHEAD < r.count) {
            __builtin_prefetch(&texts[row_at(r, i + 2 * ROWS_AHEAD)]);
            __builtin_prefetch(texts[row_at(r, i + ROWS_AHEAD)].bytes);
        }
        const int64_t row = row_at(r, i);
        if (!column->nulls || !column->nulls[row])
            *word_at(r, i) = word_of_text(rl_text_at(column, row), word) ^ flip;
    }
}

SIMD_INLINE void read_words(const rl_sort_key *key, int64_t word, reading r) {
    const ridge_column *column = &key->column;
    const char *data = column->data;
    const uint64_t flip = key->descends ? UINT64_MAX : 0, null = rl_word_of_null(key);
    if (word == RL_NULL_WORD) {
        for (int64_t i = 0; i < r.count; i++)
            *word_at(r, i) = RL_SIGN_BIT;
    } else if (rl_kind_of(column) == RL_TEXT) {
        read_texts(column, word, flip, r);
    } else if (column->form == RIDGE_FORM_BOOL) {
        READ(uint8_t, data, 1, WORD_OF_BOOL)
    } else if (column->form == RIDGE_FORM_INT128 && word == 0) {
        READ(int64_t, data + sizeof(int64_t), 2, WORD_OF_INTEGER)
    } else if (column->form == RIDGE_FORM_INT128) {
        READ(uint64_t, data, 2, WORD_OF_INTEGER)
    } else {
        switch (column->type) {
            RL_INTEGER_TYPES(READ_INTEGERS) /* NOLINT(bugprone-signed-char-misuse): a number. */
            RL_FLOAT_TYPES(READ_REALS)
        default:
            break;
        }
    }
    const uint8_t *nulls = column->nulls;
    for (int64_t i = 0; i < r.count && nulls; i++)
        if (nulls[row_at(r, i)])
            *word_at(r, i) = null;
}

static uint64_t read_rows(const rl_sort_key *key, int64_t word, int64_t first, int64_t count,
                          uint64_t *restrict words) {
    read_words(key, word, (reading){first, count, words});
    uint64_t lowest = UINT64_MAX;
    for (int64_t i = 0; i < count; i++)
        lowest = words[i] < lowest ? words[i] : lowest;
    return lowest;
}

__attribute__((nonnull)) static void reread(const rl_sort_key *key, int64_t word, rl_ranked *rows,
                                            int64_t count) {
    read_words(key, word, (reading){0, count, NULL, rows});
}

const rl_order_loops SIMD_NAME(rl_order_variants) = {read_rows, reread};

#endif
