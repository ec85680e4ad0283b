/* Keys as a format of stack_place.cuh. Those of 4 bytes stand for the narrower ones too. */
#ifndef RL_OPS_WINDOW_KEYS_CUH
#define RL_OPS_WINDOW_KEYS_CUH

#include "gpu/kernel.cuh"
#include "ops/window/keys.h"

#include <type_traits>

template <typename Key> struct Keys {
    using Value = Key;
    const rl_key_code &code;

    /* Calls visit(bits, is_float), with the signed integer of the elements' width. */
    template <typename Visit> __device__ void with_type(Visit visit) const {
        if constexpr (sizeof(Key) == 4) {
            if (code.width == 1)
                return visit(int8_t(), Constant<false>());
            if (code.width == 2)
                return visit(int16_t(), Constant<false>());
        }
        if (code.is_float)
            return visit(Key(), Constant<true>());
        visit(Key(), Constant<false>());
    }

    template <typename Visit> __device__ void with_decoder(Visit visit) const {
        const Key flip = (Key)code.flip, nan = (Key)code.nan;
        with_type([&](auto element, auto is_float) {
            visit(element, [=](Key bits) {
                const Key key = RL_KEY_OF(Key, bits, false, flip, nan);
                if constexpr (decltype(is_float)::value)
                    return is_nan(bits_as<Real>(bits))
                               ? nan
                               : key ^ (bits >> (8 * sizeof(Key) - 1) & HIGHEST);
                return key;
            });
        });
    }

    template <typename Visit> __device__ void with_encoder(Visit visit) const {
        const Key flip = (Key)code.flip;
        with_type([&](auto element, auto is_float) {
            using Element = decltype(element);
            visit([=](Key key) {
                return (Element)RL_BITS_OF(Key, key, decltype(is_float)::value, flip);
            });
        });
    }

    __device__ Key fill() const {
        return (Key)code.fill;
    }

    static constexpr Key HIGHEST = (Key)(~0ULL >> (65 - 8 * sizeof(Key)));
    using Real = std::conditional_t<sizeof(Key) == 4, float, double>;
};

#endif
