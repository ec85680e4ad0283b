/* What one thread holds of the matrix at a time. What lies outside the matrix is zero. */
#ifndef RL_OPS_MATVEC_TILE_CUH
#define RL_OPS_MATVEC_TILE_CUH

#include "gpu/kernel.cuh"
#include "ops/matvec/launch.h"

#include <type_traits>

template <typename A, bool DOTS> struct Tile {
    using T = typename A::T;
    static constexpr int LINES = RL_TILE_LINES(DOTS),
                         UNITS = RL_TILE_UNITS(DOTS, A::type, sizeof(T));
    static constexpr int ELEMENTS = RL_UNIT_ELEMENTS(sizeof(T));
    using Unit = std::conditional_t<ELEMENTS == 1, T, uint32_t>;
    Unit units[LINES][UNITS];

    __device__ __forceinline__ T at(int line, int unit, int element) const {
        if constexpr (ELEMENTS == 1)
            return units[line][unit];
        else
            return (T)(units[line][unit] >> 8 * sizeof(T) * element);
    }

    DEVICE Unit load_aligned(const char *address) {
        return __ldcs(reinterpret_cast<const Unit *>(address));
    }

    /* From the aligned word that it starts in, and the next. */
    DEVICE Unit load_shifted(const char *address) {
        const unsigned skipped = (uintptr_t)address % 4;
        const uint32_t *words = reinterpret_cast<const uint32_t *>(address - skipped);
        return (uint32_t)(((uint64_t)words[1] << 32 | words[0]) >> 8 * skipped);
    }

    DEVICE Unit load_elements(const char *address, int64_t stride, int count) {
        if constexpr (ELEMENTS == 1) {
            return count > 0 ? *reinterpret_cast<const T *>(address) : 0;
        } else {
            using Bits = std::make_unsigned_t<T>;
            uint32_t unit = 0;
#pragma unroll
            for (int i = 0; i < ELEMENTS; i++, address += stride) {
                const uint32_t bits = i < count ? *reinterpret_cast<const Bits *>(address) : 0;
                unit |= bits << 8 * sizeof(T) * i;
            }
            return unit;
        }
    }

    template <typename Load> __device__ __forceinline__ void fill(Load load) {
#pragma unroll
        for (int line = 0; line < LINES; line++)
#pragma unroll
            for (int unit = 0; unit < UNITS; unit++)
                units[line][unit] = load(line, unit);
    }

    /* `corner` has `lines_left` lines from it on, and `left` elements along each. The tile's lines
     * are `line_step` apart, and its units `step` elements. */
    __device__ __forceinline__ void load(const rl_product_parameters &p, const char *corner,
                                         int lines_left, int line_step, int left, int step) {
        const int64_t line_bytes = line_step * p.line_stride;
        const auto address = [&](int line, int unit) {
            return corner + line * line_bytes + unit * step * (int)sizeof(T);
        };
        const auto count = [&](int line, int unit) {
            return line * line_step < lines_left ? left - unit * step : 0;
        };
        const bool is_packed = p.element_stride == sizeof(T);
        const bool has_whole_units =
            is_packed &&
            (ELEMENTS == 1 || (((uintptr_t)corner | line_bytes) % 4 == 0 &&
                               (left % ELEMENTS == 0 || count(0, UNITS - 1) >= ELEMENTS)));
        const int in_last = count(LINES - 1, UNITS - 1);
        if (has_whole_units && in_last > 0)
            fill([&](int line, int unit) { return load_aligned(address(line, unit)); });
        else if (ELEMENTS > 1 && has_whole_units)
            fill([&](int line, int unit) {
                return count(line, unit) > 0 ? load_aligned(address(line, unit)) : 0;
            });
        else if (ELEMENTS > 1 && is_packed && in_last >= 2 * ELEMENTS)
            fill([&](int line, int unit) { return load_shifted(address(line, unit)); });
        else
            fill([&](int line, int unit) {
                return load_elements(corner + line * line_bytes + unit * step * p.element_stride,
                                     p.element_stride, count(line, unit));
            });
    }
};

#endif
