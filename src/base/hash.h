/* A quick hash for tables. It is no defence against chosen keys. */
#ifndef RL_BASE_HASH_H
#define RL_BASE_HASH_H

#include "base/common.h"

#include <string.h>

static inline uint64_t rl_hash_word(uint64_t hash, uint64_t word) {
    const unsigned __int128 product =
        (unsigned __int128)(hash ^ word ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t rl_hash_bytes(uint64_t hash, const void *bytes, int64_t length) {
    const unsigned char *next = bytes;
    uint64_t word;
    for (; length >= 8; length -= 8, next += 8) {
        memcpy(&word, next, sizeof word);
        hash = rl_hash_word(hash, word);
    }
    for (word = 1; length > 0; length--)
        word = word << 8 | *next++;
    return rl_hash_word(hash, word);
}

#endif
