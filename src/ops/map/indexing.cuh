/* Finding elements, for the kernels that are written for an expression over arrays. `Index` is int
 * where every index and byte offset fits one. */
#ifndef RL_OPS_MAP_INDEXING_CUH
#define RL_OPS_MAP_INDEXING_CUH

#include "core/border.h"
#include "expr/device.cuh"

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

template <typename T, int LENGTH> struct Vector { T at[LENGTH]; };

/* The widest access that a vector allows, which it must be aligned for. */
template <typename T, int LENGTH>
constexpr int UNIT_OF = sizeof(T) * LENGTH < 16 ? sizeof(T) * LENGTH : 16;

/* Narrow integers are held in whole registers, and packed by byte permutations. Left to itself, the
 * compiler computes in 16 bits, which takes a mask after most operations. */
template <typename T> struct InRegister { using Type = T; };
template <> struct InRegister<uint8_t> { using Type = int32_t; };
template <> struct InRegister<uint16_t> { using Type = int32_t; };
template <typename T> using Held = typename InRegister<T>::Type;
template <typename T, int LENGTH> using Unpacked = Vector<Held<T>, LENGTH>;

template <typename T, int LENGTH> DEVICE Unpacked<T, LENGTH> load_vector(const char *source) {
    constexpr int BYTES = sizeof(T) * LENGTH, IN_WORD = 4 / sizeof(T);
    Unpacked<T, LENGTH> values;
    if constexpr (BYTES % 4) {
        const auto stored = load<Vector<T, LENGTH>, UNIT_OF<T, LENGTH>>(source);
        EACH(i, LENGTH) values.at[i] = stored.at[i];
    } else {
        auto words = load<Vector<uint32_t, BYTES / 4>, UNIT_OF<T, LENGTH>>(source);
        keep_together(words.at);
        if constexpr (sizeof values == BYTES)
            values = load<Unpacked<T, LENGTH>, 4>((const char *)&words);
        else
            EACH(i, LENGTH) {
                const unsigned bytes = IN_WORD == 4 ? 0x4440 + i % 4 : 0x4410 + i % 2 * 0x22;
                values.at[i] = __byte_perm(words.at[i / IN_WORD], 0, bytes);
            }
    }
    return values;
}

template <typename T, int LENGTH>
DEVICE void store_vector(char *target, Vector<Held<T>, LENGTH> values, bool is_wanted = true) {
    constexpr int BYTES = sizeof(T) * LENGTH;
    if constexpr (sizeof values == BYTES || BYTES % 4) {
        Vector<T, LENGTH> stored;
        EACH(i, LENGTH) stored.at[i] = (T)values.at[i];
        if (is_wanted)
            store<BYTES, UNIT_OF<T, LENGTH>>(target, stored);
    } else {
        Vector<uint32_t, BYTES / 4> words;
        EACH(i, BYTES / 4) {
            const int32_t *own = values.at + i * 4 / sizeof(T);
            if constexpr (sizeof(T) == 2)
                words.at[i] = __byte_perm(own[0], own[1], 0x5410);
            else
                words.at[i] = __byte_perm(__byte_perm(own[0], own[1], 0x40),
                                          __byte_perm(own[2], own[3], 0x40), 0x5410);
            compute_here(words.at[i]);
        }
        if (is_wanted)
            store<BYTES, UNIT_OF<T, LENGTH>>(target, words);
    }
}

template <typename Index> DEVICE bool is_within(Index index, Index length) {
    return (typename Wrapping<Index>::Type)index < (typename Wrapping<Index>::Type)length;
}

template <typename Index> DEVICE Index clamped(Index index, Index last) {
    return max(min(index, last), (Index)0);
}

/* As rl_border_index, but always an element's. If IS_NEAR, it is right only within one length of an
 * edge, and has no branch. */
template <int BORDER, bool IS_NEAR, typename Index>
DEVICE Index resolved(Index index, Index length) {
    constexpr int REPEATED = BORDER == RIDGE_BORDER_SYMMETRIC;
    if (BORDER > RIDGE_BORDER_REPLICATE && !IS_NEAR)
        index = (Index)rl_border_index((ridge_border)BORDER, index, length);
    else if (BORDER == RIDGE_BORDER_WRAP)
        index += index < 0 ? length : index < length ? 0 : -length;
    else if (BORDER > RIDGE_BORDER_REPLICATE)
        index = index < 0 ? -index - REPEATED : min(index, 2 * (length - 1) + REPEATED - index);
    return clamped(index, length - 1);
}

/* An index's place in the piece of an axis that has been staged: see rl_view. */
template <typename Index>
DEVICE Index in_window(Index index, Index first, Index last, Index length) {
    return min(index - first + (index < first ? length : 0), last);
}

/* Of any type of 2, 4 or 8 bytes. */
template <typename T> DEVICE T shuffled(T value, unsigned lane) {
    typename UnitOf<sizeof(T) < 4 ? 4 : sizeof(T)>::Type bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = __shfl_sync(~0U, bits, lane);
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
