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

template <typename T, int LENGTH> DEVICE Vector<T, LENGTH> load_vector(const char *source) {
    constexpr int BYTES = sizeof(T) * LENGTH;
    if constexpr (BYTES == 8 || BYTES == 16) {
        auto words = load<Vector<uint32_t, BYTES / 4>, BYTES>(source);
        keep_together(words.at);
        return load<Vector<T, LENGTH>, 4>((const char *)&words);
    } else {
        return load<Vector<T, LENGTH>, UNIT_OF<T, LENGTH>>(source);
    }
}

template <typename T, int LENGTH> DEVICE void store_vector(char *target, Vector<T, LENGTH> values) {
    store<sizeof values, UNIT_OF<T, LENGTH>>(target, values);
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
