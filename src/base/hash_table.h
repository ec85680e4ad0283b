/* The one hash table: open addressing with linear probing. It finds entries by their numbers, and
 * its owner keeps their keys in an array, in the order in which they came. */
#ifndef RL_BASE_HASH_TABLE_H
#define RL_BASE_HASH_TABLE_H

#include "base/common.h"

/* A slot is 0, or else 32 bits of a hash above 1 more than an entry. So there are at most 2^32. */
typedef struct rl_hash_table {
    uint64_t *slots; /* A power of two of them, zeroed at first. One must stay empty. */
    uint64_t mask;
} rl_hash_table;

typedef bool rl_key_matches(const void *key, uint32_t entry);

static inline uint32_t rl_short_hash(uint64_t hash) {
    return (uint32_t)(hash ^ hash >> 32);
}

/* Where a search begins, for a prefetch. */
static inline uint64_t *rl_first_slot(const rl_hash_table *table, uint64_t hash) {
    return &table->slots[rl_short_hash(hash) & table->mask];
}

/* The key's slot, or the empty one where it belongs. With no `matches`, equal hashes are one key.
 */
__attribute__((always_inline)) static inline uint64_t *
rl_find_slot(const rl_hash_table *table, uint64_t hash, rl_key_matches *matches, const void *key) {
    const uint32_t wanted = rl_short_hash(hash);
    for (uint64_t place = wanted;; place++) {
        uint64_t *slot = &table->slots[place & table->mask];
        if (!*slot || (*slot >> 32 == wanted && (!matches || matches(key, (uint32_t)*slot - 1))))
            return slot;
    }
}

/* UINT32_MAX if the slot is empty. */
static inline uint32_t rl_entry_in(const uint64_t *slot) {
    return (uint32_t)*slot - 1;
}

static inline void rl_fill_slot(uint64_t *slot, uint64_t hash, uint32_t entry) {
    *slot = (uint64_t)rl_short_hash(hash) << 32 | (entry + 1);
}

/* Adds the entries in `count` slots of a smaller table, which needs no key. */
static inline void rl_rehash(const rl_hash_table *table, const uint64_t *slots, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t place = slots[i] >> 32;
        while (slots[i] && table->slots[place & table->mask])
            place++;
        if (slots[i])
            table->slots[place & table->mask] = slots[i];
    }
}

#endif
