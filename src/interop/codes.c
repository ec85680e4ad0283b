/* Text from dictionaries that a query only groups by. Each text gets a code that holds for the
 * whole stream, the rows are grouped by those, and only the groups are decoded. */
#include "base/hash.h"
#include "base/hash_table.h"
#include "interop/arrow.h"

enum { LEAST_SLOTS = 256 };

typedef struct wanted_text {
    const ridge_text *texts;
    ridge_text text;
} wanted_text;

static bool is_text(const void *key, uint32_t code) {
    const wanted_text *wanted = key;
    const ridge_text known = wanted->texts[code];
    return known.length == wanted->text.length &&
           !memcmp(known.bytes, wanted->text.bytes, (size_t)known.length);
}

static void grow(rl_code_book *book) {
    const rl_hash_table old = book->index;
    const int64_t slots = old.slots ? 2 * ((int64_t)old.mask + 1) : LEAST_SLOTS;
    if (slots > (int64_t)1 << 32)
        rl_give_up(&book->arena, RL_FAIL(book->arena.context, RIDGE_ERROR_MEMORY,
                                         "the dictionaries have more than 2^31 values"));
    book->index = (rl_hash_table){RL_TAKE(&book->arena, uint64_t, slots), slots - 1};
    if (old.slots)
        rl_rehash(&book->index, old.slots, slots / 2);
    else
        book->seed = rl_hash_word(rl_nanoseconds(), (uintptr_t)book);
}

static uint32_t code_of(rl_code_book *book, ridge_text text) {
    if (2 * (uint64_t)book->count >= book->index.mask)
        grow(book);
    const uint64_t hash = rl_hash_bytes(book->seed, text.bytes, text.length);
    uint64_t *slot = rl_find_slot(&book->index, hash, is_text, &(wanted_text){book->texts, text});
    if (!*slot) {
        rl_check_in_attempt(&book->arena, rl_keep_text(&book->arena, &text));
        RL_APPEND(&book->arena, book->texts, book->count, text);
        rl_fill_slot(slot, hash, (uint32_t)book->count - 1);
    }
    return rl_entry_in(slot);
}

typedef struct coding {
    rl_code_book *book;
    const ridge_column *texts;
    int64_t rows;
    uint32_t *codes;
} coding;

static void find_codes(void *argument) {
    const coding *c = argument;
    rl_arena *arena = &c->book->arena;
    for (int64_t row = 0; row < c->rows; row++) {
        rl_check_in_attempt(arena, rl_poll_at(arena->context, row, RL_ROWS_PER_POLL));
        if (!c->texts->nulls || !c->texts->nulls[row])
            c->codes[row] = code_of(c->book, rl_text_at(c->texts, row));
    }
}

static ridge_column coded(rl_arena *arena, rl_code_book *book, const ridge_column *texts,
                          int64_t rows) {
    coding c = {book, texts, rows, RL_TAKE(arena, uint32_t, rows)};
    rl_check_in_attempt(arena, rl_attempt(&book->arena, find_codes, &c));
    return (ridge_column){texts->name, .type = RIDGE_U32, c.codes, .nulls = texts->nulls};
}

/* Whichever are fewer are looked up: the dictionary's values, or the rows. */
ridge_column rl_code_dictionary(rl_arena *arena, rl_code_book *book, const ridge_column *indices,
                                const ridge_column *values, int64_t count, int64_t rows) {
    if (count > rows) {
        const ridge_column texts = rl_decode_dictionary(arena, indices, values, count, rows);
        return coded(arena, book, &texts, rows);
    }
    const ridge_column codes = coded(arena, book, values, count);
    return rl_decode_dictionary(arena, indices, &codes, count, rows);
}
