/* The one table of element types. Nothing may depend on the order of their tags. */
#ifndef RL_BASE_TYPES_H
#define RL_BASE_TYPES_H

#include "base/common.h"

/* X(name, C type, tag) */
#define RL_INTEGER_TYPES(X)                                                                        \
    X(u8, uint8_t, RIDGE_U8)                                                                       \
    X(i8, int8_t, RIDGE_I8)                                                                        \
    X(u16, uint16_t, RIDGE_U16)                                                                    \
    X(i16, int16_t, RIDGE_I16)                                                                     \
    X(u32, uint32_t, RIDGE_U32)                                                                    \
    X(i32, int32_t, RIDGE_I32)                                                                     \
    X(u64, uint64_t, RIDGE_U64)                                                                    \
    X(i64, int64_t, RIDGE_I64)
#define RL_FLOAT_TYPES(X) X(f32, float, RIDGE_F32) X(f64, double, RIDGE_F64)
#define RL_ALL_TYPES(X) RL_INTEGER_TYPES(X) RL_FLOAT_TYPES(X)

/* C cannot compute on these, so their C type only holds the bits: see half.h. */
#define RL_HALF_TYPES(X) X(f16, uint16_t, RIDGE_F16) X(bf16, uint16_t, RIDGE_BF16)
#define RL_STORED_TYPES(X) RL_ALL_TYPES(X) RL_HALF_TYPES(X)

/* Every tag is below this, which sizes the tables that they index. */
enum { RL_TYPE_TAGS = 16 };

/* These take a valid type or 0. Each looks it up in the bits of one word, so it folds to a
 * constant, and costs a GPU thread no memory. */

#define RL_TYPE_BIT(name, T, tag) | 1U << (tag)
#define RL_SIGNED_BIT(name, T, tag) | (unsigned)((T)-1 < (T)1) << (tag)
#define RL_SIZE_NIBBLE(name, T, tag) | (uint64_t)sizeof(T) << 4 * (tag)

RL_INLINE bool rl_is_integer(ridge_type type) {
    return (0 RL_INTEGER_TYPES(RL_TYPE_BIT)) >> type & 1;
}

RL_INLINE bool rl_is_signed_integer(ridge_type type) {
    return (0 RL_INTEGER_TYPES(RL_SIGNED_BIT)) >> type & 1;
}

RL_INLINE bool rl_is_half(ridge_type type) {
    return (0 RL_HALF_TYPES(RL_TYPE_BIT)) >> type & 1;
}

RL_INLINE int rl_size_of(ridge_type type) {
    return (int)((0 RL_STORED_TYPES(RL_SIZE_NIBBLE)) >> 4 * type & 15);
}

#endif
