/* Values as unsigned words in the same order, for either device. */
#ifndef RL_OPS_QUERY_WORDS_H
#define RL_OPS_QUERY_WORDS_H

#include "base/common.h"

#define RL_SIGN_BIT ((uint64_t)1 << 63)

/* From a double's bits, and back. */
RL_INLINE uint64_t rl_ordered_bits(uint64_t bits) {
    return bits ^ ((uint64_t)((int64_t)bits >> 63) | RL_SIGN_BIT);
}

RL_INLINE uint64_t rl_bits_of_ordered(uint64_t word) {
    return word & RL_SIGN_BIT ? word ^ RL_SIGN_BIT : ~word;
}

#endif
