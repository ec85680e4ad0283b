/* Finding the group of each row of a block. */
#include "exec/move.h"
#include "ops/query/group_loops.h"

#if SIMD_BITS == 64

enum {
    CACHED_BYTES = 128 << 10, /* A smaller table is not worth prefetching. */
    MOST_KNOWN_WORDS = 4,
};

/* ---- Hashing: folded multiplications by a secret ---- */

SIMD_INLINE uint64_t fold(uint64_t a, uint64_t b) {
    const unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* One multiplication would leave an arithmetic progression of keys clustered for some seeds. */
SIMD_INLINE uint32_t finish_hash(uint64_t hash) {
    return (uint32_t)(hash * 0x9e3779b97f4a7c15 >> 32);
}

/* Of more than 16 bytes, or just as many. The last piece overlaps the one before it. */
static uint64_t hash_text(const uint64_t *seeds, const char *bytes, int64_t length) {
    uint64_t hash = seeds[1], words[2];
    for (int64_t at = 0; at < length; at += sizeof words) {
        memcpy(words, bytes + rl_min(at, length - (int64_t)sizeof words), sizeof words);
        hash = fold(words[0] ^ seeds[0], words[1] ^ hash);
    }
    return hash;
}

/* Fills the hashes and the numbers of the rows from `first` on. */
SIMD_INLINE void hash_rows(const rl_group_layout *layout, rl_lanes *lanes, int64_t first,
                           int64_t count) {
    uint32_t *results = lanes->hashes + first;
    const int64_t first_row = lanes->first_row + first;
    FOR_ROWS lanes->rows[first + i] = first_row + i;
    const uint64_t seed = layout->seeds[0], secret = layout->seeds[1];
    if (layout->key_word_count == 1) {
        const uint64_t *words = lanes->lanes[layout->key_words->lane] + first;
#pragma GCC unroll 4
        FOR_ROWS results[i] = finish_hash(fold(words[i] ^ seed, secret));
        return;
    }
    uint64_t hashes[RL_BLOCK];
    FOR_ROWS hashes[i] = seed;
    for (int j = 0; j < layout->key_word_count; j++) {
        const rl_word_of_key *word = &layout->key_words[j];
        const uint64_t *words = lanes->lanes[word->lane] + first;
        if (word->role == RL_FLAG_WORD) {
            FOR_ROWS hashes[i] += words[i] * secret;
        } else if (word->role == RL_PLAIN_WORD) {
            FOR_ROWS hashes[i] = fold(words[i] ^ hashes[i], secret);
        } else {
            const uint64_t *seconds = lanes->lanes[layout->key_words[++j].lane] + first;
            FOR_ROWS {
                const int64_t length = rl_long_length(seconds[i]);
                const uint64_t head =
                    length ? hash_text(layout->seeds, rl_pointer_in(words[i]), length) : words[i];
                hashes[i] = fold(head ^ hashes[i], seconds[i] ^ secret);
            }
        }
    }
    FOR_ROWS results[i] = finish_hash(hashes[i]);
}

static void hash(const rl_group_layout *layout, rl_lanes *lanes) {
    hash_rows(layout, lanes, 0, lanes->count);
}

/* ---- Finding groups ---- */

/* The first entry that has the hash, or NULL. */
SIMD_INLINE uint64_t *candidate(rl_hash_table index, uint64_t *entries, int64_t words,
                                uint32_t hash) {
    const uint64_t *slot = rl_find_slot(&index, hash, NULL, NULL);
    return *slot ? entries + rl_entry_in(slot) * words : NULL;
}

static void prefetch_candidates(const rl_group_table *table, int64_t words, rl_lanes *lanes) {
    const int64_t count = lanes->count, bytes = words * (int64_t)sizeof(uint64_t);
    const rl_hash_table index = table->index;
    uint64_t *entries = table->entries;
    FOR_ROWS __builtin_prefetch(rl_first_slot(&index, lanes->hashes[i]), 0, RL_TO_SECOND_LEVEL);
    FOR_ROWS {
        const char *entry =
            (char *)(lanes->entries[i] = candidate(index, entries, words, lanes->hashes[i]));
        if (!entry)
            continue;
        __builtin_prefetch(entry + bytes - 1, 0, RL_TO_SECOND_LEVEL);
        for (int64_t at = 0; at < bytes - 1 && bytes != RL_CACHE_LINE; at += RL_CACHE_LINE)
            __builtin_prefetch(entry + at, 0, RL_TO_SECOND_LEVEL);
    }
}

/* `known_words` is the number of key words, or 0 if it is not a constant. */
SIMD_INLINE int64_t find_rows(const rl_group_layout *layout, rl_group_table *table,
                              rl_lanes *restrict lanes, uint8_t *missed, bool is_prefetched,
                              int known_words) {
    const int64_t count = lanes->count, words = layout->words;
    const int key_words = known_words ? known_words : layout->key_word_count;
    const rl_hash_table index = table->index;
    uint64_t *entries = table->entries;
    const uint64_t *keys[2] = {0};
    int64_t places[2] = {0}, miss_count = 0;
    const bool is_full = table->count == table->capacity;
    for (int j = 0; j < known_words; j++) {
        keys[j] = lanes->lanes[layout->key_words[j].lane];
        places[j] = layout->key_words[j].place;
    }
    FOR_ROWS {
        uint64_t *entry = is_prefetched && (lanes->entries[i] || is_full)
                              ? lanes->entries[i]
                              : candidate(index, entries, words, lanes->hashes[i]);
        uint64_t difference = !entry;
        for (int j = 0; j < key_words && entry; j++)
            difference |= known_words ? entry[places[j]] ^ keys[j][i]
                                      : entry[layout->key_words[j].place] ^
                                            lanes->lanes[layout->key_words[j].lane][i];
        if (__builtin_expect(difference != 0, false) &&
            ((!entry && is_full) || !(entry = rl_find_group(layout, table, lanes, i)))) {
            entry = lanes->spare_entry;
            missed[miss_count++] = (uint8_t)i;
        }
        const uint64_t row = (uint64_t)lanes->rows[i], first = entry[RL_FIRST_ROW_PLACE];
        if (__builtin_expect(row < first, false))
            entry[RL_FIRST_ROW_PLACE] = row;
        entry[RL_ROWS_PLACE]++;
        lanes->entries[i] = entry;
    }
    return miss_count;
}

#define FIND_ROWS(known_words)                                                                     \
    (is_large ? find_rows(layout, table, lanes, missed, true, known_words)                         \
              : find_rows(layout, table, lanes, missed, false, known_words))

static int64_t find(const rl_group_layout *layout, rl_group_table *table, rl_lanes *lanes,
                    uint8_t *missed) {
    const bool is_large = table->count * layout->words * (int64_t)sizeof(uint64_t) > CACHED_BYTES ||
                          table->index.mask * sizeof(uint64_t) > CACHED_BYTES;
    if (is_large)
        prefetch_candidates(table, layout->words, lanes);
    return layout->key_word_count == 1   ? FIND_ROWS(1)
           : layout->key_word_count == 2 ? FIND_ROWS(2)
                                         : FIND_ROWS(0);
}

/* ---- The memo ---- */

/* Fibonacci hashing, under which neighbouring integers never collide. `places` are 0 at first. */
static void place_in_memo(const rl_group_layout *layout, const rl_lanes *lanes, int bits,
                          uint32_t *restrict places) {
    const int64_t count = lanes->count;
    for (int j = 0; j < layout->key_word_count; j++) {
        const uint64_t *restrict words = lanes->lanes[layout->key_words[j].lane];
        const int shift = j + 1 < layout->key_word_count ? 0 : 32 - bits;
        FOR_ROWS {
            const uint32_t high = (uint32_t)(words[i] >> 32) * 0x85ebca6b + places[i];
            places[i] = ((uint32_t)words[i] + (high ^ high >> 15)) * 0x9e3779b9 >> shift;
        }
    }
}

static __attribute__((noinline)) uint64_t *look_up(const rl_group_layout *layout,
                                                   rl_group_table *table, rl_lanes *lanes,
                                                   int64_t row, uint32_t *note) {
    hash_rows(layout, lanes, row, 1);
    uint64_t *entry = rl_find_group(layout, table, lanes, row);
    *note = (uint32_t)(entry - table->entries);
    return entry;
}

/* Takes rows from `i` on, up to the first that the memo does not know, and returns that one. */
SIMD_INLINE int64_t recall_from(int64_t i, const rl_group_layout *layout, uint64_t *entries,
                                rl_lanes *restrict lanes, const uint32_t *notes,
                                const uint32_t *slots, int known_words) {
    const int64_t count = lanes->count;
    const int key_words = known_words ? known_words : layout->key_word_count;
    const uint64_t *keys[MOST_KNOWN_WORDS] = {0};
    for (int j = 0; j < known_words; j++)
        keys[j] = lanes->lanes[j];
#pragma GCC unroll 4
    for (; i < count; i++) {
        uint64_t *entry = entries + notes[slots[i]], difference = 0;
        for (int j = 0; j < key_words; j++)
            difference |= known_words ? entry[RL_HEADER_WORDS + j] ^ keys[j][i]
                                      : entry[layout->key_words[j].place] ^
                                            lanes->lanes[layout->key_words[j].lane][i];
        if (__builtin_expect(difference != 0, false))
            break;
        entry[RL_ROWS_PLACE]++;
        lanes->entries[i] = entry;
    }
    return i;
}

SIMD_INLINE int64_t recall_rows(const rl_group_layout *layout, rl_group_table *table,
                                rl_lanes *lanes, uint32_t *notes, const uint32_t *slots,
                                int known_words) {
    for (int64_t i = 0, misses = 0;; i++, misses++) {
        i = recall_from(i, layout, table->entries, lanes, notes, slots, known_words);
        if (i >= lanes->count)
            return misses;
        lanes->entries[i] = look_up(layout, table, lanes, i, &notes[slots[i]]);
        lanes->entries[i][RL_ROWS_PLACE]++;
    }
}

static int64_t recall(const rl_group_layout *layout, rl_group_table *table, rl_lanes *lanes,
                      rl_memo *memo) {
    const int64_t count = lanes->count;
    uint32_t slots[RL_BLOCK] = {0};
    place_in_memo(layout, lanes, memo->bits, slots);
    /* Until there are flags, the keys are the first lanes and follow the header. */
    const int known = layout->flags ? 0 : layout->key_word_count;
    const int64_t misses = known == 1   ? recall_rows(layout, table, lanes, memo->notes, slots, 1)
                           : known == 2 ? recall_rows(layout, table, lanes, memo->notes, slots, 2)
                           : known == 4 ? recall_rows(layout, table, lanes, memo->notes, slots, 4)
                                        : recall_rows(layout, table, lanes, memo->notes, slots, 0);
    for (int64_t i = 0; i < count && lanes->first_row < memo->latest_row; i++) {
        uint64_t *first = &lanes->entries[i][RL_FIRST_ROW_PLACE];
        *first = (uint64_t)rl_min((int64_t)*first, lanes->first_row + i);
    }
    return misses;
}

const rl_group_loops SIMD_NAME(rl_group_variants) = {SIMD_NAME(rl_encode_lanes), hash, find, recall,
                                                     SIMD_NAME(rl_accumulate_lanes)};

#endif
